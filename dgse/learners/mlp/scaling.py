"""Feature scaling, done once for all the networks that share a training set."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from dgse.learners.mlp.kernel import entry
from dgse.runtime.arrays import row_runs
from dgse.runtime.network import FARTHEST, Scaling

SCALINGS = ("robust", "minmax")

# The range of a normal sample is 5 to 9 times as wide as its core.
_WIDEST_RANGE = 15
_KNOTS = 17
# Sorting every column would cost as much as a small fit, so a few rows first clear the ordinary ones.
_GLANCED_ROWS, _SUSPECT_RANGE = 64, 12
_SORTED_ROWS = 2048
_JITTER = np.random.RandomState(0).random(_SORTED_ROWS)


def fit_scaling(X: np.ndarray, name: str = "robust") -> Scaling:
    """The scaling of a finite 2-D array of floats, by its name in `SCALINGS`.

    "robust" ranks the features that a linear scale would flatten, and limits all of them.
    """
    low, high = _bounds(X)
    if name == "minmax":
        return Scaling.between(low, high, FARTHEST)
    linear = Scaling.between(low, high, limit=1.0)
    cores, _ = _summarise(X[_sample(len(X), _GLANCED_ROWS)], low, high, with_knots=False)
    (suspects,) = (linear.half_range / _SUSPECT_RANGE > cores).nonzero()
    if not len(suspects):
        return linear
    sample = X[_sample(len(X), _SORTED_ROWS)[:, None], suspects]
    cores, knots = _summarise(sample, low[suspects], high[suspects], with_knots=True)
    flattened = linear.half_range[suspects] / _WIDEST_RANGE > cores
    return replace(linear, ranked=suspects[flattened], knots=knots[flattened]) if flattened.any() else linear


def _bounds(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = X[0].astype(np.float64), X[0].astype(np.float64)
    for run in row_runs(*X.shape):
        entry.widen.load()(np.ascontiguousarray(X[run], dtype=np.float64), low, high)
    return low, high


@lru_cache
def _sample(n_rows: int, size: int) -> np.ndarray:
    """A row from each of `size` equal runs, at uneven steps so as not to follow a cycle in the table."""
    if n_rows <= size:
        return np.arange(n_rows)
    return ((np.arange(size) + _JITTER[:size]) * (n_rows / size)).astype(np.intp)


def _summarise(
    sample: np.ndarray, low: np.ndarray, high: np.ndarray, *, with_knots: bool
) -> tuple[np.ndarray, np.ndarray]:
    by_feature = np.array(sample.T, dtype=np.float64, order="C")
    by_feature.sort()
    cores, knots = np.empty(len(low)), np.empty((len(low) if with_knots else 0, _KNOTS))
    entry.summarise.load()(by_feature, low, high, cores, knots)
    return cores, knots
