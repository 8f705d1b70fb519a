"""The durable store: a SQLite file with one row per finished cell."""

import errno
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dgse.sweep.errors import StoreError, TaskFailed
from dgse.sweep.outcome import Outcome, Summary

STORE_NAME = "store.sqlite"
LOCK_NAME = "writer.lock"
FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"dgse", "big")
# A reader and the writer take turns; neither holds the file for long.
BUSY_SECONDS = 120

# Blobs are zlib streams, whose checksum notices damage that SQLite does not.
SCHEMA = f"""
BEGIN;
CREATE TABLE sweep (id INTEGER PRIMARY KEY CHECK (id = 1), manifest BLOB NOT NULL);
CREATE TABLE cells (fingerprint TEXT PRIMARY KEY, error TEXT, summary BLOB, predictions BLOB);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """Holds the manifest of the latest sweep, and the cells of every sweep that was run into it."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path

    def manifest(self) -> dict[str, Any] | None:
        with _explained(self._path):
            row = self._connection.execute("SELECT manifest FROM sweep").fetchone()
            return None if row is None else _unpack(row[0])

    def lookup(self, fingerprint: str) -> Summary | str | None:
        """A finished cell's summary, a failed cell's error, or None."""
        with _explained(self._path):
            query = "SELECT error, summary FROM cells WHERE fingerprint = ?"
            error, summary = self._connection.execute(query, [fingerprint]).fetchone() or (None, None)
            return error if summary is None else _unpack(summary)

    def predictions(self, fingerprint: str) -> np.ndarray | None:
        with _explained(self._path):
            query = "SELECT predictions FROM cells WHERE fingerprint = ? AND predictions IS NOT NULL"
            row = self._connection.execute(query, [fingerprint]).fetchone()
            return None if row is None else np.frombuffer(zlib.decompress(row[0]), "<i4").reshape(2, -1)

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        self._write("REPLACE INTO sweep VALUES (1, ?)", [(_pack(manifest),)])

    def save_cells(self, results: dict[str, Outcome | TaskFailed]) -> None:
        """Commit cells by fingerprint, in one transaction: a commit costs more than a short cell's row."""
        rows = [(fingerprint, *_columns(result)) for fingerprint, result in results.items()]
        self._write("REPLACE INTO cells VALUES (?, ?, ?, ?)", rows)

    def _write(self, statement: str, rows: list[tuple[Any, ...]]) -> None:
        with _explained(self._path), self._connection:
            self._connection.executemany(statement, rows)


@contextmanager
def open_for_writing(folder: Path | None) -> Iterator[Store]:
    """Open or create the folder's store as its only writer. With no folder, a temporary one."""
    path = Path("the temporary store") if folder is None else folder / STORE_NAME
    with ExitStack() as stack:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_writer_lock(folder))
        with _explained(path):
            # The default rollback journal, unlike a write-ahead log, also works on network volumes.
            connection = sqlite3.connect("" if folder is None else path, timeout=BUSY_SECONDS)
            stack.enter_context(closing(connection))
            if _is_blank(connection, path):
                connection.executescript(SCHEMA)
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
        yield Store(connection, path)


@contextmanager
def open_for_reading(folder: Path) -> Iterator[Store]:
    path = folder / STORE_NAME
    with ExitStack() as stack:
        with _explained(path):
            # Not read-only: after a crash, the first to open the file must roll back the unfinished write.
            connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=BUSY_SECONDS
            )
            stack.enter_context(closing(connection))
            store = Store(connection, path)
            if _is_blank(connection, path) or store.manifest() is None:
                raise StoreError(f"{path} holds no sweep yet.")
        yield store


def _is_blank(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether nothing was ever written to the file. If something was, it must be a store we can read."""
    if connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
        return True
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{path} is a database, but not a dgse store. Use another results folder.")
    check_format(connection.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION, path)
    return False


def check_format(found: int, known: int, path: Path) -> None:
    if found > known:
        raise StoreError(
            f"{path} has format version {found}, from a newer dgse; this one reads up to version {known}. "
            "Upgrade dgse, or use another results folder."
        )


@contextmanager
def _writer_lock(folder: Path) -> Iterator[None]:
    # SQLite's own file lock: portable, and released by the system however the process ends.
    with ExitStack() as stack:
        with _explained(folder / LOCK_NAME):
            lock = stack.enter_context(closing(sqlite3.connect(folder / LOCK_NAME, timeout=0)))
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, zlib.error) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise StoreError(
                f"Another sweep is already writing to {path.parent}. Wait for it, or use another folder."
            ) from None
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise disk_error(path, error) from None
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            raise StoreError(f"Cannot open {path}: {error}. Check the folder's permissions.") from None
        raise StoreError(
            f"{path} is damaged ({error}) and was left as it is. Move it aside to start afresh; a results.nc "
            "beside it can still be opened by its own path."
        ) from None


def disk_error(path: Path, cause: Exception) -> StoreError:
    error = StoreError(
        f"Cannot write {path}: the disk is full or failing ({cause}). Cells already stored are safe: make "
        "room and run the same sweep again."
    )
    error.errno = errno.ENOSPC
    return error


def _columns(result: Outcome | TaskFailed) -> tuple[str | None, bytes | None, bytes | None]:
    if isinstance(result, TaskFailed):
        return str(result), None, None
    return None, _pack(result.summary), zlib.compress(result.predictions.astype("<i4").tobytes(), 1)


def _pack(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _unpack(blob: bytes) -> Any:
    return json.loads(zlib.decompress(blob))
