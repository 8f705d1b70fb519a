"""The durable store: a SQLite file with one row per finished cell."""

import errno
import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from dgse.engine.errors import TaskFailed
from dgse.sweep.errors import StoreError
from dgse.sweep.store.migrations import APPLICATION_ID, MIGRATIONS, migrate, pack, unpack
from dgse.sweep.store.rows import unpack_predictions, unpack_probabilities
from dgse.sweep.work.outcome import Outcome, Summary

STORE_NAME = "store.sqlite"
LOCK_NAME = "writer.lock"
# A reader and the writer take turns; neither holds the file for long.
BUSY_SECONDS = 120

Manifest = dict[str, Any]


class Store:
    """Holds the manifest and the cells of every sweep that was run into it."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path

    def manifests(self, limit: int = -1) -> list[Manifest]:
        """The latest first."""
        with _explained(self._path):
            rows = self._connection.execute("SELECT manifest FROM sweeps ORDER BY id DESC LIMIT ?", [limit])
            return [unpack(blob) for (blob,) in rows.fetchall()]

    def lookup(self, fingerprint: str, scores: Iterable[str] = ()) -> Summary | str | None:
        """A cell's summary, if it finished with these scores; else its error, if it failed."""
        with _explained(self._path):
            error, blob = self._cell(fingerprint, "error, summary")
            summary = blob and unpack(blob)
        return summary if summary and summary["scores"].keys() >= set(scores) else error

    def rows(self, fingerprint: str, n_classes: int | None) -> tuple[Any, Any]:
        """A cell's predictions and, given the number of classes, its probabilities. Either may be None."""
        with _explained(self._path):
            predictions, chances = self._cell(fingerprint, "predictions, probabilities")
            chances = unpack_probabilities(chances, n_classes) if chances and n_classes else None
            return predictions and unpack_predictions(predictions), chances

    def save_manifest(self, manifest: Manifest) -> None:
        blob = pack(manifest)
        self._write("REPLACE INTO sweeps (digest, manifest) VALUES (?, ?)", [(_digest(blob), blob)])

    def save_cells(self, results: dict[str, Outcome | TaskFailed]) -> None:
        """Commit cells by fingerprint, in one transaction: a commit costs more than a short cell's row."""
        with _explained(self._path):
            rows = [(key, *self._columns(key, result)) for key, result in results.items()]
        self._write("REPLACE INTO cells VALUES (?, ?, ?, ?, ?)", rows)

    def note_written(self, content: bytes) -> None:
        self._write("REPLACE INTO written VALUES (?)", [(_digest(content),)])

    def has_written(self, content: bytes) -> bool:
        with _explained(self._path):
            return bool(
                self._connection.execute(
                    "SELECT 1 FROM written WHERE digest = ?", [_digest(content)]
                ).fetchall()
            )

    def _columns(self, fingerprint: str, result: Outcome | TaskFailed) -> tuple[Any, ...]:
        # A cell is run again for a new score. What it held before, an earlier sweep still needs.
        if isinstance(result, TaskFailed):
            return str(result), *self._cell(fingerprint, "summary, predictions, probabilities")
        summary = result.summary
        if isinstance(earlier := self.lookup(fingerprint), dict):
            summary |= {part: earlier[part] | summary[part] for part in ("scores", "curves", "score_errors")}
        return None, pack(summary), result.predictions, result.probabilities

    def _cell(self, fingerprint: str, columns: str) -> Any:
        found = self._connection.execute(f"SELECT {columns} FROM cells WHERE fingerprint = ?", [fingerprint])
        return found.fetchone() or [None] * len(found.description)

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
            version = _version(connection, path)
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
            if version < len(MIGRATIONS):
                migrate(connection, version)
        yield Store(connection, path)


@contextmanager
def open_for_reading(folder: Path) -> Iterator[Store]:
    path = folder / STORE_NAME
    if not path.is_file():
        raise StoreError(f"There is no {STORE_NAME} in {folder}.")
    with ExitStack() as stack:
        with _explained(path):
            # Not read-only: after a crash, the first to open the file must roll back the unfinished write.
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=BUSY_SECONDS)))
            if (version := _version(connection, path)) < len(MIGRATIONS):
                original, connection = connection, stack.enter_context(closing(sqlite3.connect("")))
                original.backup(connection)  # reading changes no file, so a temporary copy is migrated
                migrate(connection, version)
            if not connection.execute("SELECT 1 FROM sweeps LIMIT 1").fetchall():
                raise StoreError(f"{path} holds no sweep yet.")
        yield Store(connection, path)


def _version(connection: sqlite3.Connection, path: Path) -> int:
    """0 if nothing was ever written to the file. If something was, it must be a store that we can read."""
    if connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
        return 0
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StoreError(f"{path} is a database, but not a dgse store. Use another results folder.")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    check_format(version, len(MIGRATIONS), path)
    return version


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


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
