"""The scores of one method's held-out predictions, overall and by class."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgse.scores.bootstrap import Bootstrap, margin, share_interval, spread
from dgse.scores.decisions import precision_by_confidence
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS, Metric, Summing, class_totals
from dgse.scores.significance import ALPHA

USUAL_METRICS = ("accuracy", "balanced_accuracy", "f1_macro", "log_loss")
ANSWER_STEPS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How a model does on labelled rows. Get one from `evaluate_model`.

    Scores are fractions, and intervals are 95% intervals that keep each group's rows together.

    Attributes
    ----------
    scores : pandas.DataFrame
        By metric: ``score``, ``low``, ``high``, the ``baseline`` that knows only these rows' class sizes,
        and ``beats_baseline``, which is true if the lead over it is more than chance.
    by_class : pandas.DataFrame
        By class: ``rows``, and ``precision`` and ``recall``, each with its ``_low`` and ``_high``.
    confusion : pandas.DataFrame
        Counts by true class (rows) and predicted class.
    calibration : pandas.DataFrame
        For each tenth of confidence: the ``rows``, their summed ``confidence``, and those ``correct``.
    answered : pandas.DataFrame or None
        For answers of at least each ``confidence``: the share of rows ``answered``, and their ``precision``
        with its ``low`` and ``high``. None without probabilities.
    n_rows : int
        The rows that were scored.
    n_groups : int or None
    drift : dict of str to str, or None
        How each drifted column differs from training. None if the model keeps no summary of its columns.
    n_seen : int
        The rows that were left out, since a model was trained on them or on their groups.
    n_sampled : int or None
        For a large table, the random rows that give the intervals, `answered`, `n_groups`, and the scores
        that rank or bin the rows.
    against : pandas.DataFrame or None
        With a model to compare against, by metric: its score, ``old``; the ``difference``, new less old, with
        its ``low``, ``high`` and ``p_value``; and the new model's ``outcome``: "win", "tie" or "loss".

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import evaluate_model, fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris.take(slice(0, None, 2)), "nb")
    >>> evaluate_model(model, iris.take(slice(1, None, 2))).by_class["recall"].round(2).tolist()
    [1.0, 0.96, 0.92]
    """

    scores: pd.DataFrame
    by_class: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame
    n_rows: int
    n_groups: int | None
    drift: dict[str, str] | None = None
    answered: pd.DataFrame | None = None
    n_seen: int = 0
    against: pd.DataFrame | None = None
    n_sampled: int | None = None

    def __repr__(self) -> str:
        name, (score, low, high) = self.scores.index[0], self.scores[["score", "low", "high"]].iloc[0]
        return f"<Evaluation on {self.n_rows} rows: {name} {score:.3f} ({low:.3f} to {high:.3f})>"


def summarise(
    held_out: HeldOut,
    bootstrap: Bootstrap,
    metrics: Iterable[str | Metric],
    *,
    n_groups: int | None,
    against: HeldOut | None = None,
) -> Evaluation:
    """`metrics` come before the usual ones. `against` is another model's predictions of the same rows."""
    wanted = [METRICS[each] if isinstance(each, str) else each for each in [*metrics, *USUAL_METRICS]]
    wanted = list({metric.name: metric for metric in wanted}.values())
    if (costs := wanted[0].costs) is not None:  # the model answers by them
        held_out = held_out.with_costs(costs)
    names = pd.Index([metric.name for metric in wanted], name="metric")
    has_chances = not np.isnan(held_out.confidence).any()
    leads = None if against is None else [_lead(metric, held_out, against, bootstrap) for metric in wanted]
    return Evaluation(
        scores=pd.DataFrame([_overall(metric, held_out, bootstrap) for metric in wanted], names),
        against=None if leads is None else pd.DataFrame(leads, names),
        answered=precision_by_confidence(held_out, bootstrap, ANSWER_STEPS) if has_chances else None,
        by_class=_by_class(held_out, bootstrap),
        confusion=held_out.confusion(),
        calibration=held_out.calibration(),
        n_rows=int(held_out.class_sizes().sum()),
        n_groups=n_groups,
    )


def lead_error(metric: Metric, held_out: HeldOut, leads: np.ndarray) -> float:
    """The standard error of a lead over the baseline. Draws can agree by luck, so it is at least one row."""
    return float(np.fmax(spread(leads), metric.unit / metric.effective_rows(held_out.class_sizes())))


def _overall(metric: Metric, held_out: HeldOut, bootstrap: Bootstrap) -> dict[str, float | bool]:
    score, draws = bootstrap.whole(metric.score, held_out), bootstrap.drawn(metric.score, held_out)
    baseline = bootstrap.whole(metric.of_guessing, held_out)
    error = lead_error(metric, held_out, draws - bootstrap.drawn(metric.of_guessing, held_out))
    return {
        **bootstrap.interval(metric, held_out, score, draws)._asdict(),
        "baseline": baseline,
        "beats_baseline": bool(metric.sign * (score - baseline) > margin(error, bootstrap.n_units)),
    }


def _lead(metric: Metric, new: HeldOut, old: HeldOut, bootstrap: Bootstrap) -> dict[str, float | str]:
    found = bootstrap.compare(metric, new, old)
    outcome = "win" if metric.sign * found.estimate > 0 else "loss"
    return {
        "old": metric.of(old),
        "difference": found.estimate,
        "low": found.low,
        "high": found.high,
        "p_value": found.p_value,
        "outcome": outcome if found.p_value < ALPHA else "tie",
    }


def _precision_and_recall(held_out: HeldOut, add: Summing) -> np.ndarray:
    totals = class_totals(held_out, add)
    return np.stack([totals.correct / totals.predicted, totals.correct / totals.actual], axis=1)


def _by_class(held_out: HeldOut, bootstrap: Bootstrap) -> pd.DataFrame:
    table = pd.DataFrame({"rows": held_out.class_sizes()}, pd.Index(held_out.classes, name="class"))
    shares = bootstrap.whole(_precision_and_recall, held_out)
    draws = bootstrap.drawn(_precision_and_recall, held_out)
    for side, name, labels in (0, "precision", held_out.predicted), (1, "recall", held_out.truth):
        counts = pd.DataFrame({"rows": held_out.rows, "units": bootstrap.units}).groupby(labels).nunique()
        counts = counts.reindex(range(len(table)), fill_value=0)
        table[[name, f"{name}_low", f"{name}_high"]] = [
            share_interval(shares[side, position], draws[:, side, position], n_rows, n_units)
            for position, n_rows, n_units in counts.itertuples()
        ]
    return table
