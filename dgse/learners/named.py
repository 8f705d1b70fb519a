"""Base learners by name. Those that depend on the features' scale bring their own scaler."""

from collections.abc import Callable
from typing import Any, Self

from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from dgse.learners.mlp.classifier import TanhMLPClassifier


class FewRowsKNeighborsClassifier(KNeighborsClassifier):
    """Asks for fewer neighbours when it has few rows, as a column of two rare classes does."""

    def fit(self, X: Any, y: Any) -> Self:
        # With every row a neighbour, all points would get the same answer.
        self.n_neighbors: int = max(1, min(self.n_neighbors, len(y) // 2))
        return super().fit(X, y)


LEARNERS: dict[str, Callable[[], Any]] = {
    "mlp": TanhMLPClassifier,
    "svm": lambda: make_pipeline(StandardScaler(), SVC()),
    "tree": DecisionTreeClassifier,
    "nb": GaussianNB,
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "knn": lambda: make_pipeline(StandardScaler(), FewRowsKNeighborsClassifier()),
}
LEARNER_NAMES = tuple(LEARNERS)


def make_learner(name: str) -> Any:
    if name not in LEARNERS:
        raise ValueError(f"Unknown learner {name!r}. Choose from {', '.join(LEARNERS)}.")
    return LEARNERS[name]()
