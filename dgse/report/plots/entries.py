"""Find the dataset, method and k that a plot is asked for, and title it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dgse.report.plots.canvas import label
from dgse.report.statistics import grid
from dgse.report.statistics.classes import confusion_counts
from dgse.report.statistics.scores import is_at_own_size

if TYPE_CHECKING:
    import xarray as xr


def find_entry(
    results: xr.Dataset, dataset: str | None, method: str | None, k: int | str | None = None
) -> tuple[xr.Dataset, str]:
    """Return the grid's slice there, and a title."""
    dataset = grid.choose(results, "dataset", dataset, "dataset")
    method = grid.choose(results, "method_name", method, "method")
    title = f"{label(method)} on {label(dataset)}"
    if grid.is_feature_sweep(results):
        k = grid.choose(results, "k", k, "k")
        title += f", k = {k}"
    elif k is not None:
        raise ValueError("An ensemble sweep has no k.")
    return grid.at(results, dataset=dataset, method_name=method, k=k), title


def find_predictions(
    results: xr.Dataset, dataset: str | None, method: str | None, k: int | str | None
) -> tuple[xr.Dataset, str]:
    """As find_entry, for a plot of out-of-fold predictions. The title says which ones they are."""
    entry, title = find_entry(results, dataset, method, k)
    if not (grid.read_status(entry) == "done").any():
        raise ValueError(f"There is no finished fold of {title}.")
    return entry, title + coverage_note(entry)


def coverage_note(entry: xr.Dataset) -> str:
    """Say where the sums over folds, which no slice changes, are not of the folds or size in hand."""
    status = grid.read_status(entry)
    n_done, n_folds = (status == "done").sum(), (status != "skipped").sum()
    n_tested = np.nansum(grid.read_by_row(entry, "n_test", "fold")[status == "done"])
    notes = []
    if confusion_counts(entry).to_numpy().sum() > n_tested:
        notes.append("all the sweep's folds")
    elif n_done < n_folds:
        notes.append(f"{n_done} of {n_folds} folds")
    if not is_at_own_size(entry).all():
        notes.append("at its full size")
    return f" ({', '.join(notes)})" if notes else ""
