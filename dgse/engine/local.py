"""A cluster on this machine that only its owner can use, and whose workers share their imports."""

import logging
import multiprocessing
import multiprocessing.forkserver
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import LocalCluster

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
    # At their defaults these monitors take an eighth of a core, for a dashboard that is not served.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "1s",
    "distributed.worker.multiprocessing-method": START_METHOD,
}


@contextmanager
def local_cluster(n_workers: int, threads_per_worker: int = 1) -> Iterator["LocalCluster"]:
    """Other users can reach loopback too, so it takes mutual TLS, with a key that is made for it alone."""
    preload_workers()
    import dask.config
    from distributed import LocalCluster, Security

    with (
        TemporaryDirectory(prefix="dgse-", dir=dask.config.get("temporary-directory")) as scratch,
        dask.config.set(LOCAL_SETTINGS | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads_per_worker,
            host="127.0.0.1",
            security=Security.temporary(),
            dashboard_address=None,
            scheduler_kwargs={
                "dashboard_address": "127.0.0.1:0",  # not every interface
                "dashboard": False,
                "preload": [CLOSE_HTTP_PORT],
            },
            preload=[IGNORE_CTRL_C, CLOSE_HTTP_PORT, FORGET_TASKS],
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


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
