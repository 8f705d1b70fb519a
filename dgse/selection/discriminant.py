"""Choose, among clustered features, those that together separate the classes best."""

import numpy as np

from dgse.selection.relevance import ROUNDING, Scatter

CLUSTERS_PER_KEPT_FEATURE = 4

# Added to every standardised feature's variance, as if it were measured with that much noise. It stops
# the search from trusting a small difference between two similar features, or a table with few rows.
_RIDGE = 0.3

# Features also cluster because they follow the same classes. Such features are separate evidence, so one
# repeats another of its cluster only if they correlate this much within the classes.
_REPEATS = 0.3

_FRESH, _REPEAT, _COPY, _CONSTANT, _KEPT = range(5)  # in the order of preference


def most_discriminant(scatter: Scatter, labels: np.ndarray, k: int) -> np.ndarray:
    """Pick k features in turn, each lowering Wilks' lambda most given those before it.

    Lambda is det(within-class scatter) / det(total scatter). A new feature multiplies it by the ratio of
    the two variances that the features picked leave unexplained in it.
    """
    varies = scatter.varies()
    spread = np.maximum(varies - scatter.explained(), 0)
    total, within = _Unexplained(varies + _RIDGE, k), _Unexplained(spread + _RIDGE, k)
    standing = np.where(varies, _FRESH, _CONSTANT)
    kept = np.empty(k, np.int64)
    for step in range(k):
        candidates = np.flatnonzero(standing == standing.min())
        ratios = within.variances[candidates] / total.variances[candidates]
        kept[step] = best = candidates[np.argmax(ratios <= ratios.min() + ROUNDING)]
        correlations = scatter.total(best)
        covariances = correlations - scatter.between(best)
        total.account_for(best, correlations)
        within.account_for(best, covariances)

        related = np.abs(covariances) >= _REPEATS * np.sqrt(spread * spread[best]) - ROUNDING
        standing[(standing == _FRESH) & (labels == labels[best]) & related] = _REPEAT
        standing[(standing < _COPY) & (np.abs(correlations) > 1 - ROUNDING)] = _COPY
        standing[best] = _KEPT
    return kept


class _Unexplained:
    """Each feature's variance after regression on those picked: a pivoted Cholesky factorisation."""

    def __init__(self, variances: np.ndarray, k: int) -> None:
        self.variances = variances
        self._factor = np.empty((k, len(variances)))
        self._rank = 0

    def account_for(self, feature: int, covariances: np.ndarray) -> None:
        earlier = self._factor[: self._rank]
        row = (covariances - earlier[:, feature] @ earlier) / np.sqrt(self.variances[feature])
        self._factor[self._rank] = row
        self._rank += 1
        self.variances -= row**2
