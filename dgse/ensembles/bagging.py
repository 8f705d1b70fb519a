"""Bagging."""

from typing import Any

from dgse.ensembles.base import BaseEnsemble, check_n_estimators
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import Member
from dgse.ensembles.plan import Common, Plan


class BaggingPlan(Plan):
    def member(self, index: int, training: TrainingSet) -> Member:
        return self.on_resample(index, training, self.row_weights(training))


class BaggingEnsembleClassifier(BaseEnsemble):
    """Majority vote of members trained on bootstrap samples.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`. It need not accept ``sample_weight``: weights
        become each row's chance of being drawn.
    n_estimators : int, default=25
        Number of members.
    n_jobs : int, optional
        Members to train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the samples and the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of classifiers
        They predict 1 for ``classes_[0]``, 2 for ``classes_[1]`` and so on.
    weights_ : ndarray of shape (n_estimators,)
        All 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BaggingEnsembleClassifier(n_estimators=5, random_state=0).fit(X, y).predict(X[::50]).tolist()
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
        return BaggingPlan(common=common, size=check_n_estimators(self.n_estimators))
