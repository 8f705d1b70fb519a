"""Codes that follow a dendrogram of the classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from dgse.codes.validation import check_class_count

MAX_CUT_CLUSTERS = 5
# The Parzen estimate is quadratic in the rows, so it looks at a sample of each class.
SAMPLE_PER_CLASS = 100
SAMPLE_IN_ALL = 4_000


def hierarchical_code(linkage: ArrayLike) -> np.ndarray:
    """Build the code of a class dendrogram.

    The first columns cut the tree into 2 to ``min(5, n_classes - 1)`` meta-classes. The others set the
    two children of each internal node against each other, from the root down. Duplicates are dropped.

    Parameters
    ----------
    linkage : array-like of shape (n_classes - 1, 4)
        A clustering of the classes from `scipy.cluster.hierarchy.linkage`.

    Returns
    -------
    ndarray of shape (n_classes, n_members)

    Examples
    --------
    >>> from scipy.cluster.hierarchy import linkage
    >>> hierarchical_code(linkage([[0.0], [1.0], [5.0]], "average")).tolist()
    [[1, 1], [1, 2], [2, 0]]
    """
    merges = np.asarray(linkage, dtype=float)
    hierarchy.is_valid_linkage(merges, throw=True, name="linkage")
    n_classes = len(merges) + 1
    check_class_count(n_classes)
    clusters = {leaf: [leaf] for leaf in range(n_classes)}
    cuts, nodes = [], []
    for node, (left, right) in enumerate(merges[:, :2].astype(int), start=n_classes):
        nodes.append([clusters.pop(left), clusters.pop(right)])
        clusters[node] = sorted(nodes[-1][0] + nodes[-1][1])
        if 2 <= len(clusters) <= MAX_CUT_CLUSTERS:
            cuts.append(list(clusters.values()))
    partitions = dict.fromkeys(tuple(sorted(map(tuple, groups))) for groups in cuts[::-1] + nodes[::-1])
    code = np.zeros((n_classes, len(partitions)), dtype=np.int32)
    for column, groups in enumerate(partitions):
        for symbol, group in enumerate(groups, start=1):
            code[group, column] = symbol
    return code


def centroid_linkage(points: Any, targets: np.ndarray) -> np.ndarray:
    """Cluster classes by the distance between their means. `points` may be sparse."""
    return hierarchy.linkage(pdist(_dense(_class_averager(targets) @ points)), method="average")


def mutual_information_linkage(points: Any, targets: np.ndarray, seed: int) -> np.ndarray:
    """Cluster classes by Torkkola's quadratic mutual information between the features and each pair.

    With equal priors it is proportional to the squared distance between the two classes' Parzen
    densities. With the observed priors, rare classes would merge first, however distinct they are.
    """
    generator = np.random.default_rng(seed)
    n_classes = int(targets.max()) + 1
    per_class = min(SAMPLE_PER_CLASS, SAMPLE_IN_ALL // n_classes)
    rows = np.concatenate(
        [generator.permutation(np.flatnonzero(targets == label))[:per_class] for label in range(n_classes)]
    )
    squared = _squared_distances(_dense(points[rows] @ points[rows].T))
    apart = squared[squared > 0]
    kernel = np.exp(-squared / (2 * np.median(apart) if apart.size else 1))
    average = _class_averager(targets[rows])
    information = _squared_distances(average @ (average @ kernel).T)
    return hierarchy.linkage(squareform(information, checks=False), method="average")


def _class_averager(targets: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((1 / np.bincount(targets)[targets], (targets, np.arange(len(targets)))))


def _squared_distances(products: np.ndarray) -> np.ndarray:
    norms = np.diag(products)
    return np.maximum(norms[:, None] + norms - 2 * products, 0)


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
