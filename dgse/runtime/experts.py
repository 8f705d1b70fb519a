"""The fitted experts of `subclass_auto`, and the scaling that they share."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs, softmax
from dgse.runtime.part import Classifier, Part, require
from dgse.runtime.trees import Trees

# Values within this many typical deviations of the centre stay nearly linear.
LINEAR_DEVIATIONS = 3
_FARTHEST = 1e30
# Shared among the classes, so that an expert that is sure and wrong cannot veto one.
_DOUBT = 1e-3
_VOTE_RESOLUTION = 0.02
DEGREES_OF_FREEDOM = 10
# The square root would magnify the rounding of a distance near 0.
LEAST_SQUARED_DISTANCE = 1e-6
# Smaller kernel values change no score, and arithmetic on subnormal numbers is slow.
_LOWEST_EXPONENT = -50.0


@dataclass(frozen=True, eq=False)
class TailScaling(Part):
    """Draws in each feature's tails by arcsinh, then standardises it. A constant feature has a gain of 0."""

    centre: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    gain: np.ndarray

    def check(self, n_inputs: int) -> int:
        for array in self.centre, self.width, self.mean, self.gain:
            require_array(array, "the tail scaling", (n_inputs,))
        require((self.width > 0).all(), "the tail scaling has a width of 0")
        return n_inputs

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Scale ``X`` into a new C-ordered float32 array."""
        scaled = np.empty(X.shape, dtype=np.float32)
        for run in row_runs(*X.shape):
            values = np.ascontiguousarray(X[run], dtype=np.float64)
            scaled[run] = (draw_in(values, self.centre, self.width) - self.mean) * self.gain
        return scaled


def draw_in(values: np.ndarray, centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    # Halving first keeps the difference finite. The width is of halved deviations too.
    with np.errstate(over="ignore"):
        deviations = (values / 2 - centre / 2) / width
    return np.arcsinh(np.maximum(np.minimum(deviations, _FARTHEST), -_FARTHEST) / LINEAR_DEVIATIONS)


@dataclass(frozen=True, eq=False)
class KernelSum(Part):
    """Weighted sums of exp(-distance), or of exp(-squared distance), from a row to each centre."""

    stretch: np.ndarray  # multiplies the features
    centres: np.ndarray  # already stretched
    coefficients: np.ndarray
    intercepts: np.ndarray
    is_gaussian: bool

    def check(self, n_inputs: int) -> int:
        require_array(self.stretch, "a kernel's stretch", (n_inputs,))
        require_array(self.centres, "a kernel's centres", (None, n_inputs))
        require_array(self.intercepts, "a kernel's intercepts", (None,))
        require_array(self.coefficients, "a kernel's weights", (len(self.centres), len(self.intercepts)))
        return len(self.intercepts)

    def totals(self, X: np.ndarray) -> np.ndarray:
        totals = np.empty((len(X), len(self.intercepts)))
        for run in row_runs(len(X), min(len(self.centres), 1024)):
            totals[run] = kernel(X[run] * self.stretch, self.centres, self.is_gaussian) @ self.coefficients
        return totals + self.intercepts


def kernel(left: np.ndarray, right: np.ndarray, is_gaussian: bool) -> np.ndarray:
    """The kernel's value between each row of `left` and each row of `right`."""
    values = (2 * left) @ right.T
    values -= np.einsum("ij,ij->i", right, right) + LEAST_SQUARED_DISTANCE
    values -= np.einsum("ij,ij->i", left, left)[:, None]
    if is_gaussian:
        return np.exp(values.clip(_LOWEST_EXPONENT, 0, out=values), out=values)
    np.sqrt(np.abs(values, out=values), out=values)
    return np.exp(np.negative(values, out=values), out=values)


class FittedExpert(Part):
    """Scores every class, on the scale of log probabilities."""

    @abstractmethod
    def scores(self, X: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_classes)."""


@dataclass(frozen=True, eq=False)
class FittedTrees(FittedExpert):
    """The trees of one expert or of several, each of which has its own run of the trees' classes.

    They are given the features, and then the rows' positions along any `directions`.
    """

    trees: Trees
    directions: np.ndarray | None
    n_voters: np.ndarray  # for each expert, its number of trees; 0 if they are boosted
    weights: np.ndarray

    @classmethod
    def of(cls, trees: Trees, directions: np.ndarray | None, *, is_boosted: bool) -> "FittedTrees":
        return cls(trees, directions, np.array([0 if is_boosted else len(trees.roots)]), np.ones(1))

    @classmethod
    def weighted_sum(cls, experts: list["FittedTrees"], weights: list[float], n_inputs: int) -> "FittedTrees":
        """One part for all, since NumPy walks a row down many trees almost as quickly as down a few."""
        forests, directions = [], np.zeros((n_inputs, 0))
        for expert in experts:
            features = expert.trees.features
            shifted = features + np.int32(directions.shape[1]) * (features >= n_inputs)
            forests.append(replace(expert.trees, features=shifted.astype(np.int32)))
            if expert.directions is not None:
                directions = np.hstack([directions, expert.directions])
        return cls(
            Trees.side_by_side(forests),
            directions if directions.size else None,
            np.concatenate([expert.n_voters for expert in experts]),
            np.concatenate(
                [weight * expert.weights for expert, weight in zip(experts, weights, strict=True)]
            ),
        )

    def check(self, n_inputs: int) -> int:
        if self.directions is not None:
            require_array(self.directions, "the trees' directions", (n_inputs, None))
            n_inputs += self.directions.shape[1]
        require_array(self.weights, "the weights of the trees' experts", (None,))
        require_indices(self.n_voters, "the numbers of trees", self.weights.shape, len(self.trees.roots) + 1)
        n_classes, spare = divmod(self.trees.check(n_inputs), len(self.weights) or 1)
        require(len(self.weights) and not spare, "the trees' classes do not match their experts")
        is_vote = self.n_voters[self.trees.leaf_classes // n_classes] > 0
        require((self.trees.leaf_values[is_vote] >= 0).all(), "a forest has a negative vote")
        return n_classes

    def scores(self, X: np.ndarray) -> np.ndarray:
        if self.directions is not None:
            X = np.hstack([X, self.trees.project(X, self.directions).astype(np.float32)])
        totals = self.trees.totals(X).reshape(len(X), len(self.weights), -1)
        scores, floor = np.zeros(totals.shape[::2]), _VOTE_RESOLUTION / totals.shape[2] ** 0.5
        for index, (n_voters, weight) in enumerate(zip(self.n_voters, self.weights, strict=True)):
            own = totals[:, index]
            scores += weight * (np.log(own / n_voters + floor) if n_voters else _with_doubt(own))
        return scores


@dataclass(frozen=True, eq=False)
class FittedLinear(FittedExpert):
    features: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_indices(self.features, "the linear expert's features", (None,), n_inputs)
        require_array(self.intercepts, "the linear expert's intercepts", (None,))
        shape = len(self.features), len(self.intercepts)
        require_array(self.coefficients, "the linear expert's coefficients", shape)
        return len(self.intercepts)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return _with_doubt(X[:, self.features] @ self.coefficients + self.intercepts)


@dataclass(frozen=True, eq=False)
class FittedQuadratic(FittedExpert):
    """A Student's t for each class, in coordinates where the classes' common shape is a sphere."""

    features: np.ndarray
    whitening: np.ndarray  # multiplies X[:, features]
    means: np.ndarray
    axes: np.ndarray  # as rows, class by class, scaled so that their squares come off the squared distance
    axis_counts: np.ndarray  # at least one for each class
    off_axis_variances: np.ndarray
    intercepts: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_indices(self.features, "the quadratic expert's features", (None,), n_inputs)
        require_array(self.intercepts, "the quadratic expert's intercepts", (None,))
        n_features, n_classes = len(self.features), len(self.intercepts)
        require_array(self.whitening, "the whitening", (n_features, n_features))
        require_array(self.means, "the classes' means", (n_classes, n_features))
        require_array(self.axes, "the classes' axes", (None, n_features))
        require_indices(self.axis_counts, "the numbers of axes", (n_classes,), len(self.axes) + 1)
        require(self.axis_counts.all() and self.axis_counts.sum() == len(self.axes), "a class lacks its axes")
        require_array(self.off_axis_variances, "the classes' variances", (n_classes,))
        require((self.off_axis_variances > 0).all(), "a class has no variance")
        return n_classes

    def scores(self, X: np.ndarray) -> np.ndarray:
        points, means = X[:, self.features] @ self.whitening, self.means
        squares = (means**2).sum(axis=1) - 2 * points @ means.T + (points**2).sum(axis=1, keepdims=True)
        starts = self.axis_counts.cumsum() - self.axis_counts
        offsets = np.einsum("ij,ij->i", self.axes, means.repeat(self.axis_counts, axis=0))
        for run in row_runs(len(X), len(self.axes), 2**19):
            squares[run] -= np.add.reduceat((points[run] @ self.axes.T - offsets) ** 2, starts, axis=1)
        squares = np.maximum(squares, 0) / self.off_axis_variances
        power = (points.shape[1] + DEGREES_OF_FREEDOM) / 2
        return _with_doubt(self.intercepts - power * np.log1p(squares / DEGREES_OF_FREEDOM))


@dataclass(frozen=True, eq=False)
class FittedKernel(FittedExpert):
    """A regression on each class's indicator."""

    regression: KernelSum

    def check(self, n_inputs: int) -> int:
        return self.regression.check(n_inputs)

    def scores(self, X: np.ndarray) -> np.ndarray:
        estimates = self.regression.totals(X)
        # A regression's estimate of a probability can be negative. This bends it to stay above 0.
        return np.log((estimates + np.sqrt(estimates**2 + 0.01 / estimates.shape[1])) / 2)


@dataclass(frozen=True, eq=False)
class FittedClassifier(FittedExpert):
    """Any classifier's part, as an expert."""

    classifier: Classifier

    def check(self, n_inputs: int) -> int:
        return self.classifier.check(n_inputs)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return log_with_doubt(self.classifier.probabilities(X))


def log_with_doubt(probabilities: np.ndarray) -> np.ndarray:
    """Log probabilities with a floor."""
    return np.log(probabilities + _DOUBT / probabilities.shape[1])


def _with_doubt(logits: np.ndarray) -> np.ndarray:
    return log_with_doubt(softmax(logits))
