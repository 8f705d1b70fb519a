"""The variables of a feature sweep's grid."""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np
import xarray as xr

from dgse.sweep.work.outcome import Summary

STAND_INS_LISTED = 5


def add_selections(grid: xr.Dataset, done: dict[Any, Summary], datasets: list[Any]) -> None:
    # A fold's encoder can make a column that the whole table's does not, so positions are added as met.
    positions = [{name: position for position, name in enumerate(data["features"])} for data in datasets]

    def locate(place: Any, names: Any) -> list[int]:
        known = positions[place[0]]
        return [known.setdefault(name, len(known)) for name in names]

    chosen = {place: locate(place, summary["selected"]) for place, summary in done.items()}
    clusters = [
        (place[:3], locate(place, [kept])[0], locate(place, members), list(members.values()))
        for place, summary in done.items()
        if place[3] == 0
        for kept, members in summary.get("clusters", {}).items()
    ]
    cell, width = grid["status"].dims, max(map(len, positions))
    selected = np.zeros((*grid["status"].shape, width), dtype=bool)
    for place, columns in chosen.items():
        selected[place][columns] = True
    owners = np.full((*selected.shape[:3], width), -1, dtype=np.int32)
    correlations = np.full(owners.shape, np.nan, dtype=np.float32)
    for place, kept, members, values in clusters:
        owners[place][members], correlations[place][members] = kept, values

    grid["selected"] = (*cell, "feature"), selected
    grid["n_selected"] = cell, np.where(grid["status"] == "done", selected.sum(axis=-1), np.nan)
    grid["feature_name"] = ("dataset", "feature"), padded([list(names) for names in positions], "")
    grid["stability"] = cell[:3], _stability(selected)
    grid["stand_ins"] = cell[:3], _stand_ins(selected.shape[:3], done)
    grid["feature_cluster"] = (*cell[:3], "feature"), owners
    grid["cluster_correlation"] = (*cell[:3], "feature"), correlations


def _stability(selected: np.ndarray) -> np.ndarray:
    """The mean Jaccard overlap between two folds' choices."""
    stability = np.full(selected.shape[:3], np.nan)
    for place in np.ndindex(stability.shape):
        folds = selected[place][selected[place].any(axis=1)].astype(np.float32)
        if len(folds) > 1:
            shared = (folds @ folds.T).astype(np.float64)
            either = np.add.outer(shared.diagonal(), shared.diagonal()) - shared
            stability[place] = (shared / either)[np.triu_indices(len(folds), k=1)].mean()
    return stability


def _stand_ins(shape: tuple[int, ...], done: dict[Any, Summary]) -> np.ndarray:
    """As JSON: each kept feature's stand-ins, by their mean correlation in the folds that had them."""
    found: dict[Any, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for place in sorted(done):
        for kept, others in done[place].get("stand_ins", {}).items():
            for other, correlation in others.items():
                found[place[:3]][kept][other].append(correlation)
    texts = np.full(shape, "", dtype=object)
    for place, by_kept in found.items():
        closest = {}
        for kept, others in by_kept.items():
            means = [(other, round(fmean(values), 3)) for other, values in others.items()]
            closest[kept] = dict(sorted(means, key=lambda pair: -pair[1])[:STAND_INS_LISTED])
        texts[place] = json.dumps(closest, ensure_ascii=False)
    return texts


def padded(rows: list[list[Any]], filler: Any) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])
