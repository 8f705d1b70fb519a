"""Scores of all out-of-fold predictions taken together.

A fold that lacks the rare classes leaves them out of its macro score, so the mean over folds is too high.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dgse.report.statistics.grid import read_by_row
from dgse.scores.confusion import ClassTotals, ratio

if TYPE_CHECKING:
    import xarray as xr

# These are means over rows, so weighting each fold by its rows pools them exactly, in any slice.
MEANS_OVER_ROWS = (
    *("accuracy", "f1_micro", "precision_micro", "recall_micro", "recall_weighted", "top_k_accuracy"),
    *("log_loss", "neg_log_loss", "neg_brier_score"),
)
CALIBRATION_FIELDS = ["rows", "confidence", "correct"]


def read_class_totals(results: xr.Dataset) -> ClassTotals:
    """By row and method. All are 0 if a slice has removed the confusion matrices or some of their classes."""
    n_classes = results.sizes.get("true_class", 0)
    if "confusion" in results and n_classes == results.sizes.get("predicted_class"):
        confusion = read_by_row(results, "confusion", "true_class", "predicted_class")
        if n_classes >= results["n_classes"].max():
            return ClassTotals.of(confusion)
    return ClassTotals.of(np.zeros((*read_by_row(results, "status", "fold").shape[:2], 1, 1)))


def read_calibration(results: xr.Dataset) -> np.ndarray:
    """By row, method and bin of confidence: the rows, their summed confidence, and how many were right."""
    in_order = results.sel(calibration_field=CALIBRATION_FIELDS)
    return np.nan_to_num(read_by_row(in_order, "calibration", "confidence_bin", "calibration_field"))


def calibration_error(bins: np.ndarray) -> np.ndarray:
    rows, confidence, correct = np.moveaxis(bins, -1, 0)
    return ratio(np.abs(confidence - correct).sum(-1), rows.sum(-1))
