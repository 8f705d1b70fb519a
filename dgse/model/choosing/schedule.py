"""How much of the work there is time for, decided once so that a rerun comes to the same result."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from dgse.model.budget import EFFICIENCY, CostModel, TimeLimit, most_rows
from dgse.support.files import replacing
from dgse.sweep.spec.methods import Method

T = TypeVar("T")
PLAN_NAME = ".dgse-plan.json"
# Folds and repeats, from the most thorough, with the CPU seconds that each is worth without a time limit.
DESIGNS = (((10, 3), 4.0), ((10, 1), 4.0), ((5, 1), 6.0), ((4, 1), 150.0), ((3, 1), inf))
# With one, a thorough design is worth this share of it.
THOROUGH_SHARE = 0.05


class Stage(NamedTuple):
    """What a stage may take. By default the stages come to about a quarter of an hour on two cores."""

    default_seconds: float  # of CPU
    share: float  # of what is left of a time limit
    most_share: float  # at which it is cut off


RACE = Stage(100, 0.12, 0.4)
FOLDS = Stage(350, 0.35, 0.65)
# Where test rows give the estimate and the table is long, the time is better spent on the final fit.
FOLDS_ON_A_SAMPLE = Stage(150, 0.12, 0.5)
SELECTION = Stage(250, 0.4, 0.65)
FIT = Stage(450, 0.7, 1)


class Design(NamedTuple):
    folds: int
    repeats: int
    n_rows: int


@dataclass(eq=False)
class Schedule:
    costs: CostModel
    limit: TimeLimit | None
    n_threads: Callable[[], int]
    path: Path | None
    key: str  # of the table and all that was asked

    def __post_init__(self) -> None:
        self._decisions: dict[str, Any] = {}
        if self.path is not None:
            with suppress(OSError, ValueError, LookupError, TypeError):  # no plan, so a new one
                self._decisions = dict(json.loads(self.path.read_bytes())[self.key])

    def has_decided(self, name: str) -> bool:
        return name in self._decisions

    def decide(self, name: str, decision: Callable[[], T]) -> T:
        """Take a decision that may rest on a clock, unless an earlier run took it. It must suit JSON."""
        if name not in self._decisions:
            self._decisions[name] = decision()
            if self.path is not None:
                with replacing(self.path) as draft:
                    draft.write_text(json.dumps({self.key: self._decisions}), encoding="utf-8")
        return self._decisions[name]

    def seconds(self, stage: Stage, speed_up: float | None = None) -> float:
        """The CPU seconds that a stage may plan on. Without a `speed_up`, its tasks fill all threads."""
        if self.limit is None:
            return stage.default_seconds
        return stage.share * self.limit.left() * (speed_up or EFFICIENCY * self.n_threads())

    def deadline(self, stage: Stage) -> float:
        """When to give up on a stage whose plan was too hopeful."""
        return inf if self.limit is None else monotonic() + stage.most_share * self.limit.left()

    def cost(self, methods: list[Method], design: Design) -> float:
        n_train = design.n_rows * (1 - 1 / design.folds)
        return design.folds * design.repeats * sum(self.costs.seconds(method, n_train) for method in methods)

    def design(
        self,
        methods: list[Method],
        n_rows: int,
        most_folds: int,
        folds: int | None,
        repeats: int | None,
        stage: Stage = FOLDS,
    ) -> Design:
        """The folds and repeats that were given, or as many as are affordable; on a sample if need be."""
        seconds = self.seconds(stage)
        thorough = 0 if self.limit is None else THOROUGH_SHARE * self.limit.seconds
        for (own, times), worth in DESIGNS:
            design = Design(folds or max(2, min(own, most_folds)), repeats or (1 if folds else times), n_rows)
            if self.cost(methods, design) <= min(seconds, max(worth, thorough)):
                return design
        return design._replace(
            n_rows=most_rows(lambda n: self.cost(methods, design._replace(n_rows=n)), n_rows, seconds)
        )
