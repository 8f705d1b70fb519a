"""A Gaussian-kernel support vector machine that estimates its own leave-one-out scores.

It solves the same problem as scikit-learn's SVC, but from a kernel matrix made by one matrix product and with
no validation: the blend trains five machines for every pair of classes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dgse.learners.experts.rows import LabelledRows
from dgse.learners.experts.smooth import kernel_ridge
from dgse.runtime.experts import KernelSum, kernel
from dgse.support.compiling import cached_kernel

# Training time grows faster than the square of the rows, so a machine sees a sample of at most this many.
MAX_ROWS = 4000
MAX_CENTRES = 400
# Puts a margin of 1 on the scale of log odds.
LOG_ODDS_PER_MARGIN = 2.5
# Keeps the kernel matrix invertible when rows repeat.
_RIDGE = 1e-4
_TOLERANCE = 1e-3  # SVC's
_MAX_STEPS_PER_ROW = 100


@dataclass(frozen=True, eq=False)
class SupportVectorMachine:
    """Scores in favour of class 1, scaled to resemble log odds. It holds training rows: store `blended`."""

    exact: KernelSum
    rows: np.ndarray  # the positions of those that it was trained on
    support_rows: np.ndarray
    on_margin: np.ndarray  # for each support vector, whether its coefficient is below its bound

    @classmethod
    def fit(
        cls,
        scaled: LabelledRows,
        generator: np.random.Generator,
        *,
        stretch: np.ndarray,
        cost: float,
        max_rows: int = MAX_ROWS,
    ) -> Self:
        """Train with the kernel's width set to the spread of the stretched features."""
        rows = _sample(scaled.targets, max_rows, generator)
        stretch = stretch / (np.sqrt((scaled.X[rows] * stretch).var(axis=0).sum()) or 1.0)
        points = scaled.X[rows] * stretch
        centred = (points - points.mean(axis=0)).astype(np.float32)
        signs, bounds = 2.0 * scaled.targets[rows] - 1, cost * scaled.weights[rows]
        duals, intercept = _solve(kernel(centred, centred, is_gaussian=True), signs, bounds)
        used = duals != 0
        weights = LOG_ODDS_PER_MARGIN * duals[used, None], np.array([LOG_ODDS_PER_MARGIN * intercept])
        exact = KernelSum(stretch, points[used], *weights, is_gaussian=True)
        return cls(exact, rows, rows[used], (np.abs(duals) < bounds)[used])

    def blended(self, scaled: LabelledRows, generator: np.random.Generator) -> KernelSum:
        """Given the training rows, nearly the same scores from centres that are none of them."""
        rows = scaled.select(self.rows)
        points = LabelledRows(rows.X * self.exact.stretch, rows.targets, np.ones(len(rows)))
        support = generator.permutation(np.flatnonzero(np.isin(self.rows, self.support_rows)))
        centres = points.blends(support[:MAX_CENTRES], generator)
        scores = self.exact.totals(rows.X) - self.exact.intercepts
        coefficients = kernel_ridge(points, scores, centres, _RIDGE, is_gaussian=True)
        return replace(self.exact, centres=centres, coefficients=coefficients)

    def leave_one_out(self, scaled: LabelledRows) -> np.ndarray:
        """Given the training rows, estimate each one's score had it been left out of them."""
        scores = self.exact.totals(scaled.X)
        scores[self.support_rows] -= self.exact.coefficients * self._squared_spans()[:, None]
        return scores

    def _squared_spans(self) -> np.ndarray:
        """Each support vector's squared distance from the span of the other vectors on the margin.

        Leaving a support vector out moves its own margin by its coefficient times this, provided that the
        other support vectors stay what they are (Vapnik and Chapelle's span rule).
        """
        spans, on_margin = np.ones(len(self.support_rows)), self.on_margin
        if on_margin.any():
            support = self.exact.centres - self.exact.centres.mean(axis=0)
            matrix = kernel(support, support[on_margin], is_gaussian=True) + 1  # 1 stands for the intercept
            identity = np.eye(on_margin.sum())
            inverse = cho_solve(cho_factor(matrix[on_margin] + _RIDGE * identity), identity)
            inside = matrix[~on_margin]
            spans[on_margin] = 1 / inverse.diagonal()
            spans[~on_margin] = 2 - (inside @ inverse * inside).sum(axis=1)
        return spans


def _sample(targets: np.ndarray, limit: int, generator: np.random.Generator) -> np.ndarray:
    """At most `limit` rows: a rare class keeps all of its rows, and a common one fills the rest."""
    if len(targets) <= limit:
        return np.arange(len(targets))
    rare, common = sorted((generator.permutation(np.flatnonzero(targets == t)) for t in (0, 1)), key=len)
    rare = rare[: limit // 2]
    return np.concatenate([rare, common[: limit - len(rare)]])


@cached_kernel(error_model="numpy")
def _solve(matrix: np.ndarray, signs: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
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
            gap, curvature = max(highest - residual, 0.0), max(2.0 - 2.0 * matrix[rising, row], 1e-6)
            if gap * gap > best_gain * curvature:
                falling, best_gain, step = row, gap * gap / curvature, gap / curvature
        if highest - lowest < _TOLERANCE:
            break

        step = min(step, ceilings[rising] - coefficients[rising], coefficients[falling] - floors[falling])
        coefficients[rising] = min(coefficients[rising] + step, ceilings[rising])
        coefficients[falling] = max(coefficients[falling] - step, floors[falling])
        for row in range(n_rows):
            residuals[row] -= step * (matrix[rising, row] - matrix[falling, row])
    return coefficients, (highest + lowest) / 2
