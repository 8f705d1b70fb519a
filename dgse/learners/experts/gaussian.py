"""Experts that take each class for one cloud of points. They need the fewest rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.sparse import csr_array
from sklearn.covariance import ledoit_wolf_shrinkage

from dgse.learners.experts.expert import Expert, with_doubt
from dgse.learners.experts.rows import LabelledRows

MAX_ROWS = 100_000
# Time grows with the cube of the features, so only those that best separate the class means are used.
MAX_FEATURES = 1000
MAX_AXES_PER_CLASS = 64
DEGREES_OF_FREEDOM = 10
# Of the mean variance. Without it, a feature that is constant within the classes would decide everything.
_VARIANCE_FLOOR = 0.05
_LEAST_SHRINKAGE = 1e-4


@dataclass(frozen=True, eq=False)
class Whitening:
    """Coordinates in which the scatter within classes, shrunk by Ledoit and Wolf's rule, is a sphere."""

    features: np.ndarray
    matrix: np.ndarray  # multiplies X[:, features]
    means: np.ndarray  # of the classes, in the new coordinates

    @classmethod
    def of(cls, rows: LabelledRows) -> Self:
        shares = rows.weights / rows.class_masses[rows.targets]
        means = csr_array((shares, (rows.targets, np.arange(len(rows))))) @ rows.X
        residuals = (rows.X - means[rows.targets]) * np.sqrt(rows.weights)[:, None]
        within = (residuals**2).mean(axis=0)
        between = np.average((means - rows.X.mean(axis=0)) ** 2, axis=0, weights=rows.class_masses)
        variances = within + (_VARIANCE_FLOOR * (within + between).mean() or 1.0)
        features = np.sort(np.argsort(-between / variances, kind="stable")[:MAX_FEATURES])
        spread = np.sqrt(variances[features])
        residuals = residuals[:, features] / spread

        scatter, identity = residuals.T @ residuals / len(rows), np.eye(len(features))
        shrinkage = ledoit_wolf_shrinkage(residuals, assume_centered=True) if len(rows) > 1 else 1.0
        shrinkage = max(shrinkage, _LEAST_SHRINKAGE)
        sphere = max(scatter.trace() / len(features), _LEAST_SHRINKAGE) * identity
        root = cholesky((1 - shrinkage) * scatter + shrinkage * sphere)
        matrix = solve_triangular(root, identity) / spread[:, None]
        return cls(features, matrix, means[:, features] @ matrix)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.features] @ self.matrix

    def discriminants(self, masses: np.ndarray, count: int) -> np.ndarray:
        """Fisher's directions over `features`, as columns, the best first."""
        centred = self.means - np.average(self.means, axis=0, weights=masses)
        return self.matrix @ _principal_axes(centred * np.sqrt(masses)[:, None], count)[1]


@dataclass(frozen=True, eq=False)
class LinearExpert(Expert):
    """Linear discriminant analysis: all classes have one shape."""

    features: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        white = Whitening.of(rows.at_most(MAX_ROWS, generator))
        intercepts = np.log(rows.class_masses) - (white.means**2).sum(axis=1) / 2
        return cls(white.features, white.matrix @ white.means.T, intercepts)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return with_doubt(X[:, self.features] @ self.coefficients + self.intercepts)


@dataclass(frozen=True, eq=False)
class QuadraticExpert(Expert):
    """A Student's t for each class, whose shape leaves the common one as far as its rows justify."""

    white: Whitening
    axes: list[np.ndarray]  # for each class, scaled so that their squares come off the squared distance
    off_axis_variances: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        rows = rows.at_most(MAX_ROWS, generator)
        white = Whitening.of(rows)
        residuals = white.apply(rows.X) - white.means[rows.targets]
        n_features = residuals.shape[1]
        prior_rows = n_features + 5  # what the common shape counts for
        sizes = np.bincount(rows.targets)
        floors, intercepts, all_axes = prior_rows / (prior_rows + sizes), np.log(rows.class_masses), []
        for target, own in enumerate(np.split(rows.targets.argsort(kind="stable"), np.cumsum(sizes)[:-1])):
            weights = rows.weights[own] / rows.weights[own].mean()
            scatters, axes = _principal_axes(residuals[own] * np.sqrt(weights)[:, None], MAX_AXES_PER_CLASS)
            stretches = 1 + scatters / prior_rows
            all_axes.append((axes * np.sqrt(1 - 1 / stretches)).astype(np.float32))
            intercepts[target] -= (np.log(stretches).sum() + n_features * np.log(floors[target])) / 2
        return cls(white, all_axes, floors, intercepts)

    def scores(self, X: np.ndarray) -> np.ndarray:
        points, means = self.white.apply(X), self.white.means
        squares = (means**2).sum(axis=1)[:, None] - 2 * means @ points.T + (points**2).sum(axis=1)
        for target, axes in enumerate(self.axes):
            along = points @ axes - means[target] @ axes
            squares[target] -= np.einsum("ij,ij->i", along, along)
        squares = np.maximum(squares.T, 0) / self.off_axis_variances
        power = (points.shape[1] + DEGREES_OF_FREEDOM) / 2
        return with_doubt(self.intercepts - power * np.log1p(squares / DEGREES_OF_FREEDOM))


def _principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest sums of squares about the origin, and their directions as columns."""
    if len(points) > points.shape[1]:
        scatters, axes = eigh(points.T @ points)
        return np.maximum(scatters[::-1][:count], 0), axes[:, ::-1][:, :count]
    _, lengths, axes = np.linalg.svd(points, full_matrices=False)
    return lengths[:count] ** 2, axes[:count].T
