"""Matrix products over tiles.

A tile holds `LANES` data rows, one to a lane: ``tiles[t, f]`` is the vector of feature ``f`` for tile ``t``.
BLAS is slow on matrices only ten units wide. These loops keep the sums of a panel of five units in
registers, enough to hide the latency of a multiply-add. Callers pad units to a whole number of panels
and inputs to an even number, with zeros.
"""

import numpy as np

from dgse.runtime.simd.vector import (
    add_totals,
    broadcast,
    compiled,
    fma,
    inlined,
    load,
    prefetch,
    spread,
    store,
)

PANEL = 5
# A table larger than the cache would otherwise keep the products waiting for memory.
_TILES_AHEAD = 2


@inlined
def multiply(inputs: np.ndarray, tile: int, weights: np.ndarray, sums: np.ndarray, slot: int) -> None:
    """``sums[slot] = weights.T @ inputs[tile]``"""
    for unit in range(0, weights.shape[1], PANEL):
        s0 = s1 = s2 = s3 = s4 = broadcast(0.0)
        for source in range(weights.shape[0]):
            x = load(inputs, tile, source)
            prefetch(inputs, tile + _TILES_AHEAD, source)
            s0 = fma(x, spread(weights, source, unit), s0)
            s1 = fma(x, spread(weights, source, unit + 1), s1)
            s2 = fma(x, spread(weights, source, unit + 2), s2)
            s3 = fma(x, spread(weights, source, unit + 3), s3)
            s4 = fma(x, spread(weights, source, unit + 4), s4)
        store(sums, slot, unit, s0)
        store(sums, slot, unit + 1, s1)
        store(sums, slot, unit + 2, s2)
        store(sums, slot, unit + 3, s3)
        store(sums, slot, unit + 4, s4)


@compiled
def add_gradient(
    inputs: np.ndarray, first: int, count: int, errors: np.ndarray, gradient: np.ndarray
) -> None:
    """``gradient += inputs[first + slot] @ errors[slot].T`` for each of ``count`` slots."""
    for source in range(0, gradient.shape[0], 2):
        for unit in range(0, gradient.shape[1], PANEL):
            a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = broadcast(0.0)
            for slot in range(count):
                a, b = load(inputs, first + slot, source), load(inputs, first + slot, source + 1)
                error = load(errors, slot, unit)
                a0, b0 = fma(a, error, a0), fma(b, error, b0)
                error = load(errors, slot, unit + 1)
                a1, b1 = fma(a, error, a1), fma(b, error, b1)
                error = load(errors, slot, unit + 2)
                a2, b2 = fma(a, error, a2), fma(b, error, b2)
                error = load(errors, slot, unit + 3)
                a3, b3 = fma(a, error, a3), fma(b, error, b3)
                error = load(errors, slot, unit + 4)
                a4, b4 = fma(a, error, a4), fma(b, error, b4)
            add_totals(gradient, source, unit, (a0, a1, a2, a3, a4))
            add_totals(gradient, source + 1, unit, (b0, b1, b2, b3, b4))
