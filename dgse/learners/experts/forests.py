"""Experts of extremely randomised trees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dgse.learners.experts.expert import Expert
from dgse.learners.experts.gaussian import Whitening, whitening_cost
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.learners.experts.trees import grow_extra_trees, growing_cost
from dgse.runtime.experts import FittedExpert, FittedTrees

FEWEST_TREES = 24
# A fully grown tree is as large as its rows, so no budget buys it more than these.
MOST_ROWS_EVER = 400_000
MAX_DISCRIMINANTS = 16
# With fewer, the discriminants separate the training rows far better than new ones, and mislead the trees.
ROWS_PER_FEATURE_FOR_DISCRIMINANTS = 10
MAX_COMPONENTS = 40
_MOST_LEVELS_OF_A_CATEGORY = 10
_ROWS_FOR_DIRECTIONS = 20_000


@dataclass(frozen=True, kw_only=True)
class TreeExpert(Expert):
    """Extra trees, fewer for more rows. Oblique ones may also cut along `oblique_directions`."""

    max_rows: int = 50_000
    most_trees: int = 150
    rows_in_all_trees: int = 450_000
    largest_leaf: int = 1
    is_oblique: bool = False

    def cost(self, shape: Shape) -> float:
        n_trees = self._n_trees(shape.n_rows)
        if not self.is_oblique:
            return growing_cost(shape, n_trees, self.largest_leaf)
        wider = shape._replace(n_features=shape.n_features + n_directions(shape))
        return directions_cost(shape) + growing_cost(wider, n_trees, self.largest_leaf)

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        directions = oblique_directions(rows, generator) if self.is_oblique else None
        n_trees = self._n_trees(len(rows))
        trees, _ = grow_extra_trees(widened(rows, directions), n_trees, generator, self.largest_leaf)
        return FittedTrees.of(trees, directions, is_boosted=False)

    def for_trial(self) -> Self:
        return replace(self, most_trees=self.most_trees // 4, rows_in_all_trees=self.rows_in_all_trees // 4)

    def with_effort(self, effort: float) -> Self:
        effort = min(effort, MOST_ROWS_EVER / self.max_rows)
        return replace(super().with_effort(effort), rows_in_all_trees=int(self.rows_in_all_trees * effort))

    def _n_trees(self, n_rows: int) -> int:
        return max(FEWEST_TREES, min(self.rows_in_all_trees // n_rows, self.most_trees))


def oblique_directions(rows: LabelledRows, generator: np.random.Generator) -> np.ndarray | None:
    """Combinations of features that are worth a threshold, as columns, if there are any."""
    rows, blocks = rows.at_most(_ROWS_FOR_DIRECTIONS, generator), []
    if _has_discriminants(rows.shape):
        white, count = Whitening.of(rows, generator), min(rows.n_classes - 1, MAX_DISCRIMINANTS)
        blocks.append((white.features, white.discriminants(rows.class_masses, count)))
    # The least components matter too: they are the differences between features that move together.
    n_levels = 1 + np.count_nonzero(np.diff(np.sort(rows.X.T.copy())), axis=1)
    measured = np.flatnonzero(n_levels > _MOST_LEVELS_OF_A_CATEGORY)
    if 2 <= len(measured) <= MAX_COMPONENTS:
        variances, components = np.linalg.eigh(np.cov(rows.X[:, measured].T))
        blocks.append((measured, components[:, variances > 1e-12]))  # the others are rounding
    directions = [np.zeros((rows.n_features, 0))]
    for features, block in blocks:
        directions.append(np.zeros((rows.n_features, block.shape[1])))
        directions[-1][features] = block
    return np.ascontiguousarray(np.hstack(directions)) if blocks else None


def widened(rows: LabelledRows, directions: np.ndarray | None) -> LabelledRows:
    if directions is None:
        return rows
    return rows.with_features(np.hstack([rows.X, (rows.X @ directions).astype(np.float32)]))


def n_directions(shape: Shape) -> int:
    """About how many `oblique_directions` finds."""
    n_discriminants = min(shape.n_classes - 1, MAX_DISCRIMINANTS) if _has_discriminants(shape) else 0
    return n_discriminants + (shape.n_features // 2 if shape.n_features <= MAX_COMPONENTS else 0)


def directions_cost(shape: Shape) -> float:
    return whitening_cost(shape.at_most(_ROWS_FOR_DIRECTIONS)) if _has_discriminants(shape) else 0.0


def _has_discriminants(shape: Shape) -> bool:
    return shape.n_rows > ROWS_PER_FEATURE_FOR_DISCRIMINANTS * shape.n_features
