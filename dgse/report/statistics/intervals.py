"""How far one method's score could be from its score on new rows."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy import special

from dgse.report.statistics.comparison import Comparison, Entry
from dgse.report.statistics.grid import read_by_row
from dgse.report.statistics.significance import ALPHA, corrected_error
from dgse.scores.confusion import FROM_CONFUSION, effective_rows, wilson_interval

NEVER_NEGATIVE = ("log_loss", "calibration_error")


def class_sizes(comparison: Comparison, entry: Entry) -> np.ndarray:
    """The test rows of each class, counting a row once however many repeats test it."""
    sizes = comparison.class_totals.actual[entry.place]
    return sizes / max(1, sizes.sum() / read_by_row(comparison.results, "n_rows")[entry.place])


def error_from_folds(comparison: Comparison, entry: Entry) -> float:
    """With only one fold, the error from its rows, or 0 if the grid lacks them."""
    scores = comparison.by_row
    folds = scores.applies[entry.place]
    values, n_train, n_test = (
        each[entry.place][folds] for each in (scores.values, scores.n_train, scores.n_test)
    )
    if len(values) < 2:
        return comparison.single_splits.error(entry.place)
    return corrected_error(values, n_train.mean(), n_test.mean())


def _interval(comparison: Comparison, entry: Entry) -> tuple[float, float, float]:
    if (by_rows_alone := comparison.single_splits.interval(entry.place)) is not None:
        return by_rows_alone
    formula, scores = comparison.metric.formula, comparison.by_row
    score, n_folds = scores.overall[entry.place], scores.applies[entry.place].sum()
    margin = special.stdtrit(n_folds - 1, 1 - ALPHA / 2) * error_from_folds(comparison, entry)
    low, high = (score - margin, score + margin) if n_folds > 1 else (math.nan, math.nan)
    if formula == "matthews_corrcoef":
        return score, np.maximum(low, -1), np.minimum(high, 1)
    if formula not in FROM_CONFUSION:
        return score, np.maximum(low, 0) if formula in NEVER_NEGATIVE else low, high
    sizes = class_sizes(comparison, entry)
    if sizes.any():
        # A few folds can agree by luck, so the interval is at least as wide as the number of rows makes it.
        sizes = sizes * min(1, scores.n_test[entry.place].sum() / sizes.sum())
        by_rows = wilson_interval(score, effective_rows(formula, sizes))
        low, high = np.fmin(low, by_rows[0]), np.fmax(high, by_rows[1])
    return score, np.maximum(low, 0), np.minimum(high, 1)


def score_intervals(comparison: Comparison, dataset: str) -> pd.DataFrame:
    """Each method's `score` at its best k, and the `low` and `high` of its 95% interval, best first."""
    entries = comparison.best_entries(dataset)
    return pd.DataFrame(
        [_interval(comparison, entry) for entry in entries],
        [entry.name for entry in entries],
        ["score", "low", "high"],
        dtype=float,
    )
