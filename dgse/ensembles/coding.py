"""From the `coding` parameter and the training rows to a code matrix."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dgse import codes
from dgse.codes.hierarchical import centroid_linkage, mutual_information_linkage
from dgse.codes.validation import check_class_count
from dgse.ensembles.inputs import TrainingSet, take

BLOCK_CODINGS = ("equidistant", "exhaustive")
BY_ROWS = ("distance", "mutual_information", "decoc")
CODINGS = (*BLOCK_CODINGS, *BY_ROWS, "ovo", "ova", "random", "sparse_random")

# Every fold of a sweep would search for the same code.
_sparse_random_code = lru_cache(maxsize=32)(codes.sparse_random_code)


def build_code(
    coding: Any, block_sizes: Sequence[int] | None, training: TrainingSet, seed: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the code matrix and, for hierarchical codes, the linkage it came from."""
    n_classes = len(training.classes)
    check_class_count(n_classes)
    name = coding if isinstance(coding, str) else None
    if name is not None and name not in CODINGS:
        raise ValueError(
            f"coding must be a matrix, a function or one of {', '.join(CODINGS)}; got {coding!r}."
        )
    if block_sizes is not None and name not in BLOCK_CODINGS:
        raise ValueError("block_sizes applies only to coding='equidistant' and coding='exhaustive'.")
    if callable(coding):
        coding = coding(take(training.X), training.targets.copy(), seed)
    if name is None:
        return codes.check_code(coding, n_classes).copy(), None
    if name in BY_ROWS:
        X, targets = _rows_that_count(training)
        if name == "decoc":
            return codes.decoc_code(X, targets, seed), None
        linkage = (
            centroid_linkage(X, targets)
            if name == "distance"
            else mutual_information_linkage(X, targets, seed)
        )
        return codes.hierarchical_code(linkage), linkage
    build = {
        "equidistant": lambda: codes.equidistant_code(n_classes, block_sizes),
        "exhaustive": lambda: codes.exhaustive_code(n_classes, block_sizes),
        "ovo": lambda: codes.one_vs_one_code(n_classes),
        "ova": lambda: codes.one_vs_all_code(n_classes),
        "random": lambda: codes.random_code(n_classes, seed),
        "sparse_random": lambda: _sparse_random_code(n_classes, seed).copy(),
    }
    return build[name](), None


def _rows_that_count(training: TrainingSet) -> tuple[Any, np.ndarray]:
    """Rows of weight 0 do not, unless their class has no others to place it by."""
    if training.sample_weight is None:
        return training.X, training.targets
    counts, targets = training.sample_weight > 0, training.targets
    rows = np.flatnonzero(counts | (np.bincount(targets, counts) == 0)[targets])
    return take(training.X, rows), targets[rows]
