"""A dataset's scores against ensemble size, and against the number of features."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dgse.report.plots.canvas import add_legend, axes_or_new, label, method_style, score_label, tidy
from dgse.report.statistics.grid import choose, is_feature_sweep
from dgse.report.statistics.metrics import Metric, find_metric
from dgse.report.statistics.scores import read_curves
from dgse.report.words.phrases import ALL_FEATURES

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MOST_MARKERS = 12


def plot_size_curves(
    results: xr.Dataset, dataset: str | None = None, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot each method's mean score against the number of members.

    A method with one size, such as a single classifier, is a dotted level line. So is one that can
    have none of the sweep's sizes: it is marked at its own.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of an ensemble sweep.
    dataset : str, optional
        Needed if there are several.
    metric : str, default="accuracy"
        Any score of the grid.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> plot_size_curves(results).get_xlabel()
    'Ensemble size'
    """
    if is_feature_sweep(results):
        raise ValueError("A feature sweep has no ensemble sizes. Use plot_k_curves.")
    return _plot(results, dataset, find_metric(results, metric), ax)


def plot_k_curves(
    results: xr.Dataset, dataset: str | None = None, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot each selector's score against k, with the method "all" as a dotted level line.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a feature sweep.
    dataset : str, optional
        Needed if there are several.
    metric : str, default="accuracy"
        Any score of the grid.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from dgse.sweep import sweep_features
    >>> results = sweep_features({"wine": load_wine(return_X_y=True)}, [2, 4], ["anova", "all"], cv=3)
    >>> plot_k_curves(results).get_xlabel()
    'Features selected (k)'
    """
    if not is_feature_sweep(results):
        raise ValueError("An ensemble sweep has no k. Use plot_size_curves.")
    return _plot(results, dataset, find_metric(results, metric), ax)


def _plot(results: xr.Dataset, dataset: str | None, metric: Metric, ax: Axes | None) -> Axes:
    name = choose(results, "dataset", dataset, "dataset")
    curves = read_curves(results, name, metric)
    ax = axes_or_new(ax, 7.5, 4)
    lines = draw_curves(ax, curves, metric)
    notes = [" (no result)" * bool(curves[method].isna().all()) for method in curves]
    add_legend(ax, lines, [label(method) + note for method, note in zip(curves, notes, strict=True)])
    ax.set_title(label(name))
    if not curves.attrs["pooled"]:
        ax.set_ylabel(f"{score_label(metric)}\nmean over folds, not pooled")
    return ax


def draw_curves(ax: Axes, curves: pd.DataFrame, metric: Metric) -> list[Line2D]:
    from matplotlib.ticker import MaxNLocator

    along_k = curves.index.name == "k"
    lines = []
    for position, method in enumerate(curves):
        curve, style = metric.scale * curves[method].dropna(), method_style(position)
        is_level = len(curve) > 0 and (method == ALL_FEATURES if along_k else len(curve) == 1)
        if is_level:
            ax.axhline(curve.iloc[0], color=style["color"], linestyle=":")
        every = -(-len(curve) // MOST_MARKERS) or 1
        lines += ax.plot(
            curve.index,
            curve.to_numpy(),
            linestyle=":" if is_level else "-",
            linewidth=1.4,
            markersize=4,
            markevery=every,
            **style,
        )
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Features selected (k)" if along_k else "Ensemble size", ylabel=score_label(metric))
    tidy(ax)
    return lines
