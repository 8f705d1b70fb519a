"""Gradient boosting by LightGBM. Its trees are copied out, so a fitted model does not depend on it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dgse.learners.experts.expert import Expert, with_doubt
from dgse.learners.experts.rows import LabelledRows
from dgse.learners.experts.trees import NODE, TreeSum, grow_extra_trees

# Each round grows a tree for every class, over every feature.
MAX_CLASSES = 40
CLASSES_TIMES_FEATURES = 1000
MAX_ROUNDS, MAX_TREES = 200, 1000
LEARNING_RATE = 0.15
# Rounds times learning rate. Where few rounds can be afforded, each takes a longer step.
_LEAST_PATH = 9.0
PATIENCE = 10
_RELEVANCE_ROWS, _RELEVANCE_TREES = 10_000, 30
_SETTINGS = {
    "objective": "multiclass",
    "min_data_in_leaf": 5,
    "min_sum_hessian_in_leaf": 0.05,
    "lambda_l2": 1.0,
    "feature_fraction_bynode": 0.5,
    "use_missing": False,
    "feature_pre_filter": False,
    # Members are what runs in parallel, and LightGBM would otherwise choose its method by timing both.
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True, eq=False)
class BoostingExpert(Expert):
    """Boosted trees, stopped when the held-out rows gain no more. They find sharp thresholds."""

    trees: TreeSum

    @classmethod
    def suits(cls, n_classes: int) -> bool:
        return n_classes <= MAX_CLASSES

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        features = _affordable_features(rows, generator)
        booster = _boost(rows, features, generator, rounds or PATIENCE)
        trees = [
            _flatten(tree["tree_structure"], features, index % rows.n_classes)
            for index, tree in enumerate(booster.dump_model()["tree_info"])
        ]
        roots = np.cumsum([0] + [len(tree) for tree in trees[:-1]])
        return cls(TreeSum(np.array([node for tree in trees for node in tree], NODE), roots, rows.n_classes))

    @classmethod
    def trial(
        cls, rows: LabelledRows, held_out: LabelledRows, generator: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        features = _affordable_features(rows, generator)
        booster = _boost(rows, features, generator, _most_rounds(rows), held_out)
        logits = booster.predict(held_out.X[:, features], raw_score=True, num_threads=1)
        return with_doubt(logits), booster.best_iteration

    def scores(self, X: np.ndarray) -> np.ndarray:
        return with_doubt(self.trees.totals(X))


def _most_rounds(rows: LabelledRows) -> int:
    return min(MAX_ROUNDS, MAX_TREES // rows.n_classes)


def _affordable_features(rows: LabelledRows, generator: np.random.Generator) -> np.ndarray:
    count = CLASSES_TIMES_FEATURES // rows.n_classes
    if rows.n_features <= count:
        return np.arange(rows.n_features)
    relevance = grow_extra_trees(rows.at_most(_RELEVANCE_ROWS, generator), _RELEVANCE_TREES, generator)[1]
    return np.sort(np.argsort(-relevance, kind="stable")[:count])


def _boost(
    rows: LabelledRows,
    features: np.ndarray,
    generator: np.random.Generator,
    rounds: int,
    held_out: LabelledRows | None = None,
) -> Any:
    import lightgbm  # slow to import, and prediction does not need it

    settings = _SETTINGS | {
        "num_class": rows.n_classes,
        "learning_rate": max(LEARNING_RATE, _LEAST_PATH / _most_rounds(rows)),
        "max_bin": int(np.clip(len(rows) // 16, 63, 255)),
        "num_leaves": int(np.clip(np.sqrt(len(rows)) / 5, 8, 64)),
        "seed": int(generator.integers(2**31 - 1)),
    }
    seen = lightgbm.Dataset(rows.X[:, features], rows.targets, weight=rows.weights, params=settings)
    if held_out is None:
        return lightgbm.train(settings, seen, rounds)
    watched = seen.create_valid(held_out.X[:, features], held_out.targets, weight=held_out.weights)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=1e-4)
    return lightgbm.train(settings, seen, rounds, valid_sets=[watched], callbacks=[stop])


def _flatten(root: dict[str, Any], features: np.ndarray, target: int) -> list[tuple[float, int, int]]:
    """One of LightGBM's trees as `NODE`s, breadth first."""
    queue, nodes = [root], []
    for node in queue:
        if "leaf_value" in node:
            nodes.append((node["leaf_value"], ~target, 0))
            continue
        # Rounded down, so that every float32 stays on its side.
        cut = np.float32(node["threshold"])
        cut = cut if float(cut) <= node["threshold"] else np.nextafter(cut, np.float32(-np.inf))
        nodes.append((cut, features[node["split_feature"]], len(queue)))
        queue += node["left_child"], node["right_child"]
    return nodes
