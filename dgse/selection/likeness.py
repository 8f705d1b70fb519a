"""Which columns resemble the kept ones, whatever selector kept them."""

from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.utils.sparsefuncs import mean_variance_axis

from dgse.selection.geometry import standardized_columns, varying_columns

# A stand-in shares about half of its variance with the kept column, or more.
LEAST_CORRELATION = 0.7
MOST_STAND_INS = 5
MOST_KEPT = 2000  # nobody reads a longer list, so its stand-ins are not worth their time

# Columns that are unrelated reach a high correlation by chance, if they are many and the rows few.
# This is how often a kept column may get such a false stand-in.
_CHANCE = 0.01
_MOST_REMEMBERED = 200
_BLOCK_CELLS = 10_000_000


class Likeness:
    """The absolute correlations between a table's columns. A column's closest are found once, when asked."""

    def __init__(self, X: Any) -> None:
        self._n_rows, self._n_columns = X.shape
        self._closest: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._is_sparse = sparse.issparse(X)
        if self._is_sparse:  # it may be far too large to make dense
            self._X = sparse.csc_array(X, dtype=np.float64)
            varying, _ = varying_columns(self._X)
            self._deviations = np.full(self._n_columns, np.inf)
            self._deviations[varying] = np.sqrt(mean_variance_axis(self._X, axis=0)[1][varying])
        else:
            self._columns = standardized_columns(np.asarray(X, dtype=np.float64))

    def stand_ins(self, kept: np.ndarray, names: list[Any]) -> dict[Any, dict[Any, float]]:
        """For each kept column, the dropped ones that correlate most with it, and how much."""
        found: dict[Any, dict[Any, float]] = {names[column]: {} for column in kept}
        if len(kept) > MOST_KEPT:
            return found
        self._find_closest([column for column in kept.tolist() if column not in self._closest])
        is_dropped = ~np.isin(np.arange(self._n_columns), kept)
        for column in kept.tolist():
            others, correlations = self._closest[column]
            for place in np.flatnonzero(is_dropped[others])[:MOST_STAND_INS]:
                found[names[column]][names[others[place]]] = float(correlations[place])
        return found

    def between(self, column: int, others: np.ndarray) -> np.ndarray:
        return self._correlations([column], others)[0]

    def _find_closest(self, columns: list[int]) -> None:
        least = max(LEAST_CORRELATION, _reached_by_chance(self._n_rows, self._n_columns))
        step = max(1, _BLOCK_CELLS // max(self._n_columns, self._n_rows))
        for block in (columns[start : start + step] for start in range(0, len(columns), step)):
            for column, row in zip(block, self._correlations(block, slice(None)), strict=True):
                close = np.flatnonzero(row >= least)
                close = close[np.argsort(-row[close], kind="stable")[:_MOST_REMEMBERED]]
                self._closest[column] = close, row[close]

    def _correlations(self, columns: list[int], others: Any) -> np.ndarray:
        """A constant column has 0 with every other."""
        if self._is_sparse:
            products = (
                standardized_columns(self._X[:, columns]) @ self._X[:, others] / self._deviations[others]
            )
        else:
            products = self._columns[columns] @ self._columns[others].T
        return np.minimum(np.abs(products) / self._n_rows, 1).round(6)


def _reached_by_chance(n_rows: int, n_columns: int) -> float:
    """Between independent normal columns, r squared follows a beta distribution."""
    if n_rows < 3:
        return np.inf
    return float(np.sqrt(special.betaincinv(0.5, n_rows / 2 - 1, 1 - _CHANCE / n_columns)))
