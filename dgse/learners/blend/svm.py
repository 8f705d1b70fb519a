"""A Gaussian-kernel support vector machine that estimates its own leave-one-out scores.

It solves the same problem as scikit-learn's SVC, but from a kernel matrix made by one matrix product and with
no validation: the blend trains five machines for every pair of classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dgse.support.compiling import cached_kernel

# Training time grows faster than the square of the rows, so a machine sees a sample of at most this many.
MAX_ROWS = 4000
# Puts a margin of 1 on the scale of log odds.
LOG_ODDS_PER_MARGIN = 2.5
# Keeps the kernel matrix invertible when rows repeat.
_RIDGE = 1e-4
_KERNEL_VALUES_AT_ONCE = 2**16
_MIN_ROWS_AT_ONCE = 128
_TOLERANCE = 1e-3  # SVC's
_MAX_STEPS_PER_ROW = 100


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """Scores a row by its kernel values with the support vectors."""

    stretch: np.ndarray  # multiplies the features, so that the kernel is exp(-squared distance)
    support: np.ndarray  # before stretching
    coefficients: np.ndarray
    intercept: float
    support_rows: np.ndarray  # positions among the training rows
    on_margin: np.ndarray  # for each support vector, whether its coefficient is below its bound

    @classmethod
    def fit(
        cls,
        scaled: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        generator: np.random.Generator,
        *,
        stretch: np.ndarray,
        cost: float,
    ) -> Self:
        """Train with the kernel's width set to the spread of the stretched features."""
        rows = _sample(targets, generator)
        points = scaled[rows] * stretch
        width = np.sqrt(points.var(axis=0).sum()) or 1.0
        points = ((points - points.mean(axis=0)) / width).astype(np.float32)
        signs, bounds = 2.0 * targets[rows] - 1, cost * weights[rows]
        coefficients, intercept = _solve(_kernel(points, points), signs, bounds)
        used = coefficients != 0
        on_margin = (np.abs(coefficients) < bounds)[used]
        return cls(stretch / width, scaled[rows[used]], coefficients[used], intercept, rows[used], on_margin)

    def score(self, scaled: np.ndarray) -> np.ndarray:
        """The margin in favour of class 1, scaled to resemble log odds."""
        support = self.support * self.stretch
        step = max(_MIN_ROWS_AT_ONCE, _KERNEL_VALUES_AT_ONCE // len(support))
        margins = [
            _kernel(scaled[start : start + step] * self.stretch, support) @ self.coefficients
            for start in range(0, len(scaled), step)
        ]
        return LOG_ODDS_PER_MARGIN * (np.concatenate(margins) + self.intercept)

    def leave_one_out(self, scaled: np.ndarray) -> np.ndarray:
        """Given the training rows, estimate each one's score had it been left out of them."""
        scores = self.score(scaled)
        scores[self.support_rows] -= LOG_ODDS_PER_MARGIN * self.coefficients * self._squared_spans()
        return scores

    def _squared_spans(self) -> np.ndarray:
        """Each support vector's squared distance from the span of the other vectors on the margin.

        Leaving a support vector out moves its own margin by its coefficient times this, provided that the
        other support vectors stay what they are (Vapnik and Chapelle's span rule).
        """
        spans, on_margin = np.ones(len(self.support)), self.on_margin
        if on_margin.any():
            support = self.support * self.stretch
            support -= support.mean(axis=0)
            kernel = _kernel(support, support[on_margin]) + 1  # the constant stands for the intercept
            identity = np.eye(on_margin.sum())
            inverse = cho_solve(cho_factor(kernel[on_margin] + _RIDGE * identity), identity)
            inside = kernel[~on_margin]
            spans[on_margin] = 1 / inverse.diagonal()
            spans[~on_margin] = 2 - (inside @ inverse * inside).sum(axis=1)
        return spans


def _sample(targets: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """At most MAX_ROWS rows: a rare class keeps all of its rows, and a common one fills the rest."""
    if len(targets) <= MAX_ROWS:
        return np.arange(len(targets))
    rare, common = sorted((generator.permutation(np.flatnonzero(targets == t)) for t in (0, 1)), key=len)
    rare = rare[: MAX_ROWS // 2]
    return np.concatenate([rare, common[: MAX_ROWS - len(rare)]])


def _kernel(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """exp(-squared distance) between each row of ``left`` and each row of ``right``."""
    # Two extra columns let the product subtract both squared norms.
    left = np.column_stack([2 * left, -(left**2).sum(axis=1), -np.ones_like(left[:, 0])])
    right = np.column_stack([right, np.ones_like(right[:, 0]), (right**2).sum(axis=1)])
    exponents = left @ right.T
    # Smaller values change no score, and arithmetic on subnormal numbers is slow.
    return np.exp(exponents.clip(-50, 0, out=exponents), out=exponents)


@cached_kernel(error_model="numpy")
def _solve(kernel: np.ndarray, signs: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
    """The dual coefficients and the intercept, by sequential minimal optimisation.

    Each step moves weight between two rows, chosen by Fan, Chen and Lin's second-order rule.
    """
    n_rows = len(signs)
    coefficients, residuals = np.zeros(n_rows), signs.copy()
    floors, ceilings = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        floors[row], ceilings[row] = (0.0, bounds[row]) if signs[row] > 0 else (-bounds[row], 0.0)

    highest = lowest = 0.0
    for _ in range(_MAX_STEPS_PER_ROW * n_rows):
        rising, highest = 0, -np.inf
        for row in range(n_rows):
            if (residuals[row] > highest) & (coefficients[row] < ceilings[row]):
                rising, highest = row, residuals[row]

        falling, lowest, best_gain, step = 0, np.inf, 0.0, 0.0
        for row in range(n_rows):
            residual = residuals[row] if coefficients[row] > floors[row] else np.inf
            lowest = min(lowest, residual)
            gap, curvature = max(highest - residual, 0.0), max(2.0 - 2.0 * kernel[rising, row], 1e-6)
            if gap * gap > best_gain * curvature:
                falling, best_gain, step = row, gap * gap / curvature, gap / curvature
        if highest - lowest < _TOLERANCE:
            break

        step = min(step, ceilings[rising] - coefficients[rising], coefficients[falling] - floors[falling])
        coefficients[rising] = min(coefficients[rising] + step, ceilings[rising])
        coefficients[falling] = max(coefficients[falling] - step, floors[falling])
        for row in range(n_rows):
            residuals[row] -= step * (kernel[rising, row] - kernel[falling, row])
    return coefficients, (highest + lowest) / 2
