"""Decision trees in one flat array, and extremely randomised trees for any number of classes.

scikit-learn's trees store every class in every node, which takes gigabytes at a thousand classes. Here a leaf
lists only the classes that it holds.
"""

import math
from dataclasses import dataclass

import numpy as np

from dgse.learners.blend.forest import CHANCE_GAIN, gather, partition, uniform
from dgse.learners.experts.rows import LabelledRows
from dgse.support.compiling import cached_kernel

# A split sends rows above `value` to the node after `link`, and the others to `link`. A leaf has a negative
# `feature`: it adds `value` to the class `~feature`, and `link` leads to its next class, or is 0.
NODE = np.dtype([("value", np.float32), ("feature", np.int32), ("link", np.uint32)])


@dataclass(frozen=True, eq=False)
class TreeSum:
    """Trees whose leaves add to the scores of classes. Links count from their own tree's root."""

    nodes: np.ndarray
    roots: np.ndarray
    n_classes: int

    def totals(self, X: np.ndarray) -> np.ndarray:
        """What all trees add up to, of shape (n_rows, n_classes), for C-ordered float32 rows."""
        totals = np.zeros((len(X), self.n_classes))
        _add_leaves(self.nodes, self.roots, X, totals)
        return totals


def grow_extra_trees(
    rows: LabelledRows, n_trees: int, generator: np.random.Generator, largest_leaf: int = 1
) -> tuple[TreeSum, np.ndarray]:
    """Trees whose leaves hold shares of 1, and each feature's gain beyond chance.

    A node of several classes is split if it has more than `largest_leaf` rows.
    """
    X, targets, weights, n_classes = rows.X, rows.targets, rows.weights, rows.n_classes
    columns = np.array(X.T, order="C")
    n_candidates = math.ceil(2 * math.sqrt(X.shape[1]))
    seeds = generator.integers(2**63, size=n_trees, dtype=np.uint64)
    relevance = np.zeros(X.shape[1])
    nodes, roots = np.empty(2 * len(X) * n_trees, NODE), np.empty(n_trees, np.intp)
    size = _grow_all(
        columns,
        targets.astype(np.uint32),
        weights,
        n_classes,
        n_candidates,
        largest_leaf,
        seeds,
        nodes,
        roots,
        relevance,
    )
    # Copied as bytes, because NumPy is slow to copy records.
    return TreeSum(nodes[:size].view(np.uint8).copy().view(NODE), roots, n_classes), relevance


@cached_kernel()
def _add_leaves(nodes: np.ndarray, roots: np.ndarray, X: np.ndarray, totals: np.ndarray) -> None:
    for root in roots:
        tree = nodes[root:]
        for row in range(len(X)):
            node = tree[0]
            while node.feature >= 0:
                node = tree[np.uintp(node.link + (X[row, np.uintp(node.feature)] > node.value))]
            totals[row, ~node.feature] += node.value
            while node.link:
                node = tree[node.link]
                totals[row, ~node.feature] += node.value


@cached_kernel()
def _grow_all(
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_candidates: int,
    largest_leaf: int,
    seeds: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    relevance: np.ndarray,
) -> int:
    size = 0
    for index, seed in enumerate(seeds):
        roots[index] = size
        size += _grow(
            columns, targets, weights, n_classes, n_candidates, largest_leaf, seed, nodes[size:], relevance
        )
    return size


@cached_kernel(error_model="numpy")
def _grow(
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_candidates: int,
    largest_leaf: int,
    seed: np.uint64,
    tree: np.ndarray,
    relevance: np.ndarray,
) -> int:
    """Grow ``tree`` depth first, add its gains to ``relevance``, and return its number of nodes."""
    n_features, n_rows = columns.shape
    state = np.full(1, seed, np.uint64)
    features = np.arange(n_features)
    # Each node numbers its own classes, so its work does not grow with the classes that it lacks.
    slot_of, present = np.full(n_classes, -1), np.empty(n_classes, np.int32)
    masses, left_masses = np.empty(n_classes), np.empty(n_classes)
    all_rows = np.arange(n_rows, dtype=np.uint32)
    values, row_weights, slots = np.empty(n_rows, np.float32), np.empty(n_rows), np.empty(n_rows, np.uint32)
    pending, size = [(0, 0, n_rows)], 1
    while pending:
        index, start, stop = pending.pop()
        node, rows = tree[index], all_rows[start:stop]
        n_present = 0
        for position, row in enumerate(rows):
            if slot_of[targets[row]] < 0:
                slot_of[targets[row]], present[n_present], masses[n_present] = n_present, targets[row], 0
                n_present += 1
            slots[position], row_weights[position] = slot_of[targets[row]], weights[row]
            masses[slots[position]] += weights[row]
        total = 0.0
        for slot in range(n_present):
            slot_of[present[slot]] = -1
            total += masses[slot]

        best_gain, n_tried = -1.0, 0
        for drawn in range(n_features if n_present > 1 and len(rows) > largest_leaf else 0):
            other = drawn + int(uniform(state) * (n_features - drawn))
            features[drawn], features[other] = features[other], features[drawn]
            low, high = gather(columns[features[drawn]], rows, values)
            if low == high:
                continue
            cut = np.float32(low + (high - low) * uniform(state))
            if not low <= cut < high:  # by rounding
                cut = np.float32(low)
            left_masses[:n_present] = left = 0.0
            for position in range(len(rows)):
                mass = row_weights[position] * (values[position] <= cut)
                left_masses[slots[position]] += mass
                left += mass
            # Half the fall in Gini impurity, as for two classes.
            squares = 0.0
            for slot in range(n_present):
                squares += (left_masses[slot] - left * masses[slot] / total) ** 2
            gain = squares / 2 * total / (left * (total - left))
            if gain > best_gain:
                best_gain, node.value, node.feature = gain, cut, features[drawn]
            n_tried += 1
            if n_tried == n_candidates:
                break

        if best_gain >= 0:
            relevance[node.feature] += max(best_gain - CHANCE_GAIN, 0)
            middle = start + partition(columns[node.feature], node.value, rows)
            node.link = size
            pending.append((size + 1, middle, stop))
            pending.append((size, start, middle))
            size += 2
            continue
        for slot in range(n_present):
            node.value, node.feature, node.link = masses[slot] / total, ~present[slot], 0
            if slot + 1 < n_present:
                node.link = size
                node = tree[size]
                size += 1
    return size
