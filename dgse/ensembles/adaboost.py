"""AdaBoost.M1."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from dgse.ensembles.base import BaseEnsemble, check_n_estimators
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, fit_member, predict_symbols
from dgse.ensembles.plan import Common, Plan

# Keeps the weight of a faultless member finite.
MIN_ERROR = 1e-10


class BoostingPlan(Plan):
    sequential = True

    def train(self, training: TrainingSet, indices: range) -> Iterator[FittedMember]:
        weights = self.row_weights(training)
        distribution = np.ones(training.inputs.n_rows) if weights is None else weights
        for index in indices:
            member = fit_member(self.on_resample(index, training, distribution), training)
            wrong = predict_symbols(member, training.inputs) != member.column[training.targets]
            weight, distribution = boost(distribution, wrong)
            if weight <= 0:
                if index == 0:
                    yield member  # a weak model is more use than none
                return
            yield replace(member, weight=weight)
            if not distribution[wrong].any():
                return


def boost(distribution: np.ndarray, wrong: np.ndarray) -> tuple[float, np.ndarray]:
    """One round: the member's vote weight (0 if it errs on half the mass) and the next distribution."""
    error = distribution[wrong].sum() / distribution.sum()
    if error >= 0.5:
        return 0.0, distribution
    beta = max(error, MIN_ERROR) / (1 - error)
    updated = np.where(wrong, distribution, distribution * beta)
    return float(-np.log(beta)), updated / updated.sum()


class AdaBoostM1Classifier(BaseEnsemble):
    """Freund and Schapire's AdaBoost.M1, by resampling, so that any classifier can be boosted.

    Boosting stops early at a member whose weighted error is 0, which is kept, or at least 0.5, which is
    kept only if it is the first.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`.
    n_estimators : int, default=25
        The most rounds to run.
    n_jobs : int, optional
        Has no effect, since each round needs the one before; it lets ensembles be swapped freely.
    random_state : int or RandomState, optional
        Seeds the samples and the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of classifiers
        They predict 1 for ``classes_[0]``, 2 for ``classes_[1]`` and so on.
    weights_ : ndarray of shape (len(estimators_),)
        ``log((1 - error) / error)`` of each member.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> AdaBoostM1Classifier(n_estimators=5, random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 25,
        *,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _plan(self, common: Common, training: TrainingSet) -> Plan:
        return BoostingPlan(common=common, size=check_n_estimators(self.n_estimators))
