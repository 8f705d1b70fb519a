"""Convert columns of written numbers, with one decimal mark for the whole table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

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
        own = usual_unit(self.column.sample)
        self.unit = own if self.unit is None else self.unit
        self._written_unit = self.unit if own else ""
        self._stored: dict[int, float] = {}  # Cells that were numbers already.
        self.written: dict[int, str] = {}
        for code, cell in self.column.filled.items():
            value = self.column.values[code]
            if not isinstance(value, str) and is_number(cell):
                self._stored[code] = value
            elif number := number_in(cell, self._written_unit) or TRUTH.get(cell.lower()):
                self.written[code] = number
            else:
                raise self._unreadable(cell)

    def read(self, decimal: str) -> np.ndarray:
        numbers = np.full(len(self.column.cells), np.nan)
        for code, written in self.written.items():
            if (number := plain(written, decimal)) is None:
                raise ValueError(
                    f"{self.cite(written)}, which is not a number with the decimal mark {decimal!r}."
                )
            numbers[code] = float(number)
        if self._written_unit == "%":
            numbers /= 100  # As a spreadsheet stores it.
        numbers[list(self._stored)] = list(self._stored.values())
        return self.column.spread(numbers, np.nan)

    def cite(self, number: str) -> str:
        return self.column.cite(next(self.column.cells[c] for c, n in self.written.items() if n == number))

    def doubtful(self, *, expects_comma: bool, points_may_group: bool) -> str | None:
        """A number whose value hangs on a decimal mark that nothing shows."""
        numbers = self.written.values()
        # 1.234 beside 987 is how thousands look; 1.234 beside 5.678 is how rounded decimals look.
        may_group = points_may_group or is_currency(self._written_unit)
        doubts_points = expects_comma or (may_group and any(map(str.isdecimal, numbers)))
        doubts_commas = expects_comma or self._written_unit not in ("$", "US$", "£", "¥", "₹")
        ambiguous = filter(is_ambiguous, numbers)
        return next((n for n in ambiguous if (doubts_commas if "," in n else doubts_points)), None)

    def _unreadable(self, cell: str) -> ValueError:
        amount = split_amount(cell)
        expected = f"a number in {self.unit!r}" if self.unit and amount else "a number"
        return self.column.unreadable(cell, expected, may_be_text=self._may_be_text)


def settle_decimal(
    columns: list[WrittenNumbers],
    decimal: str | None,
    *,
    expects_comma: bool,
    points_may_group: bool,
    fallback: str | None,
) -> str | None:
    """Find the decimal mark, given the one that the parsed columns showed, or else take `fallback`."""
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
    decimal = decimal or fallback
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


def read_seconds(column: Column, *, may_be_text: bool) -> np.ndarray:
    """Convert a column of durations or times of day."""
    if doubtful := doubtful_clock(list(column.filled.values())):
        raise ValueError(
            f"{column.cite(doubtful)}, which could be hours or minutes. Write all its times as h:mm:ss."
        )
    seconds = np.full(len(column.cells), np.nan)
    for code, cell in column.filled.items():
        found = pd.Timedelta(column.values[code]).total_seconds() if column.is_elapsed(code) else None
        if found is None and (found := duration_seconds(cell)) is None:
            raise column.unreadable(cell, "a time or duration", may_be_text=may_be_text)
        seconds[code] = found
    return column.spread(seconds, np.nan)


def in_time_unit(seconds: np.ndarray, unit: str | None) -> tuple[np.ndarray, str]:
    """Express seconds in the training table's unit, else in days if they are whole ones, as "3 days" is."""
    if unit is None:
        unit = "s" if np.nan_to_num(seconds % 86_400).any() else "day"
    return seconds / (seconds_in(unit) or 1), unit
