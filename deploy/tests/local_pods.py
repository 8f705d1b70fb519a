"""Run rendered pods as local processes, with their commands, environment and files unchanged.

Each pod has its own network namespace, and a read-only root with its volumes at their mount
paths. This Python environment stands in for the image, and a hosts file for Services.
"""

import base64
import os
import re
import sys
from pathlib import Path

from deploy.tests.chart import DEPLOY, find, pod_of, run, selects
from deploy.tests.network import wait_for

REPOSITORY = DEPLOY.parent
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/passwd", "/etc/ld.so.cache"]
GET = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], timeout=10)
connection.request("GET", sys.argv[2])
print(connection.getresponse().status)
"""


def image_environment():
    instructions = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "")
    settings = " ".join(re.findall("^ENV (.*)", instructions, re.MULTILINE)).split()
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return dict(setting.split("=") for setting in settings) | {"PATH": path}


class LocalRelease:
    def __init__(self, network, manifests, kernel_cache):
        self.network = network
        self.kernel_cache = kernel_cache
        self.hosts_file = network.folder / "hosts"
        self.hosts_file.write_text("127.0.0.1 localhost\n")
        self.upgrade(manifests)

    def upgrade(self, manifests):
        self.manifests = manifests
        for manifest in manifests:
            if manifest["kind"] == "Secret":
                self.store(manifest)

    def volume(self, kind, name):
        folder = self.network.folder / kind / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def store(self, manifest):
        folder = self.volume("Secret", manifest["metadata"]["name"])
        for key, text in manifest["data"].items():
            # In an upgrade, the chart finds the secrets that it generated and keeps them.
            if not (folder / key).exists():
                (folder / key).write_bytes(base64.b64decode(text))

    def start(self, kind, component):
        return LocalPod(self, pod_of(find(self.manifests, kind, component)), component)


class LocalPod:
    def __init__(self, release, pod, component):
        self.release = release
        self.network = release.network
        self.host = self.network.add_host()
        self.name = f"{component}-{self.network.size}"
        self.volumes = {volume["name"]: self.folder_of(volume) for volume in pod["spec"]["volumes"]}
        (self.container,) = pod["spec"]["containers"]
        services = [
            manifest["metadata"]["name"]
            for manifest in release.manifests
            if manifest["kind"] == "Service" and selects(manifest["spec"]["selector"], pod)
        ]
        with open(release.hosts_file, "a") as hosts:
            print(self.host.address, self.name, *services, file=hosts)
        for container in pod["spec"].get("initContainers", []):
            assert self.launch(container).wait(60) == 0, self.log
        self.process = self.launch(self.container)

    def folder_of(self, volume):
        match volume:
            case {"secret": {"secretName": name}}:
                return self.release.volume("Secret", name)
            case {"persistentVolumeClaim": {"claimName": name}}:
                return self.release.volume("PersistentVolumeClaim", name)
        return self.release.volume("emptyDir", f"{self.name}-{volume['name']}")

    def value_of(self, variable):
        if "value" in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        return (self.release.volume("Secret", source["name"]) / source["key"]).read_text()

    def launch(self, container):
        env = image_environment()
        for source in container.get("envFrom", []):
            secret = self.release.volume("Secret", source["secretRef"]["name"])
            env |= {key.name: key.read_text() for key in secret.iterdir()}
        env |= {variable["name"]: self.value_of(variable) for variable in container["env"]}
        env["PYTHONPATH"] = ":".join(filter(None, [env.get("PYTHONPATH"), str(REPOSITORY)]))
        sandbox = ["bwrap", "--die-with-parent", "--unshare-pid", "--unshare-uts", "--hostname", self.name]
        sandbox += ["--unshare-user", "--uid", "1000", "--gid", "1000", "--proc", "/proc", "--dev", "/dev"]
        for mount in container["volumeMounts"]:
            bind = "--ro-bind" if mount.get("readOnly") else "--bind"
            sandbox += [bind, self.volumes[mount["name"]], mount["mountPath"]]
        for path in [*SYSTEM, sys.base_prefix, sys.prefix, REPOSITORY]:
            sandbox += ["--ro-bind-try", path, path]
        sandbox += ["--ro-bind", self.release.hosts_file, "/etc/hosts"]
        sandbox += ["--ro-bind", REPOSITORY / "notebooks", "/opt/dgse/notebooks"]
        # Shared only to save compiling in every pod.
        sandbox += ["--bind", self.release.kernel_cache, env["NUMBA_CACHE_DIR"]]
        sandbox += ["--remount-ro", "/", "--chdir", container.get("workingDir", env["HOME"])]
        command = [*sandbox, *container["command"], *container.get("args", [])]
        return self.network.start(self.host, self.name, command, env)

    def execute(self, *command):
        """Run another command in the container and return its exit status."""
        return self.launch(self.container | {"command": command, "args": []}).wait(120)

    def http_status(self, port_name, path):
        (port,) = (port["containerPort"] for port in self.container["ports"] if port["name"] == port_name)
        return int(
            run(*self.network.hub.enter, sys.executable, "-Sc", GET, f"{self.host.address}:{port}", path)
        )

    def wait_until_healthy(self):
        def healthy():
            assert self.process.poll() is None, self.log
            probes = [
                self.container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")
            ]
            return all(self.http_status(probe["port"], probe["path"]) == 200 for probe in probes)

        wait_for(healthy)

    def exit_status(self):
        return self.process.wait(600)

    @property
    def log(self):
        return self.network.log(self.name)
