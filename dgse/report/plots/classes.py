"""Plots of one method's classes: what it confuses, and how its code groups them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots.canvas import axes_or_new, label
from dgse.report.statistics import classes
from dgse.report.statistics.scores import is_feature_sweep, variable

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

MOST_TICKS = 30
MOST_CLASSES_WITH_COUNTS = 15
# A code's symbols are names, not amounts, so they take unordered colours. Symbol 0 is left white.
SYMBOL_COLOURS = ("#8ec1e6", "#f5c26b", "#8fd3b6", "#e8a3c7", "#c3b5e8", "#f0a58a", "#d5d98a", "#bdbdbd")


def _cell(results: xr.Dataset, dataset: str | None, method: str | None) -> tuple[object, object]:
    return (
        classes.choose(results, "dataset", dataset, "dataset"),
        classes.choose(results, "method_name", method, "method"),
    )


def _class_ticks(names: pd.Index) -> tuple[range, list[str]]:
    places = range(0, len(names), -(-len(names) // MOST_TICKS))
    return places, [label(names[place]) for place in places]


def plot_confusion(
    results: xr.Dataset,
    dataset: str | None = None,
    method: str | None = None,
    *,
    k: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the counts of out-of-fold predictions, shaded by their share of each true class.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep. The counts cover all repeats; the title says if folds are missing.
    dataset, method : str, optional
        Needed if there are several.
    k : int, optional
        Needed if a feature sweep has several.
    ax : matplotlib.axes.Axes, optional
        By default, the axes of a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dgse.sweep import sweep_ensembles
    >>> wine = {"wine": load_wine(return_X_y=True)}
    >>> results = sweep_ensembles(wine, ["single", "subclass_distance"], estimator=GaussianNB(), cv=3)
    >>> plot_confusion(results, "wine", "single").get_title()
    'single on wine'
    """
    dataset_name, method_name = _cell(results, dataset, method)
    title = f"{label(method_name)} on {label(dataset_name)}"
    status = variable(results, "status", "dataset", "method_name", "k")
    status = status.sel(dataset=dataset_name, method_name=method_name)
    chosen_k = None
    if is_feature_sweep(results):
        chosen_k = classes.choose(results, "k", k, "k")
        status, title = status.sel(k=chosen_k), f"{title}, k = {chosen_k}"
    elif k is not None:
        raise ValueError("An ensemble sweep has no k.")
    n_done, n_folds = int((status == "done").sum()), int((status != "skipped").sum())
    if not n_done:
        raise ValueError(f"{method_name!r} has no finished fold on {dataset_name!r}.")
    counts = classes.confusion_counts(results, dataset_name, method_name, chosen_k)
    side = min(8, 3 + 0.3 * len(counts))
    ax = axes_or_new(ax, side, side)
    draw_confusion(ax, counts)
    ax.set_title(title + f" ({n_done} of {n_folds} folds)" * (n_done < n_folds))
    return ax


def draw_confusion(ax: Axes, counts: pd.DataFrame) -> None:
    shares = classes.row_shares(counts)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    if len(counts) <= MOST_CLASSES_WITH_COUNTS:
        for row, column in zip(*np.nonzero(shares), strict=True):
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(
                column,
                row,
                str(counts.iat[row, column]),
                ha="center",
                va="center",
                color=colour,
                size="small",
            )
    ax.set_xticks(*_class_ticks(counts.columns), rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(*_class_ticks(counts.index))
    ax.set(xlabel="Predicted class", ylabel="True class")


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
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dgse.sweep import sweep_ensembles
    >>> wine = {"wine": load_wine(return_X_y=True)}
    >>> results = sweep_ensembles(wine, ["single", "subclass_distance"], estimator=GaussianNB(), cv=3)
    >>> plot_code_matrix(results, "wine", "subclass_distance").get_xlabel()
    'Member'
    """
    dataset_name, method_name = _cell(results, dataset, method)
    code = classes.code_matrix(results, dataset_name, method_name)
    if code.empty:
        raise ValueError(
            f"{method_name!r} has no code on {dataset_name!r}: "
            "it is not a subclass ensemble, or its first fold is not done."
        )
    ax = axes_or_new(ax, min(10, 3 + 0.2 * code.shape[1]), min(7, 1.6 + 0.25 * len(code)))
    draw_code_matrix(ax, code)
    ax.set_title(f"{label(method_name)} on {label(dataset_name)}")
    return ax


def symbol_colours(code: pd.DataFrame) -> np.ndarray:
    """Give each entry of a code its colour's position: 0 for white, else 1 + a place in SYMBOL_COLOURS."""
    places = code.where(code != 0).rank(method="dense").to_numpy()
    return np.nan_to_num((places - 1) % len(SYMBOL_COLOURS) + 1).astype(int)


def draw_code_matrix(ax: Axes, code: pd.DataFrame) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.ticker import MaxNLocator

    n_classes, n_members = code.shape
    image = to_rgba_array(["white", *SYMBOL_COLOURS])[symbol_colours(code)]
    ax.imshow(
        image, aspect="auto", interpolation="none", extent=(0.5, n_members + 0.5, n_classes - 0.5, -0.5)
    )
    if n_classes <= MOST_TICKS:
        ax.hlines(np.arange(1, n_classes) - 0.5, 0.5, n_members + 0.5, color="white")
        ax.vlines(np.arange(1, n_members) + 0.5, -0.5, n_classes - 0.5, color="white", linewidth=0.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_yticks(*_class_ticks(code.index))
    ax.set(xlabel="Member", ylabel="Class")


def plot_dendrogram(
    results: xr.Dataset, dataset: str | None = None, method: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the tree of classes from which a hierarchical code was cut in the first fold.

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
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dgse.sweep import sweep_ensembles
    >>> wine = {"wine": load_wine(return_X_y=True)}
    >>> results = sweep_ensembles(wine, ["single", "subclass_distance"], estimator=GaussianNB(), cv=3)
    >>> plot_dendrogram(results, "wine", "subclass_distance").get_xlabel()
    'Dissimilarity'
    """
    dataset_name, method_name = _cell(results, dataset, method)
    linkage, leaves = classes.class_tree(results, dataset_name, method_name)
    if not len(linkage):
        raise ValueError(
            f"{method_name!r} has no class tree on {dataset_name!r}: "
            "its code is not hierarchical, or its first fold is not done."
        )
    ax = axes_or_new(ax, 6, tree_height(len(leaves)) + 0.8)
    draw_dendrogram(ax, linkage, leaves)
    ax.set_title(f"{label(method_name)} on {label(dataset_name)}")
    return ax


def tree_height(n_leaves: int) -> float:
    return min(16, 0.8 + 0.19 * n_leaves)


def draw_dendrogram(ax: Axes, linkage: np.ndarray, leaves: list[str]) -> None:
    from scipy.cluster.hierarchy import dendrogram

    # SciPy's own drawing imports pyplot, which picks a backend for the whole process.
    tree = dendrogram(linkage, no_plot=True)
    ax.plot(
        np.transpose(tree["dcoord"]), (np.transpose(tree["icoord"]) - 5) / 10, color="#0072b2", linewidth=1.4
    )
    step = -(-len(leaves) // 100)
    ax.set_yticks(range(0, len(leaves), step), [label(leaves[leaf]) for leaf in tree["leaves"][::step]])
    ax.set(xlim=(0, None), ylim=(len(leaves) - 0.5, -0.5), xlabel="Dissimilarity")
    ax.locator_params(axis="x", nbins=4)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
