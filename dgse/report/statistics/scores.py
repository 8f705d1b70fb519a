"""Read one score out of a results grid, keeping track of the folds that have none."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics import grid, pooling
from dgse.report.statistics.metrics import Metric, find_metric
from dgse.scores.confusion import FROM_CONFUSION, ClassTotals

if TYPE_CHECKING:
    import xarray as xr

# Scores that agree to this many decimals are equal: the order of a sum must not break a tie.
DECIMALS = 12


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


def is_at_own_size(results: xr.Dataset) -> np.ndarray:
    """By row and method: False if a slice has picked another ensemble size than the method's own."""
    is_done, size = grid.read_status(results) == "done", grid.selected_size(results)
    if size is None:
        return np.ones(is_done.shape[:2], dtype=bool)
    return (~is_done | (grid.read_by_row(results, "n_members", "fold") == size)).all(-1)


def confusion_matches(results: xr.Dataset, totals: ClassTotals) -> np.ndarray:
    """By row and method: whether `confusion` counts just the predictions that this slice scores.

    It sums all the sweep's folds, at each method's own size, and slicing does not change it.
    """
    n_test = np.where(grid.read_status(results) == "done", _fold_sizes(results, "n_test"), 0)
    n_correct = np.nansum(n_test * _fold_scores(results, "accuracy"), -1)
    same_rows = totals.actual.sum(-1) == n_test.sum(-1)
    return same_rows & (np.abs(totals.correct.sum(-1) - n_correct) < 0.5) & is_at_own_size(results)


def _pool(results: xr.Dataset, scores: Scores) -> np.ndarray | None:
    formula, is_complete = scores.metric.formula, ~np.isnan(scores.means)
    if formula in pooling.MEANS_OVER_ROWS:
        return mean_where(scores.values, scores.n_test * scores.applies)
    totals = pooling.read_class_totals(results)
    if formula in FROM_CONFUSION:
        pooled = FROM_CONFUSION[formula](totals)
    elif formula == "calibration_error" and "calibration" in results:
        pooled = pooling.calibration_error(pooling.read_calibration(results))
    else:
        return None
    # All or none, since a pooled score and a mean over folds cannot be ranked together.
    can_pool = confusion_matches(results, totals)[is_complete].all()
    return np.where(is_complete, pooled, np.nan) if can_pool else None


def read_scores(results: xr.Dataset, metric: str) -> Scores:
    found = find_metric(results, metric)
    status, values = grid.read_status(results), _fold_scores(results, metric)
    has_ids = "split_id" in results
    scores = Scores(
        metric=found,
        rows=grid.row_index(results),
        methods=grid.labels(results, "method_name"),
        values=np.where((status == "done") & np.isfinite(values), values, np.nan),
        status=status,
        n_train=_fold_sizes(results, "n_train"),
        n_test=_fold_sizes(results, "n_test"),
        split_ids=grid.read_by_row(results, "split_id", "fold")
        if has_ids
        else np.full(status.shape, "", object),
        pooled=None,
    )
    return replace(scores, pooled=_pool(results, scores))
