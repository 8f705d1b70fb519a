"""Every score: how it is computed, ordered and shown.

A score is written as a function of sums over predictions. So the folds pool by adding, and all the resamples
of a bootstrap are one matrix product.
"""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from typing import Literal

import numpy as np

from dgse.scores.confusion import CONFIDENCE_BINS, FROM_CONFUSION, ClassTotals, confidence_bins, ratio
from dgse.scores.held_out import HeldOut

EPS = np.finfo(np.float64).eps
# Given each prediction's bin, the number of bins and any values: their sums, by resample and bin.
Summing = Callable[..., np.ndarray]
Scoring = Callable[[HeldOut, Summing], np.ndarray]


def _unknown(held_out: HeldOut, add: Summing) -> np.ndarray:
    raise ValueError("This score is known only by its stored values.")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    score: Scoring = _unknown
    # The standard name of what is computed; empty for a user's own scorer, whatever it is called.
    formula: str = ""
    sign: int = 1
    limits: tuple[float, float] = (0, 1)
    # "chances" are the probabilities of the true and the predicted class, which is all that a grid keeps.
    reads: Literal["labels", "chances", "probabilities"] = "labels"
    of_totals: Callable[[ClassTotals], np.ndarray] | None = None
    is_row_mean: bool = False  # so that weighting folds by their rows pools it
    weighs_classes_equally: bool = False
    unit: float = 1  # about what one mistake adds to the sum over rows
    costs: np.ndarray | None = field(default=None, compare=False)
    is_percent: bool = True
    decimals: int = 2

    def of(self, held_out: HeldOut) -> float:
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(self.score(held_out, _weighted(np.ones(len(held_out.rows))))[0])

    def of_guessing(self, held_out: HeldOut, add: Summing, sizes: np.ndarray | None = None) -> np.ndarray:
        """The better of answering the commonest class and, as macro F1 prefers, guessing by the shares."""
        guesses = held_out.baseline(sizes)
        constant = self.score(guesses, add)
        if self.formula not in FROM_CONFUSION:
            return constant
        actual, shares = add(held_out.truth, len(held_out.classes)), guesses.probabilities[0]
        at_random = ClassTotals(actual, actual.sum(-1, keepdims=True) * shares, actual * shares)
        return np.maximum(constant, FROM_CONFUSION[self.formula](at_random))

    def baselines(self, sizes: np.ndarray) -> tuple[float, float]:
        """For classes of these sizes: the score of answering the largest, and the best by guessing."""
        each, add = np.arange(len(sizes)), _weighted(sizes)
        guesses = HeldOut([""] * len(sizes), each, each, each, np.empty(0)).baseline(sizes)
        return float(self.score(guesses, add)[0]), float(self.of_guessing(guesses, add, sizes)[0])

    def effective_rows(self, sizes: np.ndarray) -> float:
        """A score that weighs all classes equally is about as uncertain as its smallest classes make it."""
        sizes = sizes[sizes > 0]
        return len(sizes) ** 2 / (1 / sizes).sum() if self.weighs_classes_equally else sizes.sum()

    @property
    def is_computable(self) -> bool:
        return self.score is not _unknown

    @property
    def is_log_loss(self) -> bool:
        return self.formula in ("log_loss", "neg_log_loss")

    @property
    def has_baseline(self) -> bool:
        """Whether a sweep's report sets it against guessing."""
        return self.is_log_loss or (self.is_computable and self.reads == "labels")

    @property
    def rewards_balancing(self) -> bool:
        """Whether it can pay to predict small classes more often than their probabilities say."""
        return self.reads == "labels" and (self.weighs_classes_equally or self.formula == "matthews_corrcoef")

    @property
    def greater_is_better(self) -> bool:
        return self.sign > 0

    @property
    def scale(self) -> int:
        return 100 if self.is_percent else 1

    @property
    def capitalised(self) -> str:
        """A name that a user typed stays as it is."""
        is_prose = self.name == self.formula and "_" not in self.title
        return self.title[:1].upper() + self.title[1:] if is_prose else self.title

    @property
    def heading(self) -> str:
        if self.is_percent and self.greater_is_better:
            return f"{self.capitalised} (%)"
        direction = "higher" if self.greater_is_better else "lower"
        return f"{self.capitalised} ({'%, ' if self.is_percent else ''}{direction} is better)"

    def number(self, value: float) -> str:
        return self._written(value, self.decimals)

    def with_unit(self, value: float) -> str:
        return f"{self.number(value)}%" if self.is_percent else self.number(value)

    def rounded(self, value: float) -> str:
        """A deviation, a difference or the end of an interval, which need fewer digits."""
        return self._written(value, self.decimals - self.is_percent)

    def gap(self, value: float) -> str:
        return f"{self.rounded(value)} points" if self.is_percent else self.rounded(value)

    def _written(self, value: float, decimals: int) -> str:
        scaled = self.scale * value
        if self.is_percent and scaled < 100 - 1e-7:  # "100.0%" would say that there was no mistake
            scaled = min(scaled, 100 - 10**-decimals)
        return f"{scaled:z.{decimals}f}"


def _weighted(weights: np.ndarray) -> Summing:
    return lambda bins, n_bins, values=1: np.bincount(bins, weights * values, n_bins)[None]


def class_totals(held_out: HeldOut, add: Summing) -> ClassTotals:
    truth, predicted, size = held_out.truth, held_out.predicted, len(held_out.classes)
    return ClassTotals(add(truth, size), add(predicted, size), add(truth, size, truth == predicted))


def mean_of(values: np.ndarray, add: Summing) -> np.ndarray:
    one_bin = np.zeros(len(values), dtype=np.intp)
    return add(one_bin, 1, values)[:, 0] / add(one_bin, 1)[:, 0]


def losses(chances: np.ndarray) -> np.ndarray:
    """Each prediction's log loss, given the probability of its true class."""
    return -np.log(np.minimum(np.maximum(chances, EPS), 1 - EPS))


def _accuracy(held_out: HeldOut, add: Summing) -> np.ndarray:
    return mean_of(held_out.truth == held_out.predicted, add)


def _from_confusion(name: str, held_out: HeldOut, add: Summing) -> np.ndarray:
    return FROM_CONFUSION[name](class_totals(held_out, add))


def _log_loss(sign: int, held_out: HeldOut, add: Summing) -> np.ndarray:
    return sign * mean_of(losses(held_out.chance_of_truth), add)


def _log_loss_of_totals(sign: int, totals: ClassTotals) -> np.ndarray:
    return sign * ratio(totals.loss, totals.actual.sum(-1))


def _calibration_error(held_out: HeldOut, add: Summing) -> np.ndarray:
    bins = confidence_bins(held_out.confidence)
    gaps = held_out.confidence - (held_out.truth == held_out.predicted)
    return np.abs(add(bins, CONFIDENCE_BINS, gaps)).sum(-1) / add(bins, CONFIDENCE_BINS).sum(-1)


def _calibration_error_of_totals(totals: ClassTotals) -> np.ndarray:
    return ratio(np.abs(totals.overconfidence).sum(-1), totals.actual.sum(-1))


def _quadratic_kappa(held_out: HeldOut, add: Summing) -> np.ndarray:
    """Cohen's kappa, in which a mistake costs the square of its distance in the order of the classes."""
    truth, predicted = held_out.truth.astype(float), held_out.predicted.astype(float)
    by_chance = mean_of(truth**2 + predicted**2, add) - 2 * mean_of(truth, add) * mean_of(predicted, add)
    return ratio(by_chance - mean_of((truth - predicted) ** 2, add), by_chance)


def _neg_brier_score(held_out: HeldOut, add: Summing) -> np.ndarray:
    squares = (held_out.probabilities**2).sum(axis=1) - 2 * held_out.chance_of_truth + 1
    return -mean_of(squares, add) / (2 if len(held_out.classes) == 2 else 1)  # as scikit-learn scales it


def _roc_auc(held_out: HeldOut, add: Summing, *, weighted: bool = False) -> np.ndarray:
    """The mean, over the classes, of the chance that a row of the class outranks a row of another."""
    areas, weights = [], []
    if np.isnan(held_out.probabilities).any():
        return mean_of(np.full(len(held_out.rows), np.nan), add)
    for position in np.unique(held_out.truth):
        chances, is_own = held_out.probabilities[:, position], held_out.truth == position
        steps = np.unique(chances[is_own])
        # Odd bins hold the rows at a step, and even bins those between two steps.
        bins = np.searchsorted(steps, chances, "left") + np.searchsorted(steps, chances, "right")
        own, others = (add(bins, 2 * len(steps) + 1, mask) for mask in (is_own, ~is_own))
        n_pairs = own.sum(axis=1) * others.sum(axis=1)
        areas.append((own * (others.cumsum(axis=1) - others / 2)).sum(axis=1) / n_pairs.clip(min=1))
        weights.append((n_pairs > 0) * (own.sum(axis=1) if weighted else 1))
    return (np.array(areas) * weights).sum(axis=0) / np.sum(weights, axis=0)


def _expected_cost(costs: np.ndarray, held_out: HeldOut, add: Summing) -> np.ndarray:
    return mean_of(costs[held_out.truth, held_out.with_costs(costs).predicted], add)


def _standard_metrics() -> dict[str, Metric]:
    share, number = Metric("", ""), Metric("", "", is_percent=False, decimals=3)
    metrics = {
        name: replace(
            replace(number, limits=(-1, 1)) if name == "matthews_corrcoef" else share,
            score=partial(_from_confusion, name),
            of_totals=formula,
            weighs_classes_equally=name == "balanced_accuracy" or name.endswith("_macro"),
        )
        for name, formula in FROM_CONFUSION.items()
    }
    for name in ("accuracy", "f1_micro", "precision_micro", "recall_micro", "recall_weighted"):
        metrics[name] = replace(metrics["accuracy"], score=_accuracy, is_row_mean=True)
    for name, sign, limits in ("log_loss", 1, (0, inf)), ("neg_log_loss", -1, (-inf, 0)):
        metrics[name] = replace(
            number,
            score=partial(_log_loss, sign),
            of_totals=partial(_log_loss_of_totals, sign),
            sign=-sign,
            limits=limits,
            reads="chances",
            is_row_mean=True,
        )
    ranking = replace(number, reads="probabilities")
    loss = replace(ranking, is_row_mean=True)
    metrics |= {
        "calibration_error": replace(
            share, score=_calibration_error, of_totals=_calibration_error_of_totals, sign=-1, reads="chances"
        ),
        "quadratic_kappa": replace(number, score=_quadratic_kappa, limits=(-1, 1)),
        "neg_brier_score": replace(loss, score=_neg_brier_score, limits=(-inf, 0)),
        "roc_auc": replace(ranking, score=_roc_auc, weighs_classes_equally=True),
        "roc_auc_ovr": replace(ranking, score=_roc_auc, weighs_classes_equally=True),
        "roc_auc_ovr_weighted": replace(ranking, score=partial(_roc_auc, weighted=True)),
        "expected_cost": replace(loss, sign=-1, limits=(-inf, inf)),  # `cost_metric` gives it its costs
    }
    in_words = ("balanced_accuracy", "log_loss", "calibration_error", "quadratic_kappa", "expected_cost")
    titles = {"f1_macro": "macro F1"} | {name: name.replace("_", " ") for name in in_words}
    return {
        name: replace(metric, name=name, formula=name, title=titles.get(name, name))
        for name, metric in metrics.items()
    }


METRICS = _standard_metrics()


def cost_metric(costs: np.ndarray) -> Metric:
    """The mean cost of answering what is expected to cost least. `costs` is by true and predicted class."""
    steps = costs - costs.min(axis=1, keepdims=True)
    return replace(
        METRICS["expected_cost"],
        score=partial(_expected_cost, costs),
        costs=costs,
        limits=(float(costs.min()), inf),
        unit=float(steps[steps > 0].min(initial=steps.max())),
    )


def find_metric(name: str) -> Metric:
    """A score by which to choose or evaluate a model."""
    if name == "expected_cost":
        raise ValueError(
            "expected_cost needs a table of costs: give --costs (costs=) in place of the metric."
        )
    # Guessing by the classes' shares is perfectly calibrated, so that score alone prefers no model.
    names = [each for each in METRICS if each not in ("calibration_error", "expected_cost")]
    if name not in names:
        close = difflib.get_close_matches(str(name), names, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise ValueError(
            f"There is no interval for the metric {name!r}.{hint} Choose from {', '.join(names)}."
        )
    return METRICS[name]
