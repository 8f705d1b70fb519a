"""A table as partitions that any task can read, and the rule for which tables are too large to hold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from os import PathLike
from typing import Any, Protocol, TypeVar

import pandas as pd

from dgse.data.formats import open_table
from dgse.data.formats.base import Cells, OpenTable, Request, Stretch
from dgse.data.formats.folders import PARQUET_SUFFIXES
from dgse.data.formats.limits import MAX_EXPANSION, bytes_to_read, partition_rows
from dgse.data.in_memory import cells_of
from dgse.data.locations import Location, is_fetched_whole, reading
from dgse.support.memory import available_memory

R = TypeVar("R")

# A table that has more than both is never held by one process, unless a method needs it so.
LARGE_ROWS, LARGE_CELLS = 500_000, 20_000_000


class TableTooLarge(ValueError):
    """A table that had to be read whole does not fit in memory."""


@dataclass(frozen=True)
class PartitionReader:
    """What a task needs beside a stretch in order to read it."""

    source: str | PathLike[str] | None = None  # None for a frame
    storage_options: Mapping[str, Any] | None = None
    as_written: frozenset[int] = frozenset()  # The columns that must not be parsed as numbers.
    only: int | None = None  # The one column that is wanted, if the others are not.

    def read(self, stretch: Stretch, wanted: range) -> Iterator[Cells]:
        if self.source is None:
            yield from stretch.read(set(), wanted)
            return
        with reading(self.source, self.storage_options):
            yield from stretch.read(set(self.as_written), wanted, self.only)

    def __repr__(self) -> str:
        return "PartitionReader()"  # Dask would log the credentials.


@dataclass(frozen=True, repr=False)
class Partitions:
    """A table's rows, in order. For a Dask DataFrame, each stretch is a Dask task that gives one."""

    header: OpenTable  # It cannot load any rows.
    stretches: list[Any]
    sizes: list[list[int]]  # of each stretch's partitions
    reader: PartitionReader = PartitionReader()
    location: Location | None = None

    def __len__(self) -> int:
        return sum(map(len, self.sizes))

    @property
    def n_rows(self) -> int:
        """For text, the lines below the header."""
        return sum(map(sum, self.sizes))

    @property
    def n_bytes(self) -> int:
        """The memory that reading all the rows at once would take."""
        return bytes_to_read(self.n_rows, len(self.header.names))

    @property
    def is_large(self) -> bool:
        return self.n_rows > LARGE_ROWS and self.n_rows * len(self.header.names) > LARGE_CELLS

    @property
    def is_too_large_to_hold(self) -> bool:
        """Whether it is large, or would not fit in this process."""
        return self.is_large or self.n_bytes > available_memory()

    def reading(self, as_written: set[int], only: int | None = None) -> "Partitions":
        return replace(self, reader=replace(self.reader, as_written=frozenset(as_written), only=only))


class PartitionMap(Protocol):
    """Gives ``function(cells, index, *shared)`` for every partition, in order."""

    def __call__(self, partitions: Partitions, function: Callable[..., R], /, *shared: Any) -> list[R]: ...


def find_partitions(
    source: str | PathLike[str], storage_options: Mapping[str, Any] | None, request: Request, least_cells: int
) -> Partitions | None:
    """None for a table that can only be read from start to end, or that plainly has fewer cells."""
    if not may_have_cells(source, storage_options, least_cells):
        return None
    with reading(source, storage_options) as location:
        opened = open_table(location, replace(request, in_batches=True))
        return partitions_of(opened, location, source, storage_options)


def partitions_of(
    opened: OpenTable,
    location: Location,
    source: str | PathLike[str],
    storage_options: Mapping[str, Any] | None,
) -> Partitions | None:
    if opened.split is None:
        return None
    stretches, header = opened.split(), replace(opened, load=_no_cells, stream=None, split=None)
    sizes = [stretch.sizes for stretch in stretches]
    return Partitions(header, stretches, sizes, PartitionReader(source, storage_options), location)


def may_have_cells(
    source: str | PathLike[str], storage_options: Mapping[str, Any] | None, n_cells: int
) -> bool:
    """Whether partitions might hold so many, as far as a file's name and size tell."""
    if is_fetched_whole(source):
        return False
    with reading(source, storage_options) as location:
        if not location.fs.isfile(location.path) or any(map(location.name.__contains__, PARQUET_SUFFIXES)):
            return True
        if location.suffix in (".xlsx", ".xlsm"):
            return False
        is_plain = location.suffix in (".csv", ".tsv", ".txt", ".data", ".dat")
        return location.fs.size(location.path) * (1 if is_plain else MAX_EXPANSION) >= n_cells


def _no_cells(_: set[int]) -> Cells:
    raise AssertionError("the rows are in the partitions")


def frame_partitions(
    columns: pd.Index, lengths: list[int], n_results: int, stretch_of: Callable[..., Any]
) -> Partitions:
    """For frames of these lengths. ``stretch_of(position, sizes, start)`` stands for a `FrameRows`."""
    step = partition_rows(max(len(columns), n_results))
    sizes = [[min(step, n_rows - row) for row in range(0, n_rows, step)] or [0] for n_rows in lengths]
    stretches = list(map(stretch_of, range(len(sizes)), sizes, accumulate(lengths, initial=0)))
    return Partitions(OpenTable(names=list(map(str, columns)), load=_no_cells), stretches, sizes)


@dataclass(frozen=True, repr=False)
class FrameRows:
    """The `Stretch` that one partition of a Dask DataFrame makes."""

    frame: pd.DataFrame
    sizes: list[int]
    start: int

    def read(self, as_written: set[int], wanted: range, only: int | None = None) -> Iterator[Cells]:
        if len(self.frame) != sum(self.sizes):
            raise ValueError("the Dask DataFrame gives other rows each time. Write it to Parquet first.")
        for index in wanted:
            first = sum(self.sizes[:index])
            yield cells_of(self.frame.iloc[first : first + self.sizes[index]], self.start + first)

    def __sizeof__(self) -> int:
        return 8 * self.frame.size  # Dask spills by it.


def with_plain_strings(frame: pd.DataFrame) -> pd.DataFrame:
    """Dask gives text a type of its own, which would set a table apart from the pandas frame of its rows."""
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
            values = frame.iloc[:, position].to_numpy(object, na_value=None)
            frame.isetitem(position, pd.Series(values, frame.index))
    return frame
