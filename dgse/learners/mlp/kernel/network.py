"""The network's loss, and the gradient of that loss."""

from typing import NamedTuple

import numpy as np

from dgse.runtime.simd.elementary import log
from dgse.runtime.simd.forward import Activations, exponentiate, forward
from dgse.runtime.simd.products import add_gradient
from dgse.runtime.simd.vector import (
    ZERO,
    broadcast,
    compiled,
    equals,
    fma,
    load,
    spread,
    store,
    total,
)

# Tiles that go forward and back together, so that the way back finds them in the cache.
BLOCK = 16


class Problem(NamedTuple):
    """What the loss depends on besides the parameters."""

    inputs: np.ndarray
    targets: np.ndarray  # per tile: the class numbers, then the row weights
    total_weight: float
    penalty: float
    activations: Activations


@compiled
def _backward(targets: np.ndarray, start: int, count: int, second: np.ndarray, work: Activations) -> float:
    """Turn both layers' sums into errors, and return the weighted sum of the rows' losses."""
    n_hidden, n_classes, hidden_sums, hidden, output_sums = work
    loss = broadcast(0.0)
    for slot in range(count):
        labels, weights = load(targets, start + slot, 0), load(targets, start + slot, 1)
        true_logit = broadcast(0.0)
        for label in range(n_classes):
            true_logit = fma(equals(labels, label), load(output_sums, slot, label), true_logit)
        highest, normaliser = exponentiate(output_sums, slot, n_classes)
        loss = fma(weights, highest - true_logit + log(normaliser), loss)
        share = weights / normaliser
        for label in range(n_classes):
            error = load(output_sums, slot, label) * share - equals(labels, label) * weights
            store(output_sums, slot, label, error)
        if n_classes == 2:
            # The first logit stays 0, which makes the second a logistic unit.
            store(output_sums, slot, 0, broadcast(0.0))
    for slot in range(count):
        for unit in range(n_hidden):
            error = broadcast(0.0)
            for label in range(n_classes):
                error = fma(load(output_sums, slot, label), spread(second, unit + 1, label), error)
            activation = load(hidden, slot, unit + 1)
            store(hidden_sums, slot, unit, error * (1.0 - activation * activation))
    return total(loss)


@compiled
def layers(points: np.ndarray, index: int, work: Activations, n_inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Both layers, as views of the parameter vector ``points[index]``."""
    flat = points[index].reshape(-1)
    width, height, outputs = work.hidden_sums.shape[1], work.hidden.shape[1], work.output_sums.shape[1]
    split = n_inputs * width
    return flat[:split].reshape(n_inputs, width), flat[split : split + height * outputs].reshape(
        height, outputs
    )


@compiled
def loss_and_gradient(problem: Problem, points: np.ndarray, at: int, into: int) -> float:
    """Mean cross-entropy plus the L2 penalty at ``points[at]``; its gradient goes to ``points[into]``."""
    inputs, targets, total_weight, penalty, work = problem
    first, second = layers(points, at, work, inputs.shape[1])
    first_gradient, second_gradient = layers(points, into, work, inputs.shape[1])

    # The penalty spares the intercepts.
    for chunk in range(points.shape[1]):
        store(points, into, chunk, load(points, at, chunk) * penalty)
    for unit in range(first.shape[1]):
        first_gradient[0, unit] = 0
    for unit in range(second.shape[1]):
        second_gradient[0, unit] = 0
    squares = broadcast(0.0)
    for chunk in range(points.shape[1]):
        squares = fma(load(points, at, chunk), load(points, into, chunk), squares)
    loss = total(squares) / 2

    for start in range(0, len(inputs), BLOCK):
        count = min(BLOCK, len(inputs) - start)
        forward(inputs, start, count, first, second, work)
        loss += _backward(targets, start, count, second, work)
        add_gradient(work.hidden, ZERO, count, work.output_sums, second_gradient)
        add_gradient(inputs, start, count, work.hidden_sums, first_gradient)

    for chunk in range(points.shape[1]):
        store(points, into, chunk, load(points, into, chunk) * (1 / total_weight))
    return loss / total_weight
