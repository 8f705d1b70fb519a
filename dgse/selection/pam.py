"""Partitioning Around Medoids, compiled, on a symmetric distance matrix.

BUILD and SWAP are Kaufman and Rousseeuw's. Pricing the removal of all k medoids in one pass over a
candidate's distances, and taking each improving swap at once, are Schubert and Rousseeuw's FasterPAM.
"""

import math
from collections.abc import Sequence

import numpy as np

from dgse.support.compiling import cached_kernel

# A swap must lower the total deviation by more than this share, which rounding cannot.
MIN_IMPROVEMENT = 1e-13


def build(distances: np.ndarray, k: int, start: Sequence[int] = ()) -> np.ndarray:
    """Add to the medoids in `start` until there are k, each lowering the total deviation most."""
    given = list(start) or [distances.sum(axis=1, dtype=np.float64).argmin()]
    medoids, gains = np.empty(k, np.int64), np.full(len(distances), np.inf)
    medoids[: len(given)], gains[given] = given, -1.0
    _add_medoids(distances, medoids[len(given) - 1 :], distances[given].min(axis=0), gains)
    return medoids


@cached_kernel()
def _add_medoids(distances: np.ndarray, medoids: np.ndarray, nearest: np.ndarray, gains: np.ndarray) -> None:
    # A point's gain only shrinks as medoids are added, so its last gain is an upper bound, and few
    # points need pricing again. Ties go to the last point, as in scikit-learn-extra.
    for slot in range(1, len(medoids)):
        gains[medoids[slot - 1]] = -1.0
        best = 0
        for point in range(len(gains)):
            if gains[point] >= gains[best]:
                best = point
        gains[best] = _gain(distances[best], nearest)
        for point in range(len(gains)):
            if _beats(gains, point, best):
                gains[point] = _gain(distances[point], nearest)
                if _beats(gains, point, best):
                    best = point
        medoids[slot] = best
        for point in range(len(gains)):
            nearest[point] = min(nearest[point], distances[best, point])


@cached_kernel(inline="always")
def _beats(gains: np.ndarray, point: int, other: int) -> bool:
    return gains[point] > gains[other] or (gains[point] == gains[other] and point > other)


@cached_kernel(fastmath={"reassoc"})
def _gain(row: np.ndarray, nearest: np.ndarray) -> np.floating:
    gain = np.float64(0)
    for point in range(len(row)):
        saving = np.float64(nearest[point]) - np.float64(row[point])
        gain += saving if saving > 0 else 0.0
    return gain


def swap(distances: np.ndarray, start: np.ndarray, *, eager: bool) -> np.ndarray:
    """Exchange medoids for other points until no single exchange lowers the total deviation.

    Eager, it takes each improving swap as it is found (FasterPAM). Otherwise it takes the best of all
    swaps each time (textbook PAM).
    """
    medoids = start.astype(np.int64)
    # For each point, the slots in `medoids` of its nearest and second-nearest, and the distances to them.
    slots = np.full((2, len(distances)), -1, np.int64)
    gaps = np.full((2, len(distances)), np.inf, distances.dtype)
    _swap(distances, medoids, np.isin(np.arange(len(distances)), medoids), slots, gaps, eager)
    return medoids


@cached_kernel()
def _swap(
    distances: np.ndarray,
    medoids: np.ndarray,
    is_medoid: np.ndarray,
    slots: np.ndarray,
    gaps: np.ndarray,
    eager: bool,
) -> None:
    n, k = len(distances), len(medoids)
    for slot in range(k):
        row = distances[medoids[slot]]
        for point in range(n):
            _offer(slots, gaps, point, slot, row[point])
    fallback, removal, change = np.empty(n, distances.dtype), np.empty(k), np.empty(k)
    total = _price_removals(slots, gaps, fallback, removal)

    candidate, unvisited = 0, n
    best_change, best_slot, best_point = 0.0, -1, -1
    while unvisited and total > 0:
        if not is_medoid[candidate]:
            slot, price = _price_swap(distances[candidate], slots[0], gaps[0], fallback, removal, change)
            if price < best_change:
                best_change, best_slot, best_point = price, slot, candidate
        candidate = candidate + 1 if candidate + 1 < n else 0
        unvisited -= 1
        if best_slot >= 0 and (eager or not unvisited):
            if _total_after(distances[best_point], best_slot, slots, gaps) < total * (1 - MIN_IMPROVEMENT):
                is_medoid[medoids[best_slot]], is_medoid[best_point] = False, True
                medoids[best_slot] = best_point
                _reassign(distances, medoids, best_slot, slots, gaps)
                total = _price_removals(slots, gaps, fallback, removal)
                unvisited = n
            best_change, best_slot = 0.0, -1


@cached_kernel(inline="always")
def _offer(slots: np.ndarray, gaps: np.ndarray, point: int, slot: int, distance: float) -> None:
    """Record a medoid as a point's nearest or second-nearest, if it is."""
    if distance < gaps[1, point]:
        if distance < gaps[0, point]:
            slots[1, point], gaps[1, point] = slots[0, point], gaps[0, point]
            slots[0, point], gaps[0, point] = slot, distance
        else:
            slots[1, point], gaps[1, point] = slot, distance


@cached_kernel()
def _reassign(
    distances: np.ndarray, medoids: np.ndarray, changed: int, slots: np.ndarray, gaps: np.ndarray
) -> None:
    row = distances[medoids[changed]]
    for point in range(len(row)):
        if slots[0, point] == changed or slots[1, point] == changed:
            gaps[0, point] = gaps[1, point] = np.inf
            for slot in range(len(medoids)):
                _offer(slots, gaps, point, slot, distances[medoids[slot], point])
        else:
            _offer(slots, gaps, point, changed, row[point])


@cached_kernel()
def _price_removals(slots: np.ndarray, gaps: np.ndarray, fallback: np.ndarray, removal: np.ndarray) -> float:
    """Fill in each point's cost without its medoid and each medoid's cost of removal; return the total."""
    total = 0.0
    for point in range(len(fallback)):
        total += gaps[0, point]
    # No improving swap leaves a point farther than the whole total from its medoid. Capping there keeps
    # a remote second medoid (or none, for k = 1) from drowning the small terms in rounding.
    cap = math.ldexp(1.0, math.frexp(total)[1])
    removal[:] = 0
    for point in range(len(fallback)):
        fallback[point] = min(gaps[1, point], cap)
        removal[slots[0, point]] += np.float64(fallback[point]) - np.float64(gaps[0, point])
    return total


@cached_kernel()
def _price_swap(
    row: np.ndarray,
    owner: np.ndarray,
    nearest: np.ndarray,
    fallback: np.ndarray,
    removal: np.ndarray,
    change: np.ndarray,
) -> tuple[int, float]:
    """The best medoid to give up for the point with distances `row`, and the change in the total."""
    for slot in range(len(change)):
        change[slot] = removal[slot]
    shared = np.float64(0)
    for point in range(len(row)):
        if row[point] < fallback[point]:
            distance, current = np.float64(row[point]), np.float64(nearest[point])
            if distance < current:
                shared += distance - current
            change[owner[point]] += max(distance, current) - fallback[point]
    best = 0
    for slot in range(1, len(change)):
        if change[slot] < change[best]:
            best = slot
    return best, change[best] + shared


@cached_kernel()
def _total_after(row: np.ndarray, removed: int, slots: np.ndarray, gaps: np.ndarray) -> float:
    """The total after a swap, summed as `_price_removals` sums it, so that the search cannot cycle."""
    total = 0.0
    for point in range(len(row)):
        total += min(row[point], gaps[1 if slots[0, point] == removed else 0, point])
    return total


def assign(distances: np.ndarray, medoids: np.ndarray) -> tuple[np.ndarray, float]:
    """Each point's nearest medoid (a medoid's is itself, even among duplicates) and the total deviation."""
    labels = np.zeros(len(distances), np.int64)
    nearest = np.full(len(distances), np.inf)
    for slot, medoid in enumerate(medoids):
        labels[distances[medoid] < nearest] = slot
        np.minimum(nearest, distances[medoid], out=nearest)
    labels[medoids] = np.arange(len(medoids))
    return labels, float(nearest.sum())


def first_copies(distances: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Replace each medoid by its leftmost duplicate that is free, so "x" is kept and not "copy of x"."""
    taken = np.zeros(len(distances), dtype=bool)
    for medoid in np.sort(medoids):
        taken[np.argmax((distances[medoid] == 0) & ~taken)] = True
    return np.flatnonzero(taken)
