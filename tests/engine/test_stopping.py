"""Ctrl-C and SIGTERM end a command, however long its tasks would take."""

import os
import signal
import sys

import psutil
import pytest

from tests.clusters import PATIENCE, Processes, wait_until

# The fit is one native call that would last for days.
COMMAND = """
import hashlib, multiprocessing, pathlib, sys
import click
from dgse.cli.messages import plain_messages
from dgse.cli.process import run
from dgse.engine.connection import Connection
from dgse.engine.runner import Step, run_job

def fit():
    lock = multiprocessing.Lock()  # as numba makes one, which Python reports if it is left behind
    pathlib.Path("begun").touch()
    while True:
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

@click.command()
@click.argument("where")
@plain_messages()
def command(where):
    def job():
        yield Step(connection.backend.submit(fit), wait=True)

    if where == "main":
        fit()
    with Connection(workers=int(where)) as connection:
        connection.backend
        print("dask" in sys.modules, flush=True)
        run_job(job, connection.backend)

if __name__ == "__main__":
    run(command, "command") if sys.argv.pop() == "command" else command()
"""


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize(
    ("where", "program", "number"),
    [
        ("0", "command", signal.SIGINT),
        ("0", "command", signal.SIGTERM),
        ("0", "script", signal.SIGINT),
        ("main", "command", signal.SIGINT),
        ("1", "command", signal.SIGINT),
    ],
)
@pytest.mark.slow
def test_a_signal_ends_a_native_fit_and_leaves_no_process(tmp_path, where, program, number):
    (tmp_path / "command.py").write_text(COMMAND)
    with Processes(tmp_path) as processes:
        command = processes.run(sys.executable, "command.py", where, program)
        wait_until(lambda: (tmp_path / "begun").exists() or command.poll() is not None, "the fit to begin")
        children = psutil.Process(command.pid).children(recursive=True)
        os.kill(command.pid, number)
        assert command.wait(PATIENCE / 4) == 128 + number
    wait_until(lambda: not any(map(is_alive, children)), "its processes to end")
    uses_dask = {"main": [], "0": ["False"], "1": ["True"]}[where]
    assert command.output().splitlines() == [*uses_dask, "Interrupted."]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
