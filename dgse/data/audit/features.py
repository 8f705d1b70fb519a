"""Every kind of feature table, seen as columns of floats; and the counting that the checks share."""

import unicodedata
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from string import punctuation
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dgse.data.frames import is_text
from dgse.runtime.text import MAX_CHARACTERS

# A sparse matrix can have millions of columns. Those emptier than this are not looked at one by one.
_LEAST_FILL = 0.01
_GLIMPSE = 50  # rows


@dataclass(frozen=True, eq=False)
class Feature:
    series: pd.Series
    is_text: bool = False

    @cached_property
    def name(self) -> str:
        return str(self.series.name)

    @cached_property
    def kind(self) -> Literal["number", "date", "duration", "category", "text"]:
        if self.series.dtype.kind in "mM":
            return "date" if self.series.dtype.kind == "M" else "duration"
        return "text" if self.is_text else "category" if is_text(self.series) else "number"

    def at(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Some rows as floats, with NaN where missing. Strings are numbered in no particular order."""
        return self._values[rows].astype(float, copy=False)

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that have a value."""
        return rows[~np.isnan(self.at(rows))]

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the values rise, or fall, all the way down the table."""
        for values in self.at(slice(_GLIMPSE)), self.at():
            steps = np.diff(values[~np.isnan(values)])
            if (steps > 0).any() and (steps < 0).any():
                return False
        return True

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it moves on in nearly every row, as a counter or a clock does."""
        if self.kind not in ("number", "duration") or not self.is_sorted:
            return False
        return self.series.nunique() > 0.9 * len(self.series)

    @cached_property
    def _values(self) -> np.ndarray:
        series = self.series
        if self.kind in ("category", "text"):
            codes = pd.factorize(plain_texts(series) if self.is_text else series)[0]
            return np.where(codes < 0, np.nan, codes)
        if self.kind != "number":
            return (series - series.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
        is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
        return series.to_numpy() if is_plain else series.to_numpy(float, na_value=np.nan)


def plain_texts(texts: pd.Series) -> pd.Series:
    """Texts without their case, spacing and punctuation, in any script, and as far as a model reads them."""
    codes, distinct = pd.factorize(texts)
    plain = [_plain(str(text)[: 2 * MAX_CHARACTERS])[:MAX_CHARACTERS] for text in distinct]
    return pd.Series(np.array([*plain, None], dtype=object)[codes], texts.index, object, texts.name)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_CHARACTERS) or text


class _PlainCharacters(dict[int, int | None]):
    """A table for `str.translate` that is filled as characters turn up."""

    def __missing__(self, code: int) -> int | None:
        kind = unicodedata.category(chr(code))
        self[code] = None if kind[0] in "PZ" or kind in ("Cc", "Cf") or chr(code) in punctuation else code
        return self[code]


# Turkish pairs the dotted and the dotless i otherwise than `casefold` does.
_PLAIN_CHARACTERS = _PlainCharacters({0x131: ord("i"), 0x307: None})


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of a frame or of a sparse matrix. Numbers are not copied until they are asked for."""

    n_rows: int
    n_columns: int
    _columns: list[Feature]
    _matrix: Any = None

    @classmethod
    def of(cls, columns: Iterable[Feature], n_rows: int) -> Self:
        columns = list(columns)
        return cls(n_rows, len(columns), columns)

    @classmethod
    def of_table(cls, frame: pd.DataFrame, X: Any = None, *, text: Container[str] = ()) -> Self:
        """The columns of `frame`, or of the sparse matrix `X` that it stands in for."""
        if X is None:
            return cls.of((Feature(series, str(name) in text) for name, series in frame.items()), len(frame))
        matrix = sparse.csc_array(X, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(X.shape[0], X.shape[1], [], matrix)

    def __iter__(self) -> Iterator[Feature]:
        yield from self._columns
        if (X := self._matrix) is not None:
            for position in np.flatnonzero(np.diff(X.indptr) >= _LEAST_FILL * self.n_rows).tolist():
                stored = slice(X.indptr[position], X.indptr[position + 1])
                values = np.zeros(self.n_rows)
                values[X.indices[stored]] = X.data[stored]
                yield Feature(pd.Series(values, name=f"x{position}"))

    def without(self, columns: Iterable[Feature]) -> "Features":
        unwanted = set(columns)
        return self.of((one for one in self if one not in unwanted), self.n_rows)

    def number_rows(self) -> np.ndarray:
        """Give equal rows one number, going by a 64-bit hash of all their cells."""
        hashes = np.zeros(self.n_rows, dtype=np.uint64)
        salts = pd.util.hash_array(np.arange(1, self.n_columns + 1))
        if (X := self._matrix) is not None:
            np.add.at(hashes, X.indices, _hash_cells(X.data, np.repeat(salts, np.diff(X.indptr))))
            return pd.factorize(hashes)[0]
        for count, (salt, column) in enumerate(zip(salts, self, strict=True), start=1):
            hashes += _hash_cells(column.at(), salt)
            if count.bit_count() == 1 and count >= 8 and len(pd.unique(hashes)) == self.n_rows:
                break  # The rows all differ already.
        return pd.factorize(hashes)[0]

    def log_chance_of_skipped_cells(self) -> np.ndarray:
        """For each row, the log of the chance of filling the cells that it has in nearly empty columns."""
        if (X := self._matrix) is None:
            return np.zeros(self.n_rows)
        filled = np.diff(X.indptr)
        shares = np.repeat(filled, filled) / self.n_rows
        return np.bincount(X.indices, np.log(shares) * (shares < _LEAST_FILL), self.n_rows).astype(float)


def number_values(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0. A missing value is one of them."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def number_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of two arrays of numbers that count from 0."""
    return pd.factorize(first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second)[0]


def sizes(numbers: np.ndarray) -> np.ndarray:
    """For each row, how many rows have its number."""
    return np.bincount(numbers)[numbers]


def first_rows(numbers: np.ndarray) -> np.ndarray:
    """The first row that has each number, in the rows' order."""
    return np.flatnonzero(~pd.Index(numbers).duplicated())


def alone_unless(is_shared: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Number the rows so that marked ones of equal value share a number, and each other row has its own."""
    return pd.factorize(np.where(is_shared, number_values(values), -1 - np.arange(len(values))))[0]


def alone_if_missing(values: Any) -> np.ndarray:
    return alone_unless(~pd.isna(values), values)


def merge_groups(first: np.ndarray, second: np.ndarray | None) -> np.ndarray:
    """The finest grouping that splits no group of either."""
    if second is None:
        return first
    n_first = first.max() + 1
    return pd.factorize(components(first, n_first + second, n_first + second.max() + 1)[first])[0]


def components(starts: np.ndarray, ends: np.ndarray, n_nodes: int) -> np.ndarray:
    """Give the nodes that these links connect one number."""
    links = sparse.coo_matrix((np.ones(len(starts)), (starts, ends)), shape=(n_nodes, n_nodes))
    return connected_components(links, directed=False)[1]


def sample_rows(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, shuffled. A file is often sorted, so its first rows are no sample."""
    return np.random.default_rng(0).choice(rows, min(most, len(rows)), replace=False)


def _hash_cells(values: np.ndarray, salt: Any) -> np.ndarray:
    # Zero and NaN each have more than one pattern of bits.
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    return pd.util.hash_array(bits ^ salt)
