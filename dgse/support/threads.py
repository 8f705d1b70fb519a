"""Hold BLAS and OpenMP to one thread, so that results do not depend on the machine's cores."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


@contextmanager
def _blas_limited(pools: ThreadpoolController) -> Iterator[None]:
    # threadpoolctl lets only the thread that set OpenBLAS's limit lift it, and that caller may have ended.
    with ThreadPoolExecutor(1) as keeper:
        limit = ExitStack()
        keeper.submit(lambda: limit.enter_context(pools.select(user_api="blas").limit(limits=1))).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


class _OneThread:
    """A context that several threads may be in at once, and that leaves the limits as they were."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._pools: Any = None
        self._n_modules = 0
        self._blas_limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        # Most BLAS settings are the process's, so the first caller in sets them and the last one out restores
        # them. The others, and those of OpenMP, are the thread's own.
        with self._lock:
            # An import may bring its own pools. Finding them takes milliseconds, too long for every task.
            has_imported = len(sys.modules) != self._n_modules
            if has_imported:
                self._n_modules, self._pools = len(sys.modules), ThreadpoolController()
            if has_imported or not self._running:
                self._blas_limit.enter_context(_blas_limited(self._pools))
            self._running += 1
        try:
            with self._pools.limit(limits=1):
                yield
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._blas_limit.close()


one_thread = _OneThread()
