"""A table that is still to be read, and who reads it."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dgse.data import Table
from dgse.data.locations import is_url
from dgse.data.source import names_a_file, open_table
from dgse.support.fingerprints import fingerprint
from dgse.support.messages import as_tuple, listed


@dataclass(frozen=True, repr=False)  # it may hold credentials, which Dask would log
class Source:
    location: str | os.PathLike[str]
    data_dir: Any
    read_options: dict[str, Any]
    is_for_workers: bool = False
    aside: Any = None  # a column that says how to split, and is no feature
    # Some rows only, and the fingerprint of the table that they were chosen from.
    rows: np.ndarray | None = None
    chosen_from: str | None = None
    columns: list[str] | None = None  # some features only

    def open(self) -> Table:
        if names_a_file(self.location):
            aside = (
                {}
                if self.aside is None
                else {"aside": [self.aside, *as_tuple(self.read_options.get("aside"))]}
            )
            table = open_table(self.location, data_dir=self.data_dir, **self.read_options | aside)
        else:
            table = set_aside(open_table(self.location, data_dir=self.data_dir), self.aside)
        if self.chosen_from and self.chosen_from != table_fingerprint(table):
            raise ValueError(f"{table.name} changed while it was in use, or differs between the workers.")
        return part_of(table, self.rows, self.columns)

    def placed(self, read_on: str | None, *, on_a_cluster: bool) -> Self:
        if read_on not in (None, "client", "workers"):
            raise ValueError(f"read_on must be 'client', 'workers' or None, got {read_on!r}.")
        if read_on == "client" or (read_on is None and not (on_a_cluster and is_url(self.location))):
            return self
        # A worker has another current folder, and might find another file of the same name in it.
        is_path = not is_url(self.location) and names_a_file(self.location)
        location = absolute(self.location) if is_path else self.location
        return replace(
            self, location=location, data_dir=self.data_dir and absolute(self.data_dir), is_for_workers=True
        )


def part_of(table: Table, rows: np.ndarray | None, columns: list[str] | None) -> Table:
    table = table if rows is None else table.take(rows)
    if columns is None:
        return table
    X = table.X.loc[:, [str(name) in columns for name in table.X.columns]]
    return replace(
        table, X=X, categorical=[name for name in as_tuple(table.categorical) if name in X], keep_index=True
    )


def set_aside(table: Table, column: Any) -> Table:
    """Make a column, of the features or already aside, the table's first column aside."""
    if column is None:
        return table
    if table.aside is not None and column in table.aside.columns:
        return replace(table, aside=table.aside[[column]], keep_index=True)
    if column not in table.X.columns:
        raise ValueError(
            f"{table.name}: there is no column {column!r} to split by. The columns are "
            f"{listed(table.X.columns, 20)}."
        )
    text = [name for name in as_tuple(table.categorical) if name != column]
    return replace(
        table, X=table.X.drop(columns=column), aside=table.X[[column]], categorical=text, keep_index=True
    )


def table_fingerprint(table: Table) -> str:
    return fingerprint(table.X, table.y, table.groups, table.aside)


def absolute(path: Any) -> str:
    return os.path.abspath(os.path.expanduser(path))
