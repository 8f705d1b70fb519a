"""The compiled functions that Python calls, compiled at first use and cached on disk."""

import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numba import types

from dgse.learners.mlp.kernel import columns
from dgse.learners.mlp.kernel.lbfgs import POSITION, allocate_points, minimise
from dgse.learners.mlp.kernel.network import BLOCK, Problem, allocate, exponentiate, forward, gather, layers
from dgse.learners.mlp.kernel.simd import LANES, ZERO, compiled, vectors
from dgse.support.compiling import cached_kernel

# Writable arrays are accepted as read-only ones, so one compilation serves both.
_TABLE = types.Array(types.float32, 2, "C", readonly=True)
_INDICES = types.Array(types.uintp, 1, "C", readonly=True)
_NUMBERS = types.Array(types.float64, 1, "C", readonly=True)
_RAW_TABLE = types.Array(types.float64, 2, "C", readonly=True)
_COLUMNS = types.Array(types.intp, 1, "C", readonly=True)
_RESULTS = types.float64[::1]
_LAYER = _SCALED = types.float32[:, ::1]
_NETWORK = (_LAYER, _LAYER, types.intp, types.intp)
_SELECTION = (_TABLE, _INDICES, _INDICES)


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
                self._compiled = self._compile()
            return self._compiled

    def _compile(self) -> Callable:
        # numba names a cache file after the function, and watches only the file that defines it.
        self._function.__qualname__ = f"{self._function.__name__}_{_source_digest()}"
        jit = cached_kernel([self._argument_types], error_model="numpy", no_cfunc_wrapper=True)
        return jit(self._function)


def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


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


widen = _Kernel(columns.widen, _RAW_TABLE, _RESULTS, _RESULTS)
summarise = _Kernel(columns.summarise, _RAW_TABLE, _NUMBERS, _NUMBERS, _RESULTS, types.float64[:, ::1])
scale = _Kernel(columns.scale, _RAW_TABLE, _NUMBERS, _NUMBERS, types.float64, _SCALED)
rank = _Kernel(columns.rank, _RAW_TABLE, _COLUMNS, _RAW_TABLE, _SCALED)
train = _Kernel(_train, *_NETWORK, *_SELECTION, _INDICES, _NUMBERS, types.float64, types.intp, types.float64)
predict = _Kernel(_predict, *_NETWORK, *_SELECTION, types.float64[:, ::1])
