"""Read the out-of-fold predictions that a grid holds, and resample them as `choose` does."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import xarray as xr

from dgse.report.statistics.grid import labels, read, read_by_row, read_status, selected_size
from dgse.scores.bootstrap import Bootstrap, Interval, differ
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric
from dgse.scores.significance import Difference

# The store keeps probabilities to about this share of their value.
CHANCE_PRECISION = 2e-3
FIELDS = ("number", "truth", "prediction", "group", "fold", "loss", "confidence")


@dataclass(frozen=True, eq=False)
class GridRows(HeldOut):
    """Of each prediction's probabilities a grid keeps two: the true class's, and the predicted one's."""

    @property
    def chance_of_truth(self) -> np.ndarray:
        return self.probabilities[:, 0]

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[:, 1]


def is_at_own_size(results: xr.Dataset) -> np.ndarray:
    """By row and method: False if a slice has picked another ensemble size than the method's own."""
    is_done, size = read_status(results) == "done", selected_size(results)
    if size is None:
        return np.ones(is_done.shape[:2], dtype=bool)
    return (~is_done | (read_by_row(results, "n_members", "fold") == size)).all(-1)


class Predictions:
    """Those of the folds in a slice. A place is a row of the scores and a method."""

    def __init__(self, results: xr.Dataset) -> None:
        self._results, self._is_done = results, read_status(results) == "done"
        is_known = "row_truth" in results and "fold" in results.coords
        self._has_rows = is_at_own_size(results) & is_known
        self._read = cache(lambda name, dim: read(results, name, "dataset", "k", "method_name", dim))

    def at(self, place: tuple[int, int]) -> HeldOut | None:
        """None unless the grid has just the predictions that the slice scores."""
        if not self._has_rows[place]:
            return None
        cell, is_done = (*divmod(place[0], self._results.sizes.get("k", 1)), place[1]), self._is_done[place]
        found = {name: self._read(f"row_{name}", "test_row")[cell] for name in FIELDS}
        folds = np.array(labels(self._results, "fold"))[is_done]
        kept = (found["prediction"] >= 0) & np.isin(found["fold"], folds)
        if not 0 < kept.sum() == self._read("n_test", "fold")[cell][is_done].sum():
            return None
        found = found if kept.all() else {name: values[kept] for name, values in found.items()}
        rows, truth, predicted, groups, folds = (
            found[name].astype(np.int32, copy=False) for name in FIELDS[:5]
        )
        chances = np.column_stack([np.exp(-found["loss"], dtype=float), found["confidence"]])
        classes = [""] * int(max(truth.max(), predicted.max()) + 1)
        return GridRows(classes, rows, truth, predicted, chances, groups, folds)


@dataclass(frozen=True)
class Resampled:
    held_out: HeldOut
    draws: np.ndarray
    bootstrap: Bootstrap


class Resamples:
    """One score's bootstrap. `overall` is by place, and `stored` has the draws that the sweep made."""

    def __init__(
        self, results: xr.Dataset, metric: Metric, overall: np.ndarray, stored: np.ndarray | None
    ) -> None:
        self._predictions = Predictions(results)
        self._metric, self._overall, self._stored = metric, overall, stored
        self._bootstraps: dict[bytes, Bootstrap] = {}
        self.at = cache(self._resample)

    def interval(self, place: tuple[int, int]) -> Interval | None:
        if (found := self.at(place)) is None:
            return None
        return found.bootstrap.interval(self._metric, found.held_out, self._overall[place], found.draws)

    def difference(self, rows: np.ndarray, first: int, second: int) -> Difference | None:
        """Between two methods, averaged over these rows of the scores, which differ only in k."""
        found = [(self.at((row, first)), self.at((row, second))) for row in rows]
        pairs = [(one, other) for one, other in found if one and other]
        if not pairs or len(pairs) < len(found):
            return None
        model = pairs[0][0]
        for each in (each for pair in pairs for each in pair):
            if each.bootstrap is not model.bootstrap or not np.array_equal(
                each.held_out.rows, model.held_out.rows
            ):
                return None
        return model.bootstrap.difference(
            self._metric,
            np.mean(self._overall[rows, first] - self._overall[rows, second]),
            np.mean([one.draws - other.draws for one, other in pairs], axis=0),
            np.any([differ(self._metric, one.held_out, other.held_out) for one, other in pairs], axis=0),
        )

    def _resample(self, place: tuple[int, int]) -> Resampled | None:
        metric, score = self._metric, self._overall[place]
        if np.isnan(score) or (held_out := self._predictions.at(place)) is None:
            return None
        if (key := held_out.units.tobytes()) not in self._bootstraps:
            self._bootstraps[key] = Bootstrap(held_out.units)
        bootstrap = self._bootstraps[key]
        if not fits_in_a_grid(metric):
            draws = np.array([np.nan]) if self._stored is None else self._stored[place]
            return Resampled(held_out, draws, bootstrap) if np.isfinite(draws).any() else None
        # A variable that the user has changed is no longer these predictions' score.
        precision = 1e-9 if metric.reads == "labels" else CHANCE_PRECISION if metric.is_row_mean else np.inf
        if not abs(metric.of(held_out) - score) <= precision:
            return None
        return Resampled(held_out, bootstrap.drawn(metric.score, held_out), bootstrap)


def fits_in_a_grid(metric: Metric) -> bool:
    return metric.is_computable and metric.reads != "probabilities"
