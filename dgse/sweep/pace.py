"""How much work to pack into one submission."""

from dataclasses import dataclass
from math import inf

# Long enough that Dask's few milliseconds per task vanish, short enough to keep all workers busy to the end.
TARGET_SECONDS = 0.5
# On a large cluster that would swamp the client and the scheduler, so submissions grow, up to a point.
SUBMISSIONS_PER_SECOND = 32
LONGEST_TARGET_SECONDS = 5.0
# Splitting a cell costs three more tasks, which is worth it only for a long one.
SPLIT_SECONDS = 2.0
# The first timings can be far off: a worker may still be importing.
TIMINGS_TO_SETTLE = 3
# With more cells left than this to a thread, a method's other cells outlast one that goes whole.
CELLS_PER_THREAD_TO_SCOUT = 2


def target_seconds(n_threads: int) -> float:
    return min(max(TARGET_SECONDS, n_threads / SUBMISSIONS_PER_SECOND), LONGEST_TARGET_SECONDS)


def longest_whole_seconds(n_threads: int) -> float:
    """The most that a submission of whole cells may take."""
    return max(SPLIT_SECONDS, target_seconds(n_threads))


@dataclass
class Pace:
    """What is known of one method's cost on one dataset."""

    fixed_batch: int | None
    member_seconds: float | None = None
    cell_seconds: float | None = None
    n_members: int | None = None
    timings: int = 0

    def batch_size(self, n_threads: int) -> int:
        if self.fixed_batch is not None:
            return self.fixed_batch
        return max(1, int(target_seconds(n_threads) / self.member_seconds)) if self.member_seconds else 1

    def wants_timing(self) -> bool:
        return self.fixed_batch is None and self.timings < TIMINGS_TO_SETTLE

    def expected_seconds(self) -> float:
        """How long a whole cell should take; infinite if that is unknown, or cells must not go whole."""
        if self.fixed_batch is not None:
            return inf
        if self.cell_seconds is not None:
            return self.cell_seconds
        return self.n_members * self.member_seconds if self.n_members and self.member_seconds else inf

    def cell_fits_one_submission(self, n_threads: int) -> bool:
        return self.expected_seconds() < longest_whole_seconds(n_threads)

    def can_scout(self, n_threads: int, cells_left: int) -> bool:
        """Whether a cell of unknown length may try to go whole, which takes one task in place of ten."""
        is_untimed = self.fixed_batch is None and self.timings == 0
        return is_untimed and 0 < CELLS_PER_THREAD_TO_SCOUT * n_threads < cells_left

    def time_members(self, seconds_each: float) -> None:
        self.member_seconds = seconds_each
        self.timings += 1

    def time_cell(self, seconds: float, n_members: int) -> None:
        self.cell_seconds, self.member_seconds = seconds, seconds / n_members
        self.timings = TIMINGS_TO_SETTLE
