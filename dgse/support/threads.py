"""What a task's thread observes: one thread for BLAS and OpenMP, and whether its result is still wanted."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import ThreadpoolController

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def stop_if_abandoned() -> None:
    """A thread cannot be stopped from outside, so long work calls this between its steps."""
    if (event := abandoned.get()) and event.is_set():
        raise CancelledError


class _BlasKeeper:
    """threadpoolctl lets only the thread that limited OpenBLAS change it, and a caller's thread may end."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._limits = ExitStack()

    def limit(self, pools: ThreadpoolController) -> None:
        blas = pools.select(user_api="blas")
        self._thread.submit(lambda: self._limits.enter_context(blas.limit(limits=1))).result()

    def close(self) -> None:
        with self._thread:
            self._thread.submit(self._limits.close).result()


class _OneThread:
    """Keeps results from depending on the machine's cores.

    Several threads may be in this context at once, and it leaves the limits as they were.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._pools: Any = None
        self._n_modules = 0
        self._blas: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        # Most BLAS settings are the process's, so the first caller in sets them and the last one out restores
        # them. The others, and those of OpenMP, are the thread's own.
        with self._lock:
            # An import may bring its own pools. Finding them takes milliseconds, too long for every task.
            has_imported = len(sys.modules) != self._n_modules
            if has_imported:
                self._n_modules, self._pools = len(sys.modules), ThreadpoolController()
            if not self._running:
                self._blas = _BlasKeeper()
            if has_imported or not self._running:
                self._blas.limit(self._pools)
            self._running += 1
        try:
            with self._pools.limit(limits=1):
                yield
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._blas.close()


one_thread = _OneThread()
