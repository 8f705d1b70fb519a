"""Decide whether each column of a file holds numbers or categories, and convert its cells."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.encoding import spell
from dgse.data.formats.base import Cells, Request
from dgse.data.numerals import decimal_marks_shown, is_ambiguous, is_gap, is_number, plain
from dgse.support.messages import option

_TRUTH = {"true": "1", "false": "0"}
_WITH_UNIT = re.compile(r"([$€£¥]?)\s?([+-]?\d+(?:[.,]\d+)*)\s?(\D{0,12})")
_FEW_VALUES = 10
_SAMPLE = 2000


def tidy(text: str) -> str:
    """Remove differences that nobody can see: outer and no-break spaces, and how accents are stored."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def as_text(column: pd.Series, gaps: Iterable[str] = ()) -> np.ndarray:
    """Give a column's cells as strings, with None for blanks and for `gaps`."""
    return _Column(column, "").text(gaps)


@dataclass
class _Column:
    """A column as its distinct cells, so that each is looked at once."""

    series: pd.Series
    name: str

    def __post_init__(self) -> None:
        try:
            self.codes, uniques = pd.factorize(self.series)
        except TypeError:
            raise ValueError(
                f"column {self.name!r} holds lists or records. Leave it out with {option('drop', self.name)}."
            ) from None
        self.values: list[Any] = [tidy(v) if isinstance(v, str) else v for v in uniques.tolist()]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1)[1:]

    def text(self, gaps: Iterable[str]) -> np.ndarray:
        spellings = [value if isinstance(value, str) else spell(value) for value in self.values]
        # A blank has the code -1, and so takes the last entry.
        distinct = np.array([*spellings, ""], dtype=object)
        for gap in {"", *gaps}:
            distinct[distinct == gap] = None
        return distinct[self.codes]

    def first_row(self, cell: str) -> int:
        return int(np.argmax(self.codes == self.values.index(cell)))


@dataclass
class FeatureTyper:
    """Converts a file's feature columns to floats or strings."""

    cells: Cells
    request: Request
    expects_comma: bool = False  # The model was trained on a file with decimal commas.

    def __post_init__(self) -> None:
        self.decimal = self.request.decimal or self.cells.decimal
        self.gaps = {"", "?", *self.request.missing}

    def convert(
        self, names: Mapping[int, str], text: Container[int], numeric: Container[int] = ()
    ) -> pd.DataFrame:
        """Convert the columns at the positions in `names`. Those in neither set are judged by their cells."""
        converted: dict[int, np.ndarray] = {}
        written: dict[int, _Column] = {}
        for position, name in names.items():
            series = self.cells.frame[position]
            if position not in text and is_numeric_dtype(series.dtype):
                converted[position] = self._without_marked(series.to_numpy(dtype=float, na_value=np.nan))
                continue
            column = _Column(series, name)
            if position in numeric or (position not in text and self._holds_numbers(column)):
                written[position] = column
            else:
                converted[position] = column.text(self.gaps)
        self._settle_decimal(written.values())
        for position, column in written.items():
            converted[position] = self._without_marked(
                self._numbers(column, may_be_text=position not in numeric)
            )
        return pd.DataFrame(
            {name: converted[position] for position, name in names.items()},
            index=pd.RangeIndex(len(self.cells.frame)),
            copy=False,
        )

    def _is_gap(self, cell: str) -> bool:
        return cell in self.gaps or is_gap(cell)

    def _holds_numbers(self, column: _Column) -> bool:
        """Whether a column is meant to be numeric, even if some cell then proves unreadable."""
        numbers: dict[str, int] = {}
        words: dict[str, int] = {}
        for value, count in zip(column.values[:_SAMPLE], column.counts.tolist(), strict=False):
            cell = spell(value)
            if not self._is_gap(cell):
                (numbers if is_number(cell) else words)[cell] = count
        if not words or (not numbers and all(word.lower() in _TRUTH for word in words)):
            return True
        if _are_measurements_with_units(words):
            return True
        n_numbers, n_words = sum(numbers.values()), sum(words.values())
        if len(numbers) > _FEW_VALUES or not all(number.lstrip("+-").isdecimal() for number in numbers):
            return n_numbers >= n_words or len(words) <= min(3, len(numbers) // 2)
        # Levels such as 2, 3, 4 and "5more" are categories, but one odd cell among numbers is a slip.
        are_levels = n_numbers >= 2 * len(numbers) and n_words > max(1, 0.02 * n_numbers)
        return n_numbers > n_words and not are_levels

    def _settle_decimal(self, columns: Iterable[_Column]) -> None:
        if self.request.decimal:
            return
        doubtful = None
        for column in columns:
            cells = [value for value in column.values if isinstance(value, str) and value not in self.gaps]
            for mark, cell in decimal_marks_shown(cells).items():
                if self.decimal not in (None, mark):
                    raise ValueError(
                        f"{self._cite(column, cell)}, but elsewhere the decimal mark is {self.decimal!r}. "
                        f"Use one mark throughout, or read the column as text with "
                        f"{option('categorical', column.name)}."
                    )
                self.decimal = mark
            if self.decimal is None and doubtful is None:
                doubtful = self._doubtful_cell(column, cells)
        if self.decimal is None and doubtful:
            raise ValueError(
                f"{doubtful}, where the mark could set off decimals or thousands. "
                f"Name the decimal mark with {option('decimal', ',')} or {option('decimal', '.')}."
            )

    def _doubtful_cell(self, column: _Column, cells: list[str]) -> str | None:
        # 1.234 beside 987 is how thousands look; 1.234 beside 5.678 is how rounded decimals look.
        doubts_points = self.expects_comma or (self.cells.points_may_group and any(map(str.isdecimal, cells)))
        for cell in filter(is_ambiguous, cells):
            if "," in cell or doubts_points:
                return self._cite(column, cell)
        return None

    def _numbers(self, column: _Column, *, may_be_text: bool) -> np.ndarray:
        numbers = np.full(len(column.values) + 1, np.nan)
        written: dict[int, str] = {}
        for code, value in enumerate(column.values):
            if not isinstance(value, str) and is_number(spell(value)):
                numbers[code] = value
            elif not self._is_gap(cell := spell(value)):
                number = plain(cell, self.decimal or ".") or _TRUTH.get(cell.lower())
                if number is None:
                    raise ValueError(self._not_a_number(column, value, may_be_text))
                written[code] = number
        numbers[list(written)] = [float(number) for number in written.values()]
        return numbers[column.codes]

    def _not_a_number(self, column: _Column, value: Any, may_be_text: bool) -> str:
        cell = spell(value)
        if is_number(cell):
            return (
                f"{self._cite(column, value)}, which is not a number with the decimal mark {self.decimal!r}."
            )
        advice = f"Write a plain number, or mark it as a gap with {option('missing', cell[:60])}"
        if may_be_text:
            advice += f"; or read the column as text with {option('categorical', column.name)}"
        if column.first_row(value) == 0:
            advice += ". If that row holds units or a second header, remove it"
        return f"{self._cite(column, value)} where a number is expected. {advice}."

    def _without_marked(self, numbers: np.ndarray) -> np.ndarray:
        marks = [float(mark) for text in self.request.missing if (mark := plain(text, self.decimal or "."))]
        return np.where(np.isin(numbers, marks), np.nan, numbers) if marks else numbers

    def _cite(self, column: _Column, value: Any) -> str:
        return (
            f"{self.cells.place(column.first_row(value))}, column {column.name!r} holds {spell(value)[:60]!r}"
        )


def _are_measurements_with_units(words: Iterable[str]) -> bool:
    """Whether words such as "12.5 kg" are too varied to be meant as categories."""
    matches = [_WITH_UNIT.fullmatch(word) for word in words]
    found = [match for match in matches if match]
    units = {(match[1], match[3]) for match in found}
    return len(found) > max(_FEW_VALUES, 0.8 * len(matches)) and len(units) <= 3
