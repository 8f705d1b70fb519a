"""Judge from a column's cells what it is meant to hold, even if some cell then proves unreadable."""

import re
from collections.abc import Iterable
from enum import Enum, auto

from dgse.data.values.amounts import FEW_VALUES, are_in_mixed_units, number_in, split_amount, usual_unit
from dgse.data.values.column import Column
from dgse.data.values.dates import is_month_or_quarter, is_unread_date, is_whole_date, resembles_date
from dgse.data.values.durations import clock_seconds, duration_seconds
from dgse.data.values.numerals import is_number
from dgse.support.messages import listed, option

TRUTH = {"true": "1", "false": "0"}
_MOST_CATEGORIES = 100


class Kind(Enum):
    NUMBERS = auto()
    DURATIONS = auto()
    DATES = auto()
    TEXT = auto()


def is_amount_or_date(cell: str) -> bool:
    """Whether a cell is a value like $5, 10:30 or 5 Jan 2024, which is no plain number and hardly a name."""
    if len(cell) > 50 or is_number(cell) or not any(map(str.isdecimal, cell)):
        return False
    return _is_measurement(cell) or is_whole_date(cell) or clock_seconds(cell) is not None


def judge(column: Column, *, stored_as_text: bool) -> Kind:
    """`stored_as_text` says that the column's source has types, and could have held it as numbers."""
    cells = column.sample
    if not cells or all(cell.lower() in TRUTH for cell in cells):
        return Kind.NUMBERS
    if stored_as_text and all(map(str.isdecimal, cells)) and any(re.match(r"0\d", cell) for cell in cells):
        return Kind.TEXT  # Codes, kept as text for the sake of their leading zeros.
    if all(map(is_number, cells)):
        return Kind.NUMBERS
    if not any(char.isdecimal() for cell in cells for char in cell):
        return Kind.TEXT
    if _is_wordy(column):  # Free text may well be a number or a date in some rows.
        return Kind.TEXT
    if column.elapsed_seconds(next(iter(column.filled))) is not None:
        return Kind.DURATIONS
    if _are_dates(column):
        return Kind.DATES
    unit = usual_unit(cells)
    numbers = {cell: number for cell in cells if (number := number_in(cell, unit))}
    timed = column.share(lambda cell: duration_seconds(cell) is not None)
    if timed > 0.9 and timed > column.share(numbers.__contains__):
        return Kind.DURATIONS
    return Kind.NUMBERS if _are_numbers(column, numbers) else Kind.TEXT


def refuse_lost_values(column: Column) -> None:
    """Refuse text that is plainly dates or amounts, and so varied that categories would keep little of it."""
    cells = column.sample
    if len(cells) <= max(FEW_VALUES, min(_MOST_CATEGORIES, cells.total() / 2)):
        return
    if column.share(is_unread_date) > 0.9:
        what, remedy = "dates in a form that cannot be read", "Write them as 2024-01-31 14:30+01:00"
    elif column.share(_is_measurement) > 0.9 and 1 < len(_units_of(cells)) <= FEW_VALUES:
        what, remedy = "amounts in several units", "Use one unit"
    else:
        return
    raise ValueError(
        f"column {column.name!r} holds {what} ({listed(cells, 3)}). {remedy}, leave the column out with "
        f"{option('drop', column.name)}, or read it as text with {option('categorical', column.name)}."
    )


def _units_of(cells: Iterable[str]) -> set[str]:
    return {amount.unit for amount in map(split_amount, cells) if amount}


def doubt_about_text(column: Column) -> str | None:
    """Say so if a column that was judged to be text has much of numbers or dates in it."""
    if not any(char.isdecimal() for cell in column.sample for char in cell) or _are_versions(column):
        return None
    if _is_wordy(column):  # Free text may well mention dates and amounts.
        return None
    accept = f"accept that with {option('categorical', column.name)}"
    if column.share(lambda cell: resembles_date(cell) or duration_seconds(cell) is not None) >= 0.4:
        return (
            f"column {column.name!r} seems to hold dates or times ({listed(column.sample, 3)}), but not "
            "all can be read, so they count as unordered categories. "
            f"Write them as 2024-01-31 14:30, or {accept}."
        )
    unit = usual_unit(column.sample)
    words = {cell: None for cell in column.sample if not number_in(cell, unit)}
    if words and len(column.sample) > FEW_VALUES and column.share(_is_measurement) > 0.9:
        return (
            f"column {column.name!r} seems to hold amounts in several units ({listed(column.sample, 3)}), so "
            f"they count as unordered categories. Use one unit, or {accept}."
        )
    if words and len(column.sample) - len(words) > 3 and column.share(words.__contains__) <= 0.6:
        return (
            f"column {column.name!r} holds numbers beside {listed(words, 3)}, so they count as unordered "
            f"categories. Mark gaps with {option('missing', next(iter(words))[:60])}, or {accept}."
        )
    return None


def _is_wordy(column: Column) -> bool:
    """Whether many different cells have more words than a date has."""
    wordy = {cell for cell in column.sample if len(re.findall(r"[^\W\d_]{3,}", cell[:200])) > 3}
    return len(wordy) > FEW_VALUES and column.share(wordy.__contains__) >= 0.4 > column.share(is_unread_date)


def _is_measurement(cell: str) -> bool:
    amount = split_amount(cell)
    return amount is not None and not amount.could_be_code


def _are_versions(column: Column) -> bool:
    """1.12.10 could be a date, but not beside 1.2.3."""
    cells = column.sample
    return all(re.fullmatch(r"\d\.\d+\.\d+", cell) for cell in cells) and not all(map(is_whole_date, cells))


def _are_dates(column: Column) -> bool:
    if _are_versions(column):
        return False
    # Shorter shapes need more proof: 2011-12 is also a season.
    whole = column.share(is_whole_date)
    return whole > 0.5 or whole + column.share(is_month_or_quarter) > 0.9


def _are_numbers(column: Column, numbers: dict[str, str]) -> bool:
    words = {cell: count for cell, count in column.sample.items() if cell not in numbers}
    if not words or are_in_mixed_units(column.sample):
        return True
    n_words = sum(words.values())
    n_numbers = column.sample.total() - n_words
    if len(numbers) > FEW_VALUES or not all(number.lstrip("+-").isdecimal() for number in numbers.values()):
        return n_numbers >= n_words or len(words) <= min(3, len(numbers) // 2)
    # Levels such as 2, 3, 4 and "5more" are categories, but one odd cell among numbers is a slip.
    are_levels = n_numbers >= 2 * len(numbers) and n_words > max(1, 0.02 * n_numbers)
    return n_numbers > n_words and not are_levels
