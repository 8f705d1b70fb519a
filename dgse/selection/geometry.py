"""Distances between the columns of a table."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dgse.selection import kernels
from dgse.support.memory import require_memory

METRICS = ("euclidean", "manhattan", "correlation")

_TILE = 1000  # with a power of two, a tile's rows would compete for the same cache lines
_WIDEST_IN_DOUBLE_PRECISION = 4000
_TO_SAVE_MEMORY = "Narrow the table first, for example with scikit-learn's SelectKBest."


@dataclass(frozen=True, eq=False)
class FeatureGeometry:
    """All that PAM needs to know of a table, for any k. Threads share it: nothing may write to it.

    Attributes
    ----------
    distances : ndarray of shape (n_varying, n_varying)
        Symmetric distances between the columns that are not constant, in multiples of `unit`.
    unit : float
        A power of two that keeps the distances, and sums of them, within floating-point range.
    varying : ndarray of shape (n_varying,)
        The positions of those columns in the table, ascending.
    n_features : int
        The table's width.
    """

    distances: np.ndarray
    unit: float
    varying: np.ndarray
    n_features: int

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.distances.nbytes + self.varying.nbytes


def measure_geometry(X: Any, metric: str, standardize: bool) -> FeatureGeometry:
    """Measure a validated numeric array or sparse matrix."""
    n_rows, n_features = X.shape
    standardize = standardize or metric == "correlation"
    varying, magnitudes = varying_columns(X)
    width = len(varying)
    dtype: np.dtype[Any] = np.dtype(np.float64 if width <= _WIDEST_IN_DOUBLE_PRECISION else np.float32)
    n_copies = 2 if metric == "euclidean" and not standardize else 1
    require_memory(
        width**2 * dtype.itemsize + n_copies * n_rows * width * 8,
        f"Measuring the distances between {width:,} features of {n_rows:,} rows",
        _TO_SAVE_MEMORY,
    )

    columns = copy_columns(X, varying)
    unit, original = 1.0, columns
    if standardize:
        kernels.standardize_in_place(columns, magnitudes)
    else:
        # Near the top of the type's range, the largest column leaves most room for the smallest.
        exponent = math.frexp(magnitudes.max(initial=0))[1] - (np.finfo(dtype).maxexp - 64)
        unit = math.ldexp(1.0, max(exponent, -1000))
        original /= unit
        if metric == "euclidean":
            columns = original.copy()
            moments = kernels.standardize_in_place(columns, magnitudes / unit)

    distances = np.empty((width, width), dtype)
    for top in range(0, width, _TILE):
        for side in range(top, width, _TILE):
            left, right = columns[top : top + _TILE], columns[side : side + _TILE]
            if metric == "manhattan":
                tile = kernels.manhattan_tile(left, right, standardize, top == side)
            else:
                tile = left @ right.T
                if standardize:
                    kernels.standardized_tile(tile, left, right, metric == "correlation")
                else:
                    kernels.unscaled_tile(tile, original, moments, top, side)
            kernels.store_tile(distances, tile, top, side)
    return FeatureGeometry(distances, unit, varying, n_features)


def varying_columns(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """The positions and largest absolute values of the columns that vary by more than rounding."""
    low, high = (
        (bound.toarray() if sparse.issparse(bound) else bound).ravel().astype(np.float64)
        for bound in (X.min(axis=0), X.max(axis=0))
    )
    magnitudes = np.maximum(-low, high)
    varying = np.flatnonzero(high / 2 - low / 2 > np.finfo(np.float64).eps * magnitudes)
    return varying, magnitudes[varying]


def copy_columns(X: Any, positions: np.ndarray) -> np.ndarray:
    """The given columns as the rows of a new, dense float64 array."""
    if sparse.issparse(X):
        return X[:, positions].T.astype(np.float64).toarray(order="C")
    columns = np.empty((len(positions), len(X)))
    for top in range(0, len(X), 256):  # transposing is twice as fast in bands that fit the cache
        columns[:, top : top + 256] = X[top : top + 256].T[positions]
    return columns


def standardized_columns(X: Any) -> np.ndarray:
    """Every column as a row with mean 0 and variance 1, or all zeros if it is constant."""
    n_rows, n_features = X.shape
    require_memory(
        8 * n_rows * n_features,
        f"Standardising {n_features:,} features of {n_rows:,} rows",
        _TO_SAVE_MEMORY,
    )
    varying, largest = varying_columns(X)
    columns = copy_columns(X, np.arange(n_features))
    magnitudes = np.zeros(n_features)
    magnitudes[varying] = largest
    columns[magnitudes == 0] = 0
    kernels.standardize_in_place(columns, magnitudes)
    return columns
