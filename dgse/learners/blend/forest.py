"""Extremely randomised trees (Geurts, Ernst and Wehenkel) for two classes, compiled.

A subclass ensemble grows thousands of small trees, and scikit-learn's cost for each one exceeds the growing.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from dgse.support.compiling import cached_kernel

N_TREES = 25
# About what the best of a few random cuts gains on labels that are pure noise.
CHANCE_GAIN = 0.75

# A leaf has no child, and its value is its share of class 1. A split's value is its threshold, and its
# second child follows the first.
_NODE = np.dtype([("value", np.float64), ("feature", np.uint32), ("child", np.uint32)])


@dataclass(frozen=True, eq=False)
class Forest:
    """Fully grown trees, stored end to end."""

    nodes: np.ndarray
    roots: np.ndarray
    relevance: np.ndarray  # for each feature, what its splits gained beyond chance

    @classmethod
    def fit(
        cls, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> Self:
        """Grow the trees on finite float64 features, targets of 0 and 1, and weights around 1."""
        columns = np.array(X.T, order="C")
        masses = np.array([weights * (targets == 0), weights * (targets == 1)])
        n_candidates = math.ceil(2 * math.sqrt(X.shape[1]))
        relevance = np.zeros(X.shape[1])
        space = np.empty(2 * len(X), _NODE)
        # Joined as bytes, because NumPy is slow to copy and concatenate records.
        trees = [
            space[: _grow(columns, masses, n_candidates, seed, space, relevance)].tobytes()
            for seed in generator.integers(2**63, size=N_TREES, dtype=np.uint64)
        ]
        roots = np.cumsum([0] + [len(tree) // _NODE.itemsize for tree in trees[:-1]])
        return cls(np.frombuffer(bytearray().join(trees), _NODE), roots, relevance)

    def vote(self, X: np.ndarray) -> np.ndarray:
        """The share of the trees that give each row class 1."""
        return _vote(self.nodes, self.roots, X) / len(self.roots)


@cached_kernel()
def uniform(state: np.ndarray) -> float:
    """A number in [0, 1) from Knuth's 64-bit congruential generator, whose high bits are sound."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(11)) * 2.0**-53


@cached_kernel(fastmath={"reassoc", "nnan", "nsz"})
def gather(source: np.ndarray, rows: np.ndarray, into: np.ndarray) -> tuple[float, float]:
    """Copy ``source[rows]``, and return its least and greatest values."""
    low = high = source[rows[0]]
    for position in range(len(rows)):
        value = into[position] = source[rows[position]]
        low, high = min(low, value), max(high, value)
    return low, high


@cached_kernel(fastmath={"reassoc", "nsz"})
def _masses_up_to(cut: float, values: np.ndarray, masses: np.ndarray, count: int) -> tuple[float, float]:
    first = second = 0.0
    for position in range(count):
        below = np.float64(values[position] <= cut)
        first += masses[0, position] * below
        second += masses[1, position] * below
    return first, second


@cached_kernel()
def partition(column: np.ndarray, cut: float, rows: np.ndarray) -> int:
    """Move the rows at or below the cut to the front, and count them."""
    count = 0
    for position in range(len(rows)):
        row = rows[position]
        rows[position], rows[count] = rows[count], row
        count += column[row] <= cut
    return count


@cached_kernel(error_model="numpy")
def _grow(
    columns: np.ndarray,
    masses: np.ndarray,
    n_candidates: int,
    seed: np.uint64,
    tree: np.ndarray,
    relevance: np.ndarray,
) -> int:
    """Grow ``tree`` breadth first, add its gains to ``relevance``, and return its number of nodes."""
    n_features, n_rows = columns.shape
    state = np.full(1, seed, np.uint64)
    features = np.arange(n_features)
    all_rows = np.arange(n_rows, dtype=np.uint32)
    values, node_masses = np.empty(n_rows), np.empty((2, n_rows))
    starts, stops = np.empty(len(tree), np.intp), np.empty(len(tree), np.intp)
    starts[0], stops[0] = 0, n_rows
    index, size = 0, 1
    while index < size:
        node, start, stop = tree[index], starts[index], stops[index]
        index += 1
        rows = all_rows[start:stop]
        first = second = 0.0
        for position in range(len(rows)):
            node_masses[0, position] = masses[0, rows[position]]
            node_masses[1, position] = masses[1, rows[position]]
            first += node_masses[0, position]
            second += node_masses[1, position]
        total = first + second
        node.value, node.feature, node.child = second / total, 0, 0
        if first == 0 or second == 0:
            continue

        best_gain, n_tried = -1.0, 0
        for drawn in range(n_features):
            other = drawn + int(uniform(state) * (n_features - drawn))
            features[drawn], features[other] = features[other], features[drawn]
            low, high = gather(columns[features[drawn]], rows, values)
            if low == high:
                continue
            share = uniform(state)
            cut = low * (1 - share) + high * share
            if not low <= cut < high:  # by rounding
                cut = low
            left_first, left_second = _masses_up_to(cut, values, node_masses, len(rows))
            left = left_first + left_second
            # The fall in the labels' sum of squares, which is half the fall in Gini impurity.
            excess = left_second - left * second / total
            gain = excess**2 * total / (left * (total - left))
            if gain > best_gain:
                best_gain, node.value, node.feature = gain, cut, features[drawn]
            n_tried += 1
            if n_tried == n_candidates:
                break
        if best_gain >= 0:
            relevance[node.feature] += max(best_gain - CHANCE_GAIN, 0)
            middle = start + partition(columns[node.feature], node.value, rows)
            node.child = size
            starts[size], stops[size], starts[size + 1], stops[size + 1] = start, middle, middle, stop
            size += 2
    return size


@cached_kernel()
def _vote(nodes: np.ndarray, roots: np.ndarray, X: np.ndarray) -> np.ndarray:
    votes = np.zeros(len(X))
    for root in roots:
        tree = nodes[root:]
        for row in range(len(X)):
            node = tree[0]
            while node.child:
                node = tree[np.uintp(node.child + (X[row, node.feature] > node.value))]
            votes[row] += node.value
    return votes
