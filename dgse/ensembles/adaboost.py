"""AdaBoost.M1."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from dgse.ensembles.custom import SequentialEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, Member
from dgse.ensembles.plan import Plan

# Keeps the weight of a faultless member finite.
MIN_ERROR = 1e-10


def boost(distribution: np.ndarray, wrong: np.ndarray) -> tuple[float, np.ndarray]:
    """One round: the member's vote weight (0 if it errs on half the mass) and the next distribution."""
    error = distribution[wrong].sum() / distribution.sum()
    if error >= 0.5:
        return 0.0, distribution
    beta = max(error, MIN_ERROR) / (1 - error)
    updated = np.where(wrong, distribution, distribution * beta)
    return float(-np.log(beta)), updated / updated.sum()


class AdaBoostM1Classifier(SequentialEnsemble):
    """Freund and Schapire's AdaBoost.M1, by resampling, so that any classifier can be boosted.

    Boosting stops early at a member whose weighted error is 0, which is kept, or at least 0.5, which is
    kept only if it is the first.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`.
    n_estimators : int, default=25
        The most rounds to run.
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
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

    def members(self, plan: Plan, training: TrainingSet) -> Iterator[FittedMember]:
        given = plan.row_weights(training)
        distribution = given = np.ones(training.n_rows) if given is None else given
        for index in count():
            emphasis = distribution / np.where(given > 0, given, 1)  # the plan multiplies `given` back in
            member = plan.fit(Member(row_weights=emphasis, resample=True), index, training)
            wrong = member.mistakes(training)
            weight, distribution = boost(distribution, wrong)
            if weight <= 0:
                if index == 0:
                    yield member  # a weak model is more use than none
                return
            yield replace(member, weight=weight)
            if not distribution[wrong].any():
                return
