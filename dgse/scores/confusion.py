"""Scores that a confusion matrix determines, and the interval of a share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special


@dataclass(frozen=True)
class ClassTotals:
    """The rows of each class, the rows predicted as it, and the rows that are both. Classes come last."""

    actual: np.ndarray
    predicted: np.ndarray
    correct: np.ndarray

    @classmethod
    def of(cls, confusion: np.ndarray) -> ClassTotals:
        correct = np.nan_to_num(confusion.diagonal(axis1=-2, axis2=-1))
        return cls(np.nansum(confusion, -1), np.nansum(confusion, -2), correct)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by, as in scikit-learn."""
    return part / np.where(whole > 0, whole, 1)


BY_CLASS: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "recall": lambda totals: ratio(totals.correct, totals.actual),
    "precision": lambda totals: ratio(totals.correct, totals.predicted),
    "f1": lambda totals: ratio(2 * totals.correct, totals.actual + totals.predicted),
    "jaccard": lambda totals: ratio(totals.correct, totals.actual + totals.predicted - totals.correct),
}
CLASS_WEIGHTS: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "macro": lambda totals: totals.actual + totals.predicted > 0,
    "weighted": lambda totals: totals.actual,
    "tested": lambda totals: totals.actual > 0,
}


def _average(score: str, weighting: str, totals: ClassTotals) -> np.ndarray:
    weights = CLASS_WEIGHTS[weighting](totals)
    return ratio((weights * BY_CLASS[score](totals)).sum(-1), weights.sum(-1))


def _matthews(totals: ClassTotals) -> np.ndarray:
    n_rows = totals.actual.sum(-1, keepdims=True)
    actual, predicted = ratio(totals.actual, n_rows), ratio(totals.predicted, n_rows)
    covariance = (ratio(totals.correct, n_rows) - actual * predicted).sum(-1)
    return ratio(covariance, np.sqrt((1 - (actual**2).sum(-1)) * (1 - (predicted**2).sum(-1))))


# The scores that a confusion matrix determines, by scikit-learn's names.
FROM_CONFUSION: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "accuracy": partial(_average, "recall", "weighted"),
    "balanced_accuracy": partial(_average, "recall", "tested"),
    "matthews_corrcoef": _matthews,
    **{
        f"{score}_{weighting}": partial(_average, score, weighting)
        for score in BY_CLASS
        for weighting in ("macro", "weighted")
    },
}


def effective_rows(formula: str, sizes: np.ndarray) -> float:
    """A score that weighs all classes equally is about as uncertain as its smallest classes make it."""
    sizes = sizes[sizes > 0]
    weighs_classes_equally = formula == "balanced_accuracy" or formula.endswith("_macro")
    return len(sizes) ** 2 / (1 / sizes).sum() if weighs_classes_equally else sizes.sum()


def wilson_interval(share: np.ndarray | float, n_rows: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Return the 95% interval of a share of independent rows."""
    weight = special.ndtri(0.025) ** 2 / n_rows
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return (centre - margin) / (1 + weight), (centre + margin) / (1 + weight)


def confused_pairs(counts: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The pairs of classes with the most mistakes between them. `first` is more often taken for `second`."""
    values = counts.to_numpy()
    upper, lower = np.nonzero(np.triu(values + values.T, 1))
    is_reversed = values[lower, upper] > values[upper, lower]
    first, second = np.where(is_reversed, [lower, upper], [upper, lower])
    pairs = pd.DataFrame(
        {
            "first": counts.index[first],
            "second": counts.index[second],
            "first_as_second": values[first, second],
            "second_as_first": values[second, first],
            "mistakes": values[first, second] + values[second, first],
        }
    )
    return pairs.sort_values("mistakes", ascending=False, kind="stable", ignore_index=True).head(limit)
