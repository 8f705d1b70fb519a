"""Gradient boosting by LightGBM. Its trees are copied out, so a fitted model does not depend on it."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from dgse.learners.boosting import QUIET_AND_REPEATABLE, read_trees
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.forests import directions_cost, n_directions, oblique_directions, widened
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.learners.experts.trees import most_relevant
from dgse.runtime.experts import FittedExpert, FittedTrees
from dgse.runtime.trees import Trees
from dgse.support.lazy import import_lightgbm
from dgse.support.threads import stop_if_abandoned

if TYPE_CHECKING:
    from lightgbm import Booster

# Each round grows a tree for every class, over every feature.
MAX_CLASSES = 40
CLASSES_TIMES_FEATURES = 600
# With fewer, a class can hardly fill two leaves.
FEWEST_ROWS_PER_CLASS = 12
# On shorter tables, deep trees have too few rows for each leaf.
FEWEST_ROWS_FOR_DEPTH, _ROWS_IN_A_DEEP_LEAF = 10_000, 250
# Rounds times learning rate. Where few rounds can be afforded, each takes a longer step.
_LEAST_PATH = 9.0
# Rounds without a gain in log loss before it stops. A long table gets more patience for smaller gains.
PATIENCE, _LEAST_GAIN, _LONG_TABLE = 5, 1e-3, 5_000
# The final fit has more rows than a trial, which bear more rounds.
_EXTRA_ROUNDS = 1.1
_SETTINGS = {
    "objective": "multiclass",
    "min_data_in_leaf": 5,
    "min_sum_hessian_in_leaf": 0.05,
    "lambda_l2": 1.0,
    "use_missing": False,
    "feature_pre_filter": False,
    **QUIET_AND_REPEATABLE,
}


@dataclass(frozen=True, kw_only=True)
class BoostingExpert(Expert):
    """Boosted trees, stopped when the held-out rows gain no more.

    Shallow ones find sharp thresholds, along `oblique_directions` too. Deep ones take long steps over all the
    features, and find interactions of many that only a long table shows.
    """

    max_rows: int = 50_000
    most_trees: int = 1000
    most_leaves: int = 64
    most_bins: int = 255
    is_deep: bool = False
    rounds: int = PATIENCE  # without held-out rows

    def suits(self, shape: Shape) -> bool:
        fewest_rows = FEWEST_ROWS_FOR_DEPTH if self.is_deep else FEWEST_ROWS_PER_CLASS * shape.n_classes
        return shape.n_classes <= MAX_CLASSES and shape.n_rows >= fewest_rows

    def cost(self, shape: Shape) -> float:
        width = shape.n_features + (0 if self.is_deep else n_directions(shape))
        n_features, n_leaves = min(width, CLASSES_TIMES_FEATURES // shape.n_classes), self._n_leaves(shape)
        per_row = (5e-8 + 2.5e-9 * n_features) * math.log2(n_leaves) / 6
        per_tree = shape.n_rows * per_row + n_leaves * (4e-6 + 4e-7 * n_features)
        rounds = min(self._most_rounds(shape), 20 + shape.n_rows / 200)  # short tables stop early
        return 3e-3 + directions_cost(shape) + rounds * shape.n_classes * per_tree

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        directions = None if self.is_deep else oblique_directions(rows, generator)
        rows, held_out = widened(rows, directions), held_out and widened(held_out, directions)
        features = most_relevant(rows, max(1, CLASSES_TIMES_FEATURES // rows.n_classes), generator)
        booster = self.boost(rows, features, generator, held_out)
        trees = _copy_trees(booster.model_to_string(), features, rows.n_classes)
        return FittedTrees.of(trees, directions, is_boosted=True)

    def rounds_of(self, fitted: FittedExpert) -> int:
        assert isinstance(fitted, FittedTrees)
        return len(fitted.trees.roots) // fitted.trees.n_classes

    def with_rounds(self, rounds: float) -> Self:
        return replace(self, rounds=int(np.ceil(_EXTRA_ROUNDS * rounds))) if rounds else self

    def with_effort(self, effort: float) -> Self:
        if effort <= 1:
            return super().with_effort(effort)
        return replace(super().with_effort(effort), most_trees=int(self.most_trees * effort**0.5))

    def boost(
        self,
        rows: LabelledRows,
        features: np.ndarray,
        generator: np.random.Generator,
        held_out: LabelledRows | None,
    ) -> "Booster":
        """LightGBM's own booster."""
        lightgbm = import_lightgbm()
        most_rounds = self._most_rounds(rows.shape)
        settings = _SETTINGS | {
            "num_class": rows.n_classes,
            "learning_rate": max(0.4 if self.is_deep else 0.25, _LEAST_PATH / most_rounds),
            "feature_fraction_bynode": 1.0 if self.is_deep else 0.5,
            "max_bin": int(np.clip(len(rows) // 16, 31, self.most_bins)),
            "num_leaves": self._n_leaves(rows.shape),
            "seed": int(generator.integers(2**31 - 1)),
        }
        seen = lightgbm.Dataset(rows.X[:, features], rows.targets, weight=rows.weights, params=settings)
        rounds, watched, callbacks = self.rounds, [], [lambda _: stop_if_abandoned()]
        if held_out is not None:
            X = held_out.X[:, features]
            rounds, watched = most_rounds, [seen.create_valid(X, held_out.targets, weight=held_out.weights)]
            length = max(1, len(rows) / _LONG_TABLE)
            patience, least_gain = int(PATIENCE * length**0.5), _LEAST_GAIN / length
            callbacks.append(lightgbm.early_stopping(patience, verbose=False, min_delta=least_gain))
        return lightgbm.train(
            settings, seen, rounds, watched, callbacks=callbacks, keep_training_booster=True
        )

    def _most_rounds(self, shape: Shape) -> int:
        return self.most_trees // min(max(5, shape.n_classes), MAX_CLASSES)

    def _n_leaves(self, shape: Shape) -> int:
        wanted = shape.n_rows / _ROWS_IN_A_DEEP_LEAF if self.is_deep else math.sqrt(shape.n_rows) / 5
        return int(np.clip(wanted, 8, self.most_leaves))


def _copy_trees(text: str, features: np.ndarray, n_classes: int) -> Trees:
    """The trees over all features, in float32."""
    trees = read_trees(text, n_classes)
    columns = np.where(trees.features < 0, trees.features, features[trees.features.clip(0)])
    # Rounded down, so that every float32 stays on its side.
    cuts = trees.thresholds.astype(np.float32)
    return replace(
        trees,
        features=columns.astype(np.int32),
        thresholds=np.where(cuts <= trees.thresholds, cuts, np.nextafter(cuts, np.float32(-np.inf))),
        leaf_values=trees.leaf_values.astype(np.float32),
    )
