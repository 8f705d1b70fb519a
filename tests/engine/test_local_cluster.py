"""The cluster that a command starts for itself."""

import os
import socket
import ssl
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import Client, Security

from dgse.cli.main import cli
from dgse.engine.connection import Connection


def listening():
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes if process.is_running() for each in process.net_connections()]
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


def test_every_port_wants_the_clusters_own_certificate(monkeypatch):
    monkeypatch.setenv("DGSE_MEMORY_LIMIT", "1.2GB")
    anonymous = ssl.create_default_context()
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    anonymous.maximum_version = ssl.TLSVersion.TLSv1_2  # which reports a refusal within the handshake
    before = listening()
    with Connection(workers=1) as connection:
        client = connection.client
        assert client.submit(os.getpid).result() != os.getpid()
        ((address, worker),) = client.scheduler_info()["workers"].items()
        assert worker["memory_limit"] == 1.2e9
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--memory-limit=lots"], "a size such as 2GB"),
        (["--memory-limit=2"], "at least 500MB"),
        (["--memory-limit=2GB", "--workers=0"], "for local processes"),
    ],
)
def test_a_memory_limit_that_cannot_be_kept_is_refused(options, message, tmp_path):
    result = CliRunner().invoke(cli, ["sweep", "iris", "--methods=nb", f"--out={tmp_path}", *options])
    assert result.exit_code == 2
    assert message in result.stderr
    assert not os.environ.get("DGSE_MEMORY_LIMIT")


def test_threads_shuffle_in_this_process():
    frame = pd.DataFrame({"key": [0, 1, 2] * 20})
    with Connection(workers=0, shuffles=True) as connection:
        parts = dd.from_pandas(frame, npartitions=3).shuffle("key", shuffle_method="p2p").to_delayed()
        shuffled = [future.result() for future in connection.backend.compute(parts)]
        assert connection.client.submit(os.getpid).result() == os.getpid()
    assert sorted(key for part in shuffled for key in part.key.unique()) == [0, 1, 2]
    assert sum(map(len, shuffled)) == 60
