"""Read the table once, where it lies, and keep what choosing needs of it: everything but the features."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from dgse.data import Table, TableEncoder
from dgse.data.audit import audit_table, copy_groups
from dgse.data.schema import Schema
from dgse.sweep.spec.datasets import open_with_column
from dgse.sweep.spec.holdout import Holdout, describe_shared_groups
from dgse.sweep.spec.sources import Source, table_fingerprint

# With an order in time, the last of this many periods is the test set.
PERIODS = 5
LEAST_BLOCKS_OF_TIME = 20
ROWS_TO_ENCODE = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """The training rows are those that methods are compared on. Arrays hold a value for each of them."""

    name: str
    description: str
    schema: Schema
    fingerprint: str | None
    aside: Any  # the name of the column that says how to split
    n_rows: int  # test rows included, unless they are a table of their own
    n_encoded: int
    classes: np.ndarray
    targets: np.ndarray
    groups: np.ndarray | None
    units: np.ndarray  # rows that are resampled together share a number
    n_marked_folds: int  # 0 unless a column numbers the folds
    train: np.ndarray | None  # None for all of the table's rows
    test: np.ndarray | None  # None if there are no test rows, or they are a table of their own
    test_units: np.ndarray | None
    findings: list[str]  # about the test rows, which the sweep never sees

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.targets)

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1


def survey_table(source: Source | Table, holdout: Holdout | None, group_copies: bool) -> tuple[Survey, Table]:
    whole = open_with_column(source, holdout and holdout.column)
    train = test = test_units = None
    n_marked_folds, findings = 0, []
    if holdout is not None:
        options = getattr(source, "read_options", {})
        marked = whole if holdout.test is None else holdout.joined(whole, options)
        try:
            pairs = replace(holdout, n_folds=PERIODS - 1).pairs(marked, marked.groups)
        except ValueError as error:
            raise ValueError(f"{whole.name}: {error}") from None
        if holdout.split is not None and len(pairs) > 1:
            n_marked_folds = len(pairs)
        else:
            findings = [found.message for found in audit_table(marked, pairs[-1:]) if found.kind == "copies"]
            findings += describe_shared_groups(pairs[-1:], marked.groups)
            train, test = pairs[-1] if holdout.test is None else (None, None)
    table = whole if train is None else whole.take(train)
    if len(table.classes) < 2:
        raise ValueError(f"{whole.name}: the training rows have a single class; at least two are needed.")
    groups = copy_groups(table) if group_copies else table.groups
    groups = None if groups is None else pd.factorize(groups)[0]
    units = np.arange(len(table.y)) if groups is None else groups
    if holdout is not None and holdout.order_by is not None and groups is None:
        units, test_units = _blocks_of_time(table), _blocks_of_time(whole.take(test))
    sample = table.take(slice(None, None, 1 + len(table.y) // ROWS_TO_ENCODE))
    survey = Survey(
        name=whole.name,
        description=whole.describe(),
        schema=Schema.of(whole),
        fingerprint=table_fingerprint(whole) if getattr(source, "is_for_workers", False) else None,
        aside=None if whole.aside is None else whole.aside.columns[0],
        n_rows=len(whole.y),
        n_encoded=len(TableEncoder().fit(sample.X, sample.y).input_positions()),
        classes=table.classes,
        targets=pd.Index(table.classes).get_indexer(table.y),
        groups=groups,
        units=units,
        n_marked_folds=n_marked_folds,
        train=train,
        test=test,
        test_units=test_units,
        findings=findings,
    )
    return survey, whole


def survey_without_features(*arguments: Any) -> Survey:
    return survey_table(*arguments)[0]


def _blocks_of_time(table: Table) -> np.ndarray:
    """Rows that are close in time tend to be alike, so runs of them are resampled together."""
    assert table.aside is not None
    ranks = table.aside.iloc[:, 0].rank(method="first").to_numpy(dtype=int) - 1
    return ranks * max(LEAST_BLOCKS_OF_TIME, isqrt(len(ranks))) // len(ranks)
