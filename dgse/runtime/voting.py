"""A fitted ensemble: its members, and the rule that combines their votes."""

from dataclasses import dataclass

import numpy as np

from dgse.codes.decoding import RULES, Ballot, needs_class_accuracy, start_tally
from dgse.runtime.arrays import require_array, require_indices, row_runs
from dgse.runtime.chain import Chain, Selection
from dgse.runtime.network import Network, kernel_for
from dgse.runtime.part import Classifier, Part, require


@dataclass(frozen=True, eq=False)
class Voter(Part):
    """A member. Its `column` numbers the symbols from 1, and its classifier has `learnt` some of them."""

    classifier: Classifier
    column: np.ndarray
    learnt: np.ndarray
    weight: float
    class_accuracy: np.ndarray | None = None  # only if the rule needs it

    def check(self, n_inputs: int) -> int:
        require_array(self.column, "a member's column", (None,), "i")
        require_indices(self.column, "a member's symbol", (None,), len(self.column) + 1)
        require_array(self.learnt, "a member's symbols", (self.classifier.check(n_inputs),), "i")
        symbols = set(self.column.tolist()) - {0}
        require(len(symbols) > 1 and symbols >= set(self.learnt.tolist()), "a member's symbols disagree")
        require(0 <= self.weight < np.inf, "a member's weight is out of range")
        if (accuracy := self.class_accuracy) is not None:
            require_array(accuracy, "a member's accuracy by class", self.column.shape)
            require(((accuracy >= 0) & (accuracy <= 1)).all(), "a member's accuracy is out of range")
        return len(self.column)

    def ballot(self, X: np.ndarray) -> Ballot:
        return Ballot.of(self, self.learnt, *self.classifier.answer(X))


@dataclass(frozen=True, eq=False)
class Voting(Classifier):
    voters: list[Voter]
    rule: str

    def check(self, n_inputs: int) -> int:
        require(self.rule in RULES, "the decoding rule is unknown")
        n_classes = {voter.check(n_inputs) for voter in self.voters}
        require(len(n_classes) == 1, "the members disagree on the classes")
        is_measured = all(voter.class_accuracy is not None for voter in self.voters)
        require(is_measured or not needs_class_accuracy(self.rule), "a member lacks its accuracy by class")
        return n_classes.pop()

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        first = self.voters[0].classifier
        if isinstance(first, Chain) and isinstance(first.step, Selection):
            first = first.classifier
        if isinstance(first, Network):
            kernel_for(len(X) * len(self.voters))  # the members may repay together what none does alone
        n_classes = len(self.voters[0].column)
        probabilities = np.empty((len(X), n_classes))
        for run in row_runs(len(X), n_classes, 2**19):
            tally = start_tally(n_classes, len(X[run]), self.rule)
            for voter in self.voters:
                tally.add(voter.ballot(X[run]))
            probabilities[run] = tally.probabilities()
        return probabilities
