"""Rows that repeat, and so can be tested after they were trained on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from dgse.data.audit.features import Features, number_pairs, number_values, varies_within
from dgse.support.messages import option

_UNLIKELY = 0.002
# When this share of the rows have twins beyond chance, all twins count, though each alone could be chance.
_WHOLESALE = 0.25
_LEAST_ROWS = 3
_LEAST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Copies:
    sets: np.ndarray  # Rows with equal features share a number.
    unlikely: np.ndarray  # Whether a row recurs more often than its values' frequencies explain.

    @classmethod
    def find(cls, features: Features, targets: np.ndarray) -> Self:
        sets = features.number_rows()
        return cls(sets, _recur_beyond_chance(features, sets, targets))

    def origins(self) -> np.ndarray:
        """Number the rows so that only those that are copies of one record share a number."""
        return pd.factorize(np.where(self.unlikely, self.sets, -1 - np.arange(len(self.sets))))[0]


def _recur_beyond_chance(features: Features, sets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A table with few possible rows repeats them by chance, as new data will. That flatters no score."""
    n_rows = len(sets)
    n_repeated = np.count_nonzero(np.bincount(sets)[sets] > 1)
    # Copies of a record share its label, whereas rows that are equal by chance often do not.
    if 2 * np.count_nonzero(varies_within(sets, targets)) >= n_repeated:
        return np.zeros(n_rows, bool)
    class_sizes = np.bincount(targets)[targets]
    log_chance = features.log_chance_of_skipped_cells()
    log_possible_rows = -log_chance.min()
    for column in features:
        values = number_values(column.values)
        pairs = number_pairs(values, targets)
        log_chance += np.log(np.bincount(pairs)[pairs] / class_sizes)
        log_possible_rows += np.log(np.count_nonzero(np.bincount(values)))
    if log_possible_rows <= np.log(n_rows):
        return np.zeros(n_rows, bool)

    # How many twins a row would have if the columns were independent within its class.
    expected = class_sizes * np.exp(log_chance)
    pairs = number_pairs(sets, targets)
    twins = np.bincount(pairs)[pairs] - 1
    if np.mean(twins > 0) - np.mean(1 - np.exp(-expected)) > _WHOLESALE:
        return twins > 0
    # gammainc is the chance that a Poisson count reaches its first argument.
    return (twins > 0) & (special.gammainc(np.maximum(twins, 1), expected) < _UNLIKELY)


def merge_groups(first: np.ndarray, second: np.ndarray | None) -> np.ndarray:
    """The finest grouping that splits no group of either."""
    if second is None:
        return first
    n_first = first.max() + 1
    n_groups = n_first + second.max() + 1
    links = sparse.coo_matrix((np.ones(len(first)), (first, n_first + second)), shape=(n_groups, n_groups))
    return connected_components(links, directed=False)[1][first].astype(np.intp)


def describe_copies(
    copies: Copies, splits: Iterable[tuple[Any, Any]] | None, groups: np.ndarray | None
) -> Iterator[str]:
    if copies.unlikely.sum() < _LEAST_ROWS:
        return
    tested, parted = _parted_from_a_copy(copies.sets, splits, groups)
    n_tested, n_parted = int(tested.sum()), int(parted.sum())
    if (parted & copies.unlikely).sum() < max(_LEAST_ROWS, _LEAST_SHARE * n_tested):
        return
    rows, where = ("rows", "another row") if splits is None else ("tested rows", "a row that was trained on")
    yield (
        f"{n_parted:,} of {n_tested:,} {rows} ({n_parted / n_tested:.0%}) are copies, in every feature, of "
        f"{where}. If these are repeated records, and not equal by chance, the scores are too high: keep "
        f"copies in one fold with {option('group_copies', True)}."
    )


def _parted_from_a_copy(
    sets: np.ndarray, splits: Iterable[tuple[Any, Any]] | None, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are tested, and which of them in a fold that trains on a copy."""
    n_rows = len(sets)
    if splits is None:
        return np.ones(n_rows, bool), varies_within(sets, np.arange(n_rows) if groups is None else groups)
    tested, parted = np.zeros((2, n_rows), bool)
    for train, test in splits:
        trained_on = np.zeros(n_rows, bool)
        trained_on[sets[train]] = True
        tested[test] = True
        parted[test] |= trained_on[sets[test]]
    return tested, parted
