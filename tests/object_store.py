"""A real S3 server on loopback: SeaweedFS, which `.ci/run` installs."""

import json
import shutil
import socket
from contextlib import ExitStack, suppress

import pytest
import s3fs

from tests.clusters import wait_until

KEY, SECRET = "test-access-key", "test-secret-0f3a9c"


def start_s3(processes, megabytes=1024):
    """Return the `storage_options` of a server that has the bucket "tables"."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on PATH")
    folder = processes.folder
    user = {"name": "user", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    flags = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in flags]
        ports = [held.getsockname()[1] for held in sockets]
    processes.run(
        *["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-s3.config=s3.json"],
        *[
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            f"-volume.max={megabytes // 64}",
            "-volume.minFreeSpace=0",
        ],
        *["-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"],
        *(f"-{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
    )
    options = {"key": KEY, "secret": SECRET, "endpoint_url": f"http://127.0.0.1:{ports[0]}"}

    def is_listening():
        assert processes.started[-1].poll() is None, processes.started[-1].output()
        with suppress(OSError), socket.create_connection(("127.0.0.1", ports[0])):
            return True

    wait_until(is_listening, "the S3 server")
    s3fs.S3FileSystem(**options).mkdir("tables")
    return options
