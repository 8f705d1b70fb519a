"""Apply scikit-learn's scorers, and users' own, to predictions that were made elsewhere."""

import warnings
from collections.abc import Callable
from functools import cache
from math import nan
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from dgse.scores.confusion import BY_CLASS
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS, Scoring, Summing
from dgse.support.fingerprints import fingerprint

Scorer = Callable[[Any, Any, np.ndarray], float]


class KnownAnswers(ClassifierMixin, BaseEstimator):
    """Stands in for a model, so that a scorer can ask it."""

    def __init__(self, classes: np.ndarray, labels: np.ndarray, probabilities: np.ndarray | None) -> None:
        self.classes_ = self.classes = classes
        self.labels, self.probabilities = labels, probabilities

    def predict(self, X: object) -> np.ndarray:
        return self.labels.copy()

    @available_if(lambda self: self.probabilities is not None)
    def predict_proba(self, X: object) -> np.ndarray:
        return np.array(self.probabilities)


def scoring_by(scorer: Scorer, labels: np.ndarray) -> Scoring:
    """A scorer as a `Metric.score`, NaN where it fails. `labels` are the classes as the model knew them."""
    order = np.argsort(labels)  # as scikit-learn expects the columns of probabilities

    def score(held_out: HeldOut, add: Summing) -> np.ndarray:
        each = np.arange(len(held_out.rows))
        return np.array([of_rows(held_out.take(each.repeat(n.astype(int)))) for n in add(each, len(each))])

    def of_rows(rows: HeldOut) -> float:
        probabilities = None if np.isnan(rows.probabilities).any() else rows.probabilities[:, order]
        model = KnownAnswers(labels[order], labels[rows.predicted], probabilities)
        try:
            with warnings.catch_warnings(action="ignore"):  # the folds have given them already
                return float(scorer(model, None, labels[rows.truth]))
        except Exception:  # it needs the features or the model, or a class that a resample lacks
            return nan

    return score


def standard_name(scorer: Scorer) -> str:
    """The name in `METRICS` of a scorer that is one of them, however it was made; else empty."""
    return _standard_scorers().get(fingerprint(scorer), "")


@cache
def _standard_scorers() -> dict[str, str]:
    scorers = [(name, metrics.get_scorer(name)) for name in metrics.get_scorer_names() if name in METRICS]
    scorers += [
        (f"{score}_{average}", metrics.make_scorer(getattr(metrics, f"{score}_score"), average=average))
        for score in BY_CLASS
        for average in ("macro", "weighted")
    ]
    return {fingerprint(scorer): name for name, scorer in scorers}
