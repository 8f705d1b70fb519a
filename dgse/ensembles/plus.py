"""The subclass ensemble with a blended member for every pair of classes."""

from dataclasses import dataclass, replace
from typing import Any

from dgse.codes.decoding import Rule
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember
from dgse.ensembles.plan import Common, Plan
from dgse.ensembles.subclass import SubclassEnsembleClassifier, SubclassPlan
from dgse.learners.blend.pair import PairBlendClassifier


@dataclass(frozen=True, kw_only=True)
class PlusPlan(SubclassPlan):
    def fit_member(self, index: int, training: TrainingSet) -> FittedMember:
        fitted = self.fit(self.member(index), index, training)
        # Fully grown trees are right on nearly all their training rows, so that accuracy would say nothing.
        return replace(fitted, weight=getattr(fitted.estimator, "held_out_accuracy_", 0.0))


class SubclassPlusClassifier(SubclassEnsembleClassifier):
    """A subclass ensemble of blended members, with nothing to tune. See also `SubclassAutoClassifier`.

    There is one member for each pair of classes. A member blends extra trees, small neural networks and two
    kinds of SVM, with weights learnt on held-out rows of its own two classes. The members' odds are then
    coupled into class probabilities. Features must be dense and finite, and need no scaling.

    Parameters
    ----------
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
    n_jobs : int, optional
        Members to train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : ndarray of shape (n_classes, n_members)
    estimators_ : list of classifiers
        One for each column. Its ``expert_weights_`` say which experts that pair of classes relies on.
    weights_ : ndarray of shape (n_members,)
        Each member's accuracy on held-out rows, which shows the pairs that are hard to tell apart; 0 where
        no row could be held out. Decoding does not use it.

    Notes
    -----
    A member deals its rows into four parts, with groups whole. Its experts are 100 extra trees, four
    networks, four Gaussian SVMs whose features are scaled by what the trees gained from them, and one plain
    Gaussian SVM. A logistic regression with non-negative weights blends their held-out log odds. An SVM
    trains on at most 4,000 rows, and is stored on at most 400 blended centres in place of its support
    vectors.

    If the member for classes i and j gives i the probability r(i, j), then p(i) is proportional to 1 / (1 + Σ
    r(j, i) / r(i, j)). So a member has little say about a row of neither of its classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ensemble = SubclassPlusClassifier(random_state=0).fit(X, y)
    >>> ensemble.predict(X[::50]).tolist()
    [0, 1, 2]
    >>> hardest = ensemble.code_matrix_[:, ensemble.weights_.argmin()]
    >>> ensemble.classes_[hardest > 0].tolist()
    [1, 2]
    """

    coding = "equidistant"
    block_sizes = (2,)
    n_estimators = None

    def __init__(
        self, *, class_weight: Any = None, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> Any:
        return PairBlendClassifier()

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        return PlusPlan(**vars(super().plan(common, training)))

    def _rule(self) -> Rule:
        return "odds"
