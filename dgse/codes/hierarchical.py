"""Codes that follow a tree of the classes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.preprocessing import StandardScaler

from dgse.codes.validation import check_class_count

MAX_CUT_CLUSTERS = 5
# The Parzen estimate is quadratic in the rows, so it looks at a sample of each class.
SAMPLE_PER_CLASS = 100
SAMPLE_IN_ALL = 4_000
NEGLIGIBLE_INFORMATION = 1e-12
# A text column with more values than this is free text, which says nothing of class distances.
MAX_CATEGORIES = 100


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


def decoc_code(X: Any, y: ArrayLike, random_state: int | None = None) -> np.ndarray:
    """Build Pujol, Radeva and Vitrià's discriminant code (DECOC): a binary tree of the classes.

    Each node's classes are split in the two sets that have the most quadratic mutual information with the
    standardised features, as far as a floating search finds. The Parzen windows are as wide as the median
    distance between rows, and are placed on a sample of up to 100 rows a class.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
        Class labels.
    random_state : int, optional
        Seeds the sample.

    Returns
    -------
    ndarray of shape (n_classes, n_classes - 1)
        A column for each node, from the root down.

    Examples
    --------
    >>> decoc_code([[0.0], [1.0], [8.0], [9.0]], ["a", "b", "c", "d"]).tolist()
    [[1, 1, 0], [1, 2, 0], [2, 0, 1], [2, 0, 2]]
    """
    _, targets, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    check_class_count(len(counts))
    products = _density_products(_standardised(X), targets, random_state)
    code, nodes = np.zeros((len(counts), len(counts) - 1), dtype=np.int32), [np.arange(len(counts))]
    for column, classes in enumerate(nodes):
        priors = counts[classes] / counts[classes].sum()
        # Row c is class c's part of p(set, x) - P(set) p(x), whose squared norm is the information.
        parts = np.diag(priors) - np.outer(priors, priors)
        side = _floating_search(parts @ products[np.ix_(classes, classes)] @ parts)
        with_first = side == side[0]
        code[classes, column] = 2 - with_first
        nodes += [half for half in (classes[with_first], classes[~with_first]) if len(half) > 1]
    return code


def centroid_linkage(X: Any, targets: np.ndarray) -> np.ndarray:
    """Cluster classes by the distance between their means."""
    return hierarchy.linkage(pdist(_dense(_class_averager(targets) @ _standardised(X))), method="average")


def mutual_information_linkage(X: Any, targets: np.ndarray, seed: int) -> np.ndarray:
    """Cluster classes by Torkkola's quadratic mutual information between the features and each pair.

    With equal priors it is proportional to the squared distance between the two classes' Parzen
    densities. With the observed priors, rare classes would merge first, however distinct they are.
    """
    information = _squared_distances(_density_products(_standardised(X), targets, seed))
    return hierarchy.linkage(squareform(information, checks=False), method="average")


def _standardised(X: Any) -> Any:
    """Floats of unit variance, with categories one-hot and blanks at the mean. Sparse rows stay sparse."""
    if not sparse.issparse(X) and not isinstance(X, pd.DataFrame):
        X = np.asarray(X)
        X = pd.DataFrame(X).infer_objects() if X.dtype.kind in "OUS" else X
    if isinstance(X, pd.DataFrame):
        X = _numeric_columns(X)
    with np.errstate(invalid="ignore"):  # a column may be blank throughout
        scaler = StandardScaler(with_mean=not sparse.issparse(X)).set_output(transform="default")
        points = scaler.fit_transform(X.astype(np.float64))
    np.nan_to_num(points.data if sparse.issparse(points) else points, copy=False)
    return points


def _numeric_columns(frame: pd.DataFrame) -> np.ndarray:
    parts = []
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column)
        elif (text := column.astype(str)).nunique() <= MAX_CATEGORIES:
            parts.append(pd.get_dummies(text))
    if not parts:
        raise ValueError(
            "A hierarchical code needs numeric or categorical features. Put the step that makes them "
            "before the ensemble in a Pipeline."
        )
    return np.column_stack([part.to_numpy(dtype=np.float64, na_value=np.nan) for part in parts])


def _density_products(points: Any, targets: np.ndarray, seed: int | None) -> np.ndarray:
    """The inner products of the classes' Parzen densities, but for a constant factor."""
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
    return average @ (average @ kernel).T


def _floating_search(form: np.ndarray) -> np.ndarray:
    """Pudil's sequential forward floating search, for the proper subset s with the greatest s' form s."""
    n_items, own = len(form), np.diag(form)
    chosen, pull, value = np.zeros(n_items, dtype=bool), np.zeros(n_items), 0.0
    best: dict[int, tuple[float, np.ndarray]] = {}  # by size
    while True:
        size = int(chosen.sum())
        moved = value + own + np.where(chosen, -2, 2) * pull  # after adding or removing each item
        item = np.where(chosen, moved, -np.inf).argmax()
        if size < 2 or moved[item] <= best[size - 1][0] + NEGLIGIBLE_INFORMATION:
            if size == n_items - 1:
                break
            item = np.where(chosen, -np.inf, moved).argmax()
        step = -1 if chosen[item] else 1
        chosen[item], pull, value = not chosen[item], pull + step * form[item], moved[item]
        if size + step not in best or value > best[size + step][0]:
            best[size + step] = value, chosen.copy()
    # Where nothing tells the classes apart, even halves keep the tree shallow.
    most = max(value for value, _ in best.values())
    tied = [size for size, (value, _) in best.items() if value >= most - NEGLIGIBLE_INFORMATION]
    return best[min(tied, key=lambda size: abs(2 * size - n_items))][1]


def _class_averager(targets: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((1 / np.bincount(targets)[targets], (targets, np.arange(len(targets)))))


def _squared_distances(products: np.ndarray) -> np.ndarray:
    norms = np.diag(products)
    return np.maximum(norms[:, None] + norms - 2 * products, 0)


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
