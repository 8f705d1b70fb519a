"""The network's layers as the kernels hold them, and its forward pass.

A layer is a matrix of inputs by units, padded with zeros as `products` asks. Its first input is the
constant 1, so row 0 holds the intercepts. Padding gets no gradient and stays zero.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from dgse.runtime.simd.elementary import exp, tanh
from dgse.runtime.simd.products import PANEL, multiply
from dgse.runtime.simd.vector import (
    LANES,
    Vector,
    broadcast,
    compiled,
    inlined,
    load,
    maximum,
    merged,
    store,
    vectors,
)

# Writable arrays are accepted as read-only ones, so one compilation serves both.
INDICES = types.Array(types.uintp, 1, "C", readonly=True)
# The types of the arguments that kernels start with: both layers and their sizes; a table, rows and features.
NETWORK = (types.float32[:, ::1], types.float32[:, ::1], types.intp, types.intp)
SELECTION = (types.Array(types.float32, 2, "C", readonly=True), INDICES, INDICES)

_STRIP = 32
# A class is never less likely than exp(-40) times the best, which keeps errors clear of denormal numbers.
_LOWEST_LOGIT = -40.0


class Activations(NamedTuple):
    """Working memory for some tiles. Sums are overwritten by the loss's derivatives with respect to them."""

    n_hidden: int
    n_classes: int
    hidden_sums: np.ndarray
    hidden: np.ndarray
    output_sums: np.ndarray


def positions(chosen: np.ndarray | None, length: int) -> np.ndarray:
    """Indices that are certain to be in range, as the kernels do not check them."""
    everything = np.arange(length, dtype=np.uintp)
    return everything if chosen is None else everything[chosen]


def blank_layers(n_features: int, n_hidden: int, n_classes: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Both padded layers, and the views of them that hold the intercepts and then the weights."""
    layers, views = [], []
    for height, n_units in (1 + n_features, n_hidden), (1 + n_hidden, n_classes):
        layers.append(np.zeros((height + height % 2, n_units + -n_units % PANEL), dtype=np.float32))
        views.append(layers[-1][:height, :n_units])
    if n_classes == 2:
        views[1] = views[1][:, 1:]
    return layers, views


@compiled
def allocate(
    n_tiles: int, n_hidden: int, n_classes: int, first: np.ndarray, second: np.ndarray
) -> Activations:
    hidden = vectors(n_tiles, second.shape[0])
    for slot in range(n_tiles):
        store(hidden, slot, 0, broadcast(1.0))
    return Activations(
        n_hidden, n_classes, vectors(n_tiles, first.shape[1]), hidden, vectors(n_tiles, second.shape[1])
    )


@compiled
def gather(scaled: np.ndarray, rows: np.ndarray, features: np.ndarray, inputs: np.ndarray, tile: int) -> None:
    """Fill a tile from the first `LANES` of ``rows``."""
    store(inputs, tile, 0, broadcast(1.0))
    # A strip of columns at a time, so that what is being written stays in the cache.
    for start in range(0, len(features), _STRIP):
        strip, into = features[start : start + _STRIP], inputs[tile, start + 1 :]
        for lane in range(min(LANES, len(rows))):
            row = rows[lane]
            for column in range(len(strip)):
                into[column, lane] = scaled[row, strip[column]]


@merged
def forward(
    inputs: np.ndarray, start: int, count: int, first: np.ndarray, second: np.ndarray, work: Activations
) -> None:
    """Compute the hidden units and the logits of ``count`` tiles."""
    n_hidden, _, hidden_sums, hidden, output_sums = work
    for slot in range(count):
        multiply(inputs, start + slot, first, hidden_sums, slot)
        for unit in range(n_hidden):
            store(hidden, slot, unit + 1, tanh(load(hidden_sums, slot, unit)))
        multiply(hidden, slot, second, output_sums, slot)


@inlined
def exponentiate(logits: np.ndarray, slot: int, n_classes: int) -> tuple[Vector, Vector]:
    """Replace logits by ``exp(logit - highest)``; return the highest logit and the sum of the results."""
    highest = load(logits, slot, 0)
    for label in range(1, n_classes):
        highest = maximum(highest, load(logits, slot, label))
    normaliser = broadcast(0.0)
    for label in range(n_classes):
        odds = exp(maximum(load(logits, slot, label) - highest, _LOWEST_LOGIT))
        store(logits, slot, label, odds)
        normaliser = normaliser + odds
    return highest, normaliser
