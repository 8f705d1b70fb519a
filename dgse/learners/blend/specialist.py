"""The member of `SubclassAutoClassifier`: the pair blend without its networks, and refitted to be small."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dgse.learners.blend.forest import Forest
from dgse.learners.blend.pair import SVM_COST, fit_blend, fit_focused_svm, vote_log_odds
from dgse.learners.blend.svm import KernelMachine
from dgse.learners.experts.rows import LabelledRows

EXPERTS = ("trees", "focused_svm", "svm")
MAX_TREE_ROWS = 10_000
MAX_SVM_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class PairExperts:
    """Extra trees and two SVMs, trained on the same rows of two classes."""

    forest: Forest
    focused_svm: KernelMachine
    svm: KernelMachine

    @classmethod
    def fit(cls, rows: LabelledRows, generator: np.random.Generator) -> Self:
        rows = rows.at_most(MAX_TREE_ROWS, generator)
        forest = Forest.fit(rows.X.astype(np.float64), rows.targets, rows.weights, generator)
        rows = rows.at_most(MAX_SVM_ROWS, generator)
        sample = rows.X, rows.targets, rows.weights, generator
        svm = KernelMachine.fit(*sample, stretch=np.ones(rows.n_features), cost=SVM_COST)
        return cls(forest, fit_focused_svm(*sample, forest), svm)

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Each expert's log odds of the second class, in the order of EXPERTS."""
        votes = self.forest.vote(X.astype(np.float64))
        return np.column_stack([vote_log_odds(votes), self.focused_svm.score(X), self.svm.score(X)])


@dataclass(frozen=True, eq=False)
class PairSpecialist:
    """Tells two classes apart.

    Attributes
    ----------
    expert_weights_ : dict of str to float
        What multiplies each expert's log odds.
    intercept_ : float
    """

    experts: PairExperts
    expert_weights_: dict[str, float]
    intercept_: float

    @classmethod
    def blending(
        cls, experts: PairExperts, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> Self:
        """Weight the experts by the scores of held-out rows."""
        expert_weights, intercept = fit_blend(scores, targets, weights)
        return cls(experts, dict(zip(EXPERTS, expert_weights.tolist(), strict=True)), intercept)

    def blend(self, scores: np.ndarray) -> np.ndarray:
        return scores @ list(self.expert_weights_.values()) + self.intercept_

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        return self.blend(self.experts.scores(X))
