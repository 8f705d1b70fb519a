"""The member recipe, the one function that fits it, and the one that asks for its vote."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from dgse.codes.decoding import Ballot
from dgse.ensembles.inputs import Inputs, TrainingSet, take
from dgse.ensembles.learner import sample_weight_keyword, seeded, soft_scores
from dgse.learners.mlp.classifier import fit_scaled, predict_scaled


@dataclass(frozen=True)
class Member:
    """How to train one member."""

    learner: Any
    seed: int
    column: np.ndarray  # the symbol of each class; 0 leaves the class out
    rows: np.ndarray  # may repeat
    row_weights: np.ndarray | None = None  # one per entry of `rows`
    features: np.ndarray | None = None  # None is all of them


@dataclass(frozen=True)
class FittedMember:
    """A trained member: its estimator predicts the symbols of its column."""

    estimator: Any
    column: np.ndarray
    features: np.ndarray | None = None
    weight: float = 1.0


def fit_member(member: Member, training: TrainingSet) -> FittedMember:
    inputs, rows, weights = training.inputs, member.rows, member.row_weights
    if inputs.scaling is not None:
        # To the compiled learner a weight of 2 is two copies of the row, at half the cost.
        totals = np.bincount(rows, weights)
        if weights is not None or totals.max() > 1:
            rows = np.flatnonzero(totals)
            weights = totals[rows].astype(np.float64)
    row_classes = training.targets[rows]
    symbols = np.unique(member.column[np.flatnonzero(np.bincount(row_classes))])
    if len(symbols) < 2:
        # A resample can miss all classes but one, which most learners refuse to fit.
        symbols = symbols if len(symbols) else _symbols_of(member.column)
        estimator = DummyClassifier().fit(np.zeros((len(symbols), 1)), symbols)
    elif inputs.scaling is not None:
        estimator = fit_scaled(
            member.learner,
            inputs.scaling,
            inputs.scaled,
            rows=rows,
            features=member.features,
            targets=np.searchsorted(symbols, member.column)[row_classes],
            classes=symbols,
            sample_weight=weights,
            seed=member.seed,
        )
    else:
        estimator = seeded(member.learner, member.seed)
        weighting = {} if weights is None else {sample_weight_keyword(estimator): weights}
        estimator.fit(take(inputs.X, rows, member.features), member.column[row_classes], **weighting)
    return FittedMember(estimator, member.column, member.features)


def predict_symbols(member: FittedMember, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
    estimator = member.estimator
    if inputs.scaling is None or isinstance(estimator, DummyClassifier):
        return estimator.predict(_as_given(member, inputs, rows))
    probabilities = predict_scaled(estimator, inputs.scaled, rows=rows, features=member.features)
    return estimator.classes_[probabilities.argmax(axis=1)]


def cast_ballot(member: FittedMember, inputs: Inputs) -> Ballot:
    estimator = member.estimator
    if inputs.scaling is None or isinstance(estimator, DummyClassifier):
        votes = np.searchsorted(estimator.classes_, predict_symbols(member, inputs))
        scores = soft_scores(estimator, _as_given(member, inputs), votes)
    else:
        scores = predict_scaled(estimator, inputs.scaled, features=member.features)
        votes = scores.argmax(axis=1)
    symbols = _symbols_of(member.column)
    learnt = np.searchsorted(symbols, estimator.classes_).astype(np.int32)
    probabilities = np.zeros((len(symbols), inputs.n_rows), dtype=scores.dtype)
    probabilities[learnt] = scores.T
    return Ballot(member.column, member.weight, symbols, learnt[votes], probabilities)


def _as_given(member: FittedMember, inputs: Inputs, rows: np.ndarray | None = None) -> Any:
    if isinstance(member.estimator, DummyClassifier):
        return np.zeros((inputs.n_rows if rows is None else len(rows), 1))
    return take(inputs.X, rows, member.features)


def _symbols_of(column: np.ndarray) -> np.ndarray:
    return np.unique(column[column != 0])
