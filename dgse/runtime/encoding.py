"""A fitted `TableEncoder`: one part for each column, by the column's kind."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from dgse.runtime.arrays import require_array
from dgse.runtime.embedding import TextEncoder
from dgse.runtime.part import Part, require
from dgse.runtime.text import Blocks, Features, Ngrams, TextColumn, TextFeatures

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


class ScoredText(NamedTuple):
    scores: np.ndarray
    wide: Blocks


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

    origin: int  # Microseconds since 1970; near the dates, so that single precision tells seconds apart.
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

    by_words: bool  # Only in old files, in place of a `TextEncoding`: a value gets the mean over its words.
    class_names: list[str]
    tokens: list[str]
    excess: np.ndarray  # tokens by classes; an unseen token counts as 0

    def check(self, n_inputs: int) -> int:
        shape = (len(self.tokens), len(self.class_names))
        require_array(self.excess, "a target encoding", shape)
        return len(self.class_names)

    def encode(self, values: list[str]) -> np.ndarray:
        encoded = np.zeros((len(values), len(self.class_names)))
        if not self.by_words:
            places = self.places(values)
            encoded[places >= 0] = self.excess[places[places >= 0]]
            return encoded
        for row, value in enumerate(values):
            words = list(dict.fromkeys(_WORD.findall(value.casefold())))[:_MOST_WORDS]
            places = self.places(words)
            encoded[row] = self.excess[places[places >= 0]].sum(axis=0) / max(1, len(words))
        return encoded

    def places(self, values: list[str]) -> np.ndarray:
        """Each value's position among the tokens, or -1."""
        return np.array([self._places.get(value, -1) for value in values], dtype=np.intp)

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


@dataclass(frozen=True, eq=False)
class TextEncoding(ColumnEncoding):
    """A few scores, each a weighted sum of the text's n-grams and embedding; then whether it is missing."""

    ngrams: Ngrams
    text_encoder: TextEncoder | None
    strength: float  # How well the text told held-out rows' classes. Its wide forms have that length.
    projection: np.ndarray
    marks_missing: bool

    @property
    def suffixes(self) -> list[str]:
        scores = [f":text {number + 1}" for number in range(self.projection.shape[1])]
        return [*scores, ":missing"] if self.marks_missing else scores

    def check(self, n_inputs: int) -> int:
        width = self.ngrams.check(1) + (self.text_encoder.check(1) if self.text_encoder else 0)
        require_array(self.projection, "a text column's projection", (width, None))
        require(0 < self.strength < np.inf, "a text column's strength is not positive")
        return len(self.suffixes)

    def write(self, column: Factorized, out: np.ndarray, scored: ScoredText | None) -> Blocks:
        """Also give the wide forms."""
        wide = scored.wide if scored else widen(column, self.ngrams, self.text_encoder)
        out[:, : self.projection.shape[1]] = scored.scores if scored else wide @ self.projection
        if self.marks_missing:
            out[:, -1] = np.array([not value for value in column.values], dtype=bool)[column.codes]
        return wide


def widen(column: Factorized, ngrams: Ngrams, text_encoder: TextEncoder | None) -> Blocks:
    """Each row's n-grams and, given an encoder, its embedding."""
    counted = ngrams.vectorize(column.values)[column.codes]
    return Blocks([counted, text_encoder.embed(column.values)[column.codes]] if text_encoder else [counted])


class _Layout(NamedTuple):
    """Where each column's outputs go. Numeric columns are written together, since there may be thousands."""

    starts: list[int]  # with the total width at the end
    numeric: list[int]
    slots: np.ndarray | slice
    fills: np.ndarray
    marked: np.ndarray  # places in `numeric` of the columns that have an indicator
    marked_slots: np.ndarray
    others: list[tuple[int, DateEncoding | CategoryEncoding | TextEncoding]]


@dataclass(frozen=True, eq=False)
class Encoding(Part):
    """Turns a table's columns into a matrix of floats without missing values."""

    names: list[str]
    columns: list[ColumnEncoding]
    gives_ngrams: bool = False  # If so, a table with text becomes `TextFeatures`.

    def check(self, n_inputs: int) -> int:
        require(
            len(self.names) == len(self.columns) == n_inputs, "the encoder has other columns than the model"
        )
        return sum(column.check(1) for column in self.columns)

    def input_positions(self) -> np.ndarray:
        """For each output column, the position of the input column that it comes from."""
        return np.repeat(np.arange(len(self.columns)), np.diff(self._layout.starts))

    def transform(
        self, columns: Sequence[np.ndarray | Factorized], scored: Mapping[int, ScoredText] | None = None
    ) -> Features:
        """Encode one array for each input column: of numbers, of datetime64, or of objects for strings.

        Training rows bring their text columns' scores with them, by the columns' positions.
        """
        if len(columns) != len(self.columns):
            raise ValueError(f"The encoder takes {len(self.columns)} columns, not {len(columns)}.")
        layout, first = self._layout, columns[0] if len(columns) else ()
        out = np.zeros((len(first.codes if isinstance(first, Factorized) else first), layout.starts[-1]))
        if layout.numeric:
            self._write_numbers(
                [self._numbers(position, columns[position]) for position in layout.numeric], out
            )
        texts = []
        for position, encoding in layout.others:
            start, stop = layout.starts[position : position + 2]
            if isinstance(encoding, TextEncoding):
                column = Factorized.of(columns[position])
                wide = encoding.write(column, out[:, start:stop], (scored or {}).get(position))
                if self.gives_ngrams:
                    texts.append(TextColumn(np.arange(start, stop), wide * encoding.strength))
                continue
            try:
                encoding.write(columns[position], out[:, start:stop])
            except ValueError as error:
                raise ValueError(f"Column {self.names[position]!r} {error}.") from None
        return TextFeatures(out, texts) if texts else out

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
                if isinstance(one, DateEncoding | CategoryEncoding | TextEncoding)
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


def _fold(value: str) -> str:
    return " ".join(unicodedata.normalize("NFC", value).casefold().split())


def _as_category(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    return "" if cell is None else str(cell)
