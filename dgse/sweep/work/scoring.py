"""Score what a model says about a fold's test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from dgse.engine.errors import describe_error
from dgse.ensembles.inputs import take
from dgse.sweep.spec.scores import Score
from dgse.sweep.store.layout import CONFIDENCE_BINS

EPS = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Answers:
    predicted: np.ndarray  # positions among the dataset's classes
    probabilities: np.ndarray | None  # a column for each of the model's classes
    model: Any  # what a scorer is given


class KnownAnswers(ClassifierMixin, BaseEstimator):
    """Stands in for an ensemble whose members voted elsewhere, so that scikit-learn's scorers can ask it."""

    def __init__(self, classes: np.ndarray, probabilities: np.ndarray) -> None:
        self.classes_ = self.classes = classes
        self.probabilities = probabilities

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.probabilities.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities.copy()


class FoldScorer:
    """Scores a model on a fold's test rows, whichever of the dataset's classes it was trained on."""

    def __init__(self, classes: np.ndarray, truth: np.ndarray, X: Any, known: Any, own: list[Score]) -> None:
        self.classes, self.truth, self._X, self._own_scores = classes, truth, X, own
        self._position = {label: position for position, label in enumerate(classes.tolist())}
        self.known = self.positions(known)
        self._columns = np.full(len(classes), -1)
        self._columns[self.known] = np.arange(len(self.known))

    def positions(self, labels: Any) -> np.ndarray:
        try:
            return np.array([self._position[label] for label in np.ravel(labels).tolist()], dtype=np.int32)
        except KeyError as error:
            raise ValueError(f"The classifier gave {error}, which is not one of the classes.") from None

    def answers_from(self, probabilities: np.ndarray) -> Answers:
        model = KnownAnswers(self.classes[self.known], probabilities)
        return Answers(self.known[probabilities.argmax(axis=1)], probabilities, model)

    def answers_of(self, model: Any) -> Answers:
        predicted = self.positions(model.predict(take(self._X)))
        probabilities = (
            np.asarray(model.predict_proba(take(self._X))) if hasattr(model, "predict_proba") else None
        )
        return Answers(predicted, probabilities, model)

    def scores(self, answers: Answers, errors: dict[str, str]) -> dict[str, float]:
        """Each score by its key. A scorer that fails gives NaN, and leaves its reason in `errors`."""
        scores = label_scores(self.truth, answers.predicted) | {
            "log_loss": np.nan,
            "calibration_error": np.nan,
        }
        if answers.probabilities is not None:
            chances = self._chance_of(self.truth, answers.probabilities)
            _, confidence, correct = self._band_sums(answers)
            scores["log_loss"] = -_mean(np.log(np.minimum(np.maximum(chances, EPS), 1 - EPS)))
            scores["calibration_error"] = float(abs(confidence - correct).sum()) / len(chances)
        for own in self._own_scores:
            try:
                scores[own.key] = float(own.scorer(answers.model, take(self._X), self.classes[self.truth]))
            except Exception as error:
                scores[own.key], errors[own.key] = np.nan, describe_error(error)
        return scores

    def calibration(self, answers: Answers) -> np.ndarray:
        """For each band of confidence in the predicted class: its rows, their confidence, and their hits."""
        return np.column_stack(self._band_sums(answers))

    def _band_sums(self, answers: Answers) -> list[np.ndarray]:
        confidence = self._chance_of(answers.predicted, answers.probabilities)
        bins = np.maximum(np.fmin(confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1), 0).astype(np.intp)
        sums = (None, confidence, answers.predicted == self.truth)
        return [np.bincount(bins, weights, CONFIDENCE_BINS) for weights in sums]

    def _chance_of(self, classes: np.ndarray, probabilities: Any) -> np.ndarray:
        columns = self._columns[classes]
        return np.where(columns < 0, 0, probabilities[np.arange(len(columns)), columns].astype(np.float64))


def label_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """These equal scikit-learn's, without its cost per call."""
    n_classes = max(truth.max(), predicted.max()) + 1
    right = truth[truth == predicted]
    actual = np.bincount(truth, minlength=n_classes)
    mentions = actual + np.bincount(predicted, minlength=n_classes)
    hits = np.bincount(right, minlength=n_classes)
    (tested,), (mentioned,) = actual.nonzero(), mentions.nonzero()
    return {
        "accuracy": len(right) / len(truth),
        "balanced_accuracy": _mean(hits[tested] / actual[tested]),
        "f1_macro": 2 * _mean(hits[mentioned] / mentions[mentioned]),
    }


def _mean(values: np.ndarray) -> float:
    """As `numpy.mean`, whose overhead shows when a size curve scores a fold after every member."""
    return float(values.sum()) / len(values)
