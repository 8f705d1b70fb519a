"""The experts by name, and the generalist that pools them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dgse.learners.experts.boosting import BoostingExpert
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.forests import CoarseTreeExpert, ObliqueTreeExpert, TreeExpert
from dgse.learners.experts.gaussian import LinearExpert, QuadraticExpert
from dgse.learners.experts.smooth import KernelExpert, NetworkExpert, SmoothKernelExpert

PANEL: dict[str, type[Expert]] = {
    "boosting": BoostingExpert,
    "linear": LinearExpert,
    "kernel": KernelExpert,
    "quadratic": QuadraticExpert,
    "oblique_trees": ObliqueTreeExpert,
    "network": NetworkExpert,
    "trees": TreeExpert,
    "smooth_kernel": SmoothKernelExpert,
    "coarse_trees": CoarseTreeExpert,
}
# The Gaussian prior on the pool: equal weights that add up to a little over 1, and no intercepts.
_PRIOR_TOTAL = 1.1
_PRECISION_OF_EQUALITY = 6.0
_PRECISION_OF_INTERCEPTS = 3.0


@dataclass(frozen=True, eq=False)
class Generalist:
    """A weighted sum of experts' scores, with an intercept for each class."""

    experts: list[Expert]
    weights: np.ndarray
    intercepts: np.ndarray

    def log_probabilities(self, X: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercepts, (len(X), 1))
        for expert, weight in zip(self.experts, self.weights, strict=True):
            logits += weight * expert.scores(X)
        return log_softmax(logits, axis=1)


def fit_pool(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The experts' weights and the classes' intercepts with the least log loss.

    `scores` has shape (n_experts, n_rows, n_classes). The weights are not negative, and stay near equal
    while evidence is scant.
    """
    n_experts, n_rows, n_classes = scores.shape
    flat = scores.reshape(n_experts, -1)
    truth = np.arange(n_rows), targets
    prior = np.full(n_experts, _PRIOR_TOTAL / n_experts)
    # Intercepts are far less constrained than weights. Searching in these units evens that out.
    masses = np.bincount(targets, weights, minlength=n_classes)
    units = np.append(np.full(n_experts, 1 / np.sqrt(10 + n_rows)), 3 / np.sqrt(30 + masses))

    def loss_and_gradient(position: np.ndarray) -> tuple[float, np.ndarray]:
        pool, intercepts = np.split(position * units, [n_experts])
        errors = (pool.astype(flat.dtype) @ flat).reshape(n_rows, n_classes) + intercepts
        errors -= errors.max(axis=1, keepdims=True)
        loss = -weights @ errors[truth]
        totals = np.exp(errors, out=errors).sum(axis=1)
        errors *= (weights / totals)[:, None]
        errors[truth] -= weights
        excess = pool - prior
        pull = _PRECISION_OF_EQUALITY * (excess - excess.mean()) + excess.sum()
        anchor = _PRECISION_OF_INTERCEPTS * intercepts
        loss += weights @ np.log(totals) + (pull @ excess + anchor @ intercepts) / 2
        gradient = np.append(flat @ errors.ravel().astype(flat.dtype) + pull, errors.sum(axis=0) + anchor)
        return loss, gradient * units

    bounds = [(0, None)] * n_experts + [(None, None)] * n_classes
    start = np.append(prior, np.zeros(n_classes)) / units
    best = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}
    )
    pool, intercepts = np.split(best.x * units, [n_experts])
    return pool, intercepts
