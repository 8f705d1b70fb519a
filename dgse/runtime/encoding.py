"""A fitted `TableEncoder`: one part for each column, by the column's kind."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgse.runtime.part import Part, require

DATE_PARTS = ("weekday", "month", "hour")
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS = 30
_DAY = 86_400_000_000  # microseconds
# Numbers are turned from columns into rows in blocks that stay in the processor's cache.
_BLOCK_CELLS = 2**17
_LEAST_BLOCK_ROWS = 512


class Factorized(NamedTuple):
    """A column of text as its distinct values, with "" for a missing one, and each row's place among them."""

    codes: np.ndarray
    values: list[str]

    @classmethod
    def of(cls, column: "np.ndarray | Factorized") -> "Factorized":
        if isinstance(column, Factorized):
            return column
        cells = column.tolist()
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
        return cls(codes, [cell if isinstance(cell, str) else _as_category(cell) for cell in places])


class ColumnEncoding(Part):
    """How one input column becomes numbers."""

    @property
    @abstractmethod
    def suffixes(self) -> list[str]:
        """What each output adds to the column's name."""


@dataclass(frozen=True)
class BlankEncoding(ColumnEncoding):
    """A column with nothing to learn from. It gives zeros, whatever new rows hold."""

    @property
    def suffixes(self) -> list[str]:
        return [""]

    def check(self, n_inputs: int) -> int:
        return 1


@dataclass(frozen=True)
class NumberEncoding(ColumnEncoding):
    """The number, or `fill` if it is missing; then whether it is missing."""

    fill: float
    marks_missing: bool

    @property
    def suffixes(self) -> list[str]:
        return ["", ":missing"] if self.marks_missing else [""]

    def check(self, n_inputs: int) -> int:
        require(np.isfinite(self.fill), "a column's fill value is not finite")
        return len(self.suffixes)


@dataclass(frozen=True)
class DateEncoding(ColumnEncoding):
    """Days from `origin`, then some of `DATE_PARTS`, then whether the date is missing."""

    origin: (
        int  # Microseconds since 1970. Near the dates, so that single precision still tells seconds apart.
    )
    parts: list[str]
    fills: list[float]  # for each of the parts
    marks_missing: bool

    @property
    def suffixes(self) -> list[str]:
        return ["", *(f":{part}" for part in self.parts), *([":missing"] if self.marks_missing else [])]

    def check(self, n_inputs: int) -> int:
        require(abs(self.origin) < 2**63, "a date column's origin is out of range")
        require(set(self.parts) <= set(DATE_PARTS), "a date column has an unknown part")
        require(len(self.fills) == len(self.parts), "a date column lacks a fill value for each part")
        require(np.isfinite(self.fills).all(), "a date column's fill value is not finite")
        return len(self.suffixes)

    def write(self, column: np.ndarray | Factorized, out: np.ndarray) -> None:
        if isinstance(column, np.ndarray) and column.dtype.kind == "M":
            dates = column.astype("M8[us]", copy=False)
        elif any(Factorized.of(column).values):
            raise ValueError("held dates in training, but not now")
        else:
            dates = np.full(len(out), "NaT", "M8[us]")
        is_missing = np.isnat(dates)
        times = np.where(is_missing, self.origin, dates.view(np.int64))
        out[:, 0] = (times - self.origin) / _DAY
        for place, (part, fill) in enumerate(zip(self.parts, self.fills, strict=True), start=1):
            out[:, place] = np.where(is_missing, fill, date_part(times, part))
        if self.marks_missing:
            out[:, -1] = is_missing


@dataclass(frozen=True, eq=False)
class TargetEncoding(Part):
    """For each value or word, the share of each class among its rows, less the whole table's share."""

    by_words: bool  # A value then gets the mean over its words, so that a new "red chair" has an answer.
    class_names: list[str]
    tokens: list[str]
    excess: np.ndarray  # tokens by classes; an unseen token counts as 0

    def check(self, n_inputs: int) -> int:
        shape = (len(self.tokens), len(self.class_names))
        require(self.excess.shape == shape, "a target encoding lacks a number for each token and class")
        require(
            self.excess.dtype.kind == "f" and np.isfinite(self.excess).all(),
            "a target encoding is not finite",
        )
        return len(self.class_names)

    def encode(self, values: list[str]) -> np.ndarray:
        owners, tokens, lengths = self.tokenize(values)
        encoded = np.zeros((len(values), len(self.class_names)))
        if not self.by_words:
            encoded[owners] = self.excess[tokens]
        elif len(owners) < _LEAST_BLOCK_ROWS:
            np.add.at(encoded, owners, self.excess[tokens] / lengths[owners, None])
        else:  # the same sums, without a copy of the encoding for every word
            for place, excess in enumerate(self.excess.T):
                encoded[:, place] = np.bincount(owners, excess[tokens] / lengths[owners], len(values))
        return encoded

    def tokenize(self, values: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each known token in `values`, its value's place and its own; and each value's count of any."""
        parted = [tokens_of(value, self.by_words) for value in values]
        lengths, places = np.fromiter(map(len, parted), np.intp, len(parted)), self._places
        tokens = np.array([places.get(token, -1) for token in chain.from_iterable(parted)], dtype=np.intp)
        is_known = tokens >= 0
        return np.arange(len(values)).repeat(lengths)[is_known], tokens[is_known], lengths

    @cached_property
    def _places(self) -> dict[str, int]:
        return {token: place for place, token in enumerate(self.tokens)}


@dataclass(frozen=True, eq=False)
class CategoryEncoding(ColumnEncoding):
    """An indicator for each of `categories`, in which "" is a missing value; then any target encodings."""

    categories: list[str]
    target_encodings: list[TargetEncoding]
    is_open: bool  # Training had values that were not learnt, so new rows will have such values too.

    @property
    def suffixes(self) -> list[str]:
        return [f"={category}" for category in self.categories] + [
            f":words share of {label}" if encoding.by_words else f":share of {label}"
            for encoding in self.target_encodings
            for label in encoding.class_names
        ]

    @cached_property
    def known(self) -> list[str]:
        """Every whole value that was learnt."""
        tokens = (encoding.tokens for encoding in self.target_encodings if not encoding.by_words)
        return list(dict.fromkeys(chain(self.categories, *tokens)))

    def learnt(self, value: str) -> str | None:
        """The value if it was learnt, else the only one that differs from it just in case or spacing."""
        exact, folded = self._spellings
        return value if value in exact else folded.get(_fold(value))

    def check(self, n_inputs: int) -> int:
        require(len(set(self.categories)) == len(self.categories), "a column's categories repeat")
        return len(self.categories) + sum(encoding.check(1) for encoding in self.target_encodings)

    def respell(self, values: list[str]) -> list[str]:
        return [value if (learnt := self.learnt(value)) is None else learnt for value in values]

    def write(self, column: np.ndarray | Factorized, out: np.ndarray) -> None:
        codes, values = Factorized.of(column)
        values, start = self.respell(values), len(self.categories)
        places = np.array([self._places.get(value, -1) for value in values], dtype=np.intp)[codes]
        rows = (places >= 0).nonzero()[0]
        out[rows, places[rows]] = 1
        for encoding in self.target_encodings:
            out[:, start : (start := start + len(encoding.class_names))] = encoding.encode(values)[codes]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {category: place for place, category in enumerate(self.categories)}

    @cached_property
    def _spellings(self) -> tuple[set[str], dict[str, str | None]]:
        folded: dict[str, str | None] = {}
        for value in self.known:
            key = _fold(value)
            folded[key] = None if key in folded else value
        return set(self.known), folded


class _Layout(NamedTuple):
    """Where each column's outputs go. Numeric columns are written together, since there may be thousands."""

    starts: list[int]  # with the total width at the end
    numeric: list[int]
    slots: np.ndarray | slice
    fills: np.ndarray
    marked: np.ndarray  # places in `numeric` of the columns that have an indicator
    marked_slots: np.ndarray
    others: list[tuple[int, DateEncoding | CategoryEncoding]]


@dataclass(frozen=True, eq=False)
class Encoding(Part):
    """Turns a table's columns into a matrix of floats without missing values."""

    names: list[str]
    columns: list[ColumnEncoding]

    def check(self, n_inputs: int) -> int:
        require(
            len(self.names) == len(self.columns) == n_inputs, "the encoder has other columns than the model"
        )
        return sum(column.check(1) for column in self.columns)

    def input_positions(self) -> np.ndarray:
        """For each output column, the position of the input column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self._layout.starts))

    def transform(self, columns: Sequence[np.ndarray | Factorized]) -> np.ndarray:
        """Encode one array for each input column: of numbers, of datetime64, or of objects for text."""
        if len(columns) != len(self.columns):
            raise ValueError(f"The encoder takes {len(self.columns)} columns, not {len(columns)}.")
        layout, first = self._layout, columns[0] if len(columns) else ()
        out = np.zeros((len(first.codes if isinstance(first, Factorized) else first), layout.starts[-1]))
        if layout.numeric:
            self._write_numbers(
                [self._numbers(position, columns[position]) for position in layout.numeric], out
            )
        for position, encoding in layout.others:
            try:
                encoding.write(
                    columns[position], out[:, layout.starts[position] : layout.starts[position + 1]]
                )
            except ValueError as error:
                raise ValueError(f"Column {self.names[position]!r} {error}.") from None
        return out

    def _numbers(self, position: int, column: np.ndarray | Factorized) -> np.ndarray:
        assert not isinstance(column, Factorized)
        return column if column.dtype.kind == "f" else as_numbers(column, self.names[position])

    def _write_numbers(self, columns: list[np.ndarray], out: np.ndarray) -> None:
        layout, step = self._layout, max(_BLOCK_CELLS // len(columns), _LEAST_BLOCK_ROWS)
        for start in range(0, len(out), step):
            rows = slice(start, start + step)
            parts = columns if len(out) <= step else [column[rows] for column in columns]
            block = np.concatenate(parts, dtype=float).reshape(len(columns), -1).T
            if not np.isfinite(block).all():
                for place in np.isinf(block).any(axis=0).nonzero()[0]:
                    raise ValueError(f"Column {self.names[layout.numeric[place]]!r} holds an infinite value.")
                is_missing = np.isnan(block)
                out[rows, layout.marked_slots] = is_missing[:, layout.marked]
                np.copyto(block, layout.fills, where=is_missing)
            out[rows, layout.slots] = block

    @cached_property
    def _layout(self) -> _Layout:
        starts = np.cumsum([0, *(len(column.suffixes) for column in self.columns)])
        numeric = {i: column for i, column in enumerate(self.columns) if isinstance(column, NumberEncoding)}
        slots = starts[list(numeric)]
        marked = np.flatnonzero([column.marks_missing for column in numeric.values()])
        return _Layout(
            starts.tolist(),
            list(numeric),
            slice(None) if len(slots) == starts[-1] else slots,
            np.array([column.fill for column in numeric.values()]),
            marked,
            slots[marked] + 1,
            [
                (i, one)
                for i, one in enumerate(self.columns)
                if isinstance(one, DateEncoding | CategoryEncoding)
            ],
        )


def as_numbers(column: np.ndarray, name: str) -> np.ndarray:
    """A column as floats, with durations in seconds."""
    if column.dtype.kind == "M":
        raise ValueError(f"Column {name!r} held numbers in training, but now holds dates.")
    try:
        return (
            column / np.timedelta64(1, "s") if column.dtype.kind == "m" else column.astype(float, copy=False)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} held numbers in training, but not now: {error}.") from None


def date_part(times: np.ndarray, part: str) -> np.ndarray:
    """One of `DATE_PARTS`, of microseconds since 1970. Monday is 0 and January is 1."""
    if part == "month":
        return times.view("M8[us]").astype("M8[M]").view(np.int64) % 12 + 1
    return (times // _DAY + 3) % 7 if part == "weekday" else times // (_DAY // 24) % 24


def tokens_of(value: str, by_words: bool) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(value.casefold())))[:_MOST_WORDS] if by_words else [value]


def _fold(value: str) -> str:
    return " ".join(unicodedata.normalize("NFC", value).casefold().split())


def _as_category(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    return "" if cell is None else str(cell)
