"""A scaling under which distances mean something, whatever a feature's units and tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Values within this many typical deviations of the median stay nearly linear.
LINEAR_DEVIATIONS = 3
_VALUES_AT_ONCE = 2**17
_FARTHEST = 1e30


@dataclass(frozen=True, eq=False)
class TailScaling:
    """Draws in each feature's tails by arcsinh, then standardises it. A constant feature becomes 0."""

    median: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        median, width, mean, spread = np.ones((4, X.shape[1]))
        for feature in range(X.shape[1]):
            values = X[:, feature].astype(np.float64)
            median[feature] = _middle(values)
            deviations = np.abs(values / 2 - median[feature] / 2)
            if not deviations.any():
                mean[feature], spread[feature] = 0, np.inf
                continue
            # Zeros are left out, or a feature that is mostly one value would have no width.
            width[feature] = _middle(deviations[deviations > 0])
            drawn_in = _draw_in(values, median[feature], width[feature])
            # The floor keeps a rare category from outweighing every other feature.
            mean[feature], spread[feature] = drawn_in.mean(), max(drawn_in.std(), np.ptp(drawn_in) / 4)
        return cls(median, width, mean, spread)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale ``X`` into a new C-ordered float32 array."""
        scaled = np.empty(X.shape, dtype=np.float32)
        step = max(1, _VALUES_AT_ONCE // X.shape[1])
        for start in range(0, len(X), step):
            values = np.ascontiguousarray(X[start : start + step], dtype=np.float64)
            scaled[start : start + step] = (
                _draw_in(values, self.median, self.width) - self.mean
            ) / self.spread
        return scaled


def _middle(values: np.ndarray) -> float:
    return np.partition(values, len(values) // 2)[len(values) // 2]


def _draw_in(values: np.ndarray, median: np.ndarray, width: np.ndarray) -> np.ndarray:
    # Halving first keeps the difference finite. The width is of halved deviations too.
    with np.errstate(over="ignore"):
        deviations = (values / 2 - median / 2) / width
    return np.arcsinh(deviations.clip(-_FARTHEST, _FARTHEST) / LINEAR_DEVIATIONS)
