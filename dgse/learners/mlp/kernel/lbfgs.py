"""Limited-memory BFGS with a line search for the strong Wolfe conditions.

All vectors are rows of one array, ``points``, and are named by their row numbers.
"""

import math

import numpy as np

from dgse.learners.mlp.kernel.network import Problem, loss_and_gradient
from dgse.runtime.simd.vector import (
    LANES,
    ZERO,
    broadcast,
    compiled,
    fma,
    inlined,
    load,
    maximum,
    merged,
    store,
    total,
    vectors,
)

_HISTORY = 10
POSITION, GRADIENT, _TRIAL, _TRIAL_GRADIENT, _DIRECTION, _STEPS = np.arange(6, dtype=np.intp)
_CHANGES = _STEPS + _HISTORY

_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_MAX_TRIALS = 20
# A relative change in the loss below this is float32's rounding.
_NOISE = 1e-7


@compiled
def allocate_points(n_parameters: int) -> np.ndarray:
    return vectors(_CHANGES + _HISTORY, -(-n_parameters // LANES))


@inlined
def _dot(points: np.ndarray, a: int, b: int) -> float:
    products = broadcast(0.0)
    for chunk in range(points.shape[1]):
        products = fma(load(points, a, chunk), load(points, b, chunk), products)
    return total(products)


@inlined
def _add(points: np.ndarray, into: int, a: int, factor: float, b: int) -> None:
    """``into = a + factor * b``"""
    for chunk in range(points.shape[1]):
        store(points, into, chunk, fma(load(points, b, chunk), factor, load(points, a, chunk)))


@inlined
def _scale(points: np.ndarray, into: int, factor: float, a: int) -> None:
    """``into = factor * a``"""
    for chunk in range(points.shape[1]):
        store(points, into, chunk, load(points, a, chunk) * factor)


@inlined
def _exceeds(points: np.ndarray, a: int, limit: float) -> bool:
    """Whether any component is larger than ``limit`` in magnitude."""
    excess = broadcast(0.0)
    for chunk in range(points.shape[1]):
        values = load(points, a, chunk)
        excess = maximum(excess, maximum(values, 0.0 - values) - limit)
    return total(excess) > 0


@compiled
def _choose_direction(
    points: np.ndarray, n_pairs: int, curvatures: np.ndarray, shares: np.ndarray, scale: float
) -> None:
    """The two-loop recursion over the last pairs of a step and its change of gradient."""
    oldest = max(0, n_pairs - _HISTORY)
    _scale(points, _DIRECTION, -1.0, GRADIENT)
    for pair in range(n_pairs - 1, oldest - 1, -1):
        slot = pair % _HISTORY
        shares[slot] = _dot(points, _STEPS + slot, _DIRECTION) / curvatures[slot]
        _add(points, _DIRECTION, _DIRECTION, -shares[slot], _CHANGES + slot)
    _scale(points, _DIRECTION, scale, _DIRECTION)
    for pair in range(oldest, n_pairs):
        slot = pair % _HISTORY
        correction = shares[slot] - _dot(points, _CHANGES + slot, _DIRECTION) / curvatures[slot]
        _add(points, _DIRECTION, _DIRECTION, correction, _STEPS + slot)


@compiled
def _interpolate(low: tuple[float, float, float], high: tuple[float, float, float]) -> float:
    """Where the cubic through two (step, loss, slope) is least, kept away from both ends."""
    width = high[0] - low[0]
    bend = low[2] + high[2] - 3 * (high[1] - low[1]) / width
    root = math.copysign(math.sqrt(bend * bend - low[2] * high[2]), width)
    fraction = 1 - (high[2] + root - bend) / (high[2] - low[2] + 2 * root)
    if not math.isfinite(fraction):
        fraction = 0.5
    return low[0] + width * min(max(fraction, 0.05), 0.9)


@merged
def _search_line(problem: Problem, points: np.ndarray, loss: float) -> float:
    """Leave a better point and its gradient in the trial rows, and return its loss; or return ``loss``."""
    slope = _dot(points, GRADIENT, _DIRECTION)
    low, high = (0.0, loss, slope), (math.inf, math.inf, math.inf)
    step = 1.0
    for attempt in range(_MAX_TRIALS):
        if not -slope * step > _NOISE * loss:
            break
        _add(points, _TRIAL, POSITION, step, _DIRECTION)
        new_loss = loss_and_gradient(problem, points, _TRIAL, _TRIAL_GRADIENT)
        new_slope = _dot(points, _TRIAL_GRADIENT, _DIRECTION)
        decreased = new_loss <= loss + _SUFFICIENT_DECREASE * step * slope
        # Late in the search, any sufficient decrease will do.
        if decreased and (abs(new_slope) <= -_CURVATURE * slope or attempt >= _MAX_TRIALS // 2):
            return new_loss
        if decreased and new_slope < 0:
            low = (step, new_loss, new_slope)
        else:
            high = (step, new_loss, new_slope)
        step = 4 * step if high[0] == math.inf else _interpolate(low, high)
    return loss


@merged
def minimise(problem: Problem, points: np.ndarray, max_iter: int, tol: float) -> tuple[float, int]:
    """Improve ``points[POSITION]`` in place; return the final loss and the number of iterations."""
    curvatures, shares = np.empty(_HISTORY), np.empty(_HISTORY)
    loss = loss_and_gradient(problem, points, POSITION, GRADIENT)
    n_iter = n_pairs = ZERO
    scale = 1.0
    while n_iter < max_iter and _exceeds(points, GRADIENT, tol):
        n_iter += 1
        if n_pairs == 0:
            scale = 1 / math.sqrt(_dot(points, GRADIENT, GRADIENT))
        _choose_direction(points, n_pairs, curvatures, shares, scale)
        new_loss = _search_line(problem, points, loss)
        if not new_loss < loss:
            if n_pairs == 0:
                break
            n_pairs = 0  # The history misleads: try steepest descent.
            continue
        loss = new_loss

        slot = n_pairs % _HISTORY
        _add(points, _STEPS + slot, _TRIAL, -1.0, POSITION)
        _add(points, _CHANGES + slot, _TRIAL_GRADIENT, -1.0, GRADIENT)
        _scale(points, POSITION, 1.0, _TRIAL)
        _scale(points, GRADIENT, 1.0, _TRIAL_GRADIENT)
        curvatures[slot] = _dot(points, _STEPS + slot, _CHANGES + slot)
        scale = curvatures[slot] / _dot(points, _CHANGES + slot, _CHANGES + slot)
        n_pairs = n_pairs + 1 if 0 < scale < math.inf else 0
    return loss, n_iter
