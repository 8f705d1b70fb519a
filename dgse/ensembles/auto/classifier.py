"""The subclass ensemble to pick when in doubt."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.ensembles.auto.holdout import Holdout
from dgse.ensembles.auto.shortlist import Shortlist
from dgse.ensembles.auto.stages import FinalPlan, TrialPlan
from dgse.ensembles.base import BaseEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import Common, Plan
from dgse.learners.blend.pair import PairBlendClassifier
from dgse.learners.experts.panel import PANEL, Generalist

_SCORES_AT_ONCE = 2**22


class SubclassAutoClassifier(BaseEnsemble):
    """A subclass ensemble whose code is learnt from the data. It has nothing to tune.

    A generalist pools gradient boosting, extra trees, discriminant analysis, a kernel machine and a neural
    network over all classes. Only the pairs of classes that it confuses get a member, and a member is asked
    only about rows on which both of its classes are likely. Every weight is learnt on held-out rows, which
    keep the `groups` given to `fit` together. Features must be dense and finite, and need no scaling.

    Parameters
    ----------
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
    n_jobs : int, optional
        Experts and members to train at once, through joblib. It does not change the result.
    random_state : int or RandomState, optional
        Seeds the held-out parts, the experts and the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pairs_ : ndarray of shape (n_members, 2)
        The labels of each member's two classes, the most confused pair first.
    code_ : ndarray of shape (n_classes, n_members)
        The same as a code: 1 and 2 mark a member's classes, and the rest is 0. Also named ``code_matrix_``.
    confusion_ : ndarray of shape (n_members,)
        Each pair's share of the generalist's confusion on held-out rows.
    estimators_ : list
        The members. Each has ``expert_weights_``, which say what its pair of classes relies on.
    weights_ : ndarray of shape (n_members,)
        Each member's accuracy on held-out rows of its two classes. Decoding does not use it.
    expert_weights_ : dict of str to float
        What multiplies the log probabilities of each of the generalist's experts.
    member_share_ : float
        How far predictions move from the generalist's odds (0) to the members' (1).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ensemble = SubclassAutoClassifier(random_state=0).fit(X, y)
    >>> ensemble.predict(X[::50]).tolist()
    [0, 1, 2]
    >>> ensemble.pairs_[0].tolist()
    [1, 2]
    """

    def __init__(
        self, *, class_weight: Any = None, n_jobs: int | None = None, random_state: Any = None
    ) -> None:
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def pairs_(self) -> np.ndarray:
        return self.classes_[self._learnt[self._pairs]]

    @property
    def code_(self) -> np.ndarray:
        code = np.zeros((len(self.classes_), len(self._pairs)), dtype=np.int8)
        code[self._learnt[self._pairs], np.arange(len(self._pairs))[:, None]] = 1, 2
        return code

    code_matrix_ = code_

    def predict_proba(self, X: Any) -> np.ndarray:
        """The generalist's probabilities, revised by the members.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self, "estimators_")
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        probabilities = np.zeros((len(X), len(self.classes_)))
        step = max(1, _SCORES_AT_ONCE // (len(self.classes_) + X.shape[1]))
        for start in range(0, len(X), step):
            scaled = self._tail_scaling.apply(X[start : start + step])
            probabilities[start : start + step, self._learnt] = softmax(self._logits(scaled), axis=1)
        return probabilities

    # The members only revise the generalist, so the first few are no ensemble of their own.
    staged_predict = available_if(lambda _: False)(BaseEnsemble.staged_predict)
    staged_predict_proba = available_if(lambda _: False)(BaseEnsemble.staged_predict_proba)

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        holdout = Holdout.of(training, common.class_weights, np.random.default_rng(common.seed))
        experts = [name for name, expert in PANEL.items() if expert.suits(len(holdout.classes))]
        size = max(1, len(holdout.judged_parts) * len(experts))
        return TrialPlan(common=common, size=size, nested=False, holdout=holdout, experts=experts)

    def adopt(self, plan: Plan, members: list[Any], training: TrainingSet) -> None:
        assert isinstance(plan, FinalPlan)
        experts, trained = members[: len(plan.refits)], members[len(plan.refits) :][: len(plan.pairs)]
        weights = np.array([plan.expert_weights[name] for name, _ in plan.refits])
        self.classes_ = training.classes
        self.expert_weights_ = plan.expert_weights
        self.member_share_ = plan.member_share(trained)
        self.confusion_ = plan.confusion
        self.weights_ = np.array([pair.accuracy for pair in trained])
        self.estimators_ = [pair.specialist for pair in trained]
        self._generalist = Generalist(experts, weights, plan.intercepts)
        self._tail_scaling, self._learnt, self._pairs = plan.holdout.scaling, plan.holdout.classes, plan.pairs

    def _learner(self) -> Any:
        return PairBlendClassifier()  # which takes the same input

    def _logits(self, scaled: np.ndarray) -> np.ndarray:
        logits = self._generalist.log_probabilities(scaled)
        shortlist = Shortlist.of(logits)
        revisions = shortlist.revisions(
            (question, member.log_odds(scaled[question.rows]))
            for question, member in zip(shortlist.questions(self._pairs), self.estimators_, strict=True)
            if len(question.rows)
        )
        logits[np.arange(len(logits))[:, None], shortlist.classes] += self.member_share_ * revisions
        return logits
