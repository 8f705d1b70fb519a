"""Plots of which classes a method gets right, which it confuses, and how well it is calibrated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.blocks import Curve
from dgse.report.plots import canvas
from dgse.report.plots.canvas import BLUE, ORANGE, axes_or_new, find_predictions, short_labels
from dgse.report.statistics import classes
from dgse.scores.confusion import calibration_error, confused_pairs, wilson_interval

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

MOST_CLASSES_WITH_COUNTS = 20
MOST_CLASS_ROWS = 25
MOST_PAIRS = 10


def plot_confusion(
    results: xr.Dataset,
    dataset: str | None = None,
    method: str | None = None,
    *,
    k: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the counts of out-of-fold predictions, shaded by their share of each true class.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep. The counts cover all repeats; the title says if folds are missing.
    dataset, method : str, optional
        Needed if there are several.
    k : int or "auto", optional
        Needed if a feature sweep has several.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("iris", ["single"], cv=3, progress=False)
    >>> plot_confusion(results).get_title()
    'single on iris'
    """
    entry, title = find_predictions(results, dataset, method, k)
    counts = classes.confusion_counts(entry)
    side = canvas.class_axis_length(len(counts)) + 1.5
    ax = axes_or_new(ax, side, side)
    draw_confusion(ax, counts)
    ax.set_title(title)
    return ax


def draw_confusion(ax: Axes, counts: pd.DataFrame) -> None:
    """`counts` has a row for each true class and a column for each predicted one, in the same order."""
    from matplotlib.colors import PowerNorm

    shares = classes.row_shares(counts)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    # Mistakes get a colour of their own, on a scale that shows even one row among hundreds.
    mistakes = np.ma.masked_where(np.eye(len(counts)) + (shares == 0), 0.05 + 0.95 * shares)
    ax.imshow(mistakes, cmap="Oranges", norm=PowerNorm(0.5, 0, 1), interpolation="none")
    if len(counts) <= MOST_CLASSES_WITH_COUNTS:
        size = "medium" if len(counts) <= 8 else "small"
        for row, column in zip(*np.nonzero(shares), strict=True):
            colour = "white" if shares[row, column] > (0.6 if row == column else 0.4) else "black"
            ax.text(
                column, row, str(counts.iat[row, column]), ha="center", va="center", color=colour, size=size
            )
        ax.set_xticks(**canvas.class_ticks(counts.columns), rotation=45, ha="right", rotation_mode="anchor")
    else:
        # Faint rules lead the eye from a mistake to its two names.
        rules = np.arange(0, len(counts), 5 * (1 + len(counts) // 200))[1:] - 0.5
        ends = -0.5, len(counts) - 0.5
        ax.hlines(rules, *ends, color="0.85", linewidth=0.5)
        ax.vlines(rules, *ends, color="0.85", linewidth=0.5)
        ax.set_xticks(**canvas.class_ticks(counts.columns), rotation=90)
    ax.set_yticks(**canvas.class_ticks(counts.index))
    ax.set(xlabel="Predicted class", ylabel="True class")


def plot_class_scores(
    results: xr.Dataset,
    dataset: str | None = None,
    method: str | None = None,
    *,
    k: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the precision and recall of each class; of more than 25, those with the lowest F1.

    Parameters
    ----------
    results, dataset, method, k, ax
        As for `plot_confusion`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("iris", ["single"], cv=3, progress=False)
    >>> len(plot_class_scores(results).get_yticks())
    3
    """
    entry, title = find_predictions(results, dataset, method, k)
    scores, axis_label = classes.class_scores(classes.confusion_counts(entry)), "Percent"
    if len(scores) > MOST_CLASS_ROWS:
        axis_label += f" (the weakest {MOST_CLASS_ROWS} of {len(scores):,} classes)"
        scores = weakest(scores, MOST_CLASS_ROWS)
    ax = axes_or_new(ax, 6.5, canvas.rows_height(len(scores)) + 1)
    places, precision, recall = np.arange(len(scores)), 100 * scores["precision"], 100 * scores["recall"]
    ax.hlines(places, precision.fillna(recall), recall, color="0.75", linewidth=1.5)
    ax.plot(recall, places, "o", color=BLUE, markersize=5, label="Recall", zorder=3)
    ax.plot(precision, places, "s", color=ORANGE, markersize=7.5, fillstyle="none", label="Precision")
    for place in places[precision.isna()]:
        ax.text(4, place, "never predicted", va="center", color=ORANGE)
    canvas.name_rows(ax, short_labels(scores.index))
    ax.set(xlim=(-3, 103), xlabel=axis_label)
    canvas.legend_above(ax)
    ax.set_title(title, pad=22)
    return ax


def weakest(by_class: pd.DataFrame, count: int) -> pd.DataFrame:
    """Of the classes that have rows, those with the lowest F1."""
    tested = by_class[by_class["rows"] > 0]
    inverse_f1 = (1 / tested["precision"] + 1 / tested["recall"]).fillna(np.inf).to_numpy()
    return tested.iloc[np.argsort(-inverse_f1, kind="stable")[:count]]


def plot_confused_pairs(
    results: xr.Dataset,
    dataset: str | None = None,
    method: str | None = None,
    *,
    k: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the ten pairs of classes with the most mistakes between them, in each direction.

    Parameters
    ----------
    results, dataset, method, k, ax
        As for `plot_confusion`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("iris", ["single"], cv=3, progress=False)
    >>> plot_confused_pairs(results).get_xlabel()
    'Mistakes'
    """
    from matplotlib.ticker import MaxNLocator

    entry, title = find_predictions(results, dataset, method, k)
    pairs = confused_pairs(classes.confusion_counts(entry), MOST_PAIRS)
    ax = axes_or_new(ax, 7, 1.5 + 0.38 * len(pairs))
    names = short_labels(pairs[["first", "second"]].to_numpy().ravel())
    canvas.name_rows(
        ax, [f"A: {one}\nB: {other}" for one, other in zip(names[::2], names[1::2], strict=True)]
    )
    ax.set_title(title, pad=22)
    ax.set_xlabel("Mistakes")
    if pairs.empty:
        ax.text(0.5, 0.5, "No mistakes", ha="center", va="center", transform=ax.transAxes)
        return ax
    places, forth, back = np.arange(len(pairs)), pairs["first_as_second"], pairs["second_as_first"]
    ax.barh(places, forth, 0.6, color=ORANGE, label="A taken for B")
    bars = ax.barh(places, back, 0.6, left=forth, color="#f2c29d", label="B taken for A")
    ax.bar_label(bars, [f"{count:,}" for count in pairs["mistakes"]], padding=3)
    ax.set_xlim(0, 1.12 * pairs["mistakes"].max())
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    canvas.legend_above(ax)
    return ax


def plot_calibration(
    results: xr.Dataset,
    dataset: str | None = None,
    method: str | None = None,
    *,
    k: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how often the predicted class is right, against its probability: a reliability diagram.

    Points under the diagonal are overconfident. Bars at the foot show where the predictions fall.

    Parameters
    ----------
    results, dataset, method, k, ax
        As for `plot_confusion`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("iris", ["single"], cv=3, progress=False)
    >>> plot_calibration(results).get_ylabel()
    'Right (%)'
    """
    entry, title = find_predictions(results, dataset, method, k)
    bins = classes.calibration_bins(entry)
    if bins is None:
        raise ValueError(
            f"There is no calibration of {title}: it gives no probabilities, or none are stored."
        )
    ax, width = axes_or_new(ax, 4.5, 4.5), 100 / len(bins)
    middles, heights = width * (np.arange(len(bins)) + 0.5), 25 * bins[:, 0] / bins[:, 0].max()
    ax.bar(middles, heights, 0.9 * width, color="0.88", label="Predictions (relative)")
    canvas.draw_curve(ax, calibration_curve(bins, int(entry["n_rows"].max())))
    ax.lines[-1].set_label(f"Error {100 * calibration_error(bins):.1f} points")
    ax.legend(loc="best", frameon=False, fontsize="small")
    ax.set_title(title)
    return ax


def calibration_curve(bins: np.ndarray, n_rows: int) -> Curve:
    """`bins` has, for each equal bin of confidence, the predictions, their summed confidence and those right.

    The intervals count `n_rows` in all, however many times the repeats predict each.
    """
    rows, confidence, correct = bins[bins[:, 0] > 0].T
    low, high = wilson_interval(correct / rows, rows / max(1, rows.sum() / n_rows))
    return Curve(
        "Calibration",
        f"Under the diagonal, the method is surer than it should be. Lines are 95% intervals. "
        f"The calibration error is {100 * calibration_error(bins):.1f} points.",
        pd.DataFrame({"x": confidence / rows, "y": correct / rows, "low": low, "high": high}),
        "Probability given to the predicted class (%)",
        "Right (%)",
        has_diagonal=True,
    )
