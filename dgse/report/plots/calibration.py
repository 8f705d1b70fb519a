"""Plot whether a method is right as often as its probabilities say."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dgse.report.plots.canvas import BLUE, axes_or_new
from dgse.report.plots.entries import find_predictions
from dgse.report.statistics import classes
from dgse.scores.confusion import calibration_error, wilson_interval

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes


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
    >>> plot_calibration(results).get_ylabel()
    'Right (%)'
    """
    entry, title = find_predictions(results, dataset, method, k)
    bins = classes.calibration_bins(entry)
    if bins is None:
        raise ValueError(
            f"There is no calibration of {title}: it gives no probabilities, or an older dgse stored it."
        )
    ax = axes_or_new(ax, 4.5, 4.5)
    draw_calibration(ax, bins, n_rows=int(entry["n_rows"].max()))
    ax.set_title(title)
    return ax


def draw_calibration(ax: Axes, bins: np.ndarray, n_rows: int | None = None) -> None:
    """`bins` has, for each equal bin of confidence, the predictions, their summed confidence and those right.

    Give the table's `n_rows` if repeats predict each more than once, so that the intervals count it once.
    """
    width, shares = 100 / len(bins), bins[:, 0] / bins[:, 0].sum()
    ax.bar(
        width * (np.arange(len(bins)) + 0.5),
        25 * shares / shares.max(),
        0.9 * width,
        color="0.88",
        label="Predictions (relative)",
    )
    ax.plot([0, 100], [0, 100], ":", color="0.4", label="Perfectly calibrated")
    rows, confidence, correct = bins[shares > 0].T
    right, repeats = correct / rows, max(1, rows.sum() / (n_rows or np.inf))
    low, high = wilson_interval(right, rows / repeats)
    ax.vlines(100 * confidence / rows, 100 * low, 100 * high, color=BLUE, linewidth=1, alpha=0.5)
    ax.plot(
        100 * confidence / rows,
        100 * right,
        "o",
        color=BLUE,
        markersize=5,
        label=f"Error {100 * calibration_error(bins):.1f} points",
    )
    ax.set(
        xlim=(0, 102),
        ylim=(0, 102),
        xlabel="Probability given to the predicted class (%)",
        ylabel="Right (%)",
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="best", frameon=False, fontsize="small")
