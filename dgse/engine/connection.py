"""Where the work runs: a scheduler, the notebook's client, a local cluster, or threads."""

import asyncio
import gc
import json
import logging
import os
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client

from dgse.engine.cluster import DaskBackend
from dgse.engine.errors import ClusterError
from dgse.engine.local import local_cluster
from dgse.engine.runner import Backend
from dgse.engine.threads import ThreadBackend

DASKS_LOG = logging.getLogger("distributed.client")


@dataclass
class Connection(ExitStack):
    """Connects on first use, and closes on the way out only what it opened."""

    given: Any = None  # a client, a cluster, an address or a scheduler file
    workers: int | None = None  # start this many worker processes; 0 means threads
    wait: float = 60

    def __post_init__(self) -> None:
        super().__init__()
        if not (isinstance(self.wait, Real) and 0 < self.wait < inf):
            raise ValueError(f"wait must be a positive number of seconds, got {self.wait!r}.")
        if self.workers is not None and not (isinstance(self.workers, Integral) and self.workers >= 0):
            raise ValueError(f"workers must be None or an integer of at least 0, got {self.workers!r}.")
        if self.given is None:
            with suppress(ValueError):
                self.given = Client.current() if self.workers is None else None
        elif self.workers is not None:
            raise ValueError("Give client or workers, not both.")
        elif not (
            isinstance(self.given, str | os.PathLike | Client) or hasattr(self.given, "scheduler_address")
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
    def client(self) -> Client | None:
        target = (
            self.enter_context(local_cluster(self.workers)).scheduler_address if self.workers else self.given
        )
        if target is None or isinstance(target, Client):
            return target
        if isinstance(target, os.PathLike) or str(target).endswith(".json") or os.path.isfile(str(target)):
            target = _address_in(Path(target).expanduser(), self.wait)
        DASKS_LOG.addFilter(_is_worth_logging)
        self.callback(DASKS_LOG.removeFilter, _is_worth_logging)
        return self.enter_context(closing(_connect(target, self.wait)))

    @cached_property
    def backend(self) -> Backend:
        if self.client is None:
            return self.enter_context(closing(ThreadBackend(CPU_COUNT)))
        backend = self.enter_context(closing(DaskBackend(self.client, self.wait, may_grow=not self.workers)))
        backend.wait_for_a_worker()
        return backend


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Closing a client that is trying to reconnect makes Dask log a traceback, which tells of no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _address_in(file: Path, wait: float) -> str:
    """A batch job may not have written its scheduler file yet. Dask itself would wait for it for ever."""
    deadline = time.monotonic() + wait
    while True:
        try:
            return json.loads(file.read_bytes())["address"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"Found no scheduler's address in {file} within {wait:g} s ({error}). It should be the "
                    "file of `dask scheduler --scheduler-file`."
                ) from None
        time.sleep(0.1)


def _connect(address: Any, wait: float) -> Client:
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
