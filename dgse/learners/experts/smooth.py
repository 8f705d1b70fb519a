"""Experts with smooth boundaries: kernel ridge regression and a neural network."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dgse.learners.experts.expert import Expert
from dgse.learners.experts.rows import LabelledRows, Shape, sample_by_class
from dgse.learners.experts.trees import grow_extra_trees, growing_cost
from dgse.learners.mlp.classifier import TanhMLPClassifier
from dgse.runtime.arrays import row_runs
from dgse.runtime.experts import FittedClassifier, FittedExpert, FittedKernel, KernelSum, kernel

# Both cost rows times classes, and beyond this a sample holds too few rows of each class.
MAX_CLASSES = 200
MAX_CENTRES = 2_500
_RELEVANCE_TREES, _RELEVANCE_ROWS = 10, 3_000
# Of the mean diagonal. It keeps the equations solvable where centres nearly coincide.
_JITTER = 1e-10


@dataclass(frozen=True, kw_only=True)
class KernelExpert(Expert):
    """Ridge regression on a kernel in which a feature counts for what trees gained from it.

    By default the kernel is Laplace's and the ridge weak, so that it passes close to every training row.
    """

    max_rows: int = 6_000
    centres: int = 400  # times the square root of the number of classes
    ridge: float = 0.03
    bandwidth: float = 2.0  # in typical distances between rows
    is_gaussian: bool = False
    is_stored: bool = True  # if not, its centres may be the rows themselves

    def suits(self, shape: Shape) -> bool:
        return shape.n_classes <= MAX_CLASSES

    def cost(self, shape: Shape) -> float:
        n_rows, n_centres = shape.n_rows, self._n_centres(shape)
        seconds = growing_cost(shape.at_most(_RELEVANCE_ROWS), _RELEVANCE_TREES) + 1e-11 * n_centres**3
        seconds += n_rows * n_centres * (6e-9 + 5e-11 * shape.n_features)
        return (
            2 * seconds + 1.5e-11 * n_rows * n_centres**2 if self.is_stored or n_centres < n_rows else seconds
        )

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        relevance = grow_extra_trees(rows.at_most(_RELEVANCE_ROWS, generator), _RELEVANCE_TREES, generator)[1]
        stretch = stretch_by(relevance, rows.X) / (math.sqrt(2) * self.bandwidth)
        points, shares = rows.with_features(rows.X * stretch), rows.class_masses / rows.weights.sum()
        excess = np.eye(rows.n_classes)[rows.targets] - shares
        chosen, _ = sample_by_class(rows.targets, self._n_centres(rows.shape), generator)
        centres = points.blends(chosen, generator) if self.is_stored else points.X[chosen]
        if self.is_stored or len(chosen) < len(rows):
            coefficients = kernel_ridge(points, excess, centres, self.ridge, self.is_gaussian)
        else:
            matrix = kernel(centres, centres, self.is_gaussian)
            coefficients = _solve(matrix, self.ridge / rows.weights, excess)
        return FittedKernel(KernelSum(stretch, centres, coefficients, shares, self.is_gaussian))

    def for_trial(self) -> Self:
        return replace(self, is_stored=False)

    def with_effort(self, effort: float) -> Self:
        return replace(super().with_effort(effort), centres=int(self.centres * np.clip(effort**0.25, 0.5, 2)))

    def _n_centres(self, shape: Shape) -> int:
        return min(shape.n_rows, int(self.centres * math.sqrt(shape.n_classes)), MAX_CENTRES)


def stretch_by(relevance: np.ndarray, X: np.ndarray) -> np.ndarray:
    """What makes each feature's variance its share of the relevance. If none is relevant, all count alike."""
    relevance = relevance if relevance.any() else np.ones(len(relevance))
    spread = X.std(axis=0, dtype=np.float64)
    return np.sqrt(relevance / relevance.sum()) / np.where(spread > 0, spread, np.inf)


def kernel_ridge(
    points: LabelledRows, values: np.ndarray, centres: np.ndarray, ridge: float, is_gaussian: bool
) -> np.ndarray:
    """The centres' coefficients in a ridge regression of `values` on `points`: Nyström's method."""
    matrix, moments = ridge * kernel(centres, centres, is_gaussian), np.zeros((len(centres), values.shape[1]))
    for run in row_runs(len(points), len(centres), 2**21):
        design, roots = kernel(points.X[run], centres, is_gaussian), np.sqrt(points.weights[run, None])
        design *= roots
        matrix += design.T @ design
        moments += design.T @ (values[run] * roots)
    return _solve(matrix, _JITTER * matrix.diagonal().mean(), moments)


def _solve(matrix: np.ndarray, diagonal: np.ndarray | float, values: np.ndarray) -> np.ndarray:
    matrix[np.diag_indices(len(matrix))] += diagonal
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.ascontiguousarray(cho_solve(factor, values, check_finite=False))


@dataclass(frozen=True, kw_only=True)
class NetworkExpert(Expert):
    """The default perceptron, wider."""

    max_rows: int = 50_000
    hidden_units: int = 32
    iterations: int = 100

    def suits(self, shape: Shape) -> bool:
        return shape.n_classes <= MAX_CLASSES

    def cost(self, shape: Shape) -> float:
        n_weights = self.hidden_units * (shape.n_features + shape.n_classes + 20)
        return 1e-3 + self.iterations * n_weights * (shape.n_rows + 200) * (
            1.3e-10 if shape.n_rows > 10_000 else 8e-11
        )

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        seed = int(generator.integers(2**31 - 1))
        network = TanhMLPClassifier(self.hidden_units, alpha=0.3, max_iter=self.iterations, random_state=seed)
        return FittedClassifier(network.fit(rows.X, rows.targets, rows.weights).to_runtime())

    def with_effort(self, effort: float) -> Self:
        if effort <= 1:
            return super().with_effort(effort)
        wider = 2 if effort >= 8 else 1
        return replace(
            super().with_effort(effort**0.5),
            hidden_units=wider * self.hidden_units,
            iterations=int(self.iterations * effort**0.75),
        )
