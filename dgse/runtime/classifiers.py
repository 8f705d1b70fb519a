"""The plain learners, once they are fitted."""

from dataclasses import dataclass

import numpy as np

from dgse.runtime.arrays import require_array, row_runs, softmax
from dgse.runtime.part import Classifier, require
from dgse.runtime.trees import Trees


@dataclass(frozen=True, eq=False)
class Constant(Classifier):
    """The same probabilities for every row."""

    shares: np.ndarray

    def check(self, n_inputs: int) -> int:
        require_array(self.shares, "the classes' shares", (None,))
        require(
            (self.shares >= 0).all() and np.isclose(self.shares.sum(), 1), "the shares do not add up to 1"
        )
        return len(self.shares)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return np.tile(self.shares, (len(X), 1))


@dataclass(frozen=True, eq=False)
class Logistic(Classifier):
    """Logistic regression, with a column of weights for each class."""

    weights: np.ndarray
    intercepts: np.ndarray
    one_vs_rest: bool

    def check(self, n_inputs: int) -> int:
        require_array(self.weights, "the regression's weights", (n_inputs, None))
        require_array(self.intercepts, "the regression's intercepts", self.weights.shape[1:])
        return len(self.intercepts)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        logits = X @ self.weights + self.intercepts
        return softmax(-np.logaddexp(0, -logits) if self.one_vs_rest else logits)


@dataclass(frozen=True, eq=False)
class NaiveBayes(Classifier):
    priors: np.ndarray
    means: np.ndarray  # classes by features
    variances: np.ndarray

    def check(self, n_inputs: int) -> int:
        n_classes = Constant(self.priors).check(n_inputs)
        require_array(self.means, "the classes' means", (n_classes, n_inputs))
        require_array(self.variances, "the classes' variances", (n_classes, n_inputs))
        require((self.variances > 0).all(), "a variance is not positive")
        return n_classes

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        logits = np.empty((len(X), len(self.priors)))
        with np.errstate(divide="ignore", over="ignore"):  # a class may have no weight, or a row be far out
            for run in row_runs(len(X), self.means.size):
                logits[run] = np.einsum("rcf,cf->rc", (X[run, None] - self.means) ** 2, -0.5 / self.variances)
            logits += np.log(self.priors) - np.log(self.variances).sum(axis=1) / 2
        return softmax(np.maximum(logits, np.finfo(float).min))


@dataclass(frozen=True, eq=False)
class AveragedTrees(Classifier):
    """A decision tree or a forest, whose leaves hold the classes' shares. It was grown on float32."""

    trees: Trees

    def check(self, n_inputs: int) -> int:
        n_classes = self.trees.check(n_inputs)
        require((self.trees.leaf_values > 0).all(), "a leaf's share is not positive")
        return n_classes

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # infinity is on the right side of every threshold
            X = X.astype(np.float32)
        return self.trees.totals(X) / len(self.trees.roots)


@dataclass(frozen=True, eq=False)
class BoostedTrees(Classifier):
    """Trees whose leaves add to the classes' logits."""

    trees: Trees

    def check(self, n_inputs: int) -> int:
        return self.trees.check(n_inputs)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return softmax(self.trees.totals(X))
