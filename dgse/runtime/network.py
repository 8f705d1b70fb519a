"""The trained perceptron, and the scaling of its features."""

import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Self

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs
from dgse.runtime.part import Classifier, Part, require

# Far enough out to saturate tanh, near enough that no float32 sum overflows.
FARTHEST = 1e9
_KERNEL = "dgse.runtime.simd.predict"
# Rows times networks. NumPy answers this many in less time than numba takes to start.
_ANSWERS_WORTH_COMPILING = 1_000_000
# As in the kernel. It keeps every probability above 0.
_LOWEST_LOGIT = -40.0
_VALUES_IN_CACHE = 2**15


@dataclass(frozen=True, eq=False)
class Scaling(Part):
    """Maps each feature's training range to [-1, 1], and a feature that was constant to 0.

    The features at the positions `ranked` are interpolated between their `knots`, which rise strictly and
    are padded with infinity. The others are linear up to `limit`.
    """

    centre: np.ndarray
    half_range: np.ndarray
    limit: float
    ranked: np.ndarray | None = None
    knots: np.ndarray | None = None

    @classmethod
    def min_max(cls, X: np.ndarray) -> Self:
        """The scaling that is linear in every feature, whatever its tails.

        An extreme is one row's value, so each is rounded outwards, by at most 1% of the range.
        """
        low, high = X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
        most = high / 100 - low / 100
        return cls.between(-_rounded_up(-low, most), _rounded_up(high, most), FARTHEST)

    @classmethod
    def between(cls, low: np.ndarray, high: np.ndarray, limit: float) -> Self:
        # Halving first keeps the sum and the difference finite.
        return cls(low / 2 + high / 2, high / 2 - low / 2, limit)

    def check(self, n_inputs: int) -> int:
        require_array(self.centre, "the scaling's centre", (n_inputs,))
        require_array(self.half_range, "the scaling's range", (n_inputs,))
        require(0 < self.limit <= FARTHEST, "the scaling's limit is out of range")
        if self.ranked is not None:
            require_indices(self.ranked, "a ranked feature", (None,), n_inputs)
            require(self.knots is not None and self.knots.shape[:-1] == self.ranked.shape, "knots are absent")
            rise = (len(knots) > 1 and (knots[1:] > knots[:-1]).all() for _, knots in self._knots_by_feature)
            require(all(rise), "a feature's knots do not rise")
        return n_inputs

    def select(self, features: np.ndarray) -> "Scaling":
        """The scaling of ``X[:, features]``."""
        linear = self.centre[features], self.half_range[features], self.limit
        if self.ranked is None or self.knots is None:
            return Scaling(*linear)
        knot_rows = np.full(len(self.centre), -1)
        knot_rows[self.ranked] = np.arange(len(self.ranked))
        chosen = knot_rows[features]
        return Scaling(*linear, np.flatnonzero(chosen >= 0), self.knots[chosen[chosen >= 0]])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale `X` into a new C-ordered float32 array."""
        if X.shape[1] != len(self.centre):
            raise ValueError(f"X has {X.shape[1]} features, but {len(self.centre)} were measured.")
        scaled = np.empty(X.shape, dtype=np.float32)
        (factors, constant), kernel = self._factors, kernel_for(0)
        with np.errstate(over="ignore", invalid="ignore"):  # the limit, or the 0, takes an overflow's place
            for run in row_runs(len(X), X.shape[1], _VALUES_IN_CACHE):
                if kernel:
                    kernel.scale(X[run], self.centre, factors, self.limit, scaled[run])
                else:
                    ((X[run] - self.centre) * factors).clip(-self.limit, self.limit, out=scaled[run])
        scaled[:, constant] = 0
        for feature, knots in self._knots_by_feature:
            scaled[:, feature] = _interpolate(X[:, feature].astype(np.float64), knots)
        return scaled

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        varies = self.half_range >= np.finfo(np.float64).smallest_normal
        return 1 / np.where(varies, self.half_range, 1), np.flatnonzero(~varies)

    @cached_property
    def _knots_by_feature(self) -> list[tuple[int, np.ndarray]]:
        if self.ranked is None or self.knots is None:
            return []
        return [(i, row[np.isfinite(row)]) for i, row in zip(self.ranked.tolist(), self.knots, strict=True)]


def _rounded_up(values: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Round to the greatest power of ten up to `most`. What is round already, or cannot be, stays."""
    with np.errstate(all="ignore"):
        step = 10 ** np.floor(np.log10(most))
        steps = values / step
        moved = np.ceil(steps) * step
        return np.where((np.abs(steps - np.rint(steps)) > 1e-4) & np.isfinite(moved), moved, values)


def _interpolate(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Space the knots evenly over [-1, 1]. `numpy.interp` would overflow on the widest and narrowest."""
    values = np.minimum(np.maximum(values, knots[0]), knots[-1])
    steps, halves = knots[1:-1].searchsorted(values, side="right"), knots / 2
    widths = halves[1:] - halves[:-1]
    parts = (values / 2 - halves[steps]) / np.where(widths > 0, widths, 1)[steps]
    return 2 * (steps + parts) / len(widths) - 1


@dataclass(frozen=True, eq=False)
class Network(Classifier):
    """One hidden layer of tanh units, on scaled features. Two classes share one output."""

    hidden_weights: np.ndarray
    hidden_intercepts: np.ndarray
    output_weights: np.ndarray
    output_intercepts: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_array(self.hidden_weights, "the hidden layer", (n_inputs, None))
        n_hidden = self.hidden_weights.shape[1]
        require_array(self.hidden_intercepts, "the hidden layer's intercept", (n_hidden,))
        require_array(self.output_weights, "the output layer", (n_hidden, None))
        n_outputs = self.output_weights.shape[1]
        require_array(self.output_intercepts, "the output layer's intercept", (n_outputs,))
        require(n_outputs, "the network has no output")
        return max(2, n_outputs)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        weights = self.hidden_weights, self.output_weights
        intercepts = self.hidden_intercepts, self.output_intercepts
        if kernel := kernel_for(len(X)):
            return kernel.probabilities(weights, intercepts, X)
        # With the rows along the last axis, NumPy's loops are long.
        odds = np.zeros((max(2, len(intercepts[1])), len(X)))
        for run in row_runs(len(X), X.shape[1]):
            hidden = np.tanh(np.matmul(weights[0].T, X[run].T, dtype=np.float64) + intercepts[0][:, None])
            odds[-len(intercepts[1]) :, run] = weights[1].T @ hidden + intercepts[1][:, None]
        odds = np.exp(np.maximum(odds - odds.max(axis=0), _LOWEST_LOGIT))
        return (odds / odds.sum(axis=0)).T


def kernel_for(n_answers: int) -> ModuleType | None:
    """The compiled kernel, if it is loaded or this many answers repay loading it. It works in float32."""
    is_worth_it = _KERNEL in sys.modules or n_answers >= _ANSWERS_WORTH_COMPILING
    return import_module(_KERNEL) if is_worth_it else None


def load_kernel() -> ModuleType:
    return import_module(_KERNEL)
