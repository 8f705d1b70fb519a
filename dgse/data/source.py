"""What a user names as a table, and the one way in which it is read and audited."""

import os
from dataclasses import dataclass, field, replace
from glob import has_magic
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data.audit import audit
from dgse.data.catalog import CATALOG_NAMES, is_catalog_name, load_dataset
from dgse.data.frames import as_named_frame
from dgse.data.holdout import Holdout
from dgse.data.locations import is_url
from dgse.data.partitions import Partitions, find_partitions
from dgse.data.read import ReadOptions, read_table
from dgse.data.ref import Contents, TableRef
from dgse.data.table import Table
from dgse.support.messages import as_tuple, listed

Location = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)  # it may hold credentials, which Dask would log
class TableSource:
    """A table that is still to be read, with all that its reading and its audit depend on."""

    data: Any  # a path, URL or catalog name, a Table, a frame with its labels, (X, y) or (X, y, groups)
    name: str | None = None
    data_dir: Location | None = None
    read_options: dict[str, Any] = field(default_factory=dict)
    holdout: Holdout | None = None
    group_copies: bool | None = None
    shuffle: bool = False
    audit: bool = True  # False only tells what it finds

    @property
    def is_location(self) -> bool:
        return isinstance(self.data, str | os.PathLike)

    def for_another_process(self) -> Self:
        """A worker has another current folder, and might find another file of the same name in it."""
        return replace(
            self,
            data=absolute(self.data) if names_a_file(self.data) else self.data,
            data_dir=self.data_dir and absolute(self.data_dir),
        )

    @property
    def file_options(self) -> dict[str, Any]:
        aside = as_tuple(self.read_options.get("aside"))
        return self.read_options | ({} if self._aside is None else {"aside": [self._aside, *aside]})

    def frame_options(self, columns: pd.Index) -> dict[str, Any]:
        """The labels are in the last column that does not say how to split."""
        last = columns.drop([self._aside_among(columns)], errors="ignore")[-1]
        return {"name": self.name or "table", "target": last} | self.read_options

    def partitions(self, least_cells: int) -> Partitions | None:
        """Of a file, folder or glob that may have so many cells."""
        if not names_a_file(self.data) or _is_mistyped_name(self.data):
            return None
        options = ReadOptions.of(**self.file_options)
        return find_partitions(self.data, options.storage_options, options.request, least_cells)

    def open(self) -> TableRef:
        return self.audited(self._read())

    def contents_of(self, table: Table) -> Contents:
        """For a table that was read from this source."""
        if self.is_location and names_a_file(self.data):
            return Contents(table)
        aside = self._aside_among(self.data.columns) if hasattr(self.data, "columns") else self._aside
        return Contents(_set_aside(table, aside))

    def audited(self, contents: Contents) -> TableRef:
        holdout = self.holdout
        table = audit(
            contents.table,
            group_copies=self.group_copies,
            shuffle=self.shuffle or holdout is not None,
            features=contents.given if contents.is_sparse else None,
            act=self.audit,
        )
        if holdout is None and table.order_by is not None:
            holdout, table = Holdout(order_by=table.order_by), _set_aside(table, table.order_by)
        description = table.describe()
        if holdout is not None and holdout.test is not None:
            table, contents = holdout.joined(table, self.read_options), replace(contents, given=None)
        if holdout is not None and table.aside is not None:
            holdout = holdout.named(str(table.aside.columns[0]))
        return TableRef.of(contents.audited_as(table), self.name or table.name, description, holdout)

    @property
    def _aside(self) -> str | int | None:
        return None if self.holdout is None else self.holdout.column

    def _aside_among(self, columns: pd.Index) -> Any:
        aside = self._aside
        return (
            columns[aside]
            if isinstance(aside, int) and aside not in columns and abs(aside) < len(columns)
            else aside
        )

    def _read(self) -> Contents:
        if self.is_location:
            return self.contents_of(load_table(self.data, data_dir=self.data_dir, **self.file_options))
        if isinstance(self.data, Table):
            return self.contents_of(self.data)
        if (frame := as_named_frame(self.data)) is not None:
            table = Table.from_frame(frame, **self.frame_options(frame.columns))
            return replace(self, data=frame).contents_of(table)
        contents = self._in_memory()
        return replace(contents, table=_set_aside(contents.table, self._aside))

    def _in_memory(self) -> Contents:
        X, y, *groups = self.data
        if sparse.issparse(X):
            if self.holdout is not None:
                raise ValueError(
                    f"{self.name}: to split a sparse matrix so, give cv=[(train_rows, test_rows)]."
                )
            # It is too wide to look at as a table.
            return Contents(Table(str(self.name), np.zeros((X.shape[0], 1)), y, *groups), X.tocsr())
        X = X if hasattr(X, "columns") else np.asarray(X)
        if len(X.shape) != 2:
            raise ValueError(f"{self.name}: X must have rows and columns, got shape {X.shape}.")
        table = Table(str(self.name), X, y, *groups)
        if isinstance(X, np.ndarray):
            return Contents(table, is_array=True) if X.dtype.kind in "biuf" else Contents(table, X)
        is_retyped = isinstance(X, pd.DataFrame) and not X.dtypes.equals(table.X.dtypes)
        return Contents(table, X if is_retyped else None)


def names_a_file(location: Location) -> bool:
    return not isinstance(location, str) or not is_catalog_name(location) or Path(location).is_file()


def check_options_apply(locations: list[Location], read_options: dict[str, Any]) -> None:
    options = [name for name, value in read_options.items() if (name, value) != ("groups", False)]
    if options and not any(map(names_a_file, locations)):
        flags = ", ".join("--" + name.replace("_", "-") for name in options)
        raise ValueError(f"Only a file takes {flags}, and {locations[0]!r} is a catalog dataset.")


def load_table(location: Location, *, data_dir: Location | None = None, **read_options: Any) -> Table:
    if not names_a_file(location):
        table = load_dataset(str(location), data_dir=data_dir)
        return table.updated(groups=None, may_group=False) if read_options.get("groups") is False else table
    if _is_mistyped_name(location):
        raise FileNotFoundError(
            f"{str(location)!r} is neither a file nor a dataset of the catalog: {', '.join(CATALOG_NAMES)} "
            "or openml:ID."
        )
    return read_table(location, **read_options)


def _is_mistyped_name(location: Location) -> bool:
    path = Path(os.path.expanduser(location))
    return (
        not (is_url(location) or path.exists() or path.suffix or has_magic(path.name))
        and len(path.parts) == 1
    )


def _set_aside(table: Table, column: str | int | None) -> Table:
    """Make a column, of the features or already aside, the table's only column aside."""
    if column is None:
        return table
    if table.aside is not None and column in table.aside.columns:
        return table.updated(aside=table.aside[[column]])
    names = table.X.columns.map(str)
    if str(column) not in names:
        raise ValueError(
            f"{table.name}: there is no column {column!r} to split by. The columns are {listed(names, 20)}."
        )
    return table.select(names.drop(str(column))).updated(aside=table.X.loc[:, names == str(column)])


def absolute(path: Location) -> Location:
    return path if is_url(path) else os.path.abspath(os.path.expanduser(path))
