"""Fit any classifier on features and labels in a form that it accepts."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.errors import InvalidIndexError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from dgse.learners.copies import estimators_in, fresh_copy, library_of
from dgse.learners.metadata import call_with_metadata

# Classifiers from these packages take any labels.
ACCEPTING_PACKAGES = {"sklearn", "dgse", "abc", "builtins"}
FORM_ERRORS = (ValueError, TypeError, LookupError, AttributeError, AssertionError, InvalidIndexError)


def _offers(method: str) -> Any:
    return available_if(lambda adapter: hasattr(adapter.estimator, method))


class AdaptedClassifier(ClassifierMixin, BaseEstimator):
    """Gives a classifier labels counted from 0, or features without names, and hides that it did.

    Attributes that it lacks, such as ``feature_importances_``, are read from the classifier.
    """

    def __init__(self, estimator: Any, *, count_labels: bool = True, drop_names: bool = False) -> None:
        self.estimator = estimator
        self.count_labels = count_labels
        self.drop_names = drop_names

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        classes, positions = np.unique(y, return_inverse=True)
        self.estimator_ = fresh_copy(self.estimator)
        labels = positions if self.count_labels else y
        call_with_metadata(self.estimator_, "fit", self._features(X), labels, sample_weight, groups)
        known = getattr(self.estimator_, "classes_", np.unique(labels))
        self.classes_ = classes[np.asarray(known, dtype=np.intp)] if self.count_labels else known
        self._labels = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        predicted = np.ravel(self.estimator_.predict(self._features(X)))
        return self._labels[predicted.astype(np.intp)] if self.count_labels else predicted

    @_offers("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(self._features(X))

    @_offers("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self.estimator_.decision_function(self._features(X))

    def __getattr__(self, name: str) -> Any:
        if not name.endswith("_") or name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator_, name)

    def _features(self, X: Any) -> Any:
        return np.array(X, order="C") if self.drop_names else X


def fit_learner(
    estimator: Any, X: Any, y: np.ndarray, *, sample_weight: Any = None, groups: Any = None
) -> Any:
    """Return the classifier fitted on the input as it is or, if it refuses that, an adapter around it.

    scikit-learn's tags do not say what form a classifier needs, so the only way to know is to offer it.
    """
    if library_of(estimator) <= ACCEPTING_PACKAGES and not vars(estimator).keys() & {"steps", "estimator"}:
        call_with_metadata(estimator, "fit", X, y, sample_weight, groups)
        return estimator
    classifiers = (part for part in estimators_in(estimator) if hasattr(part, "predict"))
    strangers = set().union(*map(library_of, classifiers)) - ACCEPTING_PACKAGES
    errors, fitted = [], []
    for candidate in _forms(estimator, strangers, X, y):
        try:
            # A failed attempt may have overwritten its input.
            call_with_metadata(candidate, "fit", deepcopy(X), y, sample_weight, groups)
            fitted.append(candidate)
            if strangers and _is_named_numbers(X):
                candidate.predict(X[:2].copy())  # code that is written for arrays may fail only here
            return candidate
        except Exception as error:
            errors.append(error)
            if not isinstance(error, FORM_ERRORS) and not library_of(error) & {"lightgbm", "_catboost"}:
                break
    if fitted:
        return fitted[0]
    raise errors[0]


def _forms(estimator: Any, strangers: set[str], X: Any, y: np.ndarray) -> Iterator[Any]:
    labels, countings = np.unique(y), [False]
    is_counted = labels.dtype.kind in "iu" and labels.tolist() == list(range(len(labels)))
    if strangers and not is_counted and not hasattr(estimator, "plan"):  # an ensemble adapts its own members
        # A search would score XGBoost's refusals as bad candidates, and raise nothing.
        countings = [True] if "xgboost" in strangers else [False, True]
    droppings = [False, True] if _is_named_numbers(X) else [False]
    if "lightgbm" in strangers and _is_named_numbers(X) and not _lightgbm_takes(X.columns):
        droppings = [True]  # it prints its refusal as a fatal error
    for count, drop in product(countings, droppings):
        as_given = not count and not drop
        yield estimator if as_given else AdaptedClassifier(estimator, count_labels=count, drop_names=drop)


def _lightgbm_takes(columns: pd.Index) -> bool:
    names = {str(name).replace(" ", "_") for name in columns}
    return len(names) == len(columns) and set("".join(names)).isdisjoint('",:[]{}')


def _is_named_numbers(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and all(dtype.kind in "biuf" for dtype in X.dtypes)
