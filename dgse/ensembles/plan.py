"""A plan: the recipes of all of an ensemble's members, written out on demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dgse.codes.decoding import Rule
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, Member, fit_member


@dataclass(frozen=True)
class Common:
    """What all members of an ensemble have in common."""

    learner: Any
    seed: int
    class_weights: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Member `index` depends on its index and never on `size`, so smaller ensembles are prefixes.

    A plan holds no training rows, which keeps it cheap to send to a worker that has them.
    """

    common: Common
    size: int
    rule: Rule = "majority"
    shortest: int = 1
    # Each member needs the one before it, so `train` must start at 0.
    sequential: ClassVar[bool] = False

    def member(self, index: int, training: TrainingSet) -> Member:
        raise NotImplementedError

    def train(self, training: TrainingSet, indices: range) -> Iterator[FittedMember]:
        for index in indices:
            yield fit_member(self.member(index, training), training)

    def row_weights(self, training: TrainingSet) -> np.ndarray | None:
        if self.common.class_weights is None:
            return training.sample_weight
        weights = self.common.class_weights[training.targets]
        return weights if training.sample_weight is None else weights * training.sample_weight

    def seed_of(self, index: int) -> int:
        return int(np.random.SeedSequence([self.common.seed, index]).generate_state(1)[0] >> 1)

    def on_all_rows(
        self, index: int, training: TrainingSet, column: np.ndarray, features: np.ndarray | None = None
    ) -> Member:
        """A member that trains on every row of the classes in `column`."""
        weights = self.row_weights(training)
        takes_part = (column != 0)[training.targets]
        rows = np.flatnonzero(takes_part if weights is None else takes_part & (weights > 0))
        row_weights = None if weights is None else weights[rows]
        return Member(self.common.learner, self.seed_of(index), column, rows, row_weights, features)

    def on_resample(self, index: int, training: TrainingSet, weights: np.ndarray | None) -> Member:
        """A member that trains on rows drawn with replacement, in proportion to `weights`."""
        seed, n_rows = self.seed_of(index), training.inputs.n_rows
        chances = None if weights is None else weights / weights.sum()
        rows = np.random.default_rng(seed).choice(n_rows, size=n_rows, p=chances)
        return Member(self.common.learner, seed, identity_column(len(training.classes)), rows)


def identity_column(n_classes: int) -> np.ndarray:
    return np.arange(1, n_classes + 1)
