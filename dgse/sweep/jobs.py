"""Cells as jobs: which tasks each one submits, and what they share."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from dgse.ensembles import AdaBoostM1Classifier
from dgse.ensembles.base import splits_into_members
from dgse.sweep import tasks
from dgse.sweep.outcome import Outcome
from dgse.sweep.pace import Pace, longest_whole_seconds
from dgse.sweep.runner import Backend, Shared, Step, Steps
from dgse.sweep.selecting import measure_fold, measurement_of
from dgse.sweep.specification import Cell, Sweep
from dgse.sweep.workload import PackedMethod, Workload

# Ballots are added up this many batches at a time, which bounds what the workers hold of a long code.
BATCHES_PER_COUNT = 16


def trains_in_parallel(classifier: Any) -> bool:
    last = tasks.split_pipeline(classifier)[1]
    return splits_into_members(last) and not isinstance(last, AdaBoostM1Classifier)


def batches(n_members: int, pace: Pace, backend: Backend, start: int = 0) -> Iterator[range]:
    """Cut members into ranges, each sized by what is known when it is asked for."""
    while start < n_members:
        indices = range(start, min(n_members, start + pace.batch_size(backend.n_threads())))
        yield indices
        start = indices.stop


@dataclass(frozen=True)
class CellJob:
    cell: Cell
    workload: Shared
    measured: Shared | None
    pace: Pace
    parallel: bool
    may_scout: bool
    cells_left: int  # of those that share its pace, itself included

    def steps(self, backend: Backend) -> Steps:
        workload = self.workload.future(backend)
        measured = self.measured.future(backend) if self.measured else None
        if not self.parallel or self.pace.cell_fits_one_submission(backend.n_threads()):
            outcome = yield Step(backend.submit(tasks.run_cell, workload, self.cell, measured), wait=True)
        elif self.may_scout and self.pace.can_scout(backend.n_threads(), self.cells_left):
            outcome = yield from self._scout(backend, workload)
        else:
            outcome = yield from self._spread_members(backend, workload, measured)
        self.pace.time_cell(outcome.seconds, outcome.members_trained)
        return outcome

    def _scout(self, backend: Backend, workload: Any) -> Steps:
        seconds = longest_whole_seconds(backend.n_threads())
        reached = yield Step(backend.submit(tasks.scout_cell, workload, self.cell, seconds), wait=True)
        if isinstance(reached, Outcome):
            return reached
        n_done = reached.tally.n_members
        self.pace.time_members(reached.seconds / n_done)
        # Shipped back, since a scout that ran again after its worker's death would stop at another member.
        return (yield from self._spread_members(backend, workload, None, backend.ship(reached), n_done))

    def _spread_members(
        self, backend: Backend, workload: Any, measured: Any, count: Any = None, n_done: int = 0
    ) -> Steps:
        planned = backend.submit(tasks.plan_cell, workload, self.cell, measured)
        n_members = yield Step(backend.follow(len, planned), wait=True)
        self.pace.n_members = n_members
        uncounted: list[Any] = []
        timings: list[Any] = []
        for indices in batches(n_members, self.pace, backend, start=n_done):
            if len(uncounted) == BATCHES_PER_COUNT:
                count = backend.follow(tasks.count_ballots, workload, planned, count, *uncounted)
                uncounted = []
            uncounted.append(backend.submit(tasks.cast_ballots, workload, planned, indices))
            if self.pace.wants_timing() and all(timing.done() for timing in timings):
                timings.append(backend.follow(tasks.seconds_per_member, uncounted[-1]))
                yield Step(timings[-1], on_result=self.pace.time_members)
            else:
                yield Step(uncounted[-1])
        return (yield Step(backend.follow(tasks.close_cell, workload, planned, count, *uncounted), wait=True))


def cell_jobs(sweep: Sweep, cells: list[Cell], batch: int | None) -> Iterator[CellJob]:
    """Lazy, but for packing the methods: one that cannot be pickled is refused before any work."""
    return _cell_jobs(sweep, cells, [PackedMethod.of(method) for method in sweep.methods], batch)


def _cell_jobs(
    sweep: Sweep, cells: list[Cell], packed: list[PackedMethod], batch: int | None
) -> Iterator[CellJob]:
    # Only its jobs refer to a dataset or a distance matrix, so the cluster drops it after the last of them.
    parallel = [trains_in_parallel(method.classifier) for method in sweep.methods]
    # A scout that runs out of time is planned again, which would fit its selector or transformers twice.
    has_fronts = [bool(tasks.split_pipeline(method.classifier)[0]) for method in sweep.methods]
    cells_left = Counter((cell.dataset, cell.method, cell.k) for cell in cells)
    for index, dataset_cells in groupby(cells, key=lambda cell: cell.dataset):
        shipment = Workload(sweep.datasets[index], packed, sweep.encoded[index], sweep.sizes)
        workload = Shared.of_value(shipment)
        paces: dict[Any, Pace] = {}
        for _, fold_cells in groupby(dataset_cells, key=lambda cell: cell.fold):
            measurements: dict[Any, Shared] = {}
            for cell in fold_cells:
                measured = None
                if (key := measurement_of(sweep.methods[cell.method].selector)) is not None:
                    measured = measurements.setdefault(key, Shared(_measuring(workload, cell)))
                variant = index, cell.method, cell.k
                pace = paces.setdefault(variant, Pace(batch))
                may_scout = cell.k is None and not has_fronts[cell.method]
                yield CellJob(
                    cell, workload, measured, pace, parallel[cell.method], may_scout, cells_left[variant]
                )
                cells_left[variant] -= 1


def _measuring(workload: Shared, cell: Cell) -> Callable[[Backend], Any]:
    return lambda backend: backend.submit(measure_fold, workload.future(backend), cell.method, cell.fold)
