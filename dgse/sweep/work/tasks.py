"""The functions that workers are given.

`run_cells` takes whole cells. A cell that is too long for that is spread: `begin_cell`, then `train_batch`
for its members, then `finish_stage`. Both ways are made of the same steps, and give the same result.
"""

from copy import deepcopy
from itertools import chain
from math import inf
from typing import Any, NamedTuple

from dgse.engine.context import TaskContext, task
from dgse.engine.errors import TaskFailed
from dgse.ensembles.auto.regions import RegionPlan
from dgse.ensembles.plan import StagedPlan
from dgse.sweep.spec.sweep import Cell
from dgse.sweep.work.finishing import finish
from dgse.sweep.work.members import Batch, Progress, add_up, train
from dgse.sweep.work.outcome import Outcome
from dgse.sweep.work.selecting import Measured
from dgse.sweep.work.starting import Started, start_cell
from dgse.sweep.work.workload import Workload


class Extent(NamedTuple):
    """What the client needs to know in order to spread a stage."""

    n_members: int
    keeps_members: bool
    is_staged: bool
    needs_every_partition: bool = False


def run_cells(workload: Workload, cells: list[Cell], seconds: float, measured: Measured | None) -> list[Any]:
    """Run cells for about `seconds`. Each that was begun gives its Outcome, TaskFailed or Progress so far."""
    results: list[Any] = []
    for cell in cells:
        try:
            results.append(_run_cell(workload, cell, seconds, measured))
        except TaskFailed as error:
            results.append(TaskFailed(*error.args))  # without its traceback, which holds the data
        seconds -= getattr(results[-1], "seconds", 0)
        if seconds <= 0:
            break
    return results


@task
def _run_cell(
    workload: Workload, cell: Cell, seconds: float, measured: Measured | None
) -> Outcome | Progress:
    started = start_cell(workload, cell, measured)
    # To be taken up again, a cell must be cheap to start twice and its progress cheap to send.
    can_pause = started.can_spread and started.own_fold is None and not started.keeps_members
    return run_here(workload, started, seconds if can_pause else inf)


def run_here(workload: Any, started: Any, seconds: float = inf) -> Any:
    while isinstance(started, Started):
        progress = Progress()
        if started.plan is not None:
            add_up(workload, started, progress, train(workload, started, range(started.n_members)), seconds)
        if progress.seconds >= seconds and progress.n_members < started.n_members:
            return progress
        started = finish(workload, started, progress)
    return started


@task
def begin_cell(workload: Workload, cell: Cell, measured: Measured | None) -> Started | Outcome:
    started = start_cell(workload, cell, measured)
    return started if started.can_spread else run_here(workload, started)


@task
def train_batch(workload: TaskContext, started: Started, indices: range) -> Batch:
    return Batch(list(train(workload, started, indices)))


@task
def add_batches(
    workload: TaskContext, started: Started, progress: Progress | None, *batches: Batch
) -> Progress:
    return _added(workload, started, progress, batches)


@task
def finish_stage(workload: TaskContext, started: Started, progress: Progress | None, *batches: Batch) -> Any:
    return finish(workload, started, _added(workload, started, progress, batches))


def extent_or_result(state: Any) -> Any:
    if not isinstance(state, Started):
        return state
    is_beyond_sample = state.encoded is not None and isinstance(state.plan, RegionPlan)
    return Extent(state.n_members, state.keeps_members, isinstance(state.plan, StagedPlan), is_beyond_sample)


def seconds_per_member(batch: Batch) -> float:
    return batch.seconds_each


def _added(workload: TaskContext, started: Started, progress: Progress | None, batches: Any) -> Progress:
    progress = deepcopy(progress) or Progress()  # Dask may run a task again on the same input
    add_up(workload, started, progress, chain(*batches))
    return progress
