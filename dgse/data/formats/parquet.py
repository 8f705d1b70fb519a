"""Parquet files, and folders of them as Spark, Hive, Dask and pandas write those, through pyarrow."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, require_extra
from dgse.data.formats.limits import check_size
from dgse.data.labels import declared_order
from dgse.data.locations import Location
from dgse.data.not_data import index_note
from dgse.support.messages import listed

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
# Such a folder also holds files whose rows were deleted, replaced or never committed.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "metadata/*.metadata.json": "an Iceberg table",
}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def open_parquet(location: Location, request: Request, *, is_folder: bool) -> OpenTable:
    """A categorical column is text, a named index comes first, and a folder's partition columns come last."""
    paths = _list_parts(location) if is_folder else [location.path]
    require_extra("pyarrow", "parquet", "reading Parquet")
    parts = [_Part.at(location, path, request) for path in paths]
    table = _Parts(parts, _common_schema(parts))
    whole = None if request.in_batches else table.load()
    columns = whole.frame.select_dtypes("category").items() if whole else ()
    categories = {i: declared_order(column) for i, column in columns}
    return OpenTable(
        names=table.schema.names,
        load=lambda _: whole or table.load(),
        stream=lambda _, n_rows: table.stream(n_rows),
        declared_text=frozenset(categories),
        declared_orders=categories,
        notes=(index_note([]),) if any(part.skips_index for part in parts) else (),
    )


def _list_parts(location: Location) -> list[str]:
    fs, root = location.fs, location.path.rstrip("/")
    _refuse_logged(location, root)
    if not _holds_parquet(location, root):
        raise IsADirectoryError(f"{location} is a folder, and holds no Parquet files.")
    paths = [
        path
        for path, details in fs.find(root, detail=True).items()
        if details["size"] and not any(map(_is_hidden, path[len(root) + 1 :].split("/")))
    ]
    if not paths:
        raise ValueError("the folder holds no rows.")
    # Dask numbers its parts without padding, so that part.10 would come before part.2.
    return sorted(
        paths, key=lambda path: [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", path))]
    )


def _is_hidden(name: str) -> bool:
    """Spark's rule, under which _SUCCESS and _temporary are no data but the partition _day=1 is."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def _refuse_logged(location: Location, folder: str) -> None:
    """Look in the folder and, if it is a partition or Iceberg's data, in those above it."""
    fs = location.fs
    for log, kind in _LOGS.items():
        name, _, pattern = log.partition("/*")
        path = f"{folder}/{name}"
        with suppress(PermissionError):  # The right to read may start at the folder that was named.
            if fs.isdir(path) and any(pattern in entry for entry in fs.ls(path, detail=False)):
                raise ValueError(
                    f"this is {kind}, in which only the log tells current files from removed ones. Read it "
                    "with its own library, and give dgse the frame or a plain Parquet copy."
                )
    if re.search(r"./([^/]*=[^/]*|data)$", folder) and "/" in (above := posixpath.dirname(folder)):
        _refuse_logged(location, above)


def _holds_parquet(location: Location, path: str) -> bool:
    """Look at one level, and into its partitions, which keeps a mistaken home folder from being searched."""
    entries = [
        entry
        for entry in location.fs.ls(path, detail=True)
        if entry["name"].rstrip("/") != path and not _is_hidden(posixpath.basename(entry["name"].rstrip("/")))
    ]
    files = [entry["name"] for entry in entries if entry["type"] != "directory" and entry["size"]]
    if any(name.lower().endswith(PARQUET_SUFFIXES) for name in files) or (
        entries and location.suffix in PARQUET_SUFFIXES
    ):
        return True
    if files and location.fs.cat_file(files[0], 0, 4) == b"PAR1":  # Hive's files have no extension.
        return True
    folders = [entry["name"].rstrip("/") for entry in entries if entry["type"] == "directory"]
    return any(_holds_parquet(location, name) for name in folders if "=" in posixpath.basename(name))


@contextmanager
def _opened(location: Location, path: str) -> Iterator["pq.ParquetFile"]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pa.OSFile(path) if location.is_local else location.fs.open(path, "rb") as stream:
        try:
            # In nanoseconds, the default, Spark's and Hive's 9999-12-31 wraps round to 1816.
            yield pq.ParquetFile(
                stream, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 16
            )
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

    @classmethod
    def at(cls, location: Location, path: str, request: Request) -> "_Part":
        import pyarrow as pa

        with _opened(location, path) as file:
            schema, n_rows = file.schema_arrow, file.metadata.num_rows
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
        folders = (name.partition("=") for name in path[len(location.path) :].split("/")[:-1] if "=" in name)
        partitions = {
            unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for name, _, value in folders
            if unquote(name) not in names
        }
        fields = [
            *(pa.field(name, pa.int64()) for name in ranges),
            *(schema.field(i).with_nullable(True) for i in stored),
            *(pa.field(name, pa.string()) for name in partitions),
        ]
        added = list(ranges.values()), list(partitions.values())
        return cls(location, path, n_rows, pa.schema(fields), stored, *added, bool(skipped))

    def tables(self, schema: "pa.Schema", n_rows: int | None) -> Iterator["pa.Table"]:
        """The rows with the columns and types of `schema`, in batches or else all at once."""
        import pyarrow as pa

        start = 0
        with _opened(self.location, self.path) as file:
            for batch in file.iter_batches(n_rows, use_threads=False) if n_rows else [file.read()]:
                counted = [values[start : start + len(batch)] for values in self.ranges]
                columns = [
                    *(np.arange(values.start, values.stop, values.step) for values in counted),
                    *map(batch.column, self.stored),
                    *(pa.repeat(pa.scalar(value, pa.string()), len(batch)) for value in self.partitions),
                ]
                table, start = pa.table(columns, names=self.schema.names), start + len(batch)
                yield table if self.schema == schema else table.select(schema.names).cast(schema, safe=False)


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
