"""The fit and the vote that all ensembles share."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from itertools import repeat
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, gen_even_slices, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.codes.decoding import DECODINGS, Rule, Tally, check_rule, needs_class_accuracy, start_tally
from dgse.codes.validation import MAX_MEMBERS
from dgse.ensembles.inputs import Inputs, TrainingSet, check_features
from dgse.ensembles.learner import check_learner, extract_class_weights
from dgse.ensembles.member import FittedMember, cast_ballot, to_voter
from dgse.ensembles.plan import Common, Plan, SequentialPlan, StagedPlan
from dgse.learners import TanhMLPClassifier
from dgse.learners.weights import weight_of_each_class
from dgse.runtime.chain import Chain
from dgse.runtime.network import Scaling
from dgse.runtime.part import Classifier
from dgse.runtime.storage import NotDataError
from dgse.runtime.voting import Voting

# Members differ in cost, so each job gets several smaller shares.
SHARES_PER_JOB = 4


class BaseEnsemble(ClassifierMixin, BaseEstimator, ABC):
    """An ensemble supplies `plan`; training, voting and validation happen here."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    # For an ensemble that does not have these as parameters.
    estimator: Any = None
    class_weight: Any = None
    decoding: Any = "majority"
    n_jobs: int | None = None
    random_state: Any = None
    _scaling: Scaling | None

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Train the members.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            Anything that the base learner accepts.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights.
        groups : array-like of shape (n_samples,), optional
            Rows to keep together wherever some are held out, as in a learner's own search.

        Returns
        -------
        self
        """
        training = prepare_training(self, X, y, sample_weight, groups)
        plan = plan_members(self, training)
        members = self._train(plan, training)
        while isinstance(plan, StagedPlan) and (following := plan.next_stage(members, training)):
            plan, members = following, self._train(following, training)
        self.adopt(plan, members, training)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row: the argmax of `predict_proba`.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Combine the members' probabilities.

        Where the vote picks another class than the probabilities would, that class is raised to first
        place, so the argmax is always the prediction.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return deque(self._tallies(X), maxlen=1).pop().probabilities()

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the predictions of the first 1, 2, ... members.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)

        Yields
        ------
        ndarray of shape (n_samples,)
        """
        for probabilities in self.staged_predict_proba(X):
            yield self.classes_[probabilities.argmax(axis=1)]

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the probabilities of the first 1, 2, ... members.

        A class that no member has been trained on yet has probability 0.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
        """
        for tally in self._tallies(X):
            yield tally.probabilities()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        learner = self._learner()
        if hasattr(learner, "__sklearn_tags__") and not isinstance(learner, type):
            accepted = get_tags(learner).input_tags
            tags.input_tags.sparse = accepted.sparse
            tags.input_tags.allow_nan = accepted.allow_nan
        return tags

    @abstractmethod
    def plan(self, common: Common, training: TrainingSet) -> Plan:
        """Check the parameters, and say which members to train. Internal to dgse."""

    def adopt(self, plan: Plan, members: list[Any], training: TrainingSet) -> None:
        """Set the fitted attributes from a plan's members, wherever they were trained. Internal to dgse."""
        self.classes_ = training.classes
        self.estimators_ = [member.estimator for member in members]
        self.weights_ = np.array([member.weight for member in members])
        self.code_matrix_ = np.column_stack([member.column for member in members])
        self.estimators_features_ = [member.features for member in members]
        self._class_accuracy = [member.class_accuracy for member in members]
        self._scaling = training.inputs.scaling

    def to_runtime(self) -> Classifier:
        """What a model file stores. Internal to dgse."""
        if not decides_by_tally(self):
            raise NotDataError(type(self).__name__)
        if callable(rule := self._rule()):
            raise NotDataError(getattr(rule, "__name__", type(rule).__name__))
        voting = Voting([to_voter(member) for member in self._members()], rule)
        return voting if self._scaling is None else Chain(self._scaling, voting)

    def _learner(self) -> Any:
        return TanhMLPClassifier() if self.estimator is None else self.estimator

    def _rule(self) -> Rule:
        return check_rule(self.decoding, ("majority", *DECODINGS))

    def _train(self, plan: Plan, training: TrainingSet) -> list[Any]:
        n_jobs = 1 if isinstance(plan, SequentialPlan) else effective_n_jobs(self.n_jobs)
        if n_jobs == 1 or plan.size < 2:
            return train_members(plan, training, range(plan.size))
        shares = Parallel(n_jobs, prefer="threads" if plan.prefers_threads else None)(
            delayed(train_members)(plan, training, range(plan.size)[share])
            for share in gen_even_slices(plan.size, n_jobs * SHARES_PER_JOB)
        )
        return [member for share in shares for member in share]

    def _members(self) -> Iterator[FittedMember]:
        accuracy = self._class_accuracy if needs_class_accuracy(self._rule()) else repeat(None)
        columns, features = self.code_matrix_.T, self.estimators_features_
        return map(FittedMember, self.estimators_, columns, features, self.weights_, accuracy)

    def _tallies(self, X: Any) -> Iterator[Tally]:
        check_is_fitted(self, "estimators_")
        if not hasattr(X, "columns"):
            X = check_features(X, numeric=False)  # so that a wrong shape is not reported as a wrong width
        validate_data(self, X, reset=False, skip_check_array=True)
        inputs = Inputs.for_prediction(X, self._scaling)
        tally = start_tally(len(self.classes_), inputs.n_rows, self._rule())
        for member in self._members():
            tally.add(cast_ballot(member, inputs))
            yield tally


# The steps of `fit`, so that a cluster can take them in different places.


def prepare_training(
    ensemble: BaseEnsemble, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> TrainingSet:
    learner = ensemble._learner()
    check_learner(learner)
    validate_data(ensemble, X, y, skip_check_array=True)
    return TrainingSet.of(X, y, learner, sample_weight, groups)


def plan_members(ensemble: BaseEnsemble, training: TrainingSet) -> Plan:
    learner, class_weights = extract_class_weights(ensemble._learner(), training.classes, training.targets)
    if ensemble.class_weight is not None:
        own = weight_of_each_class(ensemble.class_weight, training.classes, training.targets)
        class_weights = own if class_weights is None else own * class_weights
    seed = int(check_random_state(ensemble.random_state).randint(2**31 - 1))
    return ensemble.plan(Common(learner, seed, class_weights), training)


def train_members(plan: Plan, training: TrainingSet, indices: range) -> list[Any]:
    return list(plan.train(training, indices))


def learner_of(ensemble: BaseEnsemble) -> Any:
    return ensemble._learner()


def rule_of(ensemble: BaseEnsemble) -> Rule:
    return ensemble._rule()


def splits_into_members(estimator: Any) -> bool:
    """Whether those steps do what this estimator's own `fit` would."""
    return isinstance(estimator, BaseEnsemble) and type(estimator).fit is BaseEnsemble.fit


def decides_by_tally(ensemble: BaseEnsemble) -> bool:
    """Whether adding up its members' ballots gives what its own `predict` would."""
    names = ("predict", "predict_proba", "_tallies")
    return all(getattr(type(ensemble), name) is getattr(BaseEnsemble, name) for name in names)


def check_n_estimators(n_estimators: Any) -> int:
    if not isinstance(n_estimators, Integral) or not 1 <= int(n_estimators) <= MAX_MEMBERS:
        raise ValueError(
            f"n_estimators must be an integer, at least 1 and at most {MAX_MEMBERS:,}, got {n_estimators!r}."
        )
    return int(n_estimators)
