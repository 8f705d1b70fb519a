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

# How far behind the best a simpler method may be, and the least that a selection of fewer columns may.
NEAR = 0.002
NEAR_WITH_FEWER_COLUMNS = 0.005


@dataclass(frozen=True)
class Pick:
    method: int
    selection: int | None  # None keeps all columns
    estimate: Interval
    optimism: float
    baseline: float
    beats_baseline: bool


def pick(
    methods: Sequence[HeldOut],
    bootstrap: Bootstrap,
    metric: Metric,
    selections: Sequence[HeldOut] = (),
    *,
    must_select: bool = False,
    defaults: Sequence[int] = (),
) -> Pick:
    """`methods` are in order of preference. `selections` are of their winner, from the fewest columns.

    A method displaces those at the positions `defaults` only if it is shown to be as good as they are.
    """
    sign, everything, n_methods = metric.sign, [*methods, *selections], len(methods)
    # The first row is of the predictions as they are, and each of the others of one resample.
    merits = sign * np.column_stack(
        [np.r_[metric.of(a), bootstrap.drawn(metric.score, a)] for a in everything]
    )
    left = sign * np.column_stack([bootstrap.left_out(metric.score, answers) for answers in everything])
    errors = np.array([[spread(one - other) for other in merits[1:].T] for one in merits[1:].T])

    near = np.fmin(NEAR * metric.unit, errors[:n_methods, :n_methods])
    eligible = merits[:, :n_methods].copy()
    others = [position for position in range(n_methods) if position not in defaults]
    for default in defaults:
        least_leads = (
            merits[:, others] - merits[:, [default]] - margin(1, bootstrap.n_units) * errors[default, others]
        )
        eligible[:, others] = np.where(least_leads < -NEAR * metric.unit, -np.inf, eligible[:, others])
    picks = _first_near_the_best(eligible, near)
    method = int(picks[0])
    if selections:
        rivals = np.r_[n_methods : len(everything), [] if must_select else [method]].astype(int)
        # Breiman's rule: whatever is within one standard error of the best is as good.
        noise = np.fmax(errors[np.ix_(rivals, rivals)], [[spread(merits[1:, rival])] for rival in rivals])
        fewest = _first_near_the_best(
            merits[:, rivals], np.fmax(NEAR_WITH_FEWER_COLUMNS * metric.unit, noise)
        )
        picks = np.where((picks == method) | must_select, rivals[fewest], picks)

    winner, unseen = int(picks[0]), left[np.arange(len(left)), picks[1:]]
    # Taken as a difference, since the rows left out often lack a rare class, which shifts a macro score.
    regrets = left[:, winner] - unseen
    optimism = max(0.0, regrets[np.isfinite(regrets)].sum() / max(1, np.isfinite(regrets).sum()))
    score, first = float(np.clip(sign * (merits[0, winner] - optimism), *metric.limits)), methods[0]
    baseline = float(bootstrap.whole(metric.of_guessing, first))
    error = lead_error(metric, first, unseen - sign * bootstrap.left_out(metric.of_guessing, first))
    return Pick(
        method=method,
        selection=None if winner < n_methods else winner - n_methods,
        estimate=bootstrap.interval(metric, first, score, sign * unseen),
        optimism=float(optimism),
        baseline=baseline,
        beats_baseline=bool(sign * (score - baseline) > margin(error, bootstrap.n_units)),
    )


def _first_near_the_best(merits: np.ndarray, allowances: np.ndarray) -> np.ndarray:
    """For each row of merits. `allowances` is by the best method and the method behind it."""
    behind = merits.max(axis=1, keepdims=True) - merits
    return (behind <= allowances[merits.argmax(axis=1)] + 1e-12).argmax(axis=1)
