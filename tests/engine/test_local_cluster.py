"""The cluster that a command starts for itself."""

import os
import socket
import ssl
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security

from dgse.engine.connection import Connection


def listening():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes if process.is_running() for each in process.net_connections()]
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


def test_every_port_wants_the_clusters_own_certificate():
    anonymous = ssl.create_default_context()
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    anonymous.maximum_version = ssl.TLSVersion.TLSv1_2  # which reports a refusal within the handshake
    before = listening()
    with Connection(workers=1) as connection:
        client = connection.client
        assert client.submit(os.getpid).result() != os.getpid()
        ((address, worker),) = client.scheduler_info()["workers"].items()
        addresses = {client.scheduler.address, address, worker["nanny"]}
        ports = listening() - before
        assert {f"tls://{host}:{port}" for host, port in ports} == addresses
        for host, port in ports:
            assert host == "127.0.0.1"
            with socket.create_connection((host, port)) as plain, pytest.raises(OSError):  # noqa: PT011
                anonymous.wrap_socket(plain)
        with pytest.raises((OSError, RuntimeError)):
            Client(client.scheduler.address, security=Security.temporary(), timeout=1, set_as_default=False)
        scratch = Path(worker["local_directory"]).parents[1]
        assert scratch.stat().st_mode & 0o777 == 0o700
    assert not scratch.exists()
