"""The names in a grid, and what every grid has in common, whichever release wrote it."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from dgse.scores.confusion import ClassTotals
from dgse.scores.metrics import METRICS, Metric

FORMAT_VERSION = 3
BUILT_IN_SCORES = ("accuracy", "balanced_accuracy", "f1_macro", "log_loss", "calibration_error")
CALIBRATION_FIELDS = ["rows", "confidence", "correct"]
# Their length varies from grid to grid, and xarray can pad only an axis that has a coordinate.
NUMBERED_AXES = ("true_class", "predicted_class", "member", "merge", "feature", "test_row", "resample")
RESERVED_NAMES = re.compile(
    rf"{'|'.join([*BUILT_IN_SCORES, *NUMBERED_AXES])}|dataset|method_name|k|fold|repeat|ensemble_size"
    r"|n_(members|rows|features|classes|train|test|fits|selected)|fit_seconds|chosen_params|split_id|audit"
    r"|confusion|calibration|confidence_bin|code_matrix|class_(label|linkage)|selected|feature_name|stability"
    r"|stand_ins|feature_cluster|cluster_correlation|.*_(by_size|field)|status|error"
    r"|row_(number|fold|truth|group|prediction|loss|confidence)|score_name|(pooled|resampled)_score"
)


def k_axis(values: Any) -> np.ndarray:
    """Integers, or objects if "auto" is among them. netCDF holds those as text."""
    ks = [k if k == "auto" else int(k) for k in values]
    return np.array(ks, dtype=object if "auto" in ks else int)


def score_attributes(metric: Metric) -> dict[str, int]:
    return {"greater_is_better": int(metric.greater_is_better), "percent": int(metric.is_percent)}


def score_names(grid: xr.Dataset) -> list[str]:
    return [
        str(name)
        for name, values in grid.data_vars.items()
        if name in BUILT_IN_SCORES
        or ("greater_is_better" in values.attrs and not str(name).endswith("_by_size"))
    ]


def standard_metric(grid: xr.Dataset, name: str) -> Metric | None:
    """What a score of the grid is, whatever it is called. None for a scorer of the user's own."""
    return METRICS.get(name if name in BUILT_IN_SCORES else grid[name].attrs.get("scorer", ""))


def pool_sums(grid: xr.Dataset) -> xr.DataArray:
    """By score: the value of all folds together, where the grid's own sums give it, and otherwise NaN."""
    is_done, applies = grid["status"] == "done", grid["status"].isin(["done", "failed", "pending"])
    folds = [dim for dim in is_done.dims if dim == "fold"]
    is_complete = is_done.any(folds) & (is_done == applies).all(folds)
    dims, sizes, names = is_complete.dims, is_complete.sizes, score_names(grid)

    def values(array: xr.DataArray, *more: str) -> np.ndarray:
        # A join repeats a variable along the joined dimension.
        once = array.variable.isel({dim: 0 for dim in array.dims if dim not in (*dims, *more)})
        return once.set_dims({**sizes, **{dim: array.sizes[dim] for dim in more}}).values

    pooled, axes = np.full((*is_complete.shape, len(names)), np.nan), ("true_class", "predicted_class")
    if "confusion" in grid and grid.sizes.get(axes[0], 0) == grid.sizes.get(axes[1]):
        bins = values(
            grid["calibration"].sel(calibration_field=CALIBRATION_FIELDS),
            "confidence_bin",
            "calibration_field",
        )
        has_bins = np.nansum(bins, axis=(-2, -1))[..., None] > 0
        totals = replace(
            ClassTotals.of(values(grid["confusion"], *axes)),
            overconfidence=np.where(has_bins, bins[..., 1] - bins[..., 2], np.nan),
            loss=values((grid["log_loss"] * grid["n_test"]).where(is_done, 0).sum(folds, skipna=False)),
        )
        for position, name in enumerate(names):
            if (metric := standard_metric(grid, name)) and metric.of_totals:
                pooled[..., position] = np.where(is_complete, metric.of_totals(totals), np.nan)
    return xr.DataArray(pooled, {"score_name": np.array(names, dtype=object)}, (*dims, "score_name"))


def completed(grid: xr.Dataset) -> xr.Dataset:
    """Make a grid one that joins with others and that xarray saves whole."""
    unnumbered = [axis for axis in NUMBERED_AXES if axis in grid.dims and axis not in grid.coords]
    grid = grid.drop_encoding().assign_coords({axis: range(grid.sizes[axis]) for axis in unnumbered})
    texts = {
        name: variable.astype(object)
        for name, variable in grid.variables.items()
        if variable.dtype.kind == "U"
    }
    labels = {name: texts.pop(name) for name in texts.keys() & grid.coords.keys()}
    grid = grid.assign_coords(labels).assign(texts)
    for name, variable in grid.variables.items():
        if variable.dtype.kind == "O":
            # As characters: xarray reloads other text at a fixed width, and later cuts longer names to it.
            variable.encoding = {"dtype": "S1"}
        if (score := str(name).removesuffix("_by_size")) in BUILT_IN_SCORES:
            variable.attrs = score_attributes(METRICS[score]) | variable.attrs
    return grid.assign_attrs(format_version=FORMAT_VERSION)
