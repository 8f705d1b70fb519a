"""The compiled functions that Python calls, compiled at first use and cached on disk."""

import threading
from collections.abc import Callable

import numpy as np
from numba import types

from dgse.learners.mlp.kernel import columns
from dgse.learners.mlp.kernel.lbfgs import POSITION, allocate_points, minimise
from dgse.learners.mlp.kernel.network import BLOCK, Problem, layers
from dgse.runtime.simd.forward import INDICES, NETWORK, SELECTION, allocate, gather
from dgse.runtime.simd.vector import LANES, ZERO, compiled, vectors
from dgse.support.compiling import cached_kernel

_NUMBERS = types.Array(types.float64, 1, "C", readonly=True)
_RAW_TABLE = types.Array(types.float64, 2, "C", readonly=True)
_RESULTS = types.float64[::1]


class _Kernel:
    """A function compiled once, for one signature, that runs without the GIL."""

    def __init__(self, function: Callable, *argument_types: types.Type) -> None:
        self._function = function
        self._argument_types = argument_types
        self._lock = threading.Lock()
        self._compiled: Callable | None = None

    def load(self) -> Callable:
        with self._lock:
            if self._compiled is None:
                jit = cached_kernel([self._argument_types], error_model="numpy", no_cfunc_wrapper=True)
                self._compiled = jit(self._function)
            return self._compiled


@compiled
def _copy(source: np.ndarray, into: np.ndarray) -> None:
    # Slice assignment would take seconds longer to compile.
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            into[row, column] = source[row, column]


def _train(
    first: np.ndarray,
    second: np.ndarray,
    n_hidden: int,
    n_classes: int,
    scaled: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    max_iter: int,
    tol: float,
) -> tuple[float, int]:
    """Train both layers in place; return the loss and the number of iterations."""
    n_tiles = -(-len(rows) // LANES)
    inputs, targets = vectors(n_tiles, len(first)), vectors(n_tiles, ZERO + 2)
    for tile in range(n_tiles):
        gather(scaled, rows[tile * LANES :], features, inputs, tile)
    total_weight = 0.0
    for row in range(len(rows)):  # Lanes past the last row keep the weight 0.
        targets[row // LANES, 0, row % LANES] = labels[row]
        targets[row // LANES, 1, row % LANES] = weights[row]
        total_weight += weights[row]

    work = allocate(min(BLOCK, n_tiles), n_hidden, n_classes, first, second)
    points = allocate_points(first.size + second.size)
    trained_first, trained_second = layers(points, POSITION, work, len(first))
    _copy(first, trained_first)
    _copy(second, trained_second)
    outcome = minimise(Problem(inputs, targets, total_weight, penalty, work), points, max_iter, tol)
    _copy(trained_first, first)
    _copy(trained_second, second)
    return outcome


widen = _Kernel(columns.widen, _RAW_TABLE, _RESULTS, _RESULTS)
summarise = _Kernel(columns.summarise, _RAW_TABLE, _NUMBERS, _NUMBERS, _RESULTS, types.float64[:, ::1])
train = _Kernel(_train, *NETWORK, *SELECTION, INDICES, _NUMBERS, types.float64, types.intp, types.float64)
