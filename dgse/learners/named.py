"""Base learners by name. Those that depend on the features' scale bring their own scaler."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from dgse.learners.boosting import BoostedTreesClassifier
from dgse.learners.exporting import support_vectors
from dgse.learners.mlp.classifier import TanhMLPClassifier
from dgse.learners.tuning import configured, parse_request
from dgse.runtime.neighbours import Neighbours
from dgse.runtime.storage import NotDataError
from dgse.runtime.support_vectors import SupportVectors

# The metrics that are Minkowski's distance under another name.
_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "l1": 1, "cityblock": 1, "chebyshev": np.inf}


class FewRowsKNeighborsClassifier(KNeighborsClassifier):
    """Asks for fewer neighbours when it has few rows, as a column of two rare classes does.

    It searches as a saved model does, because scikit-learn breaks ties in an order of its own.
    """

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        self.rows_ = check_array(X, accept_sparse=True, dtype=np.float64)
        self.targets_ = self.classes_.searchsorted(np.ravel(y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        try:
            part = self.to_runtime()
        except NotDataError:
            return KNeighborsClassifier.predict_proba(
                copy(self).set_params(n_neighbors=self._affordable()), X
            )
        return part.probabilities(validate_data(self, X, dtype=np.float64, reset=False))

    def to_runtime(self) -> Neighbours:
        check_is_fitted(self)
        settings, weights = self.effective_metric_params_, self.weights or "uniform"
        power = _POWERS.get(self.effective_metric_, settings.get("p", 0))
        if power < 1 or settings.get("w") is not None or callable(weights) or sparse.issparse(self.rows_):
            raise NotDataError("KNeighborsClassifier")
        counts = len(self.classes_), self._affordable()
        return Neighbours(self.rows_, self.targets_, *counts, float(power), by_distance=weights == "distance")

    def _affordable(self) -> int:
        # With every row a neighbour, all points would get the same answer.
        return max(1, min(int(self.n_neighbors), self.n_samples_fit_ // 2))


class ExportableSVC(SVC):
    """Keeps the number that `gamma` stood for, by the rule in scikit-learn's manual."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        self.gamma_ = 1 / self.n_features_in_ if self.gamma == "auto" else self.gamma
        if self.gamma == "scale" and not sparse.issparse(X):
            variance = check_array(X, dtype=np.float64).var()
            self.gamma_ = 1 / (self.n_features_in_ * variance) if variance else 1.0
        return self

    def to_runtime(self) -> SupportVectors:
        return support_vectors(self, self.gamma_)


LEARNERS: dict[str, Callable[[], Any]] = {
    "mlp": TanhMLPClassifier,
    "svm": lambda: Pipeline([("standardscaler", StandardScaler()), ("svc", ExportableSVC())]),
    "tree": DecisionTreeClassifier,
    "nb": GaussianNB,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "knn": lambda: make_pipeline(StandardScaler(), FewRowsKNeighborsClassifier()),
    "gradient_boosting": BoostedTreesClassifier,
}


def make_learner(text: str) -> Any:
    request = parse_request(text)
    if request.name not in LEARNERS:
        raise ValueError(f"Unknown learner {request.name!r}. Choose from {', '.join(LEARNERS)}.")
    return configured(LEARNERS[request.name](), request)
