"""One reader for each file format."""

import os
from itertools import islice

from dgse.data.formats.arff import is_arff, open_arff
from dgse.data.formats.base import OpenTable, Request, open_bytes, open_text
from dgse.data.formats.delimited import open_delimited
from dgse.data.formats.libsvm import is_libsvm, open_libsvm
from dgse.data.formats.limits import ALWAYS_BYTES, count_lines
from dgse.data.formats.parquet import open_parquet
from dgse.data.formats.workbook import open_workbook
from dgse.data.locations import Location

_PARQUET = (".parquet", ".pq", ".parq")
_UNSUPPORTED = {
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".json",
    ".jsonl",
    ".mat",
    ".npy",
    ".npz",
    ".pkl",
    ".tar",
}


def open_table(location: Location, request: Request) -> OpenTable:
    """Choose a reader: by extension for the binary formats, by content for text."""
    try:
        found = location.fs.info(os.path.realpath(location.path) if location.is_local else location.path)
    except (FileNotFoundError, NotADirectoryError):
        if location.is_local and os.path.exists(location.path):
            found = {"type": "other"}
        else:
            raise FileNotFoundError(f"There is no file {location}.") from None
    if found["type"] == "directory":
        if not _holds_parquet(location):
            raise IsADirectoryError(f"{location} is a folder, and holds no Parquet files.")
        return open_parquet(location, request)
    if found["type"] != "file":
        raise ValueError("this is a pipe or a device, which cannot be read twice. Save the table to a file.")
    if found["size"] == 0:
        raise ValueError("the file is empty.")
    suffix = location.suffix
    if suffix in _UNSUPPORTED:
        raise ValueError(f"dgse does not read {suffix} files. Save the table as CSV, xlsx or Parquet.")
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(location, request)
    if suffix in _PARQUET:
        return open_parquet(location, request)
    with open_bytes(location) as raw:
        n_lines = count_lines(raw, found["size"] or ALWAYS_BYTES)  # A web server need not give a size.
    with open_text(location, request.encoding) as stream:
        stripped = (line.strip() for line in islice(stream, request.skip_rows, None))
        head = [
            _start_of(line)
            for line in islice((line for line in stripped if line and line[0] not in "%#"), 20)
        ]
    if is_arff(head):
        return open_arff(location, request, n_lines)
    if request.sep is None and is_libsvm(head):
        return open_libsvm(location, request, n_lines)
    return open_delimited(location, request, n_lines)


def _start_of(line: str) -> str:
    return line if len(line) < 10_000 else line[:10_000].rsplit(maxsplit=1)[0]


def _holds_parquet(location: Location) -> bool:
    """Look down the first branch only, which keeps a mistaken home folder from being searched."""
    path = location.path
    while True:
        entries = location.fs.ls(path, detail=True)
        if any(entry["name"].lower().endswith(_PARQUET) for entry in entries):
            return True
        partitions = [
            e["name"] for e in entries if e["type"] == "directory" and "=" in e["name"][len(path) :]
        ]
        if not partitions:
            return location.suffix in _PARQUET and bool(entries)
        path = partitions[0]
