"""The backend for when there is no cluster: threads in this process."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

TASKS_PER_THREAD = 2
# Lets Ctrl-C through on platforms where it cannot break a wait.
POLL_SECONDS = 0.5


class ThreadBackend:
    backlog: Callable[[], float] = float  # there are no more threads to be had

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._pool = ThreadPoolExecutor(n_threads, thread_name_prefix="dgse")
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._in_flight: set[Future[Any]] = set()
        self._lock = threading.Lock()
        self._closed = False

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

    def close(self) -> None:
        """Drop what has not started. A thread cannot be stopped, so its task ends in the background."""
        with self._lock:
            self._closed = True
            self._pool.shutdown(wait=False, cancel_futures=True)

    def _start_when_ready(self, future: Future[Any], call: list[Any]) -> None:
        unfinished = next((arg for arg in call if isinstance(arg, Future) and not arg.done()), None)
        if unfinished is not None:
            unfinished.add_done_callback(lambda _: self._start_when_ready(future, call))
            return
        with self._lock:
            if not self._closed:
                self._pool.submit(_run, future, call)


def _run(future: Future[Any], call: list[Any]) -> None:
    try:
        if future.set_running_or_notify_cancel():
            function, *args = (arg.result() if isinstance(arg, Future) else arg for arg in call)
            future.set_result(function(*args))
    except BaseException as error:
        future.set_exception(error)
    finally:
        call.clear()  # futures keep their callbacks, which would keep every input alive
