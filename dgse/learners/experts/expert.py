"""What every expert declares and does."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.runtime.experts import FittedExpert

# No effort is so small that an expert gets fewer rows.
FEWEST_ROWS = 2_000
_QUICK_ROWS, _QUICK_EFFORT = 6_000, 1 / 3


@dataclass(frozen=True, kw_only=True)
class Expert(ABC):
    """A learner with its settings. It holds no rows and no results, so a plan can carry it to any worker."""

    input_form: ClassVar[str] = "scaled"  # one of `runtime.pool.INPUT_FORMS`
    max_rows: int  # it is given a sample of a longer table

    def suits(self, shape: Shape) -> bool:
        """Whether it is worth its time on such a table."""
        return True

    @abstractmethod
    def cost(self, shape: Shape) -> float:
        """An estimate of the CPU seconds of one fit, on at most `max_rows` rows."""

    @abstractmethod
    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        """Train. The held-out rows may only tell it when to stop."""

    def for_trial(self) -> Self:
        """The expert whose held-out scores stand for this one's. It may be cheaper, and is never stored."""
        return self

    def rounds_of(self, fitted: FittedExpert) -> int:
        """How many rounds a trial found best, for an expert that grows in rounds."""
        return 0

    def with_rounds(self, rounds: float) -> Self:
        """The expert for a final fit, whose trials found so many rounds best on average."""
        return self

    def quick(self) -> Self:
        """The expert on a small sample, which shows cheaply whether a long table suits it."""
        return self.with_effort(min(_QUICK_ROWS / self.max_rows, _QUICK_EFFORT))

    def with_effort(self, effort: float) -> Self:
        """The expert that spends about `effort` times as much on a long table."""
        return replace(self, max_rows=max(min(self.max_rows, FEWEST_ROWS), int(self.max_rows * effort)))
