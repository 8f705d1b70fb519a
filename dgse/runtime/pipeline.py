"""All the fitted steps of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgse.runtime.chain import Selection
from dgse.runtime.encoding import Encoding, Factorized
from dgse.runtime.part import Classifier, Part, require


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
        X = self.encoding.transform(columns)
        return self.classifier.answer(X if self.selection is None else self.selection.apply(X))
