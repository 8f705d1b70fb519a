"""Weight experts by their scores of held-out rows."""

import numpy as np
from scipy.optimize import minimize

from dgse.runtime.arrays import log_softmax

# The Gaussian prior: equal weights that add up to a little over 1, and no intercepts.
_PRIOR_TOTAL = 1.1
_PRECISION_OF_EQUALITY = 6.0
_PRECISION_OF_INTERCEPTS = 3.0


def fit_pool(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The experts' weights and the classes' intercepts with the least log loss.

    `scores` has shape (n_experts, n_rows, n_classes). The weights are not negative, and stay near equal
    while evidence is scant.
    """
    n_experts, n_rows, n_classes = scores.shape
    # With the classes first, NumPy sums over them a whole row at a time.
    flat = np.ascontiguousarray(scores.transpose(0, 2, 1)).reshape(n_experts, -1)
    truth = targets, np.arange(n_rows)
    prior = np.full(n_experts, _PRIOR_TOTAL / n_experts)
    # Intercepts are far less constrained than weights. Searching in these units evens that out.
    masses = np.bincount(targets, weights, minlength=n_classes)
    units = np.append(np.full(n_experts, 1 / np.sqrt(10 + n_rows)), 3 / np.sqrt(30 + masses))

    def loss_and_gradient(position: np.ndarray) -> tuple[float, np.ndarray]:
        pool, intercepts = (position * units)[:n_experts], (position * units)[n_experts:]
        errors = (pool.astype(flat.dtype) @ flat).reshape(n_classes, n_rows) + intercepts[:, None]
        errors -= errors.max(axis=0)
        loss = -weights @ errors[truth]
        totals = np.exp(errors, out=errors).sum(axis=0)
        errors *= weights / totals
        errors[truth] -= weights
        excess = pool - prior
        pull = _PRECISION_OF_EQUALITY * (excess - excess.mean()) + excess.sum()
        anchor = _PRECISION_OF_INTERCEPTS * intercepts
        loss += weights @ np.log(totals) + (pull @ excess + anchor @ intercepts) / 2
        gradient = np.append(flat @ errors.ravel().astype(flat.dtype) + pull, errors.sum(axis=1) + anchor)
        return loss, gradient * units

    bounds = [(0, None)] * n_experts + [(None, None)] * n_classes
    start = np.append(prior, np.zeros(n_classes)) / units
    best = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5}
    )
    pool, intercepts = np.split(best.x * units, [n_experts])
    return pool, intercepts


def pooled_losses(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's log loss under the best pool of these scores."""
    pool, intercepts = fit_pool(scores, targets, weights)
    return -log_softmax(np.tensordot(pool, scores, 1) + intercepts)[np.arange(len(targets)), targets]


def mean_and_error(values: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    """A mean, by weights that add up to 1, and its standard error."""
    mean = shares @ values
    return float(mean), float(np.linalg.norm(shares * (values - mean)))


def fit_pair_pool(log_odds: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """The same for two classes, given a column of log odds for each expert."""
    pool, intercepts = fit_pool(np.stack([np.zeros_like(log_odds.T), log_odds.T], axis=2), targets, weights)
    return pool, float(intercepts[1] - intercepts[0])
