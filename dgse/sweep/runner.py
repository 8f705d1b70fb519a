"""Drive jobs on a backend: a bounded number of tasks in flight, and each failure kept to its own job."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from dgse.sweep.errors import TaskFailed, WorkerKilled


class ResultLost(Exception):
    """The worker that held a result is gone. The future will finish again."""


class Backend(Protocol):
    """Runs tasks. Arguments may be its own futures, which stand for their results."""

    def submit(self, function: Callable[..., Any], *args: Any) -> Any:
        """Start a task that takes up a slot."""

    def follow(self, function: Callable[..., Any], *args: Any) -> Any:
        """Start a short task where its inputs are."""

    def ship(self, value: Any) -> Any:
        """Return a future of the value that survives the death of any worker."""

    def n_threads(self) -> int: ...

    def slots(self) -> int:
        """How many tasks to keep in flight."""

    def has_room(self) -> bool: ...

    def next_done(self) -> Any | None:
        """The next future to end, or None after a short wait. Raises ClusterError."""

    def result(self, future: Any, *, fetch: bool) -> Any:
        """Raises TaskFailed, WorkerKilled, ResultLost or ClusterError."""

    def failed(self, future: Any) -> bool: ...

    def cancel(self, futures: list[Any]) -> None: ...


@dataclass(frozen=True)
class Step:
    """A job has submitted `future`. With `wait`, it resumes with the result; otherwise when there is room."""

    future: Any
    wait: bool = False
    on_result: Callable[[Any], None] | None = None


Steps = Generator[Step, Any, Any]


class Job(Protocol):
    def steps(self, backend: Backend) -> Steps:
        """Submit the job's tasks, from the start. What the generator returns is the job's result."""


class Shared:
    """A future for several jobs: started on first use, again if it failed, released with this object."""

    def __init__(self, start: Callable[[Backend], Any]) -> None:
        self._start = start
        self._future: Any = None

    @classmethod
    def of_value(cls, value: Any) -> "Shared":
        return cls(lambda backend: backend.ship(value))

    def future(self, backend: Backend) -> Any:
        if self._future is None or backend.failed(self._future):
            self._future = self._start(backend)
        return self._future


@dataclass(eq=False)
class _Running:
    job: Job
    steps: Steps
    pending: dict[Any, Step] = field(default_factory=dict)
    waiting: bool = False
    submitted_all: bool = False
    result: Any = None


def run_jobs(jobs: Iterable[Job], backend: Backend) -> Iterator[list[tuple[Any, Any]]]:
    """Yield the jobs that end together, each with its result or with the TaskFailed that ended it."""
    suspects: list[Job] = []
    for job, result in _Round(backend).run(iter(jobs)):
        # A job with `parts` stands for those jobs, which share its failure or take a result each.
        parts = getattr(job, "parts", [job])
        if isinstance(result, WorkerKilled):
            suspects += parts
        elif isinstance(result, TaskFailed) or not hasattr(job, "parts"):
            yield [(part, result) for part in parts]
        else:
            yield list(zip(parts, result, strict=True))
    # Dask blames every task that a dying worker held. Alone, only the guilty job dies again.
    for suspect in suspects:
        for job, result in _Round(backend).run(iter([suspect])):
            yield [(job, TaskFailed(str(result)) if isinstance(result, WorkerKilled) else result)]


class _Round:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._active: list[_Running] = []
        self._owner: dict[Any, _Running] = {}

    def run(self, jobs: Iterator[Job]) -> Iterator[tuple[Job, Any]]:
        upcoming = next(jobs, None)
        while upcoming is not None or self._active:
            # Older jobs first, so that cells finish, and free their ballots, as early as they can.
            for running in self._active:
                self._feed(running)
            while upcoming is not None and self._can_open():
                self._active.append(_Running(upcoming, upcoming.steps(self._backend)))
                self._feed(self._active[-1])
                upcoming = next(jobs, None)
            ended = [running for running in self._active if running.submitted_all and not running.pending]
            for running in ended:
                self._active.remove(running)
                yield running.job, running.result
            if not ended and (future := self._backend.next_done()) in self._owner:
                self._receive(future)

    def _can_open(self) -> bool:
        return self._backend.has_room() and len(self._active) < 2 * self._backend.slots()

    def _feed(self, running: _Running) -> None:
        while not running.waiting and not running.submitted_all and self._backend.has_room():
            self._advance(running, None)

    def _advance(self, running: _Running, value: Any) -> None:
        try:
            step = running.steps.send(value)
        except StopIteration as stop:
            running.submitted_all, running.result = True, stop.value
        else:
            running.pending[step.future], running.waiting = step, step.wait
            self._owner[step.future] = running

    def _receive(self, future: Any) -> None:
        running = self._owner[future]
        step = running.pending[future]
        try:
            value = self._backend.result(future, fetch=step.wait or step.on_result is not None)
        except ResultLost:
            return
        except (TaskFailed, WorkerKilled) as error:
            self._abandon(running, type(error)(*error.args))  # its traceback would keep futures alive
            return
        del self._owner[future], running.pending[future]
        if step.on_result is not None:
            step.on_result(value)
        if step.wait:
            self._advance(running, value)

    def _abandon(self, running: _Running, error: Exception) -> None:
        self._backend.cancel(list(running.pending))
        for future in running.pending:
            del self._owner[future]
        running.pending.clear()
        running.steps.close()
        running.submitted_all, running.result = True, error
