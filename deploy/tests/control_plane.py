"""A real Kubernetes control plane with no nodes: it admits and reconciles objects, but runs no pod."""

import json
import secrets

from deploy.tests.chart import CHART, make_certificate, nested, run
from deploy.tests.network import wait_for

CONTROLLERS = "deployment,replicaset,job,garbagecollector,serviceaccount,pvc-protection"


class ControlPlane:
    def __init__(self, network):
        folder = network.folder
        self.hub = network.hub
        self.kubeconfig = folder / "kubeconfig"
        certificate, key = make_certificate(folder / "keys")
        token = secrets.token_hex()
        (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": str(certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

        def start(program, *flags):
            network.start(self.hub, program, [program, *flags])

        start("etcd", f"--data-dir={folder / 'etcd'}", "--unsafe-no-fsync")
        start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            f"--advertise-address={self.hub.address}",
            "--service-cluster-ip-range=198.51.100.0/24",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--service-account-issuer=test",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        )
        wait_for(lambda: self.run("kubectl", "get", "--raw=/readyz"))
        start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def run(self, *command, stdin=""):
        env = {"KUBECONFIG": str(self.kubeconfig), "HOME": str(self.kubeconfig.parent)}
        return run(*self.hub.enter, *command, stdin=stdin, env=env)


class Namespace:
    """A new Kubernetes namespace that enforces the restricted Pod Security Standard."""

    def __init__(self, control_plane):
        self.run = control_plane.run
        self.name = f"test-{secrets.token_hex(4)}"
        self.kubectl("create", "namespace", self.name)
        labels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        self.kubectl("label", "namespace", self.name, *labels)
        wait_for(lambda: self.get("serviceaccounts"))

    def kubectl(self, *words, stdin=""):
        return self.run("kubectl", "--namespace", self.name, *words, stdin=stdin)

    def helm(self, *words, stdin=""):
        return self.run("helm", "--namespace", self.name, *words, stdin=stdin)

    def deploy(self, verb, settings=None):
        return self.helm(verb, "trial", CHART, "--values", "-", stdin=nested(settings or {}))

    def get(self, kinds, component=None):
        selector = [f"--selector=app.kubernetes.io/component={component}"] if component else []
        return json.loads(self.kubectl("get", kinds, "--output=json", *selector))["items"]

    def validate(self, manifests):
        """Helm itself overlooks both unknown fields and Pod Security warnings."""
        flags = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
        return self.kubectl("apply", *flags, stdin="\n".join(map(json.dumps, manifests)))
