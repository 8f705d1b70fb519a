"""Send short cells to the cluster several at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dgse.sweep import tasks
from dgse.sweep.jobs import CellJob
from dgse.sweep.outcome import Outcome
from dgse.sweep.pace import longest_whole_seconds
from dgse.sweep.runner import Backend, Job, Step, Steps


@dataclass(frozen=True)
class Bundle:
    """Cells of one dataset as one submission. Its result has an entry for each of its parts."""

    parts: list[CellJob]

    def steps(self, backend: Backend) -> Steps:
        workload, cells = self.parts[0].workload.future(backend), [part.cell for part in self.parts]
        results = yield Step(backend.submit(tasks.run_cells, workload, cells), wait=True)
        for part, result in zip(self.parts, results, strict=True):
            if isinstance(result, Outcome):
                part.pace.time_cell(result.seconds, result.members_trained)
        return results


def bundled(jobs: Iterable[CellJob], n_jobs: int, backend: Backend) -> Iterator[Job]:
    """Join neighbours that are known to be short, by what is known when each is asked for."""
    held: list[CellJob] = []
    for position, job in enumerate(jobs):
        # Bundles shrink towards the end, so that the workers finish together.
        most = (n_jobs - position) // max(1, 2 * backend.slots())
        if held and (len(held) >= most or not _go_together([*held, job], backend.n_threads())):
            yield _as_one(held)
            held = []
        held.append(job)
    if held:
        yield _as_one(held)


def _go_together(jobs: list[CellJob], n_threads: int) -> bool:
    if any(job.measured is not None or job.workload is not jobs[0].workload for job in jobs):
        return False
    return sum(job.pace.expected_seconds() for job in jobs) < longest_whole_seconds(n_threads)


def _as_one(jobs: list[CellJob]) -> Job:
    return Bundle(jobs) if len(jobs) > 1 else jobs[0]
