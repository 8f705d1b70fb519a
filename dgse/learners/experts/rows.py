"""The rows that an expert learns from: how they are scaled, sampled, held out and blended."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dgse.runtime.arrays import row_runs
from dgse.runtime.experts import TailScaling, draw_in
from dgse.support.folds import assign_folds

# Of the mean weight. Lighter rows would vanish in the trees' sums.
_LIGHTEST_WEIGHT = 1e-6
# Whatever a model stores about a place among the rows stands for at least this many different ones.
ROWS_IN_A_BLEND = 4
_OWN_SHARES = 0.4, 0.6
_BLEND_NOISE = 0.15  # of the distance from a row to its neighbours


class Shape(NamedTuple):
    n_rows: int
    n_features: int
    n_classes: int
    # Of the text columns: the n-grams and the embedding's values in a row, and their part of `n_features`.
    n_ngrams: float = 0
    n_embedded: int = 0
    n_text_features: int = 0

    @property
    def is_all_text(self) -> bool:
        return self.n_text_features == self.n_features

    def at_most(self, n_rows: int) -> "Shape":
        return self._replace(n_rows=min(self.n_rows, n_rows))


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Features, classes counted from 0 of which none is absent, and positive weights around 1."""

    X: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.X)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_classes(self) -> int:
        return int(self.targets.max()) + 1

    @property
    def shape(self) -> Shape:
        return Shape(len(self), self.n_features, self.n_classes)

    @property
    def class_masses(self) -> np.ndarray:
        return np.bincount(self.targets, self.weights)

    def with_features(self, X: np.ndarray) -> Self:
        return replace(self, X=X)

    def select(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.X[rows], self.targets[rows], self.weights[rows], groups)

    def at_most(self, limit: int, generator: np.random.Generator) -> Self:
        """A sample, weighted so that the classes keep their shares."""
        if len(self) <= limit:
            return self
        rows, stands_for = sample_by_class(self.targets, limit, generator)
        return replace(self.select(rows), weights=around_one(self.weights[rows] * stands_for))

    def distinct(self) -> np.ndarray:
        """The position of one row of each kind, for each class that has it."""
        keys = (self.X * np.random.default_rng(0).random(self.n_features)).sum(axis=1)
        order = np.lexsort((keys, self.targets))
        return order[np.append(True, (np.diff(keys[order]) != 0) | (np.diff(self.targets[order]) != 0))]

    def blends(self, chosen: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """A point near each chosen row, which a model can store without disclosing that row.

        It is a random blend of the row and the three nearest that differ from it, with noise. They are of its
        own class, if that has so many.
        """
        X, distinct, blends = self.X, self.distinct(), np.empty((len(chosen), self.n_features))
        for target in np.unique(self.targets[chosen]):
            places, is_own = np.flatnonzero(self.targets[chosen] == target), self.targets[distinct] == target
            near = distinct[is_own]
            if len(near) < ROWS_IN_A_BLEND:
                others = distinct[~is_own]
                distances = ((X[others] - X[near[0]]) ** 2).sum(axis=1)
                order = np.where(distances > 0, distances, np.inf).argsort(kind="stable")
                near = np.append(near, others[order[: ROWS_IN_A_BLEND - len(near)]])
            blends[places] = _blend(X[chosen[places]], X[near], generator)
        return blends


def _blend(points: np.ndarray, near: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """`near` holds each of `points` once, and its neighbours."""
    n_neighbours = min(ROWS_IN_A_BLEND, len(near)) - 1
    neighbours, origin = np.empty((n_neighbours + 1, len(points)), np.intp), near.mean(axis=0, dtype=float)
    points, near = points - origin, near - origin
    for run in row_runs(len(points), len(near)):
        distances = (near**2).sum(axis=1) / 2 - points[run] @ near.T
        for nearest in neighbours:  # the first is the point itself
            nearest[run] = distances.argmin(axis=1)
            distances[np.arange(len(distances)), nearest[run]] = np.inf
    shares = generator.uniform(0.5, 1, (n_neighbours, len(points)))
    shares *= (1 - generator.uniform(*_OWN_SHARES, len(points))) / np.maximum(shares.sum(axis=0), 0.5)
    steps = near[neighbours[1:]] - points
    reach = np.sqrt((steps**2).sum(axis=(0, 2)) / max(1, n_neighbours * points.shape[1]))
    noise = _BLEND_NOISE * reach[:, None] * generator.standard_normal(points.shape)
    return origin + points + np.einsum("ki,kij->ij", shares, steps) + noise


def around_one(weights: np.ndarray) -> np.ndarray:
    if not len(weights):
        return weights
    weights = weights / weights.max()
    return np.maximum(weights / weights.mean(), _LIGHTEST_WEIGHT)


def sample_by_class(
    targets: np.ndarray, limit: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `limit` rows, and how many rows each stands for.

    Half of them are shared out equally among the classes, so that a rare class is not lost.
    """
    if len(targets) <= limit:
        return np.arange(len(targets)), np.ones(len(targets))
    sizes = np.bincount(targets)
    equal = np.minimum(sizes, max(1, limit // (2 * len(sizes))))
    share = np.clip((limit - equal.sum()) / max(1, (sizes - equal).sum()), 0, 1)
    quotas = equal + np.round(share * (sizes - equal))
    shuffled = generator.permutation(len(targets))
    # NumPy sorts small integers by radix, which is many times quicker.
    order = shuffled[targets[shuffled].astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
    ranks = np.arange(len(targets)) - (np.cumsum(sizes) - sizes)[targets[order]]
    rows = np.sort(order[ranks < quotas[targets[order]]])
    return rows, sizes[targets[rows]] / quotas[targets[rows]]


def held_out_parts(
    targets: np.ndarray, groups: np.ndarray | None, n_parts: int, generator: np.random.Generator
) -> np.ndarray:
    """Each row's part. Without groups, a class's only row is never held out: its part is -1."""
    parts = assign_folds(targets, groups, n_parts, generator)
    return np.where(np.bincount(targets)[targets] > 1, parts, -1) if groups is None else parts


def fit_tail_scaling(X: np.ndarray) -> TailScaling:
    """A scaling under which distances mean something, whatever a feature's units and tails."""
    centre, width, mean, gain = np.empty((4, X.shape[1]))
    for run in row_runs(X.shape[1], len(X), 2**20):
        values = np.array(X[:, run].T, dtype=np.float64, order="C")
        values.sort()
        centre[run] = _middle(values, np.zeros(len(values), np.intp))
        deviations = np.sort(np.abs(values / 2 - centre[run, None] / 2))
        # Zeros are left out, or a feature that is mostly one value would have no width.
        middle = _middle(deviations, (deviations == 0).sum(axis=1))
        width[run] = np.where(middle > 0, middle, 1)
        drawn_in = draw_in(values, centre[run, None], width[run, None])
        # The floor keeps a rare category from outweighing every other feature.
        spread = np.maximum(drawn_in.std(axis=1), np.ptp(drawn_in, axis=1) / 4)
        mean[run], gain[run] = drawn_in.mean(axis=1), 1 / np.where(np.ptp(drawn_in, axis=1), spread, np.inf)
    return TailScaling(centre, width, mean, gain)


def _middle(ordered: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    """The mean of each row's three middle values after the first `skipped`: a median that is no one value."""
    n_values = ordered.shape[1]
    places = ((n_values + skipped) // 2)[:, None] + np.array([-1, 0, 1])
    places = np.minimum(np.maximum(places, skipped[:, None]), n_values - 1)
    low, middle, high = np.take_along_axis(ordered, places, axis=1).T
    return middle + ((low / 3 - middle / 3) + (high / 3 - middle / 3))
