"""What a finished cell sends back."""

from dataclasses import dataclass
from typing import Any

# Stored as JSON, so its keys are part of the store's format: see docs/results.md.
Summary = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    predictions: bytes
    probabilities: bytes | None
    totals: bytes  # each size of the curve, with its class totals
    # Each size with its predictions and probabilities, if a score can be pooled only from those.
    answers_by_size: list[tuple[int, bytes, bytes | None]]
    seconds: float  # all that the workers spent on it
    members_trained: int
    twins: tuple["Outcome", ...] = ()  # of the cell's twins
