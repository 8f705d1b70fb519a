"""A table on its way through the audit's steps, each of which judges what the earlier ones have left."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.audit.features import Feature, Features, first_rows, merge_groups, sample_rows
from dgse.data.findings import Finding
from dgse.data.formats.base import Request
from dgse.data.in_memory import typed_frame
from dgse.data.table import Table
from dgse.data.values.text import text_columns
from dgse.support.messages import as_tuple, listed, option

LEAST_SUBJECTS = 10
_SAMPLED_ROWS = 10_000
# Groups that overlap are joined. Once one holds this share of the rows, no folds can be made of them.
_LARGEST_GROUP = 0.6


class Audit:
    """Where it does not act, the steps run alike, but their findings only tell and `result` is not used."""

    def __init__(self, table: Table, matrix: Any, *, acts: bool) -> None:
        self.table, self.acts, self.is_sparse = table, acts, matrix is not None
        self.features = Features.of_table(table.X, matrix, text=table.text)
        self.dropped = list(_typed_dropped(table))  # by the user, and then by the audit too
        self.targets = pd.factorize(table.y)[0]
        self.groups = None if table.groups is None else pd.factorize(table.groups)[0]
        self.group_labels = table.groups
        self.groups_column: str | None = None
        self.missing_codes: dict[str, tuple[float, ...]] = {}
        self.order_by: Feature | None = None
        self.findings: list[Finding] = []
        self.alike_in: list[str] = []  # how duplicates are so, where they are not equal throughout
        # Duplicates share a record. They are one piece of evidence, so `rows` has one of each.
        self.records = self.rows = np.arange(len(table.y))
        self.sample = sample_rows(self.rows, _SAMPLED_ROWS)

    def add_duplicates(self, sets: np.ndarray, alike_in: str = "") -> None:
        """Take a numbering in which duplicates share a number."""
        records = merge_groups(sets, self.records)
        if alike_in and records.max() < self.records.max():
            self.alike_in.append(alike_in)
        self.records, self.rows = records, first_rows(records)
        self.sample = sample_rows(self.rows, _SAMPLED_ROWS)

    def judged(self) -> Iterator[Feature]:
        """The features, but for free text and for those that the user keeps as they are."""
        return (one for one in self.features if not one.is_text and one.name not in self.table.keep)

    def leave_out(self, columns: list[Feature]) -> None:
        if len(columns) < self.features.n_columns:
            self.features = self.features.without(columns)
            self.dropped += columns
        elif self.acts:
            name = columns[0].name
            as_text = f", or for its words {option('text', name)}" if columns[0].kind == "category" else ""
            raise ValueError(
                f"no feature is left without {listed(column.name for column in columns)}, which names rows "
                f"or subjects. To use it, give {option('keep', name)}{as_text}."
            )

    def join(self, groups: np.ndarray) -> bool:
        """Join these groups with the earlier ones, unless that would leave little but a single group."""
        joined = merge_groups(groups, self.groups)
        if self.groups is not None:
            before = max(np.bincount(groups).max(), np.bincount(self.groups).max())
            if np.bincount(joined).max() > max(_LARGEST_GROUP * len(joined), 1.5 * before):
                return False
        self.groups = joined
        return True

    def note(
        self, kind: str, columns: tuple[str, ...], fact: str, action: str | None = None, outcome: str = ""
    ) -> None:
        """Record a fact, and the action that it led to, which `outcome` puts in words."""
        if action and self.acts:
            self.findings.append(Finding(kind, columns, action, f"{fact}, so {outcome}"))
        else:
            self.findings.append(Finding(kind, columns, None, f"{fact}. This run leaves that as it is."))

    def stop(self, kind: str, columns: tuple[str, ...], fact: str, remedy: str) -> None:
        """Leave to the user what only the user can know."""
        if self.acts:
            raise ValueError(f"{fact[0].lower()}{fact[1:]}. {remedy}")
        self.note(kind, columns, fact)

    def result(self) -> Table:
        table = self.table
        if self.groups is not None and self.group_labels is None:
            table = table.updated(groups=self.groups)
        elif self.groups is not None and self.group_labels is not None:
            # A group is called what its first row's was, so that a test table's groups can be compared.
            table = table.updated(groups=self.group_labels[first_rows(self.groups)][self.groups])
        if self.groups_column and table.source:
            table = table.updated(source=replace(table.source, groups=self.groups_column))
        is_same = self.features.n_columns == table.X.shape[1] and not self.missing_codes
        if self.is_sparse or (is_same and self.order_by is None):
            return table
        columns = list(self.features)
        if self.order_by is not None and self.order_by not in columns:
            columns.append(self.order_by)
        X = pd.DataFrame(
            dict(enumerate(column.series.array for column in columns)), table.X.index, copy=False
        )
        X.columns = pd.Index([column.series.name for column in columns])
        codes = table.conventions.missing_codes | self.missing_codes
        return table.updated(
            X=X,
            categorical=[name for name in as_tuple(table.categorical) if name in X.columns],
            order_by=None if self.order_by is None else self.order_by.name,
            conventions=replace(table.conventions, missing_codes=codes),
        )


def _typed_dropped(table: Table) -> Iterator[Feature]:
    """A column may have been dropped just because it cannot be typed. It is then strings, or else ignored."""
    if table.dropped is None:
        return
    request = Request.of(day_first=table.day_first, year_first=table.year_first)
    for position, name in enumerate(table.dropped.columns):
        for as_text in (), (name,):
            with suppress(ValueError):
                typed = typed_frame(table.dropped.iloc[:, [position]], request, as_text)[0]
                yield from Features.of_table(typed, text=text_columns(typed, (), ()))
                break
