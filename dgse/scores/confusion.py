"""Scores that a confusion matrix determines, and the interval of a share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class ClassTotals:
    """The sums from which the usual scores follow. They add up over folds. Classes or bins come last."""

    actual: np.ndarray  # the rows of each class
    predicted: np.ndarray
    correct: np.ndarray
    # By bin of confidence: the summed confidence, less the right answers. NaN without probabilities.
    overconfidence: np.ndarray = field(default_factory=lambda: np.full(1, np.nan))
    loss: np.ndarray = field(default_factory=lambda: np.array(np.nan))  # the summed log loss

    @classmethod
    def of(cls, confusion: np.ndarray) -> ClassTotals:
        correct = np.nan_to_num(confusion.diagonal(axis1=-2, axis2=-1))
        return cls(np.nansum(confusion, -1), np.nansum(confusion, -2), correct)

    @classmethod
    def of_joined(cls, sums: np.ndarray) -> ClassTotals:
        """From the five fields, one after the other along the last axis."""
        actual, predicted, correct = np.split(sums[..., : -CONFIDENCE_BINS - 1], 3, axis=-1)
        return cls(actual, predicted, correct, sums[..., -CONFIDENCE_BINS - 1 : -1], sums[..., -1])


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.maximum(np.fmin(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1), 0).astype(np.intp)


def calibration_error(bins: np.ndarray) -> np.ndarray:
    """From each bin's rows, their summed confidence, and how many were right."""
    rows, confidence, correct = np.moveaxis(bins, -1, 0)
    return ratio(np.abs(confidence - correct).sum(-1), rows.sum(-1))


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


def _accuracy(totals: ClassTotals) -> np.ndarray:
    return ratio(totals.correct.sum(-1), totals.actual.sum(-1))


def _matthews(totals: ClassTotals) -> np.ndarray:
    n_rows = totals.actual.sum(-1, keepdims=True)
    actual, predicted = ratio(totals.actual, n_rows), ratio(totals.predicted, n_rows)
    covariance = (ratio(totals.correct, n_rows) - actual * predicted).sum(-1)
    return ratio(covariance, np.sqrt((1 - (actual**2).sum(-1)) * (1 - (predicted**2).sum(-1))))


# The scores that a confusion matrix determines, by scikit-learn's names.
FROM_CONFUSION: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": partial(_average, "recall", "tested"),
    "matthews_corrcoef": _matthews,
    **{
        f"{score}_{weighting}": partial(_average, score, weighting)
        for score in BY_CLASS
        for weighting in ("macro", "weighted")
    },
}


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
