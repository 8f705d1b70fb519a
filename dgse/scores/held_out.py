"""What a method said of rows that it was not trained on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dgse.runtime.decisions import least_cost
from dgse.scores.confusion import CONFIDENCE_BINS, confidence_bins


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry for each prediction. Repeated cross-validation tests a row several times."""

    classes: list[str]
    rows: np.ndarray
    truth: np.ndarray  # positions in `classes`
    predicted: np.ndarray
    probabilities: np.ndarray  # a column for each of `classes`; NaN if the method has none
    groups: np.ndarray | None = None
    folds: np.ndarray | None = None

    @classmethod
    def joined(cls, folds: list[Self]) -> Self:
        arrays = zip(
            *((each.rows, each.truth, each.predicted, each.probabilities) for each in folds), strict=True
        )
        numbers = np.repeat(np.arange(len(folds)), [len(each.rows) for each in folds])
        rows, truth, predicted, probabilities = map(np.concatenate, arrays)
        return cls(folds[0].classes, rows, truth, predicted, probabilities, folds=numbers)

    @property
    def units(self) -> np.ndarray:
        """What is independent of the rest: each prediction's group, or else its row."""
        return self.rows if self.groups is None else self.groups

    @property
    def chance_of_truth(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.rows)), self.truth]

    @property
    def confidence(self) -> np.ndarray:
        """The probability of the predicted class."""
        return self.probabilities[np.arange(len(self.rows)), self.predicted]

    def take(self, which: np.ndarray) -> Self:
        fields = {name: value[which] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **fields)

    def class_sizes(self) -> np.ndarray:
        """The rows of each class, however often they were tested."""
        first = np.unique(self.rows, return_index=True)[1]
        return np.bincount(self.truth[first], minlength=len(self.classes))

    def baseline(self, sizes: np.ndarray | None = None) -> "HeldOut":
        """Always answer the commonest class, with the classes' shares as probabilities."""
        sizes = np.bincount(self.truth, minlength=len(self.classes)) if sizes is None else sizes
        predicted = np.full(len(self.truth), sizes.argmax())
        probabilities = np.broadcast_to(sizes / sizes.sum(), (len(self.truth), len(sizes)))
        return HeldOut(self.classes, self.rows, self.truth, predicted, probabilities, self.groups, self.folds)

    def with_costs(self, costs: np.ndarray) -> Self:
        """Answer what is expected to cost least. `costs` is by true and predicted class."""
        has_none = np.isnan(self.probabilities).any(axis=1)
        return replace(
            self, predicted=np.where(has_none, self.predicted, least_cost(self.probabilities, costs))
        )

    def confusion(self) -> pd.DataFrame:
        size = len(self.classes)
        counts = np.bincount(self.truth * size + self.predicted, minlength=size**2).reshape(size, size)
        return pd.DataFrame(
            counts, pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted")
        )

    def calibration(self) -> pd.DataFrame:
        sums = {"rows": None, "confidence": self.confidence, "correct": self.predicted == self.truth}
        bins = confidence_bins(self.confidence)
        return pd.DataFrame({name: np.bincount(bins, each, CONFIDENCE_BINS) for name, each in sums.items()})
