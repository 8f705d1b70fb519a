"""Lay a store's cells out as an xarray grid."""

import json
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np
import xarray as xr

from dgse.scores.confusion import CONFIDENCE_BINS
from dgse.scores.metrics import losses
from dgse.sweep.store.database import Manifest, Place, Store, cells_of
from dgse.sweep.store.layout import CALIBRATION_FIELDS, completed, k_axis
from dgse.sweep.store.pooling import add_pooled
from dgse.sweep.work.outcome import Summary

MAX_VALUES = 50_000_000  # of each variable that holds every prediction
STAND_INS_LISTED = 5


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
        _add_selections(grid, done, datasets)
    else:
        _add_curves(grid, done, manifest)
        _add_codes(grid, done)
    _add_datasets(grid, datasets)
    add_pooled(grid, manifest, store)
    _add_predictions(grid, done, manifest, store)
    return completed(grid)


def _add_cells(
    grid: xr.Dataset, dims: tuple[str, ...], manifest: Manifest, store: Store
) -> dict[Place, Summary]:
    shape = tuple(grid.sizes[dim] for dim in dims)
    n_classes = max(len(dataset["classes"]) for dataset in manifest["datasets"])
    status, errors = np.full(shape, "skipped", dtype=object), np.full(shape, "", dtype=object)
    confusion = np.zeros((*shape[:-1], n_classes, n_classes), dtype=np.int64)
    calibration = np.zeros((*shape[:-1], CONFIDENCE_BINS, 3))
    # In a merged grid, a cell has only the scores that its own sweeps asked for.
    needed = [] if manifest.get("merged") else [score["key"] for score in manifest["scores"].values()]
    done: dict[Place, Summary] = {}
    for place, fingerprints in cells_of(manifest):
        found = (store.lookup(key, needed) for key in fingerprints)
        first, *others = sorted(found, key=lambda each: not isinstance(each, dict))
        if not isinstance(first, dict):
            status[place], errors[place] = "failed" if first else "pending", first or ""
            continue
        status[place], done[place] = "done", first
        first["at_other_sizes"] = [other for other in others if isinstance(other, dict)]
        truth, predicted, counts = first.pop("confusion")  # by far the largest part, with many classes
        confusion[place[:-1]][truth, predicted] += counts
        calibration[place[:-1]] += first.get("calibration", 0)

    def gathered(summaries: dict[Place, Summary], key: str, blank: float | str) -> np.ndarray:
        array = np.full(shape, blank, dtype=object if blank == "" else float)
        for place, summary in summaries.items():
            array[place] = summary.get(key, blank)
        return array

    scores = {place: summary["scores"] for place, summary in done.items()}
    for name, score in manifest["scores"].items():
        grid[name] = dims, gathered(scores, score["key"], np.nan), score["attributes"]
        reasons = (summary.get("score_errors", {}).get(score["key"]) for summary in done.values())
        if reason := next(filter(None, reasons), None):
            grid[name].attrs["error"] = reason
    for name, blank in (
        ("n_members", np.nan),
        ("fit_seconds", np.nan),
        ("chosen_params", ""),
        ("split_id", ""),
    ):
        grid[name] = dims, gathered(done, name, blank)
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
    largest = max((part["sizes"][-1] for _, part in parts), default=1)
    sizes = manifest["specification"]["sizes"]
    grid.coords["ensemble_size"] = axis = np.arange(1, largest + 1) if sizes is None else np.array(sizes)
    n_datasets, n_methods, n_folds = grid["status"].shape
    for name, score in manifest["scores"].items():
        curves = np.full((n_datasets, n_methods, len(axis), n_folds), np.nan)
        for (dataset, method, fold), part in parts:
            if (curve := part["curves"].get(score["key"])) is not None:
                curves[dataset, method, np.searchsorted(axis, part["sizes"]), fold] = curve
        dims = "dataset", "method_name", "ensemble_size", "fold"
        grid[f"{name}_by_size"] = dims, curves, score["attributes"]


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
    grid["class_label"] = ("dataset", "true_class"), _padded([data["classes"] for data in datasets], "")
    grid["audit"] = "dataset", [json.dumps(data["audit"]) if "audit" in data else "" for data in datasets]
    for name, field in (("n_train", 1), ("n_test", 2)):
        counts = [[fold[field] for fold in data["folds"]] for data in datasets]
        grid[name] = ("dataset", "fold"), _padded(counts, 0)


def _add_predictions(grid: xr.Dataset, done: dict[Place, Summary], manifest: Manifest, store: Store) -> None:
    """Each out-of-fold prediction, so that methods can be compared on rows."""
    datasets, dims = manifest["datasets"], grid["status"].dims[:-1]
    # Where each fold's rows start. Without a dataset's groups, its rows would pass for independent.
    starts = {
        index: np.cumsum([0, *(n_test for _, _, n_test in data["folds"])])
        for index, data in enumerate(datasets)
        if "groups" in data
    }
    shape = (*grid["status"].shape[:-1], max((each[-1] for each in starts.values()), default=0))
    if not 0 < np.prod(shape) <= MAX_VALUES:
        return
    numbers, folds, truth, groups = np.full((4, len(datasets), shape[-1]), -1, dtype=np.int32)
    predicted, (loss, confidence) = np.full(shape, -1, np.int32), np.full((2, *shape), np.nan, np.float32)
    for cell, fingerprints in cells_of(manifest):
        dataset, place, fold = cell[0], cell[:-1], cell[-1]
        if dataset not in starts or cell not in done:
            continue
        found = store.first_predictions(fingerprints, datasets[dataset]["classes"])
        assert found is not None
        part = slice(*starts[dataset][fold : fold + 2])
        numbers[dataset, part], folds[dataset, part], truth[dataset, part] = found.rows, fold, found.truth
        predicted[place][part], confidence[place][part] = found.predicted, found.confidence
        loss[place][part] = losses(found.chance_of_truth)
    for dataset in starts:
        own, rows = datasets[dataset]["groups"], numbers[dataset]
        groups[dataset] = rows if own is None else np.where(rows < 0, -1, np.array(own)[rows])
    by_row = {"row_number": numbers, "row_fold": folds, "row_truth": truth, "row_group": groups}
    by_method = {"row_prediction": predicted, "row_loss": loss, "row_confidence": confidence}
    grid.update({name: (("dataset", "test_row"), values) for name, values in by_row.items()})
    grid.update({name: ((*dims, "test_row"), values) for name, values in by_method.items()})


def _add_selections(grid: xr.Dataset, done: dict[Place, Summary], datasets: list[Any]) -> None:
    # A fold's encoder can make a column that the whole table's does not, so positions are added as met.
    positions = [{name: position for position, name in enumerate(data["features"])} for data in datasets]

    def locate(place: Place, names: Iterable[str]) -> list[int]:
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
    grid["feature_name"] = ("dataset", "feature"), _padded([list(names) for names in positions], "")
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


def _stand_ins(shape: tuple[int, ...], done: dict[Place, Summary]) -> np.ndarray:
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


def _padded(rows: list[list[Any]], filler: Any) -> np.ndarray:
    width = max(map(len, rows))
    return np.array([row + [filler] * (width - len(row)) for row in rows])
