"""Lay a store's cells out as an xarray grid."""

import json
from operator import methodcaller
from typing import Any

import numpy as np
import xarray as xr

from dgse.scores.confusion import CONFIDENCE_BINS
from dgse.sweep.store.database import Manifest, Store
from dgse.sweep.store.layout import CALIBRATION_FIELDS, completed, k_axis
from dgse.sweep.store.pooling import add_pooled
from dgse.sweep.store.predictions import add_predictions
from dgse.sweep.store.selections import add_selections, padded
from dgse.sweep.work.outcome import Summary

# A cell's place in the grid is (dataset, method, [k,] fold).
Place = tuple[int, ...]


def build_grid(store: Store, manifest: Manifest) -> xr.Dataset:
    specification, datasets = manifest["specification"], manifest["datasets"]
    longest = max((dataset["folds"] for dataset in datasets), key=len)
    axes = {
        "dataset": np.array(specification["datasets"], dtype=object),
        "method_name": np.array(list(specification["methods"]), dtype=object),
        **({"k": k_axis(specification["k"])} if manifest["kind"] == "features" else {}),
        "fold": np.arange(len(longest)),
    }
    grid = xr.Dataset(
        coords={**axes, "repeat": ("fold", [repeat for repeat, _, _ in longest])},
        attrs={"kind": manifest["kind"]}
        | {key: json.dumps(manifest[key]) for key in ("specification", "versions")},
    )
    done = _add_cells(grid, tuple(axes), manifest, store)
    if manifest["kind"] == "features":
        add_selections(grid, done, datasets)
    else:
        _add_curves(grid, done, manifest)
        _add_codes(grid, done)
    _add_datasets(grid, datasets)
    add_pooled(grid, manifest, store)
    add_predictions(grid, done, manifest, store)
    return completed(grid)


def _add_cells(
    grid: xr.Dataset, dims: tuple[str, ...], manifest: Manifest, store: Store
) -> dict[Place, Summary]:
    shape = tuple(grid.sizes[dim] for dim in dims)
    n_classes = max(len(dataset["classes"]) for dataset in manifest["datasets"])
    status, errors = np.full(shape, "skipped", dtype=object), np.full(shape, "", dtype=object)
    confusion = np.zeros((*shape[:-1], n_classes, n_classes), dtype=np.int64)
    calibration = np.zeros((*shape[:-1], CONFIDENCE_BINS, 3))
    k_position = {k: position for position, k in enumerate(manifest["specification"].get("k", ()))}
    # In a merged grid, a cell has only the scores that its own sweeps asked for.
    needed = [] if manifest.get("merged") else [score["key"] for score in manifest["scores"].values()]
    done: dict[Place, Summary] = {}
    for dataset, method, k, fold, *fingerprints in manifest["cells"]:
        place = (dataset, method, fold) if k is None else (dataset, method, k_position[k], fold)
        first, *others = sorted(
            (store.lookup(key, needed) for key in fingerprints), key=lambda f: type(f) is not dict
        )
        if not isinstance(first, dict):
            status[place], errors[place] = "failed" if first else "pending", first or ""
            continue
        status[place], done[place] = "done", first
        first["at_other_sizes"] = [other for other in others if isinstance(other, dict)]
        truth, predicted, counts = first.pop("confusion")  # by far the largest part, with many classes
        confusion[place[:-1]][truth, predicted] += counts
        calibration[place[:-1]] += first.get("calibration", 0)

    def gathered(values: Any, missing: Any) -> tuple[tuple[str, ...], np.ndarray]:
        array = np.full(shape, missing, dtype=object if missing == "" else float)
        for place, summary in done.items():
            array[place] = values(summary)
        return dims, array

    for name, score in manifest["scores"].items():
        key = score["key"]
        grid[name] = (
            *gathered(lambda found, key=key: found["scores"].get(key, np.nan), np.nan),
            score["attributes"],
        )
        if reason := next(
            (r for found in done.values() if (r := found.get("score_errors", {}).get(key))), None
        ):
            grid[name].attrs["error"] = reason
    for name, missing in {
        "n_members": np.nan,
        "fit_seconds": np.nan,
        "chosen_params": "",
        "split_id": "",
    }.items():
        grid[name] = gathered(methodcaller("get", name, missing), missing)
    grid["status"], grid["error"] = (dims, status), (dims, errors)
    grid["confusion"] = (*dims[:-1], "true_class", "predicted_class"), confusion
    grid.coords["calibration_field"] = CALIBRATION_FIELDS
    grid["calibration"] = (*dims[:-1], "confidence_bin", "calibration_field"), calibration
    return done


def _add_curves(grid: xr.Dataset, done: dict[Place, Summary], manifest: Manifest) -> None:
    parts = [
        (place, part)
        for place, own in done.items()
        for part in (*own["at_other_sizes"], own)
        if part["sizes"]
    ]
    largest, sizes = (
        max((part["sizes"][-1] for _, part in parts), default=1),
        manifest["specification"]["sizes"],
    )
    grid.coords["ensemble_size"] = axis = np.arange(1, largest + 1) if sizes is None else np.array(sizes)
    n_datasets, n_methods, n_folds = grid["status"].shape
    for name, score in manifest["scores"].items():
        curves = np.full((n_datasets, n_methods, len(axis), n_folds), np.nan)
        for (dataset, method, fold), part in parts:
            if score["key"] in part["curves"]:
                curves[dataset, method, np.searchsorted(axis, part["sizes"]), fold] = part["curves"][
                    score["key"]
                ]
        grid[f"{name}_by_size"] = (
            ("dataset", "method_name", "ensemble_size", "fold"),
            curves,
            score["attributes"],
        )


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


def _add_datasets(grid: xr.Dataset, datasets: list[Any]) -> None:
    grid["n_rows"] = "dataset", [data["n_rows"] for data in datasets]
    grid["n_features"] = "dataset", [data["n_features"] for data in datasets]
    grid["n_classes"] = "dataset", [len(data["classes"]) for data in datasets]
    grid["class_label"] = ("dataset", "true_class"), padded([data["classes"] for data in datasets], "")
    grid["audit"] = "dataset", [json.dumps(data["audit"]) if "audit" in data else "" for data in datasets]
    for name, field in (("n_train", 1), ("n_test", 2)):
        grid[name] = (
            ("dataset", "fold"),
            padded([[fold[field] for fold in data["folds"]] for data in datasets], 0),
        )
