"""From what users pass as `datasets` to checked, audited and split data, on the client or on a worker."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data import Table, TableEncoder
from dgse.data.audit import Finding, audit_table, copy_groups
from dgse.data.checks import check_table
from dgse.data.encoding import has_missing, has_text
from dgse.support.fingerprints import fingerprint
from dgse.sweep.spec.holdout import describe_shared_groups
from dgse.sweep.spec.sources import Source, set_aside
from dgse.sweep.spec.splits import Split, Splitting


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    name: str
    X: Any  # None on the client, if the workers read it
    X_as_given: Any  # the caller's own frame, where typing changed it
    classes: np.ndarray  # in the order to show
    targets: np.ndarray  # positions in `classes`
    groups: np.ndarray | None
    splits: list[Split]
    n_features: int
    features: list[str]  # what a feature sweep chooses from
    is_frame: bool
    has_text: bool
    has_missing: bool
    fingerprint: str
    findings: list[Finding]
    description: str | None  # what was read, if it was not passed in memory

    def test_groups(self) -> dict[str, list[int]]:
        """For the manifest. A single split's methods are compared row by row, or group by group."""
        if self.groups is None or len(self.splits) > 1:
            return {}
        return {"test_groups": pd.factorize(self.groups[self.splits[0].test])[0].tolist()}


@dataclass(frozen=True, repr=False)
class DatasetRequest:
    name: str | None
    source: Any  # a Source, a Table, (X, y) or (X, y, groups)
    splitting: Splitting
    names_features: bool
    whole_columns: bool

    def load(self) -> Dataset:
        table, X, given = self._open()
        name, matrix = self.name or table.name, X if sparse.issparse(X) else None
        groups = copy_groups(table, features=matrix) if self.splitting.group_copies else table.groups
        try:
            splits = self.splitting.split(name, X, table, groups)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        is_text, is_missing = has_text(X), has_missing(X)
        features = column_names(X) if self.names_features else []
        if features and (is_text or is_missing) and not self.whole_columns:
            features = TableEncoder().fit(X, table.y).get_feature_names_out().tolist()
        classes = table.classes
        findings = audit_table(table, ((split.train(), split.test) for split in splits), features=matrix)
        if self.splitting.holdout:
            shared = describe_shared_groups(((split.train(), split.test) for split in splits), groups)
            findings += [Finding("groups", message) for message in shared]
        is_new = isinstance(self.source, Source) and self.source.chosen_from is None
        return Dataset(
            name=name,
            X=X,
            X_as_given=given,
            classes=classes,
            targets=pd.Index(classes).get_indexer(table.y).astype(np.int32),
            groups=groups,
            splits=splits,
            n_features=X.shape[1],
            features=features,
            is_frame=isinstance(X, pd.DataFrame),
            has_text=is_text,
            has_missing=is_missing,
            fingerprint=_fingerprint(table, X, given),
            findings=findings,
            description=table.describe() if is_new else None,
        )

    def load_without_features(self) -> Dataset:
        return replace(self.load(), X=None)

    def with_features(self, dataset: Dataset) -> Dataset:
        """Read the table again, which must still be the one that `dataset` describes."""
        table, X, given = self._open()
        if _fingerprint(table, X, given) != dataset.fingerprint:
            raise ValueError(f"{dataset.name} changed during the sweep, or differs between the workers")
        return replace(dataset, X=X)

    def _open(self) -> tuple[Table, Any, Any]:
        """A checked table, its features as learners should get them, and as the caller gave them."""
        if (holdout := self.splitting.holdout) is not None:
            if not isinstance(self.source, Source | Table) and sparse.issparse(self.source[0]):
                raise ValueError(
                    f"{self.name}: to split a sparse matrix so, give cv=[(train_rows, test_rows)]."
                )
            source = self.source
            table = open_with_column(
                source if isinstance(source, Source | Table) else Table(str(self.name), *source),
                holdout.column,
            )
            if holdout.test is not None:
                table = holdout.joined(table, getattr(self.source, "read_options", {}))
            return table, table.X, None
        if isinstance(self.source, Source | Table):
            table = self.source.open() if isinstance(self.source, Source) else self.source
            check_table(table)
            return table, table.X, None
        X, y, *groups = self.source
        is_table = hasattr(X, "columns")
        X = X.tocsr() if sparse.issparse(X) else X if is_table else np.asarray(X)
        if len(X.shape) != 2:
            raise ValueError(f"{self.name}: X must have rows and columns, got shape {X.shape}.")
        # A sparse matrix is too wide to look at as a table, so only its labels are checked.
        table = Table(str(self.name), np.zeros((X.shape[0], 1)) if sparse.issparse(X) else X, y, *groups)
        check_table(table)
        if not is_table:
            return (table, X, None) if X.dtype.kind in "biuf" else (table, table.X, X)
        is_retyped = isinstance(X, pd.DataFrame) and not X.dtypes.equals(table.X.dtypes)
        return table, table.X, X if is_retyped else None


def open_with_column(source: Source | Table, column: Any) -> Table:
    """A checked table, in which the column that says how to split is aside."""
    table = replace(source, aside=column).open() if isinstance(source, Source) else set_aside(source, column)
    check_table(table)
    return table


def named_sources(datasets: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(datasets, str | os.PathLike | Table | Source):
        datasets = [datasets]
    for name, source in datasets.items() if isinstance(datasets, Mapping) else ((None, s) for s in datasets):
        is_pair = name is not None and isinstance(source, tuple | list) and len(source) in (2, 3)
        if not is_pair and not isinstance(source, str | os.PathLike | Table | Source):
            raise ValueError(
                "datasets must be a list of names, paths or Tables, or a dict of name to (X, y) or "
                f"(X, y, groups); got an entry of type {type(source).__name__}."
            )
        yield None if name is None else str(name), source


def column_names(X: Any) -> list[str]:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    return [f"x{position}" for position in range(X.shape[1])]


def _fingerprint(table: Table, X: Any, given: Any) -> str:
    groups = None if table.groups is None else pd.factorize(table.groups)[0]
    return fingerprint(X, given, list(table.classes), pd.factorize(table.y), groups)
