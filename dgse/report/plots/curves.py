"""A dataset's scores against ensemble size and against k, and the clusters of its features."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots import canvas
from dgse.report.plots.canvas import add_key, axes_or_new, label, method_style, short_labels, tidy
from dgse.report.statistics.features import Clusters, read_clusters, require_feature_sweep
from dgse.report.statistics.grid import choose, is_feature_sweep
from dgse.report.statistics.scores import find_metric, read_curves
from dgse.report.words.phrases import ALL_FEATURES
from dgse.scores.metrics import Metric
from dgse.support.messages import counted
from dgse.sweep.store.migrations import upgraded

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

MOST_MARKERS = 12
MOST_CLUSTERS = 30
MOST_DOTS = 150  # in a row; more would only make the page heavy


def plot_size_curves(
    results: xr.Dataset, dataset: str | None = None, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot each method's score against the number of members.

    A method with one size, such as a single classifier, is a dotted level line. So is one that can
    have none of the sweep's sizes: it is marked at its own.

    Parameters
    ----------
    results, dataset, metric, ax
        As for `plot_scores`.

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
    results, dataset, metric, ax
        As for `plot_scores`.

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
    curves = read_curves(upgraded(results), name, metric)
    ax = axes_or_new(ax, 7.5, 4)
    draw_curves(ax, curves, metric)
    names = [method if curves[method].count() else f"{method} (no result)" for method in curves]
    add_key(ax, {method: position for position, method in enumerate(names)})
    ax.set_title(label(name))
    if not curves.attrs["pooled"]:
        ax.set_ylabel(f"{label(metric.heading)}\nmean over folds, not pooled")
    return ax


def draw_curves(ax: Axes, curves: pd.DataFrame, metric: Metric) -> None:
    from matplotlib.ticker import MaxNLocator

    along_k = curves.index.name == "k"
    for position, method in enumerate(curves):
        curve, style = metric.scale * curves[method].dropna(), method_style(position)
        is_level = len(curve) > 0 and (method == ALL_FEATURES if along_k else len(curve) == 1)
        if is_level:
            ax.axhline(curve.iloc[0], color=style["color"], linestyle=":")
        style |= {"linestyle": ":" if is_level else "-", "markevery": -(-len(curve) // MOST_MARKERS) or 1}
        ax.plot(curve.index, curve.to_numpy(), linewidth=1.4, markersize=4, **style)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Features selected (k)" if along_k else "Ensemble size", ylabel=label(metric.heading))
    tidy(ax)


def plot_feature_clusters(
    results: xr.Dataset,
    dataset: str | None = None,
    *,
    method: str | None = None,
    k: int | str | None = None,
    metric: str = "accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Plot the 30 largest clusters of the first fold, one to a row.

    A row is named after the feature that was kept. Each dot is another feature of its cluster, placed by
    its absolute correlation with the kept one. The closest is named on the right.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a feature sweep.
    dataset : str, optional
        Needed if there are several.
    method : str, optional
        A method that clusters the features.
    k : int or "auto", optional
        By default, `method` and `k` are those with the fewest features that are enough, or else the best.
    metric : str, default="accuracy"
        The score that decides the defaults.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_features
    >>> results = sweep_features(["wine"], 4, ["pam"], cv=3, progress=False)
    >>> len(plot_feature_clusters(results).get_yticks())
    4
    """
    require_feature_sweep(results)
    name = choose(results, "dataset", dataset, "dataset")
    for dim, wanted, argument in (("method_name", method, "method"), ("k", k, "k")):
        if wanted is not None:
            choose(results, dim, wanted, argument)
    clusters = read_clusters(upgraded(results), name, metric=metric, method=method, k=k)
    if clusters is None:
        which = "" if method is None else f" for {method!r}"
        raise ValueError(
            f"These results hold no clusters{which}. They come from a finished method that clusters the "
            "features, such as pam."
        )
    ax = axes_or_new(ax, 9, clusters_height(clusters))
    draw_clusters(ax, clusters)
    ax.set_title(f"{label(name)}: {label(clusters.method)}, k = {clusters.k}, first fold")
    return ax


def clusters_height(clusters: Clusters) -> float:
    return 1.3 + 0.22 * min(len(clusters.members), MOST_CLUSTERS)


def draw_clusters(ax: Axes, clusters: Clusters) -> None:
    shown = dict(list(clusters.members.items())[:MOST_CLUSTERS])
    rows = range(len(shown))
    for row, others in enumerate(shown.values()):
        evenly = np.linspace(0, len(others) - 1, min(len(others), MOST_DOTS)).round().astype(int)
        dots = others.to_numpy()[evenly]
        ax.plot([dots.min(initial=1), 1], [row, row], color="#cccccc", linewidth=1)
        ax.plot(dots, np.full(len(dots), row), "o", color=canvas.BLUE, markersize=4, alpha=0.6)
    ax.plot(np.ones(len(shown)), rows, "D", color=canvas.ORANGE, markersize=5)
    names = short_labels([*shown, *(others.index[0] if len(others) else "" for others in shown.values())])
    ax.set_yticks(
        rows, [f"{name} (+{len(others):,})" for name, others in zip(names, shown.values(), strict=False)]
    )
    right = ax.secondary_yaxis("right", ylabel="Closest in the cluster")
    right.set_yticks(rows, names[len(shown) :])
    ax.set(xlim=(-0.02, 1.02), ylim=(len(shown) - 0.4, -0.6), ylabel="Kept (+ others)")
    ax.set_xlabel(f"Absolute correlation with the kept feature{_left_out(clusters)}")
    ax.spines["top"].set_visible(False)
    ax.grid(axis="x", alpha=0.3)


def _left_out(clusters: Clusters) -> str:
    n_more, parts = len(clusters.members) - MOST_CLUSTERS, []
    if n_more > 0:
        parts.append(counted(n_more, "more cluster"))
    if clusters.n_outside > 0:
        parts.append(f"{counted(clusters.n_outside, 'feature')} in no kept cluster")
    return f"\nNot shown: {', '.join(parts)}" if parts else ""
