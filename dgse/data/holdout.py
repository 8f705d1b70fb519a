"""Splits that the data dictates: a test table, a column that marks the split, or the order of time."""

import os
import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.frames import is_text
from dgse.data.labelled import read_like, select_features
from dgse.data.locations import is_url, without_secrets
from dgse.data.schema import Schema
from dgse.data.table import Table
from dgse.data.values.column import spell
from dgse.support.messages import listed, option

Pair = tuple[np.ndarray, np.ndarray]  # training rows and test rows

TRAINING_WORDS = {"train", "training"}
VALIDATION_WORDS = {"val", "valid", "validate", "validation", "dev"}
TEST_WORDS = {"test", "testing", "holdout", "eval", "evaluation"}
YES, NO = {"1", "true", "yes"}, {"0", "false", "no"}
MOST_MARKED_FOLDS = 100
# Of the earlier rows, once those of the tested groups are left out.
LEAST_SHARE_TO_TRAIN_ON = 0.25


@dataclass(frozen=True, repr=False)
class Holdout:
    """One of `test`, `split` and `order_by`."""

    test: Any = None
    split: str | int | None = None
    order_by: str | int | None = None

    @classmethod
    def of(cls, test: Any, split: str | int | None, order_by: str | int | None) -> Self | None:
        if (n_given := sum(value is not None for value in (test, split, order_by))) > 1:
            raise ValueError("Give only one of --test, --split and --order-by (test=, split=, order_by=).")
        if isinstance(test, str | os.PathLike) and not is_url(test):
            test = os.path.abspath(os.path.expanduser(test))  # a worker has another current folder
        return cls(test, split, order_by) if n_given else None

    @property
    def column(self) -> str | int | None:
        return self.order_by if self.split is None else self.split

    def named(self, column: str) -> Self:
        """The same with nothing in it but names: of the column, or of the test table."""
        if self.test is None:
            return replace(self, **{"order_by" if self.split is None else "split": column})
        is_file = isinstance(self.test, str)
        return replace(self, test=os.path.basename(without_secrets(self.test)) if is_file else "a test table")

    def describe(self, n_folds: int) -> str:
        if self.order_by is not None:
            return f"up to {n_folds} folds in the order of {self.order_by!r}"
        return f"tested on {self.named('').test}" if self.split is None else f"as marked in {self.split!r}"

    def joined(self, table: Table, read_options: dict[str, Any]) -> Table:
        """The training rows and then the test table's, marked as a split column would mark them."""
        test = self._read_test(Schema.of(table), read_options)
        X = pd.concat([table.X, test.X.set_axis(table.X.columns, axis=1)], ignore_index=True)
        groups = None
        if table.groups is not None:
            own = [f"test row {row}" for row in range(len(test.y))] if test.groups is None else test.groups
            groups = np.array([*map(spell, table.groups), *map(spell, own)], dtype=object)
        marks = pd.DataFrame({"test": np.arange(len(X)) >= len(table.y)})
        return table.updated(X=X, y=_joined_labels(table, test), groups=groups, aside=marks)

    def pairs(self, column: pd.Series, groups: np.ndarray | None, n_folds: int) -> list[Pair]:
        """Split by the column that was set aside. `n_folds` matters only in time."""
        if (n_blank := int(column.isna().sum())) > 0:
            raise ValueError(
                f"column {column.name!r} is blank in {n_blank:,} of the rows, which then have no place in "
                "the split. Fill it in, or remove them."
            )
        return _marked(column) if self.order_by is None else _in_order(column, n_folds, groups)

    def _read_test(self, schema: Schema, read_options: dict[str, Any]) -> Table:
        """The test table, with the training table's columns and types."""
        if isinstance(self.test, str):
            unsuited = (
                "target",
                "groups",
                "keep",
                "text",
                *([] if is_url(self.test) else ["storage_options"]),
            )
            options = {name: value for name, value in read_options.items() if name not in unsuited}
            return read_like(self.test, schema, **options)
        if not isinstance(self.test, Table | tuple):
            return read_like(self.test, schema)
        X, *others = (
            (self.test.X, self.test.y, self.test.groups) if isinstance(self.test, Table) else self.test
        )
        features = select_features(X.rename(columns=str) if isinstance(X, pd.DataFrame) else X, schema)
        return Table("test", features, *others, categorical=schema.categorical, keep_index=True)


def _joined_labels(train: Table, test: Table) -> np.ndarray:
    """The training labels keep their type if the test table's can take it, even those of a new class."""
    codes, uniques = pd.factorize(test.y)
    known = {spell(label): label for label in train.classes}
    labels = [known.get(text, text) for text in map(spell, uniques)]
    if train.y.dtype.kind in "iuf":
        labels = [int(label) if re.fullmatch(r"-?[1-9]\d{0,14}|0", str(label)) else label for label in labels]
    if any(isinstance(label, str) for label in labels):
        return np.array([*map(spell, train.y), *map(spell, test.y)], dtype=object)
    return np.concatenate([train.y, np.array(labels)[codes]])


def _marked(column: pd.Series) -> list[Pair]:
    codes, uniques = pd.factorize(column, sort=True)
    words = [re.sub(r"(?<=[a-z])[-_ ]", "", spell(value).lower()) for value in uniques]
    found, name = set(words), str(column.name).lower()
    if found & (TRAINING_WORDS | TEST_WORDS):
        tested = [found & TEST_WORDS or found & VALIDATION_WORDS]
        is_clear = found <= TRAINING_WORDS | VALIDATION_WORDS | TEST_WORDS and bool(tested[0])
    elif found <= YES | NO:
        means_test = any(word in name for word in TEST_WORDS | VALIDATION_WORDS)
        tested, is_clear = [YES if means_test else NO], means_test != ("train" in name)
    else:  # as in scikit-learn's PredefinedSplit, fold -1 is never tested
        tested = [{word} for word in dict.fromkeys(words) if word != "-1"]
        is_clear = len(tested) <= MOST_MARKED_FOLDS
    if not is_clear or len(found) < 2:
        raise ValueError(
            f"column {column.name!r} holds {listed(uniques)}, which does not say how to split. Mark each row "
            f"'train' or 'test', or give it the number of one of 3 to {MOST_MARKED_FOLDS} folds."
        )
    masks = (np.isin(words, list(fold))[codes] for fold in tested)
    return [(np.flatnonzero(~is_tested), np.flatnonzero(is_tested)) for is_tested in masks]


def _in_order(column: pd.Series, n_folds: int, groups: np.ndarray | None) -> list[Pair]:
    """Cut the rows into equal periods, and test each but the first on what came before it."""
    if is_text(column):
        raise ValueError(
            f"column {column.name!r} holds text, such as {listed(column.iloc[:1])}. To give an order it must "
            "hold dates or numbers."
        )
    times = pd.factorize(column, sort=True)[0]
    if not times.any():
        raise ValueError(f"column {column.name!r} has the same value in every row, so it gives no order.")
    # Rows of one moment stay together, so each period starts at the nearest change of time.
    n_before = np.bincount(times).cumsum()[:-1]
    wanted = np.arange(1, n_folds + 1) * len(times) / (n_folds + 1)
    starts = np.unique([1 + np.abs(n_before - size).argmin() for size in wanted])
    periods, pairs = np.searchsorted(starts, times, side="right"), []
    codes = None if groups is None else pd.factorize(groups)[0]
    for period in range(1, len(starts) + 1):
        train, test = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
        pairs.append((train if codes is None else train[~np.isin(codes[train], codes[test])], test))
    if sum(len(train) for train, _ in pairs) < LEAST_SHARE_TO_TRAIN_ON * n_before[starts - 1].sum():
        raise ValueError(
            f"most groups run through several periods of {column.name!r}, so little that is earlier and of "
            "other groups is left to train on. To score new groups, leave out the order, or give "
            f"{option('shuffle', True)}. To score later rows of known groups, give {option('groups', False)}."
        )
    return pairs
