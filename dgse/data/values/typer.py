"""Give every feature column of a training table its type, be the table a file or a frame."""

from collections.abc import Container, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.formats.base import Cells, Request
from dgse.data.values.column import Column, spell
from dgse.data.values.conventions import Conventions
from dgse.data.values.dates import ORDERS, WrittenDates, likely_orders, read_dates
from dgse.data.values.kinds import Kind, doubt_about_text, judge, refuse_lost_values
from dgse.data.values.numbers import WrittenNumbers, marked_numbers, read_durations, settle_decimal
from dgse.data.values.zones import holds_dates, marked_utc, stated_offsets, to_utc, typed_dates
from dgse.support.messages import listed

Values: TypeAlias = np.ndarray | pd.Series | pd.Categorical


class FeatureTyper:
    """Converts feature columns to floats, datetime64 or text, and notes how they were written."""

    def __init__(self, cells: Cells, request: Request) -> None:
        self._cells, self._request = cells, request
        self._decimal = request.decimal or cells.decimal
        self._groups_thousands = False
        self._units: dict[str, str] = {}
        self._orders: dict[str, str] = {}
        self._offsets: dict[str, list[int]] = {}
        self.doubts: list[str] = []

    def convert(self, names: Mapping[int, str], text: Container[int] = ()) -> pd.DataFrame:
        """Convert the columns at the positions in `names`, of which those in `text` are declared so."""
        typed: dict[int, Values] = {}
        written: dict[Kind, dict[int, Column]] = {kind: {} for kind in Kind}
        gaps = self._request.gaps
        dtypes = self._cells.frame.dtypes.tolist()
        parsed = [i for i in names if i not in text and is_numeric_dtype(dtypes[i])]
        for i in sorted(names.keys() - parsed):
            series = self._cells.frame[i]
            if i not in text and (dates := typed_dates(series, self._request.missing)):
                typed[i] = self._in_utc(names[i], *dates)
            else:
                column = Column(series, names[i], gaps, self._cells.place)
                written[Kind.TEXT if i in text else self._kind_of(i, column)][i] = column
        typed |= {i: self._to_text(i, column, i in text) for i, column in written[Kind.TEXT].items()}
        typed |= {i: self._to_duration(column) for i, column in written[Kind.DURATIONS].items()}
        # A decimal mark, or the place of the day, may show in one column and hold for the others.
        typed |= self._to_floats(written[Kind.NUMBERS])
        typed |= self._to_dates(written[Kind.DATES])
        # There may be thousands of numeric columns, so they are converted as one block.
        block = self._cells.frame.take(parsed, axis=1).to_numpy(float, copy=True, na_value=np.nan)
        numbers = pd.DataFrame(self._without_marks(block), columns=parsed, copy=False)
        others = {i: self._without_marks(values) for i, values in typed.items()}
        frame = pd.concat([numbers, pd.DataFrame(others, index=numbers.index, copy=False)], axis=1)
        return frame.reindex(columns=list(names)).set_axis(list(names.values()), axis=1)

    def conventions(self, *notes: str) -> Conventions:
        found = ["decimal commas"] if self._decimal == "," else []
        found += [f"dates {ORDERS[order]}" for order in dict.fromkeys(self._orders.values())]
        for unit in dict.fromkeys(self._units.values()):
            columns = listed((name for name in self._units if self._units[name] == unit), 3)
            found.append(f"{columns} {'in % as fractions' if unit == '%' else f'in {unit}'}")
        return Conventions(
            missing=self._request.missing,
            decimal_comma=self._decimal == ",",
            groups_thousands=self._groups_thousands,
            units=self._units,
            date_order=self._orders,
            utc_offsets=dict(self._offsets),
            notes=(*notes, *found),
            doubts=tuple(self.doubts),
        )

    def _kind_of(self, position: int, column: Column) -> Kind:
        if position in self._cells.date_formats or holds_dates(self._cells.frame[position]):
            return Kind.DATES
        return judge(column, stored_as_text=self._cells.has_types)

    def _to_text(self, position: int, column: Column, is_declared: bool) -> Values:
        series, is_frame = self._cells.frame[position], self._cells.is_frame
        is_categorical = is_frame and isinstance(series.dtype, pd.CategoricalDtype)
        if is_categorical and column.categories == [spell(value) for value in column.values]:
            return series.array
        doubt = doubt_about_text(column)
        if doubt and not is_declared:
            refuse_lost_values(column)
            self.doubts.append(doubt)
        # pandas' categorical type marks text that a second typing would take for something else.
        if doubt or judge(column, stored_as_text=True) is not Kind.TEXT:
            return pd.Categorical(column.categories).take(column.codes, allow_fill=True)
        if is_frame and column.categories == column.values:
            return series.reset_index(drop=True)
        return pd.Series([*column.categories, None]).take(column.codes).reset_index(drop=True)

    def _to_duration(self, column: Column) -> Values:
        values, self._units[column.name] = read_durations(column)
        return values

    def _to_floats(self, columns: Mapping[int, Column]) -> dict[int, Values]:
        numbers = {i: WrittenNumbers(column) for i, column in columns.items()}
        if not self._request.decimal:
            self._decimal = settle_decimal(
                list(numbers.values()), self._decimal, points_may_group=self._cells.points_may_group
            )
        thousands = "." if self._decimal == "," else ","
        self._groups_thousands = any(thousands in n for one in numbers.values() for n in one.written.values())
        self._units |= {one.column.name: one.unit for one in numbers.values() if one.unit}
        return {i: one.read(self._decimal or ".") for i, one in numbers.items()}

    def _to_dates(self, columns: Mapping[int, Column]) -> dict[int, Values]:
        formats, stated = self._cells.date_formats, self._request.date_order
        dates = {
            i: WrittenDates(list(column.filled.values()), formats.get(i)) for i, column in columns.items()
        }
        likely = likely_orders(dates)
        typed = {}
        for i, column in columns.items():
            orders = [stated] if stated else likely[i]
            typed[i] = self._in_utc(column.name, *read_dates(column, dates[i], orders, may_be_text=True))
            if orders and dates[i].unordered:
                self._orders[column.name] = orders[0]
        return typed

    def _in_utc(self, name: str, times: np.ndarray, offsets: np.ndarray) -> Values:
        stated = self._offsets[name] = stated_offsets(offsets)
        return marked_utc(to_utc(times, offsets, stated, name, self._cells.place)) if stated else times

    def _without_marks(self, values: Values) -> Values:
        marks = marked_numbers(self._request.missing, self._decimal)
        return (
            np.where(np.isin(values, marks), np.nan, values) if marks and values.dtype.kind == "f" else values
        )
