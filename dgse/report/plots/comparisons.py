"""Plots that compare methods, on one dataset or across many."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.report.plots import canvas
from dgse.report.plots.canvas import add_key, axes_or_new, label, method_style, short_labels, tidy
from dgse.report.statistics.baseline import find_baseline
from dgse.report.statistics.comparison import Comparison, outcomes_for
from dgse.report.statistics.grid import choose, read
from dgse.report.statistics.intervals import score_intervals
from dgse.scores.metrics import Metric

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

PAPER_METHODS = ("subclass_equidistant", "pam")


def plot_scores(
    results: xr.Dataset, dataset: str | None = None, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot each method's score with its 95% interval, best first, against the baseline.

    Methods share their folds, so two intervals can overlap although the difference is significant.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep. A selector is shown at its best k.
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
    >>> plot_scores(sweep_ensembles("iris", ["single", "ovo"], cv=3, progress=False)).get_xlabel()
    'Accuracy (%)'
    """
    comparison, name = Comparison(results, metric), choose(results, "dataset", dataset, "dataset")
    intervals = score_intervals(comparison, name)
    if intervals.empty:
        raise ValueError(f"No method has its {comparison.metric.title} for every fold of {name!r}.")
    ax = axes_or_new(ax, 7, canvas.rows_height(len(intervals)) + 1)
    draw_intervals(ax, intervals, comparison.metric, baseline_of(comparison, name))
    ax.set_title(label(name) + (f", ensemble size {comparison.size}" if comparison.size else ""), pad=22)
    return ax


def draw_intervals(ax: Axes, intervals: pd.DataFrame, metric: Metric, baseline: float | None) -> None:
    """`intervals` has a row for each method, the best first, and the columns score, low and high."""
    places, scaled = np.arange(len(intervals)), metric.scale * intervals
    colours = np.where(places == 0, canvas.BLUE, "#7a8490").tolist()
    ax.hlines(places, scaled["low"], scaled["high"], color=colours, linewidth=2)
    ax.scatter(scaled["score"], places, color=colours, zorder=3)
    canvas.name_rows(ax, short_labels(intervals.index))
    for place, score in enumerate(intervals["score"]):
        ax.text(1.02, place, metric.number(score), va="center", transform=ax.get_yaxis_transform())
    if baseline is not None:
        text = f"Baseline: {metric.with_unit(baseline)}"
        if is_on_scale(baseline, intervals):
            ax.axvline(
                metric.scale * baseline, color=canvas.ORANGE, linestyle="--", linewidth=1.2, label=text
            )
        else:
            ax.plot([], [], "--", color=canvas.ORANGE, linewidth=1.2, label=f"{text}, off the scale")
        canvas.legend_above(ax)
    ax.locator_params(axis="x", nbins=6)
    # The margins may pass the end of the score's range, but no tick does.
    least, most = np.clip(ax.get_xlim(), *(metric.scale * np.array(metric.limits))) + np.array([-1e-9, 1e-9])
    ax.set_xticks([tick for tick in ax.get_xticks() if least <= tick <= most])
    ax.set_xlabel(label(metric.heading))


def baseline_of(comparison: Comparison, dataset: str) -> float | None:
    found = find_baseline(comparison, dataset) if comparison.metric.has_baseline else None
    return found.to_beat if found else None


def is_on_scale(baseline: float, intervals: pd.DataFrame) -> bool:
    """A baseline that is further off than twice the intervals' span would squash them."""
    least, most = intervals.min(axis=None), intervals.max(axis=None)
    return least - 2 * (most - least) <= baseline <= most + 2 * (most - least)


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
    draw_gain(ax, comparison, name)
    add_key(ax, {rival: position for position, rival in enumerate(comparison.methods) if rival != name})
    ax.set_title(f"Gain of {label(name)} over each rival")
    return ax


def gain_subject(comparison: Comparison) -> str:
    ranked = list(comparison.friedman.mean_ranks.index)
    return next(iter([name for name in PAPER_METHODS if name in ranked] + ranked + comparison.methods))


def gain_width(comparison: Comparison) -> float:
    return float(np.clip(0.7 * len(comparison.overall), 6, 12))


def draw_gain(ax: Axes, comparison: Comparison, method: str) -> None:
    metric = comparison.metric
    n_classes = pd.Series(read(comparison.results, "n_classes", "dataset"), comparison.overall.index)
    n_classes = n_classes.sort_values(ascending=False, kind="stable")
    scores = comparison.overall.loc[n_classes.index]
    places = np.arange(len(scores))
    rivals = [rival for rival in comparison.methods if rival != method]
    for rival, offset in zip(rivals, np.linspace(-0.42, 0.42, len(rivals) + 2)[1:-1], strict=True):
        gains = (metric.sign * metric.scale * (scores[method] - scores[rival])).to_numpy()
        style = method_style(comparison.methods.index(rival))
        ax.vlines(places + offset, 0, gains, color=style["color"], linewidth=1.5)
        ax.plot(places + offset, gains, linestyle="none", markersize=4.5, **style)
    ax.axhline(0, color="black", linewidth=0.8)
    names = [
        f"{name} ({count:.0f})" for name, count in zip(short_labels(n_classes.index), n_classes, strict=True)
    ]
    ax.set_xticks(places, names, rotation=30, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.6, len(scores) - 0.4), xlabel="Dataset (classes)")
    ax.set_ylabel(f"Gain in {label(metric.title)}" + (" (points)" if metric.is_percent else ""))
    tidy(ax)


def plot_critical_difference(
    results: xr.Dataset, *, metric: str = "accuracy", ax: Axes | None = None
) -> Axes:
    """Plot the methods' mean ranks, with a bar joining those that do not differ significantly.

    The bars come from `wilcoxon_tests`, so the diagram agrees with the verdict.

    Parameters
    ----------
    results, metric, ax
        As for `plot_gain`.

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
    n_methods, names = len(ranks), short_labels(ranks.index)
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
        across, down = [rank, lanes[place], lanes[place], edge], [0, 0.5, depth, depth]
        ax.plot(across, down, color=colour, linewidth=1.4, clip_on=False)
        offset, side = (-4, "right") if is_left else (4, "left")
        beside: dict[str, Any] = {"xytext": (offset, 0), "textcoords": "offset points", "ha": side}
        text = f"{names[place]} ({rank:.2f})"
        ax.annotate(text, (edge, depth), va="center", annotation_clip=False, **beside)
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
