"""Cut a table into regions that each hold few classes, and choose the inputs to cut along."""

import heapq
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import xlogy

from dgse.learners.experts.rows import LabelledRows, fit_tail_scaling
from dgse.learners.experts.trees import most_relevant
from dgse.runtime.arrays import row_runs
from dgse.runtime.regions import RegionInputs, differences, fixed_point
from dgse.runtime.trees import Trees

_MOST_FEATURES = 1_000
# Of more inputs than this, members get some, and principal components in place of the rest.
MOST_INPUTS, _N_COMPONENTS, _ROWS_FOR_COMPONENTS = 160, 100, 10_000
# Differences are sought among this many features, and at most as many are kept.
MOST_DIFFERENCES = 20
_CLEAR_SYNERGY = 4.0  # in standard errors
_N_BINS = 32
# A cut is chosen from this many of its node's rows, and from a share of the features, so that layers differ.
_ROWS_FOR_A_CUT, _FEATURE_SHARE, _FEATURES_FOR_A_CUT = 4_000, 0.7, 32
_SMALLEST_REGION = 0.4  # of the mean size


def choose_inputs(rows: LabelledRows, generator: np.random.Generator) -> RegionInputs:
    """The most relevant features, and each difference that says more of the class than its two features do.

    To follow a duration, or a tie between two columns, a tree needs a staircase of cuts on the columns, but
    only one or two on their difference.
    """
    features = most_relevant(rows, _MOST_FEATURES, generator)
    is_between = (rows.X.min(axis=0) < rows.X) & (rows.X.max(axis=0) > rows.X)
    graded = features[is_between.any(axis=0)[features]]  # those with more than two values
    graded = graded[most_relevant(rows.with_features(rows.X[:, graded]), MOST_DIFFERENCES, generator)]
    places = np.array(list(combinations(range(len(graded)), 2)), np.intp).reshape(-1, 2)
    pairs = graded[places]
    if len(pairs):
        alone = _information(rows.X[:, graded], rows.targets, generator)
        runs = row_runs(len(pairs), len(rows), 2**20)
        joint = np.hstack(
            [_information(differences(rows.X, pairs[run]), rows.targets, generator) for run in runs]
        )
        synergy = joint[0] - alone[0][places].sum(axis=1)
        is_clear = synergy > _CLEAR_SYNERGY * np.sqrt(1 + joint[1] + alone[1][places].sum(axis=1))
        pairs = pairs[is_clear][np.argsort(-synergy[is_clear], kind="stable")[:MOST_DIFFERENCES]]
    scaling = fit_tail_scaling(np.hstack([rows.X[:, features], differences(rows.X, pairs)]))
    columns = RegionInputs(features, pairs, scaling)
    return columns if columns.width <= MOST_INPUTS else _narrowed(columns, rows, generator)


def _narrowed(columns: RegionInputs, rows: LabelledRows, generator: np.random.Generator) -> RegionInputs:
    rows = rows.at_most(_ROWS_FOR_COMPONENTS, generator)
    scaled = rows.with_features(columns.apply(rows.X))
    variances, axes = np.linalg.eigh(np.cov(scaled.X.T, ddof=0))
    variances, axes = variances[-_N_COMPONENTS:], axes[:, -_N_COMPONENTS:]
    components = fixed_point(axes / np.sqrt(np.maximum(variances, 0.01)))  # lesser ones stay small
    kept = most_relevant(scaled, MOST_INPUTS - _N_COMPONENTS, generator)
    return replace(columns, kept=kept, components=components)


def grow_routers(
    inputs: np.ndarray, targets: np.ndarray, n_layers: int, n_regions: int, generator: np.random.Generator
) -> Trees:
    """For each layer, an entropy tree that splits its largest leaf until it has `n_regions`, if it can.

    Regions are numbered from 0, layer after layer. Even a pure leaf is split, so that members stay small.
    """
    smallest = _SMALLEST_REGION * len(inputs) / n_regions
    layers: list[int] = []  # of each node
    splits: dict[int, tuple[int, float, int]] = {}  # its feature, threshold and first child
    for layer in range(n_layers):
        pending, n_leaves = [(-len(inputs), len(layers), np.arange(len(inputs)))], 1
        layers.append(layer)
        while pending and n_leaves < n_regions:
            _, node, rows = heapq.heappop(pending)
            seen = generator.permutation(rows)[:_ROWS_FOR_A_CUT]
            if cut := _best_cut(inputs[seen], targets[seen], smallest * len(seen) / len(rows), generator):
                splits[node], n_leaves = (*cut, len(layers)), n_leaves + 1
                is_above = inputs[rows, cut[0]] > cut[1]
                for side in rows[~is_above], rows[is_above]:
                    heapq.heappush(pending, (-len(side), len(layers), side))
                    layers.append(layer)
    features, thresholds, left = np.array([splits.get(node, (0, 0, -1)) for node in range(len(layers))]).T
    leaves, left = np.flatnonzero(left < 0), left.astype(np.intp)
    nodes = features.astype(np.intp), thresholds.astype(np.float32), left, left + 1
    regions = np.array(layers)[leaves], np.arange(len(leaves), dtype=np.float32)
    return Trees.from_children(np.searchsorted(layers, range(n_layers)), *nodes, leaves, *regions, n_layers)


def _best_cut(
    X: np.ndarray, targets: np.ndarray, smallest: float, generator: np.random.Generator
) -> tuple[int, float] | None:
    """The feature and threshold that leave the least entropy, and at least `smallest` rows on each side."""
    varied = generator.permutation(np.flatnonzero(X.min(axis=0) < X.max(axis=0)))
    count = int(np.clip(np.ceil(_FEATURE_SHARE * len(varied)), 1, _FEATURES_FOR_A_CUT))
    for features in np.split(varied, range(count, len(varied), count)):  # more, if the first allow no cut
        bins = _bins(X[:, features], generator)
        below = _class_counts(bins, targets).cumsum(axis=1)
        sizes = below.sum(axis=2)
        lesser = np.minimum(sizes, len(X) - sizes)
        if (is_allowed := lesser >= max(smallest, 1)).any():
            # The last term breaks ties in favour of halves.
            entropy = _entropy(below) + _entropy(below[:, -1:] - below) - 1e-6 * lesser
            place, last_bin = divmod(int(np.where(is_allowed, entropy, np.inf).argmin()), _N_BINS)
            values, is_below = X[:, features[place]], bins[:, place] <= last_bin
            low, high = values[is_below].max(), values[~is_below].min()
            middle = np.float32(low / 2 + high / 2)
            return int(features[place]), float(middle if middle < high else low)
    return None


def _information(X: np.ndarray, targets: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """What each column says of the class beyond chance, in nats over all rows; and the variance of that."""
    bins = _bins(X, generator)
    counts, by_chance = _class_counts(bins, targets), _class_counts(bins, generator.permutation(targets))
    gains = _entropy(by_chance).sum(axis=1) - _entropy(counts).sum(axis=1)
    # Twice a gain has a noncentral chi-squared distribution.
    return np.array([gains, np.count_nonzero(by_chance, axis=(1, 2)) + 2 * np.abs(gains)])


def _bins(X: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Each value's bin. The edges are random rows' values, and the least, which sets rare flags apart."""
    bins = (X.min(axis=0) < X).astype(np.uint8)
    for edges in X[generator.integers(len(X), size=_N_BINS - 2)]:
        bins += edges < X
    return bins


def _class_counts(bins: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of shape (n_features, n_bins, n_classes), for the classes that occur."""
    classes, targets = np.unique(targets, return_inverse=True)
    shape = bins.shape[1], _N_BINS, len(classes)
    cells = (bins + _N_BINS * np.arange(bins.shape[1])) * len(classes) + targets[:, None]
    return np.bincount(cells.ravel(), minlength=int(np.prod(shape))).reshape(shape)


def _entropy(counts: np.ndarray) -> np.ndarray:
    """Summed over the rows that the last axis counts."""
    totals = counts.sum(axis=-1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)
