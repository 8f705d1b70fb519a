"""Rows validated, and scaled for the compiled learner, once for all of an ensemble's members."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from dgse.learners import TanhMLPClassifier
from dgse.learners.mlp.scaling import fit_scaling
from dgse.learners.weights import check_weights
from dgse.runtime.network import Scaling
from dgse.runtime.text import TextFeatures


def is_compiled(learner: Any) -> bool:
    # A subclass may override `fit`, so it takes the general path.
    return type(learner) is TanhMLPClassifier


def scaling_asked_by(learner: Any) -> str | None:
    return learner.scaling if is_compiled(learner) else None


def take(X: Any, rows: np.ndarray | None = None, features: np.ndarray | None = None) -> Any:
    """Copy rows and columns of a DataFrame, array or sparse matrix; None takes them all."""
    if rows is None and features is None:
        # Members share X, and some learners overwrite their input. A polars frame cannot be overwritten.
        return X.copy() if hasattr(X, "copy") else X
    if isinstance(X, pd.DataFrame):
        return X.iloc[slice(None) if rows is None else rows, slice(None) if features is None else features]
    if rows is not None:
        X = X[rows]
    return X if features is None else X[:, features]


@dataclass(frozen=True)
class Inputs:
    """Features as the user gave them and, for the compiled learner only, scaled."""

    X: Any
    scaling: Scaling | None
    scaled: Any

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @classmethod
    def for_training(cls, X: Any, learner: Any) -> Self:
        X = check_features(X, numeric=is_compiled(learner))
        return cls._of(X, fit_scaling(X, learner.scaling) if is_compiled(learner) else None)

    @classmethod
    def for_prediction(cls, X: Any, scaling: Scaling | None) -> Self:
        return cls._of(check_features(X, numeric=scaling is not None), scaling)

    @classmethod
    def _of(cls, X: Any, scaling: Scaling | None) -> Self:
        return cls(X, scaling, None if scaling is None else scaling.apply(X))


@dataclass(frozen=True)
class TrainingSet:
    """The rows that an ensemble is being fitted on. Members share them, so treat them as read-only.

    Attributes
    ----------
    X : DataFrame, ndarray or sparse matrix of shape (n_rows, n_features)
    classes : ndarray of shape (n_classes,)
        The labels, sorted.
    targets : ndarray of shape (n_rows,)
        Each row's position in `classes`.
    groups : ndarray of shape (n_rows,) or None
    n_whole_rows : int or None
        The rows of the large table that these are a sample of; None if these are all the rows.

    Examples
    --------
    >>> from dgse.ensembles import Member, ParallelEnsemble
    >>> class EachAgainstTheRest(ParallelEnsemble):
    ...     def member(self, plan, index, training):
    ...         return Member(column=1 + (np.arange(training.n_classes) == index % training.n_classes))
    >>> EachAgainstTheRest(n_estimators=3).fit([[0], [1], [2]], ["a", "b", "c"]).code_matrix_.tolist()
    [[2, 1, 1], [1, 2, 1], [1, 1, 2]]
    """

    inputs: Inputs
    classes: np.ndarray
    targets: np.ndarray
    sample_weight: np.ndarray | None
    groups: np.ndarray | None = None
    n_whole_rows: int | None = None

    @property
    def X(self) -> Any:
        return self.inputs.X

    @property
    def n_rows(self) -> int:
        return self.inputs.n_rows

    @property
    def n_features(self) -> int:
        return self.inputs.n_features

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @classmethod
    def of(cls, X: Any, y: Any, learner: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        inputs = Inputs.for_training(X, learner)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(range(inputs.n_rows), y)
        check_classification_targets(y)
        targets, classes = pd.factorize(y, sort=True)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {y[:1].tolist()[0]!r}; at least 2 classes are needed.")
        weights = None if sample_weight is None else check_weights(sample_weight, len(y))
        groups = None if groups is None else np.asarray(groups)
        check_consistent_length(y, groups)
        return cls(inputs, classes.astype(y.dtype), targets, weights, groups)


def check_features(X: Any, *, numeric: bool) -> Any:
    if numeric:
        return check_array(X, dtype=[np.float64, np.float32], input_name="X", estimator="TanhMLPClassifier")
    if isinstance(X, pd.DataFrame | TextFeatures):
        return X
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")
