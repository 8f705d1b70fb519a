"""Experts of extremely randomised trees."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dgse.learners.experts.expert import Expert
from dgse.learners.experts.gaussian import Whitening
from dgse.learners.experts.rows import LabelledRows
from dgse.learners.experts.trees import TreeSum, grow_extra_trees
from dgse.support.compiling import cached_kernel

# A fully grown tree is as large as its rows, so large tables get fewer trees, on a sample.
MAX_ROWS = 50_000
ROWS_IN_ALL_TREES = 1_000_000
FEWEST_TREES, MOST_TREES = 32, 200
MAX_DISCRIMINANTS = 16
# With fewer, the discriminants separate the training rows far better than new ones, and mislead the trees.
ROWS_PER_FEATURE_FOR_DISCRIMINANTS = 10
MAX_COMPONENTS = 40
_MOST_LEVELS_OF_A_CATEGORY = 10
_VOTE_RESOLUTION = 0.02


@dataclass(frozen=True, eq=False)
class TreeExpert(Expert):
    """Extra trees, which cut one feature at a time."""

    trees: TreeSum

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        rows = rows.at_most(MAX_ROWS, generator)
        n_trees = int(np.clip(ROWS_IN_ALL_TREES // len(rows), FEWEST_TREES, MOST_TREES))
        return cls(grow_extra_trees(rows, n_trees, generator)[0])

    def scores(self, X: np.ndarray) -> np.ndarray:
        votes = self.trees.totals(X) / len(self.trees.roots)
        return np.log(votes + _VOTE_RESOLUTION / np.sqrt(self.trees.n_classes))


@dataclass(frozen=True, eq=False)
class ObliqueTreeExpert(Expert):
    """Extra trees that can also cut along Fisher's discriminants and the principal components."""

    directions: np.ndarray
    forest: TreeExpert

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        rows = rows.at_most(MAX_ROWS, generator)
        directions = oblique_directions(rows)
        return cls(directions, TreeExpert.fit(rows.with_features(widen(rows.X, directions)), generator))

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.forest.scores(widen(X, self.directions))


def oblique_directions(rows: LabelledRows) -> np.ndarray:
    """Combinations of features that are worth a threshold, as columns. There may be none."""
    blocks = []
    if len(rows) > ROWS_PER_FEATURE_FOR_DISCRIMINANTS * rows.n_features:
        white, count = Whitening.of(rows), min(rows.n_classes - 1, MAX_DISCRIMINANTS)
        blocks.append((white.features, white.discriminants(rows.class_masses, count)))
    # The least components matter too: they are the differences between features that move together.
    measured = np.flatnonzero([len(np.unique(values)) > _MOST_LEVELS_OF_A_CATEGORY for values in rows.X.T])
    if 2 <= len(measured) <= MAX_COMPONENTS:
        blocks.append((measured, np.linalg.eigh(np.cov(rows.X[:, measured].T))[1]))
    directions = [np.zeros((rows.n_features, 0))]
    for features, block in blocks:
        directions.append(np.zeros((rows.n_features, block.shape[1])))
        directions[-1][features] = block
    return np.ascontiguousarray(np.hstack(directions))


def widen(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The features, followed by the rows' positions along the directions."""
    return np.hstack([X, _project(X, directions).astype(np.float32)])


@cached_kernel()
def _project(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # BLAS rounds a row differently in another batch, which could move it across a threshold.
    positions = np.zeros((len(X), directions.shape[1]))
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            for index in range(directions.shape[1]):
                positions[row, index] += X[row, feature] * directions[feature, index]
    return positions
