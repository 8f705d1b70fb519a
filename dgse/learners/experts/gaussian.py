"""Experts that take each class for one cloud of points. They need the fewest rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse import csr_array

from dgse.learners.experts.expert import Expert
from dgse.learners.experts.rows import ROWS_IN_A_BLEND, LabelledRows, Shape
from dgse.runtime.experts import FittedExpert, FittedLinear, FittedQuadratic

# Time grows with the cube of the features, so only those that best separate the class means are used.
MAX_FEATURES = 1000
MAX_AXES_PER_CLASS = 64
# Of the mean variance. Without it, a feature that is constant within the classes would decide everything.
_VARIANCE_FLOOR = 0.05
_LEAST_SHRINKAGE = 1e-4
_LONE_ROW_NOISE = 0.5  # in deviations within classes


@dataclass(frozen=True, eq=False)
class Whitening:
    """Coordinates in which the scatter within classes, shrunk by Ledoit and Wolf's rule, is a sphere."""

    features: np.ndarray
    matrix: np.ndarray  # multiplies X[:, features]
    means: np.ndarray  # of the classes, in the new coordinates
    n_distinct: np.ndarray  # rows of each class

    @classmethod
    def of(cls, rows: LabelledRows, generator: np.random.Generator) -> Self:
        shares = rows.weights / rows.class_masses[rows.targets]
        means = csr_array((shares, (rows.targets, np.arange(len(rows))))) @ rows.X
        residuals = (rows.X - means[rows.targets]) * np.sqrt(rows.weights)[:, None]
        within = np.einsum("ij,ij->j", residuals, residuals) / len(rows)
        centred = means - rows.class_masses @ means / rows.weights.sum()
        between = rows.class_masses @ centred**2 / rows.weights.sum()
        variances = within + (_VARIANCE_FLOOR * (within + between).mean() or 1.0)
        features = np.sort(np.argsort(-between / variances, kind="stable")[:MAX_FEATURES])
        spread = np.sqrt(variances[features])
        inverse_root, _ = dtrtri(cholesky(_shrunk_scatter(residuals[:, features] / spread)))
        matrix = np.ascontiguousarray(inverse_root / spread[:, None])

        # The mean of a class with one row would be that row.
        n_distinct, means = np.bincount(rows.targets[rows.distinct()]), means[:, features]
        noise = generator.standard_normal((np.count_nonzero(n_distinct == 1), len(features)))
        means[n_distinct == 1] += _LONE_ROW_NOISE * spread * noise * (between[features] > 1e-12)
        return cls(features, matrix, means @ matrix, n_distinct)

    def discriminants(self, masses: np.ndarray, count: int) -> np.ndarray:
        """Fisher's directions over `features`, as columns, the best first."""
        centred = self.means - np.average(self.means, axis=0, weights=masses)
        return self.matrix @ _principal_axes(centred * np.sqrt(masses)[:, None], count)[1].T


def whitening_cost(shape: Shape) -> float:
    used = min(shape.n_features, MAX_FEATURES)
    return 5e-4 + shape.n_rows * (1e-7 + 1e-8 * shape.n_features + 2e-11 * used**2) + 3e-11 * used**3


@dataclass(frozen=True, kw_only=True)
class LinearExpert(Expert):
    """Linear discriminant analysis: all classes have one shape."""

    max_rows: int = 100_000

    def cost(self, shape: Shape) -> float:
        return whitening_cost(shape)

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        white = Whitening.of(rows, generator)
        intercepts = np.log(rows.class_masses) - (white.means**2).sum(axis=1) / 2
        return FittedLinear(white.features, white.matrix @ white.means.T, intercepts)


@dataclass(frozen=True, kw_only=True)
class QuadraticExpert(Expert):
    """A Student's t for each class, whose shape leaves the common one as far as its rows justify."""

    max_rows: int = 100_000

    def cost(self, shape: Shape) -> float:
        rank = min(shape.n_features, MAX_FEATURES, shape.n_rows / shape.n_classes)
        return 2 * whitening_cost(shape) + shape.n_classes * (1e-4 + 1e-7 * rank**2)

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        white = Whitening.of(rows, generator)
        residuals = rows.X[:, white.features] @ white.matrix - white.means[rows.targets]
        n_features = residuals.shape[1]
        prior_rows = n_features + 5  # what the common shape counts for
        sizes = np.bincount(rows.targets)
        floors, intercepts, all_axes = prior_rows / (prior_rows + sizes), np.log(rows.class_masses), []
        for target, own in enumerate(np.split(rows.targets.argsort(kind="stable"), np.cumsum(sizes)[:-1])):
            if white.n_distinct[target] < ROWS_IN_A_BLEND:  # its axes would point at its rows
                floors[target] = 1
                all_axes.append(np.zeros((1, n_features)))
                continue
            weights = rows.weights[own] / rows.weights[own].mean()
            scatters, axes = _principal_axes(residuals[own] * np.sqrt(weights)[:, None], MAX_AXES_PER_CLASS)
            stretches = 1 + scatters / prior_rows
            all_axes.append(axes * np.sqrt(1 - 1 / stretches)[:, None])
            intercepts[target] -= (np.log(stretches).sum() + n_features * np.log(floors[target])) / 2
        axes, counts = np.ascontiguousarray(np.vstack(all_axes)), np.array([len(own) for own in all_axes])
        return FittedQuadratic(white.features, white.matrix, white.means, axes, counts, floors, intercepts)


def _shrunk_scatter(residuals: np.ndarray) -> np.ndarray:
    """Ledoit and Wolf's estimate. scikit-learn's would multiply the residuals out three times."""
    (n_rows, n_features), scatter = residuals.shape, residuals.T @ residuals / len(residuals)
    level, squares = scatter.trace() / n_features, np.vdot(scatter, scatter)
    error = ((np.einsum("ij,ij->i", residuals, residuals) ** 2).mean() - squares) / n_rows
    distance = squares - n_features * level**2
    shrinkage = np.clip(error / distance, _LEAST_SHRINKAGE, 1) if distance > 0 else 1.0
    scatter *= 1 - shrinkage
    scatter[np.diag_indices(n_features)] += shrinkage * max(level, _LEAST_SHRINKAGE)
    return scatter


def _principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest sums of squares about the origin, and their directions as rows."""
    is_tall = len(points) > points.shape[1]
    scatters, axes = np.linalg.eigh(points.T @ points if is_tall else points @ points.T)
    scatters, axes = np.maximum(scatters[::-1][:count], 0), axes.T[::-1][:count]
    return scatters, axes if is_tall else axes @ points / np.sqrt(scatters + 1e-12)[:, None]
