"""Which rows are held out. Every expert and member holds out the same ones, so their scores can be mixed."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from dgse.ensembles.inputs import TrainingSet, take
from dgse.learners.experts.rows import (
    LabelledRows,
    Shape,
    around_one,
    fit_tail_scaling,
    held_out_parts,
    sample_by_class,
)
from dgse.runtime.experts import TailScaling
from dgse.runtime.text import WIDE_FORMS, TextFeatures, wide_form

FEWEST_PARTS, MOST_PARTS = 4, 100
# Enough to learn a few weights. A long table reaches it with fewer parts, and so with fewer fits.
ENOUGH_VALIDATION_ROWS, ENOUGH_PER_CLASS = 1_500, 10
# Longer tables are cut into more parts, each of about this many rows.
ROWS_IN_A_PART = 4_000
MAX_VALIDATION_ROWS = 10_000
MAX_SCALING_ROWS = 50_000


def count_parts(n_independent_rows: int, n_classes: int) -> tuple[int, int]:
    """Into how many parts the rows are dealt, and how many of those are held out in turn."""
    enough = max(ENOUGH_VALIDATION_ROWS, ENOUGH_PER_CLASS * n_classes)
    n_parts = min(max(n_independent_rows // max(enough, ROWS_IN_A_PART), FEWEST_PARTS), MOST_PARTS)
    return n_parts, min(n_parts, math.ceil(n_parts * enough / n_independent_rows))


@dataclass(frozen=True, eq=False)
class InnerSplit:
    """Rows and classes without weight take no part, and the other classes are counted from 0."""

    scaling: TailScaling
    shape: Shape  # of what takes part
    learnt: np.ndarray  # marks those classes, among the training set's
    class_weights: np.ndarray
    n_independent_rows: int  # the groups, if there are any
    targets: np.ndarray  # for every training row; -1 if it takes no part
    parts: np.ndarray  # for every training row; -1 if it is never held out
    validation_rows: np.ndarray  # those whose held-out scores are kept
    validation_weights: np.ndarray  # from sample weights and sampling; class weights are not in them

    @classmethod
    def of(
        cls, training: TrainingSet, class_weights: np.ndarray | None, generator: np.random.Generator
    ) -> Self:
        class_weights = np.ones(training.n_classes) if class_weights is None else class_weights
        weights = _weights(training, np.arange(training.n_rows))
        rows = np.flatnonzero((weights > 0) & (class_weights > 0)[training.targets])
        if not len(rows):
            raise ValueError("sample_weight and class_weight together give every row a weight of zero.")
        learnt = np.bincount(training.targets[rows], minlength=training.n_classes) > 0
        own_targets = (learnt.cumsum() - 1)[training.targets[rows]]
        shape = Shape(len(rows), training.n_features, int(learnt.sum()), *_text_shape(training.X))

        groups = None if training.groups is None else training.groups[rows]
        n_independent = len(rows if groups is None else pd.unique(groups))
        n_parts, n_held_out = count_parts(n_independent, shape.n_classes)
        own_parts = held_out_parts(own_targets, groups, n_parts, generator)
        candidates = np.flatnonzero(_can_be_held_out(own_targets, own_parts) & (own_parts < n_held_out))
        chosen, stands_for = sample_by_class(own_targets[candidates], MAX_VALIDATION_ROWS, generator)
        validation_rows = rows[candidates[chosen]]
        if groups is not None and not len(validation_rows):
            warnings.warn(
                "No group can be held out without losing its classes, so subclass_auto weights its "
                "experts equally, trains no members and does not calibrate its probabilities.",
                stacklevel=2,
            )

        targets, parts = np.full(training.n_rows, -1, np.int32), np.full(training.n_rows, -1, np.int8)
        targets[rows], parts[rows] = own_targets, own_parts
        X = check_array(
            training.X, dtype=[np.float64, np.float32], input_name="X", estimator="SubclassAutoClassifier"
        )
        scaling = fit_tail_scaling(X[rows[sample_by_class(own_targets, MAX_SCALING_ROWS, generator)[0]]])
        validation = validation_rows, around_one(weights[validation_rows] * stands_for)
        return cls(scaling, shape, learnt, class_weights[learnt], n_independent, targets, parts, *validation)

    @property
    def counts(self) -> tuple[int, int]:
        return count_parts(self.n_independent_rows, self.shape.n_classes)

    @property
    def held_out_parts(self) -> list[int]:
        return np.unique(self.validation_parts).tolist()

    @property
    def validation_parts(self) -> np.ndarray:
        return self.parts[self.validation_rows]

    @property
    def validation_targets(self) -> np.ndarray:
        return self.targets[self.validation_rows]

    def features(self, training: TrainingSet, rows: np.ndarray, form: str = "scaled") -> Any:
        """The rows in one of `runtime.pool.INPUT_FORMS`."""
        if form in WIDE_FORMS:
            if not (wide := wide_form(training.X, form)).blocks:
                raise ValueError(
                    f"The expert {form!r} needs a text column's {form}, and this table has none."
                )
            return wide[rows]
        dense = training.X.dense if isinstance(training.X, TextFeatures) else training.X
        X = np.asarray(take(dense, rows), dtype=np.float64)
        return self.scaling.apply(X) if form == "scaled" else X

    def sample(
        self,
        training: TrainingSet,
        eligible: np.ndarray,
        limit: int,
        generator: np.random.Generator,
        form: str = "scaled",
    ) -> tuple[LabelledRows, np.ndarray]:
        """Up to `limit` marked rows, with their classes counted from 0, and which classes those are."""
        rows = np.flatnonzero(eligible & (self.targets >= 0))
        is_present = np.bincount(self.targets[rows]) > 0
        targets = (is_present.cumsum() - 1)[self.targets[rows]]
        chosen, stands_for = sample_by_class(targets, limit, generator)
        rows, groups = rows[chosen], None if training.groups is None else training.groups[rows[chosen]]
        weights = around_one(around_one(_weights(training, rows)) * stands_for)
        labelled = LabelledRows(self.features(training, rows, form), targets[chosen], weights, groups)
        return labelled, np.flatnonzero(is_present)


def _text_shape(X: Any) -> tuple[float, int, int]:
    if not isinstance(X, TextFeatures):
        return 0, 0, 0
    n_ngrams = sum(block.size for block in wide_form(X, "ngrams").blocks) / len(X)
    return n_ngrams, wide_form(X, "embeddings").shape[1], sum(len(text.features) for text in X.texts)


def _weights(training: TrainingSet, rows: np.ndarray) -> np.ndarray:
    return np.ones(len(rows)) if training.sample_weight is None else training.sample_weight[rows]


def _can_be_held_out(targets: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Mark the rows whose own class, and another, remain when their part is left out."""
    counts = np.zeros((parts.max() + 2, targets.max() + 1), dtype=np.intp)
    np.add.at(counts, (parts, targets), 1)
    remains = counts < counts.sum(axis=0)
    return (parts >= 0) & remains[parts, targets] & (remains.sum(axis=1) > 1)[parts]
