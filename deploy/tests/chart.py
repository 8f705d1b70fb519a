"""Render the chart and look things up in the result."""

import base64
import os
import subprocess
from pathlib import Path

import yaml

DEPLOY = Path(__file__).parents[1]
CHART = DEPLOY / "helm" / "dgse"


def run(*command, stdin="", env=None, timeout=120):
    """Return the command's output, or raise RuntimeError with its message."""
    # No test may reach the cluster of whoever runs it.
    env = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "KUBECONFIG": os.devnull} | (env or {})
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, env=env, capture_output=True, text=True, timeout=timeout)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def nested(settings):
    """Turn {"a.b": 1} into the YAML of {"a": {"b": 1}}."""
    values = {}
    for path, value in settings.items():
        *parents, key = path.split(".")
        level = values
        for parent in parents:
            level = level.setdefault(parent, {})
        level[key] = value
    return yaml.safe_dump(values)


def render(settings=None, *, release="trial", namespace="default", chart=CHART):
    flags = ["--namespace", namespace, "--kube-version", "1.34.0", "--values", "-"]
    text = run("helm", "template", release, chart, *flags, stdin=nested(settings or {}))
    return [manifest for manifest in yaml.load_all(text, yaml.CSafeLoader) if manifest]


def find(manifests, kind, component):
    (match,) = (
        manifest
        for manifest in manifests
        if manifest["kind"] == kind
        and manifest["metadata"].get("labels", {}).get("app.kubernetes.io/component") == component
    )
    return match


def config_of(secret):
    return base64.b64decode(secret["data"]["sweep.toml"]).decode()


def pod_of(workload):
    return workload if workload["kind"] == "Pod" else workload["spec"]["template"]


def container_of(workload):
    (container,) = pod_of(workload)["spec"]["containers"]
    return container


def pods(manifests):
    return [pod_of(manifest) for manifest in manifests if manifest["kind"] in ("Deployment", "Job", "Pod")]


def selects(selector, pod):
    return selector.items() <= pod["metadata"]["labels"].items()


def make_certificate(folder):
    """Write a self-signed tls.crt and its tls.key, valid for the loopback address."""
    folder.mkdir(parents=True)
    run(
        *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=dgse"],
        *[
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            folder / "tls.key",
            "-out",
            folder / "tls.crt",
        ],
    )
    return folder / "tls.crt", folder / "tls.key"
