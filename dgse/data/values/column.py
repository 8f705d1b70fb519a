"""A column seen as its distinct cells, so that each is looked at once."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.values.numerals import is_gap
from dgse.support.messages import option

_SAMPLE = 2000


def tidy(text: str) -> str:
    """Remove differences that nobody can see: outer and no-break spaces, and how accents are stored."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def folded(name: str) -> str:
    """A column's name without its letter case and spacing."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("\ufeff")


def spell(value: Any) -> str:
    """Write a cell as text. A whole number loses the ``.0`` that a gap in its column gave it."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_text(column: pd.Series | list[Any], gaps: Iterable[str] = ()) -> np.ndarray:
    """Give a column's cells as strings, with None for blanks and for `gaps`."""
    distinct = Column(column, "", {"", *gaps})
    return distinct.spread(np.array(distinct.categories, dtype=object), None)


@dataclass
class Column:
    source: pd.Series | list[Any]  # A list spares a few rows the cost of pandas.
    name: str
    gaps: Container[str]  # The cells that are missing even among text.
    place: Callable[[int], str] = str

    def __post_init__(self) -> None:
        try:
            self.codes, self.values = _factorize(self.source)
        except (TypeError, NotImplementedError):
            raise ValueError(
                f"column {self.name!r} holds lists or records. Leave it out with {option('drop', self.name)}."
            ) from None
        self.cells = [tidy(value) if isinstance(value, str) else spell(value) for value in self.values]

    @cached_property
    def categories(self) -> list[str | None]:
        """The cells of a text column, with None for its gaps."""
        return [None if cell in self.gaps else cell for cell in self.cells]

    @cached_property
    def filled(self) -> dict[int, str]:
        """The cells of a column of numbers or dates by their codes, without its gaps."""
        return {code: cell for code, cell in enumerate(self.cells) if not self._is_gap(cell)}

    @cached_property
    def sample(self) -> Counter[str]:
        """The first distinct cells that are not gaps, each with its number of rows."""
        sample: Counter[str] = Counter()
        for cell, count in zip(self.cells[:_SAMPLE], np.bincount(self.codes + 1)[1:].tolist(), strict=False):
            if not self._is_gap(cell):
                sample[cell] += count
        return sample

    def share(self, test: Callable[[str], Any]) -> float:
        """The fraction of the sample's rows whose cell passes a test."""
        return sum(count for cell, count in self.sample.items() if test(cell)) / max(1, self.sample.total())

    def elapsed_seconds(self, code: int) -> float | None:
        """A cell's length, if it is typed as a duration."""
        value = self.values[code]
        return pd.Timedelta(value).total_seconds() if isinstance(value, timedelta | np.timedelta64) else None

    def spread(self, distinct: np.ndarray, blank: Any) -> np.ndarray:
        """Give each row the entry of its cell."""
        # A blank has the code -1, and so takes the last entry.
        return np.concatenate([distinct, np.array([blank], dtype=distinct.dtype)])[self.codes]

    def cite(self, cell: str) -> str:
        return f"{self.place(self._first_row(cell))}, column {self.name!r} holds {cell[:60]!r}"

    def unreadable(self, cell: str, expected: str, *, may_be_text: bool) -> ValueError:
        advice = f"Correct it, or mark it as a gap with {option('missing', cell[:60])}"
        if may_be_text:
            advice += f"; or read the column as text with {option('categorical', self.name)}"
        if self._first_row(cell) == 0 and len(self.codes) > 1:
            advice += ". If that row holds units or a second header, remove it"
        return ValueError(f"{self.cite(cell)} where {expected} is expected. {advice}.")

    def _first_row(self, cell: str) -> int:
        return int(np.argmax(self.codes == self.cells.index(cell)))

    def _is_gap(self, cell: str) -> bool:
        return cell in self.gaps or is_gap(cell)


def _factorize(source: pd.Series | list[Any]) -> tuple[np.ndarray, list[Any]]:
    """Each row's place among the distinct values, or -1 where it has none; and those values."""
    if not isinstance(source, list):
        codes, uniques = pd.factorize(source)
        return codes, uniques.tolist()
    places: dict[Any, int] = {}
    codes = [-1 if pd.isna(value) is True else places.setdefault(value, len(places)) for value in source]
    return np.array(codes, dtype=np.intp), list(places)
