"""A sweep's scores, tests, kept features and chosen parameters, as DataFrames."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.score_tables import fold_mean
from dgse.report.statistics.comparison import PAIR, Comparison, FriedmanResult
from dgse.report.statistics.features import read_kept, read_selections, require_feature_sweep
from dgse.report.statistics.grid import at, labels, read_by_row, row_index
from dgse.report.statistics.scores import overall_status
from dgse.report.words.phrases import ALL_FEATURES
from dgse.sweep.store.migrations import upgraded

_CELL = ["dataset", "method_name", "k"]


def score_table(results: xr.Dataset, *, metric: str = "accuracy") -> pd.DataFrame:
    """Tabulate each method's score, deviation, size and fit time.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``dataset``, ``k`` (feature sweeps) and ``method_name``. ``mean``, ``std`` (the sample
        deviation), ``n_members`` and ``fit_seconds`` are taken over folds, and are NaN unless all are done.
        ``n_folds``, ``n_done`` and ``status`` say why. ``pooled`` is the score of all out-of-fold predictions
        together, by which reports rank; it is NaN for a score that cannot be pooled.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> float(score_table(results).loc[("wine", "single"), "n_members"])
    1.0
    """
    return numeric_scores(Comparison(results, metric))


def numeric_scores(comparison: Comparison) -> pd.DataFrame:
    scores = comparison.by_row
    columns = {
        "mean": scores.means,
        "std": scores.deviations,
        "n_members": fold_mean(comparison, "n_members"),
        "fit_seconds": fold_mean(comparison, "fit_seconds"),
        "n_folds": scores.applies.sum(-1),
        "n_done": (scores.status == "done").sum(-1),
        "status": overall_status(scores.status),
        "pooled": np.full_like(scores.means, np.nan) if scores.pooled is None else scores.overall,
    }
    rows = scores.rows.repeat(len(scores.methods)).to_frame(index=False)
    index = pd.MultiIndex.from_frame(rows.assign(method_name=scores.methods * len(scores.rows)))
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def corrected_t_tests(results: xr.Dataset, *, metric: str = "accuracy") -> pd.DataFrame:
    """Test every pair of methods within each dataset, on their predictions of the same rows.

    Where a grid lacks the rows, this is the corrected resampled t-test on the folds' scores.
    A feature sweep is averaged over k; pass ``results.sel(k=50)`` to test at one k.

    Parameters
    ----------
    results, metric
        As for `score_table`.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``dataset``, ``method_name`` and ``rival``, each pair once. ``difference`` is the method's
        mean minus the rival's. ``pooled_difference`` is the same for pooled scores; where there is one, it is
        what is tested, and ``low`` to ``high`` is its 95% interval. ``t`` and ``p_value`` are two-sided, and
        ``p_holm`` is corrected for the pairs of that dataset. ``outcome`` is "win", "tie" or "loss" by
        ``p_holm`` at the 5% level, or "untested" if a fold is missing or there is only one.

    Notes
    -----
    The bootstrap has 1,000 seeded resamples, of which a scorer of your own gets 25 to 100. If two methods
    differ on only m rows or groups, p is at least 2^(1 - m).

    For differences d over J folds, the corrected test has t = mean(d) / √((1/J + n_test/n_train) var(d)) and
    J - 1 degrees of freedom. A constant d varies as if one fold differed by one row. If pooling moves the
    difference by over a tenth of its standard error, the move is added to the error in quadrature.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> corrected_t_tests(results).loc[("wine", "single", "subclass_distance"), "outcome"]
    'tie'
    """
    return Comparison(results, metric).t_tests


def win_tie_loss(results: xr.Dataset, *, metric: str = "accuracy") -> pd.DataFrame:
    """Count the datasets on which each method beats, ties with and loses to each rival.

    A win or loss is a ``p_value`` below 0.05 in `corrected_t_tests`. Holm's correction is not
    applied, so that a pair's record does not depend on which other methods ran.

    Parameters
    ----------
    results, metric
        As for `score_table`.

    Returns
    -------
    pandas.DataFrame
        ``wins``, ``ties``, ``losses`` and ``untested``, indexed by ``method_name`` and ``rival``,
        each pair both ways round.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> win_tie_loss(results).loc["single", "subclass_distance"].to_dict()
    {'wins': 0, 'ties': 1, 'losses': 0, 'untested': 0}
    """
    return Comparison(results, metric).records


def wilcoxon_tests(results: xr.Dataset, *, metric: str = "accuracy") -> pd.DataFrame:
    """Test every pair of methods across datasets, with Wilcoxon's exact signed-rank test on their scores.

    It covers the same datasets and methods as `friedman_test`.

    Parameters
    ----------
    results, metric
        As for `score_table`.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``method_name`` and ``rival``, each pair once: ``n_datasets``, the mean ``difference``, the
        ``statistic`` (the smaller rank sum), the two-sided ``p_value``, ``p_holm`` (corrected for all pairs)
        and the ``outcome``: "win", "tie" or "loss" at the 5% level. ``typical_difference`` is Hodges and
        Lehmann's estimate, with the 95% interval ``low`` to ``high`` if there are at least six datasets.

    Examples
    --------
    One dataset proves nothing:

    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> wilcoxon_tests(results)["p_holm"].tolist()
    [1.0]
    """
    return Comparison(results, metric).wilcoxon.set_index(PAIR)


def friedman_test(results: xr.Dataset, *, metric: str = "accuracy") -> FriedmanResult:
    """Rank the methods on each dataset, and test whether their mean ranks differ.

    Ranks need a table without gaps. If folds failed or are pending, the datasets or methods concerned are
    left out, whichever keeps more comparisons.

    Parameters
    ----------
    results, metric
        As for `score_table`.

    Returns
    -------
    FriedmanResult

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> friedman_test(results).datasets
    ('wine',)
    """
    return Comparison(results, metric).friedman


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
        selections = read_selections(upgraded(results), dataset, metric, tolerance)
        enough = {each.method: (each.k, each.score) for each in selections.enough}
        held_against = selections.n_features, selections.score_of_all, selections.tolerance
        rows += [(dataset, method, *enough.get(method, (None, np.nan)), *held_against) for method in methods]
    columns = ["dataset", "method_name", "k", "score", "n_features", "score_of_all", "tolerance"]
    return pd.DataFrame(rows, columns=columns).astype({"k": "Int64"}).set_index(columns[:2])


def chosen_params(results: xr.Dataset) -> pd.DataFrame:
    """Count the folds in which a search, such as ``GridSearchCV``, chose each setting.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.

    Returns
    -------
    pandas.DataFrame
        A row for each ``dataset``, ``k`` (feature sweeps), ``method_name`` and ``chosen_params`` (JSON text).
        ``folds`` of the method's ``n_folds`` chose it; the commonest comes first. Empty without searches.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> chosen_params(sweep_ensembles("iris", ["single"], cv=3, progress=False)).columns.tolist()
    ['dataset', 'method_name', 'chosen_params', 'folds', 'n_folds']
    """
    rows, methods, found = row_index(results).to_frame(index=False), labels(results, "method_name"), []
    texts = read_by_row(upgraded(results), "chosen_params", "fold")
    for row, method in np.argwhere((texts != "").any(-1)):
        counts = Counter(filter(None, texts[row, method]))
        found += [(*rows.iloc[row], methods[method], *each, counts.total()) for each in counts.most_common()]
    return pd.DataFrame(found, columns=[*rows.columns, "method_name", "chosen_params", "folds", "n_folds"])


def setting_text(chosen: str) -> str:
    return ", ".join(f"{name}={value}" for name, value in json.loads(chosen).items())
