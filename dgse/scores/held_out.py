"""What a method said of rows that it was not trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

CONFIDENCE_BINS = 10


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Repeated cross-validation tests a row several times, so a number may recur in `rows`."""

    classes: list[str]
    rows: np.ndarray
    truth: np.ndarray  # positions in `classes`
    predicted: np.ndarray
    probabilities: np.ndarray  # a column for each of `classes`

    @classmethod
    def of_folds(cls, stored: pd.DataFrame, classes: list[str]) -> Self:
        """From `load_predictions` with probabilities."""
        truth, predicted = (pd.Index(classes).get_indexer(stored[name]) for name in ("true", "predicted"))
        probabilities = stored[[f"probability_{label}" for label in classes]].to_numpy()
        return cls(classes, stored["row"].to_numpy(), truth, predicted, probabilities)

    def class_sizes(self) -> np.ndarray:
        """The rows of each class, however often they were tested."""
        first = np.unique(self.rows, return_index=True)[1]
        return np.bincount(self.truth[first], minlength=len(self.classes))

    def baseline(self) -> "HeldOut":
        """Always answer the commonest class of these rows, with the classes' shares as probabilities."""
        shares = np.bincount(self.truth, minlength=len(self.classes)) / len(self.truth)
        predicted = np.full(len(self.truth), shares.argmax())
        probabilities = np.broadcast_to(shares, self.probabilities.shape)
        return HeldOut(self.classes, self.rows, self.truth, predicted, probabilities)

    def confusion(self) -> pd.DataFrame:
        size = len(self.classes)
        counts = np.bincount(self.truth * size + self.predicted, minlength=size**2).reshape(size, size)
        return pd.DataFrame(
            counts, pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted")
        )

    def calibration(self) -> pd.DataFrame:
        confidence = self.probabilities[np.arange(len(self.rows)), self.predicted]
        bins = np.fmin(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.intp)
        sums = {"rows": None, "confidence": confidence, "correct": self.predicted == self.truth}
        return pd.DataFrame({name: np.bincount(bins, each, CONFIDENCE_BINS) for name, each in sums.items()})
