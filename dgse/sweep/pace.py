"""How many members to pack into one submission."""

from dataclasses import dataclass

# Long enough that Dask's few milliseconds per task vanish, short enough to keep all workers busy to the end.
TARGET_SECONDS = 0.5
# The first timings can be far off: a worker may still be importing.
TIMINGS_TO_SETTLE = 3


@dataclass
class Pace:
    """What is known of one method's cost on one dataset."""

    fixed_batch: int | None
    member_seconds: float | None = None
    cell_seconds: float | None = None
    timings: int = 0

    def batch_size(self) -> int:
        if self.fixed_batch is not None:
            return self.fixed_batch
        return max(1, int(TARGET_SECONDS / self.member_seconds)) if self.member_seconds else 1

    def wants_timing(self) -> bool:
        return self.fixed_batch is None and self.timings < TIMINGS_TO_SETTLE

    def cell_fits_one_submission(self) -> bool:
        return (
            self.fixed_batch is None and self.cell_seconds is not None and self.cell_seconds < TARGET_SECONDS
        )

    def time_members(self, seconds_each: float) -> None:
        self.member_seconds = seconds_each
        self.timings += 1

    def time_cell(self, seconds: float, n_members: int) -> None:
        self.cell_seconds, self.member_seconds = seconds, seconds / n_members
        self.timings = TIMINGS_TO_SETTLE
