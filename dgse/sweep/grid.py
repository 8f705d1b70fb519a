"""Lay a store's cells out as an xarray grid."""

import json
from typing import Any

import numpy as np
import xarray as xr

from dgse.sweep.outcome import Summary
from dgse.sweep.scoring import METRICS
from dgse.sweep.store import Store

FORMAT_VERSION = 1

# A cell's place in the grid is (dataset, method, [k,] fold).
Place = tuple[int, ...]


def build_grid(store: Store) -> xr.Dataset:
    manifest: Any = store.manifest()
    specification, datasets = manifest["specification"], manifest["datasets"]
    longest = max((dataset["folds"] for dataset in datasets), key=len)
    axes = {
        "dataset": np.array(specification["datasets"], dtype=str),
        "method_name": np.array(list(specification["methods"]), dtype=str),
        **({"k": np.array(specification["k"])} if manifest["kind"] == "features" else {}),
        "fold": np.arange(len(longest)),
    }
    grid = xr.Dataset(
        coords={**axes, "repeat": ("fold", [repeat for repeat, _, _ in longest])},
        attrs={
            "kind": manifest["kind"],
            "format_version": FORMAT_VERSION,
            "specification": json.dumps(specification),
            "versions": json.dumps(manifest["versions"]),
        },
    )
    done = _add_cells(grid, tuple(axes), manifest, store)
    if manifest["kind"] == "features":
        _add_selections(grid, done, datasets)
    else:
        _add_curves(grid, done, specification["sizes"])
        _add_codes(grid, done)
    _add_datasets(grid, datasets)
    return grid


def _add_cells(grid: xr.Dataset, dims: tuple[str, ...], manifest: Any, store: Store) -> dict[Place, Summary]:
    shape = tuple(grid.sizes[dim] for dim in dims)
    n_classes = max(len(dataset["classes"]) for dataset in manifest["datasets"])
    numbers = np.full((*shape, len(METRICS) + 2), np.nan)
    status, errors = np.full(shape, "skipped"), np.full(shape, "", dtype=object)
    confusion = np.zeros((*shape[:-1], n_classes, n_classes), dtype=np.int64)
    k_position = {k: position for position, k in enumerate(manifest["specification"].get("k", ()))}
    done: dict[Place, Summary] = {}
    for dataset, method, k, fold, fingerprint in manifest["cells"]:
        place = (dataset, method, fold) if k is None else (dataset, method, k_position[k], fold)
        found = store.lookup(fingerprint)
        if found is None:
            status[place] = "pending"
        elif isinstance(found, str):
            status[place], errors[place] = "failed", found
        else:
            status[place], done[place] = "done", found
            numbers[place] = [*found["scores"], found["n_members"], found["fit_seconds"]]
            size = len(found["confusion"])
            confusion[place[:-1]][:size, :size] += found["confusion"]
            found["confusion"] = []  # by far the largest part, with many classes
    for position, name in enumerate([*METRICS, "n_members", "fit_seconds"]):
        grid[name] = dims, numbers[..., position].copy()
    grid["status"], grid["error"] = (dims, status), (dims, errors)
    grid["confusion"] = (*dims[:-1], "true_class", "predicted_class"), confusion
    return done


def _add_curves(grid: xr.Dataset, done: dict[Place, Summary], sizes: list[int] | None) -> None:
    largest = max((size for summary in done.values() for size in summary["sizes"]), default=1)
    axis = np.arange(1, largest + 1) if sizes is None else np.array(sizes)
    n_datasets, n_methods, n_folds = grid["status"].shape
    curves = np.full((len(METRICS), n_datasets, n_methods, len(axis), n_folds), np.nan)
    for (dataset, method, fold), summary in done.items():
        if summary["sizes"]:
            positions = np.searchsorted(axis, summary["sizes"])
            curves[:, dataset, method, :, fold][:, positions] = np.transpose(summary["curve"])
    grid.coords["ensemble_size"] = axis
    for name, curve in zip(METRICS, curves, strict=True):
        grid[f"{name}_by_size"] = ("dataset", "method_name", "ensemble_size", "fold"), curve


def _add_codes(grid: xr.Dataset, done: dict[Place, Summary]) -> None:
    first_folds = {
        place[:2]: summary for place, summary in done.items() if place[-1] == 0 and "code" in summary
    }
    n_members = max((len(summary["code"][0]) for summary in first_folds.values()), default=1)
    n_merges = max((len(summary.get("linkage", [0])) for summary in first_folds.values()), default=1)
    codes = np.zeros((*grid["confusion"].shape[:3], n_members), dtype=np.int64)
    linkages = np.full((*codes.shape[:2], n_merges, 4), np.nan)
    for place, summary in first_folds.items():
        codes[place][: len(summary["code"]), : len(summary["code"][0])] = summary["code"]
        if "linkage" in summary:
            linkages[place][: len(summary["linkage"])] = summary["linkage"]
    grid["code_matrix"] = ("dataset", "method_name", "true_class", "member"), codes
    grid["class_linkage"] = ("dataset", "method_name", "merge", "linkage_field"), linkages


def _add_selections(grid: xr.Dataset, done: dict[Place, Summary], datasets: list[Any]) -> None:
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
    grid["feature_name"] = ("dataset", "feature"), _padded([list(names) for names in positions], "")
    grid["stability"] = grid["status"].dims[:3], stability


def _add_datasets(grid: xr.Dataset, datasets: list[Any]) -> None:
    grid["n_rows"] = "dataset", [data["n_rows"] for data in datasets]
    grid["n_features"] = "dataset", [data["n_features"] for data in datasets]
    grid["n_classes"] = "dataset", [len(data["classes"]) for data in datasets]
    grid["class_label"] = ("dataset", "true_class"), _padded([data["classes"] for data in datasets], "")
    for name, field in (("n_train", 1), ("n_test", 2)):
        grid[name] = (
            ("dataset", "fold"),
            _padded([[fold[field] for fold in data["folds"]] for data in datasets], 0),
        )


def _padded(rows: list[list[Any]], filler: Any) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])
