"""One fold's rows, prepared once for all the members and methods that use them."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data import TableEncoder
from dgse.ensembles.inputs import Inputs, TrainingSet, is_compiled, take


class Fold:
    def __init__(
        self, X_train: Any, y_train: np.ndarray, X_test: Any, names: list[str] | None = None
    ) -> None:
        self.X_train, self.y_train, self.X_test = X_train, y_train, X_test
        self._names = names
        self._prepared: dict[bool, tuple[TrainingSet, Inputs]] = {}

    @property
    def names(self) -> list[str]:
        return feature_names(self.X_train) if self._names is None else self._names

    def transformed(self, transformer: Any) -> Self:
        """Fit a transformer on the training rows, as a Pipeline would, and apply it to both sides."""
        X_train = transformer.fit_transform(take(self.X_train), self.y_train)
        return type(self)(X_train, self.y_train, transformer.transform(take(self.X_test)))

    def encoded(self) -> Self:
        encoder = TableEncoder()
        fold = self.transformed(encoder)
        fold._names = encoder.get_feature_names_out().tolist()
        return fold

    def as_floats(self) -> Self:
        """What `encoded` gives for DataFrames of finite numbers, at a fraction of the cost."""
        train, test = (np.array(X, dtype=float, order="C") for X in (self.X_train, self.X_test))
        named = all(isinstance(name, str) for name in self.X_train.columns)
        return type(self)(train, self.y_train, test, self.names if named else None)

    def for_members(self, learner: Any) -> tuple[TrainingSet, Inputs]:
        """The training set and the test inputs, as an ensemble's `fit` and `predict` would make them."""
        if is_compiled(learner) not in self._prepared:
            training = TrainingSet.of(self.X_train, self.y_train, learner)
            test = Inputs.for_prediction(self.X_test, training.inputs.scaling)
            self._prepared[is_compiled(learner)] = training, test
        return self._prepared[is_compiled(learner)]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_prepared": {}}

    def __sizeof__(self) -> int:
        return size_of(self.X_train) + size_of(self.X_test)


def feature_names(X: Any) -> list[str]:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    return [f"x{position}" for position in range(X.shape[1])]


def size_of(X: Any) -> int:
    """Bytes, roughly: Dask weighs them when it decides what to move."""
    return 12 * X.nnz if sparse.issparse(X) else 8 * int(np.size(X))
