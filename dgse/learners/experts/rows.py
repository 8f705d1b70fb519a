"""The rows that an expert learns from, and how they are sampled and held out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Scaled float32 features, classes counted from 0, and positive weights around 1."""

    X: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.X)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def n_classes(self) -> int:
        return int(self.targets.max()) + 1

    @property
    def class_masses(self) -> np.ndarray:
        return np.bincount(self.targets, self.weights)

    def with_features(self, X: np.ndarray) -> Self:
        return replace(self, X=np.ascontiguousarray(X, dtype=np.float32))

    def select(self, rows: np.ndarray) -> Self:
        return type(self)(self.X[rows], self.targets[rows], self.weights[rows])

    def at_most(self, limit: int, generator: np.random.Generator) -> Self:
        """A sample, weighted so that the classes keep their shares."""
        if len(self) <= limit:
            return self
        rows, stands_for = sample_by_class(self.targets, limit, generator)
        weights = self.weights[rows] * stands_for
        return type(self)(self.X[rows], self.targets[rows], weights / weights.mean())


def sample_by_class(
    targets: np.ndarray, limit: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `limit` rows, and how many rows each stands for.

    Half of them are shared out equally among the classes, so that a rare class is not lost.
    """
    sizes = np.bincount(targets)
    equal = np.minimum(sizes, max(1, limit // (2 * max(1, len(sizes)))))
    share = np.clip((limit - equal.sum()) / max(1, (sizes - equal).sum()), 0, 1)
    quotas = equal + np.round(share * (sizes - equal))
    order = _shuffled_within(targets, generator)
    ranks = np.arange(len(targets)) - (np.cumsum(sizes) - sizes)[targets[order]]
    rows = np.sort(order[ranks < quotas[targets[order]]])
    return rows, sizes[targets[rows]] / quotas[targets[rows]]


def deal_parts(
    targets: np.ndarray, groups: np.ndarray | None, n_parts: int, generator: np.random.Generator
) -> np.ndarray:
    """Each row's part, with every group kept whole and every class spread as far as the groups allow.

    Without groups, a class's only row is never held out: its part is -1.
    """
    sizes = np.bincount(targets)
    units = np.arange(len(targets)) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    # A group is dealt along with the others that share its rarest class.
    rarity = sizes.argsort(kind="stable").argsort()
    rarest = np.full(units.max() + 1, len(sizes))
    np.minimum.at(rarest, units, rarity[targets])
    parts = np.empty(len(rarest), dtype=np.int8)
    parts[_shuffled_within(rarest, generator)] = np.arange(len(rarest)) % n_parts
    return np.where(sizes[targets] > 1, parts, np.int8(-1)) if groups is None else parts[units]


def _shuffled_within(keys: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    shuffled = generator.permutation(len(keys))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]
