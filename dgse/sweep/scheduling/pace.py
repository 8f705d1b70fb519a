"""How much work to pack into one submission."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

from dgse.engine.runner import SECONDS_PER_THREAD
from dgse.sweep.work.tasks import Extent

# Long enough that Dask's few milliseconds per task vanish, short enough to keep all workers busy to the end.
TARGET_SECONDS = 0.5
# On a large cluster that would swamp the client and the scheduler, so submissions grow, up to a point.
SUBMISSIONS_PER_SECOND = 32
LONGEST_TARGET_SECONDS = 5.0
# Splitting a cell costs three more tasks, which is worth it only for a long one.
SPLIT_SECONDS = 2.0
# The first timings can be far off: a worker may still be importing.
TIMINGS_TO_SETTLE = 3
# An untimed cell is tried whole only if its method has more than this many cells left for each thread.
# Should it prove long, those others keep the cluster busy meanwhile.
CELLS_PER_THREAD_TO_TRY = 2
# For an adaptive cluster, untimed work is guessed to be short.
GUESSED_SECONDS = 1.0


def target_seconds(n_threads: int) -> float:
    return min(max(TARGET_SECONDS, n_threads / SUBMISSIONS_PER_SECOND), LONGEST_TARGET_SECONDS)


def longest_whole_seconds(n_threads: int) -> float:
    """The most that a submission of whole cells may take."""
    return max(SPLIT_SECONDS, target_seconds(n_threads))


@dataclass(eq=False)
class BatchSizer:
    """What is known of one method's cost on one dataset, and how much of its work is not submitted yet."""

    fixed_batch: int | None
    has_members: bool = True
    can_pause: bool = False
    member_seconds: float | None = None
    cell_seconds: float | None = None
    n_members: int | None = None
    timings: int = 0
    cells_waiting: int = 0
    members_waiting: int = 0

    def batch_size(self, n_threads: int) -> int:
        if self.fixed_batch is not None:
            return self.fixed_batch
        return max(1, int(target_seconds(n_threads) / self.member_seconds)) if self.member_seconds else 1

    def _share_of_the_rest(self, n_threads: int) -> float:
        """Long submissions shrink towards the end, so that the threads finish together."""
        if self.fixed_batch is not None or not self.member_seconds:
            return inf
        shortest = max(TARGET_SECONDS, target_seconds(n_threads) / 2) / self.member_seconds
        return max(1, shortest, self._members_left() / max(1, n_threads))

    def _members_left(self) -> int:
        return self.members_waiting + self.cells_waiting * (self.n_members or 1)

    def batches(self, start: int, extent: Extent, n_threads: Callable[[], int]) -> Iterator[range]:
        """Cut a stage's members into ranges, each sized by what is known when it is asked for."""
        end = extent.n_members
        self.n_members = self.n_members if extent.is_staged else end
        self.members_waiting += end - start
        try:
            while start < end:
                size = int(
                    min(end - start, self.batch_size(n_threads()), self._share_of_the_rest(n_threads()))
                )
                if extent.keeps_members and self.fixed_batch is None:
                    # A stage may open with long parts, and has nothing else to keep threads busy at its end.
                    size = min(size, 1 + start // 2, 1 + (end - start) // max(1, 2 * n_threads()))
                start, self.members_waiting = start + size, self.members_waiting - size
                yield range(start - size, start)
        finally:
            self.members_waiting -= end - start

    def wants_timing(self) -> bool:
        return self.fixed_batch is None and self.timings < TIMINGS_TO_SETTLE

    def expected_seconds(self) -> float:
        """How long a whole cell should take; infinite if that is unknown, or cells must not go whole."""
        if self.fixed_batch is not None:
            return inf
        if self.cell_seconds is not None:
            return self.cell_seconds
        return self.n_members * self.member_seconds if self.n_members and self.member_seconds else inf

    def goes_whole(self, n_threads: int) -> bool:
        """Whether the next cell should be one task, in place of ten or so."""
        if not self.has_members or self.expected_seconds() < longest_whole_seconds(n_threads):
            return True
        is_untimed = self.fixed_batch is None and self.timings == 0
        return is_untimed and self.can_pause and 0 < CELLS_PER_THREAD_TO_TRY * n_threads < self.cells_waiting

    def threads_wanted(self) -> float:
        seconds = self.members_waiting * (self.member_seconds or GUESSED_SECONDS) + self.cells_waiting * (
            self.cell_seconds or (self.member_seconds or GUESSED_SECONDS) * (self.n_members or 1)
        )
        return min(self._members_left(), seconds / SECONDS_PER_THREAD)

    def time_members(self, seconds_each: float) -> None:
        self.member_seconds = seconds_each
        self.timings += 1

    def time_cell(self, seconds: float, n_members: int) -> None:
        self.cell_seconds, self.member_seconds = seconds, seconds / n_members
        self.timings = TIMINGS_TO_SETTLE
