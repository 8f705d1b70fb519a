"""Columns that name each row."""

import re
import unicodedata

import numpy as np

from dgse.data.audit.duplicates import MOST_REPEATS
from dgse.data.audit.features import Feature, number_values
from dgse.data.audit.names import is_numbered, names_a_person, names_a_row
from dgse.data.audit.state import Audit
from dgse.data.audit.time_order import is_time
from dgse.support.messages import option

_LEAST_ROWS = 10
_DISTINCT = 0.9
# Whole numbers that never tie are counted out, if measurements as close together would tie this often.
_EXPECTED_TIES = 7
_TEXTS_READ = 200
_WORD = re.compile(r"(?<![^\s,;|])[(\"']?[^\W\d_]{2,}(?:['-][^\W\d_]+)*[.:!?)\"']*(?![^\s,;|])")


def leave_out_ids(audit: Audit) -> bool:
    """Say whether there were any."""
    ids = [column for column in audit.judged() if is_id(column, audit)]
    for name in (column.name for column in ids):
        outcome = f"it is left out. To use it, give {option('keep', name)}."
        audit.note("id", (name,), f"Column {name!r} names each row", "left out", outcome)
    if ids:
        audit.leave_out(ids)
    return bool(ids)


def is_id(column: Feature, audit: Audit) -> bool:
    """Whether a column has another value in each record, without being a measurement or free text."""
    rows, sample = audit.rows, audit.sample
    if column.kind == "text":
        return all(map(_are_distinct, map(column.at, (sample, rows)))) and not is_free_text(column, sample)
    glimpse = column.at(sample[:_TEXTS_READ])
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


def is_free_text(column: Feature, sample: np.ndarray) -> bool:
    """Whether most values are phrases or links, whose words can tell the class of a new row."""
    texts = [str(text) for text in column.series.iloc[sample].dropna().iloc[:_TEXTS_READ]]
    is_name = is_numbered(column.name) and names_a_person(column.name)
    return not is_name and sum(map(_is_phrase, texts)) >= 0.4 * len(texts)


def _are_distinct(values: np.ndarray) -> bool:
    filled = values[~np.isnan(values)]
    is_filled = len(filled) >= max(_LEAST_ROWS, len(values) / 2)
    return is_filled and number_values(filled).max() + 1 > _DISTINCT * len(filled)


def _is_phrase(text: str) -> bool:
    if text.startswith(("http://", "https://", "www.")) or len(_WORD.findall(text)) > 1:
        return True
    # Some scripts have no spaces, or write vowels as marks. Their letters have no case.
    return sum(unicodedata.category(letter) == "Lo" for letter in text[:100]) > 4
