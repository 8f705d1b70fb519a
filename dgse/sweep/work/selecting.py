"""The feature selection step of a cell, on training rows only."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.selection.named import with_count
from dgse.selection.selector import fit_measured, measure_features
from dgse.sweep.work.folds import Fold
from dgse.sweep.work.guard import task
from dgse.sweep.work.workload import Workload


@dataclass(frozen=True)
class Measured:
    """The distances between one fold's features, shared by every k and method that would compute the same."""

    geometry: Any
    seconds: float

    def __sizeof__(self) -> int:
        return self.geometry.__sizeof__()


@task
def measure_fold(workload: Workload, method: int, fold: int) -> Measured:
    selector, X = workload.methods[method].unpack().selector, workload.fold(fold, method).X_train
    started = perf_counter()
    return Measured(measure_features(selector, X), perf_counter() - started)


def select_features(
    fold: Fold, selector: Any, k: int, measured: Measured | None
) -> tuple[Fold, dict[str, Any]]:
    """Return the fold cut down to k features, and what the cell's summary says of them."""
    if selector is None:
        return fold, {"selected": fold.names}
    # A category that is missing from the training rows leaves this fold narrower than the dataset.
    selector = with_count(selector, min(k, fold.X_train.shape[1]))
    if measured is None:
        reduced = fold.transformed(selector)
    else:
        fit_measured(selector, measured.geometry, fold.X_train, fold.y_train)
        train, test = selector.transform(fold.X_train), selector.transform(fold.X_test)
        reduced = replace(fold, X_train=train, X_test=test, own_names=None)
    if isinstance(selector, Pipeline):
        names = selector.get_feature_names_out(getattr(selector, "feature_names_in_", fold.names)).tolist()
    else:
        names = np.array(fold.names, dtype=object)[selector.get_support()].tolist()
    return reduced, {"selected": names}
