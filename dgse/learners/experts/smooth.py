"""Experts with smooth boundaries: kernel ridge regression and a neural network."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dgse.learners.experts.expert import Expert, with_doubt
from dgse.learners.experts.rows import LabelledRows
from dgse.learners.experts.trees import grow_extra_trees
from dgse.learners.mlp.classifier import TanhMLPClassifier

# Both cost rows times classes, and beyond this a sample holds too few rows of each class.
MAX_CLASSES = 200
MAX_NETWORK_ROWS = 50_000
_RELEVANCE_TREES = 15
_KERNEL_VALUES_AT_ONCE = 2**19
# The square root would magnify the rounding of a distance near 0.
_LEAST_SQUARED_DISTANCE = 1e-6


@dataclass(frozen=True, eq=False)
class KernelExpert(Expert):
    """Ridge regression on a Laplace kernel, in which a feature counts for what trees gained from it.

    It passes close to every training row.
    """

    max_rows: ClassVar[int] = 4000
    ridge: ClassVar[float] = 0.03
    bandwidth: ClassVar[float] = 2.0  # in typical distances between rows
    is_gaussian: ClassVar[bool] = False

    stretch: np.ndarray
    centres: np.ndarray  # before stretching
    coefficients: np.ndarray
    shares: np.ndarray

    @classmethod
    def suits(cls, n_classes: int) -> bool:
        return n_classes <= MAX_CLASSES

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        rows = rows.at_most(cls.max_rows, generator)
        relevance = grow_extra_trees(rows, _RELEVANCE_TREES, generator)[1]
        relevance = relevance if relevance.any() else np.ones(rows.n_features)
        spread = rows.X.std(axis=0, dtype=np.float64)
        stretch = (
            np.sqrt(relevance / (2 * relevance.sum())) / np.where(spread > 0, spread, np.inf) / cls.bandwidth
        )
        shares = rows.class_masses / rows.weights.sum()
        kernel = cls._kernel(rows.X * stretch, rows.X * stretch)
        kernel[np.diag_indices(len(rows))] += cls.ridge / rows.weights
        factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        coefficients = cho_solve(factor, np.eye(rows.n_classes)[rows.targets] - shares, check_finite=False)
        return cls(stretch, rows.X, coefficients, shares)

    def scores(self, X: np.ndarray) -> np.ndarray:
        centres, step = self.centres * self.stretch, max(256, _KERNEL_VALUES_AT_ONCE // len(self.centres))
        runs = (X[start : start + step] * self.stretch for start in range(0, len(X), step))
        estimates = np.vstack([self._kernel(run, centres) @ self.coefficients for run in runs]) + self.shares
        # A regression's estimate of a probability can be negative. This bends it to stay above 0.
        return np.log((estimates + np.sqrt(estimates**2 + 0.01 / len(self.shares))) / 2)

    @classmethod
    def _kernel(cls, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """exp(-distance), or exp(-squared distance), between each row of `left` and each row of `right`."""
        # Two extra columns let the product add both squared norms.
        left = np.column_stack([-2 * left, (left**2).sum(axis=1), np.ones(len(left))])
        right = np.column_stack(
            [right, np.ones(len(right)), (right**2).sum(axis=1) + _LEAST_SQUARED_DISTANCE]
        )
        values = left @ right.T
        np.abs(values, out=values)
        if not cls.is_gaussian:
            np.sqrt(values, out=values)
        return np.exp(np.negative(values, out=values), out=values)


class SmoothKernelExpert(KernelExpert):
    """The same on a Gaussian kernel with a strong ridge, which averages over noisy labels."""

    max_rows = 2000
    ridge = 0.5
    bandwidth = 1.0
    is_gaussian = True


@dataclass(frozen=True, eq=False)
class NetworkExpert(Expert):
    """The default perceptron, wider."""

    network: TanhMLPClassifier

    @classmethod
    def suits(cls, n_classes: int) -> bool:
        return n_classes <= MAX_CLASSES

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        rows = rows.at_most(MAX_NETWORK_ROWS, generator)
        network = TanhMLPClassifier(32, alpha=0.3, random_state=int(generator.integers(2**31 - 1)))
        return cls(network.fit(rows.X, rows.targets, rows.weights))

    def scores(self, X: np.ndarray) -> np.ndarray:
        return with_doubt(np.log(self.network.predict_proba(X) + 1e-30))
