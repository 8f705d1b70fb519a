"""What every expert offers."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.special import log_softmax

from dgse.learners.experts.rows import LabelledRows

# Shared among the classes, so that an expert that is sure and wrong cannot veto one.
DOUBT = 1e-3


class Expert(ABC):
    """Scores every class, on the scale of log probabilities."""

    @classmethod
    def suits(cls, n_classes: int) -> bool:
        """Whether it is worth its time at this many classes."""
        return True

    @classmethod
    @abstractmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator, rounds: int = 0) -> Self:
        """Train. An expert that grows in rounds is told how many its trials needed."""

    @classmethod
    def trial(
        cls, rows: LabelledRows, held_out: LabelledRows, generator: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        """Train, and return the held-out rows' scores and the number of rounds that was best for them."""
        return cls.fit(rows, generator).scores(held_out.X), 0

    @abstractmethod
    def scores(self, X: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_classes), for scaled C-ordered float32 rows."""


def with_doubt(logits: np.ndarray) -> np.ndarray:
    """Log probabilities with a floor."""
    return np.log(np.exp(log_softmax(logits, axis=1)) + DOUBT / logits.shape[1])
