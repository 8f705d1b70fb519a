"""Convert columns of written numbers, with one decimal mark for the whole table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from dgse.data.values.amounts import is_currency, number_in, split_amount, usual_unit
from dgse.data.values.column import Column
from dgse.data.values.durations import doubtful_clock, duration_seconds, seconds_in
from dgse.data.values.kinds import TRUTH
from dgse.data.values.numerals import decimal_marks_shown, is_ambiguous, is_number, plain
from dgse.support.messages import option


@dataclass
class WrittenNumbers:
    """A column's cells without their unit. `unit` is the training table's, or None if there is none yet."""

    column: Column
    unit: str | None = None

    def __post_init__(self) -> None:
        self._may_be_text = self.unit is None
        self.unit = usual_unit(self.column.sample) if self.unit is None else self.unit
        self.written: dict[int, str] = {}
        self.with_unit: set[int] = set()
        self._stored: dict[int, float] = {}  # Cells that need no decimal mark.
        for code, cell in self.column.filled.items():
            value, is_plain = self.column.values[code], is_number(cell)
            if is_plain and not isinstance(value, str | bytes):
                self._stored[code] = value
            elif is_plain and not (self.unit and self._may_be_text):  # New rows may leave the unit out.
                self.written[code] = cell
            elif number := number_in(cell, self.unit):
                self.written[code] = number
                self.with_unit.add(code)
            else:
                self._read_otherwise(code, cell, self.unit)
        self.has_whole_numbers = any(map(str.isdecimal, self.written.values()))

    def _read_otherwise(self, code: int, cell: str, unit: str) -> None:
        length = None if self._may_be_text else seconds_in(unit)
        if cell.lower() in TRUTH:
            self._stored[code] = float(TRUTH[cell.lower()])
        elif length and (seconds := _seconds(self.column, code)) is not None:
            self._stored[code] = seconds / length
        elif not self._may_be_text and (number := number_in(cell, "")):  # Such as (5) for -5.
            self.written[code] = number
        else:
            expected = f"a number in {unit!r}" if unit and split_amount(cell) else "a number"
            raise self.column.unreadable(cell, expected, may_be_text=self._may_be_text)

    def read(self, decimal: str) -> np.ndarray:
        numbers = [np.nan] * len(self.column.cells)
        for code, written in self.written.items():
            if (number := plain(written, decimal)) is None:
                raise ValueError(
                    f"{self.cite(written)}, which is not a number with the decimal mark {decimal!r}."
                )
            is_percent = self.unit == "%" and code in self.with_unit
            numbers[code] = float(number) / 100 if is_percent else float(number)  # As a spreadsheet has it.
        for code, value in self._stored.items():
            numbers[code] = value
        return self.column.spread(np.array(numbers, dtype=float), np.nan)

    def cite(self, number: str) -> str:
        return self.column.cite(next(self.column.cells[c] for c, n in self.written.items() if n == number))

    def doubtful(self, *, expects_comma: bool, points_may_group: bool) -> str | None:
        """A number whose value hangs on a decimal mark that nothing shows."""
        numbers = self.written.values()
        # 1.234 beside 987 is how thousands look; 1.234 beside 5.678 is how rounded decimals look.
        unit = (self.unit or "") if self.with_unit else ""
        may_group = points_may_group or is_currency(unit)
        doubts_points = expects_comma or (may_group and self.has_whole_numbers)
        doubts_commas = expects_comma or unit not in ("$", "US$", "£", "¥", "₹")
        ambiguous = filter(is_ambiguous, numbers)
        return next((n for n in ambiguous if (doubts_commas if "," in n else doubts_points)), None)


def settle_decimal(
    columns: list[WrittenNumbers],
    decimal: str | None,
    *,
    points_may_group: bool,
    expects_comma: bool = False,
    fallback: Callable[[], str | None] = lambda: None,
) -> str | None:
    """Find the decimal mark, given the one that parsed columns showed, or if it matters ask `fallback`."""
    is_shown_by_plain = decimal is not None
    for numbers in columns:
        for mark, number in decimal_marks_shown(numbers.written.values()).items():
            if decimal not in (None, mark):
                raise ValueError(
                    f"{numbers.cite(number)}, but elsewhere the decimal mark is {decimal!r}. "
                    f"Use one mark throughout, or read the column as text with "
                    f"{option('categorical', numbers.column.name)}."
                )
            decimal, is_shown_by_plain = mark, is_shown_by_plain or not numbers.unit
    if decimal is None and any(is_ambiguous(n) for numbers in columns for n in numbers.written.values()):
        decimal = fallback()
    unsettled = columns if decimal is None else []
    if decimal == "." and points_may_group and not is_shown_by_plain:
        # $7.50 keeps its point in a spreadsheet that writes 2.073 for thousands.
        unsettled = [numbers for numbers in columns if not numbers.unit]
    for numbers in unsettled:
        if doubtful := numbers.doubtful(expects_comma=expects_comma, points_may_group=points_may_group):
            raise ValueError(
                f"{numbers.cite(doubtful)}, where the mark could set off decimals or thousands. "
                f"Name the decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
            )
    return decimal


def read_durations(column: Column) -> tuple[np.ndarray, str]:
    """Convert durations or times of day: to days if all are whole ones, as "3 days" is, else to seconds."""
    refuse_doubtful_clock(column)
    seconds = np.full(len(column.cells), np.nan)
    for code, cell in column.filled.items():
        if (found := _seconds(column, code)) is None:
            raise column.unreadable(cell, "a time or duration", may_be_text=True)
        seconds[code] = found
    unit, length = ("s", 1) if np.nan_to_num(seconds % 86_400).any() else ("day", 86_400)
    return column.spread(seconds / length, np.nan), unit


def refuse_doubtful_clock(column: Column) -> None:
    if doubtful := doubtful_clock(list(column.filled.values())):
        raise ValueError(
            f"{column.cite(doubtful)}, which could be hours or minutes. Write all its times as h:mm:ss."
        )


def marked_numbers(marks: Iterable[str], decimal: str | None) -> list[float]:
    """The marks of a missing value that are numbers, which a column may hold in any spelling."""
    return [float(number) for mark in marks if (number := plain(mark, decimal or "."))]


def _seconds(column: Column, code: int) -> float | None:
    typed = column.elapsed_seconds(code)
    return duration_seconds(column.cells[code]) if typed is None else typed
