"""The feature selection step, on training rows only."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.data.columns import numbered_repeats
from dgse.engine.context import task
from dgse.selection.base import BaseClusterSelector, fit_measured, measure_features
from dgse.selection.columns import ColumnSelector, choose_columns
from dgse.selection.parameters import AUTO, with_count
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.sweep import Cell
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
    method: Method, k: Any, fold: Fold, columns: list[str], measured: Measured | None = None
) -> tuple[Fold, Any]:
    """Return the fold cut down to k input columns, and the fitted selector."""
    if method.selector is None:
        return fold, None
    geometry = measured.geometry if measured else None
    if k != AUTO and fold.sources is None and fold.X_test is not None:
        # The same choice, without the checks and the record that only a saved model needs.
        selector = with_count(method.selector, k)
        if geometry is None:
            return fold.transformed(selector), selector
        return fold.narrowed(fit_measured(selector, geometry, fold.X_train, fold.y_train)), selector
    names = np.array(numbered_repeats(columns), dtype=object)
    whole = ColumnSelector(
        method.selector,
        k,
        sources=(names if fold.sources is None else names[fold.sources]).tolist(),
        classifier=method.classifier if k == AUTO else None,
        scoring=method.auto_scoring,
        weights=method.class_weight,
        random_state=method.seed,
    )
    if fold.X_test is None:
        whole.fit(fold.X_train, fold.y_train, fold.groups)
    else:
        choose_columns(whole, fold.X_train, fold.y_train, fold.groups, geometry)
    return fold.narrowed(whole), whole


def describe_selection(cell: Cell, fold: Fold, names: list[str], selector: Any) -> dict[str, Any]:
    """What the cell's summary says of the features. Clusters are long, so only the first fold has them."""
    if isinstance(selector, ColumnSelector) and (cell.k == AUTO or fold.sources is not None):
        selector = selector.selector_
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
