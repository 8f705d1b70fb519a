"""Read one score out of a results grid, keeping track of the folds that have none."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.statistics import grid
from dgse.report.statistics.rows import Predictions, fits_in_a_grid, is_at_own_size
from dgse.report.words.phrases import printable
from dgse.scores.confusion import ClassTotals
from dgse.scores.metrics import METRICS, Metric
from dgse.scores.significance import DECIMALS
from dgse.sweep.store.layout import BUILT_IN_SCORES, score_names, standard_metric
from dgse.sweep.store.migrations import upgraded


def metric_names(results: xr.Dataset) -> list[str]:
    grid.require(results, "status")
    names = score_names(results)
    return [name for name in names if f"{name}_by_size" in results] if grid.selected_size(results) else names


def find_metric(results: xr.Dataset, name: str) -> Metric:
    if name not in (names := metric_names(results)):
        advice = (
            "To report a variable of your own, set its attribute greater_is_better to 1 or 0."
            if name in results.data_vars
            else "A sweep adds other scores with --scoring (scoring=)."
        )
        raise ValueError(f"Unknown metric {name!r}. These results have: {', '.join(names)}. {advice}")
    if name in BUILT_IN_SCORES:
        return METRICS[name]
    attributes, values = results[name].attrs, results[name].values
    is_percent = bool(attributes.get("percent", False))
    # A score on a tiny scale must not be printed as zeros.
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    metric = standard_metric(results, name) or Metric(name, name, limits=(-math.inf, math.inf))
    return replace(
        metric,
        name=name,
        title=metric.title if name == metric.formula else printable(name),
        sign=1 if attributes["greater_is_better"] else -1,
        limits=(0, 1) if is_percent and not metric.is_computable else metric.limits,
        reads=metric.reads if metric.is_computable else "probabilities",
        unit=attributes.get("unit", metric.unit if metric.is_computable or is_percent else largest),
        is_percent=is_percent,
        decimals=2 if is_percent else max(3, 2 - math.floor(math.log10(largest))),
    )


def mean_where(values: np.ndarray, weights: np.ndarray, axis: int = -1) -> np.ndarray:
    """Average the entries that have a weight, which may be a mask. One NaN among them makes the mean NaN."""
    with np.errstate(invalid="ignore"):
        return np.where(weights > 0, values * weights, 0).sum(axis) / weights.sum(axis)


def overall_status(status: np.ndarray, axis: int = -1) -> np.ndarray:
    """Reduce statuses to the most alarming one."""
    order = ["failed", "pending", "done"]
    return np.select([(status == name).any(axis) for name in order], order, "skipped")


@dataclass(frozen=True)
class Scores:
    """A score by row, method and fold. A row is a dataset, or a dataset and a k."""

    metric: Metric
    rows: pd.Index
    methods: list[str]
    values: np.ndarray
    status: np.ndarray
    n_train: np.ndarray
    n_test: np.ndarray
    split_ids: np.ndarray
    # By row and method. None if the grid does not hold what it takes to pool this score.
    pooled: np.ndarray | None

    @property
    def applies(self) -> np.ndarray:
        return self.status != "skipped"

    @property
    def means(self) -> np.ndarray:
        """By row and method; NaN unless every fold has a score."""
        return mean_where(self.values, self.applies).round(DECIMALS)

    @property
    def overall(self) -> np.ndarray:
        """What reports lead with and rank by: the pooled score, or else the mean over folds."""
        return self.means if self.pooled is None else self.pooled.round(DECIMALS)

    @property
    def deviations(self) -> np.ndarray:
        squares = np.where(self.applies, (self.values - self.means[..., None]) ** 2, 0).sum(-1)
        n_folds = self.applies.sum(-1)
        return np.sqrt(squares / np.where(n_folds > 1, n_folds - 1, np.nan)).round(DECIMALS)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, self.rows, pd.Index(self.methods, name="method_name"))

    @cached_property
    def paired(self) -> np.ndarray:
        """By row, method, rival and fold: whether both had the same training and test rows, as far as known.

        If two methods differ on any fold that both have, none of their folds are paired.
        """

        def equal(values: np.ndarray) -> np.ndarray:
            return values[:, :, None] == values[:, None]

        is_unknown, both_apply = self.split_ids == "", self.applies[:, :, None] & self.applies[:, None]
        same_split = equal(self.split_ids) | is_unknown[:, :, None] | is_unknown[:, None]
        agree = same_split & equal(self.n_train) & equal(self.n_test)
        return both_apply & (agree | ~both_apply).all(-1, keepdims=True)

    def by_k(self, values: np.ndarray) -> np.ndarray:
        """Split the axis of rows into datasets and k."""
        return values.reshape(len(self.rows.unique("dataset")), -1, *values.shape[1:])

    @property
    def shared_k(self) -> np.ndarray:
        """By dataset and k: whether all the dataset's methods were run there. Merged sweeps can differ."""
        was_run = self.by_k(self.applies.any(-1))
        return (was_run == was_run.any(axis=1, keepdims=True)).all(-1) & was_run.any(-1)

    def averaged_over_k(self) -> Scores:
        """One row per dataset. Averaging, unlike taking the best k, flatters no method."""
        if self.rows.nlevels == 1:
            return self
        counts = self.by_k(self.applies) & self.shared_k[:, :, None, None]
        return replace(
            self,
            rows=self.rows.unique("dataset"),
            values=mean_where(self.by_k(self.values), counts, axis=1),
            status=overall_status(np.where(counts, self.by_k(self.status), "skipped"), axis=1),
            n_train=self.by_k(self.n_train).max(axis=1),
            n_test=self.by_k(self.n_test).max(axis=1),
            split_ids=self.by_k(self.split_ids).max(axis=1),
            pooled=None if self.pooled is None else mean_where(self.by_k(self.pooled), counts.any(-1), 1),
        )


def _fold_scores(results: xr.Dataset, name: str) -> np.ndarray:
    """By row, method and fold, at the size that a slice has picked."""
    return grid.read_by_row(results, f"{name}_by_size" if grid.selected_size(results) else name, "fold")


def _fold_sizes(results: xr.Dataset, name: str) -> np.ndarray:
    return np.nan_to_num(grid.read_by_row(results, name, "fold"))


def read_class_totals(results: xr.Dataset) -> ClassTotals:
    """By row and method. All are 0 if a slice has removed the confusion matrices or some of their classes."""
    n_classes = results.sizes.get("true_class", 0)
    if "confusion" in results and n_classes == results.sizes.get("predicted_class"):
        confusion = grid.read_by_row(results, "confusion", "true_class", "predicted_class")
        if n_classes >= results["n_classes"].max():
            return ClassTotals.of(confusion)
    return ClassTotals.of(np.zeros((*grid.read_status(results).shape[:2], 1, 1)))


def read_pooled(results: xr.Dataset, name: str, metric: Metric, *dims: str) -> np.ndarray | None:
    """What the sweep made of all its folds, by row, method and `dims`. NaN where a slice has fewer."""
    if name not in results or metric.name not in grid.labels(results, "score_name"):
        return None
    values = grid.read_by_row(grid.at(results[[name, "status"]], score_name=metric.name), name, *dims)
    n_test = np.where(grid.read_status(results) == "done", _fold_sizes(results, "n_test"), 0)
    has_all = read_class_totals(results).actual.sum(-1) == n_test.sum(-1)
    return np.where(has_all.reshape(has_all.shape + (1,) * len(dims)), values, np.nan)


def _pool(results: xr.Dataset, scores: Scores) -> np.ndarray | None:
    metric, has_mean = scores.metric, ~np.isnan(scores.means)
    pooled = np.full(has_mean.shape, np.nan)
    if (own := read_pooled(results, "pooled_score", metric)) is not None:
        pooled = np.where(is_at_own_size(results), own, np.nan)
    at_size = read_pooled(results, "pooled_score_by_size", metric) if grid.selected_size(results) else None
    if at_size is not None:
        pooled = np.where(np.isnan(pooled), at_size, pooled)
    if metric.is_row_mean:
        weighted = mean_where(scores.values, scores.n_test * scores.applies)
        return weighted if metric.of_totals else np.where(has_mean, weighted, pooled)
    if fits_in_a_grid(metric) and len(places := np.argwhere(has_mean & np.isnan(pooled))):
        predictions = Predictions(results)
        for row, method in places:
            if (held_out := predictions.at((row, method))) is not None:
                pooled[row, method] = metric.of(held_out)
    # All or none, since a pooled score and a mean over folds cannot be ranked together.
    if np.isnan(pooled[has_mean]).any() or (not metric.of_totals and np.isnan(pooled).all()):
        return None
    # A fold that lacks a class may have no score of its own, as with the AUC, and yet be pooled.
    return np.where(has_mean, pooled, np.nan) if metric.of_totals else pooled


def read_scores(results: xr.Dataset, metric: str) -> Scores:
    found, results = find_metric(results, metric), upgraded(results)
    status, values = grid.read_status(results), _fold_scores(results, metric)
    scores = Scores(
        metric=found,
        rows=grid.row_index(results),
        methods=grid.labels(results, "method_name"),
        values=np.where((status == "done") & np.isfinite(values), values, np.nan),
        status=status,
        n_train=_fold_sizes(results, "n_train"),
        n_test=_fold_sizes(results, "n_test"),
        split_ids=grid.read_by_row(results, "split_id", "fold"),
        pooled=None,
    )
    return replace(scores, pooled=_pool(results, scores))


def read_curves(results: xr.Dataset, dataset: object, metric: Metric) -> pd.DataFrame:
    """Scores by k or by ensemble size, with a column for each method.

    They are means over folds where the attribute ``pooled`` is false.
    """
    results = grid.at(upgraded(results), dataset=dataset)
    scores = read_scores(results, metric.name)
    if grid.is_feature_sweep(results):
        curves = scores.frame(scores.overall).droplevel("dataset").drop("auto", errors="ignore")
        curves = curves.set_axis(curves.index.astype(int)).sort_index()
        curves.attrs["pooled"] = scores.pooled is not None
        return curves
    by_fold = grid.read_by_row(results, f"{metric.name}_by_size", "ensemble_size", "fold")[0]
    by_fold = np.where((scores.status[0, :, None] == "done") & np.isfinite(by_fold), by_fold, np.nan)
    weights = scores.applies * scores.n_test if metric.is_row_mean else scores.applies
    values, is_pooled = mean_where(by_fold, weights[0, :, None]), metric.is_row_mean
    pooled = read_pooled(results, "pooled_score_by_size", metric, "ensemble_size")
    if scores.pooled is not None and pooled is not None and (np.isnan(values) >= np.isnan(pooled[0])).all():
        values, is_pooled = pooled[0], True
    sizes = pd.Index(grid.labels(results, "ensemble_size"), name="ensemble_size")
    curves = pd.DataFrame(values.T, sizes, scores.methods)
    # A method that has none of the sweep's sizes, or whose folds agree on none, is shown at its own.
    own_sizes = mean_where(grid.read_by_row(results, "n_members", "fold"), scores.applies)[0]
    own_scores = scores.overall if is_pooled else scores.means
    for method, size, score in zip(scores.methods, own_sizes, own_scores[0], strict=True):
        if curves[method].isna().all() and not np.isnan(size + score):
            curves.loc[round(size), method] = score
    curves = curves.sort_index()
    curves.attrs["pooled"] = is_pooled
    return curves
