"""Gradient boosting by LightGBM. Its trees are copied out, so a fitted model does not depend on it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dgse.learners.boosting import QUIET_AND_REPEATABLE, read_trees
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.learners.experts.trees import grow_extra_trees
from dgse.runtime.experts import FittedBoosting, FittedExpert
from dgse.runtime.trees import Trees
from dgse.support.lazy import import_lightgbm
from dgse.support.threads import stop_if_abandoned

# Each round grows a tree for every class, over every feature.
MAX_CLASSES = 40
CLASSES_TIMES_FEATURES = 600
LEARNING_RATE = 0.25
# Rounds times learning rate. Where few rounds can be afforded, each takes a longer step.
_LEAST_PATH = 9.0
PATIENCE, _LEAST_GAIN = 5, 1e-3
# The final fit has more rows than a trial, which bear more rounds.
_EXTRA_ROUNDS = 1.1
_RELEVANCE_ROWS, _RELEVANCE_TREES = 10_000, 20
_SETTINGS = {
    "objective": "multiclass",
    "min_data_in_leaf": 5,
    "min_sum_hessian_in_leaf": 0.05,
    "lambda_l2": 1.0,
    "feature_fraction_bynode": 0.5,
    "use_missing": False,
    "feature_pre_filter": False,
    **QUIET_AND_REPEATABLE,
}


@dataclass(frozen=True, kw_only=True)
class BoostingExpert(Expert):
    """Boosted trees, stopped when the held-out rows gain no more. They find sharp thresholds."""

    max_rows: int = 500_000
    most_trees: int = 1000
    most_leaves: int = 64
    rounds: int = PATIENCE  # without held-out rows

    def suits(self, shape: Shape) -> bool:
        return shape.n_classes <= MAX_CLASSES

    def cost(self, shape: Shape) -> float:
        n_features = min(shape.n_features, CLASSES_TIMES_FEATURES // shape.n_classes)
        # Short tables stop early.
        rounds = min(self._most_rounds(shape), 20 + shape.n_rows / 100)
        per_tree = shape.n_rows * (3e-8 + 1.5e-9 * n_features) + self._n_leaves(shape) * (
            4e-6 + 2e-7 * n_features
        )
        return 3e-3 + rounds * shape.n_classes * per_tree

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        features = _affordable_features(rows, generator)
        booster = self.boost(rows, features, generator, held_out)
        return FittedBoosting(_copy_trees(booster.model_to_string(), features, rows.n_classes))

    def rounds_of(self, fitted: FittedExpert) -> int:
        assert isinstance(fitted, FittedBoosting)
        return len(fitted.trees.roots) // fitted.trees.n_classes

    def with_rounds(self, rounds: float) -> Self:
        return replace(self, rounds=int(np.ceil(_EXTRA_ROUNDS * rounds))) if rounds else self

    def with_effort(self, effort: float) -> Self:
        if effort <= 1:
            return super().with_effort(effort)
        more = {
            "most_trees": int(self.most_trees * effort**0.5),
            "most_leaves": int(self.most_leaves * effort),
        }
        return replace(super().with_effort(effort), **more)

    def boost(
        self,
        rows: LabelledRows,
        features: np.ndarray,
        generator: np.random.Generator,
        held_out: LabelledRows | None,
    ) -> Any:
        """LightGBM's own booster."""
        lightgbm = import_lightgbm()
        most_rounds = self._most_rounds(rows.shape)
        settings = _SETTINGS | {
            "num_class": rows.n_classes,
            "learning_rate": max(LEARNING_RATE, _LEAST_PATH / most_rounds),
            "max_bin": int(np.clip(len(rows) // 16, 31, 255)),
            "num_leaves": self._n_leaves(rows.shape),
            "seed": int(generator.integers(2**31 - 1)),
        }
        seen = lightgbm.Dataset(rows.X[:, features], rows.targets, weight=rows.weights, params=settings)
        rounds, watched, callbacks = self.rounds, [], [lambda _: stop_if_abandoned()]
        if held_out is not None:
            rounds = most_rounds
            watched.append(
                seen.create_valid(held_out.X[:, features], held_out.targets, weight=held_out.weights)
            )
            callbacks.append(lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=_LEAST_GAIN))
        return lightgbm.train(
            settings, seen, rounds, watched, callbacks=callbacks, keep_training_booster=True
        )

    def _most_rounds(self, shape: Shape) -> int:
        return self.most_trees // max(5, shape.n_classes)

    def _n_leaves(self, shape: Shape) -> int:
        return int(np.clip(np.sqrt(shape.n_rows) / 5, 8, self.most_leaves))


def _affordable_features(rows: LabelledRows, generator: np.random.Generator) -> np.ndarray:
    count = CLASSES_TIMES_FEATURES // rows.n_classes
    if rows.n_features <= count:
        return np.arange(rows.n_features)
    relevance = grow_extra_trees(rows.at_most(_RELEVANCE_ROWS, generator), _RELEVANCE_TREES, generator)[1]
    return np.sort(np.argsort(-relevance, kind="stable")[:count])


def _copy_trees(text: str, features: np.ndarray, n_classes: int) -> Trees:
    """The trees over all features, in float32."""
    trees = read_trees(text, n_classes)
    # Rounded down, so that every float32 stays on its side.
    cuts = trees.thresholds.astype(np.float32)
    return replace(
        trees,
        features=np.where(trees.features < 0, trees.features, features[trees.features.clip(0)]).astype(
            np.int32
        ),
        thresholds=np.where(cuts <= trees.thresholds, cuts, np.nextafter(cuts, np.float32(-np.inf))),
        leaf_values=trees.leaf_values.astype(np.float32),
    )
