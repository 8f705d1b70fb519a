"""A network's probabilities, by the forward pass that trained it."""

from collections.abc import Sequence

import numpy as np
from numba import types

from dgse.runtime.simd.forward import (
    NETWORK,
    SELECTION,
    allocate,
    blank_layers,
    exponentiate,
    forward,
    gather,
    positions,
)
from dgse.runtime.simd.vector import LANES, ZERO, vectors
from dgse.support.compiling import cached_kernel


def probabilities(
    weights: Sequence[np.ndarray],
    intercepts: Sequence[np.ndarray],
    scaled: np.ndarray,
    rows: np.ndarray | None = None,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """For some rows and features of a scaled table; None takes all."""
    rows, features = positions(rows, scaled.shape[0]), positions(features, scaled.shape[1])
    (n_features, n_hidden), n_classes = weights[0].shape, max(2, len(intercepts[1]))
    if len(features) != n_features:
        raise ValueError(f"The network has {n_features} inputs, but {len(features)} features were chosen.")
    layers, (first, second) = blank_layers(n_features, n_hidden, n_classes)
    first[0], second[0] = intercepts
    first[1:], second[1:] = weights
    result = np.empty((len(rows), n_classes))
    _predict(*layers, n_hidden, n_classes, np.ascontiguousarray(scaled, np.float32), rows, features, result)
    return result


def scale(X: np.ndarray, centre: np.ndarray, factors: np.ndarray, limit: float, out: np.ndarray) -> None:
    """Write ``((X - centre) * factors).clip(-limit, limit)`` in one pass."""
    table, centre, factors = (np.ascontiguousarray(each, np.float64) for each in (X, centre, factors))
    _scale(table, centre, factors, limit, out)


_TABLE, _ROW = (types.Array(types.float64, ndim, "C", readonly=True) for ndim in (2, 1))


@cached_kernel([(_TABLE, _ROW, _ROW, types.float64, types.float32[:, ::1])], no_cfunc_wrapper=True)
def _scale(X: np.ndarray, centre: np.ndarray, factors: np.ndarray, limit: float, out: np.ndarray) -> None:
    for row in range(X.shape[0]):
        for column in range(X.shape[1]):
            out[row, column] = min(max((X[row, column] - centre[column]) * factors[column], -limit), limit)


@cached_kernel([(*NETWORK, *SELECTION, types.float64[:, ::1])], error_model="numpy", no_cfunc_wrapper=True)
def _predict(
    first: np.ndarray,
    second: np.ndarray,
    n_hidden: int,
    n_classes: int,
    scaled: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Fill in each row's class probabilities."""
    one = ZERO + 1
    inputs = vectors(one, len(first))
    work = allocate(one, n_hidden, n_classes, first, second)
    odds = work.output_sums
    for start in range(0, len(rows), LANES):
        gather(scaled, rows[start:], features, inputs, ZERO)
        forward(inputs, ZERO, one, first, second, work)
        exponentiate(odds, ZERO, n_classes)
        for lane in range(min(LANES, len(rows) - start)):
            # Normalised in float64, so that rows sum to 1 as closely as scikit-learn's metrics expect.
            normaliser = 0.0
            for label in range(n_classes):
                normaliser += odds[0, label, lane]
            for label in range(n_classes):
                probabilities[start + lane, label] = odds[0, label, lane] / normaliser
