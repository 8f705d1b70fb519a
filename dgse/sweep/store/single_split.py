"""The variables of a dataset that has one fold, whose methods can only be compared row by row."""

from collections.abc import Container
from typing import Any

import numpy as np
import xarray as xr

from dgse.sweep.store.database import Manifest, Store

MAX_VALUES = 50_000_000
EPS = np.finfo(np.float64).eps


def add_test_rows(grid: xr.Dataset, done: Container[Any], manifest: Manifest, store: Store) -> None:
    datasets, dims = manifest["datasets"], grid["status"].dims[:-1]
    sizes = {index: data["folds"][0][2] for index, data in enumerate(datasets) if len(data["folds"]) == 1}
    shape = (*grid["status"].shape[:-1], max(sizes.values(), default=0))
    if not 0 < np.prod(shape) <= MAX_VALUES:
        return
    truth, groups = np.full((2, len(datasets), shape[-1]), -1, dtype=np.int32)
    predicted, losses = np.full(shape, -1, dtype=np.int32), np.full(shape, np.nan, dtype=np.float32)
    ks = manifest["specification"].get("k")
    for dataset, method, k, _, *fingerprints in manifest["cells"]:
        place = (dataset, method) if k is None else (dataset, method, ks.index(k))
        if dataset not in sizes or (*place, 0) not in done:
            continue
        stored = (store.rows(key, len(datasets[dataset]["classes"])) for key in fingerprints)
        (_, answers, labels), chances = next(rows for rows in stored if rows[0] is not None)
        if (labels >= 0).all():  # the first release kept no labels
            n_rows = sizes[dataset]
            truth[dataset, :n_rows], predicted[place][:n_rows] = labels, answers
            groups[dataset, :n_rows] = datasets[dataset].get("test_groups", range(n_rows))
            if chances is not None:
                losses[place][:n_rows] = -np.log(chances[np.arange(n_rows), labels].clip(EPS, 1 - EPS))
    grid["row_truth"], grid["row_group"] = ((("dataset", "test_row"), each) for each in (truth, groups))
    grid["row_prediction"], grid["row_loss"] = (((*dims, "test_row"), each) for each in (predicted, losses))
