"""Read a method's confusion matrix, code matrix and class tree out of a grid."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.scores import labels, variable
from dgse.report.words.phrases import listing

if TYPE_CHECKING:
    import xarray as xr


def choose(results: xr.Dataset, dim: str, wanted: object, argument: str) -> object:
    """Check a label along a dimension. None stands for the only one."""
    known = labels(results, dim)
    if wanted is None and len(known) == 1:
        return known[0]
    if wanted not in known:
        problem = f"Pass {argument}=" if wanted is None else f"There is no {argument} {wanted!r}"
        raise ValueError(f"{problem}: these results have {listing(known, 20)}.")
    return wanted


def class_labels(results: xr.Dataset, dataset: object) -> list[str]:
    n_classes = int(variable(results, "n_classes", "dataset").sel(dataset=dataset))
    return variable(results, "class_label", "dataset").sel(dataset=dataset).values[:n_classes].tolist()


def _of_method(results: xr.Dataset, name: str, dataset: object, method: object) -> xr.DataArray:
    return variable(results, name, "dataset", "method_name").sel(dataset=dataset, method_name=method)


def confusion_counts(results: xr.Dataset, dataset: object, method: object, k: object = None) -> pd.DataFrame:
    """Out-of-fold counts by true class (rows) and predicted class."""
    counts = variable(results, "confusion", "dataset", "method_name", "k").sel(
        dataset=dataset, method_name=method
    )
    names = class_labels(results, dataset)
    values = (counts.isel(k=0) if k is None else counts.sel(k=k)).values
    return pd.DataFrame(values[: len(names), : len(names)], names, names)


def row_shares(counts: pd.DataFrame) -> np.ndarray:
    values = counts.to_numpy()
    return values / values.sum(axis=1, keepdims=True).clip(min=1)


def code_matrix(results: xr.Dataset, dataset: object, method: object) -> pd.DataFrame:
    """The first fold's code by class and member; no columns if the method has none."""
    names = class_labels(results, dataset)
    code = _of_method(results, "code_matrix", dataset, method).values[: len(names)]
    return pd.DataFrame(code[:, code.any(axis=0)], names)


def class_tree(results: xr.Dataset, dataset: object, method: object) -> tuple[np.ndarray, list[str]]:
    """The first fold's linkage matrix, with no rows if the method has none, and its leaves."""
    linkage = _of_method(results, "class_linkage", dataset, method).values
    code = code_matrix(results, dataset, method)
    return linkage[~np.isnan(linkage).any(axis=1)], list(code.index[code.any(axis="columns")])
