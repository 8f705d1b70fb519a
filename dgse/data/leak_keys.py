"""Hashes by which a row anywhere in a large table is known to give away one that is held out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dgse.data.audit import plain_texts, subjects_of
from dgse.data.audit.duplicates import recur_beyond_chance
from dgse.data.audit.features import Feature, Features, alone_unless, merge_groups, number_pairs, sizes
from dgse.data.audit.time_order import is_time
from dgse.data.findings import Finding
from dgse.data.formats.base import Cells
from dgse.data.frames import is_text
from dgse.data.holdout import Holdout
from dgse.data.table import Table
from dgse.data.values.dates import as_naive_utc

_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
_LEAST_TWINS = 10  # Fewer in the sample cannot show that rows are equal by chance.
_LEAST_MEASUREMENTS = 3
_MOST_PARTED = 0.05  # If the audit left more of the rows apart from their like, they are no duplicates.
_MOST_UNTRACED = 0.01  # Fewer rows cannot move a score by more than a point.
_CLOSER = 0.3  # A subject's rows agree in class by this much more than rows of neighbouring numbers do.


class NamingColumn(NamedTuple):
    """A column whose equal values may be one subject's."""

    name: str
    position: int
    is_numeric: bool
    finding: Finding | None = None

    def keys(self, cells: Cells) -> np.ndarray:
        return self.keys_of(subjects_of(self.finding, cells.frame[self.position]))

    def keys_of(self, values: pd.Series) -> np.ndarray:
        if self.is_numeric:
            values = pd.to_numeric(values, errors="coerce")
        else:  # pandas writes 7 as 7.0 in a file where the column has a blank.
            values = values.astype("string").str.strip().str.removesuffix(".0").replace(["", "?"], None)
        return np.where(values.isna(), np.uint64(0), hash_rows(values.to_frame()))


@dataclass(frozen=True)
class LeakKeys:
    """A row's keys are those of all its features, of each of `alike_in`, and of each naming column."""

    alike_in: list[list[str]]  # Rows may be one record though they are equal only in these features.
    text: tuple[str, ...]
    naming: list[NamingColumn]
    time: tuple[str, ...]  # The typed column that gives the order, or the year, month and day that do.
    split: NamingColumn | None

    @classmethod
    def find(
        cls, table: Table, sample: Cells, names: list[str], groups: str | None, holdout: Holdout | None
    ) -> Self:
        """`table` is the audited sample. A subject with few rows looks like a row's id in it."""

        def column(name: str, finding: Finding | None = None) -> NamingColumn:
            position = names.index(name)
            is_numeric = sample.has_types and is_numeric_dtype(sample.frame[position])
            return NamingColumn(name, position, is_numeric, finding)

        naming = [] if groups is None else [column(groups)]
        for found in table.findings if table.may_group else ():
            if found.kind in ("id", "subjects") and found.action:
                naming += [column(name, found) for name in found.columns if name in names]
        split, time = None, tuple[str, ...]()
        if holdout is not None and holdout.split is not None:
            split = column(str(holdout.split))
        elif holdout is not None and holdout.order_by is not None:
            order = str(holdout.order_by)
            time = (order,) if order in names else tuple(order.split("/"))
        used = {*table.input_columns, table.target, *time, *(each.name for each in naming)}
        for position, name in enumerate(names if table.may_group else ()):
            with suppress(TypeError, NotImplementedError):  # A dropped column may hold lists.
                if name not in used and _is_varied(sample.frame[position]):
                    naming.append(column(name))
        features = [Feature(values) for _, values in table.X.items()]
        varied = [
            each
            for each in features
            if each.kind == "number" and _is_varied(each.series) and not is_time(each)
        ]
        for each in varied if table.may_group else ():
            if each.name not in table.keep and _numbers_subjects(each.at(), table.y):
                naming.append(column(each.name))
        measurements = [each.name for each in varied if not each.counts_rows]
        alike_in = [measurements] if _LEAST_MEASUREMENTS <= len(measurements) < len(features) else []
        return cls([*alike_in, *([name] for name in table.text)], tuple(table.text), naming, time, split)

    def of_features(self, X: pd.DataFrame, hashes: np.ndarray) -> list[np.ndarray]:
        """`hashes` are of all the features."""
        X = X.rename(columns=str)
        parts = (
            plain_texts(X[names[0]]).to_frame() if names[0] in self.text else X[names]
            for names in self.alike_in
        )
        return [hashes, *map(hash_rows, parts)]

    def unless_by_chance(self, keys: np.ndarray, table: Table, targets: np.ndarray) -> np.ndarray:
        """The sample's keys, with 0 for those that new rows may well have too, which give nothing away."""
        keys = keys.copy()
        keys[0, _are_equal_by_chance(table, targets)] = 0
        groups = np.arange(len(targets)) if table.groups is None else pd.factorize(table.groups)[0]
        for row in range(1, 1 + len(self.alike_in)):
            sets = pd.factorize(keys[row])[0]
            is_parted = sizes(number_pairs(sets, groups)) < sizes(sets)
            keys[row, is_parted.mean() > _MOST_PARTED or is_parted] = 0
        return keys

    def of(self, X: pd.DataFrame, cells: Cells, hashes: np.ndarray) -> list[np.ndarray]:
        return [*self.of_features(X, hashes), *(column.keys(cells) for column in self.naming)]

    def places(self, X: pd.DataFrame, cells: Cells) -> np.ndarray:
        """Each row's time as a number, or the key of its mark in the split column."""
        if self.split is not None:
            return self.split.keys(cells)
        return np.sum([_floats(X[name]) / 100**place for place, name in enumerate(self.time)], axis=0)


def can_trace(keys: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether keys link the rows that the audit did. Near duplicates have no key in common."""
    if groups is None:
        return True
    linked = np.arange(len(groups))
    for each in keys:
        linked = merge_groups(alone_unless(each != 0, pd.factorize(each)[0]), linked)
    return (sizes(number_pairs(groups, linked)) < sizes(groups)).mean() <= _MOST_UNTRACED


def _is_varied(column: pd.Series) -> bool:
    return 2 * column.nunique() > len(column)


def _numbers_subjects(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether rows of one whole number share their class far more often than rows of neighbouring ones."""
    if (values % 1 > 0).any():
        return False
    order = np.random.default_rng(0).permutation(len(values))
    order = order[np.argsort(values[order], kind="stable")]
    steps, agree = np.diff(values[order]), labels[order][1:] == labels[order][:-1]
    if (steps == 0).sum() < _LEAST_TWINS:
        return False
    noise = 2 / np.sqrt((steps == 0).sum())
    return agree[steps == 0].mean() - agree[steps > 0].mean() > max(
        noise, _CLOSER * (1 - agree[steps > 0].mean())
    )


def _are_equal_by_chance(table: Table, targets: np.ndarray) -> np.ndarray:
    """A sample hides most twins, so it is chance only where it shows that rows have few possible values."""
    features = Features.of_table(table.X, text=table.text)
    sets = features.number_rows()
    if (has_twin := sizes(sets) > 1).sum() < _LEAST_TWINS:
        return np.zeros(len(sets), dtype=bool)
    is_record = recur_beyond_chance(features, sets, targets)
    return has_twin & ~is_record if is_record.sum() >= _LEAST_TWINS else ~is_record


def hash_rows(X: pd.DataFrame) -> np.ndarray:
    """64 bits for each row's values, whatever their dtypes. Several times as quick as pandas' own."""
    hashes = np.full(len(X), _ODD)
    for _, column in X.items():
        if is_text(column):
            codes, texts = pd.factorize(column)
            distinct = pd.util.hash_array(np.asarray(texts.astype(str), dtype=object), categorize=False)
            hashes ^= np.append(distinct, np.float64("nan").view(np.uint64))[codes]
        else:
            values = _floats(column) + 0.0  # Zero and NaN each have more than one pattern of bits.
            values[np.isnan(values)] = np.nan
            hashes ^= values.view(np.uint64)
        hashes ^= hashes >> _HALF
        hashes *= _ODD
    return pd.util.hash_array(hashes)


def _floats(column: pd.Series) -> np.ndarray:
    if column.dtype.kind != "M":
        return column.to_numpy(float, na_value=np.nan)
    times = as_naive_utc(column).astype("datetime64[us]")
    return np.where(np.isnat(times), np.nan, times.astype(float))
