"""Which columns resemble the kept ones, whatever selector kept them."""

from typing import Any

import numpy as np
from scipy import special

from dgse.selection.geometry import standardized_columns

# A stand-in shares about half of its variance with the kept column, or more.
LEAST_CORRELATION = 0.7
MOST_STAND_INS = 5

# Columns that are unrelated reach a high correlation by chance, if they are many and the rows few.
# This is how often a kept column may get such a false stand-in.
_CHANCE = 0.01


def correlations_with(X: Any, kept: np.ndarray) -> np.ndarray:
    """The absolute correlation of each kept column (rows) with every column. Constant ones have 0."""
    columns = standardized_columns(X)
    return np.minimum(np.abs(columns[kept] @ columns.T) / X.shape[0], 1).round(6)


def find_stand_ins(
    correlations: np.ndarray, kept: np.ndarray, n_rows: int
) -> dict[int, list[tuple[int, float]]]:
    """For each kept column, the dropped ones that correlate most with it, and how much."""
    least = max(LEAST_CORRELATION, _reached_by_chance(n_rows, correlations.shape[1]))
    dropped = np.delete(np.arange(correlations.shape[1]), kept)
    stand_ins = {}
    for column, row in zip(kept.tolist(), correlations, strict=True):
        close = dropped[row[dropped] >= least]
        closest = close[np.argsort(-row[close], kind="stable")[:MOST_STAND_INS]]
        stand_ins[column] = [(int(other), float(row[other])) for other in closest]
    return stand_ins


def _reached_by_chance(n_rows: int, n_columns: int) -> float:
    """Between independent normal columns, r squared follows a beta distribution."""
    if n_rows < 3:
        return np.inf
    return float(np.sqrt(special.betaincinv(0.5, n_rows / 2 - 1, 1 - _CHANCE / n_columns)))
