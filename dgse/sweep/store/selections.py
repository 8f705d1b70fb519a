"""The variables of a feature sweep's grid."""

from typing import Any

import numpy as np
import xarray as xr

from dgse.sweep.work.outcome import Summary


def add_selections(grid: xr.Dataset, done: dict[Any, Summary], datasets: list[Any]) -> None:
    # A fold's encoder can make a column that the whole table's does not, so positions are added as met.
    positions = [{name: position for position, name in enumerate(data["features"])} for data in datasets]
    chosen = {
        place: [
            positions[place[0]].setdefault(name, len(positions[place[0]])) for name in summary["selected"]
        ]
        for place, summary in done.items()
    }
    selected = np.zeros((*grid["status"].shape, max(map(len, positions))), dtype=bool)
    for place, columns in chosen.items():
        selected[place][columns] = True
    stability = np.full(selected.shape[:3], np.nan)
    for place in np.ndindex(stability.shape):
        folds = selected[place][selected[place].any(axis=1)].astype(np.float32)
        if len(folds) > 1:
            shared = (folds @ folds.T).astype(np.float64)
            either = np.add.outer(shared.diagonal(), shared.diagonal()) - shared
            stability[place] = (shared / either)[np.triu_indices(len(folds), k=1)].mean()
    grid["selected"] = (*grid["status"].dims, "feature"), selected
    grid["feature_name"] = ("dataset", "feature"), padded([list(names) for names in positions], "")
    grid["stability"] = grid["status"].dims[:3], stability


def padded(rows: list[list[Any]], filler: Any) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])
