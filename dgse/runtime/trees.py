"""Decision trees in flat arrays.

scikit-learn's trees store every class in every node, which takes gigabytes at a thousand classes. Here a leaf
lists only the classes that it holds.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Self

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs
from dgse.runtime.part import Part, require

_KERNELS = "dgse.runtime.tree_kernels"
# Rows times trees. NumPy walks this many in a fraction of the time that numba takes to start.
_WALKS_WORTH_COMPILING = 500_000
_STEPS_BETWEEN_CHECKS = 6


@dataclass(frozen=True, eq=False)
class Trees(Part):
    """Trees whose leaves add to the scores of classes.

    A split sends a row to the node `children`, or to the one after it if the row's value is above the
    threshold. A leaf is its own child and has an infinite threshold, so a row that reaches it stays. Its
    feature is `~leaf`, and it adds `leaf_values` to `leaf_classes`, from `leaf_starts[leaf]` to the next.
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaf_starts: np.ndarray
    leaf_classes: np.ndarray
    leaf_values: np.ndarray
    n_classes: int

    @classmethod
    def from_children(
        cls,
        roots: np.ndarray,
        features: np.ndarray,
        thresholds: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        leaves: np.ndarray,
        leaf_classes: np.ndarray,
        leaf_values: np.ndarray,
        n_classes: int,
    ) -> Self:
        """Lay out nodes that are numbered in any order, across all trees. A leaf's `left` is negative.

        The node `leaves[i]` adds `leaf_values[i]` to the class `leaf_classes[i]`; each leaf needs an entry.
        """
        levels = [np.asarray(roots)]
        reached = np.concatenate([roots, left[left >= 0], right[left >= 0]])
        require_indices(reached, "a node of a tree", (None,), len(left))
        require(
            np.bincount(reached).max() == 1, "a node of a tree has two parents"
        )  # or a walk might not end
        while len(splits := levels[-1][left[levels[-1]] >= 0]):
            levels.append(np.column_stack([left[splits], right[splits]]).ravel())
        order = np.concatenate(levels)
        tree_of = np.empty(len(left), np.intp)
        tree_of[levels[0]] = np.arange(len(roots))
        for parents, level in pairwise(levels):
            tree_of[level] = tree_of[parents[left[parents] >= 0]].repeat(2)
        order = order[tree_of[order].argsort(kind="stable")]
        place = np.empty(len(left), np.int32)
        place[order] = np.arange(len(order))

        is_leaf = left[order] < 0
        entries = place[leaves].argsort(kind="stable")
        sizes = np.bincount(place[leaves], minlength=len(order))[is_leaf]
        return cls(
            place[roots],
            np.where(is_leaf, -np.cumsum(is_leaf), features[order]).astype(np.int32),
            np.where(is_leaf, np.inf, thresholds[order]).astype(thresholds.dtype),
            np.where(is_leaf, place[order], place[np.maximum(left[order], 0)]),
            np.append(0, np.cumsum(sizes)).astype(np.int32),
            leaf_classes[entries].astype(np.int32),
            leaf_values[entries],
            int(n_classes),
        )

    @classmethod
    def side_by_side(cls, forests: list["Trees"]) -> Self:
        """All their trees, with the classes of each following those of the one before."""
        blocks: list[tuple[np.ndarray, ...]] = []
        n_nodes = n_leaves = n_entries = n_classes = 0
        for own in forests:
            features = np.where(own.features < 0, own.features - n_leaves, own.features)
            nodes = own.roots + n_nodes, features, own.thresholds, own.children + n_nodes
            starts = own.leaf_starts[1:] if blocks else own.leaf_starts
            blocks.append((*nodes, starts + n_entries, own.leaf_classes + n_classes, own.leaf_values))
            n_nodes, n_leaves = n_nodes + len(own.features), n_leaves + len(own.leaf_starts) - 1
            n_entries, n_classes = n_entries + len(own.leaf_values), n_classes + own.n_classes
        roots, features, thresholds, children, starts, classes, values = map(
            np.concatenate, zip(*blocks, strict=True)
        )
        return cls(roots, features, thresholds, children, starts, classes, values, n_classes)

    def check(self, n_inputs: int) -> int:
        require(isinstance(self.n_classes, int) and self.n_classes > 0, "the trees have no classes")
        require_array(self.features, "the trees' features", (None,), "i")
        n_nodes = len(self.features)
        require_indices(self.roots, "the trees' roots", (None,), n_nodes)
        require_indices(self.children, "the trees' children", (n_nodes,), n_nodes)
        require_indices(self.leaf_classes, "the leaves' classes", (None,), self.n_classes)
        require_array(self.leaf_values, "the leaves' values", self.leaf_classes.shape)
        require_indices(self.leaf_starts, "the leaves' starts", (None,), len(self.leaf_classes) + 1)
        require(len(self.roots) and (self.leaf_starts[1:] >= self.leaf_starts[:-1]).all(), "a tree is broken")
        for array in self.thresholds, self.leaf_values:
            is_float = isinstance(array, np.ndarray) and array.dtype in (np.float32, np.float64)
            require(is_float, "the trees' numbers are of the wrong type")
        require(self.thresholds.shape == (n_nodes,), "the trees' thresholds do not match their nodes")
        indices = self.roots, self.features, self.children, self.leaf_starts, self.leaf_classes
        require(all(array.dtype == np.int32 for array in indices), "the trees' indices are of the wrong type")

        # Every step from a split leads forward, so that every walk ends.
        nodes, is_leaf = np.arange(n_nodes), self.features < 0
        stays = (self.children == nodes) & (self.thresholds == np.inf)
        stays &= ~self.features < len(self.leaf_starts) - 1
        advances = (nodes < self.children) & (self.children < n_nodes - 1) & (self.features < n_inputs)
        advances &= ~np.isnan(self.thresholds)
        require(np.where(is_leaf, stays, advances).all(), "a node of a tree is out of range")
        return self.n_classes

    def totals(self, X: np.ndarray) -> np.ndarray:
        """What all trees add up to, of shape (n_rows, n_classes)."""
        X, totals = np.ascontiguousarray(X), np.zeros((len(X), self.n_classes))
        if kernels := self.kernels_for(len(X)):
            nodes = self.roots, self.features, self.thresholds, self.children
            kernels.add_leaves(*nodes, self.leaf_starts, self.leaf_classes, self.leaf_values, X, totals)
        else:
            for run in row_runs(len(X), len(self.roots), 2**15):
                totals[run] = self._add_up(self._leaves(X[run]))
        return totals

    def kernels_for(self, n_rows: int) -> ModuleType | None:
        """The compiled kernels, if they are loaded already or this many rows repay loading them."""
        is_worth_it = _KERNELS in sys.modules or n_rows * len(self.roots) >= _WALKS_WORTH_COMPILING
        return import_module(_KERNELS) if is_worth_it else None

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """Each row's leaf in each tree. All the walks take their steps together."""
        values, nodes = X.ravel(), np.tile(self.roots, len(X))
        offsets = np.arange(0, X.size, X.shape[1], dtype=np.int32).repeat(len(self.roots))
        leaves, walks = np.empty_like(nodes), np.arange(len(nodes))
        feature_of, threshold_of, child_of = self.features.take, self.thresholds.take, self.children.take
        while len(walks):
            for _ in range(_STEPS_BETWEEN_CHECKS):
                positions = feature_of(nodes) if len(X) == 1 else feature_of(nodes) + offsets
                # A leaf's negative feature reads some other value, which its threshold ignores.
                nodes = child_of(nodes) + (values.take(positions, mode="clip") > threshold_of(nodes))
            leaves[walks] = features = feature_of(nodes)
            going = (features >= 0).nonzero()[0]
            walks, nodes, offsets = walks[going], nodes[going], offsets[going]
        return ~leaves.reshape(len(X), -1)

    def _add_up(self, leaves: np.ndarray) -> np.ndarray:
        starts = self.leaf_starts[leaves]
        sizes = self.leaf_starts[leaves + 1] - starts
        ends = sizes.cumsum()
        entries = (starts.ravel() + sizes.ravel() - ends).repeat(sizes.ravel()) + np.arange(ends[-1])
        n_cells = len(leaves) * self.n_classes
        cells = np.arange(0, n_cells, self.n_classes).repeat(sizes.sum(axis=1)) + self.leaf_classes[entries]
        return np.bincount(cells, self.leaf_values[entries], n_cells).reshape(len(leaves), -1)

    def project(self, X: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """`X @ directions`, added in order: BLAS could round a row across a threshold in another batch."""
        positions = np.zeros((len(X), directions.shape[1]))
        if kernels := self.kernels_for(len(X)):
            kernels.project(X, directions, positions)
        else:
            for run in row_runs(len(X), directions.size):
                positions[run] = (X[run, :, None] * directions).cumsum(axis=1)[:, -1]
        return positions
