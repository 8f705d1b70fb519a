"""The feature selection step of a cell, on training rows only."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.selection import PAMSelector
from dgse.selection.selector import fit_measured, measure_features
from dgse.sweep.folds import Fold
from dgse.sweep.guard import task
from dgse.sweep.methods import with_count
from dgse.sweep.workload import Workload


@dataclass(frozen=True)
class Measured:
    """The distances between one fold's features, shared by every k and method that would compute the same."""

    geometry: Any
    seconds: float

    def __sizeof__(self) -> int:
        return self.geometry.__sizeof__()


def measurement_of(selector: Any) -> tuple[str, str] | None:
    """What the selector's distances depend on, if it has any to share."""
    return (repr(selector.metric), repr(selector.standardize)) if type(selector) is PAMSelector else None


@task
def measure_fold(workload: Workload, method: int, fold: int) -> Measured:
    selector, X = workload.methods[method].unpack().selector, workload.fold(fold, method).X_train
    started = perf_counter()
    return Measured(measure_features(selector, X), perf_counter() - started)


def select_features(fold: Fold, selector: Any, k: int, measured: Measured | None) -> tuple[Fold, list[str]]:
    """Return the fold cut down to k features, and their names."""
    if selector is None:
        return fold, fold.names
    # A category that is missing from the training rows leaves this fold narrower than the dataset.
    selector = with_count(selector, min(k, fold.X_train.shape[1]))
    if measured is None:
        reduced = fold.transformed(selector)
    else:
        fit_measured(selector, measured.geometry, fold.X_train, fold.y_train)
        reduced = Fold(selector.transform(fold.X_train), fold.y_train, selector.transform(fold.X_test))
    if isinstance(selector, Pipeline):
        known_names = getattr(selector, "feature_names_in_", fold.names)
        return reduced, selector.get_feature_names_out(known_names).tolist()
    return reduced, [fold.names[position] for position in np.flatnonzero(selector.get_support())]
