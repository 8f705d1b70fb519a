"""A sweep's scores and tests as DataFrames, and its verdict as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dgse.report.statistics.comparison import PAIR, Comparison, FriedmanResult
from dgse.report.tables.scores import numeric_scores
from dgse.report.words.verdict import reach_verdict

if TYPE_CHECKING:
    import xarray as xr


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


def corrected_t_tests(results: xr.Dataset, *, metric: str = "accuracy") -> pd.DataFrame:
    """Test every pair of methods within each dataset, with the corrected resampled t-test.

    A feature sweep is averaged over k; pass ``results.sel(k=50)`` to test at one k. On a single split, the
    methods are compared row by row instead.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``dataset``, ``method_name`` and ``rival``, each pair once. ``difference`` is the method's
        mean minus the rival's. ``pooled_difference`` is the same for pooled scores; where there is one, it is
        what is tested, and ``low`` to ``high`` is its 95% interval. ``t`` and ``p_value`` are two-sided, and
        ``p_holm`` is corrected for the pairs of that dataset. ``outcome`` is "win", "tie" or "loss" by
        ``p_holm`` at the 5% level, or "untested" if a fold is missing or there is only one.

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

    A win or loss is a ``p_value`` below 0.05 in :func:`corrected_t_tests`. Holm's correction is not
    applied, so that a pair's record does not depend on which other methods ran.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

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

    It covers the same datasets and methods as :func:`friedman_test`.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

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
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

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


def verdict(results: xr.Dataset, *, metric: str = "accuracy") -> str:
    """Say in plain words which method is better, or why the results cannot tell.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    metric : str, default="accuracy"
        Any score of the grid.

    Returns
    -------
    str
        One paragraph a line.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> "One dataset is too few" in verdict(results)
    True
    """
    return "\n".join(reach_verdict(Comparison(results, metric)).paragraphs())
