"""Read one score out of a results grid, keeping track of the folds that have none."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

# Scores that agree to this many decimals are equal: the order of a sum must not break a tie.
DECIMALS = 12
CELL = ("dataset", "k", "method_name", "fold")


@dataclass(frozen=True)
class Metric:
    """How a score is named, ordered and shown."""

    name: str
    title: str
    is_share: bool = True

    @property
    def sign(self) -> int:
        """+1 if higher is better, else -1."""
        return 1 if self.is_share else -1

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1

    @property
    def heading(self) -> str:
        return f"{self.title} (%)" if self.is_share else f"{self.title} (lower is better)"

    def number(self, value: float) -> str:
        return f"{100 * value:.2f}" if self.is_share else f"{value:.3f}"

    def with_unit(self, value: float) -> str:
        return self.number(value) + ("%" if self.is_share else "")

    def deviation(self, value: float) -> str:
        return f"{100 * value:.1f}" if self.is_share else f"{value:.3f}"


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy"),
        Metric("balanced_accuracy", "balanced accuracy"),
        Metric("f1_macro", "macro F1"),
        Metric("log_loss", "log loss", is_share=False),
    )
}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise ValueError(f"Unknown metric {name!r}. Choose from: {', '.join(METRICS)}.")
    return METRICS[name]


def variable(results: xr.Dataset, name: str, *dims: str) -> xr.DataArray:
    """Return a variable with these dimensions first, restoring any that a slice dropped."""
    if name not in getattr(results, "data_vars", ()):
        raise ValueError(f"These results have no {name!r}. Pass the Dataset of a sweep, or a slice of it.")
    array = results[name]
    return array.expand_dims([dim for dim in dims if dim not in array.dims]).transpose(*dims, ...)


def labels(results: xr.Dataset, dim: str) -> list:
    """List the values of a coordinate, also after a slice made it a scalar."""
    if dim not in results.coords:
        raise ValueError(f"These results have no {dim!r} coordinate. Slice without drop=True.")
    return np.atleast_1d(results[dim].values).tolist()


def is_feature_sweep(results: xr.Dataset) -> bool:
    return "k" in results.coords


def mean_where(values: np.ndarray, applies: np.ndarray, axis: int = -1) -> np.ndarray:
    """Average the entries that apply. One NaN among them makes the mean NaN."""
    with np.errstate(invalid="ignore"):
        return np.where(applies, values, 0).sum(axis) / applies.sum(axis)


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

    @property
    def applies(self) -> np.ndarray:
        return self.status != "skipped"

    @property
    def means(self) -> np.ndarray:
        """By row and method; NaN unless every fold has a score."""
        return mean_where(self.values, self.applies).round(DECIMALS)

    @property
    def deviations(self) -> np.ndarray:
        squares = np.where(self.applies, (self.values - self.means[..., None]) ** 2, 0).sum(-1)
        n_folds = self.applies.sum(-1)
        return np.sqrt(squares / np.where(n_folds > 1, n_folds - 1, np.nan)).round(DECIMALS)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, self.rows, pd.Index(self.methods, name="method_name"))

    def averaged_over_k(self) -> Scores:
        """One row per dataset. Averaging, unlike taking the best k, flatters no method."""
        if self.rows.nlevels == 1:
            return self
        datasets = self.rows.unique("dataset")
        shape = (len(datasets), -1, *self.values.shape[1:])
        n_k = len(self.rows) // len(datasets)
        return replace(
            self,
            rows=datasets,
            values=mean_where(self.values.reshape(shape), self.applies.reshape(shape), axis=1),
            status=overall_status(self.status.reshape(shape), axis=1),
            n_train=self.n_train[::n_k],
            n_test=self.n_test[::n_k],
        )


def cells(results: xr.Dataset, name: str) -> np.ndarray:
    """Return a per-fold variable by row, method and fold."""
    values = variable(results, name, *CELL).values
    if values.size == 0:
        raise ValueError("These results are empty: the slice left no dataset, method, k or fold.")
    return values.reshape(-1, *values.shape[2:])


def read_scores(results: xr.Dataset, metric: str) -> Scores:
    found = find_metric(metric)
    status, values = cells(results, "status").astype(str), cells(results, metric)
    rows = pd.Index(labels(results, "dataset"), name="dataset")
    if is_feature_sweep(results):
        rows = pd.MultiIndex.from_product([rows, labels(results, "k")], names=["dataset", "k"])
    n_train, n_test = (variable(results, name, "dataset", "fold").values for name in ("n_train", "n_test"))
    n_k = len(rows) // len(n_test)
    return Scores(
        metric=found,
        rows=rows,
        methods=labels(results, "method_name"),
        values=np.where((status == "done") & np.isfinite(values), values, np.nan),
        status=status,
        n_train=mean_where(n_train, n_test > 0).repeat(n_k),
        n_test=mean_where(n_test, n_test > 0).repeat(n_k),
    )
