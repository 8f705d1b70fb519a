"""One reader for each file format."""

from itertools import islice
from pathlib import Path

from dgse.data.formats.arff import is_arff, open_arff
from dgse.data.formats.base import OpenTable, Request, open_text
from dgse.data.formats.delimited import open_delimited
from dgse.data.formats.libsvm import is_libsvm, open_libsvm
from dgse.data.formats.parquet import open_parquet
from dgse.data.formats.workbook import open_workbook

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


def open_table(path: Path, request: Request) -> OpenTable:
    """Choose a reader: by extension for the binary formats, by content for text."""
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a table.")
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not path.is_file():
        raise ValueError("this is a pipe or a device, which cannot be read twice. Save the table to a file.")
    if path.stat().st_size == 0:
        raise ValueError("the file is empty.")
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise ValueError(f"dgse does not read {suffix} files. Save the table as CSV, xlsx or Parquet.")
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(path, request)
    if suffix in (".parquet", ".pq"):
        return open_parquet(path)
    with open_text(path, request.encoding) as stream:
        stripped = (line.strip() for line in islice(stream, request.skip_rows, None))
        head = list(islice((line for line in stripped if line and line[0] not in "%#"), 20))
    if is_arff(head):
        return open_arff(path, request)
    if request.sep is None and is_libsvm(head):
        return open_libsvm(path, request)
    return open_delimited(path, request)
