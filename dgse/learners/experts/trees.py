"""Extremely randomised trees (Geurts, Ernst and Wehenkel), compiled.

An ensemble grows thousands of small trees, and scikit-learn's cost for each one exceeds the growing.
"""

import math

import numpy as np

# Whoever grows trees has loaded numba, so `Trees` may as well walk them with it.
import dgse.runtime.tree_kernels  # noqa: F401
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.runtime.trees import Trees
from dgse.support.compiling import cached_kernel
from dgse.support.threads import stop_if_abandoned

# About what the best of a few random cuts gains on labels that are pure noise.
CHANCE_GAIN = 0.75
_RELEVANCE_ROWS, _RELEVANCE_TREES = 10_000, 20


def grow_extra_trees(
    rows: LabelledRows, n_trees: int, generator: np.random.Generator, largest_leaf: int = 1
) -> tuple[Trees, np.ndarray]:
    """Trees whose leaves hold shares of 1, and each feature's gain beyond chance.

    A node of several classes is split if it has more than `largest_leaf` rows. Thresholds have the type of
    the features, which is float32 or float64.
    """
    rows = rows.select(rows.targets.argsort(kind="stable"))
    n_classes, most_leaves = rows.n_classes, len(rows) * n_trees
    roots, relevance = np.empty(n_trees, np.int32), np.zeros(rows.n_features)
    nodes = tuple(np.empty(2 * most_leaves, dtype) for dtype in (np.int32, rows.X.dtype, np.int32))
    # The first leaves are the pure ones, which all trees share.
    starts, classes, shares = (np.empty(n_classes + most_leaves + 1, dtype) for dtype in ("i4", "i4", "f4"))
    starts[: n_classes + 1], classes[:n_classes], shares[:n_classes] = (
        range(n_classes + 1),
        range(n_classes),
        1,
    )
    sizes = np.array([0, n_classes])
    data = np.array(rows.X.T, order="C"), rows.targets.astype(np.int32), rows.weights.astype(np.float64)
    settings = n_classes, math.ceil(2 * math.sqrt(rows.n_features)), largest_leaf
    for index, seed in enumerate(generator.integers(2**63, size=n_trees, dtype=np.uint64)):
        stop_if_abandoned()
        roots[index] = sizes[0]
        _grow(*data, *settings, seed, *nodes, starts, classes, shares, sizes, relevance)
    features, thresholds, children = (array[: sizes[0]].copy() for array in nodes)
    starts = starts[: sizes[1] + 1].copy()
    leaves = starts, classes[: starts[-1]].copy(), shares[: starts[-1]].copy()
    return Trees(roots, features, thresholds, children, *leaves, n_classes), relevance


def most_relevant(rows: LabelledRows, count: int, generator: np.random.Generator) -> np.ndarray:
    """The positions, in order, of the `count` features that trees gain most from."""
    if rows.n_features <= count:
        return np.arange(rows.n_features)
    relevance = grow_extra_trees(rows.at_most(_RELEVANCE_ROWS, generator), _RELEVANCE_TREES, generator)[1]
    return np.sort(np.argsort(-relevance, kind="stable")[:count])


def growing_cost(shape: Shape, n_trees: int, largest_leaf: int = 1) -> float:
    """An estimate of the CPU seconds that `grow_extra_trees` takes."""
    depth = math.log2(2 + shape.n_rows / largest_leaf) + math.log2(shape.n_classes)
    return 2e-4 + n_trees * shape.n_rows * depth * (7e-9 + 5e-9 * math.sqrt(shape.n_features))


@cached_kernel(inline="always")
def _uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """The next state of Knuth's 64-bit congruential generator, and a number in [0, 1) from its high bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, float(np.int64(state >> np.uint64(11))) * 2.0**-53


@cached_kernel(error_model="numpy", fastmath={"reassoc", "nnan", "nsz"})
def _grow(
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_candidates: int,
    largest_leaf: int,
    state: np.uint64,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaf_starts: np.ndarray,
    leaf_classes: np.ndarray,
    leaf_shares: np.ndarray,
    sizes: np.ndarray,
    relevance: np.ndarray,
) -> None:
    """Append a tree, depth first, to arrays that hold `sizes` nodes and leaves. Rows are sorted by class."""
    n_features, n_rows = columns.shape
    # A node's known constant features come first in `drawn`, and its descendants leave them there.
    drawn, rows, spare = (
        np.arange(n_features),
        np.arange(n_rows, dtype=np.uint32),
        np.empty(n_rows, np.uint32),
    )
    values, row_weights, cut = np.empty(n_rows, columns.dtype), np.empty(n_rows), np.empty(1, columns.dtype)
    # Splits keep the rows in order, so each class of a node is one run, and absent classes cost nothing.
    run_starts, masses, left_masses = (
        np.zeros(n_classes + 1, np.uintp),
        np.empty(n_classes),
        np.empty(n_classes),
    )
    pending = [(sizes[0], 0, n_rows, 0)]
    sizes[0] += 1
    while pending:
        node, start, stop, n_constant = pending.pop()
        first, count = np.uintp(start), np.uintp(stop - start)
        thresholds[node], children[node] = np.inf, node
        if targets[rows[start]] == targets[rows[stop - 1]]:
            features[node] = ~targets[rows[start]]
            continue
        n_runs, target, total = 0, -1, 0.0
        for position in range(count):
            row = rows[first + position]
            if targets[row] != target:
                target, run_starts[n_runs], masses[n_runs] = targets[row], position, 0
                n_runs += 1
            row_weights[position] = weights[row]
            masses[n_runs - 1] += weights[row]
            total += weights[row]
        run_starts[n_runs] = count

        best_gain, n_seen = -1.0, n_constant if count > largest_leaf else n_features
        while n_seen < min(n_features, n_constant + n_candidates):
            state, share = _uniform(state)
            other = n_seen + int(share * (n_features - n_seen))
            feature, drawn[other] = drawn[other], drawn[n_seen]
            drawn[n_seen] = feature
            n_seen += 1
            low = high = columns[feature, rows[first]]
            for position in range(count):
                value = values[position] = columns[np.uintp(feature), rows[first + position]]
                low, high = min(low, value), max(high, value)
            if low == high:
                drawn[n_seen - 1], drawn[n_constant] = drawn[n_constant], feature
                n_constant += 1
                continue
            state, share = _uniform(state)
            cut[0] = low * (1 - share) + high * share
            limit = cut[0] if low <= cut[0] < high else low  # by rounding
            left = 0.0
            for run in range(n_runs):
                mass = 0.0
                for position in range(run_starts[run], run_starts[run + 1]):
                    mass += row_weights[position] * (values[position] <= limit)
                left_masses[run] = mass
                left += mass
            # Half the fall in Gini impurity: for two classes, the fall in the labels' sum of squares.
            squares, left_share = 0.0, left / total
            for run in range(n_runs):
                squares += (left_masses[run] - left_share * masses[run]) ** 2
            gain = squares / max(2 * left * (1 - left_share), 1e-300)
            if gain > best_gain:
                best_gain, thresholds[node], features[node] = gain, limit, feature

        if best_gain < 0:
            entry = leaf_starts[sizes[1]]
            for run in range(n_runs):
                leaf_classes[entry + run] = targets[rows[first + run_starts[run]]]
                leaf_shares[entry + run] = masses[run] / total
            features[node], leaf_starts[sizes[1] + 1] = ~sizes[1], entry + n_runs
            sizes[1] += 1
            continue
        relevance[features[node]] += max(best_gain - CHANCE_GAIN, 0)
        middle, n_right, feature, limit = start, 0, features[node], thresholds[node]
        for position in range(count):
            row = rows[np.uintp(middle)] = spare[np.uintp(n_right)] = rows[first + position]
            goes_left = columns[np.uintp(feature), row] <= limit
            middle, n_right = middle + goes_left, n_right + 1 - goes_left
        for place in range(n_right):
            rows[middle + place] = spare[place]
        children[node] = sizes[0]
        pending.append((sizes[0] + 1, middle, stop, n_constant))
        pending.append((sizes[0], start, middle, n_constant))
        sizes[0] += 2
