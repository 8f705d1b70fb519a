"""A cluster on this machine that only its owner can use, and whose workers share their imports."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any

import psutil

if TYPE_CHECKING:
    from distributed import LocalCluster

MEMORY_VARIABLE = "DGSE_MEMORY_LIMIT"
# The libraries take half of this, and Dask would restart a smaller worker for ever.
LEAST_MEMORY = "500MB"
# Of the disk's free room. The rest is left for the results, and for other programs.
SPILL_SHARE = 0.8
# Elsewhere, system libraries do not survive a fork.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
# A terminal sends Ctrl-C to the workers too, and each would print a traceback. The client stops them.
# Forked workers ignore it from the start; spawned ones once they have run this.
IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
# Dask opens an HTTP port, dashboard or not, and cannot ask its visitors for a certificate.
CLOSE_HTTP_PORT = "def dask_setup(server): server.http_server.stop()"
# A worker that is told to close would first wait for its tasks, whose results nobody wants any more.
FORGET_TASKS = "def dask_teardown(worker): worker.executors.clear()"
LOCAL_SETTINGS = {
    # So that the port serves nothing in the moment before it is closed.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The scratch folder is this cluster's alone, and its file system may have no locks.
    "distributed.worker.use-file-locking": False,
    # A suspect is retried alone anyway, so there is no need to let it kill four workers first.
    "distributed.scheduler.allowed-failures": 1,
    # It would take a dataset from a worker that is between tasks, which then has to fetch it again.
    "distributed.scheduler.active-memory-manager.start": False,
    # By default a shuffle's shards may take a gigabyte while they wait to be sent.
    "distributed.p2p.comm.buffer": "100 MiB",
    # At their defaults these monitors take an eighth of a core, for a dashboard that is not served.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "250ms",
    "distributed.worker.multiprocessing-method": START_METHOD,
}


@contextmanager
def local_cluster(n_workers: int, threads_per_worker: int = 1) -> Iterator["LocalCluster"]:
    memory_limit = _memory_limit(n_workers)
    preload_workers()
    with _cluster(
        n_workers,
        threads_per_worker=threads_per_worker,
        memory_limit=memory_limit,
        preload=[IGNORE_CTRL_C, CLOSE_HTTP_PORT, FORGET_TASKS],
    ) as cluster:
        yield cluster


def cluster_of_threads(n_threads: int) -> AbstractContextManager["LocalCluster"]:
    """A cluster inside this process."""
    return _cluster(
        1,
        threads_per_worker=n_threads,
        processes=False,
        memory_limit=0,  # It would count the caller's memory too.
        preload=[CLOSE_HTTP_PORT, FORGET_TASKS],
    )


@contextmanager
def _cluster(n_workers: int, **options: Any) -> Iterator["LocalCluster"]:
    """Other users can reach loopback too, so it takes mutual TLS, with a key that is made for it alone."""
    import dask.config
    from distributed import LocalCluster, Security

    http = "127.0.0.1:0"  # not every interface
    with TemporaryDirectory(prefix="dgse-", dir=dask.config.get("temporary-directory") or _disk()) as scratch:
        room = int(SPILL_SHARE * shutil.disk_usage(scratch).free / max(1, n_workers))
        spilling = {"temporary-directory": scratch, "distributed.worker.memory.max-spill": room}
        with (
            dask.config.set(LOCAL_SETTINGS | spilling),
            LocalCluster(
                n_workers=n_workers,
                dashboard_address=None,
                host="127.0.0.1",
                security=Security.temporary(),
                scheduler_kwargs={
                    "dashboard_address": http,
                    "dashboard": False,
                    "preload": [CLOSE_HTTP_PORT],
                },
                silence_logs=logging.CRITICAL,
                **options,
            ) as cluster,
        ):
            yield cluster


def _disk() -> str:
    """Many systems keep /tmp in memory, where spilling would free none."""
    folder = gettempdir()
    in_memory = [part.mountpoint for part in psutil.disk_partitions(all=True) if part.fstype == "tmpfs"]
    if folder == "/tmp" and folder in in_memory and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return folder


def _memory_limit(n_workers: int) -> int:
    from dask.utils import parse_bytes
    from distributed.system import MEMORY_LIMIT

    if not (text := os.environ.get(MEMORY_VARIABLE)):
        return MEMORY_LIMIT // max(1, n_workers)
    with suppress(ValueError, OverflowError):
        if (limit := parse_bytes(text)) >= parse_bytes(LEAST_MEMORY):
            return limit
    raise ValueError(
        f"--memory-limit ({MEMORY_VARIABLE}) must be a size such as 2GB, at least {LEAST_MEMORY}: {text!r}."
    )


def preload_workers() -> None:
    """Have the process that workers are forked from do its imports now, while this one does its own."""
    if START_METHOD == "forkserver":
        multiprocessing.set_forkserver_preload(
            ["distributed", "dgse.sweep.work.tasks", "dgse.engine.before_fork"]
        )
        with _ctrl_c_ignored():
            multiprocessing.forkserver.ensure_running()


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """A process started in here inherits the setting, and so do its children."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
