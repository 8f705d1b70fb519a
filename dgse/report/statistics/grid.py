"""Read the variables of a results grid, which may have been sliced or joined to others."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.words.phrases import listing

CELL = ("dataset", "k", "method_name", "fold")
# xr.concat repeats, along the dimension that it joins, every variable that did not have it.
JOINABLE = (*CELL, "ensemble_size")
TEXT_VARIABLES = ("audit", "chosen_params", "class_label", "error", "feature_name", "split_id", "status")


def require(results: xr.Dataset, name: str) -> xr.DataArray:
    if name not in getattr(results, "data_vars", ()):
        raise ValueError(f"These results have no {name!r}. Pass the Dataset of a sweep, or a slice of it.")
    return results[name]


def read(results: xr.Dataset, name: str, *dims: str) -> np.ndarray:
    """Return a variable with exactly these axes. One that a slice dropped has length 1.

    The padding of a join is NaN among numbers and "" among text.
    """
    array = require(results, name)
    repeated = [dim for dim in array.dims if dim not in dims]
    if unknown := [dim for dim in repeated if dim not in JOINABLE]:
        raise ValueError(
            f"These results have an extra dimension, {unknown[0]!r}. Select one of its values, "
            "or join grids along dataset, method_name or k."
        )
    shape = [results.sizes.get(dim, 1) for dim in dims]
    if 0 in (results.sizes.get(dim) for dim in CELL):
        raise ValueError("These results are empty: the slice left no dataset, method, k or fold.")
    values = array.variable.set_dims([*repeated, *dims]).values
    if repeated:
        copies = values.reshape(-1, *values.shape[len(repeated) :])
        first_present = pd.isna(copies).argmin(axis=0, keepdims=True)
        values = np.take_along_axis(copies, first_present, axis=0)[0, ...]
    if name in TEXT_VARIABLES:
        values = np.where(pd.isna(values), "", values.astype(object))
    return np.broadcast_to(values, shape)


def read_by_row(results: xr.Dataset, name: str, *dims: str) -> np.ndarray:
    """Return a variable by row, method and `dims`. A row is a dataset, or a dataset and a k."""
    values = read(results, name, "dataset", "k", "method_name", *dims)
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])


def read_status(results: xr.Dataset) -> np.ndarray:
    """By row, method and fold. A cell that a join added is "skipped"."""
    status = read_by_row(results, "status", "fold")
    return np.where(status == "", "skipped", status).astype(str)


def labels(results: xr.Dataset, dim: str) -> list:
    """List the values of a coordinate, also after a slice made it a scalar."""
    if dim not in results.coords:
        raise ValueError(f"These results have no {dim!r} coordinate. Slice without drop=True.")
    values = pd.Index(np.atleast_1d(results[dim].values))
    if values.has_duplicates:
        raise ValueError(
            f"These results have the {dim} {listing(values[values.duplicated()].unique())} more than once. "
            f"Rename one before joining the grids, or call drop_duplicates({dim!r})."
        )
    return values.tolist()


def row_index(results: xr.Dataset) -> pd.Index:
    datasets = pd.Index(labels(results, "dataset"), name="dataset")
    if not is_feature_sweep(results):
        return datasets
    # Built from positions, because k may mix numbers with "auto", which cannot be sorted.
    levels = [datasets, labels(results, "k")]
    codes = np.indices([len(level) for level in levels]).reshape(2, -1)
    return pd.MultiIndex(levels, codes, names=["dataset", "k"])


def choose(results: xr.Dataset, dim: str, wanted: Any, argument: str) -> Any:
    """Check a label that a caller passed as `argument`. None stands for the only one."""
    known = labels(results, dim)
    if wanted is None and len(known) == 1:
        return known[0]
    if wanted not in known:
        problem = f"Pass {argument}=" if wanted is None else f"There is no {argument} {wanted!r}"
        raise ValueError(f"{problem}: these results have {listing(known, 20)}.")
    return wanted


def at(results: xr.Dataset, **wanted: Any) -> xr.Dataset:
    """Select one label along each dimension, unless a slice has already done so."""
    return results.isel(
        {dim: labels(results, dim).index(label) for dim, label in wanted.items() if dim in results.dims}
    )


def is_feature_sweep(results: xr.Dataset) -> bool:
    return "k" in results.coords


def specification(results: xr.Dataset) -> dict[str, Any]:
    return json.loads(results.attrs.get("specification", "{}"))


def selected_size(results: xr.Dataset) -> int | None:
    """Return the ensemble size that a slice has picked, if it has picked one."""
    if "ensemble_size" not in results.coords or results["ensemble_size"].size != 1:
        return None
    size = int(results["ensemble_size"].item())
    if "ensemble_size" not in results.dims:
        return size
    # An axis of one size is no slice if the sweep itself had only that size.
    swept = specification(results).get("sizes")
    is_whole_axis = swept == [size] if swept else size == 1 and not (results["n_members"] > 1).any()
    return None if is_whole_axis else size
