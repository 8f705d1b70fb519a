"""Read one method's confusion matrix, calibration, code matrix and class tree.

An `entry` is the slice of a grid at one dataset, method and k.
"""

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.statistics.grid import read
from dgse.sweep.store.layout import CALIBRATION_FIELDS
from dgse.sweep.store.migrations import upgraded


def class_labels(entry: xr.Dataset) -> list[str]:
    """The classes in the grid's order, without its padding."""
    n_classes = int(np.nan_to_num(read(entry, "n_classes")))
    return read(entry, "class_label", "true_class")[:n_classes].tolist()


def confusion_counts(entry: xr.Dataset) -> pd.DataFrame:
    """Out-of-fold counts by true class (rows) and predicted class."""
    names, counts = class_labels(entry), read(entry, "confusion", "true_class", "predicted_class")
    if min(counts.shape) < read(entry, "n_classes"):
        raise ValueError("This slice has cut classes out of the confusion matrix. Keep them all.")
    return pd.DataFrame(np.nan_to_num(counts[: len(names), : len(names)]).astype(int), names, names)


def row_shares(counts: pd.DataFrame) -> np.ndarray:
    values = counts.to_numpy()
    return values / values.sum(axis=1, keepdims=True).clip(min=1)


def class_scores(counts: pd.DataFrame) -> pd.DataFrame:
    """Each tested class's `precision`, `recall` and `rows`. A class never predicted has no precision."""
    values = counts.to_numpy()
    correct, actual, predicted = values.diagonal(), values.sum(axis=1), values.sum(axis=0)
    with np.errstate(invalid="ignore"):
        columns = {"precision": correct / predicted, "recall": correct / actual, "rows": actual}
    return pd.DataFrame(columns, counts.index)[actual > 0]


def calibration_bins(entry: xr.Dataset) -> np.ndarray | None:
    """By bin of confidence: rows, summed confidence and rows right. None without probabilities."""
    in_order = upgraded(entry).sel(calibration_field=CALIBRATION_FIELDS)
    bins = np.nan_to_num(read(in_order, "calibration", "confidence_bin", "calibration_field"))
    return bins if bins.any() else None


def code_matrix(entry: xr.Dataset) -> pd.DataFrame:
    """The first fold's code by class and member; no columns if the method has none."""
    names = class_labels(entry)
    code = np.nan_to_num(read(entry, "code_matrix", "true_class", "member")[: len(names)]).astype(int)
    return pd.DataFrame(code[:, code.any(axis=0)], names)


def class_tree(entry: xr.Dataset) -> tuple[np.ndarray, list[str]]:
    """The first fold's linkage matrix, with no rows if the method has none, and its leaves."""
    linkage, code = read(entry, "class_linkage", "merge", "linkage_field"), code_matrix(entry)
    return linkage[~np.isnan(linkage).any(axis=1)], list(code.index[code.any(axis="columns")])
