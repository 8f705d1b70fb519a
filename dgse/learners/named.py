"""Base learners by name. Those that depend on the features' scale bring their own scaler."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from dgse.learners.mlp.classifier import TanhMLPClassifier
from dgse.learners.tuning import configured, parse_request


class FewRowsKNeighborsClassifier(KNeighborsClassifier):
    """Asks for fewer neighbours when it has few rows, as a column of two rare classes does."""

    def predict(self, X: Any) -> np.ndarray:
        return KNeighborsClassifier.predict(self._with_affordable_neighbors(), X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return KNeighborsClassifier.predict_proba(self._with_affordable_neighbors(), X)

    def _with_affordable_neighbors(self) -> Self:
        check_is_fitted(self)
        # With every row a neighbour, all points would get the same answer.
        return copy(self).set_params(n_neighbors=max(1, min(self.n_neighbors, self.n_samples_fit_ // 2)))


LEARNERS: dict[str, Callable[[], Any]] = {
    "mlp": TanhMLPClassifier,
    "svm": lambda: make_pipeline(StandardScaler(), SVC()),
    "tree": DecisionTreeClassifier,
    "nb": GaussianNB,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "knn": lambda: make_pipeline(StandardScaler(), FewRowsKNeighborsClassifier()),
    "gradient_boosting": HistGradientBoostingClassifier,
}
LEARNER_NAMES = tuple(LEARNERS)


def make_learner(text: str) -> Any:
    request = parse_request(text)
    if request.name not in LEARNERS:
        raise ValueError(f"Unknown learner {request.name!r}. Choose from {', '.join(LEARNERS)}.")
    return configured(LEARNERS[request.name](), request)
