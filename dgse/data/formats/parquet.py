"""Parquet files, and folders of them as Spark, Hive, Dask and pandas write those, through pyarrow."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, Stretch
from dgse.data.formats.folders import folder_columns
from dgse.data.formats.limits import check_size, partition_rows
from dgse.data.labels import declared_order
from dgse.data.locations import Location
from dgse.data.not_data import index_note
from dgse.support.messages import listed

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_BUFFERED_BYTES = 1 << 26  # for all the columns of a remote file together


def open_parquet(location: Location, request: Request, paths: list[str]) -> OpenTable:
    """A categorical column is text, a named index comes first, and a folder's partition columns come last."""
    parts = [_Part.at(location, path, request) for path in paths]
    table = _Parts(parts, _common_schema(parts))
    whole = None if request.in_batches else table.load()
    categories = declared_categories(whole.frame) if whole else {}
    return OpenTable(
        names=table.schema.names,
        load=lambda _: whole or table.load(),
        stream=lambda _, n_rows: table.stream(n_rows),
        split=lambda: table.split(request.n_results),
        declared_text=frozenset(categories),
        declared_orders=categories,
        notes=(index_note([]),) if any(part.skips_index for part in parts) else (),
    )


def declared_categories(frame: pd.DataFrame) -> dict[Any, tuple[str, ...]]:
    """The categorical columns, each with its order if it has one."""
    return {i: declared_order(column) for i, column in frame.select_dtypes("category").items()}


@contextmanager
def _opened(location: Location, path: str, n_streams: int = 0) -> Iterator["pq.ParquetFile"]:
    """Batches are read from `n_streams` columns in turn, so that each needs a buffer of its own."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    is_buffered = n_streams and not location.is_local and location.fs.size(path) > _BUFFERED_BYTES / 8
    options = {"cache_type": "none"} if is_buffered else {}
    size = max(1 << 12, _BUFFERED_BYTES // max(n_streams, 16)) if is_buffered else 1 << 16
    with pa.OSFile(path) if location.is_local else location.fs.open(path, "rb", **options) as stream:
        try:
            # In nanoseconds, the default, Spark's and Hive's 9999-12-31 wraps round to 1816.
            yield pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=size)
        except (pa.ArrowException, OSError) as error:
            # pyarrow's own OSErrors have no number, unlike those of a disk or a network.
            if getattr(error, "errno", None) or isinstance(
                error, ConnectionError | TimeoutError | MemoryError
            ):
                raise
            what = "the file" if path == location.path else f"the part {posixpath.basename(path)!r}"
            raise ValueError(f"{what} is damaged, or is not Parquet ({error}).") from None


@dataclass(frozen=True)
class _Part:
    """One file, with the columns that its path and its pandas metadata add."""

    location: Location
    path: str
    n_rows: int
    schema: "pa.Schema"
    stored: list[int]  # The positions in the file of the columns to read.
    ranges: list[range]  # A named RangeIndex, which pandas notes in place of a column.
    partitions: list[str | None]
    skips_index: bool
    groups: list[tuple[int, int, int]]  # Each row group's number, rows and bytes.
    start: int = 0  # The rows before the first of `groups`.

    @classmethod
    def at(cls, location: Location, path: str, request: Request) -> "_Part":
        import pyarrow as pa

        with _opened(location, path) as file:
            schema, n_rows = file.schema_arrow, file.metadata.num_rows
            found = map(file.metadata.row_group, range(file.num_row_groups))
            groups = [(i, group.num_rows, group.total_byte_size) for i, group in enumerate(found)]
        index, names = (schema.pandas_metadata or {}).get("index_columns", []), schema.names
        unnamed = {name for name in index if isinstance(name, str) and _UNNAMED_INDEX.fullmatch(name)}
        skipped = set() if request.keep_index or request.known_names & unnamed else unnamed
        stored = sorted(
            (i for i, name in enumerate(names) if name not in skipped), key=lambda i: names[i] not in index
        )
        ranges = {
            str(level["name"]): values
            for level in index
            if isinstance(level, dict) and level["name"] not in (None, *names)
            if len(values := range(level["start"], level["stop"], level["step"])) == n_rows
        }
        partitions = {
            name: value for name, value in folder_columns(location, path).items() if name not in names
        }
        fields = [
            *(pa.field(name, pa.int64()) for name in ranges),
            *(schema.field(i).with_nullable(True) for i in stored),
            *(pa.field(name, pa.string()) for name in partitions),
        ]
        added = list(ranges.values()), list(partitions.values())
        return cls(location, path, n_rows, pa.schema(fields), stored, *added, bool(skipped), groups)

    def tables(self, schema: "pa.Schema", n_rows: int | None) -> Iterator["pa.Table"]:
        """The rows with the columns and types of `schema`, in batches or else all at once."""
        import pyarrow as pa

        start, groups = self.start, [number for number, *_ in self.groups]
        with _opened(self.location, self.path, len(schema) if n_rows else 0) as file:
            if len(schema) == 1 and file.schema_arrow.names.count(schema.names[0]) == 1 and n_rows:
                for batch in file.iter_batches(n_rows, groups, schema.names, use_threads=False):
                    yield pa.table([batch.column(0)], names=schema.names).cast(schema, safe=False)
                return
            for batch in file.iter_batches(n_rows, groups, use_threads=False) if n_rows else [file.read()]:
                counted = [values[start : start + len(batch)] for values in self.ranges]
                columns = [
                    *(np.arange(values.start, values.stop, values.step) for values in counted),
                    *map(batch.column, self.stored),
                    *(pa.repeat(pa.scalar(value, pa.string()), len(batch)) for value in self.partitions),
                ]
                table, start = pa.table(columns, names=self.schema.names), start + len(batch)
                yield table if self.schema == schema else table.select(schema.names).cast(schema, safe=False)


@dataclass(frozen=True, repr=False)
class _RowGroups:
    """Small row groups that make one partition, or a large one, which can only be decoded from its start."""

    part: _Part
    schema: "pa.Schema"
    sizes: list[int]
    start: int  # The rows of the whole table before these.

    def read(self, as_written: set[int], wanted: range, only: int | None = None) -> Iterator[Cells]:
        import pyarrow as pa

        names = self.schema.names
        is_alone = only is not None and names.count(names[only]) == 1
        schema = pa.schema([self.schema.field(only)]) if is_alone else self.schema
        tables, held = self.part.tables(schema, self.sizes[0]), schema.empty_table()
        for index, start in zip(range(wanted.stop), accumulate(self.sizes, initial=self.start), strict=False):
            while len(held) < self.sizes[index]:
                if (more := next(tables, None)) is None:
                    raise ValueError("the table changed while it was in use.")
                held = pa.concat_tables([held, more]) if len(held) else more
            if index in wanted:
                cells = _cells(held.slice(0, self.sizes[index]), start)
                yield replace(cells, frame=cells.frame.set_axis([only], axis=1)) if is_alone else cells
            held = held.slice(self.sizes[index])


def _common_schema(parts: list[_Part]) -> "pa.Schema":
    import pyarrow as pa

    # An empty part may have been written without knowing its types.
    first, *others = [part for part in parts if part.n_rows] or parts[:1]
    schema = first.schema
    for part in (part for part in others if part.schema != first.schema):
        name = part.path[len(part.location.path) :].lstrip("/")
        if odd := set(part.schema.names) ^ set(schema.names):
            raise ValueError(f"the part {name!r} and the first differ in the columns {listed(sorted(odd))}.")
        try:
            schema = pa.unify_schemas([schema, part.schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(
                f"the part {name!r} and those before it differ in their types ({error})."
            ) from None
    return schema


@dataclass(frozen=True)
class _Parts:
    parts: list[_Part]
    schema: "pa.Schema"

    def load(self) -> Cells:
        import pyarrow as pa

        check_size(sum(part.n_rows for part in self.parts), len(self.schema))
        return _cells(pa.concat_tables(self._tables(None)), 0)

    def stream(self, n_rows: int) -> Iterator[Cells]:
        start = 0
        for table in self._tables(n_rows):
            yield _cells(table, start)
            start += len(table)

    def split(self, n_results: int) -> list[Stretch]:
        stretches: list[Stretch] = []
        start = 0
        for part in (part for part in self.parts if part.n_rows):
            most = partition_rows(
                max(len(self.schema), n_results), sum(size for *_, size in part.groups) / part.n_rows
            )
            runs: list[list[tuple[int, int, int]]] = []
            n_rows, first = most, start
            for group in (group for group in part.groups if group[1]):
                if (n_rows := n_rows + group[1]) > most:
                    runs.append([])
                    n_rows = group[1]
                runs[-1].append(group)
            for run in runs:
                n_rows = sum(group[1] for group in run)
                step = ceil(n_rows / ceil(n_rows / most))
                sizes = [min(step, n_rows - row) for row in range(0, n_rows, step)]
                stretches.append(
                    _RowGroups(replace(part, groups=run, start=start - first), self.schema, sizes, start)
                )
                start += n_rows
        return stretches

    def _tables(self, n_rows: int | None) -> Iterator["pa.Table"]:
        if not (filled := [part for part in self.parts if part.n_rows]):
            yield self.schema.empty_table()
        for part in filled:
            yield from part.tables(self.schema, n_rows)


def _cells(table: "pa.Table", start: int) -> Cells:
    import pyarrow as pa

    # Nullable types keep long integer ids exact in a column with missing values.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(
        types_mapper=nullable.get, date_as_object=False, split_blocks=True, use_threads=False
    )
    frame.columns = pd.RangeIndex(frame.shape[1])
    return Cells(frame, lambda row: f"row {start + row + 1}", has_types=True)
