"""Give every feature column its type: the same code for files and frames, for training and prediction."""

import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.formats.base import Cells, Request
from dgse.data.values.amounts import number_in
from dgse.data.values.column import Column, spell
from dgse.data.values.conventions import Conventions
from dgse.data.values.dates import ORDERS, TIME, WrittenDates, as_naive_utc
from dgse.data.values.durations import seconds_in
from dgse.data.values.kinds import Kind, doubt_about_text, judge
from dgse.data.values.numbers import WrittenNumbers, in_time_unit, read_seconds, settle_decimal
from dgse.data.values.numerals import is_number, plain
from dgse.support.messages import listed, option


@dataclass(frozen=True)
class Trained:
    """What a training table fixes for the rows that come after it. Its other columns are text."""

    numbers: Container[str]
    dates: Mapping[str, int]  # For each column, a year in the middle of its dates.
    conventions: Conventions


@dataclass
class FeatureTyper:
    """Converts feature columns to floats, datetime64 or text."""

    cells: Cells
    request: Request
    trained: Trained | None = None
    doubts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._before = self.trained.conventions if self.trained else Conventions()
        self._decimal = self.request.decimal or self.cells.decimal
        self._gaps = {"", "?", *self.request.missing}
        self._units: dict[str, str] = {}
        self._orders: dict[str, str] = {}
        self._numbers: dict[int, WrittenNumbers] = {}
        self._dates: dict[int, tuple[Column, WrittenDates]] = {}

    def convert(self, names: Mapping[int, str], text: Container[int] = ()) -> pd.DataFrame:
        """Convert the columns at the positions in `names`, of which those in `text` are declared so."""
        converted = {
            position: self._convert(position, series, names[position], position in text)
            for position, series in self.cells.frame.items()
            if position in names
        }
        # A decimal mark, or the place of the day, may show in one column and hold for the others.
        converted |= self._read_numbers() | self._read_dates()
        marks = [float(mark) for text in self.request.missing if (mark := plain(text, self._decimal or "."))]
        for position, values in converted.items():
            codes = [*marks, *self._before.missing_codes.get(names[position], ())]
            if codes and values.dtype.kind == "f":
                converted[position] = np.where(np.isin(values, codes), np.nan, values)
        index = pd.RangeIndex(len(self.cells.frame))
        frame = pd.DataFrame({position: converted[position] for position in names}, index=index, copy=False)
        frame.columns = list(names.values())
        return frame

    def conventions(self, *notes: str) -> Conventions:
        found = ["decimal commas"] if self._decimal == "," else []
        found += [f"dates {ORDERS[order]}" for order in dict.fromkeys(self._orders.values())]
        for unit in dict.fromkeys(self._units.values()):
            columns = listed((name for name in self._units if self._units[name] == unit), 3)
            found.append(f"{columns} {'in % as fractions' if unit == '%' else f'in {unit}'}")
        return Conventions(
            missing=self.request.missing,
            decimal_comma=self._decimal == ",",
            units=self._units,
            date_order=self._orders,
            notes=(*notes, *found),
            doubts=tuple(self.doubts),
        )

    def warn(self, table_name: str) -> None:
        for doubt in self.doubts:
            warnings.warn(f"{table_name}: {doubt}", stacklevel=3)

    def _convert(self, position: int, series: pd.Series, name: str, is_text: bool) -> Any:
        """Give a column's values, or None if they must wait until all columns have been seen."""
        wanted = self._trained_kind(name) or (Kind.TEXT if is_text else None)
        if wanted in (None, Kind.NUMBERS) and is_numeric_dtype(series.dtype):
            return series.to_numpy(dtype=float, na_value=np.nan)
        is_dated = series.dtype.kind == "M" or isinstance(series.dtype, pd.PeriodDtype)
        if wanted in (None, Kind.DATES) and is_dated and not self.request.missing:
            return as_naive_utc(series)
        if wanted in (None, Kind.DATES) and is_dated:
            series = pd.Series(as_naive_utc(series))
        column = Column(series, name, self._gaps, self.cells.place)
        date_format = self.cells.date_formats.get(position)
        kind = wanted or (Kind.DATES if date_format or is_dated else self._judge(column))
        unit = self._before.units.get(name, "") if wanted else None
        if unit and seconds_in(unit) and not all(map(is_number, column.sample)):
            kind = Kind.NUMBERS if self._is_in_unit(column, unit) else Kind.DURATIONS
        if kind is Kind.TEXT:
            return self._text(column, is_declared=is_text)
        if kind is Kind.DURATIONS:
            values, self._units[name] = in_time_unit(read_seconds(column, may_be_text=not wanted), unit)
            return values
        if kind is Kind.NUMBERS:
            self._numbers[position] = WrittenNumbers(column, unit)
        else:
            near_year = self.trained.dates.get(name) if self.trained else None
            self._dates[position] = column, WrittenDates(list(column.filled.values()), date_format, near_year)
        return None

    def _trained_kind(self, name: str) -> Kind | None:
        if self.trained is None:
            return None
        return (
            Kind.NUMBERS
            if name in self.trained.numbers
            else Kind.DATES
            if name in self.trained.dates
            else Kind.TEXT
        )

    def _judge(self, column: Column) -> Kind:
        return judge(column, stored_as_text=self.cells.has_types)

    @staticmethod
    def _is_in_unit(column: Column, unit: str) -> bool:
        return all(number_in(cell, unit) for cell in column.sample)

    def _text(self, column: Column, *, is_declared: bool) -> Any:
        is_categorical = self.cells.is_frame and isinstance(column.series.dtype, pd.CategoricalDtype)
        if is_categorical and column.categories == [spell(value) for value in column.values]:
            return column.series.array
        doubt = doubt_about_text(column)
        if doubt and not is_declared and self.trained is None:
            self.doubts.append(doubt)
        # pandas' categorical type marks text that a second typing would take for something else.
        if doubt or judge(column, stored_as_text=True) is not Kind.TEXT:
            return pd.Categorical(column.categories).take(column.codes, allow_fill=True)
        if self.cells.is_frame and column.categories == column.values:
            return column.series.reset_index(drop=True)
        return pd.Series([*column.categories, None]).take(column.codes).reset_index(drop=True)

    def _read_numbers(self) -> dict[int, np.ndarray]:
        if not self.request.decimal:
            self._decimal = settle_decimal(
                list(self._numbers.values()),
                self._decimal,
                expects_comma=self._before.decimal_comma,
                points_may_group=self.cells.points_may_group,
                # A frame has lost the parsed columns that showed the mark in its file.
                fallback=".,"[self._before.decimal_comma] if self.trained and self.cells.is_frame else None,
            )
        self._units |= {found.column.name: found.unit for found in self._numbers.values() if found.unit}
        return {position: found.read(self._decimal or ".") for position, found in self._numbers.items()}

    def _read_dates(self) -> dict[int, np.ndarray]:
        likely = {position: dates.likely_orders() for position, (_, dates) in self._dates.items()}
        shown = {orders[0] for orders in likely.values() if len(orders) == 1}
        converted = {}
        for position, (column, dates) in self._dates.items():
            stated = self.request.date_order or self._before.date_order.get(column.name)
            orders = [stated] if stated else likely[position]
            if len(orders) > 1 and len(shown) == 1 and shown <= set(orders):
                orders = list(shown)
            if len(orders) > 1:
                raise ValueError(
                    f"{column.cite(dates.first_in_doubt(orders))}, which could be a date with the "
                    f"{' or the '.join(ORDERS[order] for order in orders)}. Say which with "
                    f"{' or '.join(_ORDER_OPTIONS[order] for order in orders)}, "
                    f"or read the column as text with {option('categorical', column.name)}."
                )
            order = orders[0] if orders else "dmy"
            if orders and dates.unordered:
                self._orders[column.name] = order
            converted[position] = self._dates_in_order(column, dates, order)
        return converted

    def _dates_in_order(self, column: Column, dates: WrittenDates, order: str) -> np.ndarray:
        read = dates.read(order)
        for i in np.flatnonzero(np.isnat(read))[:1]:
            expected = "a date"
            for other in ORDERS:
                if not np.isnat(dates.read(other)[i]):
                    expected = f"a date with the {ORDERS[order]} (or else use {_ORDER_OPTIONS[other]})"
                    break
            raise column.unreadable(dates.cells[i], expected, may_be_text=self.trained is None)
        distinct = np.full(len(column.cells), "NaT", dtype=TIME)
        distinct[list(column.filled)] = read
        return column.spread(distinct, "NaT")


_ORDER_OPTIONS = {
    "dmy": option("day_first", True),
    "mdy": "--month-first (day_first=False)",
    "ymd": option("year_first", True),
}
