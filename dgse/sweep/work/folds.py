"""One fold's rows, prepared once for all the members and methods that use them."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from dgse.data import TableEncoder
from dgse.ensembles.inputs import Inputs, TrainingSet, scaling_asked_by, take
from dgse.learners.metadata import call_with_metadata
from dgse.selection.likeness import Likeness
from dgse.selection.summaries import summarize_columns
from dgse.sweep.spec.datasets import column_names


@dataclass(eq=False, repr=False)
class Fold:
    X_train: Any
    y_train: np.ndarray
    X_test: Any  # None when a model is trained on all rows
    groups: np.ndarray | None = None  # of the training rows
    own_names: list[str] | None = None
    sources: np.ndarray | None = None  # each feature's input column, where whole columns are selected
    _prepared: dict[str | None, tuple[TrainingSet, Any]] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return self.own_names or column_names(self.X_train)

    @cached_property
    def candidates(self) -> Any:
        """The training rows as a selector sees them: one feature for each whole column."""
        if self.sources is None:
            return self.X_train
        return summarize_columns(np.asarray(self.X_train), self.y_train, self.sources)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.candidates)

    def transformed(self, transformer: Any) -> Self:
        """Fit a transformer on the training rows, as a Pipeline would, and apply it to both sides."""
        train = call_with_metadata(
            transformer, "fit_transform", take(self.X_train), self.y_train, None, self.groups
        )
        test = None if self.X_test is None else transformer.transform(take(self.X_test))
        return replace(self, X_train=train, X_test=test, own_names=None)

    def encoded(self, *, as_frames: bool, whole_columns: bool) -> Self:
        encoder = TableEncoder().set_output(transform="pandas" if as_frames else "default")
        fold, sources = self.transformed(encoder), encoder.input_positions()
        fold.own_names = encoder.get_feature_names_out().tolist()
        fold.sources = sources if whole_columns and len(sources) > encoder.n_features_in_ else None
        return fold

    def as_floats(self) -> Self:
        """What `encoded` gives for DataFrames of finite numbers, at a fraction of the cost."""
        train, test = (np.array(X, dtype=float, order="C") for X in (self.X_train, self.X_test))
        named = all(isinstance(name, str) for name in self.X_train.columns)
        return replace(self, X_train=train, X_test=test, own_names=self.names if named else None)

    def for_members(self, learner: Any) -> tuple[TrainingSet, Inputs]:
        """The training set and the test inputs, as an ensemble's `fit` and `predict` would make them."""
        if (scaling := scaling_asked_by(learner)) not in self._prepared:
            training = TrainingSet.of(self.X_train, self.y_train, learner, groups=self.groups)
            test = (
                None if self.X_test is None else Inputs.for_prediction(self.X_test, training.inputs.scaling)
            )
            self._prepared[scaling] = training, test
        return self._prepared[scaling]

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)} | {"_prepared": {}}

    def __sizeof__(self) -> int:
        return size_of(self.X_train) + size_of(self.X_test)


def size_of(X: Any) -> int:
    """Bytes, roughly: Dask weighs them when it decides what to move."""
    return 12 * X.nnz if sparse.issparse(X) else 8 * int(np.size(X))
