"""One reader for each file format."""

import os
import re
from glob import has_magic
from itertools import islice
from pathlib import Path

from fsspec.utils import infer_compression

from dgse.data.formats.arff import is_arff, open_arff
from dgse.data.formats.base import OpenTable, Request, open_bytes, open_text
from dgse.data.formats.delimited import open_delimited
from dgse.data.formats.folders import PARQUET_SUFFIXES, are_parquet, list_parts, match_parts
from dgse.data.formats.libsvm import is_libsvm, open_libsvm
from dgse.data.formats.limits import ALWAYS_BYTES, scan_lines
from dgse.data.formats.parquet import open_parquet
from dgse.data.formats.text_parts import open_text_parts
from dgse.data.formats.workbook import open_workbook
from dgse.data.locations import Location

_OTHER_FORMATS = {
    suffix: kind
    for kind, suffixes in {
        "a Stata file": ".dta",
        "an SPSS file": ".sav .zsav .por",
        "a SAS file": ".sas7bdat .xpt",
        "an R data file": ".rds .rda .rdata",
        "a MATLAB file": ".mat",
        "a NumPy file": ".npy .npz",
        "a pickle": ".pkl .pickle",
        "an Excel 97 workbook": ".xls",
        "a binary Excel workbook": ".xlsb",
        "an OpenDocument spreadsheet": ".ods",
        "a Numbers spreadsheet": ".numbers",
        "a JSON file": ".json .jsonl .ndjson",
        "an Arrow file": ".arrow .feather",
        "an ORC file": ".orc",
        "an Avro file": ".avro",
        "an HDF5 or netCDF file": ".h5 .hdf5 .nc",
        "an SQLite database": ".sqlite .sqlite3",
        "an archive": ".tar .tgz .7z .rar",
    }.items()
    for suffix in suffixes.split()
}
# How binary files start, for those whose name does not say what they are.
_SIGNATURES = {
    b"<stata_dta>": _OTHER_FORMATS[".dta"],
    b"$FL2": _OTHER_FORMATS[".sav"],
    b"$FL3": _OTHER_FORMATS[".sav"],
    b"HEADER RECORD*******LIB": _OTHER_FORMATS[".xpt"],
    b"\xd0\xcf\x11\xe0": _OTHER_FORMATS[".xls"],
    b"ARROW1\0": _OTHER_FORMATS[".arrow"],
    b"\x89HDF": _OTHER_FORMATS[".h5"],
    b"SQLite format 3\0": _OTHER_FORMATS[".sqlite"],
    b"PK\3\4": "a workbook or a zip archive, under a name that does not end in .xlsx or .zip",
    b"\x1f\x8b": "gzip data, under a name that does not end in .gz",
}


def open_table(location: Location, request: Request) -> OpenTable:
    """Choose a reader: by extension for the binary formats, by content for text."""
    try:
        found = location.fs.info(os.path.realpath(location.path) if location.is_local else location.path)
    except (FileNotFoundError, NotADirectoryError):
        if location.is_local and os.path.exists(location.path):
            found = {"type": "other"}
        elif has_magic(location.path) and (matched := match_parts(location))[1]:
            return _open_parts(*matched, request)
        else:
            raise FileNotFoundError(f"There is no file {location}.") from None
    if found["type"] == "directory":
        return _open_parts(location, list_parts(location), request)
    if found["type"] != "file":
        raise ValueError("this is a pipe or a device, which cannot be read twice. Save the table to a file.")
    if found["size"] == 0:
        raise ValueError("the file is empty.")
    suffix = location.suffix
    inner = Path(Path(location.name).stem).suffix.lower() if infer_compression(location.name) else suffix
    _refuse_format(_OTHER_FORMATS.get(inner))
    if suffix in (".xlsx", ".xlsm"):
        return open_workbook(location, request)
    if suffix in PARQUET_SUFFIXES:
        return open_parquet(location, request, [location.path])
    with location.open() as raw:
        # Hive's files have no extension, and pandas' manual saves to df.parquet.gzip.
        if re.match(b"PAR1[\0-\x08\x15]", raw.read(5)):
            return open_parquet(location, request, [location.path])
    with open_bytes(location) as raw:
        start = raw.read(32)
        _refuse_format(next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None))
    with open_bytes(location) as raw:
        cuts = scan_lines(
            raw, found["size"] or ALWAYS_BYTES, must_fit=not request.in_batches, n_results=request.n_results
        )
    with open_text(location, request.encoding) as stream:
        stripped = (line.strip() for line in islice(stream, request.skip_rows, None))
        head = [
            _start_of(line)
            for line in islice((line for line in stripped if line and line[0] not in "%#"), 20)
        ]
    if is_arff(head):
        return open_arff(location, request, cuts[-1].n_lines)
    if request.sep is None and is_libsvm(head):
        return open_libsvm(location, request, cuts[-1].n_lines)
    return open_delimited(location, request, cuts)


def _open_parts(folder: Location, paths: list[str], request: Request) -> OpenTable:
    if are_parquet(folder, paths):
        return open_parquet(folder, request, paths)
    return open_text_parts(folder, request, paths, open_table)


def _start_of(line: str) -> str:
    return line if len(line) < 10_000 else line[:10_000].rsplit(maxsplit=1)[0]


def _refuse_format(kind: str | None) -> None:
    if kind:
        raise ValueError(f"this is {kind}, which dgse does not read. Save the table as CSV, xlsx or Parquet.")
