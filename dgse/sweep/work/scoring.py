"""Score what a model says about a fold's test rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dgse.engine.errors import describe_error
from dgse.ensembles.inputs import take
from dgse.scores.confusion import CONFIDENCE_BINS, ClassTotals, confidence_bins
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS, losses
from dgse.scores.scorers import KnownAnswers
from dgse.sweep.spec.scores import Score
from dgse.sweep.store.layout import BUILT_IN_SCORES
from dgse.sweep.store.rows import pack_array, pack_probabilities


@dataclass(frozen=True)
class Answers:
    predicted: np.ndarray  # positions among the dataset's classes
    probabilities: np.ndarray | None  # a column for each of the model's classes
    model: Any = None  # None for an ensemble whose members voted elsewhere


class Point(NamedTuple):
    """A fold at one ensemble size: all that it takes to score it, alone or pooled with the others."""

    totals: np.ndarray  # as `ClassTotals.of_joined` takes them
    scores: dict[str, float]  # by key, those that the totals do not determine
    # Packed, and only if one of those scores will need them.
    predicted: bytes | None = None
    probabilities: bytes | None = None


class FoldScorer:
    """Scores a model on a fold's test rows, whichever of the dataset's classes it was trained on."""

    def __init__(self, classes: np.ndarray, truth: np.ndarray, X: Any, known: Any, own: list[Score]) -> None:
        self.classes, self.truth, self._X = classes, truth, X
        self._position = {label: position for position, label in enumerate(classes.tolist())}
        self.known = self.positions(known)
        self._columns = np.full(len(classes), -1)
        self._columns[self.known] = np.arange(len(self.known))
        self._rows, self._actual = np.arange(len(truth)), np.bincount(truth, minlength=len(classes))
        metrics = {name: METRICS[name] for name in BUILT_IN_SCORES} | {each.key: each.metric for each in own}
        self._of_totals = {key: metric.of_totals for key, metric in metrics.items() if metric.of_totals}
        self._others = [score for score in own if score.key not in self._of_totals]

    def positions(self, labels: Any) -> np.ndarray:
        try:
            return np.array([self._position[label] for label in np.ravel(labels).tolist()], dtype=np.int32)
        except KeyError as error:
            raise ValueError(f"The classifier gave {error}, which is not one of the classes.") from None

    def answers_from(self, probabilities: np.ndarray) -> Answers:
        return Answers(self.known[probabilities.argmax(axis=1)], probabilities)

    def answers_of(self, model: Any) -> Answers:
        predicted = self.positions(model.predict(take(self._X)))
        probabilities = (
            np.asarray(model.predict_proba(take(self._X))) if hasattr(model, "predict_proba") else None
        )
        return Answers(predicted, probabilities, model)

    def scores(self, answers: Answers, errors: dict[str, str]) -> Point:
        """A scorer that fails gives NaN, and leaves its reason in `errors`."""
        if not self._others:
            return Point(self._totals(answers), {})
        scores = {}
        for score in self._others:
            try:
                scores[score.key] = self._score(score, answers)
            except Exception as error:
                scores[score.key], errors[score.key] = (
                    np.nan,
                    describe_error(error, score.scorer, answers.model),
                )
        chances = (
            answers.probabilities if any(each.metric.reads != "labels" for each in self._others) else None
        )
        packed = pack_array(answers.predicted), pack_probabilities(chances, self.known, self.truth)
        return Point(self._totals(answers), scores, *packed)

    def values(self, points: list[Point]) -> dict[str, list[float]]:
        """By key, each point's score. All at once, since a size curve has a point for every member."""
        totals = ClassTotals.of_joined(np.array([point.totals for point in points]))
        values = {key: formula(totals).tolist() for key, formula in self._of_totals.items()}
        return values | {score.key: [point.scores[score.key] for point in points] for score in self._others}

    def calibration(self, answers: Answers) -> np.ndarray:
        """For each bin of confidence in the predicted class: its rows, their confidence, and their hits."""
        confidence = self._chance_of(answers.predicted, answers.probabilities)
        bins, sums = confidence_bins(confidence), (None, confidence, answers.predicted == self.truth)
        return np.column_stack([np.bincount(bins, weights, CONFIDENCE_BINS) for weights in sums])

    def _totals(self, answers: Answers) -> np.ndarray:
        predicted, n_classes = answers.predicted, len(self.classes)
        is_right = predicted == self.truth
        counts = (
            self._actual,
            np.bincount(predicted, None, n_classes),
            np.bincount(predicted, is_right, n_classes),
        )
        if answers.probabilities is None:
            return np.concatenate([*counts, np.full(CONFIDENCE_BINS + 1, np.nan)])
        confidence = self._chance_of(predicted, answers.probabilities)
        overconfidence = np.bincount(confidence_bins(confidence), confidence - is_right, CONFIDENCE_BINS)
        loss = losses(self._chance_of(self.truth, answers.probabilities)).sum(keepdims=True)
        return np.concatenate([*counts, overconfidence, loss])

    def _score(self, score: Score, answers: Answers) -> float:
        if score.is_by_metric:
            chances = np.full((len(self.truth), len(self.classes)), np.nan)
            if answers.probabilities is not None:
                chances[:], chances[:, self.known] = 0, answers.probabilities
            return score.metric.of(
                HeldOut(self.classes.tolist(), self._rows, self.truth, answers.predicted, chances)
            )
        model = answers.model
        if model is None:
            model = KnownAnswers(
                self.classes[self.known], self.classes[answers.predicted], answers.probabilities
            )
        return float(score.scorer(model, take(self._X), self.classes[self.truth]))

    def _chance_of(self, classes: np.ndarray, probabilities: Any) -> np.ndarray:
        columns = self._columns[classes]
        return np.where(columns < 0, 0, probabilities[self._rows, columns].astype(np.float64))
