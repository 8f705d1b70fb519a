"""Two-sided tests on scores: across datasets, and across folds where the predictions are not at hand."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

# Scores that agree to this many decimals are equal: the order of a sum must not break a tie.
DECIMALS = 12
ALPHA = 0.05
# Folds that differ in size by a row move a pooled score by less, and leave the textbook test as it is.
NEGLIGIBLE_SHARE_OF_ERROR = 0.1


class Difference(NamedTuple):
    """One score less another, with its 95% interval and its test."""

    estimate: float = math.nan
    low: float = math.nan
    high: float = math.nan
    t: float = math.nan
    p_value: float = math.nan

    def within(self, limits: tuple[float, float]) -> Difference:
        """Two scores within these limits differ by no more than their span."""
        span = limits[1] - limits[0]
        return self._replace(low=float(np.maximum(self.low, -span)), high=float(np.minimum(self.high, span)))


def corrected_error(values: np.ndarray, n_train: float, n_test: float) -> float:
    """Return Nadeau and Bengio's standard error of a mean over folds, whose training rows overlap."""
    n_folds = len(values)
    # Scores move in steps of one test row, so equal values happen by chance and prove no
    # certainty. Take the least variance that could have been seen: one fold off by one row.
    is_constant = np.ptp(values) < 10.0 ** (2 - DECIMALS)
    variance = 1 / (n_test**2 * n_folds) if is_constant else values.var(ddof=1)
    return math.sqrt((1 / n_folds + n_test / n_train) * variance)


def corrected_t_test(
    differences: np.ndarray, n_train: float, n_test: float, pooled: float | None = None
) -> Difference:
    """Test the differences between two methods' fold scores, or that between their `pooled` scores."""
    if len(differences) < 2:
        return Difference()
    differences = differences.round(DECIMALS)
    estimate, error = differences.mean(), corrected_error(differences, n_train, n_test)
    # Pooling can give a few rows of a rare class far more weight than their folds do. The folds' spread
    # does not cover that part of the difference, so all of it counts as error.
    if pooled is not None and not abs(pooled - estimate) <= NEGLIGIBLE_SHARE_OF_ERROR * error:
        estimate, error = pooled, math.hypot(error, pooled - estimate)
    t, degrees = estimate / error, len(differences) - 1
    margin = error * special.stdtrit(degrees, 1 - ALPHA / 2)
    return Difference(estimate, estimate - margin, estimate + margin, t, 2 * special.stdtr(degrees, -abs(t)))


def _rank_sum_chances(ranks: np.ndarray, largest: int) -> np.ndarray:
    """Return the chance of each sum up to `largest`, if each whole rank is counted at the toss of a coin."""
    chance = np.zeros(largest + 1)
    chance[0] = 1
    for rank in ranks:
        chance[rank:] = chance[rank:] + chance[:-rank]
        chance /= 2
    return chance


def signed_rank_test(differences: np.ndarray) -> tuple[float, float, float]:
    """Return Wilcoxon's sums of positive and of negative ranks, and the exact p. Zeros are dropped."""
    # Differences of rounded means can disagree in the last decimal, which would break a tie.
    differences = differences.round(DECIMALS - 3)
    differences = differences[differences != 0]
    ranks = pd.Series(np.abs(differences)).rank().to_numpy()
    positive, negative = ranks[differences > 0].sum(), ranks[differences < 0].sum()
    # With tied ranks SciPy tries every sign pattern or approximates. Doubled ranks are whole
    # numbers, so the exact distribution of their sum is a few additions.
    chance = _rank_sum_chances((2 * ranks).astype(int), round(2 * min(positive, negative)))
    return float(positive), float(negative), min(1.0, 2 * float(chance.sum()))


def signed_rank_interval(differences: np.ndarray) -> tuple[float, float, float]:
    """Return Hodges and Lehmann's typical difference, and the 95% interval that goes with Wilcoxon's test.

    Fewer than six differences have no such interval.
    """
    count = len(differences)
    midpoints = np.sort(np.add.outer(differences, differences)[np.triu_indices(count)]) / 2
    chances = _rank_sum_chances(np.arange(1, count + 1), len(midpoints) // 2)
    n_outside = np.count_nonzero(chances.cumsum() < ALPHA / 2)
    low, high = midpoints[[n_outside - 1, -n_outside]] if n_outside else (math.nan, math.nan)
    return float(np.median(midpoints)), float(low), float(high)


def friedman_chi_square(ranks: np.ndarray) -> tuple[float, float]:
    """Return the tie-corrected statistic and p, from ranks by dataset and method."""
    n_datasets, n_methods = ranks.shape
    if n_datasets < 2 or n_methods < 2:
        return math.nan, math.nan
    centred = ranks - (n_methods + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (n_methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(statistic), float(special.chdtrc(n_methods - 1, statistic))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values for being tested together. NaN is no test, and stays NaN."""
    n_tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:n_tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1)).clip(max=1)
    return adjusted


def datasets_needed(n_methods: int) -> int:
    """Count the datasets on which winning every time is just significant after Holm's correction."""
    n_pairs = max(1, math.comb(n_methods, 2))
    return math.floor(math.log2(2 * n_pairs / ALPHA)) + 1
