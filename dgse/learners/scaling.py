"""Feature scaling, done once for all the networks that share a training set."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# Far enough out to saturate tanh, near enough that no float32 sum overflows.
_FARTHEST = 1e9
_CHUNK_VALUES = 2**15


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps each feature's training range to [-1, 1], and a feature that was constant to 0."""

    centre: np.ndarray
    half_range: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Scaling:
        """Measure a finite 2-D array of floats."""
        # Halving first keeps the sum and the difference finite.
        low, high = X.min(axis=0).astype(np.float64) / 2, X.max(axis=0).astype(np.float64) / 2
        return cls(low + high, high - low)

    def select(self, features: np.ndarray) -> Scaling:
        """The scaling of ``X[:, features]``."""
        return Scaling(self.centre[features], self.half_range[features])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale ``X`` into a new C-ordered float32 array."""
        scaled = np.empty(X.shape, dtype=np.float32)
        constant = self.half_range == 0
        divisor = np.where(constant, 1.0, self.half_range)
        # Subtracting in float64 keeps small differences between large values; chunks bound its memory.
        step = max(1, _CHUNK_VALUES // X.shape[1])
        with np.errstate(over="ignore", under="ignore"):
            for start in range(0, len(X), step):
                chunk = X[start : start + step] - self.centre
                chunk /= divisor
                scaled[start : start + step] = chunk
        scaled[:, constant] = 0
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)
