"""Bagging."""

from dgse.ensembles.custom import ParallelEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import Member
from dgse.ensembles.plan import Plan


class BaggingEnsembleClassifier(ParallelEnsemble):
    """Majority vote of members trained on bootstrap samples.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`. It need not accept ``sample_weight``: weights
        become each row's chance of being drawn.
    n_estimators : int, default=25
        Number of members.
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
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

    def member(self, plan: Plan, index: int, training: TrainingSet) -> Member:
        return Member(resample=True)
