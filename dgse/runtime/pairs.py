"""The fitted member for a pair of classes, in `subclass_plus` and `subclass_auto`."""

from dataclasses import dataclass

import numpy as np

from dgse.runtime.arrays import require_array, softmax
from dgse.runtime.experts import KernelSum
from dgse.runtime.network import Network, Scaling
from dgse.runtime.part import Classifier, Part, require
from dgse.runtime.trees import Trees

# Added to both classes' share of the trees' votes, so that a unanimous vote has finite odds.
_VOTE_RESOLUTION = 0.01
_NETWORK_DOUBT = 1 / (1 + np.exp(8.0))


@dataclass(frozen=True, eq=False)
class PairFold(Part):
    """The experts that were trained on the same rows. The members of `subclass_auto` have no network."""

    trees: Trees
    network: Network | None
    focused_svm: KernelSum

    def check(self, n_inputs: int) -> int:
        require(self.trees.check(n_inputs) == 2, "a pair's trees have other classes")
        require(self.focused_svm.check(n_inputs) == 1, "a pair's SVM has several outputs")
        if self.network is None:
            return 2
        require(self.network.check(n_inputs) == 2, "a pair's network has other classes")
        return 3

    def opinions(self, X: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """In favour of the second class: the trees' vote, the network's log odds and the SVM's."""
        columns = [self.trees.totals(X)[:, 1] / len(self.trees.roots)]
        if self.network is not None:
            chance = self.network.probabilities(scaled)[:, 1].clip(_NETWORK_DOUBT, 1 - _NETWORK_DOUBT)
            columns.append(np.log(chance / (1 - chance)))
        return np.column_stack([*columns, self.focused_svm.totals(scaled)])


@dataclass(frozen=True, eq=False)
class PairBlend(Classifier):
    """Tells two classes apart, by a weighted sum of its experts' log odds."""

    scaling: Scaling | None  # for all but the trees; None if the rows come scaled
    folds: list[PairFold]
    svm: KernelSum
    weights: np.ndarray
    intercept: float

    @property
    def expert_weights_(self) -> dict[str, float]:
        """What multiplies each expert's log odds."""
        networks = [] if self.folds[0].network is None else ["network"]
        return dict(zip(["trees", *networks, "focused_svm", "svm"], self.weights.tolist(), strict=True))

    def check(self, n_inputs: int) -> int:
        if self.scaling is not None:
            self.scaling.check(n_inputs)
        require(self.folds, "a pair has no experts")
        for fold in self.folds:
            require_array(self.weights, "a pair's weights", (fold.check(n_inputs) + 1,))
        require(self.svm.check(n_inputs) == 1, "a pair's SVM has several outputs")
        require(np.isfinite(self.intercept), "a pair's intercept is not finite")
        return 2

    def log_odds(self, X: np.ndarray) -> np.ndarray:
        """Of the second class."""
        scaled = X if self.scaling is None else self.scaling.apply(X)
        opinions = np.mean([fold.opinions(X, scaled) for fold in self.folds], axis=0)
        return expert_log_odds(opinions, self.svm.totals(scaled)) @ self.weights + self.intercept

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return softmax(np.column_stack([np.zeros(len(X)), self.log_odds(X)]))


def expert_log_odds(opinions: np.ndarray, svm_scores: np.ndarray) -> np.ndarray:
    """A column for each expert, in the order of the weights."""
    votes = opinions[:, 0].clip(0, 1)
    odds = (votes + _VOTE_RESOLUTION) / (1 - votes + _VOTE_RESOLUTION)
    return np.column_stack([np.log(odds), opinions[:, 1:], svm_scores])
