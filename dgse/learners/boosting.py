"""Gradient boosting, grown by LightGBM, which unlike scikit-learn's lets its trees be copied out."""

import re
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.learners.weights import check_weights, weight_of_each_class
from dgse.runtime.classifiers import BoostedTrees
from dgse.runtime.trees import Trees
from dgse.support.folds import assign_folds
from dgse.support.lazy import import_lightgbm
from dgse.support.threads import stop_if_abandoned

ROWS_TO_STOP_EARLY = 10_000
# One thread, since members are what runs in parallel; and one method, which LightGBM would pick by timing.
QUIET_AND_REPEATABLE = {"num_threads": 1, "force_col_wise": True, "verbose": -1}


class BoostedTreesClassifier(ClassifierMixin, BaseEstimator):
    """The learner "gradient_boosting". Its parameters are as in ``HistGradientBoostingClassifier``."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, groups: Any = None) -> Self:
        lightgbm = import_lightgbm()
        table, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"Training needs at least two classes, but y has one class: {labels[0]}.")
        weights = check_weights(1.0 if sample_weight is None else sample_weight, len(table))
        if self.class_weight is not None:
            weights = weights * weight_of_each_class(self.class_weight, self.classes_, targets)[targets]
        settings = self._settings(len(table))

        def rows(chosen: Any) -> Any:
            return lightgbm.Dataset(table[chosen], targets[chosen], weight=weights[chosen], params=settings)

        held_out = self._held_out(targets, groups, settings["seed"])
        watched, callbacks = [], [lambda _: stop_if_abandoned()]
        if held_out.any():
            watched.append(rows(held_out))
            callbacks.append(
                lightgbm.early_stopping(self.n_iter_no_change, verbose=False, min_delta=self.tol)
            )
        try:
            booster = lightgbm.train(
                settings,
                rows(~held_out),
                self.max_iter,
                watched,
                callbacks=callbacks,
                keep_training_booster=True,
            )
        except lightgbm.basic.LightGBMError as error:
            raise ValueError(f"LightGBM refused the parameters of gradient_boosting: {error}") from None
        self.n_iter_ = booster.best_iteration or booster.current_iteration()
        self._trees = BoostedTrees(read_trees(booster.model_to_string(), len(self.classes_)))
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self.to_runtime().probabilities(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def to_runtime(self) -> BoostedTrees:
        check_is_fitted(self, "_trees")
        return self._trees

    def _settings(self, n_rows: int) -> dict[str, Any]:
        n_classes = len(self.classes_)
        return QUIET_AND_REPEATABLE | {
            "objective": "multiclass" if n_classes > 2 else "binary",
            "num_class": n_classes if n_classes > 2 else 1,
            "learning_rate": self.learning_rate,
            "num_leaves": min(max(2, n_rows), 2**17) if self.max_leaf_nodes is None else self.max_leaf_nodes,
            "max_depth": self.max_depth,
            "min_data_in_leaf": self.min_samples_leaf,
            "lambda_l2": self.l2_regularization,
            "feature_fraction_bynode": self.max_features,
            "max_bin": self.max_bins,
            "min_data_in_bin": 1,
            "use_missing": False,
            "feature_pre_filter": False,
            "seed": int(check_random_state(self.random_state).randint(2**31 - 1)),
        }

    def _held_out(self, targets: np.ndarray, groups: Any, seed: int) -> np.ndarray:
        """The rows that say when to stop. A class keeps its rows if it would be left with none."""
        if self.early_stopping not in ("auto", True, False):
            raise ValueError(f"early_stopping must be 'auto', True or False, not {self.early_stopping!r}.")
        if not (len(targets) > ROWS_TO_STOP_EARLY if self.early_stopping == "auto" else self.early_stopping):
            return np.zeros(len(targets), dtype=bool)
        if not 0 < self.validation_fraction <= 0.5:
            raise ValueError(f"validation_fraction must be in (0, 0.5], not {self.validation_fraction!r}.")
        held_out = assign_folds(targets, groups, round(1 / self.validation_fraction), seed) == 0
        return held_out & (np.bincount(targets, ~held_out) > 0)[targets]


def read_trees(text: str, n_classes: int) -> Trees:
    """Read LightGBM's text format, which is many times quicker than its JSON."""

    def field(name: str, dtype: type) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype=dtype)

    # Here the splits of all trees come first, then their leaves. LightGBM numbers a tree's leaves ~0, ~1, ...
    n_leaves, per_round = field("num_leaves", int), field("num_tree_per_iteration", int)[0]
    n_splits = n_leaves - 1
    first_split, first_leaf = n_splits.cumsum() - n_splits, n_splits.sum() + n_leaves.cumsum() - n_leaves
    left, right = (
        np.where(child >= 0, first_split.repeat(n_splits) + child, first_leaf.repeat(n_splits) + ~child)
        for child in (field("left_child", int), field("right_child", int))
    )
    features, thresholds, left, right = (
        np.pad(array, (0, n_leaves.sum()), constant_values=-1)
        for array in (field("split_feature", int), field("threshold", float), left, right)
    )
    # A binary model has trees for the second class alone.
    classes = n_classes - per_round + np.arange(len(n_leaves)) % per_round
    roots, leaves = (
        np.where(n_splits > 0, first_split, first_leaf),
        np.flatnonzero(np.arange(len(left)) >= n_splits.sum()),
    )
    values = field("leaf_value", float)
    return Trees.from_children(
        roots, features, thresholds, left, right, leaves, classes.repeat(n_leaves), values, n_classes
    )
