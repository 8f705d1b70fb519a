"""Refuse tables that cannot be classified, and doubt their labels."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dgse.data.findings import Finding
from dgse.data.labels import blank_rows, doubts_about_labels
from dgse.data.table import Table
from dgse.support.messages import listed, option

_IMBALANCE_RATIO = 10
_IMBALANCE_SHARE = 0.8


def check_values(table: Table, place: Callable[[int], str], *, to_train: bool = True) -> None:
    """Refuse an empty table, blank labels or groups, infinities and, to train on, a single class."""
    if len(table.y) == 0:
        raise ValueError("the table has no rows.")
    if table.X.shape[1] == 0:
        raise ValueError("the table has no feature columns.")
    for role, values in ((f"the label ({_target(table)})", table.y), ("the group", table.groups)):
        if values is not None and len(rows := np.flatnonzero(blank_rows(values))):
            others = f" and in {len(rows) - 1} more" if len(rows) > 1 else ""
            skip = f", as {option('skip_unlabelled', True)} does" if values is table.y else ""
            raise ValueError(
                f"{role} is blank or missing in {place(rows[0])}{others}. Fill it in or remove the row{skip}."
            )
    if to_train and (table.y == table.y[0]).all():
        raise ValueError(
            f"{_target(table)} has a single class, {str(table.y[0])!r}; at least two are needed. "
            f"If the labels are in another column, name it with {option('target', 'COLUMN')}."
        )
    _check_finite(table.X, place)


def _check_finite(X: pd.DataFrame, place: Callable[[int], str]) -> None:
    """Refuse infinities, naming the first."""
    floats = X.select_dtypes("floating")
    infinite = np.isinf(floats.to_numpy(dtype=float, na_value=np.nan))
    for position in np.flatnonzero(infinite.any(axis=0)):
        name, row = floats.columns[position], int(infinite[:, position].argmax())
        raise ValueError(
            f"column {name!r} is infinite in {place(row)}. Put a number there or leave it blank."
        )


def check_target_is_categorical(table: Table) -> None:
    """Refuse a target that looks like a measurement or a row's name."""
    classes = pd.Series(pd.unique(table.y)).astype(str)
    numbers = pd.to_numeric(classes.str.replace(",", "."), errors="coerce")
    n_classes, n_rows = len(classes), len(table.y)
    if numbers.notna().mean() < 0.9:
        suspect, looks = n_classes > max(20, 0.9 * n_rows), "like an id"
    elif (numbers.dropna() % 1 != 0).any():
        suspect, looks = n_classes > min(20, max(4, n_rows / 2)), "continuous"
    else:
        suspect, looks = n_classes > min(1000, max(20, n_rows / 3)), "continuous"
    if suspect:
        insist = f", or insist with {option('categorical', table.target)}" if table.source else ""
        raise ValueError(
            f"{_target(table)} looks {looks}: {n_classes} different values in {n_rows} rows "
            f"({listed(classes[:3])}, ...). dgse predicts classes. Name the class column with "
            f"{option('target', 'COLUMN')}, or bin the values{insist}."
        )


def label_findings(table: Table, likely_gaps: list[str]) -> list[Finding]:
    return [Finding.doubt("labels", doubt) for doubt in doubts_about_labels(table.y, likely_gaps)]


def imbalance_findings(table: Table) -> list[Finding]:
    """Tell of classes so unequal that accuracy hides the small ones."""
    targets, classes = pd.factorize(table.y)
    counts = np.bincount(targets)
    largest, smallest = counts.argmax(), counts.argmin()
    share = counts[largest] / len(targets)
    if counts[largest] < _IMBALANCE_RATIO * counts[smallest] and share < _IMBALANCE_SHARE:
        return []
    message = (
        f"The classes{'' if table.target is None else f' of {table.target!r}'} are imbalanced: "
        f"{listed([classes[largest]])} has {counts[largest]:,} rows ({share:.0%}) and "
        f"{listed([classes[smallest]])} has {counts[smallest]:,}, so accuracy says little about the "
        f"small ones. If they matter, judge by {option('metric', 'balanced_accuracy')}, and give a sweep "
        f"or a fit {option('class_weight', 'balanced')}."
    )
    return [Finding("imbalance", (), None, message)]


def _target(table: Table) -> str:
    return "the target" if table.target is None else f"the target {table.target!r}"
