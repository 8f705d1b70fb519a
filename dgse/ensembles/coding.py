"""From the `coding` parameter and the training rows to a code matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from dgse import codes
from dgse.codes.hierarchical import centroid_linkage, mutual_information_linkage
from dgse.codes.validation import check_class_count
from dgse.ensembles.inputs import TrainingSet, take

BLOCK_CODINGS = ("equidistant", "exhaustive")
HIERARCHICAL_CODINGS = ("distance", "mutual_information")
CODINGS = (*BLOCK_CODINGS, *HIERARCHICAL_CODINGS, "ovo", "ova", "random")
# A text column with more values than this is free text, which says nothing of class distances.
MAX_CATEGORIES = 100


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
    if name in HIERARCHICAL_CODINGS:
        points, targets = _standardised_rows(training)
        if name == "distance":
            linkage = centroid_linkage(points, targets)
        else:
            linkage = mutual_information_linkage(points, targets, seed)
        return codes.hierarchical_code(linkage), linkage
    build = {
        "equidistant": lambda: codes.equidistant_code(n_classes, block_sizes),
        "exhaustive": lambda: codes.exhaustive_code(n_classes, block_sizes),
        "ovo": lambda: codes.one_vs_one_code(n_classes),
        "ova": lambda: codes.one_vs_all_code(n_classes),
        "random": lambda: codes.random_code(n_classes, seed),
    }
    return build[name](), None


def _standardised_rows(training: TrainingSet) -> tuple[Any, np.ndarray]:
    X, targets = training.inputs.X, training.targets
    if training.sample_weight is not None:
        # Rows of weight 0 do not count, unless their class has no others to place it by.
        counts = training.sample_weight > 0
        rows = np.flatnonzero(counts | (np.bincount(targets, counts) == 0)[targets])
        X, targets = take(X, rows), targets[rows]
    if isinstance(X, np.ndarray) and X.dtype.kind in "OUS":
        X = pd.DataFrame(X).infer_objects()
    if isinstance(X, pd.DataFrame):
        X = _numeric_columns(X)
    with np.errstate(invalid="ignore"):  # a column may be blank throughout
        scaler = StandardScaler(with_mean=not sparse.issparse(X)).set_output(transform="default")
        points = scaler.fit_transform(X.astype(np.float64))
    np.nan_to_num(points.data if sparse.issparse(points) else points, copy=False)
    return points, targets


def _numeric_columns(frame: pd.DataFrame) -> np.ndarray:
    parts = []
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column)
        elif (text := column.astype(str)).nunique() <= MAX_CATEGORIES:
            parts.append(pd.get_dummies(text))
    if not parts:
        raise ValueError(
            "A hierarchical code needs numeric or categorical features. Put the step that makes them "
            "before the ensemble in a Pipeline."
        )
    return np.column_stack([part.to_numpy(dtype=np.float64, na_value=np.nan) for part in parts])
