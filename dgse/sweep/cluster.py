"""The Dask backend."""

import uuid
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from distributed import Client, Future, KilledWorker

from dgse.sweep.errors import ClusterError, TaskFailed, WorkerKilled
from dgse.sweep.guard import describe_error
from dgse.sweep.runner import ResultLost
from dgse.sweep.versions import critical_versions

# One running and two queued, so that a thread never waits for the client.
TASKS_PER_THREAD = 3
CENSUS_SECONDS = 1.0
FETCH_SECONDS = 10.0
# However short the wait for workers, a busy scheduler gets this long to answer.
MIN_ANSWER_SECONDS = 30.0


def _identity(value: Any) -> Any:
    return value


class DaskBackend:
    def __init__(self, client: Client, wait: float) -> None:
        self._client, self._wait = client, wait
        with self._talking():
            self._address = client.scheduler.address
        # A key that was used before would return the old result.
        self._run, self._serial = uuid.uuid4().hex, count()
        self._threads: dict[str, int] = {}
        self._checked: set[str] = set()
        self._placed: dict[Future, str] = {}
        self._load: Counter[str] = Counter()
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._lost: list[Future] = []
        self._alive: weakref.WeakSet[Future] = weakref.WeakSet()
        self._workers_seen = self._next_census = monotonic()
        self._check_versions(None)
        self._take_census()
        while not self._threads:
            self.next_done()

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        # Left to itself, the scheduler piles tasks on the workers that already hold their data.
        worker = min(self._threads, key=lambda name: self._load[name] / self._threads[name], default=None)
        if worker is None:
            return self.follow(function, *args)
        future = self._submit(function.__name__, function, args, workers=[worker], allow_other_workers=True)
        self._placed[future] = worker
        self._load[worker] += 1
        return future

    def follow(self, function: Callable[..., Any], *args: Any) -> Future:
        return self._submit(function.__name__, function, args, priority=1)

    def ship(self, value: Any) -> Future:
        # As a task's result, since scattered data dies with its worker; and under a prefix of its own,
        # since five data keys with one prefix change how the scheduler queues their dependents.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._submit(f"data_{next(self._serial)}", _identity, (value,), priority=1)

    def n_threads(self) -> int:
        return sum(self._threads.values())

    def slots(self) -> int:
        return TASKS_PER_THREAD * self.n_threads()

    def has_room(self) -> bool:
        return len(self._placed) < self.slots()

    def next_done(self) -> Future | None:
        if monotonic() >= self._next_census:
            self._take_census()
        with suppress(Empty):
            future = self._done.get(timeout=CENSUS_SECONDS / 4)
            if future in self._placed:
                self._load[self._placed.pop(future)] -= 1
            return future
        return None

    def result(self, future: Future, *, fetch: bool) -> Any:
        if not fetch and not self.failed(future):
            return None
        try:
            if future.status in ("lost", "pending"):
                raise TimeoutError
            return future.result(timeout=FETCH_SECONDS)
        except (TaskFailed, ClusterError):
            raise
        except KilledWorker:
            raise WorkerKilled(
                "Every worker that ran it died. The learner crashes, or needs more memory than a worker has."
            ) from None
        except CancelledError as error:
            raise self._loss(error) from None
        except Exception as error:
            # Not the learner's doing: a broken connection, or a worker that cannot load dgse.
            self._take_census()
            if future.status == "error":
                raise TaskFailed(describe_error(error)) from None
            if not isinstance(error, OSError):
                raise
            self._lost.append(future)
            raise ResultLost from None

    def failed(self, future: Future) -> bool:
        return future.status in ("error", "cancelled")

    def cancel(self, futures: list[Future]) -> None:
        # The scheduler drops what nobody wants. `Client.cancel` trips an assertion in it, which ends the
        # client's connection, if a cancelled task has a dependent whose own future is already gone.
        for future in futures:
            future.release()

    def close(self) -> None:
        """Cancel this run's tasks and free its data, leaving the client and others' work alone."""
        self.cancel(list(self._alive))

    def _submit(
        self, name: str, function: Callable[..., Any], args: tuple[Any, ...], **options: Any
    ) -> Future:
        key = f"dgse_{name}-{self._run}-{next(self._serial)}"
        with self._talking():
            future = self._client.submit(function, *args, key=key, **options)
            future.add_done_callback(self._done.put)
        self._alive.add(future)
        return future

    def _take_census(self) -> None:
        with self._talking():
            threads = self._client.nthreads(callback_timeout=max(self._wait, MIN_ANSWER_SECONDS))
        if newcomers := threads.keys() - self._checked:
            self._check_versions(sorted(newcomers))
        self._threads = {
            worker: n_threads for worker, n_threads in threads.items() if worker in self._checked
        }
        if self._threads:
            self._workers_seen = monotonic()
        elif monotonic() - self._workers_seen > self._wait:
            raise ClusterError(
                f"The scheduler at {self._address} has had no workers for {self._wait:g} s. Start one with "
                f"`dask worker {self._address}`, or allow longer with --wait (wait= in Python)."
            )
        while self._lost:
            self._done.put(self._lost.pop())
        self._next_census = monotonic() + CENSUS_SECONDS

    def _check_versions(self, workers: list[str] | None) -> None:
        """Check these workers or, for None, the scheduler, which also unpickles the tasks."""
        expected = critical_versions()

        # Local, so that it is sent whole and runs where dgse is missing.
        def installed() -> dict[str, str]:
            from importlib import import_module

            found = {}
            for name in expected:
                try:
                    found[name] = import_module(name).__version__
                except ImportError:
                    found[name] = "not installed"
            return found

        with self._talking():
            if workers is None:
                answers = {self._address: self._client.run_on_scheduler(installed)}
            else:
                answers = self._client.run(installed, workers=workers, on_error="return")
        for address, found in answers.items():
            who = f"The {'scheduler' if workers is None else 'worker'} at {address}"
            if isinstance(found, OSError):  # it died meanwhile
                continue
            if isinstance(found, Exception):
                raise ClusterError(f"{who} cannot run dgse's tasks: {describe_error(found)}")
            if found != expected:
                raise ClusterError(
                    f"{who} has {_listed(found)}, but this client has {_listed(expected)}. "
                    "Install the same versions everywhere."
                )
            self._checked.add(address)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if self._client.status != "running":
            raise self._loss(f"the client is {self._client.status}")
        try:
            yield
        except (OSError, CancelledError) as error:
            raise self._loss(error) from None
        except Exception as error:
            # A client that closes mid-call raises whatever it trips over.
            if self._client.status != "running":
                raise self._loss(error) from None
            raise

    def _loss(self, cause: object) -> ClusterError:
        where = f" at {self._address}" if hasattr(self, "_address") else ""
        detail = " ".join(str(cause).split()) or "it does not answer"
        return ClusterError(f"Lost the scheduler{where}, or it cancelled the work: {detail}")


def _listed(versions: dict[str, str]) -> str:
    return f"dgse {versions['dgse']} and scikit-learn {versions['sklearn']}"
