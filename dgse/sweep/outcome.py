"""What a finished cell sends back."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np


class Summary(TypedDict):
    """Stored as JSON, so its keys are part of the store's format. Scores are in the order of METRICS."""

    scores: list[float]
    n_members: int
    fit_seconds: float
    confusion: list[list[int]]
    sizes: list[int]
    curve: list[list[float]]  # the scores at each of `sizes`
    code: NotRequired[list[list[int]]]  # a row for each of the dataset's classes
    linkage: NotRequired[list[list[float]]]
    selected: NotRequired[list[str]]


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    predictions: np.ndarray  # (2, n_test): the test rows, and the position of the class predicted for each
    seconds: float  # all that the workers spent on it
    members_trained: int
