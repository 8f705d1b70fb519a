"""Scores of one fold's predictions. They equal scikit-learn's, without its cost per call."""

import numpy as np

METRICS = ("accuracy", "balanced_accuracy", "f1_macro", "log_loss")


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    pairs = truth.astype(np.int64) * n_classes + predicted
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def score(truth: np.ndarray, predicted: np.ndarray, chance_of_truth: np.ndarray | None) -> list[float]:
    """The METRICS, in order. Without probabilities there is no log loss."""
    n_classes = max(truth.max(), predicted.max()) + 1
    actual = np.bincount(truth, minlength=n_classes)
    claimed = np.bincount(predicted, minlength=n_classes)
    hits = np.bincount(truth[truth == predicted], minlength=n_classes)
    tested, mentioned = actual > 0, actual + claimed > 0
    eps = np.finfo(np.float64).eps
    return [
        float(hits.sum() / len(truth)),
        float(np.mean(hits[tested] / actual[tested])),
        float(np.mean(2 * hits[mentioned] / (actual + claimed)[mentioned])),
        np.nan if chance_of_truth is None else float(-np.log(chance_of_truth.clip(eps, 1 - eps)).mean()),
    ]


class Judge:
    """Scores a model on a fold's test rows, whichever of the dataset's classes it was trained on."""

    def __init__(self, classes: np.ndarray, truth: np.ndarray, model_classes: np.ndarray) -> None:
        self.n_classes, self.truth = len(classes), truth
        self._position = {label: position for position, label in enumerate(classes.tolist())}
        self._known = self.positions(model_classes)
        columns = np.full(len(classes), -1)
        columns[self._known] = np.arange(len(self._known))
        self._column_of_truth = columns[truth]

    def positions(self, labels: np.ndarray) -> np.ndarray:
        try:
            return np.array([self._position[label] for label in np.ravel(labels).tolist()], dtype=np.int32)
        except KeyError as error:
            raise ValueError(f"The classifier gave {error}, which is not one of the classes.") from None

    def winners(self, probabilities: np.ndarray) -> np.ndarray:
        return self._known[probabilities.argmax(axis=1)]

    def scores(self, predicted: np.ndarray, probabilities: np.ndarray | None) -> list[float]:
        if probabilities is None:
            return score(self.truth, predicted, None)
        chances = np.asarray(probabilities, dtype=np.float64)[
            np.arange(len(self.truth)), self._column_of_truth
        ]
        return score(self.truth, predicted, np.where(self._column_of_truth < 0, 0, chances))
