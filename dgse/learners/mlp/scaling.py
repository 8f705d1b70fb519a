"""Feature scaling, done once for all the networks that share a training set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dgse.learners.mlp.kernel import entry

_CHUNK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps each feature's training range to [-1, 1], and a feature that was constant to 0."""

    centre: np.ndarray
    half_range: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Scaling:
        """The default learner's scaling of a finite 2-D array of floats."""
        return cls.min_max(X)

    @classmethod
    def min_max(cls, X: np.ndarray) -> Scaling:
        """The scaling that is linear in every feature, whatever its tails."""
        low, high = X[0].astype(np.float64), X[0].astype(np.float64)
        for _, chunk in row_chunks(X):
            entry.widen.load()(chunk, low, high)
        # Halving first keeps the sum and the difference finite.
        return cls(low / 2 + high / 2, high / 2 - low / 2)

    def select(self, features: np.ndarray) -> Scaling:
        """The scaling of ``X[:, features]``."""
        return Scaling(self.centre[features], self.half_range[features])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale ``X`` into a new C-ordered float32 array."""
        if X.shape[1] != len(self.centre):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.centre)} were measured.")
        scaled = np.empty(X.shape, dtype=np.float32)
        for rows, chunk in row_chunks(X):
            entry.scale.load()(chunk, self.centre, self.half_range, scaled[rows])
        return scaled


def row_chunks(X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Runs of rows as C-ordered float64, so that no whole table is ever copied."""
    step = max(1, _CHUNK_VALUES // X.shape[1])
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        yield rows, np.ascontiguousarray(X[rows], dtype=np.float64)
