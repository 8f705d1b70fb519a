"""The feature selection step of a cell, on training rows only."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.engine.context import task
from dgse.selection.base import BaseClusterSelector, fit_measured, measure_features
from dgse.selection.columns import ColumnSelector, choose_columns
from dgse.selection.counts import AUTO, with_count
from dgse.sweep.spec.cells import Cell
from dgse.sweep.spec.methods import Method
from dgse.sweep.work.folds import Fold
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
    selector, rows = workload.methods[method].unpack().selector, workload.fold(fold, method)
    started = perf_counter()
    return Measured(measure_features(selector, rows.candidates), perf_counter() - started)


def select_features(
    workload: Workload, cell: Cell, method: Method, fold: Fold, measured: Measured | None
) -> tuple[Fold, Any]:
    """Return the fold cut down to k features, and the selector that chose among its candidates."""
    if method.selector is None:
        return fold, None
    geometry = measured.geometry if measured else None
    if cell.k == AUTO or fold.sources is not None:
        whole = ColumnSelector(
            method.selector,
            cell.k,
            sources=fold.sources,
            classifier=method.classifier,
            scoring=workload.auto_scoring,
            weights=workload.class_weights[cell.method],
        )
        choose_columns(whole, fold.X_train, fold.y_train, fold.groups, geometry)
        return _narrowed(fold, whole), whole.selector_
    # A category that is missing from the training rows leaves this fold narrower than the dataset.
    selector = with_count(method.selector, min(cell.k, fold.X_train.shape[1]))
    if geometry is None:
        return fold.transformed(selector), selector
    return _narrowed(fold, fit_measured(selector, geometry, fold.X_train, fold.y_train)), selector


def describe_selection(workload: Workload, cell: Cell, fold: Fold, selector: Any) -> dict[str, Any]:
    """What the cell's summary says of the features. Clusters are long, so only the first fold has them."""
    data = workload.data
    is_encoded = (data.has_text or data.has_missing) and not workload.whole_columns
    names = fold.names if is_encoded else data.features
    if selector is None:
        return {"selected": names}
    if isinstance(selector, Pipeline):  # what it keeps need not be among the table's features
        known_names = getattr(selector, "feature_names_in_", names)
        return {"selected": selector.get_feature_names_out(known_names).tolist()}
    kept = np.flatnonzero(selector.get_support())
    facts: dict[str, Any] = {"selected": [names[position] for position in kept]}
    stand_ins = fold.likeness.stand_ins(kept, names)
    facts["stand_ins"] = {name: others for name, others in stand_ins.items() if others}
    if cell.fold == 0 and isinstance(selector, BaseClusterSelector):
        facts["clusters"] = {}
        for position in kept:
            members = np.flatnonzero(selector.labels_ == selector.labels_[position])
            correlations = fold.likeness.between(position, members).round(3).tolist()
            facts["clusters"][names[position]] = {
                names[member]: correlation for member, correlation in zip(members, correlations, strict=True)
            }
    return facts


def _narrowed(fold: Fold, selector: Any) -> Fold:
    train, test = selector.transform(fold.X_train), selector.transform(fold.X_test)
    return replace(fold, X_train=train, X_test=test, own_names=None, sources=None)
