"""Compiled loops behind the feature distances. A feature is a contiguous row of `columns`."""

import math

import numpy as np

from dgse.support.compiling import cached_kernel

# Reordering a sum lets it use vector instructions. Loops whose order matters go without.
_SUMS = {"reassoc", "contract"}

# A squared distance below this share of the columns' variances has lost six digits to
# cancellation in the matrix product, and is measured again directly.
_CANCELLED = 1e-6

# Standardised columns closer than this per row differ only by rounding, as x and 3x + 1 do.
_SAME = 1e-12


@cached_kernel()
def standardize_in_place(columns: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Give each varying column mean 0 and variance 1, and return its (origin, shift, deviation).

    The mean is origin + shift. Apart, they keep the digits that a large offset would swallow.
    """
    moments = np.empty((3, len(columns)))
    for feature in range(len(columns)):
        column = columns[feature]
        # A power of two rescales without rounding, so that squares neither overflow nor vanish.
        scale = math.ldexp(1.0, min(-math.frexp(magnitudes[feature])[1], 1000))
        moments[0, feature] = column[0]
        origin = column[0] * scale
        for row in range(len(column)):
            column[row] = column[row] * scale - origin
        shift = _mean(column)
        for row in range(len(column)):
            column[row] -= shift
        deviation = math.sqrt(_mean_square(column))
        inverse = 1 / deviation if deviation else 0.0  # a column can underflow beside a vast one
        for row in range(len(column)):
            column[row] *= inverse
        moments[1, feature] = shift / scale
        moments[2, feature] = deviation / scale
    return moments


@cached_kernel(fastmath=_SUMS)
def _mean(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total / len(values)


@cached_kernel(fastmath=_SUMS)
def _mean_square(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index] * values[index]
    return total / len(values)


@cached_kernel()
def _mean_square_gap(first: np.ndarray, second: np.ndarray, sign: float, scale: float) -> float:
    gaps = np.empty(len(first))
    for row in range(len(first)):  # kept out of the sum, where reordering could scale before subtracting
        gaps[row] = (first[row] - sign * second[row]) * scale
    return _mean_square(gaps)


@cached_kernel()
def standardized_tile(products: np.ndarray, left: np.ndarray, right: np.ndarray, correlation: bool) -> None:
    """Turn standardised columns' dot products into Euclidean distances, or 1 - |r|, in place."""
    n_rows = left.shape[1]
    per_row = 1 / n_rows
    for i in range(len(left)):
        for j in range(len(right)):
            r = products[i, j] * per_row
            sign = -1.0 if correlation and r < 0 else 1.0
            gap = 2 - 2 * sign * r
            if gap < 2 * _CANCELLED:
                gap = _mean_square_gap(left[i], right[j], sign, 1.0)
                if gap < _SAME**2:
                    gap = 0.0
            products[i, j] = gap / 2 if correlation else math.sqrt(gap * n_rows)


@cached_kernel()
def unscaled_tile(
    products: np.ndarray, columns: np.ndarray, moments: np.ndarray, top: int, side: int
) -> None:
    """Turn standardised columns' dot products into the original `columns`' distances, in place.

    The mean squared gap between two columns is (m1 - m2)² + s1² + s2² - 2 s1 s2 r.
    """
    n_rows = columns.shape[1]
    origin, shift, deviation = moments[0], moments[1], moments[2]
    for i in range(top, top + products.shape[0]):
        for j in range(side, side + products.shape[1]):
            offset = (origin[i] - origin[j]) + (shift[i] - shift[j])
            size = max(abs(offset), deviation[i], deviation[j], 1e-300)
            scale = 1 / size
            first, second = deviation[i] * scale, deviation[j] * scale
            r = products[i - top, j - side] / n_rows
            gap = (offset * scale) ** 2 + first**2 + second**2 - 2 * first * second * r
            if gap < 2 * _CANCELLED:
                gap = _mean_square_gap(columns[i], columns[j], 1.0, scale)
            products[i - top, j - side] = size * math.sqrt(gap * n_rows)


@cached_kernel()
def manhattan_tile(left: np.ndarray, right: np.ndarray, standardized: bool, diagonal: bool) -> np.ndarray:
    """Manhattan distances between the columns of `left` and those of `right`.

    Of a tile on the diagonal, only the upper triangle is filled.
    """
    tile = np.empty((len(left), len(right)))
    same = _SAME * left.shape[1] if standardized else 0.0
    for start in range(0, len(left), 8):  # eight columns stay in cache while `right` streams past
        for j in range(start if diagonal else 0, len(right)):
            for i in range(start, min(start + 8, len(left))):
                distance = _absolute_gap(left[i], right[j])
                tile[i, j] = distance if distance > same else 0.0
    return tile


@cached_kernel(fastmath=_SUMS)
def _absolute_gap(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for row in range(len(first)):
        total += abs(first[row] - second[row])
    return total


@cached_kernel()
def store_tile(distances: np.ndarray, tile: np.ndarray, top: int, side: int) -> None:
    """Write a tile's part above the diagonal, and its mirror image, rounded to 32 significant bits.

    With 21 bits to spare, the solvers' sums are exact. Tied swaps then come out as ties, whatever
    the order of summation, and both solvers break them alike.
    """
    height, width = tile.shape
    diagonal = top == side
    for i in range(height):
        first = i if diagonal else 0
        values, stored = tile[i, first:], distances[top + i, side + first :]
        for j in range(width - first):
            split = values[j] * (2.0**21 + 1)
            values[j] = split - (split - values[j])
            stored[j] = values[j]
    for j in range(width):
        mirrored = distances[side + j, top:]
        for i in range(j if diagonal else height):
            mirrored[i] = tile[i, j]
