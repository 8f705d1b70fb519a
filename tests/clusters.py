"""Real Dask processes on loopback, started as users start them."""

import datetime
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
PATIENCE = 240


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def kill(process):
    """SIGKILL a process and its children."""
    if process.poll() is None:
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Processes:
    """Starts schedulers, workers and clients, and kills them all on exit."""

    def __init__(self, folder, environment=None, interpreter=sys.executable):
        self.folder, self.started, self.interpreter = Path(folder), [], interpreter
        self.environment = {**os.environ, "PYTHONPATH": str(ROOT), **(environment or {})}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            kill(process)

    def python(self, *args, **environment):
        return self.run(self.interpreter, *args, **environment)

    def run(self, *args, **environment):
        log = self.folder / f"process-{len(self.started)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                list(map(str, args)),
                env=self.environment | environment,
                cwd=self.folder,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        process.log, process.output = log, log.read_text
        self.started.append(process)
        return process

    def scheduler(self, protocol="tcp", **environment):
        file = self.folder / f"scheduler-{len(self.started)}.json"
        options = ["--host", "127.0.0.1", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        options += ["--protocol", protocol, "--scheduler-file", file]
        process = self.python("-m", "dask", "scheduler", *options, **environment)

        def address():
            assert process.poll() is None, process.output()
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        process.address = wait_until(address, "the scheduler to start")
        process.file = file
        return process

    def worker(self, address, *options, nanny=False, threads=1, **environment):
        local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        local += [
            "--nthreads",
            threads,
            "--nanny" if nanny else "--no-nanny",
            "--local-directory",
            self.folder,
        ]
        return self.python("-m", "dask", "worker", address, *local, *options, **environment)


def write_certificate(folder, name):
    """Write a self-signed certificate that is its own authority; return its file and its key's."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    pem, paths = serialization.Encoding.PEM, (Path(folder, f"{name}.crt"), Path(folder, f"{name}.key"))
    paths[0].write_bytes(certificate.public_bytes(pem))
    paths[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return paths


def tls_environment(authority, certificate, key):
    prefix = "DASK_DISTRIBUTED__COMM__"
    environment = {f"{prefix}REQUIRE_ENCRYPTION": "True", f"{prefix}TLS__CA_FILE": str(authority)}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        environment |= {f"{prefix}TLS__{role}__CERT": str(certificate), f"{prefix}TLS__{role}__KEY": str(key)}
    return environment
