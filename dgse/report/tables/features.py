"""A feature sweep's columns by name, and the number that is enough, as DataFrames."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.features import read_kept, read_selections, require_feature_sweep
from dgse.report.statistics.grid import at, labels
from dgse.report.words.phrases import ALL_FEATURES
from dgse.sweep.store.migrations import upgraded

if TYPE_CHECKING:
    import xarray as xr

_CELL = ["dataset", "method_name", "k"]


def kept_features(results: xr.Dataset) -> pd.DataFrame:
    """List the features that each method kept, how often, and what could stand in for them.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a feature sweep, or a slice of it.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``dataset``, ``method_name``, ``k`` and ``feature``, most often chosen first. The method
        "all" is left out. ``folds`` counts the folds that kept the feature, of the ``n_folds`` that are done.
        ``stand_ins`` names up to five features that were dropped beside it and correlate with it, as in
        "a (0.97), b (0.91)".

    Examples
    --------
    >>> from dgse.sweep import sweep_features
    >>> results = sweep_features(["iris"], 2, ["anova"], cv=3, progress=False)
    >>> kept_features(results).loc["iris", "anova", 2]["folds"].to_dict()
    {'petal length (cm)': 3, 'petal width (cm)': 3}
    """
    require_feature_sweep(results)
    levels = [labels(results, dim) for dim in _CELL]
    results, frames, places = upgraded(results)[["selected", "feature_name", "stand_ins"]], [], []
    for place in product(*map(range, map(len, levels))):
        cell = {dim: level[position] for dim, level, position in zip(_CELL, levels, place, strict=True)}
        kept = read_kept(at(results, **cell))
        frames.append(kept[:0] if cell["method_name"] == ALL_FEATURES else kept)
        places += [place] * len(frames[-1])
    table = pd.concat([frame for frame in frames if len(frame)] or frames[:1])
    table["stand_ins"] = [
        ", ".join(f"{name} ({correlation:.2f})" for name, correlation in others.items())
        for others in table["stand_ins"]
    ]
    # Positions in levels that are in the table's own order keep `loc` quick, and k may mix numbers with text.
    index = pd.MultiIndex(levels, np.reshape(places, (-1, 3)).T, names=_CELL)
    features, names = pd.factorize(table.pop("feature"))
    return table.set_axis(
        pd.MultiIndex([*levels, names], [*index.codes, features], names=[*_CELL, "feature"])
    )


def enough_features(
    results: xr.Dataset, *, metric: str = "accuracy", tolerance: float | None = None
) -> pd.DataFrame:
    """Find each method's smallest k that scores within a tolerance of all features.

    That k is picked by its test score, which flatters it a little. Sweep ``k="auto"`` for a fair score.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a feature sweep with the method "all", or a slice of it.
    metric : str, default="accuracy"
        Any score that the grid holds.
    tolerance : float, optional
        How much worse than all features is still enough. By default 0.005, or half a point, for a score
        that is shown in percent; for any other, 1% of the score of all features.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``dataset`` and ``method_name``. ``k`` and its ``score`` are missing if no k below
        ``n_features`` is enough. ``score_of_all`` and ``tolerance`` are what it was held against.

    Examples
    --------
    >>> from dgse.sweep import sweep_features
    >>> results = sweep_features(["iris"], [2, 3], ["anova", "all"], cv=3, progress=False)
    >>> int(enough_features(results).loc[("iris", "anova"), "k"])
    2
    """
    require_feature_sweep(results)
    methods = labels(results, "method_name")
    if ALL_FEATURES not in methods:
        raise ValueError("These results have no method 'all' to compare with. Add it to the sweep's methods.")
    methods.remove(ALL_FEATURES)
    rows = []
    for dataset in labels(results, "dataset"):
        selections = read_selections(results, dataset, metric, tolerance)
        enough = {each.method: (each.k, each.score) for each in selections.enough}
        held_against = selections.n_features, selections.score_of_all, selections.tolerance
        rows += [(dataset, method, *enough.get(method, (None, np.nan)), *held_against) for method in methods]
    columns = ["dataset", "method_name", "k", "score", "n_features", "score_of_all", "tolerance"]
    return pd.DataFrame(rows, columns=columns).astype({"k": "Int64"}).set_index(columns[:2])
