"""A classifier behind steps that prepare its input, up to all the fitted steps of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dgse.runtime.arrays import require_array, require_indices
from dgse.runtime.encoding import Encoding, Factorized
from dgse.runtime.network import Scaling
from dgse.runtime.part import Classifier, Part, require
from dgse.runtime.text import WIDE_FORMS, Blocks, wide_form


@dataclass(frozen=True, eq=False)
class Selection(Part):
    """Keeps the features at these positions."""

    features: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_indices(self.features, "a selected feature", (None,), n_inputs)
        require(len(self.features), "no feature is selected")
        return len(self.features)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.features]


@dataclass(frozen=True, eq=False)
class Standardising(Part):
    mean: np.ndarray
    scale: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_array(self.mean, "the features' mean", (n_inputs,))
        require_array(self.scale, "the features' scale", (n_inputs,))
        require((self.scale > 0).all(), "a feature's scale is not positive")
        return n_inputs

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) / self.scale


@dataclass(frozen=True, eq=False)
class TextJoining(Part):
    """Puts the text columns' n-grams and embeddings after the dense features, for a linear classifier."""

    scaling: Standardising
    gain: float
    n_wide: int

    def check(self, n_inputs: int) -> int:
        require(0 < self.gain < np.inf and self.n_wide >= 0, "the n-grams' gain or number is impossible")
        return self.scaling.check(n_inputs) + self.n_wide

    def apply(self, X: Any) -> Any:
        return Blocks([self.scaling.apply(np.asarray(X)), *(wide_form(X, *WIDE_FORMS) * self.gain).blocks])


@dataclass(frozen=True, eq=False)
class Chain(Classifier):
    step: Selection | Standardising | Scaling | TextJoining
    classifier: Classifier

    def check(self, n_inputs: int) -> int:
        return self.classifier.check(self.step.check(n_inputs))

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.classifier.probabilities(self.step.apply(X))

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.classifier.answer(self.step.apply(X))


@dataclass(frozen=True, eq=False)
class FittedPipeline(Part):
    encoding: Encoding
    selection: Selection | None
    classifier: Classifier
    classes: np.ndarray

    def check(self, n_inputs: int) -> int:
        width = self.encoding.check(n_inputs)
        width = width if self.selection is None else self.selection.check(width)
        n_classes = self.classifier.check(width)
        require(self.classes.shape == (n_classes,), "the classifier has other classes than the model")
        require(len(set(self.classes.tolist())) == n_classes, "a class repeats")
        return n_classes

    def answer(self, columns: Sequence[np.ndarray | Factorized]) -> tuple[np.ndarray, np.ndarray]:
        """The position of each row's class, and the probabilities, from one array for each input column."""
        X: Any = self.encoding.transform(columns)
        return self.classifier.answer(X if self.selection is None else self.selection.apply(X))
