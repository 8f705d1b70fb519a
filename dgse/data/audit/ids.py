"""Columns that name or count the rows."""

import numpy as np

from dgse.data.audit.duplicates import MOST_REPEATS
from dgse.data.audit.features import Feature, number_values, sizes
from dgse.data.audit.names import names_a_row
from dgse.data.audit.state import Audit
from dgse.data.audit.time_order import is_time, may_order_rows
from dgse.support.messages import option

_LEAST_ROWS = 10
_DISTINCT = 0.9
# Whole numbers that never tie are counted out, if measurements as close together would tie this often.
_EXPECTED_TIES = 7
_GLIMPSE = 200  # rows
_MOST = 0.8
_LONG_RUN = 5  # rows
# At the ends of a class, a bell-shaped measurement takes steps of about four times those in its middle.
_THINNING = 2


def leave_out_ids(audit: Audit) -> bool:
    """Say whether there were any."""
    return _leave_out([column for column in audit.judged() if is_id(column, audit)], "names each row", audit)


def leave_out_counters(audit: Audit) -> bool:
    """Leave out the numbers that tell a row's place in a table whose classes come in runs."""
    counters = [column for column in audit.judged() if _is_counter(column, audit)]
    if len(counters) == audit.features.n_columns:  # Then they are what the table is about.
        return False
    return _leave_out(counters, "counts the rows, which are in runs of one class", audit)


def _leave_out(columns: list[Feature], reason: str, audit: Audit) -> bool:
    for column in columns:
        name = column.name
        outcome = f"it is left out. To use it, give {option('keep', name)}."
        if column.kind == "category":
            outcome += f" If its words tell the class, give {option('text', name)}."
        audit.note("id", (name,), f"Column {name!r} {reason}", "left out", outcome)
    if columns:
        audit.leave_out(columns)
    return bool(columns)


def _is_counter(column: Feature, audit: Audit) -> bool:
    if column.kind not in ("number", "duration"):
        return False
    n_classes = audit.targets.max() + 1
    glimpse = audit.sample[: _GLIMPSE + 20 * n_classes]
    if not column.is_sorted and not _are_clean(_runs(column, glimpse, audit)[1], n_classes):
        return False  # Most columns end here.
    values, runs = _runs(column, audit.rows, audit)
    if len(values) < max(_LEAST_ROWS, len(audit.rows) / 2) or may_order_rows(column, audit):
        return False
    steps, is_clean = np.diff(values), _are_clean(runs, n_classes)
    if not column.is_sorted:  # The table was shuffled since.
        return is_clean and _are_even(steps) and steps.max() < 10 * np.median(steps)
    if np.mean(steps > 0) < _DISTINCT:  # It may tick once in so many rows.
        counts = np.unique(values, return_counts=True)[1][1:-1]
        is_regular = len(counts) >= max(_LEAST_ROWS, 2 * runs.max()) and np.ptp(counts) <= 1
        return is_clean and is_regular
    if _are_even(steps):
        at_random = len(runs) * (1 - sizes(audit.targets).mean() / len(audit.targets))
        return is_clean or runs.max() < at_random / 3
    return is_clean and not _thins_out(steps, runs)


def _are_even(steps: np.ndarray) -> bool:
    return np.mean(np.abs(np.diff(steps)) < steps[1:] / 4) > _MOST


def _thins_out(steps: np.ndarray, runs: np.ndarray) -> bool:
    """Unlike a clock, a sorted measurement is sparse at its ends, or at those of each class."""
    is_within = np.diff(runs) == 0  # A clock may run on between two classes.
    for parts in runs, np.zeros_like(runs):
        places = (np.arange(1, len(parts) + 1) - np.searchsorted(parts, parts)) / sizes(parts)
        is_outer = np.abs(places[:-1] - 0.5) > 0.39
        outer, inner = steps[is_within & is_outer], steps[is_within & ~is_outer]
        if len(outer) and outer.mean() > _THINNING * inner.mean():
            return True
    return False


def _runs(column: Feature, rows: np.ndarray, audit: Audit) -> tuple[np.ndarray, np.ndarray]:
    """The values in order, and for each the number of its run of one class."""
    rows = column.filled(rows)
    rows = rows[np.argsort(column.at(rows), kind="stable")]
    targets = audit.targets[rows]
    return column.at(rows), (np.diff(targets, prepend=targets[:1]) != 0).cumsum()


def _are_clean(runs: np.ndarray, n_classes: int) -> bool:
    """Whether each class has one run, or nearly all runs are long. A measurement blurs where classes meet."""
    lengths = np.bincount(runs)
    is_sorted = len(lengths) == n_classes <= len(runs) / 2
    return is_sorted or (len(lengths) > 1 and float(np.mean(lengths >= _LONG_RUN)) > _MOST)


def is_id(column: Feature, audit: Audit) -> bool:
    """Whether a column has another value in each record, without being a measurement."""
    rows, sample = audit.rows, audit.sample
    if column.kind == "category":
        return all(map(_are_distinct, map(column.at, (sample, rows))))
    glimpse = column.at(sample[:_GLIMPSE])
    if column.kind != "number" or (glimpse % 1 > 0).any() or not _are_distinct(glimpse):
        return False
    if column.name in audit.table.conventions.units or is_time(column):
        return False
    values = column.at(rows)
    if not _are_distinct(values := values[~np.isnan(values)]) or (values % 1).any():
        return False
    if names_a_row(column.name):
        return True
    steps, moves = np.diff(np.sort(values)), np.diff(values)
    if not _are_distinct(column.at()):
        # Without the duplicates any column may look distinct, so only an unbroken count will do.
        return np.mean(steps == 1) > _DISTINCT and len(rows) > len(audit.records) / MOST_REPEATS
    if np.ptp(values) < 1.5 * len(values) and np.mean(steps == 1) > 0.5:
        return True
    if not steps.all():
        return False
    is_sorted = bool((moves > 0).all() or (moves < 0).all())
    is_serial = is_sorted and (np.ptp(steps) == 0 or np.ptp(values) < values.min() / 2)
    return is_serial or len(values) / (2 * steps.mean()) > _EXPECTED_TIES


def _are_distinct(values: np.ndarray) -> bool:
    filled = values[~np.isnan(values)]
    is_filled = len(filled) >= max(_LEAST_ROWS, len(values) / 2)
    return is_filled and number_values(filled).max() + 1 > _DISTINCT * len(filled)
