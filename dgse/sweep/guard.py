"""The conditions that every task runs under."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from dgse.sweep.errors import ClusterError, TaskFailed
from dgse.sweep.versions import critical_versions

P = ParamSpec("P")
R = TypeVar("R")

MAX_ERROR_LENGTH = 500


@contextmanager
def _blas_limited(pools: ThreadpoolController) -> Iterator[None]:
    # threadpoolctl lets only the thread that set OpenBLAS's limit lift it, and that task may have ended.
    with ThreadPoolExecutor(1) as keeper:
        limit = ExitStack()
        keeper.submit(lambda: limit.enter_context(pools.select(user_api="blas").limit(limits=1))).result()
        try:
            yield
        finally:
            keeper.submit(limit.close).result()


class SingleThreaded:
    """Hold BLAS, OpenMP and numba to one thread while tasks run, and leave them as they were after."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._pools: Any = None
        self._blas_limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        # Most BLAS settings are the process's, so the first task in sets them and the last one out restores
        # them. The others, and those of OpenMP and numba, are the thread's own.
        numba_threads = numba.get_num_threads()
        with self._lock:
            self._pools = self._pools or ThreadpoolController()
            if not self._running:
                self._blas_limit.enter_context(_blas_limited(self._pools))
            self._running += 1
        try:
            numba.set_num_threads(1)
            with self._pools.limit(limits=1):
                yield
        finally:
            numba.set_num_threads(numba_threads)
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._blas_limit.close()


single_threaded = SingleThreaded()


def task(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function whose first argument is a shipment with the client's `versions`."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        # A worker that joins mid-sweep can be given a task before the client has looked at it.
        shipment: Any = args[0]
        if shipment.versions != critical_versions():
            raise ClusterError(f"A worker has {critical_versions()}, but the client has {shipment.versions}.")
        try:
            with single_threaded():
                return function(*args, **kwargs)
        except (Exception, SystemExit) as error:
            raise TaskFailed(describe_error(error)) from error

    return guarded


def describe_error(error: BaseException) -> str:
    """One printable line, which a terminal, SQLite and netCDF can all hold."""
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    text = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH] + notes
    return "".join(character if character.isprintable() else "?" for character in text)
