"""The contract of everything that a model file stores."""

from abc import ABCMeta, abstractmethod

import numpy as np


# Not derived from ABC, whose memory layout would keep an old file's objects from turning into parts.
class Part(metaclass=ABCMeta):
    """A frozen dataclass of arrays, JSON's values, lists and dicts of those, and other parts.

    A file names each part by its class, so that name and its fields belong to the format.
    """

    @abstractmethod
    def check(self, n_inputs: int) -> int:
        """Return how many columns it makes of `n_inputs`. Raise ValueError if it is inconsistent.

        Compiled kernels do not check their indices, so a loaded part is not used until this has passed.
        """


class Classifier(Part):
    """A part that makes one column for each class."""

    @abstractmethod
    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_classes), for finite floats. If fitted on `TextFeatures`, it takes those."""

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The position of each row's predicted class, and the probabilities."""
        probabilities = self.probabilities(X)
        return probabilities.argmax(axis=1), probabilities


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)
