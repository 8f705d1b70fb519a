"""What a fit should cost, and how to cut it down to the time that there is."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, log
from numbers import Real
from time import monotonic
from typing import Any, Self

from dgse.data.ref import TableRef
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.base import splits_into_members
from dgse.learners.copies import fresh_copy
from dgse.learners.pipelines import last_step
from dgse.sweep.scheduling.regions import learns_by_partition
from dgse.sweep.spec.methods import Method

# Without the penalty boosting diverges on rare classes, and early stopping needs two rows of each.
BOOSTING = "gradient_boosting(l2_regularization=1, max_bins=127, early_stopping=false)"
# The CPU seconds of one fit by its rows, features and classes, as roughly measured on one core.
FORMULAS: dict[str | None, Callable[[float, int, int], float]] = {
    "largest_class": lambda n, d, c: 0.01 + 2e-7 * n,
    "logistic": lambda n, d, c: 0.03 + 2e-6 * n * (10 + d * c / 200),
    "random_forest": lambda n, d, c: 0.15 + 4e-6 * n * log(n + 1) * d**0.5 * (1 + c / 50),
    BOOSTING: lambda n, d, c: c * (0.03 + (10 + d) * (1e-4 * min(n, 1500) ** 0.5 + 3e-7 * n)),
    "subclass_equidistant": lambda n, d, c: 0.05 + 5e-7 * n * c * (10 + d) * (1 + c / 20),
}
ENCODING_SECONDS = 1e-7  # for each row and feature
EMBEDDING_SECONDS = 4e-3  # for each row, with a text encoder
# Of its threads' time, what a round of tasks really gets.
EFFICIENCY = 0.75
# A timing shorter than this is mostly overhead. A known method is never thought more than 4 times off.
SHORT_SECONDS, MOST_SURPRISE = 0.2, 4.0
LEAST_ROWS = 100
_UNITS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    began: float = field(default_factory=monotonic)

    @classmethod
    def of(cls, given: Any) -> Self | None:
        """From seconds, a timedelta, or text such as "90s", "10m" or "1h"."""
        if given is None or isinstance(given, cls):
            return given
        seconds = given.total_seconds() if hasattr(given, "total_seconds") else given
        if isinstance(given, str) and (
            found := re.fullmatch(r" *(\d+(?:\.\d+)?) *([a-z]*) *", given.lower())
        ):
            seconds = float(found[1]) * _UNITS.get(found[2], 0)
        if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < float(seconds) < inf:
            raise ValueError(f"The time limit must be a duration such as 90s, 10m or 1h, got {given!r}.")
        return cls(float(seconds))

    def left(self) -> float:
        return max(0.0, self.began + self.seconds - monotonic())


class CostModel:
    """Estimates the CPU seconds of fits on one table's columns.

    Timings correct the formulas only under a time limit, or for a method that has no formula. So the default
    plan is the same on every machine.
    """

    def __init__(self, table: TableRef, *, is_timed: bool) -> None:
        self._width, self._n_classes, self._is_timed = table.n_encoded, len(table.classes), is_timed
        self._embeds = table.text_encoder is not None
        self._n_held = inf if table.whole is None else table.n_rows
        self._ratios: dict[str, list[tuple[float, float]]] = {}

    def seconds(self, method: Method, n_rows: float) -> float:
        return self._formula(method, n_rows) * self._correction(method, n_rows)

    def record(self, method: Method, n_rows: float, seconds: float) -> None:
        if self._is_timed or not is_known(method):
            ratio = (seconds + SHORT_SECONDS) / (self._formula(method, n_rows) + SHORT_SECONDS)
            ratio = min(max(ratio, 1 / MOST_SURPRISE), MOST_SURPRISE if is_known(method) else inf)
            earlier = [point for point in self._ratios.get(method.name, []) if 2 * point[0] <= n_rows]
            self._ratios[method.name] = [*earlier[-1:], (n_rows, ratio)]

    def allowance(self, method: Method, table: TableRef, seconds: float) -> "Allowance":
        """How to fit the method in that many CPU seconds. Only under a time limit may it use them all."""
        n_rows = rows_for(method, table)
        budget = seconds / self._correction(method, n_rows)
        if n_rows > table.n_rows:
            if not self._is_timed:  # the table's size is why it is on a cluster
                return Allowance(n_rows, None)
            # No budget makes a pass over the partitions shorter, so it is taken whole or not at all.
            reading = n_rows * (ENCODING_SECONDS * self._width + EMBEDDING_SECONDS * self._embeds)
            if 2 * reading > budget or not has_budget(method):
                n_rows = n_rows if self.seconds(method, n_rows) <= seconds else table.n_rows
            else:
                budget -= reading
        if not has_budget(method):
            return Allowance(most_rows(lambda n: self.seconds(method, n), n_rows, seconds), None)
        is_cut = budget < self._formula(method, n_rows)
        return Allowance(n_rows, float(f"{max(budget, 0.01):.2g}") if is_cut or self._is_timed else None)

    def _formula(self, method: Method, n_rows: float) -> float:
        shape = max(1, int(min(n_rows, self._n_held))), self._width, self._n_classes
        if isinstance(classifier := last_step(method.classifier), SubclassAutoClassifier):
            seconds = classifier.estimate_seconds(*shape, int(n_rows) if n_rows > self._n_held else None)
        else:
            seconds = FORMULAS.get(method.recipe, FORMULAS["random_forest"])(*shape)
        # The texts of the rows that are held have been embedded already.
        embedding = EMBEDDING_SECONDS * self._embeds * max(0, n_rows - self._n_held)
        return seconds + embedding + ENCODING_SECONDS * n_rows * self._width

    def _correction(self, method: Method, n_rows: float) -> float:
        if not (points := self._ratios.get(method.name)):
            return 1.0
        (first_rows, first), (rows, ratio) = points[0], points[-1]
        # A method that outgrew its formula, as a kernel machine does, will go on doing so.
        growth = (
            0 if has_budget(method) or rows == first_rows else log(ratio / first) / log(rows / first_rows)
        )
        return ratio * max(1, n_rows / rows) ** min(max(growth, 0), 1)


@dataclass(frozen=True)
class Allowance:
    n_rows: int
    budget: float | None  # for a method that cuts itself down

    def apply(self, method: Method) -> Method:
        if self.budget is None:
            return method
        return replace(method, classifier=fresh_copy(method.classifier).set_params(budget=self.budget))


def is_known(method: Method) -> bool:
    """Whether there is a formula for its cost."""
    return method.recipe in FORMULAS or method.recipe == "subclass_auto"


def has_budget(method: Method) -> bool:
    return isinstance(method.classifier, SubclassAutoClassifier) and method.classifier.budget is None


def rows_for(method: Method, table: TableRef) -> int:
    """How many of a table's rows the method can learn from."""
    return table.n_all_rows if learns_by_partition(method) else table.n_rows


def speed_up(method: Method, n_threads: int, table: TableRef | None = None) -> float:
    """How much sooner several threads finish one fit. On a long table one expert may take most of it."""
    if table is not None and rows_for(method, table) > table.n_rows:
        return max(1, EFFICIENCY * n_threads)
    return 1 + 0.15 * min(n_threads - 1, 6) if splits_into_members(last_step(method.classifier)) else 1


def most_rows(cost: Callable[[int], float], n_rows: int, seconds: float) -> int:
    """All the rows if they are affordable; else a round number of them, and at least LEAST_ROWS."""
    while n_rows > LEAST_ROWS and cost(n_rows) > seconds:
        n_rows = max(LEAST_ROWS, int(float(f"{0.85 * n_rows:.2g}")))
    return n_rows


def in_words(seconds: float) -> str:
    if seconds < 95:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return f"{seconds / 60:,.0f} minutes"
