"""Minimum redundancy, maximum relevance: the usual baseline among selectors that use the labels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.selection.parameters import ACCEPTED_INPUT, check_count, finite_values
from dgse.selection.relevance import DECIMALS, ROUNDING, Scatter

_LEAST_CORRELATION = 0.001  # keeps the quotient finite


class MRMRSelector(SelectorMixin, BaseEstimator):
    """Pick features in turn, by ANOVA F over the mean absolute correlation with those already picked.

    This is the default criterion of the package mrmr-selection. Unlike it, this keeps exactly `k`
    features even if some are irrelevant. Constant ones come last.

    Parameters
    ----------
    k : int, default=10
        The number of features to keep, from 1 to the number of features.

    Attributes
    ----------
    order_ : ndarray of shape (k,)
        The columns kept, in the order in which they were picked.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from dgse.selection import MRMRSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> X.columns[MRMRSelector(k=3).fit(X, y).order_].tolist()
    ['flavanoids', 'color_intensity', 'proline']
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the features to keep.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self : MRMRSelector
            The fitted selector.
        """
        k = check_count(self.k, finite_values(self, X).shape[1])
        self.order_ = _pick(Scatter.of(*validate_data(self, X, y, **ACCEPTED_INPUT)), k)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _pick(scatter: Scatter, k: int) -> np.ndarray:
    explained, constant = scatter.explained().round(DECIMALS), ~scatter.varies()
    relevance = explained / np.maximum(1 - explained, ROUNDING)  # F, but for a constant factor
    scores, redundancy = relevance.copy(), np.zeros(len(relevance))
    order = np.empty(k, np.int64)
    for step in range(k):
        scores[constant], scores[order[:step]] = -1, -2
        order[step] = np.argmax(scores >= scores.max() - abs(scores.max()) * ROUNDING)
        redundancy += np.maximum(np.abs(scatter.total(order[step])), _LEAST_CORRELATION)
        mean = redundancy / (step + 1)
        is_copy = mean >= 1 - ROUNDING
        scores = np.where(is_copy, 0, relevance / mean)
    return order
