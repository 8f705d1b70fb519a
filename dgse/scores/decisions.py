"""What held-out predictions show of when to answer, and of which classes to list."""

import numpy as np
import pandas as pd

from dgse.runtime.decisions import Calibration
from dgse.scores.bootstrap import Bootstrap, share_interval
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Summing

# These bound what a model keeps, however many rows were held out.
MOST_CONFIDENCES = 200
MOST_CHANCES = 1000
# Stored probabilities are rounded. A threshold's odds are lowered by this share, so that a model whose
# probabilities take few values, such as 3 neighbours of 5, still reaches it.
ROUNDING = 1e-3


def calibrate(held_out: HeldOut) -> Calibration | None:
    """None for a method without probabilities. Each of `held_out.units` counts as one piece of evidence."""
    if np.isnan(held_out.probabilities).any():
        return None
    bootstrap = Bootstrap(held_out.units)
    trade = precision_by_confidence(held_out, bootstrap, MOST_CONFIDENCES)
    chances, coverages = _coverage_by_chance(held_out.chance_of_truth, bootstrap.units)
    return Calibration(
        n_units=bootstrap.n_units,
        confidences=_lowered(trade["confidence"].to_numpy()),
        answered=trade["answered"].to_numpy(),
        precisions=trade["precision"].to_numpy(),
        promised=trade["low"].to_numpy(),
        chances=_lowered(chances),
        coverages=coverages,
    )


def precision_by_confidence(held_out: HeldOut, bootstrap: Bootstrap, n_steps: int) -> pd.DataFrame:
    """For answers of at least each `confidence`: the share `answered`, its `precision` and an interval."""
    confidence, is_right = held_out.confidence, held_out.predicted == held_out.truth
    steps = np.unique(np.quantile(confidence, np.arange(n_steps) / n_steps, method="lower"))
    bins = len(steps) - np.searchsorted(steps, confidence, "right")  # from the most confident

    def precisions(_: HeldOut, add: Summing) -> np.ndarray:
        return add(bins, len(steps), is_right).cumsum(-1) / add(bins, len(steps)).cumsum(-1)

    def n_distinct(values: np.ndarray) -> np.ndarray:
        return np.bincount(pd.Series(bins).groupby(values).min(), minlength=len(steps)).cumsum()

    evidence = zip(
        bootstrap.whole(precisions, held_out),
        bootstrap.drawn(precisions, held_out).T,
        n_distinct(held_out.rows),
        n_distinct(bootstrap.units),
        strict=True,
    )
    table = pd.DataFrame([share_interval(*each) for each in evidence], columns=["precision", "low", "high"])
    table.insert(0, "answered", np.bincount(bins).cumsum() / len(bins))
    table.insert(0, "confidence", steps[::-1])
    return table


def _coverage_by_chance(chances: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Conformal prediction's rank over n + 1, in which the 1 is a whole unit, as a new row's would be."""
    sizes, n = np.bincount(units).astype(float), len(chances)
    # Evenly, and then ever closer towards the end, where 99.9% differs from 99%.
    ranks = np.r_[np.linspace(1, n, MOST_CHANCES), n + 1 - np.geomspace(1, n, MOST_CHANCES // 5)]
    ranks = np.unique(np.rint(ranks).astype(np.intp))
    return np.sort(chances)[n - ranks], ranks / (n + (sizes**2).sum() / n)


def _lowered(thresholds: np.ndarray) -> np.ndarray:
    lowered = thresholds * (1 - ROUNDING) / (1 - ROUNDING * thresholds)
    return np.minimum.accumulate(lowered - 1e-12).clip(0, 1)
