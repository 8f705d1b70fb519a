"""Plots of how a subclass ensemble's code groups the classes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots import canvas
from dgse.report.plots.canvas import axes_or_new, class_axis_length, class_ticks, find_entry
from dgse.report.statistics import classes

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

# A code's symbols are names, not amounts, so they take unordered colours. Symbol 0 is left white.
SYMBOL_COLOURS = ("#8ec1e6", "#f5c26b", "#8fd3b6", "#e8a3c7", "#c3b5e8", "#f0a58a", "#d5d98a", "#bdbdbd")


def plot_code_matrix(
    results: xr.Dataset, dataset: str | None = None, method: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot a subclass ensemble's code in the first fold, up to its first 200 members.

    Classes with the same colour in a column are one class to that member; white ones are left out.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of an ensemble sweep.
    dataset, method : str, optional
        Needed if there are several.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> plot_code_matrix(results, "wine", "subclass_distance").get_xlabel()
    'Member'
    """
    entry, title = find_entry(results, dataset, method)
    code = classes.code_matrix(entry)
    if code.empty:
        raise ValueError(
            f"There is no code of {title}: it is not a subclass ensemble, or its first fold is not done."
        )
    ax = axes_or_new(ax, *np.add(code_size(code), (1.5, 1)))
    draw_code_matrix(ax, code)
    ax.set_title(title)
    return ax


def symbol_colours(code: pd.DataFrame) -> np.ndarray:
    """Give each entry of a code its colour's position: 0 for white, else 1 + a place in SYMBOL_COLOURS."""
    places = code.where(code != 0).rank(method="dense").to_numpy()
    return np.nan_to_num((places - 1) % len(SYMBOL_COLOURS) + 1).astype(int)


def code_size(code: pd.DataFrame) -> tuple[float, float]:
    """The width and height, in inches, that leave room for every class's name."""
    return float(np.clip(0.3 * code.shape[1], 2.5, 10)), class_axis_length(len(code))


def draw_code_matrix(ax: Axes, code: pd.DataFrame) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.ticker import MaxNLocator

    n_classes, n_members = code.shape
    image = to_rgba_array(["white", *SYMBOL_COLOURS])[symbol_colours(code)]
    ax.imshow(
        image, aspect="auto", interpolation="none", extent=(0.5, n_members + 0.5, n_classes - 0.5, -0.5)
    )
    if n_classes <= canvas.MOST_CLASS_TICKS:
        ax.hlines(np.arange(1, n_classes) - 0.5, 0.5, n_members + 0.5, color="white", linewidth=0.5)
        ax.vlines(np.arange(1, n_members) + 0.5, -0.5, n_classes - 0.5, color="white", linewidth=0.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_yticks(**class_ticks(code.index))
    ax.set(xlabel="Member", ylabel="Class")


def plot_dendrogram(
    results: xr.Dataset, dataset: str | None = None, method: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the tree of classes from which a hierarchical code was cut in the first fold.

    Parameters
    ----------
    results, dataset, method, ax
        As for `plot_code_matrix`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> plot_dendrogram(results, "wine", "subclass_distance").get_xlabel()
    'Dissimilarity'
    """
    entry, title = find_entry(results, dataset, method)
    linkage, leaves = classes.class_tree(entry)
    if not len(linkage):
        raise ValueError(
            f"There is no class tree of {title}: its code is not hierarchical, or its first fold is not done."
        )
    ax = axes_or_new(ax, 6, tree_height(len(leaves)) + 0.8)
    draw_dendrogram(ax, linkage, leaves)
    ax.set_title(title)
    return ax


def tree_height(n_leaves: int) -> float:
    return min(0.8 + 0.19 * n_leaves, class_axis_length(n_leaves))


def draw_dendrogram(ax: Axes, linkage: np.ndarray, leaves: list[str]) -> None:
    from scipy.cluster.hierarchy import leaves_list

    # SciPy's dendrogram recurses once a level, which a thousand classes can exhaust.
    order, children = leaves_list(np.array(linkage, dtype=float)), linkage[:, :2].astype(int)
    places, heights = np.argsort(order).tolist(), np.concatenate([np.zeros(len(order)), linkage[:, 2]])
    for first, second in children:
        places.append((places[first] + places[second]) / 2)
    first, second = children.T
    across = [heights[first], linkage[:, 2], linkage[:, 2], heights[second]]
    ax.plot(across, np.take(places, [first, first, second, second]), color=canvas.BLUE, linewidth=1.4)
    ax.set_yticks(**class_ticks([leaves[leaf] for leaf in order]))
    ax.set(xlim=(0, None), ylim=(len(leaves) - 0.5, -0.5), xlabel="Dissimilarity")
    ax.locator_params(axis="x", nbins=4)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
