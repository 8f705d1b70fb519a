"""The compiled walk of `Trees`. It needs numba, so it is imported only when a batch repays that."""

import numpy as np

from dgse.support.compiling import cached_kernel

# Rows that walk a tree side by side, so that each one's wait for memory hides the others'.
_ABREAST = 16


@cached_kernel()
def add_leaves(
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaf_starts: np.ndarray,
    leaf_classes: np.ndarray,
    leaf_values: np.ndarray,
    X: np.ndarray,
    totals: np.ndarray,
) -> None:
    nodes = np.empty(_ABREAST, np.uint32)
    for root in roots:
        for first in range(0, len(X), _ABREAST):
            n_lanes = min(_ABREAST, len(X) - first)
            nodes[:] = root
            has_moved = features[root] >= 0
            while has_moved:
                has_moved = False
                for lane in range(n_lanes):
                    node = nodes[lane]
                    value = X[np.uintp(first + lane), np.uintp(max(features[node], 0))]
                    nodes[lane] = children[node] + (value > thresholds[node])
                    has_moved |= features[nodes[lane]] >= 0
            for lane in range(n_lanes):
                leaf = ~features[nodes[lane]]
                for entry in range(leaf_starts[leaf], leaf_starts[leaf + 1]):
                    totals[first + lane, leaf_classes[entry]] += leaf_values[entry]


@cached_kernel()
def project(X: np.ndarray, directions: np.ndarray, positions: np.ndarray) -> None:
    for row in range(len(X)):
        for feature in range(X.shape[1]):
            for index in range(directions.shape[1]):
                positions[row, index] += X[row, feature] * directions[feature, index]
