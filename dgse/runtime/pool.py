"""A fitted `subclass_auto`: a pool of experts, and the members that revise its odds for some pairs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from dgse.runtime.arrays import log_softmax, require_array, require_indices, row_runs, softmax
from dgse.runtime.experts import FittedClassifier, FittedExpert, TailScaling
from dgse.runtime.pairs import PairBlend
from dgse.runtime.part import Classifier, require
from dgse.runtime.text import WIDE_FORMS, wide_form

# The forms in which an expert may take the features: as they came, through the pool's `TailScaling`, or wide.
INPUT_FORMS = ("raw", "scaled", *WIDE_FORMS)
SHORTLIST_LENGTH = 6
LEAST_LOG_PROBABILITY = np.log(1e-3)
_WIDEST_DISAGREEMENT = 12.0


@dataclass(frozen=True, eq=False)
class FittedText(FittedExpert):
    """A linear expert on one of the wide forms, whose width is not that of the dense features."""

    regression: FittedClassifier
    n_wide: int

    def check(self, n_inputs: int) -> int:
        return self.regression.check(self.n_wide)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.regression.scores(X)


@dataclass(frozen=True, eq=False)
class ExpertPool(Classifier):
    """A weighted sum of experts' scores with an intercept for each class, revised by members."""

    scaling: TailScaling
    experts: list[FittedExpert]
    input_forms: list[str]
    weights: np.ndarray
    intercepts: np.ndarray
    pairs: np.ndarray  # each member's two classes, the lower first
    members: list[PairBlend]
    member_share: float
    learnt: np.ndarray  # marks the classes that had any weight; all the above count only those

    def check(self, n_inputs: int) -> int:
        self.scaling.check(n_inputs)
        require_array(self.learnt, "the pool's classes", (None,), "b")
        n_learnt = int(self.learnt.sum())
        require(n_learnt, "the pool has no classes")
        require_array(self.weights, "the pool's weights", (len(self.experts),))
        require_array(self.intercepts, "the pool's intercepts", (n_learnt,))
        require(len(self.input_forms) == len(self.experts), "an expert has no input")
        for expert, form in zip(self.experts, self.input_forms, strict=True):
            require(form in INPUT_FORMS, "an expert takes an unknown form of input")
            require(isinstance(expert, FittedText) == (form in WIDE_FORMS), "an expert has another's input")
            require(expert.check(n_inputs) == n_learnt, "an expert has other classes than its pool")
        require_indices(self.pairs, "the members' classes", (len(self.members), 2), n_learnt)
        for member in self.members:
            member.check(n_inputs)
        require(0 <= self.member_share <= 1, "the members' share is not between 0 and 1")
        return len(self.learnt)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(X), len(self.learnt)))
        for run in row_runs(len(X), len(self.learnt) + X.shape[1], 2**22):
            probabilities[run, self.learnt] = softmax(self._logits(X[run]))
        return probabilities

    def _logits(self, X: np.ndarray) -> np.ndarray:
        inputs: dict[str, Any] = {form: wide_form(X, form) for form in WIDE_FORMS}
        inputs |= {"raw": np.asarray(X), "scaled": self.scaling.apply(np.asarray(X))}
        logits = self.intercepts[None].repeat(len(X), axis=0)
        for expert, form, weight in zip(self.experts, self.input_forms, self.weights, strict=True):
            logits += weight * expert.scores(inputs[form])
        if self.members:
            shortlist = Shortlist.of(log_softmax(logits))
            revisions = shortlist.revisions(
                (question, self.members[index].log_odds(inputs["scaled"][question.rows]))
                for index, question in shortlist.questions(self.pairs).items()
            )
            logits[np.arange(len(X))[:, None], shortlist.classes] += self.member_share * revisions
        return logits


class Question(NamedTuple):
    """The rows that a member is asked about, and where its two classes stand on their shortlists."""

    rows: np.ndarray
    first: np.ndarray
    second: np.ndarray


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Each row's likeliest classes."""

    classes: np.ndarray  # (n_rows, length), ascending in each row
    log_probabilities: np.ndarray  # the pool's, for those classes
    n_classes: int

    @classmethod
    def of(cls, log_probabilities: np.ndarray) -> Self:
        n_classes = log_probabilities.shape[1]
        length = min(SHORTLIST_LENGTH, n_classes)
        # Rounded, so that noise in the last digits does not choose among classes that are tied.
        classes = np.argpartition(-log_probabilities.round(6), length - 1, axis=1)[:, :length]
        classes = np.sort(classes, axis=1)
        return cls(classes, np.take_along_axis(log_probabilities, classes, axis=1), n_classes)

    def questions(self, pairs: np.ndarray) -> dict[int, Question]:
        """By the position of each pair, the rows on which both of its classes are in the running, if any."""
        places = np.array(list(combinations(range(self.classes.shape[1]), 2)), dtype=np.intp).reshape(-1, 2)
        running = self.log_probabilities > LEAST_LOG_PROBABILITY
        rows, place = np.nonzero(running[:, places[:, 0]] & running[:, places[:, 1]])
        first, second = places[place].T
        keys = self.key(self.classes[rows, first], self.classes[rows, second])
        order = keys.argsort(kind="stable")
        wanted = self.key(pairs[:, 0], pairs[:, 1])
        starts, stops = np.searchsorted(keys[order], [wanted, wanted + 1])
        runs = {int(index): order[starts[index] : stops[index]] for index in np.flatnonzero(starts < stops)}
        return {index: Question(rows[run], first[run], second[run]) for index, run in runs.items()}

    def revisions(self, answers: Iterable[tuple[Question, np.ndarray]]) -> np.ndarray:
        """What to add to the log probabilities in order to follow the members' log odds in full.

        The coupling is that of `subclass_plus`: 1 / p(i) is 1 plus the odds of every other class against i.
        A pair that no member answers for, or answers with NaN, keeps the pool's odds.
        """
        logs = self.log_probabilities
        growth = np.ones_like(logs)
        for question, log_odds in answers:
            first, second = (question.rows, question.first), (question.rows, question.second)
            surprise = np.nan_to_num(log_odds - logs[second] + logs[first])
            surprise = surprise.clip(-_WIDEST_DISAGREEMENT, _WIDEST_DISAGREEMENT)
            growth[first] += np.exp(logs[second]) * np.expm1(surprise)
            growth[second] += np.exp(logs[first]) * np.expm1(-surprise)
        return -np.log(growth)

    def key(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """One number for each pair of classes."""
        return first.astype(np.int64) * self.n_classes + second
