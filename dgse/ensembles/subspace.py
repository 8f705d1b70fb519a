"""The random subspace method."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from dgse.ensembles.custom import ParallelEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import Member
from dgse.ensembles.plan import Common, Plan


class RandomSubspaceClassifier(ParallelEnsemble):
    """Majority vote of members that each see a random subset of the features.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`.
    n_estimators : int, default=25
        Number of members.
    max_features : int or float, default=0.5
        Features per member: a count, or a fraction (rounded down, but at least two features).
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
    n_jobs : int, optional
        Members to train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the subsets and the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimators_ : list of classifiers
        They predict 1 for ``classes_[0]``, 2 for ``classes_[1]`` and so on.
    estimators_features_ : list of ndarray
        The positions of each member's features.
    weights_ : ndarray of shape (n_estimators,)
        All 1.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> ensemble = RandomSubspaceClassifier(n_estimators=5, random_state=0).fit(X, y)
    >>> len(ensemble.estimators_features_[0]), X.shape[1]
    (6, 13)
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 25,
        *,
        max_features: float = 0.5,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            estimator, n_estimators, class_weight=class_weight, n_jobs=n_jobs, random_state=random_state
        )
        self.max_features = max_features

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        self._width(training.n_features)  # refuses a bad max_features before any member is trained
        return super().plan(common, training)

    def member(self, plan: Plan, index: int, training: TrainingSet) -> Member:
        width = self._width(training.n_features)
        return Member(
            features=np.sort(plan.generator(index).choice(training.n_features, width, replace=False))
        )

    def _width(self, n_features: int) -> int:
        wanted: Any = self.max_features
        if isinstance(wanted, Integral):
            if 1 <= int(wanted) <= n_features:
                return int(wanted)
        elif isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            # Members with one feature each could never learn how two act together.
            return max(min(2, n_features), int(float(wanted) * n_features))
        raise ValueError(
            f"max_features must be a fraction in (0, 1] or a count from 1 to {n_features}, got {wanted!r}."
        )
