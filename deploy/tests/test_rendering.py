import base64
import json

import dask
import pytest
import yaml
from dask.utils import parse_bytes, parse_timedelta

import dgse
from deploy.tests.chart import CHART, DEPLOY, config_of, container_of, find, pods, render, run, selects

EVERY_POD = {
    "jupyter.enabled": True,
    "results.reader.enabled": True,
    "data.existingClaim": "tables",
    "data.writer.enabled": True,
}


def components_where(condition, values):
    chosen = (pod for pod in pods(render(EVERY_POD | values)) if condition(pod["spec"]))
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"] for pod in chosen}


def job_name(values):
    return find(render(values), "Job", "sweep")["metadata"]["name"]


def test_lint():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", "--kube-version=1.34.0", CHART)


def test_the_default_image_tag_is_the_package_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == dgse.__version__


@pytest.mark.parametrize(
    ("resources", "threads", "memory"),
    [
        ({}, 1, 2 * 2**30),
        ({"limits": {"cpu": "500m", "memory": "512Mi"}}, 1, 2**29),
        ({"limits": {"cpu": 0.1, "memory": "500M"}}, 1, 5e8),
        ({"limits": {"cpu": 1.5, "memory": "1.5Gi"}}, 2, 1.5 * 2**30),
        ({"limits": {"cpu": "1.5", "memory": 3_000_000_000}}, 2, 3e9),
        ({"limits": {"cpu": "3000m", "memory": "4e9"}, "requests": {"cpu": 1, "memory": "1G"}}, 3, 4e9),
        ({"limits": None, "requests": {"cpu": 16, "memory": "64Gi"}}, 16, 2**36),
        ({"limits": {"cpu": None}, "requests": {"cpu": "2500m"}}, 3, 2 * 2**30),
        (None, 1, "auto"),
    ],
)
def test_threads_and_memory_follow_the_resources(resources, threads, memory):
    worker = container_of(find(render({"worker.resources": resources}), "Deployment", "worker"))
    flags = dict(word.split("=") for word in worker["args"] if "=" in word)
    assert flags["--nthreads"] == str(threads)
    limit = flags["--memory-limit"]
    assert (limit if limit == "auto" else parse_bytes(limit)) == memory


@pytest.mark.parametrize(
    ("values", "requested", "most_spilled"),
    [
        ({}, "8Gi", 2**32),
        ({"worker.scratch.size": "25G", "worker.resources": None}, "25G", 12.5e9),
        ({"worker.resources.requests.ephemeral-storage": "9Gi"}, "9Gi", 2**32),
        ({"worker.scratch.storageClass": "fast"}, None, 2**32),
    ],
)
def test_workers_spill_to_a_volume_of_a_known_size(values, requested, most_spilled):
    deployment = find(render(values), "Deployment", "worker")
    worker, size = container_of(deployment), values.get("worker.scratch.size", "8Gi")
    assert "--local-directory=/scratch" in worker["args"]
    assert {"name": "scratch", "mountPath": "/scratch"} in worker["volumeMounts"]
    assert worker["resources"].get("requests", {}).get("ephemeral-storage") == requested
    settings = dask.config.collect_env({each["name"]: each["value"] for each in worker["env"]})
    assert (
        parse_bytes(dask.config.get("distributed.worker.memory.max-spill", config=settings)) == most_spilled
    )
    volume = deployment["spec"]["template"]["spec"]["volumes"][-1]
    if requested:
        assert volume["emptyDir"] == {"sizeLimit": size}
    else:
        assert volume["ephemeral"]["volumeClaimTemplate"]["spec"]["resources"]["requests"]["storage"] == size


def test_only_a_change_to_the_sweep_replaces_its_job():
    same = [{}, {"worker.replicas": 9}, {"jupyter.enabled": True}, {"results.size": "9Gi"}]
    changed = [{"sweep.folds": 3}, {"image.tag": "2"}, {"sweep.podLabels.a": "b"}, {"sweep.out": "b"}]
    changed += [{"sweep.modules.mine": "A = 1"}, {"sweep.modules.mine": "A = 2"}]
    assert len(set(map(job_name, same))) == 1
    assert len(set(map(job_name, [{}, *changed]))) == 1 + len(changed)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"worker.replica": 3}, "replica"),
        ({"sweep.fold": 3}, "fold"),
        ({"sweep.folds": 1}, "folds"),
        ({"sweep.out": "../elsewhere"}, "out"),
        ({"sweep.extraConfig.scheduler": "other"}, "extraConfig.scheduler"),
        ({"sweep.extraConfig.folds": 3, "sweep.folds": 5}, "extraConfig.folds"),
        ({"sweep.extraConfig.skip-rows": 3, "sweep.skipRows": 5}, "extraConfig.skip-rows"),
        ({"sweep.extraConfig.out": "b"}, "extraConfig.out"),
        ({"sweep.extraConfig.read_on": "workers"}, "extraConfig.read_on"),
        ({"sweep.modules": {"mine.py": ""}}, "mine.py"),
        ({"worker.scratch.size": "8"}, "size"),
        ({"sweep.command": "fit"}, "command"),
        ({"sweep.command": "choose"}, "exactly one table"),
        ({"sweep.readOn": "worker"}, "readOn"),
        ({"sweep.k": [5, "all"]}, "k"),
        ({"sweep.classWeight.rare": "high"}, "classWeight"),
        ({"data.writer.enabled": True}, "data.existingClaim"),
        ({"tls.enabled": False, "tls.existingSecret": "mine"}, "tls.enabled"),
        ({"image.repository": "dgse:1.0.0"}, "repository"),
        ({"image.tag": 1.10}, "tag"),
        ({"worker.resources.limits.cpu": "two"}, "cpu"),
        # To Kubernetes these are half a byte and 512 bytes.
        ({"worker.resources.limits.memory": "500m"}, "memory"),
        ({"worker.resources.limits.memory": 512}, "memory"),
        ({"worker.autoscaling.enabled": True, "worker.autoscaling.minReplicas": 11}, "above maxReplicas"),
        ({"worker.autoscaling.enabled": True, "worker.resources": None}, "needs a CPU request"),
    ],
)
def test_mistakes_are_refused_by_name(values, message):
    with pytest.raises(RuntimeError, match=f"(?s)Error:.*{message}"):
        render(values)


def test_every_pod_has_one_image_no_token_and_a_read_only_root():
    image = {"image.repository": "registry.example:5000/dgse", "imagePullSecrets": [{"name": "login"}]}
    specs = [pod["spec"] for pod in pods(render(EVERY_POD | image))]
    assert len(specs) == 7
    for spec in specs:
        assert spec["automountServiceAccountToken"] is False
        assert spec["imagePullSecrets"] == [{"name": "login"}]
        for container in spec["containers"] + spec.get("initContainers", []):
            assert container["image"] == f"registry.example:5000/dgse:{dgse.__version__}"
            assert container["securityContext"]["readOnlyRootFilesystem"] is True
            assert container["resources"]["limits"]["memory"]


def test_only_jupyterlab_needs_the_full_image():
    def is_full(spec):
        return any(c["image"] != "dgse:7-slim" for c in spec["containers"] + spec.get("initContainers", []))

    assert components_where(is_full, {"image.tag": "7", "image.slimTag": "7-slim"}) == {"jupyter"}


def test_only_pods_that_read_tables_get_the_credentials():
    values = {"data.existingSecret": "bucket", "data.serviceAccountName": "reader"}
    readers = {"sweep", "worker", "jupyter"}
    assert components_where(lambda spec: "envFrom" in spec["containers"][0], values) == readers
    assert components_where(lambda spec: "serviceAccountName" in spec, values) == readers


def test_workers_mount_the_data_claim_only_to_read_it_themselves():
    def mounts(read_only):
        mount = {"name": "data", "mountPath": "/data", "readOnly": read_only}
        return lambda spec: mount in spec["containers"][0]["volumeMounts"]

    assert components_where(mounts(True), {}) == {"sweep", "jupyter"}
    assert components_where(mounts(True), {"sweep.readOn": "workers"}) == {"sweep", "jupyter", "worker"}
    assert components_where(mounts(False), {"sweep.readOn": "workers"}) == {"data-writer"}


def test_neither_dask_nor_a_probe_cuts_short_a_workers_wait_for_the_scheduler():
    worker = container_of(find(render(), "Deployment", "worker"))
    patience = int(dict(word.split("=") for word in worker["args"] if "=" in word)["--death-timeout"])
    config = dask.config.collect_env({variable["name"]: variable["value"] for variable in worker["env"]})
    assert parse_timedelta(dask.config.get("distributed.comm.timeouts.connect", config=config)) >= patience
    assert worker["startupProbe"]["periodSeconds"] * worker["startupProbe"]["failureThreshold"] > patience


def test_the_notes_and_the_manual_state_what_the_defaults_request():
    cpus = memory = 0
    for workload in (item for item in render() if item["kind"] in ("Deployment", "Job")):
        resources, count = container_of(workload)["resources"], workload["spec"].get("replicas", 1)
        requests = resources["limits"] | resources.get("requests", {})
        cpus += count * float(str(requests["cpu"]).replace("m", "e-3"))
        memory += count * parse_bytes(requests["memory"])
    for page in CHART / "templates" / "NOTES.txt", DEPLOY.parent / "docs" / "kubernetes.md":
        assert f"{cpus:g} CPUs and {memory / 2**30:g} GiB" in page.read_text()


def test_values_that_predate_tls_are_refused_rather_than_run_without_it():
    with pytest.raises(RuntimeError, match=r"(?s)tls.*enabled"):
        render({"tls.enabled": None})


def test_every_pod_that_talks_to_dask_gets_a_certificate_of_this_release_alone():
    def has_certificate(spec):
        return any(volume["name"] == "tls" for volume in spec["volumes"])

    assert components_where(has_certificate, {}) == {"scheduler", "worker", "sweep", "jupyter", "test"}
    assert not components_where(has_certificate, {"tls.enabled": False})
    assert "tcp://" not in json.dumps(render(EVERY_POD))
    first, second = (find(render(), "Secret", "certificates")["data"] for _ in range(2))
    assert first.keys() == {"ca.crt", "tls.crt", "tls.key"}
    assert not first.items() & second.items()


def test_a_password_is_only_in_a_secret():
    url = "https://me:swordfish@host/cells.csv"
    manifests = render({"sweep.datasets": [url], "sweep.test": url, "sweep.learner": "x(key='swordfish')"})
    assert "swordfish" not in json.dumps(manifests)
    assert config_of(find(manifests, "Secret", "sweep")).count("swordfish") == 3


def test_services_stay_inside_the_cluster_and_lead_to_their_pods_ports():
    manifests = render(EVERY_POD)
    services = [manifest["spec"] for manifest in manifests if manifest["kind"] == "Service"]
    assert [service["type"] for service in services] == ["ClusterIP"] * 2
    for service in services:
        (pod,) = (pod for pod in pods(manifests) if selects(service["selector"], pod))
        ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
        assert {port["targetPort"]: port["port"] for port in service["ports"]} == ports


def test_the_policies_admit_the_release_and_labelled_clients_only():
    manifests = render(EVERY_POD)
    policies = [manifest["spec"] for manifest in manifests if manifest["kind"] == "NetworkPolicy"]
    own = {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in pods(manifests)}

    def reaches(source, target):
        applied = [policy for policy in policies if selects(policy["podSelector"]["matchLabels"], target)]
        peers = [peer for policy in applied for rule in policy.get("ingress", []) for peer in rule["from"]]
        return not applied or any(selects(peer["podSelector"]["matchLabels"], source) for peer in peers)

    def reached_by(source):
        return {name for name, target in own.items() if reaches(source, target)}

    assert all(reached_by(pod) == {"scheduler", "worker"} for pod in own.values())
    assert reached_by({"metadata": {"labels": {"trial-dgse-client": "true"}}}) == {"scheduler"}
    assert not any(reached_by(pod) for pod in pods(render(release="other")))


def test_there_is_no_default_token():
    first, second = (find(render(EVERY_POD), "Secret", "jupyter")["data"]["token"] for _ in range(2))
    assert first != second
    assert len(base64.b64decode(first)) == 48
