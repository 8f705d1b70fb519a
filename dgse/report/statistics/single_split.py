"""Compare methods row by row, where a single split gives no folds to compare them on."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from dgse.report.statistics.grid import read_by_row
from dgse.report.statistics.scores import Scores
from dgse.report.statistics.significance import TTest
from dgse.scores.bootstrap import Bootstrap, Interval, margin, spread
from dgse.scores.confusion import FROM_CONFUSION
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import LOG_LOSS_SIGNS, METRICS, Summing, mean_of

if TYPE_CHECKING:
    import xarray as xr

# The store keeps probabilities to about this share of their value.
LOSS_PRECISION = 1e-3


@dataclass(frozen=True)
class Resampled:
    held_out: HeldOut
    answers: np.ndarray  # what the score depends on: each row's prediction, or its loss
    draws: np.ndarray
    bootstrap: Bootstrap


class SingleSplits:
    """The test rows of each dataset that has one fold. A place is a row and a column of `scores`."""

    def __init__(self, results: xr.Dataset, scores: Scores) -> None:
        self._results, self._scores, self._formula = results, scores, scores.metric.formula
        self.resampled = cache(self._resample)

    def interval(self, place: tuple[int, int]) -> Interval | None:
        if (found := self.resampled(*place)) is None:
            return None
        score = self._scores.overall[place]
        return found.bootstrap.interval(METRICS[self._formula], found.held_out, score, found.draws)

    def error(self, place: tuple[int, int]) -> float:
        """0 if it is not known."""
        return 0 if (found := self.resampled(*place)) is None else spread(found.draws)

    def test(self, rows: np.ndarray, first: int, second: int) -> TTest:
        """Test the difference between two methods, averaged over these rows, which differ only in k."""
        pairs = [(self.resampled(row, first), self.resampled(row, second)) for row in rows]
        known = [(one, other) for one, other in pairs if one and other]
        if not known or len(known) < len(pairs) or (bootstrap := known[0][0].bootstrap).n_units < 2:
            return TTest()
        difference = np.mean(self._scores.overall[rows, first] - self._scores.overall[rows, second])
        draws = np.mean([one.draws - other.draws for one, other in known], axis=0)
        one, other = known[0]
        # Methods that agree on every row might not have: the error is at least that of one row.
        error = max(spread(draws), 1 / len(one.answers))
        t, reach = difference / error, margin(error, bootstrap.n_units)
        if self._formula == "accuracy" and len(known) == 1 and bootstrap.n_units == len(one.answers):
            p_value = _mcnemar(one.answers == one.held_out.truth, other.answers == other.held_out.truth)
        else:
            differs = np.any([one.answers != other.answers for one, other in known], axis=0)
            degrees = bootstrap.n_units - 1
            p_value = 2 * special.stdtr(degrees, -abs(t) * math.sqrt(degrees / (degrees + 1)))
            # If few rows or groups differ, even their all favouring one method is likely enough.
            p_value = min(1, max(p_value, 2.0 ** (1 - len(np.unique(bootstrap.units[differs])))))
        return TTest(t, p_value, difference - reach, difference + reach)

    def _resample(self, row: int, column: int) -> Resampled | None:
        is_known = self._formula in FROM_CONFUSION or self._formula in LOG_LOSS_SIGNS
        if not is_known or "row_truth" not in self._results or self._scores.applies[row, column].sum() != 1:
            return None
        truth, groups, predicted, losses = (
            read_by_row(self._results, f"row_{name}", "test_row")[row, column]
            for name in ("truth", "group", "prediction", "loss")
        )
        if not (kept := predicted >= 0).any():
            return None
        truth, predicted = truth[kept].astype(np.intp), predicted[kept].astype(np.intp)
        classes = [""] * (1 + max(truth.max(), predicted.max()))
        held_out = HeldOut(classes, np.arange(len(truth)), truth, predicted, np.empty(0))
        score, answers = METRICS[self._formula].score, predicted
        if self._formula in LOG_LOSS_SIGNS:
            answers = LOG_LOSS_SIGNS[self._formula] * losses[kept]
            score = partial(_mean_loss, answers)
        bootstrap = Bootstrap(groups[kept], 0)
        # A slice at another ensemble size, or of the test rows, is no longer these predictions' score.
        precision = LOSS_PRECISION if self._formula in LOG_LOSS_SIGNS else 1e-9
        if not abs(bootstrap.whole(score, held_out) - self._scores.overall[row, column]) <= precision:
            return None
        return Resampled(held_out, answers, bootstrap.drawn(score, held_out), bootstrap)


def _mean_loss(losses: np.ndarray, _: HeldOut, add: Summing) -> np.ndarray:
    return mean_of(losses, add)


def _mcnemar(first_is_right: np.ndarray, second_is_right: np.ndarray) -> float:
    """The exact two-sided p."""
    wins, losses = (
        int((first_is_right > second_is_right).sum()),
        int((first_is_right < second_is_right).sum()),
    )
    return min(1, 2 * special.bdtr(min(wins, losses), wins + losses, 0.5)) if wins + losses else 1
