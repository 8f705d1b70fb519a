"""How much the rows that share a value have in common: in their class, and in their other features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial.distance import cdist

from dgse.data.audit.features import Feature, number_pairs, number_values, sample_rows, sizes
from dgse.data.audit.state import Audit

_ROWS_COMPARED = 600
_ROWS_OF_A_VALUE = 12
_COLUMNS_COMPARED = 60
_STRINGS = "category", "text"


class Agreement(NamedTuple):
    """How far two rows of one value agree in class, from 0 for chance to 1 for always."""

    kappa: float
    p_value: float


class Resemblance(NamedTuple):
    is_alike: bool  # Of the rows of its class, the nearest to a row mostly has the same value.
    is_smooth: bool  # The nearest that has another value has one close by, as with a measurement.


def class_agreement(values: np.ndarray, targets: np.ndarray) -> Agreement:
    values = number_values(values)
    mates = sizes(values) - 1
    if not (has_mate := mates > 0).any():
        return Agreement(0.0, 1.0)
    chance = np.mean(sizes(targets)[has_mate] - 1) / (len(values) - 1)
    if chance == 1:
        return Agreement(0.0, 1.0)
    share = np.mean((sizes(number_pairs(values, targets))[has_mate] - 1) / mates[has_mate])
    n_trials = len(values) - (values.max() + 1)
    return Agreement(
        (share - chance) / (1 - chance), special.bdtrc(int(share * n_trials) - 1, n_trials, chance)
    )


def feature_likeness(column: Feature, rows: np.ndarray, audit: Audit) -> Resemblance:
    rows = _sample_by_value(column, rows)
    ranks, targets = np.unique(column.at(rows), return_inverse=True)[1], audit.targets[rows]
    is_peer = (targets[:, None] == targets) & ~np.eye(len(rows), dtype=bool)
    is_mate = is_peer & (ranks[:, None] == ranks)
    is_stranger = is_peer & ~is_mate
    if not (asked := is_mate.any(axis=1) & is_stranger.any(axis=1)).any():
        return Resemblance(False, False)
    others = [other for other in audit.features if other is not column]
    distances = _distances([others[i] for i in sample_rows(np.arange(len(others)), _COLUMNS_COMPARED)], rows)
    to_mates, to_strangers = (np.where(mask, distances, np.inf)[asked] for mask in (is_mate, is_stranger))
    share = np.mean(to_mates.min(axis=1) < to_strangers.min(axis=1))
    chance = np.mean(is_mate[asked].sum(axis=1) / is_peer[asked].sum(axis=1))
    apart = np.abs(ranks[asked, None] - ranks)
    to_nearest = apart[np.arange(len(apart)), to_strangers.argmin(axis=1)]
    return Resemblance(
        share - chance > (1 - chance) / 2, to_nearest.mean() < apart[is_stranger[asked]].mean() / 2
    )


def _sample_by_value(column: Feature, rows: np.ndarray) -> np.ndarray:
    """A sample that has several rows of each value in it, which a sample of rows would not."""
    rows = sample_rows(rows, len(rows))
    values = number_values(column.at(rows))
    turns = pd.Series(values).groupby(values).cumcount().to_numpy()
    chosen = np.flatnonzero((turns < _ROWS_OF_A_VALUE) & (sizes(values) > 1))
    return rows[chosen[np.argsort(values[chosen], kind="stable")[:_ROWS_COMPARED]]]


def _distances(columns: list[Feature], rows: np.ndarray) -> np.ndarray:
    """How far apart the ranks of every two rows are. Texts that differ count as random ranks do."""
    distances = np.zeros((len(rows), len(rows)))
    if numbers := [column.at(rows) for column in columns if column.kind not in _STRINGS]:
        ranks = pd.DataFrame(np.column_stack(numbers)).rank(pct=True).fillna(0.5).to_numpy()
        distances += cdist(ranks, ranks, "cityblock")
    if texts := [number_values(column.at(rows)) for column in columns if column.kind in _STRINGS]:
        codes = np.column_stack(texts)
        distances += len(texts) * cdist(codes, codes, "hamming") / 3
    return distances
