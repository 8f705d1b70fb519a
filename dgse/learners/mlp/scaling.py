"""Feature scaling, done once for all the networks that share a training set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dgse.learners.mlp.kernel import entry

SCALINGS = ("robust", "minmax")

_CHUNK_VALUES = 2**17
# Far enough out to saturate tanh, near enough that no float32 sum overflows.
_FARTHEST = 1e9
# The range of a normal sample is 5 to 9 times as wide as its core.
_WIDEST_RANGE = 15
_KNOTS = 17
# Sorting every column would cost as much as a small fit, so a few rows first clear the ordinary ones.
_GLANCED_ROWS, _SUSPECT_RANGE = 64, 12
_SORTED_ROWS = 2048
_JITTER = np.random.RandomState(0).random(_SORTED_ROWS)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps each feature's training range to [-1, 1], and a feature that was constant to 0.

    The features at the positions `ranked` are interpolated between their `knots`; the others are linear.
    """

    centre: np.ndarray
    half_range: np.ndarray
    # The defaults also serve models that were saved before these fields existed.
    limit: float = _FARTHEST
    ranked: np.ndarray | None = None
    knots: np.ndarray | None = None

    @classmethod
    def of(cls, X: np.ndarray, name: str = "robust") -> Scaling:
        """The scaling of a finite 2-D array of floats, by its name in `SCALINGS`."""
        return cls.min_max(X) if name == "minmax" else cls.robust(X)

    @classmethod
    def min_max(cls, X: np.ndarray) -> Scaling:
        """The scaling that is linear in every feature, whatever its tails."""
        return cls(*_centre_and_half_range(*_bounds(X)))

    @classmethod
    def robust(cls, X: np.ndarray) -> Scaling:
        """Ranks for the features that a linear scale would flatten, and a limit on all of them."""
        low, high = _bounds(X)
        centre, half_range = _centre_and_half_range(low, high)
        cores, _ = _summarise(X[_sample(len(X), _GLANCED_ROWS)], low, high, with_knots=False)
        (suspects,) = (half_range / _SUSPECT_RANGE > cores).nonzero()
        if len(suspects):
            sample = X[_sample(len(X), _SORTED_ROWS)[:, None], suspects]
            cores, knots = _summarise(sample, low[suspects], high[suspects], with_knots=True)
            flattened = half_range[suspects] / _WIDEST_RANGE > cores
            if flattened.any():
                return cls(centre, half_range, limit=1.0, ranked=suspects[flattened], knots=knots[flattened])
        return cls(centre, half_range, limit=1.0)

    def select(self, features: np.ndarray) -> Scaling:
        """The scaling of ``X[:, features]``."""
        linear = self.centre[features], self.half_range[features], self.limit
        if self.ranked is None or self.knots is None:
            return Scaling(*linear)
        knot_rows = np.full(len(self.centre), -1)
        knot_rows[self.ranked] = np.arange(len(self.ranked))
        chosen = knot_rows[features]
        return Scaling(*linear, np.flatnonzero(chosen >= 0), self.knots[chosen[chosen >= 0]])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale ``X`` into a new C-ordered float32 array."""
        if X.shape[1] != len(self.centre):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.centre)} were measured.")
        scaled = np.empty(X.shape, dtype=np.float32)
        for rows, chunk in row_chunks(X):
            entry.scale.load()(chunk, self.centre, self.half_range, self.limit, scaled[rows])
            if self.ranked is not None:
                entry.rank.load()(chunk, self.ranked, self.knots, scaled[rows])
        return scaled


def row_chunks(X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows as C-ordered float64, so that no whole table is ever copied."""
    step = max(1, _CHUNK_VALUES // X.shape[1])
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        yield rows, np.ascontiguousarray(X[rows], dtype=np.float64)


def _bounds(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = X[0].astype(np.float64), X[0].astype(np.float64)
    for _, chunk in row_chunks(X):
        entry.widen.load()(chunk, low, high)
    return low, high


def _centre_and_half_range(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Halving first keeps the sum and the difference finite.
    return low / 2 + high / 2, high / 2 - low / 2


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
