"""Convert new rows' cells to their training types.

How a cell is read follows from the training table or else from the whole input, never from its batch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.formats.base import Cells, Request
from dgse.data.in_memory import is_plain
from dgse.data.new_rows.matching import Needs, match_columns, refuse_absent
from dgse.data.values.column import Column, as_text
from dgse.data.values.dates import ORDERS, WrittenDates, likely_orders, read_dates
from dgse.data.values.durations import seconds_in
from dgse.data.values.numbers import WrittenNumbers, marked_numbers, refuse_doubtful_clock, settle_decimal
from dgse.data.values.numerals import decimal_marks_shown
from dgse.data.values.zones import to_utc, typed_dates
from dgse.support.messages import option

_PLAIN_TYPES = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}


@dataclass
class Untyped:
    """A batch's needed columns."""

    numbers: np.ndarray  # A row for each of `Needs.numbers`, still to be filled in for those in `written`.
    written: dict[str, pd.Series | list[Any]]
    place: Callable[[int], str] = "row {} (counted from 0)".format
    decimal: str | None = None
    points_may_group: bool = False
    is_in_memory: bool = True
    date_formats: dict[str, str] = field(default_factory=dict)
    ids: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_cells(cls, cells: Cells, found: dict[str, int], needs: Needs, ids: dict[str, int]) -> Self:
        """`found` and `ids` give columns' positions."""
        frame, dtypes = cells.frame, cells.frame.dtypes.tolist()
        parsed = {
            name: found[name] for name in needs.numbers if name in found and is_plain(dtypes[found[name]])
        }
        numbers = np.zeros((len(needs.numbers), len(frame)))  # LIBSVM leaves out a column of zeros.
        block = frame.take(list(parsed.values()), axis=1).to_numpy(float)
        numbers[[needs.number_rows[name] for name in parsed]] = block.T
        return cls(
            numbers,
            written={name: frame[i] for name, i in found.items() if name not in parsed},
            place=cells.place,
            decimal=cells.decimal,
            points_may_group=cells.points_may_group,
            is_in_memory=cells.is_frame,
            date_formats={
                name: cells.date_formats[i] for name, i in found.items() if i in cells.date_formats
            },
            ids={name: as_text(frame[i]) for name, i in ids.items()},
        )

    @classmethod
    def of_records(cls, records: list[dict[Any, Any]], needs: Needs) -> Self:
        """Take a dict for each row, without the cost of a DataFrame."""
        records = [row if needs.name_set <= row.keys() else _renamed(row, needs) for row in records]
        if not all(needs.name_set <= row.keys() for row in records):
            _check_keys(records, needs)
        written: dict[str, pd.Series | list[Any]] = {
            name: [row.get(name) for row in records] for name in (*needs.text, *needs.dates)
        }
        cells = [list(map(row.get, needs.numbers)) for row in records]
        if not all(_PLAIN_TYPES.issuperset(map(type, row)) for row in cells):
            for i, column in enumerate(zip(*cells, strict=True)):
                if not _PLAIN_TYPES.issuperset(map(type, column)):
                    written[needs.numbers[i]] = list(column)
                    for row in cells:
                        row[i] = None
        try:
            return cls(np.array(cells, dtype=float).reshape(len(records), len(needs.numbers)).T, written)
        except OverflowError:
            raise ValueError("a row holds a whole number that is too large for a float.") from None


def _check_keys(records: list[dict[Any, Any]], needs: Needs) -> None:
    """A row may leave out a missing value. But some row must have each column, and none may misspell it."""
    layouts = [list(map(str, keys)) for keys in dict.fromkeys(map(tuple, records))]
    given = list(dict.fromkeys(chain(*layouts)))
    refuse_absent([name for name in needs.names if name not in given], given)
    extra = set(given) - needs.name_set - set(needs.schema.file_columns)
    for name in needs.names if extra else ():
        in_its_place = extra.difference(*(keys for keys in layouts if name in keys))
        for key in get_close_matches(name, in_its_place, 1):
            raise ValueError(
                f"some rows lack {name!r}, and have {key!r}. Correct the key, or give {name!r} as None."
            )


def _renamed(row: dict[Any, Any], needs: Needs) -> dict[str, Any]:
    names, values = list(map(str, row)), list(row.values())
    matched = {name: values[i] for name, i in match_columns(needs.names, names).items()}
    return dict(zip(names, values, strict=True)) | matched


class Converter:
    """Converts the batches of one input. `batches` reads it anew, for the rare doubt that needs all of it."""

    def __init__(self, needs: Needs, request: Request, batches: Callable[[], Iterable[Untyped]]) -> None:
        self._needs, self._schema, self._request, self._batches = needs, needs.schema, request, batches
        self._gaps = request.gaps
        self._decimal = request.decimal
        self._orders: dict[str, None] = {}
        self._unsigned: dict[str, float] = {}  # By column, the first percentage that seems to lack its sign.
        self._unsigned_lead: defaultdict[str, int] = defaultdict(int)  # Over the other plain numbers.

    @property
    def notes(self) -> list[str]:
        marks = ["decimal commas"] if self._decimal == "," else []
        return [*marks, *(f"dates {ORDERS[order]}" for order in self._orders)]

    def absorb(self, other: "Converter") -> None:
        """Add what another partition showed, which must agree with this."""
        if self._orders and other._orders and self._orders.keys() != other._orders.keys():
            raise ValueError(
                "some dates seem to be written day first, and others month first. Write them alike, and say "
                f"how with {option('day_first', True)} or {option('day_first', False)}."
            )
        if {self._decimal, other._decimal} >= {".", ","}:
            raise ValueError(
                "some numbers have a decimal point, and others a comma. Use one mark throughout."
            )
        self._decimal, self._orders = self._decimal or other._decimal, self._orders or other._orders
        self._unsigned = other._unsigned | self._unsigned
        for name, lead in other._unsigned_lead.items():
            self._unsigned_lead[name] += lead

    def __getstate__(self) -> dict[str, Any]:
        """Only what it has found comes back from a worker."""
        return {name: vars(self)[name] for name in ("_decimal", "_orders", "_unsigned", "_unsigned_lead")}

    def column(self, batch: Untyped, name: str) -> Column:
        return Column(batch.written[name], name, self._gaps, batch.place)

    def numbers(self, batch: Untyped) -> np.ndarray:
        """A row of floats for each of the numeric features."""
        numbers, rows = batch.numbers, self._needs.number_rows
        written = self._written_numbers(batch)
        self._decimal = self._decimal or batch.decimal
        if written and not self._request.decimal:
            self._decimal = settle_decimal(
                list(written.values()),
                self._decimal,
                points_may_group=batch.points_may_group and not self._schema.groups_thousands,
                expects_comma=self._schema.decimal_comma,
                fallback=lambda: self._decimal_by_all_rows(written),
            )
        for name, column in written.items():
            numbers[rows[name]] = column.read(self._decimal or ".")
        if marks := marked_numbers(self._request.missing, self._decimal):
            numbers[np.isin(numbers, marks)] = np.nan
        for name, codes in self._schema.missing_codes.items():
            for code in codes if name in rows else ():
                numbers[rows[name], numbers[rows[name]] == code] = np.nan
        if (infinite := np.isinf(numbers)).any():
            row, position = np.argwhere(infinite.T)[0]
            raise ValueError(
                f"column {self._needs.numbers[position]!r} is infinite in {batch.place(row)}. "
                "Put a number there or leave it blank."
            )
        for name, unit in self._schema.units.items():
            if unit == "%" and name in rows:
                self._count_unsigned(name, numbers[rows[name]], written.get(name))
        return numbers

    def check_percentages(self) -> None:
        """Refuse a column in which most plain numbers so far make sense only with a percent sign."""
        for name, value in self._unsigned.items():
            if self._unsigned_lead[name] > 0:
                raise ValueError(
                    f"column {name!r} held percentages in training, so its {value:g} would mean "
                    f"{100 * value:g}%. Write {value:g}% or {value / 100:g}."
                )

    def dates(self, batch: Untyped, name: str) -> np.ndarray:
        """A column's times, in UTC if the training rows' were."""
        if (read := self._typed_dates(batch, name)) is None:
            column = self.column(batch, name)
            dates = self._written_dates(batch, column)
            orders = self._orders_of(name) if dates.unordered else []
            read = read_dates(column, dates, orders, may_be_text=False)
            self._orders |= dict.fromkeys(orders[:1])
        return to_utc(*read, self._schema.utc_offsets.get(name), name, batch.place)

    def _written_numbers(self, batch: Untyped) -> dict[str, WrittenNumbers]:
        written = {}
        for name, cells in batch.written.items():
            if (row := self._needs.number_rows.get(name)) is None:
                continue
            if isinstance(cells, pd.Series) and is_numeric_dtype(cells.dtype):
                batch.numbers[row] = cells.to_numpy(dtype=float, na_value=np.nan)
                continue
            column, unit = self.column(batch, name), self._schema.units.get(name, "")
            if seconds_in(unit):
                refuse_doubtful_clock(column)
            written[name] = WrittenNumbers(column, unit)
        return written

    def _decimal_by_all_rows(self, written: dict[str, WrittenNumbers]) -> str | None:
        decimal, with_whole_numbers = self._marks_in_all_rows
        for name, column in written.items():
            column.has_whole_numbers = name in with_whole_numbers
        return decimal

    @cached_property
    def _marks_in_all_rows(self) -> tuple[str | None, set[str]]:
        """The mark that some row shows; else training's, if its numbers used each mark as these would."""
        trained = "," if self._schema.decimal_comma else "."
        is_like_training, with_whole_numbers = True, set()
        for batch in self._batches():
            for name, column in self._written_numbers(batch).items():
                numbers = column.written.values()
                if shown := decimal_marks_shown(numbers):
                    return next(iter(shown)), set()
                if column.has_whole_numbers:
                    with_whole_numbers.add(name)
                # A frame has lost the parsed columns that showed the mark in its file.
                if not (self._schema.groups_thousands or batch.is_in_memory):
                    is_like_training &= trained == "," and not any("." in number for number in numbers)
        return trained if is_like_training else None, with_whole_numbers

    def _count_unsigned(self, name: str, values: np.ndarray, written: WrittenNumbers | None) -> None:
        """A plain number is a fraction, as in a spreadsheet. Count those that are too large to be one."""
        if written is not None:
            values = values[~np.isin(written.column.codes, list(written.with_unit))]
        low, high, _ = self._schema.bounds.get(name, (-2, 2, 0))
        far = values[(values < low) | (values > high)]
        self._unsigned_lead[name] += 2 * len(far) - np.count_nonzero(values[~np.isnan(values)])
        if len(far):
            self._unsigned.setdefault(name, far[0])

    def _typed_dates(self, batch: Untyped, name: str) -> tuple[np.ndarray, np.ndarray] | None:
        cells = batch.written[name]
        return None if isinstance(cells, list) else typed_dates(cells, self._request.missing)

    def _written_dates(self, batch: Untyped, column: Column) -> WrittenDates:
        cells, name = list(column.filled.values()), column.name
        return WrittenDates(cells, batch.date_formats.get(name), self._schema.dates[name])

    def _orders_of(self, name: str) -> list[str]:
        stated = self._request.date_order or self._schema.date_order.get(name)
        return [stated] if stated else self._likely_orders[name]

    @cached_property
    def _likely_orders(self) -> dict[str, list[str]]:
        days: dict[str, dict[str, None]] = {name: {} for name in self._needs.dates}
        for batch in self._batches():
            for name in days:
                if self._typed_dates(batch, name) is None:
                    days[name] |= dict.fromkeys(
                        self._written_dates(batch, self.column(batch, name)).unordered
                    )
        near = self._schema.dates
        return likely_orders({name: WrittenDates(list(days[name]), None, near[name]) for name in days})
