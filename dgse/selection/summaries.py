"""One number for each input column, so that any selector can choose among whole columns."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from dgse.selection.geometry import copy_columns
from dgse.selection.relevance import class_codes
from dgse.support.folds import assign_folds

_FOLDS = 5


def summarize_columns(X: Any, y: np.ndarray, sources: np.ndarray, groups: Any = None) -> Any:
    """Reduce the features that share a source, such as a categorical column's indicators, to one.

    `sources` numbers the input columns from 0 in the order of their first features.
    """
    n_columns = sources.max() + 1
    if n_columns == len(sources):
        return X
    codes = class_codes(y)
    folds = assign_folds(codes, groups, _FOLDS, 0)
    _, first, widths = np.unique(sources, return_index=True, return_counts=True)
    summaries = copy_columns(X, first)
    for column in np.flatnonzero(widths > 1):
        summaries[column] = _summary(copy_columns(X, np.flatnonzero(sources == column)).T, codes, folds)
    return summaries.T


def _summary(block: np.ndarray, codes: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The block's ridge regression on the contrast between classes that it predicts best.

    Each row's value comes from the other folds. Fitted to its own label, a column of many categories
    would look relevant however random it was.
    """
    spans = np.ptp(block, axis=0)
    if not spans.any():
        return block[:, 0]
    varying = block[:, spans > 0]
    block = (varying - varying.mean(axis=0)) / spans[spans > 0]
    gram = block.T @ block
    if np.linalg.matrix_rank(gram, hermitian=True, tol=1e-9 * gram.trace()) == 1:
        return varying[:, 0]  # of two categories, either indicator says it all

    gram += np.eye(len(gram))
    class_sums = (sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ block).T
    whitened = linalg.solve_triangular(linalg.cholesky(gram, lower=True), class_sums, lower=True)
    contrast = linalg.svd(whitened, full_matrices=False)[2][0]
    # The sign is arbitrary, so it is fixed in a way that makes similar columns agree.
    target = contrast[codes] * np.copysign(1, contrast @ np.sqrt(np.arange(len(contrast))))
    target -= target.mean()
    moments, summary = block.T @ target, np.empty(len(block))
    for fold in np.unique(folds):
        rows = folds == fold
        held = block[rows]
        summary[rows] = held @ np.linalg.solve(gram - held.T @ held, moments - held.T @ target[rows])
    return summary
