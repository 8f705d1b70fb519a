"""The Dask backend."""

import uuid
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import count
from math import ceil, inf
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import dask.config
from dask.delayed import Delayed
from distributed import Client, Future, KilledWorker

from dgse.engine.context import TaskContext
from dgse.engine.errors import ClusterError, ResultLost, TaskFailed, WorkerKilled, describe_error
from dgse.engine.monitor import WorkerMonitor
from dgse.engine.own_code import OwnCode, Sealed, modules_in, run_with, sealed_if_needed
from dgse.engine.runner import SECONDS_PER_THREAD, same

# One running and two queued, so that a thread never waits for the client.
TASKS_PER_THREAD = 3
CHECK_SECONDS = 1.0
FETCH_SECONDS = 10.0
BACKLOG = "dgse_backlog"
# An adaptive cluster is asked to grow by at most this factor at a time.
GROWTH = 4


def _configure(settings: dict[str, Any]) -> None:
    dask.config.set(settings)


class DaskBackend:
    """A `Backend` on a client's cluster, which other work may share."""

    def __init__(self, client: Client, wait: float, *, may_grow: bool = True) -> None:
        self._client, self._may_grow = client, may_grow
        self.backlog: Callable[[], float] = float
        # A key that was used before would return the old result.
        self._run, self._serial = uuid.uuid4().hex, count()
        self._placed: dict[Future, str] = {}
        self._load: Counter[str] = Counter()
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._lost: list[Future] = []
        self._placeholders: list[Future] = []
        self._alive: weakref.WeakSet[Future] = weakref.WeakSet()
        self._stranded: weakref.WeakSet[Future] = weakref.WeakSet()
        self._code, self._modules = OwnCode(self._run), set[str]()
        self._shipped_code: Future | None = None
        self._next_check = self._last_done = -inf
        with self._talking():
            self._monitor = WorkerMonitor(client, wait, self._run)
            if may_grow:
                durations = {f"distributed.scheduler.default-task-durations.{BACKLOG}": SECONDS_PER_THREAD}
                client.run_on_scheduler(_configure, durations)

    def wait_for_a_worker(self) -> None:
        self._check_workers()
        while not self._monitor.threads:
            self.next_done()

    def submit(self, function: Callable[..., Any], *args: Any) -> Future:
        threads = self._monitor.threads
        # Left to itself, the scheduler piles tasks on the workers that already hold their data.
        worker = min(threads, key=lambda name: self._load[name] / threads[name], default=None)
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
            return self._submit(f"data_{next(self._serial)}", same, (value,), priority=1)

    def compute(self, graphs: list[Delayed]) -> list[Future]:
        """Start Dask's own graphs, whose tasks then count as this run's."""
        with self._talking():
            futures = self._client.compute(graphs)
            self._monitor.graphs.update(future.key for future in futures)
            return [self._watched(future) for future in futures]

    def n_threads(self) -> int:
        return sum(self._monitor.threads.values())

    def slots(self) -> int:
        return TASKS_PER_THREAD * self.n_threads()

    def has_room(self) -> bool:
        # Results go first: one may be the timing by which the next submissions are sized.
        return len(self._placed) < self.slots() and self._done.empty()

    def next_done(self) -> Future | None:
        if monotonic() >= self._next_check:
            self._check_workers()
        with suppress(Empty):
            future = self._done.get(timeout=CHECK_SECONDS / 4)
            self._last_done = monotonic()
            if future in self._placed:
                self._load[self._placed.pop(future)] -= 1
            return future
        return None

    def result(self, future: Future, *, fetch: bool) -> Any:
        if future in self._stranded:
            raise WorkerKilled("Dask paused every worker that ran it, for lack of memory.")
        if not fetch and not self.failed(future):
            return None
        try:
            if future.status in ("lost", "pending"):
                raise TimeoutError
            result = future.result(timeout=FETCH_SECONDS)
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
            self._check_workers()
            if future.status == "error":
                raise TaskFailed(" ".join([describe_error(error), *self._monitor.differences])) from None
            if not isinstance(error, OSError):
                raise
            self._lost.append(future)
            raise ResultLost from None
        return result.open() if isinstance(result, Sealed) else result

    def failed(self, future: Future) -> bool:
        return future.status in ("error", "cancelled") or future in self._stranded

    def cancel(self, futures: list[Future]) -> None:
        # The scheduler drops what nobody wants. `Client.cancel` trips an assertion in it, which ends the
        # client's connection, if a cancelled task has a dependent whose own future is already gone.
        for future in futures:
            future.release()

    def close(self) -> None:
        """Cancel this run's tasks and free its data, leaving the client and others' work alone."""
        self.cancel([*self._alive, *self._placeholders])

    def _submit(
        self, name: str, function: Callable[..., Any], args: tuple[Any, ...], **options: Any
    ) -> Future:
        call = [function, *args]
        with self._talking():
            self._provide_for([part for part in call if not isinstance(part, Future)])
            if self._shipped_code is not None:
                own = self._code.sources
                call = [part if isinstance(part, Future) else sealed_if_needed(part, own) for part in call]
                call = [run_with, self._shipped_code, *call]
            return self._watched(self._client.submit(*call, key=self._key(name), **options))

    def _provide_for(self, values: list[Any]) -> None:
        """See that the workers have the modules that these need: the user's are sent, the rest required."""
        objects = [each for value in values if isinstance(value, TaskContext) for each in value.objects]
        modules = modules_in([values, objects]) - self._modules
        if not (modules or objects):
            return
        code, needs = self._code.extended(modules, objects)
        self._monitor.require(needs)
        self._modules |= modules
        if code != self._code:
            self._code, key = code, self._key(f"code_{next(self._serial)}")
            self._shipped_code = self._watched(self._client.submit(same, code, key=key, priority=1))

    def _key(self, name: str) -> str:
        return f"dgse_{name}-{self._run}-{next(self._serial)}"

    def _watched(self, future: Future) -> Future:
        future.add_done_callback(self._done.put)
        self._alive.add(future)
        return future

    def _check_workers(self) -> None:
        with self._talking():
            if self._monitor.check(is_idle=monotonic() - self._last_done > CHECK_SECONDS):
                # Dask may leave them there for ever. Their jobs start again, as if the worker had died.
                self._stranded.update(future for future in self._alive if not future.done())
                self.cancel(list(self._stranded))
            if self._may_grow:
                self._show_backlog()
        while self._lost:
            self._done.put(self._lost.pop())
        self._next_check = monotonic() + CHECK_SECONDS

    def _show_backlog(self) -> None:
        """An adaptive cluster sizes itself by its tasks, so some must stand for the work held back."""
        n_threads = self.n_threads()
        wanted = min(max(ceil(self.backlog()), not n_threads), GROWTH * (n_threads + 1))
        self.cancel(self._placeholders[wanted:])
        del self._placeholders[wanted:]
        if keys := [
            f"{BACKLOG}-{self._run}-{next(self._serial)}" for _ in range(len(self._placeholders), wanted)
        ]:
            # No worker has this resource, so they never run.
            self._placeholders += self._client.map(abs, [0] * len(keys), key=keys, resources={BACKLOG: 1})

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
        text = "" if isinstance(cause, OSError) else " ".join(str(cause).split())
        detail = text.rstrip(".") or "it does not answer"
        monitor = getattr(self, "_monitor", None)
        where, notes = (f" at {monitor.address}", monitor.differences) if monitor else ("", ())
        return ClusterError(
            " ".join([f"Lost the scheduler{where}, or it cancelled the work: {detail}.", *notes])
        )
