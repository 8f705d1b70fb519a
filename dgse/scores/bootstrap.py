"""Resample held-out predictions, keeping together the rows of a group and the repeats of a row."""

from math import isfinite, nan, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from dgse.scores.confusion import wilson_interval
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric, Scoring
from dgse.scores.significance import ALPHA, DECIMALS, Difference

N_DRAWS = 1000
# More rows or groups than this are dealt into as many blocks, which vary as they would.
MOST_BLOCKS = 2000
_SUMS_AT_ONCE = 2**23
_Z = special.ndtri(0.975)


class Interval(NamedTuple):
    """A score, and the ends of its 95% interval."""

    score: float
    low: float
    high: float


class Bootstrap:
    """The same resamples for every method. `units` has each prediction's group, or else its row."""

    def __init__(self, units: Any, seed: int = 0, n_draws: int = N_DRAWS) -> None:
        generator, self.units = np.random.default_rng(seed), pd.factorize(units, sort=True)[0]
        self.n_units = int(self.units.max()) + 1
        n_blocks = min(self.n_units, MOST_BLOCKS)
        self._blocks = (generator.permutation(self.n_units) % n_blocks)[self.units]
        drawn = generator.integers(n_blocks, size=(n_draws, n_blocks))
        # By block and resample. Small, since a report keeps a bootstrap for each dataset.
        self._counts = np.column_stack(
            [np.bincount(each, minlength=n_blocks).astype(np.uint8) for each in drawn]
        )

    def whole(self, score: Scoring, held_out: HeldOut) -> Any:
        return self._apply(score, held_out, np.ones_like(self._counts[:, :1]))[0]

    def drawn(self, score: Scoring, held_out: HeldOut) -> np.ndarray:
        return self._apply(score, held_out, self._counts)

    def left_out(self, score: Scoring, held_out: HeldOut) -> np.ndarray:
        """The score of the rows that each resample did not draw; NaN if it drew all."""
        is_left = self._counts == 0
        return np.where(is_left.any(axis=0), self._apply(score, held_out, is_left), nan)

    def estimate(self, metric: Metric, held_out: HeldOut) -> Interval:
        return self.interval(metric, held_out, metric.of(held_out), self.drawn(metric.score, held_out))

    def compare(self, metric: Metric, one: HeldOut, other: HeldOut) -> Difference:
        """The score of `one` less that of `other`, on the same rows."""
        draws = self.drawn(metric.score, one) - self.drawn(metric.score, other)
        return self.difference(metric, metric.of(one) - metric.of(other), draws, differ(metric, one, other))

    def difference(
        self, metric: Metric, estimate: float, draws: np.ndarray, differs: np.ndarray
    ) -> Difference:
        """From the difference in each resample, and where the two methods' answers differ."""
        if self.n_units < 2 or not isfinite(estimate + spread(draws)):
            return Difference(estimate)
        # Methods that agree on every row might not have: the error is at least that of one row.
        error = max(spread(draws), metric.unit / len(differs), 10.0**-DECIMALS)
        t, reach, degrees = estimate / error, margin(error, self.n_units), self.n_units - 1
        p_value = 2 * special.stdtr(degrees, -abs(t) * sqrt(degrees / (degrees + 1)))
        # If few rows or groups differ, even their all favouring one method is likely enough.
        p_value = min(1, max(p_value, 2.0 ** (1 - len(np.unique(self.units[differs])))))
        reach = max(reach, abs(estimate)) if p_value >= ALPHA else reach
        found = Difference(estimate, estimate - reach, estimate + reach, t, float(p_value))
        return found.within(metric.limits)

    def interval(self, metric: Metric, held_out: HeldOut, score: float, draws: np.ndarray) -> Interval:
        least, most = metric.limits
        if isfinite(most - least):
            n_rows, span = metric.effective_rows(self._evidence(metric, held_out)), most - least
            share = share_interval((score - least) / span, draws / span, n_rows, self.n_units)
            return Interval(score, least + span * share.low, least + span * share.high)
        if self.n_units < 2 or not len(draws := draws[np.isfinite(draws)]):
            return Interval(score, nan, nan)
        # A loss is skewed, and a sample is likelier to lack its rare large values than to have too many.
        reach = np.quantile(draws - draws.mean(), [0.025, 0.975]) * _widening(self.n_units)
        return Interval(score, max(least, score + reach[0]), min(most, score + reach[1]))

    def _evidence(self, metric: Metric, held_out: HeldOut) -> np.ndarray:
        """Each class's rows. One that is always right does not vary in the draws, so its units count."""
        sizes, truth = held_out.class_sizes(), held_out.truth
        if not metric.weighs_classes_equally:
            return sizes
        n_units = np.bincount(np.unique(self.units * len(sizes) + truth) % len(sizes), minlength=len(sizes))
        return np.where(np.bincount(truth, truth != held_out.predicted, len(sizes)) == 0, n_units, sizes)

    def _apply(self, score: Scoring, held_out: HeldOut, weights: np.ndarray) -> np.ndarray:
        most_bins = 1

        def add(bins: np.ndarray, n_bins: int, values: np.ndarray | int = 1) -> np.ndarray:
            nonlocal most_bins
            most_bins, values = max(most_bins, n_bins), np.broadcast_to(values, bins.shape).astype(float)
            by_block = sparse.csr_matrix((values, (bins, self._blocks)), (n_bins, len(part)))
            return (by_block @ part).T

        # A score may have as many bins as rows, until the first resamples have shown that it has not.
        scores, start, step = [], 0, max(25, _SUMS_AT_ONCE // len(self.units))
        while start < weights.shape[1]:
            part = np.ascontiguousarray(weights[:, start : start + step], dtype=float)
            with np.errstate(invalid="ignore", divide="ignore"):
                scores.append(score(held_out, add))
            start, step = start + step, max(25, _SUMS_AT_ONCE // most_bins)
        return np.concatenate(scores)


def differ(metric: Metric, one: HeldOut, other: HeldOut) -> np.ndarray:
    """Which of two methods' predictions this score can tell apart."""
    differs = one.predicted != other.predicted
    if metric.reads == "labels":
        return differs
    return differs | ~np.isclose(one.chance_of_truth, other.chance_of_truth, 1e-6, 0, equal_nan=True)


def spread(draws: np.ndarray) -> float:
    draws = draws[np.isfinite(draws)]
    return float(draws.std()) if len(draws) else nan


def margin(error: float, n_units: int) -> float:
    """Half the width of a 95% interval."""
    return _Z * _widening(n_units) * error


def share_interval(share: float, draws: np.ndarray, n_rows: float, n_units: int) -> Interval:
    """Wilson's interval, for as many independent rows as would vary as the draws do, at most `n_rows`."""
    if not (n_rows and isfinite(share)):
        return Interval(share, nan, nan)
    error, variance = spread(draws), share * (1 - share)
    if error > 1e-9 and variance > 0:
        n_independent = min(n_rows, variance / (error * _widening(n_units)) ** 2)
    else:  # a perfect record does not show how alike a group's rows are
        n_independent = min(n_rows, n_units)
    low, high = wilson_interval(share, n_independent)
    return Interval(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))


def _widening(n_units: int) -> float:
    """Resampling understates how much a few units vary."""
    degrees = max(1, n_units - 1)
    return float(special.stdtrit(degrees, 0.975) / _Z * sqrt(1 + 1 / degrees))
