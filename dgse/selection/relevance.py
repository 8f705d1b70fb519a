"""How features relate to the classes, and to each other."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from dgse.selection.geometry import standardized_columns

# Rounding to this many decimals makes ties of scores that are equal in theory, as for x and 3x + 1.
DECIMALS = 12
ROUNDING = 10.0**-DECIMALS


@dataclass(frozen=True)
class Scatter:
    """The total and between-class covariances of the standardised features, computed a row at a time.

    Attributes
    ----------
    columns : ndarray of shape (n_features, n_samples)
        The standardised features. A constant one is all zeros.
    class_means : ndarray of shape (n_features, n_classes)
        Their means in each class, times the square root of the class's share of the rows.
    """

    columns: np.ndarray
    class_means: np.ndarray

    @classmethod
    def of(cls, X: Any, y: np.ndarray) -> Self:
        codes = class_codes(y)
        columns = standardized_columns(X)
        membership = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), codes)))
        return cls(columns, (columns @ membership) / np.sqrt(np.bincount(codes) * len(y)))

    def varies(self) -> np.ndarray:
        return self.columns.any(axis=1)

    def explained(self) -> np.ndarray:
        """The share of each feature's variance that lies between classes.

        It ranks features as ANOVA's F does, but stays finite for one that separates the classes perfectly.
        """
        return (self.class_means**2).sum(axis=1)

    def total(self, feature: int) -> np.ndarray:
        """Every feature's correlation with this one."""
        return self.columns @ self.columns[feature] / self.columns.shape[1]

    def between(self, feature: int) -> np.ndarray:
        """The part of those correlations that the classes account for."""
        return self.class_means @ self.class_means[feature]


def class_codes(y: np.ndarray) -> np.ndarray:
    """Number the classes from 0, and refuse labels that cannot guide a selection."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("Selecting features by the labels needs two classes, but y has only one class.")
    return codes


def most_relevant(scatter: Scatter, labels: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """The feature of highest ANOVA F in each cluster. Ties go to the medoid, then to the first."""
    scores = scatter.explained().round(DECIMALS)
    kept = medoids.copy()
    for feature, cluster in enumerate(labels):
        if cluster >= 0 and scores[feature] > scores[kept[cluster]]:
            kept[cluster] = feature
    return kept
