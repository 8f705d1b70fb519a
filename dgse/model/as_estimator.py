"""What scikit-learn asks of a fitted classifier, without importing it until it asks."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from dgse.data.labels import as_classes
from dgse.data.values.column import as_text

if TYPE_CHECKING:
    from sklearn.utils import Tags


class FittedClassifierMixin(ABC):
    @property
    @abstractmethod
    def classes(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def features(self) -> list[str]: ...

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray: ...

    @property
    def classes_(self) -> np.ndarray:
        """`classes`, under scikit-learn's name."""
        return self.classes

    @property
    def feature_names_in_(self) -> np.ndarray:
        """`features`, under scikit-learn's name."""
        return np.array(self.features, dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of `features`."""
        return len(self.features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy of `predict` on rows `X` with labels `y`. A label 1 matches a class "1"."""
        from sklearn.metrics import accuracy_score

        def spelled(labels: Any) -> np.ndarray:
            return as_classes(as_text(np.ravel(labels).tolist()), as_text(self.classes.tolist()))

        return float(accuracy_score(spelled(y), spelled(self.predict(X)), sample_weight=sample_weight))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse. If it did nothing, a cross-validation would score the model on its own training rows."""
        raise TypeError(
            "A Model cannot be fitted again. Use fit_model, or sweep_ensembles to cross-validate."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True),
        )
