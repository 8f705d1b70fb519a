"""Significance tests on plain arrays. All are two-sided."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy import special

from dgse.report.statistics.scores import DECIMALS

ALPHA = 0.05


def corrected_t_test(differences: np.ndarray, n_train: float, n_test: float) -> tuple[float, float]:
    """Return t and p of Nadeau and Bengio's test, which allows for the overlap of training folds."""
    n_folds = len(differences)
    if n_folds < 2:
        return math.nan, math.nan
    differences = differences.round(DECIMALS)
    if not differences.any():
        return 0.0, 1.0
    variance = differences.var(ddof=1)
    if np.ptp(differences) < 10.0 ** (2 - DECIMALS):
        # Scores move in steps of one test row, so equal differences happen by chance and prove no
        # certainty. Take the least variance that could have been seen: one fold off by one row.
        variance = 1 / (n_test**2 * n_folds)
    t = differences.mean() / math.sqrt((1 / n_folds + n_test / n_train) * variance)
    return float(t), float(2 * special.stdtr(n_folds - 1, -abs(t)))


def signed_rank_test(differences: np.ndarray) -> tuple[float, float, float]:
    """Return Wilcoxon's sums of positive and of negative ranks, and the exact p. Zeros are dropped."""
    # Differences of rounded means can disagree in the last decimal, which would break a tie.
    differences = differences.round(DECIMALS - 3)
    differences = differences[differences != 0]
    ranks = pd.Series(np.abs(differences)).rank().to_numpy()
    positive, negative = ranks[differences > 0].sum(), ranks[differences < 0].sum()
    # With tied ranks SciPy tries every sign pattern or approximates. Doubled ranks are whole
    # numbers, so the exact distribution of their sum is a few additions.
    chance = np.zeros(round(2 * min(positive, negative)) + 1)
    chance[0] = 1
    for step in (2 * ranks).astype(int):
        chance[step:] = chance[step:] + chance[:-step]
        chance /= 2
    return float(positive), float(negative), min(1.0, 2 * float(chance.sum()))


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
