"""Pick a method from out-of-fold predictions, and correct its score for having been picked.

The correction is the bootstrap of Tsamardinos, Greasidou and Borboudakis (2018): apply the rule to each
resample of the predictions, and score its pick on the rows that the resample left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dgse.scores.bootstrap import Bootstrap, Interval, margin, spread
from dgse.scores.evaluation import lead_error
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric

# How far behind the best a simpler method may be, and a selection of fewer columns.
NEAR = 0.002
NEAR_WITH_FEWER_COLUMNS = 0.005


@dataclass(frozen=True)
class Pick:
    position: int
    estimate: Interval
    optimism: float
    baseline: float
    has_signal: bool  # whether it is a better bet than the baseline, which takes less than beating it
    beats_baseline: bool


def pick(
    methods: list[HeldOut],
    bootstrap: Bootstrap,
    metric: Metric,
    *,
    own_allowances: Sequence[float] = (),
    least_optimism: float = 0,
) -> Pick:
    """`methods` are in order of preference. The first few may have `own_allowances` in place of NEAR."""
    sign, first = metric.sign, methods[0]
    merits = sign * np.array([bootstrap.whole(metric.score, method) for method in methods])
    drawn = sign * np.column_stack([bootstrap.drawn(metric.score, method) for method in methods])
    left = sign * np.column_stack([bootstrap.left_out(metric.score, method) for method in methods])
    errors = np.array([[spread(one - other) for other in drawn.T] for one in drawn.T])
    allowances = np.fmin(NEAR, errors)
    allowances[:, : len(own_allowances)] = own_allowances

    position = int(_first_near_the_best(merits[None], allowances)[0])
    unseen = left[np.arange(len(left)), _first_near_the_best(drawn, allowances)]
    # Taken as a difference, since the rows left out often lack a rare class, which shifts a macro score.
    regrets = left[:, position] - unseen
    optimism = max(least_optimism, regrets[np.isfinite(regrets)].sum() / max(1, np.isfinite(regrets).sum()))
    score = float(np.clip(sign * (merits[position] - optimism), *metric.limits))
    baseline = float(bootstrap.whole(metric.of_guessing, first))
    lead = sign * (score - baseline)
    error = lead_error(metric, first, unseen - sign * bootstrap.left_out(metric.of_guessing, first))
    return Pick(
        position=position,
        estimate=bootstrap.interval(metric, first, score, sign * unseen),
        optimism=float(optimism),
        baseline=baseline,
        has_signal=bool(lead > error),
        beats_baseline=bool(lead > margin(error, bootstrap.n_units)),
    )


def _first_near_the_best(merits: np.ndarray, allowances: np.ndarray) -> np.ndarray:
    """For each row of merits. `allowances` is by the best method and the method behind it."""
    behind = merits.max(axis=1, keepdims=True) - merits
    return (behind <= allowances[merits.argmax(axis=1)] + 1e-12).argmax(axis=1)
