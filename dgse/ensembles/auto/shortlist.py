"""Each row's likeliest classes: which pairs they confuse, and how members' odds revise them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

LENGTH = 6
LEAST_PROBABILITY = 1e-3
CONFUSION_COVERED = 0.98
MEMBERS_PER_CLASS, SPARE_MEMBERS = 2, 500
# The Gaussian prior on the members' share.
_PRIOR_SHARE, _PRECISION_OF_SHARE = 0.35, 50.0
_WIDEST_DISAGREEMENT = 12.0


@dataclass(frozen=True, eq=False)
class Question:
    """The rows that a member is asked about, and where its two classes stand on their shortlists."""

    rows: np.ndarray
    first: np.ndarray
    second: np.ndarray


@dataclass(frozen=True, eq=False)
class Shortlist:
    classes: np.ndarray  # (n_rows, length), ascending in each row
    log_probabilities: np.ndarray  # the generalist's, for those classes
    n_classes: int

    @classmethod
    def of(cls, log_probabilities: np.ndarray) -> Self:
        n_classes = log_probabilities.shape[1]
        length = min(LENGTH, n_classes)
        # Rounded, so that noise in the last digits does not choose among classes that are tied.
        classes = np.sort(
            np.argpartition(-log_probabilities.round(6), length - 1, axis=1)[:, :length], axis=1
        )
        return cls(classes, np.take_along_axis(log_probabilities, classes, axis=1), n_classes)

    def confused_pairs(self, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that hold nearly all the confusion, the worst first, and each one's share of it.

        A pair's confusion is the probability that rows of either class give to the other.
        """
        truth = np.broadcast_to(targets[:, None], self.classes.shape)
        wrong = self.classes != truth
        keys = self._key(np.minimum(truth, self.classes), np.maximum(truth, self.classes))[wrong]
        keys, positions = np.unique(keys, return_inverse=True)
        confusion = np.bincount(positions, (weights[:, None] * np.exp(self.log_probabilities))[wrong])
        order = np.argsort(-confusion, kind="stable")[: MEMBERS_PER_CLASS * self.n_classes + SPARE_MEMBERS]
        shares = confusion[order] / (confusion.sum() or 1)
        needed = (np.cumsum(shares) - shares < CONFUSION_COVERED) & (shares > 0)
        return np.column_stack(np.divmod(keys[order[needed]], self.n_classes)), shares[needed]

    def questions(self, pairs: np.ndarray) -> list[Question]:
        """For each pair, the rows on which both of its classes are in the running."""
        places = np.array(list(combinations(range(self.classes.shape[1]), 2)), dtype=np.intp).reshape(-1, 2)
        running = self.log_probabilities > np.log(LEAST_PROBABILITY)
        rows, place = np.nonzero(running[:, places[:, 0]] & running[:, places[:, 1]])
        first, second = places[place].T
        keys = self._key(self.classes[rows, first], self.classes[rows, second])
        order = keys.argsort(kind="stable")
        wanted = self._key(pairs[:, 0], pairs[:, 1])
        starts, stops = np.searchsorted(keys[order], [wanted, wanted + 1])
        runs = (order[start:stop] for start, stop in zip(starts, stops, strict=True))
        return [Question(rows[run], first[run], second[run]) for run in runs]

    def rows_with(self, pair: np.ndarray) -> np.ndarray:
        """The rows of one pair's question."""
        rows, places = np.nonzero((self.classes == pair[0]) | (self.classes == pair[1]))
        rows = rows[self.log_probabilities[rows, places] > np.log(LEAST_PROBABILITY)]
        return rows[1:][rows[1:] == rows[:-1]]

    def revisions(self, answers: Iterable[tuple[Question, np.ndarray]]) -> np.ndarray:
        """What to add to the log probabilities in order to follow the members' log odds in full.

        The coupling is that of `subclass_plus`: 1 / p(i) is 1 plus the odds of every other class against i.
        A pair that no member answers for keeps the generalist's odds.
        """
        logs = self.log_probabilities
        growth = np.ones_like(logs)
        for question, log_odds in answers:
            first, second = (question.rows, question.first), (question.rows, question.second)
            surprise = (log_odds - logs[second] + logs[first]).clip(
                -_WIDEST_DISAGREEMENT, _WIDEST_DISAGREEMENT
            )
            surprise[np.isnan(surprise)] = 0  # a part without which the member had only one class
            growth[first] += np.exp(logs[second]) * np.expm1(surprise)
            growth[second] += np.exp(logs[first]) * np.expm1(-surprise)
        return -np.log(growth)

    def best_share(self, revisions: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        """How much of the revisions, from 0 to 1, gives these rows the least log loss."""
        unlisted = np.maximum(1 - np.exp(self.log_probabilities).sum(axis=1), 1e-12)
        gain = weights @ (revisions * (self.classes == targets[:, None])).sum(axis=1)

        def loss(share: float) -> float:
            totals = np.logaddexp(
                logsumexp(self.log_probabilities + share * revisions, axis=1), np.log(unlisted)
            )
            return weights @ totals - share * gain + _PRECISION_OF_SHARE * (share - _PRIOR_SHARE) ** 2 / 2

        return float(minimize_scalar(loss, bounds=(0, 1), method="bounded").x)

    def _key(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first.astype(np.int64) * self.n_classes + second
