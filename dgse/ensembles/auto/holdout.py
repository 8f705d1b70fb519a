"""Which rows are held out. Every expert and member holds out the same ones, so their scores can be mixed."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from dgse.ensembles.inputs import TrainingSet, take
from dgse.learners.experts.rows import LabelledRows, deal_parts, sample_by_class
from dgse.learners.experts.scaling import TailScaling

N_PARTS = 4
# Enough to learn a few weights. A large table reaches it with fewer parts, and so with fewer fits.
ENOUGH_JUDGED_ROWS, ENOUGH_PER_CLASS = 2_500, 10
MAX_JUDGED_ROWS = 10_000
MAX_SCALING_ROWS = 50_000
# Of the mean weight. Lighter rows would vanish in the trees' sums.
_LIGHTEST_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Holdout:
    """Rows and classes without weight take no part, and the other classes are counted from 0."""

    scaling: TailScaling
    classes: np.ndarray  # positions among the training set's classes
    class_weights: np.ndarray
    targets: np.ndarray  # for every training row; -1 if it takes no part
    parts: np.ndarray  # for every training row; -1 if it is never held out
    judged: np.ndarray  # the rows whose held-out scores are kept
    judged_weights: np.ndarray  # from sample weights and sampling; class weights are not in them

    @classmethod
    def of(
        cls, training: TrainingSet, class_weights: np.ndarray | None, generator: np.random.Generator
    ) -> Self:
        class_weights = np.ones(training.n_classes) if class_weights is None else class_weights
        rows = np.flatnonzero((_weights(training, slice(None)) > 0) & (class_weights > 0)[training.targets])
        if not len(rows):
            raise ValueError("sample_weight and class_weight together give every row a weight of zero.")
        classes, own_targets = np.unique(training.targets[rows], return_inverse=True)
        groups = None if training.groups is None else training.groups[rows]
        own_parts = deal_parts(own_targets, groups, N_PARTS, generator)

        enough = max(ENOUGH_JUDGED_ROWS, ENOUGH_PER_CLASS * len(classes))
        n_independent = len(rows) if groups is None else len(pd.unique(groups))
        n_parts = min(N_PARTS, math.ceil(N_PARTS * enough / n_independent))
        candidates = np.flatnonzero(_can_be_judged(own_targets, own_parts) & (own_parts < n_parts))
        chosen, stands_for = sample_by_class(own_targets[candidates], MAX_JUDGED_ROWS, generator)
        judged = rows[candidates[chosen]]
        if groups is not None and not len(judged):
            warnings.warn(
                "No group can be held out without losing its classes, so subclass_auto weights its "
                "experts equally, trains no members and does not calibrate its probabilities.",
                stacklevel=2,
            )

        targets, parts = np.full(training.n_rows, -1, np.int32), np.full(training.n_rows, -1, np.int8)
        targets[rows], parts[rows] = own_targets, own_parts
        sample = rows[sample_by_class(own_targets, MAX_SCALING_ROWS, generator)[0]]
        scaling = TailScaling.of(as_numbers(training.X)[sample])
        judged_weights = around_one(_weights(training, judged) * stands_for)
        return cls(scaling, classes, class_weights[classes], targets, parts, judged, judged_weights)

    @property
    def judged_parts(self) -> list[int]:
        return np.unique(self.parts[self.judged]).tolist()

    @property
    def judged_targets(self) -> np.ndarray:
        return self.targets[self.judged]

    def features(self, training: TrainingSet, rows: np.ndarray) -> np.ndarray:
        return self.scaling.apply(np.asarray(take(training.X, rows), dtype=np.float64))

    def labelled(self, training: TrainingSet, rows: np.ndarray) -> tuple[LabelledRows, np.ndarray]:
        """These rows with their own classes counted from 0, and which classes those are."""
        present, targets = np.unique(self.targets[rows], return_inverse=True)
        return LabelledRows(
            self.features(training, rows), targets, around_one(_weights(training, rows))
        ), present


def as_numbers(X: Any) -> np.ndarray:
    return check_array(X, dtype=[np.float64, np.float32], input_name="X", estimator="SubclassAutoClassifier")


def around_one(weights: np.ndarray) -> np.ndarray:
    if not len(weights):
        return weights
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), _LIGHTEST_WEIGHT)


def _weights(training: TrainingSet, rows: np.ndarray | slice) -> np.ndarray:
    return (
        np.ones(len(training.targets[rows]))
        if training.sample_weight is None
        else training.sample_weight[rows]
    )


def _can_be_judged(targets: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Mark the held-out rows whose own class, and another, remain when their part is left out."""
    counts = np.zeros((N_PARTS + 1, targets.max() + 1), dtype=np.intp)
    np.add.at(counts, (parts, targets), 1)
    remains = counts < counts.sum(axis=0)
    return (parts >= 0) & remains[parts, targets] & (remains.sum(axis=1) > 1)[parts]
