"""One fold's rows, prepared once for all the members and methods that use them."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dgse.data.encoding import TableEncoder
from dgse.data.ref import TableRef, size_of
from dgse.ensembles.inputs import Inputs, TrainingSet, scaling_asked_by, take
from dgse.learners.metadata import call_with_metadata
from dgse.selection.likeness import Likeness
from dgse.selection.summaries import summarize_columns
from dgse.sweep.spec.methods import Form
from dgse.sweep.spec.splits import Split


@dataclass(eq=False, repr=False)
class Fold:
    X_train: Any
    y_train: np.ndarray
    X_test: Any  # None when a model is trained on all rows
    groups: np.ndarray | None = None  # of the training rows
    encoder: TableEncoder | None = None  # what made these features, if anything did
    n_whole_rows: int | None = None  # of the large table that the training rows are a sample of
    _prepared: dict[str | None, tuple[TrainingSet, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def cut(cls, table: TableRef, split: Split | None, form: Form) -> Self:
        """The rows of a split, or else all rows, in the form that a method takes."""
        X, y = table.held.raw if form == "raw" else table.held.X, table.classes[table.targets]
        if split is None:  # a model finds its columns by name
            fold = cls(table.held.table.X.set_axis(table.columns, axis=1), y, None, table.groups)
        else:
            train = split.train()
            groups = None if table.groups is None else table.groups[train]
            fold = cls(take(X, train), y[train], take(X, split.test), groups)
        fold.n_whole_rows = table.n_all_rows if table.whole else None
        if form in ("raw", "typed"):
            return fold
        if split is None or table.has_text or table.has_missing:
            text = table.held.table.text
            encoder = TableEncoder(text=text, text_encoder=table.text_encoder, ngrams=form == "text")
            encoder.set_output(transform="pandas" if form == "frame" else "default")
            return replace(fold.transformed(encoder), encoder=encoder)
        if form == "array" and table.is_frame:  # what the encoder would give, at a fraction of the cost
            fold.X_train, fold.X_test = (np.array(X, float, order="C") for X in (fold.X_train, fold.X_test))
        return fold

    @cached_property
    def sources(self) -> np.ndarray | None:
        """Each feature's input column; None if each is all that there is of a column."""
        if self.encoder is None:
            return None
        sources = self.encoder.input_positions()
        return sources if len(sources) > self.encoder.n_features_in_ or self.encoder.ngrams else None

    @cached_property
    def candidates(self) -> Any:
        """The training rows as a selector sees them: one feature for each input column."""
        if self.sources is None:
            return self.X_train
        return summarize_columns(np.asarray(self.X_train), self.y_train, self.sources, self.groups)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness(self.candidates)

    def transformed(self, transformer: Any) -> Self:
        """Fit a transformer on the training rows, as a Pipeline would, and apply it to both sides."""
        train = call_with_metadata(
            transformer, "fit_transform", take(self.X_train), self.y_train, None, self.groups
        )
        test = None if self.X_test is None else transformer.transform(take(self.X_test))
        return replace(self, X_train=train, X_test=test, encoder=None)

    def narrowed(self, selector: Any) -> Self:
        """Keep the features that a fitted selector does."""
        kept = selector.get_support(indices=True)
        test = None if self.X_test is None else take(self.X_test, features=kept)
        return replace(self, X_train=take(self.X_train, features=kept), X_test=test, encoder=None)

    def for_members(self, learner: Any) -> tuple[TrainingSet, Inputs]:
        """The training set and the test inputs, as an ensemble's `fit` and `predict` would make them."""
        if (scaling := scaling_asked_by(learner)) not in self._prepared:
            training = TrainingSet.of(self.X_train, self.y_train, learner, groups=self.groups)
            training = replace(training, n_whole_rows=self.n_whole_rows)
            test = (
                None if self.X_test is None else Inputs.for_prediction(self.X_test, training.inputs.scaling)
            )
            self._prepared[scaling] = training, test
        return self._prepared[scaling]

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)} | {"_prepared": {}}

    def __sizeof__(self) -> int:
        return size_of(self.X_train) + size_of(self.X_test)
