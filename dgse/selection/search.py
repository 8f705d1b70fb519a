"""Find how many columns are enough, by cross-validation inside the training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dgse.selection.base import fit_partitioned, partition_features
from dgse.selection.geometry import FeatureGeometry
from dgse.selection.parameters import with_count
from dgse.selection.relevance import class_codes
from dgse.selection.summaries import summarize_columns
from dgse.support.folds import assign_folds

TOLERANCE = 0.005
LARGEST_TRIED = 1024
_ENOUGH_ROWS = 4000  # further folds of a long table would cost time and change little


def smallest_enough(credit: Callable[[int], np.ndarray], n_columns: int, tolerance: float) -> int:
    """The smallest k within `tolerance` of all columns, unless twice as many do clearly better.

    `credit(k)` has a value for each held-out row, whose mean is the score with k columns. The search
    doubles k until it is enough, and then tries three quarters of that.
    """
    limit = min(n_columns - 1, LARGEST_TRIED)

    def is_enough(k: int, larger: int) -> bool:
        if credit(k).mean() < credit(n_columns).mean() - tolerance - 1e-12:
            return False
        # Where most columns are noise, all of them together are easy to match and a poor goal.
        gains = credit(larger) - credit(k)
        return gains.mean() <= tolerance + gains.std() / np.sqrt(len(gains)) + 1e-12

    k = 1
    while k <= limit and not is_enough(k, min(2 * k, n_columns)):
        k *= 2
    found, fewer = (k if k <= limit else n_columns), 3 * k // 4
    return fewer if k > 2 and fewer <= limit and is_enough(fewer, min(2 * k, n_columns)) else found


def scoring_for(metric: str | None, class_weight: Any) -> str:
    """The inner score that suits a goal. Plain accuracy would drop the columns that a rare class needs."""
    counts_classes = metric is not None and (metric == "balanced_accuracy" or metric.endswith("_macro"))
    return "balanced_accuracy" if counts_classes or class_weight is not None else "accuracy"


class Trials:
    """Select and classify in each inner fold, once for each k that is asked about."""

    def __init__(
        self,
        selector: Any,
        train: Callable[[Any, np.ndarray], Any],  # from features and the rows to use, to a classifier
        X: Any,
        y: np.ndarray,
        groups: np.ndarray | None,
        sources: np.ndarray,
        splits: list[tuple[np.ndarray, np.ndarray]],
        geometry: FeatureGeometry | None,
        balanced: bool,
    ) -> None:
        self._selector, self._train, self._geometry = selector, train, geometry
        self._X, self._y, self._groups, self._sources, self._splits = X, y, groups, sources, splits
        self._truth = y[np.concatenate([test for _, test in splits])]
        _, codes, counts = np.unique(self._truth, return_inverse=True, return_counts=True)
        self._weights = len(codes) / (len(counts) * counts[codes]) if balanced else 1.0
        self._credits: dict[int, np.ndarray] = {}

    def credit(self, k: int) -> np.ndarray:
        """For each held-out row, its weight if k columns classified it rightly, else 0."""
        if k not in self._credits:
            predictions = []
            for (train, test), kept in zip(self._splits, self._selections(k), strict=True):
                X = self._X[:, kept[self._sources]]
                predictions.append(self._train(X, train).predict(X[test]))
            self._credits[k] = (np.concatenate(predictions).ravel() == self._truth) * self._weights
        return self._credits[k]

    def scores(self) -> dict[int, float]:
        return {k: float(self._credits[k].mean()) for k in sorted(self._credits)}

    def _selections(self, k: int) -> list[np.ndarray]:
        if k == self._sources.max() + 1:
            return [np.ones(k, dtype=bool)] * len(self._splits)
        selector = with_count(self._selector, k)
        # The inner folds share the clusters of all training rows, and choose among them by their own labels.
        partition = None if self._geometry is None else partition_features(selector, self._geometry)
        selections = []
        for train, _ in self._splits:
            y, groups = self._y[train], None if self._groups is None else self._groups[train]
            X = summarize_columns(self._X[train], y, self._sources, groups)
            fitted = selector.fit(X, y) if partition is None else fit_partitioned(selector, partition, X, y)
            selections.append(fitted.get_support())
        return selections


def inner_splits(
    y: np.ndarray, groups: Any, n_folds: int, random: np.random.RandomState
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Stratified (training rows, held-out rows) that keep each group whole."""
    codes = class_codes(y)
    folds = assign_folds(codes, groups, n_folds, random.randint(2**31))
    splits: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        can_learn = len(np.unique(codes[train])) > 1 and np.isin(codes[test], codes[train]).any()
        if can_learn and sum(len(held) for _, held in splits) < _ENOUGH_ROWS:
            splits.append((train, test))
    if not splits:
        unit = "rows" if groups is None else "groups"
        raise ValueError(
            f"k='auto' holds out {unit} to score each k, but the classes have too few {unit} for that. "
            "Give k as a number."
        )
    return splits
