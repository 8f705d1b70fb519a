"""Drive jobs on a backend: a bounded number of tasks in flight, and each failure kept to its own job."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from dgse.engine.errors import ResultLost, TaskFailed, WorkerKilled

T = TypeVar("T")

# An adaptive cluster wants a thread for each this many seconds of work.
SECONDS_PER_THREAD = 5.0


class Backend(Protocol):
    """Runs tasks. Arguments may be its own futures, which stand for their results."""

    # How many more threads the work that is not submitted yet could use.
    backlog: Callable[[], float]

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
    on_done: Callable[[], None] | None = None


# A job submits tasks, and yields each as a Step; or None, to resume once they have all ended. What it returns
# is its result.
Job = Generator[Step | None, Any, Any]


class Shared:
    """A future for several jobs: started on first use, again if it failed, released with this object."""

    def __init__(self, start: Callable[[Backend], Any]) -> None:
        self._start = start
        self._future: Any = None

    def future(self, backend: Backend) -> Any:
        if self._future is None or backend.failed(self._future):
            self._future = self._start(backend)
        return self._future


@dataclass(eq=False)
class _Running:
    label: Any
    steps: Job
    pending: dict[Any, Step] = field(default_factory=dict)
    waiting: bool = False
    joining: bool = False
    submitted_all: bool = False
    result: Any = None


def same(value: T) -> T:
    """As a task, it gives a future that a job can wait for, even of one that has already ended."""
    return value


def run_job(make_job: Callable[[], Job], backend: Backend) -> Any:
    """Run one job to its end. Dask blames every task that a dying worker held, so it gets a second try."""
    for _ in range(2):
        runner = Runner(backend)
        runner.start(None, make_job())
        while not (ended := runner.advance()):
            pass
        if not isinstance(result := ended[0][1], WorkerKilled):
            break
    if isinstance(result, TaskFailed | WorkerKilled):
        raise TaskFailed(*result.args)
    return result


class Runner:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._active: list[_Running] = []
        self._owner: dict[Any, _Running] = {}

    def is_busy(self) -> bool:
        return bool(self._active)

    def has_room(self) -> bool:
        return self._backend.has_room() and len(self._active) < 2 * self._backend.slots()

    def start(self, label: Any, job: Job) -> None:
        self._active.append(_Running(label, job))
        self._feed(self._active[-1])

    def advance(self) -> list[tuple[Any, Any]]:
        """Wait briefly for a task. Return the label of each job that has ended, with its result or error."""
        if (future := self._backend.next_done()) in self._owner:
            self._receive(future)
        # Older jobs first, so that cells finish, and free their ballots, as early as they can.
        for running in self._active:
            self._feed(running)
        ended = [running for running in self._active if running.submitted_all and not running.pending]
        for running in ended:
            self._active.remove(running)
        return [(running.label, running.result) for running in ended]

    def _feed(self, running: _Running) -> None:
        while not running.waiting and not running.submitted_all and self._backend.has_room():
            if running.joining and running.pending:
                return
            self._advance(running, None)

    def _advance(self, running: _Running, value: Any) -> None:
        try:
            step = running.steps.send(value)
        except StopIteration as stop:
            running.submitted_all, running.result = True, stop.value
        else:
            running.joining, running.waiting = step is None, step is not None and step.wait
            if step is not None:
                running.pending[step.future], self._owner[step.future] = step, running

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
        if step.on_done is not None:
            step.on_done()
        if step.wait:
            self._advance(running, value)

    def _abandon(self, running: _Running, error: Exception) -> None:
        self._backend.cancel(list(running.pending))
        for future in running.pending:
            del self._owner[future]
        running.pending.clear()
        running.steps.close()
        running.submitted_all, running.result = True, error
