"""The member recipe, the one function that fits it, and the one that asks for its vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.utils.class_weight import compute_sample_weight

from dgse.codes.decoding import Ballot, symbols_of
from dgse.ensembles.inputs import Inputs, TrainingSet, is_compiled, take
from dgse.ensembles.learner import SeededCopies, seeded
from dgse.learners.adapting import fit_learner
from dgse.learners.exporting import Foreign, to_runtime
from dgse.learners.mlp.classifier import fit_scaled, predict_scaled
from dgse.runtime.chain import Chain, Selection
from dgse.runtime.voting import Voter


@dataclass(frozen=True, kw_only=True)
class Member:
    """How to train one member. By default: the ensemble's learner, on every class, row and feature.

    Parameters
    ----------
    column : array-like of shape (n_classes,), optional
        An integer symbol for each class. A 0 leaves the class and its rows out, and classes that share any
        other symbol are learnt as one.
    rows : array-like of int, optional
        Positions of the training rows to use. They may repeat.
    features : array-like of int, optional
        Positions of the features to use.
    row_weights : array-like of shape (n_rows,), optional
        A weight for every training row. The caller's sample and class weights are multiplied in.
    resample : bool, default=False
        Draw the rows with replacement, in proportion to their weights, so the learner needs no weights.
    learner : classifier, optional
        Trained in place of the ensemble's `estimator`.

    Examples
    --------
    >>> first_against_the_rest = Member(column=[1, 2, 2], resample=True)
    >>> first_against_the_rest.features is None
    True
    """

    column: Any = None
    rows: Any = None
    features: Any = None
    row_weights: Any = None
    resample: bool = False
    learner: Any = None


@dataclass(frozen=True)
class FittedMember:
    """A trained member, as `Plan.fit` returns it. Change its weight with `dataclasses.replace`.

    Attributes
    ----------
    estimator : classifier
        It predicts the symbols of its column.
    column : ndarray of shape (n_classes,)
    features : ndarray or None
        The positions of its features, or None for all.
    weight : float
        What its vote counts for.
    class_accuracy : ndarray of shape (n_classes,) or None
        Its accuracy on each class's training rows, and 0 for a class that it leaves out. dgse fills it in.

    Examples
    --------
    >>> from dataclasses import replace
    >>> replace(FittedMember(DummyClassifier(), np.array([1, 2])), weight=0.5).weight
    0.5
    """

    estimator: Any
    column: np.ndarray
    features: np.ndarray | None = None
    weight: float = 1.0
    class_accuracy: np.ndarray | None = None

    def mistakes(self, training: TrainingSet) -> np.ndarray:
        """Mark the training rows that it gets wrong. Those of classes that it leaves out are unmarked."""
        symbols = self.column[training.targets]
        return (predict_symbols(self, training.inputs) != symbols) & (symbols != 0)


def fit_member(
    member: Member,
    training: TrainingSet,
    rows: np.ndarray,
    weights: np.ndarray | None,
    seed: int,
    copies: SeededCopies | None = None,
) -> FittedMember:
    """Train a recipe that has its column and learner, on `rows` with one of `weights` for each."""
    inputs, column = training.inputs, member.column
    is_scaled = inputs.scaling is not None and is_compiled(member.learner)
    if is_scaled:
        # To the compiled learner a weight of 2 is two copies of the row, at half the cost.
        totals = np.bincount(rows, weights)
        if weights is not None or totals.max(initial=0) > 1:
            rows = np.flatnonzero(totals)
            weights = totals[rows].astype(np.float64)
    row_classes = training.targets[rows]
    symbols = symbols_of(column[np.flatnonzero(np.bincount(row_classes))])
    if len(symbols) < 2:
        # A resample can miss all classes but one, which most learners refuse to fit.
        symbols = symbols if len(symbols) else symbols_of(column)
        estimator = DummyClassifier().fit(np.zeros((len(symbols), 1)), symbols)
    elif inputs.scaling is not None and is_scaled:
        targets = np.searchsorted(symbols, column)[row_classes]
        if getattr(member.learner, "class_weight", None) == "balanced":
            weights = _balanced(targets, weights)
        estimator = fit_scaled(
            member.learner,
            inputs.scaling,
            inputs.scaled,
            rows=rows,
            features=member.features,
            targets=targets,
            classes=symbols,
            sample_weight=weights,
            seed=seed,
        )
    else:
        estimator = fit_learner(
            seeded(member.learner, seed) if copies is None else copies(seed),
            take(inputs.X, rows, member.features),
            column[row_classes],
            sample_weight=weights,
            groups=None if training.groups is None else training.groups[rows],
        )
    return FittedMember(estimator, column, member.features)


def predict_symbols(member: FittedMember, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
    estimator = member.estimator
    if inputs.scaling is None or not is_compiled(estimator):
        return np.ravel(estimator.predict(_as_given(member, inputs, rows)))  # CatBoost gives a column
    probabilities = predict_scaled(estimator, inputs.scaled, rows=rows, features=member.features)
    return estimator.classes_[probabilities.argmax(axis=1)]


def cast_ballot(member: FittedMember, inputs: Inputs) -> Ballot:
    estimator = member.estimator
    if inputs.scaling is None or not is_compiled(estimator):
        votes, scores = Foreign(estimator).answer(_as_given(member, inputs))
    else:
        scores = predict_scaled(estimator, inputs.scaled, features=member.features)
        votes = scores.argmax(axis=1)
    return Ballot.of(member, estimator.classes_, votes, scores)


def to_voter(member: FittedMember) -> Voter:
    """The member as a part. A perceptron takes the rows that its ensemble has scaled."""
    estimator, symbols = member.estimator, symbols_of(member.column)
    part = estimator.to_runtime().classifier if is_compiled(estimator) else to_runtime(estimator)
    if member.features is not None:
        part = Chain(Selection(member.features), part)
    column = np.where(member.column != 0, symbols.searchsorted(member.column) + 1, 0).astype(np.int32)
    learnt = symbols.searchsorted(estimator.classes_).astype(np.int32) + 1
    return Voter(part, column, learnt, float(member.weight), member.class_accuracy)


def _balanced(targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return compute_sample_weight("balanced", targets)
    totals = np.bincount(targets, weights)
    return weights * totals.mean() / totals[targets]


def _as_given(member: FittedMember, inputs: Inputs, rows: np.ndarray | None = None) -> Any:
    if isinstance(member.estimator, DummyClassifier):
        return np.zeros((inputs.n_rows if rows is None else len(rows), 1))
    return take(inputs.X, rows, member.features)
