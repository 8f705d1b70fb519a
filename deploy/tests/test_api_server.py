import json
import re

import pytest
import yaml

from deploy.tests.chart import CHART, DEPLOY, config_of, find, pod_of, render, run
from deploy.tests.command_options import COMMAND_OPTIONS
from deploy.tests.network import wait_for

ZONE = {"key": "zone", "operator": "Exists"}
POD_OPTIONS = {
    "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": 1.5, "memory": "3Gi"}},
    "nodeSelector": {"spot": "true"},
    "tolerations": [ZONE],
    "affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [ZONE]}]
            }
        }
    },
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    ],
    "priorityClassName": "low",
    "podAnnotations": {"note": "a: b"},
    "podLabels": {"team": "007", "app.kubernetes.io/component": "ignored"},
}
SERVERS = ["scheduler", "worker", "jupyter"]
# Each is tried on top of BASE, and must change the result.
BASE = {
    "jupyter.enabled": True,
    "jupyter.existingSecret": "token",
    "data.existingClaim": "tables",
    "sweep.datasets": ["iris"],
    "tls.enabled": False,  # Generated certificates would differ in every rendering.
}
OPTIONS = {
    **{f"{role}.{key}": value for role in [*SERVERS, "sweep"] for key, value in POD_OPTIONS.items()},
    **{f"{role}.startupProbe": {"failureThreshold": 600} for role in SERVERS},
    **{f"{role}.readinessProbe": None for role in SERVERS},
    **{f"{role}.livenessProbe": {"periodSeconds": 60} for role in SERVERS},
    "image.repository": "registry.example/dgse",
    "image.tag": "1.10",
    "image.slimTag": "1.10-slim",
    "image.pullPolicy": "Always",
    "imagePullSecrets": [{"name": "login"}],
    "fullnameOverride": "other",
    "extraEnv": [{"name": "A", "value": "1"}],
    "worker.replicas": 0,
    "worker.scratch": {"size": "100Gi", "storageClass": "fast"},
    "worker.autoscaling": {
        "enabled": True,
        "minReplicas": 2,
        "maxReplicas": 50,
        "targetCPUUtilizationPercentage": 90,
    },
    "sweep.enabled": False,
    "sweep.command": "choose",
    "sweep.extraConfig": {"skip_rows": 1},
    "sweep.modules": {"mine": "A = 1\n"},
    "sweep.out": "second",
    "sweep.wait": 5,
    "sweep.backoffLimit": 0,
    "data.existingClaim": "123",
    "data.existingSecret": "789",
    "data.serviceAccountName": "default",
    "data.writer": {"enabled": True},
    "results.existingClaim": "456",
    "results.size": 10_000_000_000,
    "results.storageClass": "fast",
    "results.accessModes": ["ReadWriteMany"],
    "results.reader": {"enabled": True},
    "jupyter.enabled": False,
    "jupyter.existingSecret": "",
    "jupyter.existingClaim": "home",
    "jupyter.mountResults": True,
    "networkPolicy.enabled": False,
    "networkPolicy.extraClients": [{"namespaceSelector": {"matchLabels": {"team": "a"}}}],
    "tls.enabled": True,
    "tls.existingSecret": "certificates",
    "podSecurityContext": {"runAsUser": None, "runAsGroup": None, "fsGroup": None},
    "securityContext": {"readOnlyRootFilesystem": False},
}


def names(objects):
    return [item["metadata"]["name"] for item in objects]


def test_no_option_goes_untried():
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    paths = [
        path
        for key, value in defaults.items()
        for path in (
            [key] if key in OPTIONS or not isinstance(value, dict) else [f"{key}.{sub}" for sub in value]
        )
    ]
    assert sorted(paths) == sorted([*OPTIONS, *(f"sweep.{name}" for name in COMMAND_OPTIONS)])


def test_the_defaults_and_every_option_are_valid(namespace):
    base = render(BASE, namespace=namespace.name)
    manifests = base + render(namespace=namespace.name)
    for path, value in OPTIONS.items():
        needed = {"tls.enabled": True} if path == "tls.existingSecret" else {}
        changed = render(BASE | needed | {path: value}, namespace=namespace.name)
        assert changed != base, f"{path} has no effect"
        manifests += [manifest for manifest in changed if manifest not in manifests]
    together = {path: value for path, value in OPTIONS.items() if value is not False}
    together |= {"sweep.readOn": "workers"}
    manifests += render(BASE | together, namespace=namespace.name)
    assert namespace.validate(manifests).count("created") == len(manifests)


def test_any_release_name_gives_valid_and_distinct_objects(namespace):
    releases = ["x" * 52 + "a", "x" * 52 + "b", "123", "true", "v1.2", "v1-2", "dgse", "y" * 43]
    values = {"jupyter.enabled": True, "results.reader.enabled": True}
    manifests = [item for name in releases for item in render(values, release=name, namespace=namespace.name)]
    assert len(set(namespace.validate(manifests).splitlines())) == len(manifests)


@pytest.mark.parametrize(
    ("values", "message"),
    [({"worker.affinity.nodeAfinity": {}}, "unknown field"), ({"securityContext": None}, "PodSecurity")],
)
def test_validation_catches_what_helm_misses(namespace, values, message):
    with pytest.raises(RuntimeError, match=message):
        namespace.validate([find(render(values, namespace=namespace.name), "Deployment", "worker")])


def test_install_upgrade_uninstall_and_reinstall(namespace):
    values = {"jupyter.enabled": True}
    notes = namespace.deploy("install", values)
    # The controllers' pods exist only if Pod Security admitted them.
    wait_for(lambda: len(namespace.get("pods")) == 5)
    (job,) = namespace.get("jobs")
    (claim,) = namespace.get("pvc")
    token = namespace.get("secrets", "jupyter")[0]["data"]
    certificates = namespace.get("secrets", "certificates")[0]["data"]
    assert f"job/{job['metadata']['name']}" in notes

    namespace.deploy("upgrade", values | {"worker.replicas": 3})
    wait_for(lambda: len(namespace.get("pods", "worker")) == 3)
    assert namespace.get("jobs")[0]["metadata"]["uid"] == job["metadata"]["uid"]

    namespace.deploy("upgrade", values | {"sweep.folds": 3})
    (changed,) = names(namespace.get("jobs"))
    assert changed != job["metadata"]["name"]
    wait_for(
        lambda: [pod["metadata"]["labels"]["job-name"] for pod in namespace.get("pods", "sweep")] == [changed]
    )
    assert list(map(config_of, namespace.get("secrets", "sweep"))) == ['"folds" = 3\n']
    assert namespace.get("secrets", "certificates")[0]["data"] == certificates
    assert namespace.get("secrets", "jupyter")[0]["data"] == token

    # The documented way to run a failed sweep again.
    namespace.kubectl("delete", "job", "--selector=app.kubernetes.io/instance=trial")
    namespace.helm("upgrade", "trial", CHART, "--reuse-values")
    assert names(namespace.get("jobs")) == [changed]

    namespace.helm("uninstall", "trial")
    wait_for(lambda: not namespace.get("all,networkpolicies,secrets,configmaps"))
    namespace.deploy("install")
    (kept,) = namespace.get("pvc")
    assert kept["metadata"]["uid"] == claim["metadata"]["uid"]
    assert "deletionTimestamp" not in kept["metadata"]


@pytest.mark.parametrize("values", [{}, {"results.existingClaim": "mine", "image.tag": "2"}])
def test_the_notes_command_starts_a_reader_of_the_sweeps_claim(namespace, values):
    notes = namespace.deploy("install", values)
    command = notes[notes.index("  helm -n") : notes.index("apply -f -")].replace("CHART", str(CHART))
    namespace.run("bash", "-o", "pipefail", "-c", command + "apply -f -")
    (reader,) = namespace.get("pods", "results-reader")
    sweep = pod_of(namespace.get("jobs")[0])
    (volume,) = (volume for volume in sweep["spec"]["volumes"] if volume["name"] == "results")
    assert volume in reader["spec"]["volumes"]
    assert reader["spec"]["containers"][0]["image"] == sweep["spec"]["containers"][0]["image"]


def test_the_notes_commands_fetch_a_clients_certificate(namespace, tmp_path):
    notes = namespace.deploy("install")
    fetch = notes[notes.index("for file in") : notes.index("export DASK")]
    namespace.run("bash", "-ec", f"cd {tmp_path}\n{fetch}")
    run("openssl", "verify", "-CAfile", tmp_path / "dgse-ca.crt", tmp_path / "dgse-tls.crt")
    assert "PRIVATE KEY" in (tmp_path / "dgse-tls.key").read_text()
    assert (tmp_path / "dgse-tls.key").stat().st_mode & 0o777 == 0o600


def test_the_notes_command_waits_until_there_is_a_log_to_follow(namespace):
    notes = namespace.deploy("install")
    wait = notes[notes.index("until ") : notes.index("; done") + len("; done")]
    (pod,) = names(wait_for(lambda: namespace.get("pods", "sweep")))
    assert namespace.run("bash", "-c", 'timeout 2 bash -c "$0"; echo $?', wait) == "124\n"
    # A short sweep may have ended before anyone looks.
    for phase in "Running", "Succeeded":
        status = json.dumps({"status": {"phase": phase}})
        namespace.kubectl("patch", "pod", pod, "--subresource=status", "--patch", status)
        assert namespace.run("bash", "-c", wait) == f"pod/{pod}\n"


def test_the_manuals_commands_make_a_claim_and_a_pod_that_writes_to_it(namespace, tmp_path):
    manual = (DEPLOY.parent / "docs" / "kubernetes.md").read_text()
    (block,) = (block for block in re.findall("(?s)```sh\n(.*?)```", manual) if "data-writer.yaml" in block)
    (tmp_path / "my-values.yaml").write_text("data: {existingClaim: my-tables}")
    (tmp_path / "deploy").symlink_to(DEPLOY)
    in_namespace = "".join(
        f'{tool}() {{ command {tool} --namespace {namespace.name} "$@"; }}\n' for tool in ("helm", "kubectl")
    )
    script = f"cd {tmp_path}\n{in_namespace}{block[: block.index('kubectl wait')]}"
    namespace.run("bash", "-eo", "pipefail", "-c", script)
    (writer,) = namespace.get("pods", "data-writer")
    (claim,) = names(namespace.get("pvc"))
    assert f" {writer['metadata']['name']}:/data" in block
    assert {"name": "data", "persistentVolumeClaim": {"claimName": claim}} in writer["spec"]["volumes"]
    assert {"name": "data", "mountPath": "/data"} in writer["spec"]["containers"][0]["volumeMounts"]


def test_a_users_variable_replaces_the_charts(namespace):
    variable = {"name": "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "value": "5s"}
    namespace.deploy("install", {"extraEnv": [variable]})
    (container,) = pod_of(namespace.get("deployments", "worker")[0])["spec"]["containers"]
    assert [entry for entry in container["env"] if entry["name"] == variable["name"]] == [variable]


def test_the_autoscaler_keeps_its_replicas_through_an_upgrade(namespace):
    values = {"worker.autoscaling.enabled": True}
    namespace.deploy("install", values)
    namespace.kubectl("scale", "deployment/trial-dgse-worker", "--replicas=4")
    namespace.deploy("upgrade", values | {"sweep.folds": 3})
    (workers,) = namespace.get("deployments", "worker")
    assert workers["spec"]["replicas"] == 4
    assert namespace.get("hpa")[0]["spec"]["scaleTargetRef"]["name"] == workers["metadata"]["name"]


@pytest.mark.parametrize(
    ("exit_status", "evicted", "retries", "outcome"),
    [(1, False, 1, "retried"), (1, False, 0, "failed"), (2, False, 1, "failed"), (143, True, 0, "retried")],
)
def test_which_failures_the_job_retries(namespace, exit_status, evicted, retries, outcome):
    namespace.deploy("install", {"sweep.backoffLimit": retries})
    (pod,) = names(wait_for(lambda: namespace.get("pods", "sweep")))
    # What a node would report. The old time spares us the Job's back-off.
    ended = {"exitCode": exit_status, "finishedAt": "2020-01-01T00:00:00Z"}
    status = {
        "phase": "Failed",
        "containerStatuses": [{"name": "sweep", "state": {"terminated": ended}}],
        "conditions": [{"type": "DisruptionTarget", "status": str(evicted)}],
    }
    namespace.kubectl("patch", "pod", pod, "--subresource=status", "--patch", json.dumps({"status": status}))

    def reaction():
        if any(
            state["type"] == "Failed" for state in namespace.get("jobs")[0]["status"].get("conditions", [])
        ):
            return "failed"
        return len(namespace.get("pods", "sweep")) > 1 and "retried"

    assert wait_for(reaction) == outcome
