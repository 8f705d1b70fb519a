"""A fitted support vector machine, which decides as LIBSVM does: by a vote of every pair of classes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs, softmax
from dgse.runtime.part import Classifier, require

KERNELS = ("linear", "poly", "rbf", "sigmoid")
_LEAST_PAIR_PROBABILITY = 1e-7


@dataclass(frozen=True, eq=False)
class SupportVectors(Classifier):
    """Its probabilities are the softmax of the classes' scores, unless it has Platt's sigmoids."""

    kernel: str
    gamma: float
    coef0: float
    degree: int
    vectors: np.ndarray  # sorted by class
    counts: np.ndarray  # of each class's vectors
    coefficients: np.ndarray  # vectors by the other classes
    intercepts: np.ndarray  # for the pairs (0, 1), (0, 2), ...; a positive margin favours the first
    break_ties: bool
    platt: np.ndarray | None  # the pairs' slopes, then their offsets

    def check(self, n_inputs: int) -> int:
        is_finite = np.isfinite([self.gamma, self.coef0]).all() and min(self.gamma, self.degree) >= 0
        require(self.kernel in KERNELS and is_finite, "the kernel is unknown")
        require_array(self.vectors, "the support vectors", (None, n_inputs))
        require_indices(self.counts, "a class's count of support vectors", (None,), len(self.vectors) + 1)
        n_classes, n_pairs = len(self.counts), len(self.counts) * (len(self.counts) - 1) // 2
        require(n_pairs and self.counts.sum() == len(self.vectors), "the support vectors are miscounted")
        require_array(self.coefficients, "the dual coefficients", (len(self.vectors), n_classes - 1))
        require_array(self.intercepts, "the pairs' intercepts", (n_pairs,))
        if self.platt is not None:
            require_array(self.platt, "the pairs' sigmoids", (2, n_pairs))
        return n_classes

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.answer(X)[1]

    def answer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_classes = len(self.counts)
        winners, probabilities = np.empty(len(X), np.intp), np.empty((len(X), n_classes))
        first, second = np.triu_indices(n_classes, 1)
        for run in row_runs(len(X), len(self.vectors) + n_classes**2, 2**20):
            sums = self._sums(X[run])
            margins = sums[:, first, second - 1] + sums[:, second, first] + self.intercepts
            votes = _by_pair(margins > 0, margins <= 0).sum(axis=2)
            totals = _by_pair(margins, -margins).sum(axis=2)
            scores = votes + totals / (3 * (np.abs(totals) + 1))  # scikit-learn's decision function
            winners[run] = (scores if self.break_ties else votes).argmax(axis=1)
            if self.platt is None:
                probabilities[run] = softmax(scores if n_classes > 2 else totals / 2)
            else:
                chances = np.exp(-np.logaddexp(0, margins * self.platt[0] + self.platt[1]))
                chances = chances.clip(_LEAST_PAIR_PROBABILITY, 1 - _LEAST_PAIR_PROBABILITY)
                probabilities[run] = _couple(_by_pair(chances, 1 - chances))
        return winners, probabilities

    def _sums(self, X: np.ndarray) -> np.ndarray:
        """What each class's vectors add to its margin against each other class."""
        similarities = X @ self.vectors.T
        if self.kernel == "rbf":
            similarities -= np.einsum("ij,ij->i", X, X)[:, None] / 2
            similarities -= np.einsum("ij,ij->i", self.vectors, self.vectors) / 2
            similarities *= 2 * self.gamma
            np.exp(similarities, out=similarities)
        elif self.kernel != "linear":
            similarities = self.gamma * similarities + self.coef0
            similarities = similarities**self.degree if self.kernel == "poly" else np.tanh(similarities)
        bounds = pairwise([0, *self.counts.cumsum().tolist()])
        return np.stack([similarities[:, a:b] @ self.coefficients[a:b] for a, b in bounds], axis=1)


def _by_pair(for_first: np.ndarray, for_second: np.ndarray) -> np.ndarray:
    """Of shape (n_rows, n_classes, n_classes): what each class has against each other."""
    n_classes = int((2 * for_first.shape[1]) ** 0.5) + 1
    first, second = np.triu_indices(n_classes, 1)
    table = np.zeros((len(for_first), n_classes, n_classes))
    table[:, first, second], table[:, second, first] = for_first, for_second
    return table


def _couple(chances: np.ndarray) -> np.ndarray:
    """Class probabilities from those of pairs, by Wu, Lin and Weng's second method, to LIBSVM's tolerance."""
    n_classes = chances.shape[1]
    form = -chances * chances.transpose(0, 2, 1)
    form[:, range(n_classes), range(n_classes)] = (chances**2).sum(axis=1)
    shares = np.full(chances.shape[:2], 1 / n_classes)
    for _ in range(max(100, n_classes)):
        slopes = np.einsum("rij,rj->ri", form, shares)
        level = (shares * slopes).sum(axis=1)
        unsettled = np.abs(slopes - level[:, None]).max(axis=1) >= 0.005 / n_classes
        if not unsettled.any():
            break
        for i in range(n_classes):
            step = unsettled * (level - slopes[:, i]) / form[:, i, i]
            shares[:, i] += step
            shares /= 1 + step[:, None]
            slopes = (slopes + step[:, None] * form[:, i]) / (1 + step[:, None])
            level = (shares * slopes).sum(axis=1)
    return shares
