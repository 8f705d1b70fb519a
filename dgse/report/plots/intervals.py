"""Plot the methods' scores on one dataset, with their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots.canvas import (
    BLUE,
    ORANGE,
    axes_or_new,
    label,
    legend_above,
    name_rows,
    rows_height,
    score_label,
)
from dgse.report.statistics.baseline import find_baseline
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.grid import choose
from dgse.report.statistics.intervals import score_intervals
from dgse.scores.metrics import Metric

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

# A baseline further off than this many times the intervals' span would squash them, so it is only named.
FURTHEST_BASELINE = 2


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
    ax = axes_or_new(ax, 7, rows_height(len(intervals)) + 1)
    draw_intervals(ax, intervals, comparison.metric, baseline=baseline_of(comparison, name))
    ax.set_title(label(name) + f", ensemble size {comparison.size}" * bool(comparison.size), pad=22)
    return ax


def baseline_of(comparison: Comparison, dataset: str) -> float | None:
    found = find_baseline(comparison, dataset) if comparison.metric.has_baseline else None
    return found.to_beat if found else None


def draw_intervals(
    ax: Axes,
    intervals: pd.DataFrame,
    metric: Metric,
    *,
    baseline: float | None = None,
    highlight: str | None = None,
) -> None:
    """`intervals` has a row for each method: `score`, `low` and `high`, unscaled.

    The method to `highlight` is by default the first.
    """
    places, scaled = np.arange(len(intervals)), metric.scale * intervals[["score", "low", "high"]]
    is_marked = intervals.index == (intervals.index[0] if highlight is None else highlight)
    colours = np.where(is_marked, BLUE, "#7a8490").tolist()
    ax.hlines(places, scaled["low"], scaled["high"], color=colours, linewidth=2)
    ax.scatter(scaled["score"], places, color=colours, zorder=3)
    name_rows(ax, [label(name) for name in intervals.index])
    for place, score in enumerate(intervals["score"]):
        weight = "bold" if is_marked[place] else "normal"
        ax.text(
            1.02, place, metric.number(score), va="center", weight=weight, transform=ax.get_yaxis_transform()
        )
        ax.get_yticklabels()[place].set_fontweight(weight)
    if baseline is not None:
        least, most, text = (
            scaled.min(axis=None),
            scaled.max(axis=None),
            f"Baseline: {metric.with_unit(baseline)}",
        )
        reach = FURTHEST_BASELINE * (most - least)
        if least - reach <= metric.scale * baseline <= most + reach:
            ax.axvline(metric.scale * baseline, color=ORANGE, linestyle="--", linewidth=1.2, label=text)
        else:
            ax.plot([], [], "--", color=ORANGE, linewidth=1.2, label=f"{text}, off the scale")
        legend_above(ax)
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel(score_label(metric))
