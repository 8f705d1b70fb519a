"""The backend for when there is no cluster: threads in this process."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self
from weakref import WeakSet

from dgse.support.threads import abandoned

TASKS_PER_THREAD = 2
# Lets Ctrl-C through on platforms where it cannot break a wait.
POLL_SECONDS = 0.5
THREAD_NAME = "dgse-task"

_awaited_at_exit: WeakSet[threading.Thread] = WeakSet()


class ThreadBackend:
    """A `Backend` on daemon threads. Python would wait at exit for an executor's, even after Ctrl-C."""

    backlog: Callable[[], float] = float  # there are no more threads to be had

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._ready: SimpleQueue[tuple[Future[Any], list[Any]] | None] = SimpleQueue()
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._in_flight: set[Future[Any]] = set()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, name=THREAD_NAME, daemon=True) for _ in range(n_threads)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """Drop what has not started. A running task goes on until it calls `stop_if_abandoned`."""
        self._closed.set()
        for _ in self._threads:
            self._ready.put(None)
        if not isinstance(error, KeyboardInterrupt):
            _awaited_at_exit.update(self._threads)

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        future = self.follow(function, *args)
        self._in_flight.add(future)
        return future

    def follow(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.add_done_callback(self._done.put)
        self._start_when_ready(future, [function, *args])
        return future

    def ship(self, value: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(value)
        return future

    def n_threads(self) -> int:
        return self._n_threads

    def slots(self) -> int:
        return TASKS_PER_THREAD * self._n_threads

    def has_room(self) -> bool:
        return len(self._in_flight) < self.slots()

    def next_done(self) -> Future[Any] | None:
        with suppress(Empty):
            future = self._done.get(timeout=POLL_SECONDS)
            self._in_flight.discard(future)
            return future
        return None

    def result(self, future: Future[Any], *, fetch: bool) -> Any:
        return future.result()

    def failed(self, future: Future[Any]) -> bool:
        return future.done() and future.exception() is not None

    def cancel(self, futures: list[Future[Any]]) -> None:
        for future in futures:
            future.cancel()

    def _start_when_ready(self, future: Future[Any], call: list[Any]) -> None:
        unfinished = next((arg for arg in call if isinstance(arg, Future) and not arg.done()), None)
        if unfinished is not None:
            unfinished.add_done_callback(lambda _: self._start_when_ready(future, call))
        elif not self._closed.is_set():
            self._ready.put((future, call))

    def _work(self) -> None:
        abandoned.set(self._closed)
        while (ready := self._ready.get()) and not self._closed.is_set():
            _run(*ready)
            del ready  # An idle thread must not keep a result alive.


def has_running_tasks() -> bool:
    """Whether a backend has left a task behind, which the process would wait for at exit."""
    threads = [thread for thread in threading.enumerate() if thread.name == THREAD_NAME]
    for thread in threads:
        thread.join(0.01)  # An idle one is on its way out.
    return any(thread.is_alive() for thread in threads)


@atexit.register
def _wait_for_tasks() -> None:
    """A native library may crash if it is unloaded under a running task."""
    for thread in list(_awaited_at_exit):
        thread.join()


def _run(future: Future[Any], call: list[Any]) -> None:
    try:
        if future.set_running_or_notify_cancel():
            function, *args = (arg.result() if isinstance(arg, Future) else arg for arg in call)
            future.set_result(function(*args))
    except BaseException as error:
        future.set_exception(error)
    finally:
        call.clear()  # futures keep their callbacks, which would keep every input alive
