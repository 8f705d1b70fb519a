"""Measure the columns of a table."""

import numpy as np

from dgse.runtime.simd.vector import compiled

_CORE_SHARE = 0.4


def widen(table: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Move each column's bounds out to cover the table."""
    last = table.shape[0] - 1
    # Four rows at a time, since writing the bounds costs more than comparing with them.
    for row in range(0, last + 1, 4):
        a, b = table[row], table[min(row + 1, last)]
        c, d = table[min(row + 2, last)], table[min(row + 3, last)]
        for column in range(table.shape[1]):
            low[column] = min(low[column], min(a[column], b[column]), min(c[column], d[column]))
            high[column] = max(high[column], max(a[column], b[column]), max(c[column], d[column]))


def summarise(
    samples: np.ndarray, low: np.ndarray, high: np.ndarray, cores: np.ndarray, knots: np.ndarray
) -> None:
    """Fill in the half-width of each feature's core and, if ``knots`` has rows, its distinct quantiles.

    A row of ``samples`` holds sorted values of one feature, whose bounds are ``low`` and ``high``. The core
    is the narrowest run of two or more distinct values that has 40% of their mass; 0 if there is none.
    """
    values, masses = np.empty(samples.shape[1]), np.empty(samples.shape[1] + 1)
    for feature in range(len(samples)):
        n_values = _accumulate(samples[feature], values, masses)
        total, narrowest, last = masses[n_values], np.inf, 0
        for first in range(n_values - 1):
            last = max(last, first + 1)
            while last < n_values and masses[last + 1] - masses[first] < _CORE_SHARE * total:
                last += 1
            if last < n_values:
                narrowest = min(narrowest, values[last] / 2 - values[first] / 2)
        cores[feature] = narrowest if n_values > 1 else 0.0
        if len(knots):
            _place_knots(values, masses[: n_values + 1], low[feature], high[feature], knots[feature])


@compiled
def _accumulate(sample: np.ndarray, values: np.ndarray, masses: np.ndarray) -> int:
    """Fill in the distinct values, and the mass before each and after the last; return their number.

    A value's mass is the square root of its count. By plain counts, a code for "missing" that fills most of
    a column would be its core. Without counts, a few stray numbers would outweigh a column's 0 and 1.
    """
    n_values, start, masses[0] = 0, 0, 0.0
    for stop in range(1, len(sample) + 1):
        if stop == len(sample) or sample[stop] != sample[start]:
            values[n_values] = sample[start]
            masses[n_values + 1] = masses[n_values] + np.sqrt(stop - start)
            n_values, start = n_values + 1, stop
    return n_values


@compiled
def _place_knots(values: np.ndarray, masses: np.ndarray, low: float, high: float, knots: np.ndarray) -> None:
    n_steps, last, position = len(knots) - 1, 0, 0
    knots[0] = low
    for step in range(1, n_steps + 1):
        knots[step] = np.inf
        while step < n_steps and masses[position + 1] < masses[-1] * step / n_steps:
            position += 1
        knot = values[position] if step < n_steps else high
        if knot > knots[last]:
            last += 1
            knots[last] = knot
