"""How far one method's score could be from its score on new rows."""

import math

import numpy as np
import pandas as pd
from scipy import special

from dgse.report.statistics.comparison import Comparison, Entry
from dgse.report.statistics.grid import read_by_row
from dgse.scores.bootstrap import spread
from dgse.scores.confusion import wilson_interval
from dgse.scores.significance import ALPHA, corrected_error


def class_sizes(comparison: Comparison, entry: Entry) -> np.ndarray:
    """The test rows of each class, counting a row once however many repeats test it."""
    sizes = comparison.class_totals.actual[entry.place]
    return sizes / max(1, sizes.sum() / read_by_row(comparison.results, "n_rows")[entry.place])


def standard_error(comparison: Comparison, entry: Entry) -> float:
    """From the predictions, or else from the fold scores. 0 if the grid has neither."""
    if (found := comparison.resamples.at(entry.place)) is not None:
        return spread(found.draws)
    scores = comparison.by_row
    folds = scores.applies[entry.place]
    values, n_train, n_test = (
        each[entry.place][folds] for each in (scores.values, scores.n_train, scores.n_test)
    )
    return corrected_error(values, n_train.mean(), n_test.mean()) if len(values) > 1 else 0


def _interval(comparison: Comparison, entry: Entry) -> tuple[float, float, float]:
    if (on_rows := comparison.resamples.interval(entry.place)) is not None:
        return on_rows
    metric, scores = comparison.metric, comparison.by_row
    score, n_folds = scores.overall[entry.place], scores.applies[entry.place].sum()
    margin = special.stdtrit(n_folds - 1, 1 - ALPHA / 2) * standard_error(comparison, entry)
    low, high = (score - margin, score + margin) if n_folds > 1 else (math.nan, math.nan)
    sizes = class_sizes(comparison, entry)
    if metric.reads == "labels" and metric.limits == (0, 1) and sizes.any():
        # A few folds can agree by luck, so the interval is at least as wide as the number of rows makes it.
        sizes = sizes * min(1, scores.n_test[entry.place].sum() / sizes.sum())
        by_rows = wilson_interval(score, metric.effective_rows(sizes))
        low, high = np.fmin(low, by_rows[0]), np.fmax(high, by_rows[1])
    return score, low, high


def _limits(comparison: Comparison, entry: Entry) -> tuple[float, float]:
    """A user's score has no stated range. Nearly all end at -1, 0 or 1: at one that no value passes, here."""
    if comparison.metric.limits != (-math.inf, math.inf):
        return comparison.metric.limits
    found = comparison.resamples.at(entry.place)
    seen = np.r_[
        comparison.by_row.values.ravel(), comparison.by_row.overall.ravel(), found.draws if found else []
    ]
    least = max((end for end in (-1, 0) if end <= np.nanmin(seen)), default=-math.inf)
    return least, min((end for end in (0, 1) if end >= np.nanmax(seen)), default=math.inf)


def score_intervals(comparison: Comparison, dataset: str) -> pd.DataFrame:
    """Each method's `score` at its best k, and the `low` and `high` of its 95% interval, best first."""
    entries = comparison.best_entries(dataset)
    return pd.DataFrame(
        [np.clip(_interval(comparison, entry), *_limits(comparison, entry)) for entry in entries],
        [entry.name for entry in entries],
        ["score", "low", "high"],
        dtype=float,
    )
