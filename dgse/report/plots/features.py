"""The clusters of features, each beside the feature that was kept from it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dgse.report.plots.canvas import COLOURS, axes_or_new, label
from dgse.report.statistics.features import Clusters, read_clusters, require_feature_sweep
from dgse.report.statistics.grid import choose
from dgse.report.words.phrases import counted

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

MOST_CLUSTERS = 30
MOST_DOTS = 150  # in a row; more would only make the page heavy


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
    clusters = read_clusters(results, name, metric=metric, method=method, k=k)
    if clusters is None:
        raise ValueError(
            f"These results hold no clusters{f' for {method!r}' * (method is not None)}. They come from a "
            "finished method that clusters the features, such as pam, and dgse 1.0 did not store them."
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
        ax.plot(dots, np.full(len(dots), row), "o", color=COLOURS[4], markersize=4, alpha=0.6)
    ax.plot(np.ones(len(shown)), rows, "D", color=COLOURS[5], markersize=5)
    ax.set_yticks(rows, [f"{label(kept)} (+{len(others):,})" for kept, others in shown.items()])
    closest = [label(others.index[0]) if len(others) else "" for others in shown.values()]
    right = ax.secondary_yaxis("right", ylabel="Closest in the cluster")
    right.set_yticks(rows, closest)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(shown) - 0.4, -0.6), ylabel="Kept (+ others)")
    ax.set_xlabel(f"Absolute correlation with the kept feature{_left_out(clusters)}")
    ax.spines["top"].set_visible(False)
    ax.grid(axis="x", alpha=0.3)


def _left_out(clusters: Clusters) -> str:
    n_more = max(0, len(clusters.members) - MOST_CLUSTERS)
    parts = [counted(n_more, "more cluster")] * (n_more > 0)
    parts += [f"{counted(clusters.n_outside, 'feature')} in no kept cluster"] * (clusters.n_outside > 0)
    return f"\nNot shown: {', '.join(parts)}" if parts else ""
