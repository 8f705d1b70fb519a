"""Each cluster's most class-relevant feature."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from dgse.selection import kernels
from dgse.selection.geometry import copy_columns, varying_columns


def most_relevant(X: Any, y: np.ndarray, labels: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """The feature of highest ANOVA F in each cluster. Ties go to the medoid, then to the first."""
    # Rounding makes ties of scores that are equal in theory, such as those of x and 3x + 1.
    scores = _explained_variance(X, y).round(12)
    kept = medoids.copy()
    for feature, cluster in enumerate(labels):
        if cluster >= 0 and scores[feature] > scores[kept[cluster]]:
            kept[cluster] = feature
    return kept


def _explained_variance(X: Any, y: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies between classes.

    It ranks columns as F does, but stays finite for one that separates the classes perfectly.
    """
    check_classification_targets(y)
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(classes) < 2:
        raise ValueError("representative='relevance' needs at least two classes, but y has only one class.")
    varying, magnitudes = varying_columns(X)
    columns = copy_columns(X, varying)
    kernels.standardize_in_place(columns, magnitudes)
    membership = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), codes)))
    scores = np.zeros(X.shape[1])
    scores[varying] = ((columns @ membership) ** 2 / counts).sum(axis=1) / len(y)
    return scores
