"""Set methods against a classifier that has learnt nothing but the sizes of the classes."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from dgse.report.statistics.classes import class_labels
from dgse.report.statistics.comparison import Comparison, Entry
from dgse.report.statistics.intervals import class_sizes, standard_error
from dgse.scores.metrics import Metric
from dgse.scores.significance import ALPHA, DECIMALS


@dataclass(frozen=True)
class Baseline:
    """The score of always guessing the largest class, and how the methods do against it."""

    metric: Metric
    largest_class: str
    score: float
    # The better of that and guessing at random, which a score such as macro F1 rewards more.
    to_beat: float
    is_exceeded: bool
    # Whether some method exceeds it by more than chance would.
    is_beaten: bool
    # A slice of the folds does not say which classes they hold, so the baseline is then that of all folds.
    is_of_other_folds: bool


def _error_from_rows(metric: Metric, score: float, sizes: np.ndarray) -> float:
    """The binomial error of a share. It bounds the error from below, as a few folds can agree by luck."""
    if metric.is_log_loss:
        return 0
    variance = score * (1 - score) if metric.limits == (0, 1) else 1
    return math.sqrt(variance / metric.effective_rows(sizes))


def find_baseline(comparison: Comparison, dataset: str) -> Baseline | None:
    """None if no method has a score on the dataset, or the grid has lost its confusion matrices."""
    metric, scores, entries = comparison.metric, comparison.by_row, comparison.best_entries(dataset)
    if not entries or not comparison.class_totals.actual[entries[0].place].any():
        return None
    best, sizes = entries[0], class_sizes(comparison, entries[0])
    score, at_random = metric.baselines(sizes)
    to_beat = at_random if round(at_random - score, DECIMALS) > 0 else score
    leads = np.array([metric.sign * (scores.overall[entry.place] - to_beat) for entry in entries]).round(
        DECIMALS - 3
    )
    least_error = _error_from_rows(metric, to_beat, sizes)
    errors = np.array([max(least_error, standard_error(comparison, entry)) for entry in entries])
    # The best of many tries is above the baseline by luck alone, so the level is shared between them.
    n_tries = np.count_nonzero(~np.isnan(scores.overall[comparison.rows_of(dataset)]))
    n_tested = scores.n_test[best.place][scores.applies[best.place]].sum()
    return Baseline(
        metric=metric,
        largest_class=class_labels(best.slice(comparison.results))[sizes.argmax()],
        score=score,
        to_beat=to_beat,
        is_exceeded=bool((leads > 0).any()),
        is_beaten=bool((leads > -special.ndtri(ALPHA / n_tries) * errors).any()),
        is_of_other_folds=bool(n_tested < comparison.class_totals.actual[best.place].sum()),
    )


def never_predicted(comparison: Comparison, entry: Entry) -> list[str]:
    """The classes that have test rows but no predictions. Unknown, so none, at another ensemble size."""
    totals = comparison.class_totals
    is_missed = (totals.actual[entry.place] > 0) & (totals.predicted[entry.place] == 0)
    if not is_missed.any() or not comparison.is_at_own_size[entry.place]:
        return []
    names = class_labels(entry.slice(comparison.results))
    return [names[position] for position in np.flatnonzero(is_missed)]
