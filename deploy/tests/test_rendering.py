import base64
import tomllib

import pytest
import yaml
from dask.utils import parse_bytes
from hypothesis import example, given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import dgse
from deploy.tests.chart import CHART, DEPLOY, find, pod_of, pods, render, run, selects

EVERY_POD = {"jupyter.enabled": True, "results.reader.enabled": True}


def sweep_config(values):
    return tomllib.loads(find(render(values), "ConfigMap", "sweep")["data"]["sweep.toml"])


def job_name(values):
    return find(render(values), "Job", "sweep")["metadata"]["name"]


def test_lint():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", "--kube-version=1.34.0", CHART)


def test_the_default_image_tag_is_the_package_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == dgse.__version__


def test_the_image_pins_every_requirement():
    lines = (DEPLOY / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    extras = [
        line for name in ("parquet", "xlsx", "notebook") for line in project["optional-dependencies"][name]
    ]
    for requirement in map(Requirement, project["dependencies"] + extras):
        if not requirement.marker or requirement.marker.evaluate({"python_version": "3.11"}):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier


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
    worker = pod_of(find(render({"worker.resources": resources}), "Deployment", "worker"))
    flags = dict(word.split("=") for word in worker["spec"]["containers"][0]["args"] if "=" in word)
    assert flags["--nthreads"] == str(threads)
    limit = flags["--memory-limit"]
    assert (limit if limit == "auto" else parse_bytes(limit)) == memory


def test_unset_options_are_left_to_the_command():
    assert sweep_config({}) == {}


def test_zero_false_and_large_numbers_keep_their_type():
    values = {
        "sweep.seed": 4_000_000_000,
        "sweep.target": 0,
        "sweep.k": [5],
        "sweep.extraConfig.header": False,
    }
    assert repr(sweep_config(values)) == repr({"header": False, "k": [5], "seed": 4_000_000_000, "target": 0})


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1))
@example("--out $(HOME) {{ .Release.Name }} `id`; \"a\" 'b' \\n #c: <d>")
@example('x"\nworkers = 9\n---\nkind: Pod')
@example("null")
@example("007")
@example("Größe \x7f \x85 \u2028 🌱")
def test_users_text_stays_text(text):
    values = {"sweep.target": text, "sweep.datasets": [text], "sweep.extraConfig.sheet": text}
    assert sweep_config(values) == {"target": text, "datasets": [text], "sheet": text}


def test_only_a_change_to_the_sweep_replaces_its_job():
    same = [{}, {"worker.replicas": 9}, {"jupyter.enabled": True}, {"results.size": "9Gi"}]
    changed = [{"sweep.folds": 3}, {"image.tag": "2"}, {"sweep.podLabels.a": "b"}, {"sweep.out": "b"}]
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
        ({"sweep.extraConfig.folds": 3}, "extraConfig.folds"),
        ({"tls.enabled": True}, "enabled"),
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
    assert len(specs) == 6
    for spec in specs:
        assert spec["automountServiceAccountToken"] is False
        assert spec["imagePullSecrets"] == [{"name": "login"}]
        for container in spec["containers"] + spec.get("initContainers", []):
            assert container["image"] == f"registry.example:5000/dgse:{dgse.__version__}"
            assert container["securityContext"]["readOnlyRootFilesystem"] is True
            assert container["resources"]["limits"]["memory"]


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
