"""A vote of the nearest training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs
from dgse.runtime.part import Classifier, require

if TYPE_CHECKING:
    from scipy.spatial import KDTree

# A k-d tree helps only with few features, and SciPy takes as long to import as these pairs to measure.
_MOST_TREE_FEATURES, _PAIRS_WORTH_A_TREE = 15, 20_000_000
# More than a quick search's rounding can hide.
_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Neighbours(Classifier):
    """By Minkowski's distance. Of rows that are equally near, the earlier count, whatever the batch."""

    rows: np.ndarray
    targets: np.ndarray
    n_classes: int
    n_neighbours: int
    power: float
    by_distance: bool

    def check(self, n_inputs: int) -> int:
        require_array(self.rows, "the neighbours", (None, n_inputs))
        require_indices(self.targets, "a neighbour's class", (len(self.rows),), self.n_classes)
        require(1 <= self.n_neighbours <= len(self.rows), "the number of neighbours is out of range")
        require(self.power >= 1, "the distance's power is below 1")
        return self.n_classes

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        has_tree = X.shape[1] <= _MOST_TREE_FEATURES and len(X) * len(self.rows) >= _PAIRS_WORTH_A_TREE
        shortlist = self._shortlist_by_tree if has_tree else self._shortlist
        width = len(self.rows) * (1 if has_tree or self.power == 2 else X.shape[1])
        votes = np.zeros((len(X), self.n_classes))
        for run in row_runs(len(X), width, 2**22):
            asked, found = shortlist(X[run])
            distances = np.linalg.norm(X[run][asked] - self.rows[found], self.power, axis=1)
            starts = np.flatnonzero(np.diff(asked, prepend=-1))
            nearest = np.lexsort((found, distances, asked))[starts[:, None] + np.arange(self.n_neighbours)]
            cells = asked[nearest], self.targets[found[nearest]]
            np.add.at(votes[run], cells, self._weights(distances[nearest]))
        return votes / votes.sum(axis=1, keepdims=True)

    def _weights(self, distances: np.ndarray) -> np.ndarray | float:
        if not self.by_distance:
            return 1.0
        with np.errstate(divide="ignore"):
            return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)

    def _shortlist(self, X: np.ndarray) -> tuple[np.ndarray, ...]:
        """Pairs of a row of `X` and a training row, in the order of `X`, that hold the nearest."""
        if self.power == 2:
            farness = X @ self.rows.T
            np.subtract(self._half_squares, farness, out=farness)
            slack = _SLACK * (self._half_squares.max() + np.einsum("ij,ij->i", X, X))
        else:
            farness = np.linalg.norm(X[:, None] - self.rows, self.power, axis=2)
            slack = _SLACK * farness.max(axis=1)
        # The nearest of each of many blocks give a bound, far more quickly than a partition of all.
        n_blocks = min(len(self.rows), 16 * self.n_neighbours)
        leasts = np.minimum.reduceat(farness, np.arange(n_blocks) * len(self.rows) // n_blocks, axis=1)
        bounds = np.partition(leasts, self.n_neighbours - 1, axis=1)[:, self.n_neighbours - 1] + slack
        return np.divmod(np.flatnonzero(~(farness > bounds[:, None])), len(self.rows))

    def _shortlist_by_tree(self, X: np.ndarray) -> tuple[np.ndarray, ...]:
        bounds = self._tree.query(X, [self.n_neighbours], p=self.power)[0][:, 0] * (1 + _SLACK)
        found = self._tree.query_ball_point(X, bounds, p=self.power)
        return np.arange(len(X)).repeat(list(map(len, found))), np.concatenate(found)

    @cached_property
    def _half_squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.rows, self.rows) / 2

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.rows)
