"""Find what is saved along with a table but is not data: a row index, repeats of the header, totals."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.values.column import spell, tidy
from dgse.data.values.numerals import is_word
from dgse.support.messages import counted, listed, option

# What pandas, polars, readr, Arrow and Dask call an index that had no name.
_INDEX_NAME = re.compile(r"|Unnamed: \d+(\.\d+)*|\.\.\.1|__index_level_\d+__|__null_dask_index__|row\.?names")
_TOTAL = re.compile(r"((?P<total>(grand )?totals?|sum)|average|mean):?", re.IGNORECASE)
_RESET_INDEX_NAME = re.compile(r"index|level_\d")


def index_candidates(names: Sequence[str]) -> list[int]:
    """The columns that may be a row index, given names as written, with "" for none."""
    leading = next((i for i, name in enumerate(names) if not _may_name_index(name)), len(names))
    # pandas heads its first column "Unnamed: 0" on reading, and later programs may move that.
    marked = [i for i, name in enumerate(names) if re.match(r"Unnamed: 0|__.*index.*__$", name)]
    return sorted({*range(leading if leading < len(names) else 0), *marked})


def holds_row_index(column: pd.Series, name: str) -> bool:
    """Whether a candidate holds row numbers or row names, rather than a feature that lacks a heading."""
    head = column.iloc[:5000]
    if name.startswith("__"):
        return True
    if head.isna().any():
        return False
    numbers = pd.to_numeric(head.astype(str), errors="coerce")
    are_whole = bool((numbers % 1 == 0).all() and (numbers >= 0).all())
    if _RESET_INDEX_NAME.fullmatch(name):
        return are_whole and head.is_unique
    # Row numbers repeat where tables were joined, and from one Dask partition to the next.
    return are_whole or (numbers.isna().any() and head.nunique() > 0.9 * len(head))


def index_note(names: Sequence[str]) -> str:
    named = f" {listed(filter(None, names))}" if any(names) else ""
    return f"left out the row index{named}, which {option('keep_index', True)} keeps"


def header_rows(frame: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Mark the rows that repeat the header, as they do in files that were joined end to end."""
    texts = [i for i, dtype in enumerate(frame.dtypes) if not is_numeric_dtype(dtype) and is_word(names[i])]
    marked = np.zeros(len(frame), dtype=bool)
    if not texts or frame.shape[1] < 2:
        return marked
    spellings = {i: [names[i], f"{names[i]} ", f"\ufeff{names[i]}"] for i in texts}
    rows = np.flatnonzero(frame.iloc[:, texts[-1]].astype(object).isin(spellings[texts[-1]]))
    for i, name in enumerate(names):
        if not len(rows):
            return marked
        rows = rows[[_repeats(cell, name) for cell in frame.iloc[rows, i]]]
    marked[rows] = True
    # A header could equal a row of data, but then its words would turn up in other rows too.
    return marked & any(not frame.iloc[~marked, i].isin(spellings[i]).any() for i in texts)


def total_cell(frame: pd.DataFrame, row: int) -> tuple[int, str] | None:
    """The position and text of a word such as Total, if it heads the row or is its only word."""
    filled = [(position, cell) for position, cell in enumerate(frame.iloc[row]) if pd.isna(cell) is not True]
    words = [(position, cell) for position, cell in filled if is_word(spell(cell).strip())]
    if not words or not (found := _TOTAL.fullmatch(spell(words[0][1]).strip())):
        return None
    # After numbers, "average" is more likely a grade.
    return words[0] if words[0][0] == filled[0][0] or (len(words) == 1 and found["total"]) else None


def count_cells(frame: pd.DataFrame, text: str) -> int:
    return int(frame.isin([text]).sum().sum())


def ends_in_total(frame: pd.DataFrame, labels: np.ndarray) -> bool:
    """Whether the last row is a spreadsheet's summary, with a word such as Total and no class of its own."""
    if (total := total_cell(frame, -1)) is None or count_cells(frame.iloc[:-1], total[1]):
        return False
    return labels[-1] is None or not (labels[:-1] == labels[-1]).any()


def skipped_notes(n_headers: int, n_unlabelled: int = 0) -> Iterator[str]:
    if n_headers:
        yield f"skipped {counted(n_headers, 'repeat')} of the header"
    if n_unlabelled:
        yield f"skipped {counted(n_unlabelled, 'row')} without a label"


def _may_name_index(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name) or _RESET_INDEX_NAME.fullmatch(name))


def _repeats(cell: object, name: str) -> bool:
    text = "" if pd.isna(cell) is True else tidy(spell(cell).removeprefix("\ufeff")).strip('"')
    return text == tidy(name) or (not text and name.startswith("Unnamed: "))
