"""Dates, with or without a time, in the spellings that people use.

pandas and skrub guess no format with a two-digit year, and take 01/02/2024 for January without a word. So
NumPy parses ISO 8601, pandas a declared format, and the other cells are matched against a list of shapes.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
import pandas as pd

from dgse.data.values.column import Column
from dgse.data.values.durations import clock_seconds
from dgse.support.messages import option

Key = TypeVar("Key")
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_ORDER_OPTIONS = {
    "dmy": option("day_first", True),
    "mdy": "--month-first (day_first=False)",
    "ymd": option("year_first", True),
}
TIME = "datetime64[us]"
_NO_TIME = np.array(["NaT"], dtype=TIME)
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|(?<=\d)T|(?<=[a-z]{3}\d{4}):)"
    r"(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\.?)?|\d\d?\s*[ap]\.?m\.?)"
    r"(\s*(?:Z|UTC|GMT)?\s*(?:[+-]\d\d:?(?:\d\d)?)?)(?=$|\s\d{4}$)",
    re.IGNORECASE,
)
_ISO = re.compile(
    r"(\d{4}-\d\d-\d\d(?:$|[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?))(Z|[+-]\d\d(?::?\d\d)?|)", re.ASCII
)
_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?")
_YEAR, _DAY, _GAP = r"(?P<y>\d{4}|\d\d)", r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"[-/.,\s]"
_RECENT_YEAR = r"(?P<y>(?:19|20)\d\d)"
_THREE_NUMBERS = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_WHOLE_DATES = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        r"(?P<y>\d{4})[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)[.日]?",
        rf"{_DAY}(?: of)?{_GAP}*(?P<m>{_MONTH}){_GAP}*{_YEAR}",
        rf"(?P<m>{_MONTH}){_GAP}*{_DAY}{_GAP}+{_YEAR}",
        rf"(?P<y>\d{{4}}){_GAP}*(?P<m>{_MONTH}){_GAP}*{_DAY}",
    )
]
_MONTHS_AND_QUARTERS = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        rf"{_RECENT_YEAR}(?:[-/]|M)(?P<m>\d\d)",
        rf"(?P<m>\d\d?)[-/]{_RECENT_YEAR}",
        rf"(?P<m>{_MONTH})(?:{_GAP}*(?=\d{{4}})|-| ?'){_YEAR}",
        rf"{_RECENT_YEAR}{_GAP}*(?P<m>{_MONTH}|Q[1-4])",
        rf"(?P<m>Q[1-4]){_GAP}*{_RECENT_YEAR}",
    )
]
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NUMBERS = {name: n for n, name in enumerate(_MONTH_NAMES, 1)} | {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
# Also what is not read: other languages' months, named time zones, weeks, days without a year.
_DATE_LIKE = re.compile(
    rf"(?<![\d.-])(?:\d{{4}}([-/. ])\d\d?\1\d\d?|\d\d?([-/. ])\d\d?\2\d{{4}}|\d\d?:\d\d)(?![\d.-])"
    rf"|^\d\d?{_GAP}+(?:de )?[^\W\d]{{3,10}}{_GAP}+(?:de )?\d{{4}}$"
    rf"|^\d\d?-[^\W\d]{{3,4}}-\d\d$|^\d{{4}}-?W\d\d"
    rf"|^(?:\d\d?{_GAP}*{_MONTH}|{_MONTH}{_GAP}*\d\d?|\d\d/\d\d|(?:19|20)\d\d-\d\d|\d{{8}}T\d{{4,6}}Z?)$",
    re.IGNORECASE,
)
# Those of them that can be nothing else.
_UNREAD_DATE = re.compile(
    rf"(?:[^\W\d]{{2,14}}[.,]* )?\d\d?{_GAP}+(?:de )?[^\W\d]{{3,12}}{_GAP}+(?:de )?{_RECENT_YEAR}"
    r"(?:\D{1,6}\d.{2,16})?"
    r"|(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
    r"[T, ]+\d\d?[:.h]\d\d[\d:.+-]*(?: ?[AP]M)? ?\[?[a-z/_]*\]?"
    r"|\d{4}-?W\d\d(?:-\d)?|\d{8}T\d{4,6}Z?",
    re.IGNORECASE,
)


def is_unread_date(cell: str) -> bool:
    return len(cell) < 70 and bool(_UNREAD_DATE.fullmatch(cell) or is_whole_date(cell))


def resembles_date(cell: str) -> bool:
    return len(cell) < 50 and bool(_DATE_LIKE.search(cell) or is_whole_date(cell))


def is_whole_date(cell: str) -> bool:
    """Whether a cell has a year, a month and a day in some order, be it a day of the calendar or not."""
    day = _split_clock(cell)[0]
    is_unordered = _THREE_NUMBERS.fullmatch(day)
    readings = (
        [_year_month_day(day, order) for order in ORDERS] if is_unordered else [_fields(day, _WHOLE_DATES)]
    )
    return any(found and 1 <= found[1] <= 12 and 1 <= found[2] <= 31 for found in readings)


def is_month_or_quarter(cell: str) -> bool:
    found = _fields(cell, _MONTHS_AND_QUARTERS)
    return found is not None and 1 <= found[1] <= 12


def as_naive_utc(column: pd.Series) -> np.ndarray:
    """Give typed dates one resolution and one time zone."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    return pd.to_datetime(column, utc=True).dt.tz_localize(None).astype(TIME).to_numpy()


@dataclass
class WrittenDates:
    """A column's distinct cells, which can be read with day, month and year in any order."""

    cells: list[str]
    format: str | None = None  # For strptime, if the file declares it.
    near_year: int | None = None  # A two-digit year is the one nearest to this.

    def __post_init__(self) -> None:
        self._known, zones = _read_standard(self.cells, self.format)
        self._others = np.isnat(self._known).nonzero()[0]
        days: dict[str, int] = {}  # Many times share few days.
        day_codes, clocks = [], []
        for i in self._others.tolist():
            day, seconds, zones[i] = _split_clock(self.cells[i])
            day_codes.append(days.setdefault(day, len(days)))
            clocks.append(round(1e6 * seconds))
        self._days, self._day_codes = list(days), day_codes
        self._clocks = np.array(clocks, dtype="timedelta64[us]")
        self.offsets = np.array(list(map(_minutes_ahead, zones)))  # From UTC, or NaN where none is stated.

    def read(self, order: str) -> np.ndarray:
        """The dates by their own clocks, with NaT for each cell that is none in this order."""
        dates = self._known.copy()
        if self._days:
            dates[self._others] = self._read_days(self._days, order)[self._day_codes] + self._clocks
        return dates

    @cached_property
    def unordered(self) -> list[str]:
        """The days that are three numbers with no full year in front."""
        return [day for day in self._days if _THREE_NUMBERS.fullmatch(day)]

    def likely_orders(self) -> list[str]:
        """The orders that read the most days. None are given if the order makes no difference."""
        if not self.unordered:
            return []
        read = {order: self._read_days(self.unordered, order) for order in ORDERS}
        failures = {order: int(np.isnat(days).sum()) for order, days in read.items()}
        best = [order for order in ORDERS if failures[order] == min(failures.values())]
        if failures[best[0]] == len(self.unordered):
            return []
        spans = {order: np.nanmax(read[order]) - np.nanmin(read[order]) for order in best}
        # 15/01/21 could always be 2015. That is taken seriously where it brings the dates closer together.
        if "ymd" in best[1:] and spans["ymd"] >= min(spans[order] for order in best[:-1]):
            best.remove("ymd")
        agree = all(np.array_equal(read[best[0]], read[order], equal_nan=True) for order in best)
        return [] if agree and len(best) > 1 else best

    def _read_days(self, days: Iterable[str], order: str) -> np.ndarray:
        fields = [_year_month_day(day, order) or ("0000", 0, 0) for day in days]
        short = sorted({int(year) for year, _, _ in fields if len(year) == 2})
        first_year = (self.near_year or _middle_year(short)) - 50
        dates = np.full(len(fields), "NaT", dtype=TIME)
        for i, (year, month, day) in enumerate(fields):
            full_year = first_year + (int(year) - first_year) % 100 if len(year) == 2 else int(year)
            with suppress(ValueError):
                dates[i] = date(full_year, month, day)
        return dates


def likely_orders(columns: Mapping[Key, WrittenDates]) -> dict[Key, list[str]]:
    """Each column's likely orders. One that shows none takes the order that the others agree on."""
    likely = {name: dates.likely_orders() for name, dates in columns.items()}
    shown = {orders[0] for orders in likely.values() if len(orders) == 1}
    return {
        name: list(shown) if len(shown) == 1 and shown <= set(orders) else orders
        for name, orders in likely.items()
    }


def read_dates(
    column: Column, dates: WrittenDates, orders: Sequence[str], *, may_be_text: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time by its own clock, and its offset. `dates` holds the column's filled cells."""
    order = orders[0] if orders else "dmy"
    read = dates.read(order)
    for other in orders[1:]:
        for i in np.flatnonzero(read.view(np.int64) != dates.read(other).view(np.int64))[:1]:
            as_text = f", or read the column as text with {option('categorical', column.name)}"
            raise ValueError(
                f"{column.cite(dates.cells[i])}, which could be a date with the "
                f"{' or the '.join(ORDERS[order] for order in orders)}. Say which with "
                f"{' or '.join(_ORDER_OPTIONS[order] for order in orders)}{as_text if may_be_text else ''}."
            )
    for i in np.isnat(read).nonzero()[0][:1]:
        expected = "a date"
        if fitting := next((other for other in ORDERS if not np.isnat(dates.read(other)[i])), None):
            expected = f"a date with the {ORDERS[order]} (or else use {_ORDER_OPTIONS[fitting]})"
        raise column.unreadable(dates.cells[i], expected, may_be_text=may_be_text)
    places = np.full(len(column.cells) + 1, -1)
    places[list(column.filled)] = np.arange(len(read))
    rows = places[column.codes]
    return np.concatenate([read, _NO_TIME])[rows], np.concatenate([dates.offsets, [np.nan]])[rows]


def _read_standard(cells: list[str], declared: str | None) -> tuple[np.ndarray, list[str]]:
    """The times of the cells that are in the declared format or else in ISO 8601, and their zones."""
    if declared:
        parsed = pd.to_datetime(pd.Series(cells), format=declared, errors="coerce")
        return as_naive_utc(parsed).copy(), [""] * len(cells)
    found = [_ISO.fullmatch(cell) or ("", "NaT", "") for cell in cells]
    try:
        times = np.array([parts[1] for parts in found], dtype=TIME)
    except ValueError:  # Some day is not in the calendar. The slower way finds which.
        times = np.full(len(cells), "NaT", dtype=TIME)
    return times, [parts[2] for parts in found]


def _split_clock(cell: str) -> tuple[str, float, str]:
    """Part a cell into its day, the seconds after that day's midnight, and its zone."""
    cell = _WEEKDAY.sub("", cell) if len(cell) < 60 else ""
    found = _CLOCK.search(cell)
    if not found or (seconds := clock_seconds(found[1])) is None or seconds > 86_400:
        return cell, 0.0, ""
    return cell[: found.start()] + cell[found.end() :], seconds, found[2].strip()


@lru_cache(maxsize=256)
def _minutes_ahead(zone: str) -> float:
    if found := _OFFSET.search(zone):
        return (60.0 * int(found[2]) + int(found[3] or 0)) * (-1 if found[1] == "-" else 1)
    return 0.0 if zone else np.nan


def _year_month_day(day: str, order: str) -> tuple[str, int, int] | None:
    if not (found := _THREE_NUMBERS.fullmatch(day)):
        return _fields(day, _WHOLE_DATES + _MONTHS_AND_QUARTERS)
    fields = dict(zip(order, found.group(1, 3, 4), strict=True))
    return (fields["y"], int(fields["m"]), int(fields["d"])) if len(fields["y"]) > 1 else None


def _fields(day: str, shapes: list[re.Pattern[str]]) -> tuple[str, int, int] | None:
    for shape in shapes:
        if found := shape.fullmatch(day):
            month = _MONTH_NUMBERS.get(found["m"][:3].casefold()) or int(found["m"])
            return found["y"], month, int(found.groupdict().get("d", 1))
    return None


def _middle_year(short_years: list[int]) -> int:
    """Put the turn of the century where it keeps two-digit years together: 45 to 05 is 1945 to 2005."""
    if not short_years:
        return 2000
    steps = np.diff([*short_years, short_years[0] + 100])
    middle = (short_years[steps.argmax()] + steps.max() // 2 + 50) % 100
    return int(middle + (2000 if middle < 40 else 1900))
