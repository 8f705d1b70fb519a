"""Plans: all that `fit`, a sweep or a cluster needs to know in order to train an ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from dgse.codes.decoding import Rule, needs_class_accuracy
from dgse.ensembles.inputs import TrainingSet, is_compiled, scaling_asked_by
from dgse.ensembles.learner import SeededCopies
from dgse.ensembles.member import FittedMember, Member, fit_member, predict_symbols
from dgse.learners.weights import check_weights


@dataclass(frozen=True)
class Common:
    """What all members of an ensemble have in common."""

    learner: Any
    seed: int
    class_weights: np.ndarray | None

    @cached_property
    def copies(self) -> SeededCopies:
        return SeededCopies(self.learner)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An ensemble's members, written out on demand. dgse makes one for each fit, and passes it to yours.

    It holds no training rows, so it is cheap to send to a worker that has them. Its public part is the
    methods `generator`, `row_weights` and `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dgse.ensembles import ParallelEnsemble
    >>> class HalfTheRows(ParallelEnsemble):
    ...     def member(self, plan, index, training):
    ...         return Member(rows=plan.generator(index).permutation(training.n_rows)[::2])
    >>> len(HalfTheRows(n_estimators=3).fit(*load_iris(return_X_y=True)).estimators_)
    3
    """

    common: Common
    size: int
    rule: Rule = "majority"
    shortest: int = 1  # the fewest members that make an ensemble
    nested: bool = True  # no member depends on `size`, so smaller ensembles are the first few members
    linkage: np.ndarray | None = None

    def generator(self, index: int) -> np.random.Generator:
        """The random numbers of member `index`: the same wherever, and in whatever order, it is trained."""
        return np.random.default_rng(self.seed_of(index))

    def row_weights(self, training: TrainingSet) -> np.ndarray | None:
        """The caller's sample and class weights, as one weight per row; None if there are neither."""
        if self.common.class_weights is None:
            return training.sample_weight
        weights = self.common.class_weights[training.targets]
        return weights if training.sample_weight is None else weights * training.sample_weight

    def fit(self, member: Member, index: int, training: TrainingSet) -> FittedMember:
        """Train a recipe as member `index`, which seeds its learner and any resampling."""
        member = replace(
            member,
            column=_check_column(member.column, training.n_classes),
            features=None if member.features is None else np.arange(training.n_features)[member.features],
            learner=self.common.learner if member.learner is None else member.learner,
        )
        if len({scaling_asked_by(member.learner), scaling_asked_by(self.common.learner)} - {None}) > 1:
            raise ValueError(
                "Perceptrons share their scaled rows, so each needs the `scaling` of `estimator`."
            )
        rows, weights = self.rows_of(member, training)
        seed = self.seed_of(index)
        if member.resample and len(rows):
            chances = None if weights is None else weights / weights.sum()
            rows, weights = np.random.default_rng(seed).choice(rows, size=len(rows), p=chances), None
        is_usual = member.learner is self.common.learner and not is_compiled(member.learner)
        return fit_member(member, training, rows, weights, seed, self.common.copies if is_usual else None)

    # The rest is internal: it is how dgse's own ensembles and the sweep use a plan.

    @property
    def prefers_threads(self) -> bool:
        return is_compiled(self.common.learner)

    @property
    def has_size_curve(self) -> bool:
        return self.nested and not isinstance(self, StagedPlan)

    def fit_member(self, index: int, training: TrainingSet) -> Any:
        """Train member `index`, whatever has or has not been trained before."""
        raise NotImplementedError

    def train(self, training: TrainingSet, indices: range) -> Iterator[Any]:
        return self._for_rule((self.fit_member(index, training) for index in indices), training)

    def accuracies(self, member: FittedMember, training: TrainingSet) -> tuple[float, np.ndarray]:
        """On the training rows of the member's classes: in all, and for each class."""
        rows, weights = self.rows_of(Member(column=member.column), training)
        if not len(rows):
            return 0.0, np.zeros(training.n_classes)
        targets, counts = training.targets[rows], np.ones(len(rows)) if weights is None else weights
        right = predict_symbols(member, training.inputs, rows) == member.column[targets]
        hits, totals = (np.bincount(targets, each, training.n_classes) for each in (counts * right, counts))
        return float(np.average(right, weights=weights)), hits / np.where(totals > 0, totals, 1)

    def code_of(self, columns: list[np.ndarray]) -> np.ndarray | None:
        """The code matrix of members with these columns; None if they all just learn every class."""
        code = np.column_stack(columns)
        return None if (code == identity_column(len(code))[:, None]).all() else code

    def seed_of(self, index: int) -> int:
        return int(np.random.SeedSequence([self.common.seed, index]).generate_state(1)[0] >> 1)

    def rows_of(self, member: Member, training: TrainingSet) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows that take part in a member, and their weights."""
        weights = self.row_weights(training)
        if member.row_weights is not None:
            own = check_weights(member.row_weights, training.n_rows)
            weights = own if weights is None else own * weights
        takes_part = (member.column != 0)[training.targets]
        if weights is not None and not member.resample:
            takes_part &= weights > 0
        if member.rows is None:
            rows = np.flatnonzero(takes_part)
        else:
            rows = np.arange(training.n_rows)[member.rows]
            rows = rows[takes_part[rows]]
        return rows, None if weights is None else weights[rows]

    def _for_rule(self, members: Iterator[Any], training: TrainingSet) -> Iterator[Any]:
        """It costs a prediction of the training rows, so only a decoding that asks gets the accuracies."""
        for member in members:
            if needs_class_accuracy(self.rule) and member.class_accuracy is None:
                yield replace(member, class_accuracy=self.accuracies(member, training)[1])
            else:
                yield member


class SequentialPlan(Plan):
    """Each member needs those before it, so all are trained in one place."""

    def members(self, training: TrainingSet) -> Iterator[FittedMember]:
        raise NotImplementedError

    def train(self, training: TrainingSet, indices: range) -> Iterator[FittedMember]:
        return self._for_rule(islice(self.members(training), indices.start, indices.stop), training)


class StagedPlan(Plan):
    """Independent parts, of any type, whose results decide what is trained next."""

    def next_stage(self, parts: list[Any], training: TrainingSet) -> "StagedPlan | None":
        """The plan to carry out next; None if the ensemble can now adopt this one's parts."""
        return None


def identity_column(n_classes: int) -> np.ndarray:
    return np.arange(1, n_classes + 1)


def _check_column(column: Any, n_classes: int) -> np.ndarray:
    if column is None:
        return identity_column(n_classes)
    column = np.array(column)
    is_whole = column.dtype.kind in "iu" or (column.dtype.kind == "f" and not (column % 1).any())
    if column.shape != (n_classes,) or not is_whole or len(set(column.tolist()) - {0}) < 2:
        raise ValueError(
            f"A member's column needs an integer for each of the {n_classes} classes, with at least two "
            f"different ones other than 0; got {column}."
        )
    return column.astype(np.int64) if column.dtype.kind == "f" else column
