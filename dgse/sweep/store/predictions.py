"""The variables of a grid that hold each out-of-fold prediction, so that methods can be compared on rows."""

from collections.abc import Container

import numpy as np
import xarray as xr

from dgse.scores.metrics import losses
from dgse.sweep.store.database import Manifest, Store

MAX_VALUES = 50_000_000


def add_predictions(
    grid: xr.Dataset, done: Container[tuple[int, ...]], manifest: Manifest, store: Store
) -> None:
    datasets, dims, ks = manifest["datasets"], grid["status"].dims[:-1], manifest["specification"].get("k")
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
    for dataset, method, k, fold, *fingerprints in manifest["cells"]:
        place = (dataset, method) if k is None else (dataset, method, ks.index(k))
        if dataset not in starts or (*place, fold) not in done:
            continue
        found = next(
            filter(None, (store.predictions(key, datasets[dataset]["classes"]) for key in fingerprints))
        )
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
