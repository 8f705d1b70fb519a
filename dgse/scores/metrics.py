"""The scores that can be resampled. Each is a function of sums over rows, so a resample is a product."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np

from dgse.scores.confusion import FROM_CONFUSION, ClassTotals, effective_rows
from dgse.scores.held_out import HeldOut

EPS = np.finfo(np.float64).eps
# Given each prediction's bin, the number of bins and any values: their sums, by resample and bin.
Summing = Callable[..., np.ndarray]
LOG_LOSS_SIGNS = {"log_loss": 1, "neg_log_loss": -1}


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[HeldOut, Summing], np.ndarray]
    sign: int = 1
    limits: tuple[float, float] = (0, 1)
    weighs_classes_equally: bool = False

    def effective_rows(self, sizes: np.ndarray) -> float:
        return effective_rows("balanced_accuracy" if self.weighs_classes_equally else "accuracy", sizes)

    @property
    def rewards_balancing(self) -> bool:
        """Whether it can pay to predict small classes more often than their probabilities say."""
        return self.name in FROM_CONFUSION and (
            self.weighs_classes_equally or self.name == "matthews_corrcoef"
        )

    def of_guessing(self, held_out: HeldOut, add: Summing) -> np.ndarray:
        """The better of answering the commonest class and, as macro F1 prefers, guessing by the shares."""
        constant = self.score(held_out.baseline(), add)
        if self.name not in FROM_CONFUSION:
            return constant
        actual = add(held_out.truth, len(held_out.classes))
        shares = np.bincount(held_out.truth, minlength=len(held_out.classes)) / len(held_out.truth)
        guesses = ClassTotals(actual, actual.sum(-1, keepdims=True) * shares, actual * shares)
        return np.maximum(constant, FROM_CONFUSION[self.name](guesses))


def class_totals(held_out: HeldOut, add: Summing) -> ClassTotals:
    truth, predicted, size = held_out.truth, held_out.predicted, len(held_out.classes)
    return ClassTotals(add(truth, size), add(predicted, size), add(truth, size, truth == predicted))


def _from_confusion(name: str, held_out: HeldOut, add: Summing) -> np.ndarray:
    return FROM_CONFUSION[name](class_totals(held_out, add))


def mean_of(values: np.ndarray, add: Summing) -> np.ndarray:
    one_bin = np.zeros(len(values), dtype=np.intp)
    return add(one_bin, 1, values)[:, 0] / add(one_bin, 1)[:, 0]


def _chance_of_truth(held_out: HeldOut) -> np.ndarray:
    return held_out.probabilities[np.arange(len(held_out.truth)), held_out.truth]


def _log_loss(sign: int, held_out: HeldOut, add: Summing) -> np.ndarray:
    return -sign * mean_of(np.log(_chance_of_truth(held_out).clip(EPS, 1 - EPS)), add)


def _neg_brier_score(held_out: HeldOut, add: Summing) -> np.ndarray:
    squares = (held_out.probabilities**2).sum(axis=1) - 2 * _chance_of_truth(held_out) + 1
    return -mean_of(squares, add) / (2 if len(held_out.classes) == 2 else 1)  # as scikit-learn scales it


def _roc_auc(held_out: HeldOut, add: Summing, *, weighted: bool = False) -> np.ndarray:
    """The mean, over the classes, of the chance that a row of the class outranks a row of another."""
    areas, weights = [], []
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


METRICS = {
    metric.name: metric
    for metric in [
        *(
            Metric(
                name,
                partial(_from_confusion, name),
                limits=(-1 if name == "matthews_corrcoef" else 0, 1),
                weighs_classes_equally=name == "balanced_accuracy" or name.endswith("_macro"),
            )
            for name in FROM_CONFUSION
        ),
        Metric("log_loss", partial(_log_loss, 1), sign=-1, limits=(0, inf)),
        Metric("neg_log_loss", partial(_log_loss, -1), limits=(-inf, 0)),
        Metric("neg_brier_score", _neg_brier_score, limits=(-inf, 0)),
        Metric("roc_auc", _roc_auc, weighs_classes_equally=True),
        Metric("roc_auc_ovr", _roc_auc, weighs_classes_equally=True),
        Metric("roc_auc_ovr_weighted", partial(_roc_auc, weighted=True)),
    ]
}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        close = difflib.get_close_matches(str(name), METRICS, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise ValueError(
            f"There is no interval for the metric {name!r}.{hint} Choose from {', '.join(METRICS)}."
        )
    return METRICS[name]
