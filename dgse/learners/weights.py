"""Check row weights, and work them out from class weights."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array


def check_weights(sample_weight: ArrayLike, n_rows: int) -> np.ndarray:
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError("sample_weight must not be negative.")
    if weights.max() == 0:
        raise ValueError("Every sample_weight is zero: at least one must be positive.")
    return weights


def check_class_weight(class_weight: Any) -> None:
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise ValueError(f"class_weight gives {label!r} the weight {weight!r}; it must be 0 or more.")
    elif not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise ValueError(
            f"class_weight must be 'balanced' or a dict of label to weight, got {class_weight!r}."
        )


def weight_of_each_class(class_weight: Any, classes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`targets` holds positions in `classes`. A class that a dict does not name has weight 1."""
    check_class_weight(class_weight)
    if isinstance(class_weight, str):
        return len(targets) / (len(classes) * np.bincount(targets, minlength=len(classes)))
    labels = classes.tolist()
    # A fold may lack a rare class. But if another class has no weight, the spare key is likely a slip.
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not one of the classes {labels[:10]}.")
    weights = np.array([class_weight.get(label, 1) for label in labels], dtype=np.float64)
    if not weights.any():
        raise ValueError("class_weight is zero for every class: at least one must be positive.")
    return weights
