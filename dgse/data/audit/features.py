"""Every kind of feature table, seen as columns of floats."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data.encoding import is_text

# A sparse matrix can have millions of columns. Those emptier than this are not looked at one by one.
_LEAST_FILL = 0.01


class Column(NamedTuple):
    name: str
    kind: Literal["number", "time", "text"]
    values: np.ndarray  # NaN for a gap; text is numbered in no particular order


class Features:
    """Columns are converted as they are asked for, so the table is never copied whole."""

    def __init__(self, X: Any) -> None:
        self.n_rows, self.n_columns = X.shape
        if sparse.issparse(X):
            self._X = sparse.csc_array(X, dtype=np.float64, copy=True)
            self._X.sum_duplicates()
            self._X.eliminate_zeros()
        else:
            self._X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False).add_prefix("x")

    def __iter__(self) -> Iterator[Column]:
        X = self._X
        if not sparse.issparse(X):
            yield from (_as_column(str(name), series) for name, series in X.items())
            return
        for position in np.flatnonzero(np.diff(X.indptr) >= _LEAST_FILL * self.n_rows):
            stored = slice(X.indptr[position], X.indptr[position + 1])
            values = np.zeros(self.n_rows)
            values[X.indices[stored]] = X.data[stored]
            yield Column(f"x{position}", "number", values)

    def number_rows(self) -> np.ndarray:
        """Give equal rows one number, going by a 64-bit hash of all their cells."""
        hashes = np.zeros(self.n_rows, dtype=np.uint64)
        salts = pd.util.hash_array(np.arange(1, self.n_columns + 1))
        if sparse.issparse(self._X):
            cells = _hash_cells(self._X.data, np.repeat(salts, np.diff(self._X.indptr)))
            np.add.at(hashes, self._X.indices, cells)
        else:
            for salt, column in zip(salts, self, strict=True):
                hashes += _hash_cells(column.values, salt)
        return pd.factorize(hashes)[0]

    def log_chance_of_skipped_cells(self) -> np.ndarray:
        """For each row, the log of the chance of filling the cells that it has in nearly empty columns."""
        if not sparse.issparse(self._X):
            return np.zeros(self.n_rows)
        filled = np.diff(self._X.indptr)
        shares = np.repeat(filled, filled) / self.n_rows
        return np.bincount(self._X.indices, np.log(shares) * (shares < _LEAST_FILL), self.n_rows).astype(
            float
        )


def number_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of two arrays of numbers that count from 0."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def number_values(values: np.ndarray) -> np.ndarray:
    """Number a column's distinct values, of which a gap is one."""
    return pd.factorize(values)[0] + 1


def varies_within(sets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, whether the rows of its set have more than one value."""
    example = np.empty(sets.max() + 1, dtype=values.dtype)
    example[sets] = values
    return (np.bincount(sets, values != example[sets]) > 0)[sets]


def _as_column(name: str, series: pd.Series) -> Column:
    if series.dtype.kind in "mM":
        return Column(
            name, "time", (series - series.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
        )
    if is_text(series):
        codes = pd.factorize(series)[0]
        return Column(name, "text", np.where(codes < 0, np.nan, codes))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":  # many times quicker than na_value
        return Column(name, "number", np.ascontiguousarray(series.to_numpy(), dtype=float))
    return Column(name, "number", series.to_numpy(float, na_value=np.nan))


def _hash_cells(values: np.ndarray, salt: Any) -> np.ndarray:
    # Zero and NaN each have more than one pattern of bits.
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    return pd.util.hash_array(bits ^ salt)
