"""Refuse tables that cannot be classified, and warn of columns that would flatter the scores."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from dgse.data.encoding import is_text
from dgse.data.labels import blank_rows, doubts_about_labels, likely_gaps
from dgse.data.table import Table
from dgse.support.messages import listed, option

_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_GROUP_WORDS = {"subject", "patient", "participant", "speaker", "user", "person", "customer", "session"}
_NUMBERING_WORDS = {"no", "nr", "num", "number", "code", "name"}
_MIN_ROWS_TO_JUDGE = 10
_HEAD_ROWS = 5000


def check_table(table: Table) -> None:
    """Raise ValueError if a table cannot be classified, and warn about its id-like columns."""
    try:
        check_values(table, lambda row: f"row {row} (counted from 0)")
        # read_table has judged its own tables, knowing the user's options.
        if table.source is None:
            check_target_is_categorical(table)
            warn_about_labels(table, likely_gaps(table.classes))
            warn_about_columns(table)
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None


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
    check_finite(table.X, place)


def check_finite(X: pd.DataFrame, place: Callable[[int], str]) -> None:
    """Refuse infinities, naming the first."""
    for name, column in X.items():
        if is_float_dtype(column.dtype):
            infinite = np.isinf(column.to_numpy(dtype=float, na_value=np.nan))
            if infinite.any():
                raise ValueError(
                    f"column {name!r} is infinite in {place(int(infinite.argmax()))}. "
                    "Put a number there or leave it blank."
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


def warn_about_labels(table: Table, gaps: list[str]) -> None:
    for doubt in doubts_about_labels(table.y, gaps):
        warnings.warn(f"{table.name}: {doubt}", stacklevel=3)


def warn_about_columns(table: Table) -> None:
    """Warn about each feature that seems to name its row or subject."""
    for name, column in table.X.items():
        drop = option("drop", name)
        if str(name) in table.conventions.units:
            continue
        if _names_rows(column):
            advice = f"looks like an id, which can leak the label. Leave it out with {drop}."
        elif _is_named_like_id(name) and column.nunique() > 2:
            advice = f"looks like an id that repeats, which can inflate the scores. Leave it out with {drop}"
            grouping = f", or keep the rows of each id in one fold with {option('groups', name)}."
            advice += grouping if table.groups is None else "."
        else:
            continue
        warnings.warn(f"{table.name}: column {name!r} {advice}", stacklevel=3)


def _target(table: Table) -> str:
    return "the target" if table.target is None else f"the target {table.target!r}"


def _is_named_like_id(name: object) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]
    if len(words) > 1 and words[-1] in _NUMBERING_WORDS:
        words.pop()
    return bool(words) and (words[-1].removesuffix("id") in _GROUP_WORDS or words[-1] in _ID_WORDS)


def _names_rows(column: pd.Series) -> bool:
    head = column.iloc[:_HEAD_ROWS].dropna()
    if len(head) < _MIN_ROWS_TO_JUDGE or column.dtype.kind == "M":
        return False
    if is_text(head):
        return head.nunique() > 0.9 * len(head)
    values = head.to_numpy(dtype=float)
    if not np.isfinite(values).all() or (values % 1).any() or not head.is_unique:
        return False
    # Distinct whole numbers can be measurements, but those are neither sorted nor packed together.
    packed = float(column.max()) - float(column.min()) < 1.5 * len(column)
    ordered = head.is_monotonic_increasing or head.is_monotonic_decreasing
    return packed or ordered or _is_named_like_id(column.name)
