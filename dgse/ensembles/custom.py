"""The two classes to write an ensemble from. Each leaves one method to fill in."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from dgse.ensembles.base import BaseEnsemble, check_n_estimators
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, Member
from dgse.ensembles.plan import Common, Plan, SequentialPlan


class _SizedEnsemble(BaseEnsemble):
    nested = True

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 25,
        *,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _plan_fields(self, common: Common) -> dict[str, Any]:
        size, author = check_n_estimators(self.n_estimators), copy(self)
        for name in [name for name in vars(author) if name.endswith("_")]:
            delattr(author, name)  # an earlier fit must not shape this one, nor travel with the plan
        if self.nested and "n_estimators" in vars(author):
            del author.n_estimators  # a member that depended on it would make the size curve wrong
        return {"common": common, "size": size, "rule": self._rule(), "nested": self.nested, "author": author}


class ParallelEnsemble(_SizedEnsemble):
    """Base class of an ensemble whose members can be trained in any order. Write `member`.

    A sweep or a cluster then spreads the members over tasks, and scores every size from one fit.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`.
    n_estimators : int, default=25
        Number of members.
    class_weight : "balanced" or dict, optional
        Weights the rows of each class.
    n_jobs : int, optional
        Members to train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds `Plan.generator` and the members.

    Attributes
    ----------
    decoding : str or callable, default="majority"
        Set it on your class to any decoding of `SubclassEnsembleClassifier`, to combine the votes by that.
    nested : bool, default=True
        Set it to False on your class if members depend on `n_estimators`. There is then no size curve.
    classes_, estimators_, estimators_features_, weights_, code_matrix_
        The labels, and each member's classifier, features, vote weight and column.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> class RandomPairs(ParallelEnsemble):
    ...     decoding = "hamming"
    ...
    ...     def member(self, plan, index, training):
    ...         return Member(column=plan.generator(index).permutation([1, 2, 0]))
    >>> X, y = load_iris(return_X_y=True)
    >>> RandomPairs(random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    @abstractmethod
    def member(self, plan: Plan, index: int, training: TrainingSet) -> Member:
        """Return the recipe of member `index`, drawing any random numbers from ``plan.generator(index)``."""

    def vote_weight(self, member: FittedMember, training: TrainingSet) -> float:
        """Return what a trained member's vote counts for; by default 1."""
        return 1.0

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        return _RecipePlan(**self._plan_fields(common))


class SequentialEnsemble(_SizedEnsemble):
    """Base class of an ensemble in which each member depends on those before it. Write `members`.

    Each fold of a sweep is then one task, which scores every size from one fit. The parameters and
    attributes are those of `ParallelEnsemble`, and `n_jobs` has no effect.

    Examples
    --------
    >>> from itertools import count
    >>> from sklearn.datasets import load_iris
    >>> class Arcing(SequentialEnsemble):
    ...     def members(self, plan, training):
    ...         mistakes = [0] * training.n_rows
    ...         for index in count():
    ...             recipe = Member(row_weights=[1 + m**4 for m in mistakes], resample=True)
    ...             yield (member := plan.fit(recipe, index, training))
    ...             mistakes = member.mistakes(training) + mistakes
    >>> X, y = load_iris(return_X_y=True)
    >>> Arcing(n_estimators=5, random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    @abstractmethod
    def members(self, plan: Plan, training: TrainingSet) -> Iterator[FittedMember]:
        """Yield members trained by `Plan.fit`, for as long as more are asked for. Return to stop early."""

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        return _SequencePlan(**self._plan_fields(common))


@dataclass(frozen=True, kw_only=True)
class _RecipePlan(Plan):
    author: ParallelEnsemble

    def fit_member(self, index: int, training: TrainingSet) -> FittedMember:
        author = copy(self.author)  # so that nothing carries over from one member to the next
        with _size_withheld():
            member = self.fit(author.member(self, index, training), index, training)
            weight = author.vote_weight(member, training)
        return member if weight == member.weight else replace(member, weight=weight)


@dataclass(frozen=True, kw_only=True)
class _SequencePlan(SequentialPlan):
    author: SequentialEnsemble

    def members(self, training: TrainingSet) -> Iterator[FittedMember]:
        with _size_withheld():
            members = copy(self.author).members(self, training)
            if (first := next(members, None)) is None:
                raise ValueError(f"{type(self.author).__name__}.members yielded no member.")
            yield first
            yield from members


@contextmanager
def _size_withheld() -> Iterator[None]:
    try:
        yield
    except AttributeError as error:
        if error.name != "n_estimators" or not isinstance(error.obj, _SizedEnsemble):
            raise
        raise ValueError(
            "Members must not depend on n_estimators, because smaller ensembles are scored as the first "
            "members of a larger one. Loop over itertools.count(), which dgse stops in time; or set "
            "`nested = False` on the class, and do without the size curve."
        ) from None
