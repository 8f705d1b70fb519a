"""Plots that compare methods across datasets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots.canvas import add_legend, axes_or_new, label, method_style, tidy
from dgse.report.statistics.comparison import Comparison, outcomes_for
from dgse.report.statistics.grid import choose, read

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

PAPER_METHODS = ("subclass_equidistant", "pam")


def plot_gain(
    results: xr.Dataset, method: str | None = None, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot one method's gain over each rival, on datasets ordered from most classes to fewest.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep. A feature sweep is averaged over k.
    method : str, optional
        By default "subclass_equidistant" or "pam", else the method with the best mean rank.
    metric : str, default="accuracy"
        Any score of the grid. A positive gain is always better.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> plot_gain(results, "single").get_title()
    'Gain of single over each rival'
    """
    comparison = Comparison(results, metric)
    if len(comparison.methods) < 2:
        raise ValueError("A gain needs two methods, and these results have one.")
    name = str(choose(results, "method_name", method or gain_subject(comparison), "method"))
    ax = axes_or_new(ax, gain_width(comparison) + 2, 4.2)
    lines = draw_gain(ax, comparison, name)
    add_legend(ax, list(lines.values()), [label(rival) for rival in lines])
    ax.set_title(f"Gain of {label(name)} over each rival")
    return ax


def gain_subject(comparison: Comparison) -> str:
    ranked = list(comparison.friedman.mean_ranks.index)
    return next(iter([name for name in PAPER_METHODS if name in ranked] + ranked + comparison.methods))


def gain_width(comparison: Comparison) -> float:
    return float(np.clip(0.7 * len(comparison.overall), 6, 12))


def draw_gain(ax: Axes, comparison: Comparison, method: str) -> dict[str, Line2D]:
    metric = comparison.metric
    n_classes = pd.Series(read(comparison.results, "n_classes", "dataset"), comparison.overall.index)
    n_classes = n_classes.sort_values(ascending=False, kind="stable")
    scores = comparison.overall.loc[n_classes.index]
    places = np.arange(len(scores))
    rivals = [rival for rival in comparison.methods if rival != method]
    lines = {}
    for rival, offset in zip(rivals, np.linspace(-0.42, 0.42, len(rivals) + 2)[1:-1], strict=True):
        gains = (metric.sign * metric.scale * (scores[method] - scores[rival])).to_numpy()
        style = method_style(comparison.methods.index(rival))
        ax.vlines(places + offset, 0, gains, color=style["color"], linewidth=1.5)
        [lines[rival]] = ax.plot(places + offset, gains, linestyle="none", markersize=4.5, **style)
    ax.axhline(0, color="black", linewidth=0.8)
    names = [f"{label(name)} ({count:.0f})" for name, count in n_classes.items()]
    ax.set_xticks(places, names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.6, len(scores) - 0.4), xlabel="Dataset (classes)")
    ax.set_ylabel(f"Gain in {label(metric.title)}" + " (points)" * metric.is_percent)
    tidy(ax)
    return lines


def plot_critical_difference(
    results: xr.Dataset, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot the methods' mean ranks, with a bar joining those that do not differ significantly.

    The bars come from :func:`wilcoxon_tests`, so the diagram agrees with the verdict.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep. A feature sweep is averaged over k.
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
    >>> plot_critical_difference(results).get_xlabel()
    'Mean rank (1 is best)'
    """
    comparison = Comparison(results, metric)
    if len(comparison.friedman.mean_ranks) < 2:
        raise ValueError("Ranks need two methods with full results on the same dataset.")
    ax = axes_or_new(ax, 8, ranks_height(comparison) + 0.5)
    draw_ranks(ax, comparison)
    return ax


def tied_runs(comparison: Comparison) -> list[tuple[int, int]]:
    """Find the longest runs of neighbours in rank, as first and last place, in which no pair differs."""
    ranked = list(comparison.friedman.mean_ranks.index)
    outcomes = [outcomes_for(method, comparison.wilcoxon) for method in ranked]
    runs: list[tuple[int, int]] = []
    for first in range(len(ranked)):
        last = first
        while last + 1 < len(ranked) and all(
            outcomes[last + 1][rival] == "tie" for rival in ranked[first : last + 1]
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def ranks_height(comparison: Comparison) -> float:
    return 0.65 + 0.14 * len(tied_runs(comparison)) + 0.15 * len(comparison.friedman.mean_ranks)


def draw_ranks(ax: Axes, comparison: Comparison) -> None:
    ranks, runs = comparison.friedman.mean_ranks, tied_runs(comparison)
    n_methods = len(ranks)
    n_left, margin = (n_methods + 1) // 2, 0.04 * (n_methods - 1)
    below_bars = 0.5 * len(runs) + 1.3
    # Lines of equal or close rank fan out, so that a bar can cross one and miss the next.
    steps = min(margin / 2, 0.5) * np.arange(n_methods)
    spread = ranks.to_numpy() - steps
    lanes = steps + (np.maximum.accumulate(spread) + np.minimum.accumulate(spread[::-1])[::-1]) / 2
    for place, (method, rank) in enumerate(ranks.items()):
        is_left = place < n_left
        edge = min(1, lanes[0]) - margin if is_left else max(n_methods, lanes[-1]) + margin
        depth = below_bars + (place if is_left else n_methods - 1 - place)
        colour = method_style(comparison.methods.index(method))["color"]
        ax.plot(
            [rank, lanes[place], lanes[place], edge],
            [0, 0.5, depth, depth],
            color=colour,
            linewidth=1.4,
            clip_on=False,
        )
        text = f"{label(method)} ({rank:.2f})"
        offset, side = (-4, "right") if is_left else (4, "left")
        ax.annotate(
            text,
            (edge, depth),
            (offset, 0),
            textcoords="offset points",
            ha=side,
            va="center",
            annotation_clip=False,
        )
    for level, (first, last) in enumerate(runs):
        span = [lanes[first] - steps[1] / 3, lanes[last] + steps[1] / 3]
        ax.plot(
            span, [0.9 + 0.5 * level] * 2, color="black", linewidth=3.5, solid_capstyle="butt", clip_on=False
        )
    ax.set(
        xlim=(1, n_methods), ylim=(below_bars + n_left - 0.5, 0), yticks=[], xlabel="Mean rank (1 is best)"
    )
    ax.set_xticks(range(1, n_methods + 1, 1 + n_methods // 20))
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.spines[["left", "right", "bottom"]].set_visible(False)
