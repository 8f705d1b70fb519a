"""Scores of all out-of-fold predictions taken together.

A fold that lacks the rare classes leaves them out of its macro score, so the mean over folds is too high.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from dgse.report.statistics.grid import read_by_row

if TYPE_CHECKING:
    import xarray as xr

# These are means over rows, so weighting each fold by its rows pools them exactly, in any slice.
MEANS_OVER_ROWS = (
    *("accuracy", "f1_micro", "precision_micro", "recall_micro", "recall_weighted", "top_k_accuracy"),
    *("log_loss", "neg_log_loss", "neg_brier_score"),
)
CALIBRATION_FIELDS = ["rows", "confidence", "correct"]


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


def read_class_totals(results: xr.Dataset) -> ClassTotals:
    """By row and method. All are 0 if a slice has removed the confusion matrices or some of their classes."""
    n_classes = results.sizes.get("true_class", 0)
    if "confusion" in results and n_classes == results.sizes.get("predicted_class"):
        confusion = read_by_row(results, "confusion", "true_class", "predicted_class")
        if n_classes >= results["n_classes"].max():
            return ClassTotals.of(confusion)
    return ClassTotals.of(np.zeros((*read_by_row(results, "status", "fold").shape[:2], 1, 1)))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """0 where there is nothing to divide by, as in scikit-learn."""
    return part / np.where(whole > 0, whole, 1)


BY_CLASS: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "recall": lambda totals: _ratio(totals.correct, totals.actual),
    "precision": lambda totals: _ratio(totals.correct, totals.predicted),
    "f1": lambda totals: _ratio(2 * totals.correct, totals.actual + totals.predicted),
    "jaccard": lambda totals: _ratio(totals.correct, totals.actual + totals.predicted - totals.correct),
}
CLASS_WEIGHTS: dict[str, Callable[[ClassTotals], np.ndarray]] = {
    "macro": lambda totals: totals.actual + totals.predicted > 0,
    "weighted": lambda totals: totals.actual,
    "tested": lambda totals: totals.actual > 0,
}


def _average(score: str, weighting: str, totals: ClassTotals) -> np.ndarray:
    weights = CLASS_WEIGHTS[weighting](totals)
    return _ratio((weights * BY_CLASS[score](totals)).sum(-1), weights.sum(-1))


def _matthews(totals: ClassTotals) -> np.ndarray:
    n_rows = totals.actual.sum(-1, keepdims=True)
    actual, predicted = _ratio(totals.actual, n_rows), _ratio(totals.predicted, n_rows)
    covariance = (_ratio(totals.correct, n_rows) - actual * predicted).sum(-1)
    return _ratio(covariance, np.sqrt((1 - (actual**2).sum(-1)) * (1 - (predicted**2).sum(-1))))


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


def read_calibration(results: xr.Dataset) -> np.ndarray:
    """By row, method and bin of confidence: the rows, their summed confidence, and how many were right."""
    in_order = results.sel(calibration_field=CALIBRATION_FIELDS)
    return np.nan_to_num(read_by_row(in_order, "calibration", "confidence_bin", "calibration_field"))


def calibration_error(bins: np.ndarray) -> np.ndarray:
    rows, confidence, correct = np.moveaxis(bins, -1, 0)
    return _ratio(np.abs(confidence - correct).sum(-1), rows.sum(-1))
