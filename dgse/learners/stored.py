"""Stored parts as fitted scikit-learn estimators, for the pipeline of a model that was loaded."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array

from dgse.learners.text import TextKeepingSelector
from dgse.runtime.part import Classifier
from dgse.runtime.text import TextFeatures


class _Stored(BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise TypeError("A model file keeps only what predicts, so it cannot be fitted again. Use fit_model.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}()"


class StoredClassifier(ClassifierMixin, _Stored):
    """Predicts `classes` through a part that takes `n_features` floats."""

    def __init__(self, part: Classifier, classes: np.ndarray, n_features: int) -> None:
        self.part = part
        self.classes = classes
        self.n_features = n_features

    @property
    def classes_(self) -> np.ndarray:
        return self.classes

    @property
    def n_features_in_(self) -> int:
        return self.n_features

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes[self.part.answer(self._validated(X))[0]]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self.part.probabilities(self._validated(X))

    def to_runtime(self) -> Classifier:
        return self.part

    def _validated(self, X: ArrayLike) -> Any:
        table = X if isinstance(X, TextFeatures) else check_array(X, dtype=np.float64)
        if table.shape[1] != self.n_features:
            raise ValueError(f"X has {table.shape[1]} features, but the classifier takes {self.n_features}.")
        return table


class StoredSelector(TextKeepingSelector, _Stored):
    """Keeps the features that `support` marks."""

    def __init__(self, support: np.ndarray) -> None:
        self.support = support

    @property
    def n_features_in_(self) -> int:
        return len(self.support)

    def _get_support_mask(self) -> np.ndarray:
        return self.support
