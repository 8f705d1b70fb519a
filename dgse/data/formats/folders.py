"""The files of a folder or a glob that make one table, as Spark, Hive, Dask and pandas write them."""

import posixpath
import re
from contextlib import suppress
from dataclasses import replace
from glob import has_magic
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from dgse.data.locations import Location

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
_TEXT_PART = re.compile(r"\.(csv|tsv|part)(\.(gz|bz2|xz|zip|zst))?$", re.IGNORECASE)
# Such a folder also holds files whose rows were deleted, replaced or never committed.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "metadata/*.metadata.json": "an Iceberg table",
}


def list_parts(location: Location) -> list[str]:
    fs, root = location.fs, location.path.rstrip("/")
    _refuse_logged(location, root)
    if not _holds_parts(location, root):
        raise IsADirectoryError(f"{location} is a folder, and holds no Parquet or CSV files.")
    if not (paths := _in_order(fs.find(root, detail=True), root)):
        raise ValueError("the folder holds no rows.")
    return paths


def match_parts(location: Location) -> tuple[Location, list[str]]:
    """The folder in which a glob starts, and the files that it matches or that lie in folders that do."""
    root = glob_root(location.path)
    found = location.fs.glob(location.path, detail=True)
    for path in [path for path, details in found.items() if details["type"] == "directory"]:
        found |= location.fs.find(path, detail=True)
    if paths := _in_order(found, root):
        _refuse_logged(location, root)
    return replace(location, path=root), paths


def glob_root(path: str) -> str:
    return "/".join(takewhile(lambda name: not has_magic(name), path.split("/")))


def are_parquet(location: Location, paths: list[str]) -> bool:
    """Hive's files have no extension."""
    if any(path.lower().endswith(PARQUET_SUFFIXES) for path in paths):
        return True
    return bool(paths) and location.fs.cat_file(paths[0], 0, 4) == b"PAR1"


def folder_columns(location: Location, path: str) -> dict[str, str | None]:
    """The values that folders such as ``site=3`` give to the rows of a file below them."""
    folders = (name.partition("=") for name in path[len(location.path) :].split("/")[:-1] if "=" in name)
    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, _, value in folders
    }


def _in_order(found: dict[str, Any], root: str) -> list[str]:
    paths = [
        path
        for path, details in found.items()
        if details["type"] != "directory" and details["size"]
        if not any(map(_is_hidden, path[len(root) + 1 :].split("/")))
    ]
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


def _holds_parts(location: Location, path: str) -> bool:
    """Look at one level, and into its partitions, which keeps a mistaken home folder from being searched."""
    entries = [
        entry
        for entry in location.fs.ls(path, detail=True)
        if entry["name"].rstrip("/") != path and not _is_hidden(posixpath.basename(entry["name"].rstrip("/")))
    ]
    files = [entry["name"] for entry in entries if entry["type"] != "directory" and entry["size"]]
    if any(map(_TEXT_PART.search, files)) or (entries and location.suffix in PARQUET_SUFFIXES):
        return True
    if are_parquet(location, files):
        return True
    folders = [entry["name"].rstrip("/") for entry in entries if entry["type"] == "directory"]
    return any(_holds_parts(location, name) for name in folders if "=" in posixpath.basename(name))
