"""Where the work runs: a scheduler, the notebook's client, a local cluster, or threads."""

import gc
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from dgse.sweep.cluster import DaskBackend
from dgse.sweep.errors import ClusterError
from dgse.sweep.runner import Backend
from dgse.sweep.spawning import IGNORE_CTRL_C, START_METHOD, preload_workers
from dgse.sweep.threads import ThreadBackend

LOCAL_SETTINGS = {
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


@dataclass(frozen=True)
class Execution:
    client: Any = None
    batch: int | None = None
    wait: float = 60
    progress: bool = True
    local_workers: int | None = None  # start this many worker processes; 0 means threads

    def __post_init__(self) -> None:
        if self.batch is not None and not (isinstance(self.batch, Integral) and self.batch >= 1):
            raise ValueError(f"batch must be None or an integer of at least 1, got {self.batch!r}.")
        if not (isinstance(self.wait, Real) and 0 < self.wait < inf):
            raise ValueError(f"wait must be a positive number of seconds, got {self.wait!r}.")
        if not (self.client is None or isinstance(self.client, str | Client)):
            raise ValueError(f"client must be a distributed.Client or an address, got {self.client!r}.")
        if isinstance(self.client, Client) and self.client.asynchronous:
            raise ValueError("client must not be asynchronous.")


@contextmanager
def open_backend(execution: Execution) -> Iterator[Backend]:
    """Close on the way out only what was opened on the way in."""
    with ExitStack() as stack:
        client = execution.client
        if execution.local_workers:
            client = stack.enter_context(local_cluster(execution.local_workers)).scheduler_address
        if isinstance(client, str):
            client = stack.enter_context(closing(_connect(client, execution.wait)))
        elif client is None and execution.local_workers is None:
            with suppress(ValueError):
                client = Client.current()
        backend = ThreadBackend(CPU_COUNT) if client is None else DaskBackend(client, execution.wait)
        yield stack.enter_context(closing(backend))


def _connect(address: str, wait: float) -> Client:
    failure: Exception
    try:
        return Client(address, timeout=wait, set_as_default=False)
    except (ValueError, TypeError, OverflowError) as error:
        failure = ValueError(f"Cannot use {address!r} as a scheduler's address: {error}")
    except (OSError, RuntimeError) as error:
        failure = ClusterError(
            f"Cannot connect to a scheduler at {address}: {error.__cause__ or error}. Check the address and "
            f"any TLS settings, or allow longer than {wait:g} s with --wait (wait= in Python)."
        )
    gc.collect()  # Left until exit, the half-made client would fail to close and print a traceback.
    raise failure


@contextmanager
def local_cluster(n_workers: int, threads_per_worker: int = 1) -> Iterator[LocalCluster]:
    preload_workers()
    with (
        dask.config.set(LOCAL_SETTINGS),
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=threads_per_worker,
            host="127.0.0.1",
            dashboard_address=None,
            # Without this the scheduler serves HTTP on every interface, dashboard or not.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            preload=[IGNORE_CTRL_C],
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
