"""The one randomised splitter, for a sweep's folds and for the parts that a learner holds out."""

from typing import Any

import numpy as np
import pandas as pd

# Of more groups than this, the smaller ones are dealt in turn, which is far quicker and then as even.
MOST_BALANCED = 2000
# Groups are placed from the largest, but by sizes this uncertain, so that repeats differ.
SIZE_NOISE = 0.5


def assign_folds(labels: Any, groups: Any, n_folds: int, seed: Any) -> np.ndarray:
    """Each row's fold, with every group whole and every class spread as evenly as the groups allow.

    Unlike scikit-learn's splitters it accepts classes of any size, and two seeds give different folds even
    where groups differ in size. `seed` is anything that `numpy.random.default_rng` takes.
    """
    generator, targets = np.random.default_rng(seed), pd.factorize(np.asarray(labels))[0]
    if groups is None:
        return _dealt(targets, n_folds, generator)
    units = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    class_sizes, sizes = np.bincount(targets), np.bincount(units)
    # A group goes with the others that share its rarest class.
    rarest = np.full(len(sizes), len(class_sizes))
    np.minimum.at(rarest, units, class_sizes.argsort(kind="stable").argsort()[targets])
    order = np.argsort(-sizes * generator.lognormal(0, SIZE_NOISE, len(sizes)))
    large, small = order[:MOST_BALANCED], order[MOST_BALANCED:]
    folds = np.full(len(sizes), -1)
    folds[small] = _dealt(rarest[small], n_folds, generator)

    is_dealt, place = folds[units] >= 0, np.argsort(order)[units]
    filled, counts = np.zeros((n_folds, len(class_sizes))), np.zeros((len(large), len(class_sizes)))
    np.add.at(filled, (folds[units[is_dealt]], targets[is_dealt]), 1)
    np.add.at(counts, (place[~is_dealt], targets[~is_dealt]), 1)
    for unit, own in zip(large, counts, strict=True):
        # An empty fold first; then the one with least of this group's classes, and then the smallest.
        totals, overlaps = filled.sum(axis=1), filled @ (own / class_sizes)
        folds[unit] = np.lexsort((generator.random(n_folds), totals, overlaps, totals > 0))[0]
        filled[folds[unit]] += own
    return folds[units]


def _dealt(keys: np.ndarray, n_folds: int, generator: np.random.Generator) -> np.ndarray:
    shuffled, folds = generator.permutation(len(keys)), np.empty(len(keys), dtype=np.intp)
    folds[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(keys)) % n_folds
    return folds
