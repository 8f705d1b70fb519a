"""Where the work runs: a scheduler, the notebook's client, a local cluster, or threads."""

import os
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from joblib import cpu_count

from dgse.engine.local import cluster_of_threads, local_cluster
from dgse.engine.runner import Backend
from dgse.engine.threads import ThreadBackend

if TYPE_CHECKING:
    from distributed import Client


@dataclass
class Connection(ExitStack):
    """Connects on first use, and closes on the way out only what it opened."""

    given: Any = None  # a client, a cluster, an address or a scheduler file
    workers: int | None = None  # start this many worker processes; 0 means threads
    wait: float = 60
    shuffles: bool = False  # then even threads are a Dask cluster, since only that can shuffle on disk

    def __post_init__(self) -> None:
        super().__init__()
        if not (isinstance(self.wait, Real) and 0 < self.wait < inf):
            raise ValueError(f"wait must be a positive number of seconds, got {self.wait!r}.")
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers >= 0):
            raise ValueError(f"workers must be None or an integer of at least 0, got {self.workers!r}.")
        # Nobody has a client without having imported this.
        distributed = sys.modules.get("distributed")
        if self.given is None:
            if distributed and self.workers is None:
                with suppress(ValueError):
                    self.given = distributed.Client.current()
        elif self.workers is not None:
            raise ValueError("Give client or workers, not both.")
        elif not (
            isinstance(self.given, str | os.PathLike)
            or (distributed and isinstance(self.given, distributed.Client))
            or hasattr(self.given, "scheduler_address")
        ):
            raise ValueError(
                f"client must be a Client, a cluster, an address or a scheduler file: {self.given!r}."
            )
        if getattr(self.given, "asynchronous", False):
            raise ValueError("client must not be asynchronous.")

    @property
    def is_open(self) -> bool:
        return "backend" in vars(self)

    @cached_property
    def client(self) -> "Client | None":
        target = self.given
        if self.workers:
            target = self.enter_context(local_cluster(self.workers))
        elif target is None and self.shuffles:
            target = self.enter_context(cluster_of_threads(cpu_count()))
        if target is None:
            return None
        from dgse.engine.dask_client import client_of

        return self.enter_context(client_of(target, self.wait))

    @cached_property
    def backend(self) -> Backend:
        if self.client is None:
            return self.enter_context(ThreadBackend(cpu_count()))
        from dgse.engine.cluster import DaskBackend

        backend = DaskBackend(self.client, self.wait, may_grow=self.given is not None)
        self.callback(backend.close)
        backend.wait_for_a_worker()
        return backend
