"""The unit of a sweep."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Cell:
    """One method on one fold of one dataset; in a feature sweep, at one k. All but k are positions."""

    dataset: int
    method: int
    fold: int
    k: Any
    fingerprint: str  # of all that its result depends on
    split_id: str  # equal where two cells were trained and tested on the same rows
