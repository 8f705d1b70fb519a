"""Experts of extremely randomised trees."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dgse.learners.experts.expert import Expert
from dgse.learners.experts.gaussian import Whitening
from dgse.learners.experts.rows import LabelledRows
from dgse.learners.experts.trees import TreeSum, grow_extra_trees
from dgse.support.compiling import cached_kernel

# A fully grown tree is as large as its rows, so large tables get fewer trees, on a sample.
MAX_ROWS = 50_000
ROWS_IN_ALL_TREES = 600_000
FEWEST_TREES = 24
MAX_DISCRIMINANTS = 16
# With fewer, the discriminants separate the training rows far better than new ones, and mislead the trees.
ROWS_PER_FEATURE_FOR_DISCRIMINANTS = 10
MAX_COMPONENTS = 40
_MOST_LEVELS_OF_A_CATEGORY = 10
_VOTE_RESOLUTION = 0.02
_SHARE_OF_TREES_IN_TRIALS = 0.4


@dataclass(frozen=True, eq=False)
class TreeExpert(Expert):
    """Fully grown extra trees, which cut one feature at a time."""

    most_trees: ClassVar[int] = 150
    largest_leaf: ClassVar[int] = 1
    is_oblique: ClassVar[bool] = False

    directions: np.ndarray
    trees: TreeSum

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        return cls._grow(rows, generator, share=1)

    @classmethod
    def trial(
        cls, rows: LabelledRows, held_out: LabelledRows, generator: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        return cls._grow(rows, generator, share=_SHARE_OF_TREES_IN_TRIALS).scores(held_out.X), 0

    def scores(self, X: np.ndarray) -> np.ndarray:
        votes = self.trees.totals(_widen(X, self.directions)) / len(self.trees.roots)
        return np.log(votes + _VOTE_RESOLUTION / np.sqrt(self.trees.n_classes))

    @classmethod
    def _grow(cls, rows: LabelledRows, generator: np.random.Generator, share: float) -> Self:
        rows = rows.at_most(MAX_ROWS, generator)
        directions = oblique_directions(rows) if cls.is_oblique else np.zeros((rows.n_features, 0))
        n_trees = max(FEWEST_TREES, int(share * min(ROWS_IN_ALL_TREES // len(rows), cls.most_trees)))
        rows = rows.with_features(_widen(rows.X, directions))
        return cls(directions, grow_extra_trees(rows, n_trees, generator, cls.largest_leaf)[0])


class ObliqueTreeExpert(TreeExpert):
    """Extra trees that can also cut along Fisher's discriminants and the principal components."""

    is_oblique = True


class CoarseTreeExpert(TreeExpert):
    """Extra trees that stop early, for labels too noisy to learn row by row."""

    most_trees = 60
    largest_leaf = 12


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


def _widen(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The features, followed by the rows' positions along the directions."""
    return np.hstack([X, _project(X, directions).astype(np.float32)]) if directions.size else X


@cached_kernel()
def _project(X: np.ndarray, directions: np.ndarray) -> np.ndarray:
    # BLAS rounds a row differently in another batch, which could move it across a threshold.
    positions = np.zeros((len(X), directions.shape[1]))
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            for index in range(directions.shape[1]):
                positions[row, index] += X[row, feature] * directions[feature, index]
    return positions
