"""What a feature sweep selected, and how many features were enough."""

import json
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.statistics.grid import at, is_feature_sweep, labels, read
from dgse.report.statistics.scores import read_scores
from dgse.report.words.phrases import ALL_FEATURES
from dgse.scores.significance import DECIMALS
from dgse.sweep.store.migrations import upgraded

AUTO = "auto"
# For a score in percent this is half a point, as for k="auto". Any other may lose 1% of its value.
TOLERANCE = 0.005
RELATIVE_TOLERANCE = 0.01


@dataclass(frozen=True)
class SelectorAtK:
    """One method at one k on one dataset, with a score from every fold."""

    method: str
    k: int | str
    score: float
    fewest: int
    most: int


@dataclass(frozen=True)
class Selections:
    """A dataset's selections, set against keeping all its features."""

    scored: list[SelectorAtK]
    sign: int
    n_features: int
    # NaN unless the method "all" has a score.
    score_of_all: float
    tolerance: float

    @property
    def enough(self) -> list[SelectorAtK]:
        """Each method's smallest k that is within the tolerance; the smallest first, then the best."""
        smallest: dict[str, SelectorAtK] = {}
        for each in sorted(self.reducing, key=lambda each: (each.k, -self.sign * each.score)):
            if round(self.sign * (self.score_of_all - each.score) - self.tolerance, DECIMALS - 2) <= 0:
                smallest.setdefault(each.method, each)
        return list(smallest.values())

    @property
    def reducing(self) -> list[SelectorAtK]:
        """Those of a fixed k that drops something."""
        return [each for each in self.scored if each.k != AUTO and int(each.k) < self.n_features]

    def best(self, among: list[SelectorAtK]) -> SelectorAtK:
        return min(among, key=lambda each: (-self.sign * each.score, each.most))

    def by_merit(self) -> list[SelectorAtK]:
        """Those that are enough, then the others by score. A random draw is no recommendation."""
        by_score = sorted(
            self.scored, key=lambda each: (each.fewest >= self.n_features, -self.sign * each.score, each.most)
        )
        return sorted(dict.fromkeys(self.enough + by_score), key=lambda each: each.method == "random")


def require_feature_sweep(results: xr.Dataset) -> None:
    if not is_feature_sweep(results):
        raise ValueError("These results select no features. Pass those of sweep_features.")


def read_selections(results: xr.Dataset, dataset: Any, metric: str, tolerance: Any = None) -> Selections:
    require_feature_sweep(results)
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise ValueError(f"tolerance must be a number of at least 0, got {tolerance!r}.")
    results = at(results, dataset=dataset)
    scores, counts = read_scores(results, metric), labels(results, "k")
    if scores.metric.is_percent and float(tolerance or 0) >= 1:
        raise ValueError(f"tolerance is a share, so one point of {metric} is 0.01; got {tolerance!r}.")
    n_kept = (read(results, "selected", "k", "method_name", "fold", "feature") == 1).sum(-1)
    overall, scored, of_all = scores.overall, [], np.nan
    for row, column in np.argwhere(~np.isnan(overall)):
        method, score = scores.methods[column], float(overall[row, column])
        kept = n_kept[row, column][scores.applies[row, column]]
        if method == ALL_FEATURES:
            of_all = score
        else:
            scored.append(SelectorAtK(method, counts[row], score, int(kept.min()), int(kept.max())))
    if tolerance is None:
        tolerance = TOLERANCE if scores.metric.is_percent else RELATIVE_TOLERANCE * abs(of_all)
    n_features = max(int(read(results, "n_features")), int(n_kept.max()))
    return Selections(scored, scores.metric.sign, n_features, of_all, float(tolerance))


def read_kept(cell: xr.Dataset) -> pd.DataFrame:
    """The features that one dataset, method and k kept in any fold, most often chosen first."""
    selected = read(cell, "selected", "fold", "feature") == 1
    folds, names = selected.sum(axis=0), read(cell, "feature_name", "feature")
    order = np.argsort(-folds, kind="stable")[: np.count_nonzero(folds)]
    text = read(cell, "stand_ins").item()
    stand_ins = json.loads(text) if text and isinstance(text, str) else {}
    return pd.DataFrame(
        {
            "feature": names[order],
            "folds": folds[order],
            "n_folds": selected.any(axis=1).sum(),
            "stand_ins": [stand_ins.get(name, {}) for name in names[order]],
        }
    )


@dataclass(frozen=True)
class Clusters:
    """The clusters of the first fold, largest first."""

    method: str
    k: int | str
    # For each kept feature, the others of its cluster and their absolute correlations with it, descending.
    members: dict[str, pd.Series]
    n_outside: int


def read_clusters(
    results: xr.Dataset, dataset: Any, *, metric: str, method: str | None = None, k: Any = None
) -> Clusters | None:
    """Those of the best selection that has any, among those of the method and k if these are given."""
    if not is_feature_sweep(results := upgraded(results)):
        return None
    for each in read_selections(results, dataset, metric).by_merit():
        if method in (None, each.method) and k in (None, each.k):
            cell = at(results, dataset=dataset, method_name=each.method, k=each.k)
            owners = read(cell, "feature_cluster", "feature")
            if (owners >= 0).any():
                return _clusters(cell, each, owners)
    return None


def _clusters(cell: xr.Dataset, selection: SelectorAtK, owners: np.ndarray) -> Clusters:
    names, correlations = (read(cell, name, "feature") for name in ("feature_name", "cluster_correlation"))
    kept, sizes = np.unique(owners[owners >= 0].astype(int), return_counts=True)
    members = {}
    for owner in kept[np.argsort(-sizes, kind="stable")]:
        others = np.setdiff1d(np.flatnonzero(owners == owner), owner)
        members[names[owner]] = pd.Series(correlations[others], names[others]).sort_values(ascending=False)
    return Clusters(selection.method, selection.k, members, int(np.count_nonzero(names != "") - sizes.sum()))
