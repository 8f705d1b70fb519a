"""Turn cells into jobs: short ones several to a task, long ones spread over many."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import inf
from typing import Any

from dgse.engine.errors import TaskFailed, WorkerKilled
from dgse.engine.runner import Backend, Job, Runner, Shared
from dgse.engine.session import Session
from dgse.ensembles.base import decides_by_tally, splits_into_members
from dgse.learners.pipelines import last_step
from dgse.selection.base import measurement_of
from dgse.sweep.scheduling.jobs import one_task, spread_members
from dgse.sweep.scheduling.pace import BatchSizer, longest_whole_seconds
from dgse.sweep.scheduling.regions import LargeTraining
from dgse.sweep.spec.sharing import share_members
from dgse.sweep.spec.sweep import Cell, Sweep
from dgse.sweep.work import tasks
from dgse.sweep.work.members import Progress
from dgse.sweep.work.outcome import Outcome
from dgse.sweep.work.selecting import measure_fold
from dgse.sweep.work.workload import Workload, add_features


@dataclass(frozen=True)
class Waiting:
    """Only waiting cells refer to a dataset or a distance matrix, so the cluster drops it after the last."""

    cell: Cell
    workload: Shared
    measured: Shared | None
    pace: BatchSizer
    large: LargeTraining | None
    paused: Progress | None = None


class CellQueue:
    def __init__(self, sweep: Sweep, cells: list[Cell], batch: int | None) -> None:
        self._waiting: deque[Waiting] = deque()
        self._paces: dict[Any, BatchSizer] = {}
        for index, dataset_cells in groupby(share_members(sweep, cells), key=lambda cell: cell.dataset):
            here = Workload(sweep, index)
            workload = Shared(partial(_ship, sweep.session, here))
            data, measurements = sweep.datasets[index], dict[Any, Shared]()
            for cell in dataset_cells:
                measured = None
                if (key := measurement_of(sweep.methods[cell.method].selector)) is not None:
                    measured = measurements.setdefault(
                        (cell.fold, key), Shared(partial(_measure, workload, cell))
                    )
                if (variant := (index, cell.method, cell.k)) not in self._paces:
                    self._paces[variant] = _pace_of(sweep, cell, batch)
                split = data.splits[cell.fold]
                large = LargeTraining(sweep.session, here, data.table, split) if data.table.whole else None
                self._waiting.append(Waiting(cell, workload, measured, self._paces[variant], large))
                self._paces[variant].cells_waiting += 1

    def run(self, backend: Backend) -> Iterator[list[tuple[Cell, Outcome | TaskFailed]]]:
        """Yield the cells that have ended, or none, every moment until all have."""
        backend.backlog = lambda: sum(pace.threads_wanted() for pace in self._paces.values())
        runner = Runner(backend)
        ended: list[tuple[Cell, Outcome | TaskFailed]] = []
        # Dask blames every task that a dying worker held. Run alone, only the guilty cell dies again.
        suspects: list[Waiting] = []
        alone = False
        while True:
            if suspects and not self._waiting and not runner.is_busy():
                self._hand_back([suspects.pop(0)])
                alone = True
            # A large table's cells go one by one, since each puts a copy of it on the workers' disks.
            while self._waiting and runner.has_room() and not (self._waiting[0].large and runner.is_busy()):
                runner.start(*self._next_job(backend))
            yield ended
            if not self._waiting and not runner.is_busy():
                return
            ended = []
            for taken, result in runner.advance():
                if isinstance(result, WorkerKilled) and not alone:
                    suspects += taken
                else:
                    ended += self._settle(taken, result)

    def _next_job(self, backend: Backend) -> tuple[list[Waiting], Job]:
        n_threads, first = backend.n_threads(), self._waiting[0]
        goes_whole = first.paused is None and not first.large and first.pace.goes_whole(n_threads)
        # Submissions shrink towards the end, so that the workers finish together.
        most = len(self._waiting) // (2 * backend.slots()) if goes_whole else 1
        taken, longest = [self._waiting.popleft()], longest_whole_seconds(n_threads)
        seconds = first.pace.expected_seconds()
        while len(taken) < most and not first.measured and _can_follow(first, self._waiting[0]):
            if (seconds := seconds + self._waiting[0].pace.expected_seconds()) >= longest:
                break
            taken.append(self._waiting.popleft())
        for waiting in taken:
            waiting.pace.cells_waiting -= 1
        workload, measured = first.workload.future(backend), first.measured and first.measured.future(backend)
        if not goes_whole:
            started = backend.submit(tasks.begin_cell, workload, first.cell, measured)
            return taken, spread_members(
                backend, workload, started, first.pace, first.paused, large=first.large
            )
        # Timed cells get some slack: to pause one just before its end would cost more than it saves.
        limit = longest if first.pace.expected_seconds() == inf else 2 * longest
        return taken, one_task(backend, tasks.run_cells, workload, [w.cell for w in taken], limit, measured)

    def _settle(self, taken: list[Waiting], result: Any) -> Iterator[tuple[Cell, Outcome | TaskFailed]]:
        results = result if isinstance(result, list) else [result] * len(taken)
        self._hand_back(taken[len(results) :])
        for waiting, own in zip(taken, results, strict=False):
            cells = waiting.cell, *waiting.cell.twins
            if isinstance(own, Progress):
                waiting.pace.time_members(own.seconds / own.n_members)
                self._hand_back([replace(waiting, paused=own)])
            elif isinstance(own, Outcome):
                waiting.pace.time_cell(own.seconds, own.members_trained)
                yield from zip(cells, (own, *own.twins), strict=True)
            elif len(cells) > 1 and not isinstance(own, WorkerKilled):
                # One faulty decoding must not fail the others.
                self._hand_back([replace(waiting, cell=replace(c, twins=()), paused=None) for c in cells])
            else:
                yield from ((cell, TaskFailed(*own.args)) for cell in cells)

    def _hand_back(self, cells: list[Waiting]) -> None:
        self._waiting.extendleft(reversed(cells))
        for waiting in cells:
            waiting.pace.cells_waiting += 1


def _can_follow(first: Waiting, other: Waiting) -> bool:
    return other.workload is first.workload and other.measured is None and other.paused is None


def _pace_of(sweep: Sweep, cell: Cell, batch: int | None) -> BatchSizer:
    classifier = sweep.methods[cell.method].classifier
    is_bare = splits_into_members(classifier) and cell.k is None
    can_pause = is_bare and decides_by_tally(classifier) and not any(s.needs_model for s in sweep.scores)
    return BatchSizer(batch, splits_into_members(last_step(classifier)), can_pause)


def _ship(session: Session, workload: Workload, backend: Backend) -> Any:
    shipped, table = backend.ship(workload), workload.data.table
    return shipped if table.handle is None else backend.follow(add_features, shipped, session.ship(table))


def _measure(workload: Shared, cell: Cell, backend: Backend) -> Any:
    return backend.submit(measure_fold, workload.future(backend), cell.method, cell.fold)
