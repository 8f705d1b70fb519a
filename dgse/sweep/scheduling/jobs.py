"""The jobs: which tasks each one submits."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dgse.engine.runner import Backend, Job, Step, same
from dgse.sweep.scheduling.pace import BatchSizer
from dgse.sweep.scheduling.regions import LargeTraining
from dgse.sweep.work import tasks

# Ballots are added up this many batches at a time, which bounds what the workers hold of a long code.
BATCHES_PER_SUM = 16

# Hears how many more members were found to train, and how many more were trained.
Report = Callable[[int, int], None]


def _unheard(found: int, done: int) -> None:
    pass


def one_task(backend: Backend, function: Callable[..., Any], *args: Any) -> Job:
    return (yield Step(backend.submit(function, *args), wait=True))


def spread_members(
    backend: Backend,
    workload: Any,
    started: Any,
    pace: BatchSizer,
    paused: Any = None,
    report: Report = _unheard,
    large: LargeTraining | None = None,
) -> Job:
    """Train a started model's members in batches, stage by stage, and return its result."""
    # Shipped back, since a task that ran again after its worker's death would pause at another member.
    progress, first = (None, 0) if paused is None else (backend.ship(paused), paused.n_members)
    while True:
        extent = yield Step(backend.follow(tasks.extent_or_result, started), wait=True)
        if not isinstance(extent, tasks.Extent):
            return extent
        report(extent.n_members, 0)
        batches: list[Any] = []
        timing = None
        if extent.needs_every_partition:
            assert large
            # Fetched, so that the workers can forget it and no worker's death can undo it.
            started = yield Step(backend.follow(same, started), wait=True)
            return (yield from large.finish(started, partial(report, 0)))
        for indices in pace.batches(first, extent, backend.n_threads):
            if len(batches) == BATCHES_PER_SUM and not extent.keeps_members:
                progress = backend.follow(tasks.add_batches, workload, started, progress, *batches)
                batches = []
            batches.append(backend.submit(tasks.train_batch, workload, started, indices))
            on_done = partial(report, 0, len(indices))
            if (pace.wants_timing() or extent.is_staged) and (timing is None or timing.done()):
                timing = backend.follow(tasks.seconds_per_member, batches[-1])
                yield Step(timing, on_result=pace.time_members, on_done=on_done)
            else:
                yield Step(batches[-1], on_done=on_done)
        started = backend.follow(tasks.finish_stage, workload, started, progress, *batches)
        if not extent.is_staged:
            return (yield Step(started, wait=True))
