"""A network of namespaces with no route out, and the processes that run in it."""

import subprocess
import time
from contextlib import ExitStack

from deploy.tests.chart import run


def wait_for(condition, seconds=120):
    """Return the first true result. A command that fails counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
            problem = f"still {result!r}"
        except RuntimeError as error:
            problem = str(error)
        if time.monotonic() > deadline:
            raise TimeoutError(problem)
        time.sleep(0.3)


class Host:
    """A network namespace, which lasts as long as the process that holds it."""

    def __init__(self, stack, address):
        holder = stack.enter_context(
            subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        holder.stdin.write(b"\n")
        holder.stdin.flush()
        if not holder.stdout.readline():
            raise PermissionError("cannot make a network namespace: run these tests as root")
        self.pid = holder.pid
        self.address = address
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self.ip("link set lo up")

    def ip(self, *commands):
        run(*self.enter, "ip", "-batch", "-", stdin="\n".join(commands) + "\n")


class Network(ExitStack):
    """Hosts on a bridge. Leaving the context kills their processes."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.hub = Host(self, "192.0.2.1")
        self.hub.ip(
            # Otherwise a bridge takes its ports' lowest MAC address, and a new host can cut off the rest.
            "link add hub address 02:00:00:00:00:01 type bridge",
            f"address add {self.hub.address}/24 dev hub",
            "link set hub up",
        )
        self.size = 1

    def add_host(self):
        self.size += 1
        host = Host(self, f"192.0.2.{self.size}")
        link = f"veth{self.size}"
        self.hub.ip(f"link add {link} type veth peer eth0 netns {host.pid}", f"link set {link} master hub up")
        host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up")
        return host

    def start(self, host, name, command, env=None):
        """Start a process, with its output in NAME.log."""
        with open(self.folder / f"{name}.log", "a") as log:
            process = subprocess.Popen(
                [*host.enter, *map(str, command)], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_bytes().decode()
