"""The durable store: a SQLite file with one row per finished cell."""

import errno
import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dgse.engine.errors import TaskFailed
from dgse.scores.held_out import HeldOut
from dgse.sweep.errors import StoreError
from dgse.sweep.store.migrations import APPLICATION_ID, MIGRATIONS, migrate, pack, unpack
from dgse.sweep.store.rows import unpack_array, unpack_predictions, unpack_probabilities
from dgse.sweep.work.outcome import Outcome, Summary

STORE_NAME = "store.sqlite"
LOCK_NAME = "writer.lock"
# A reader and the writer take turns; neither holds the file for long.
BUSY_SECONDS = 120
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
OPEN_ERRORS = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM)
LOCK_ERRORS = (sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK, sqlite3.SQLITE_IOERR_CHECKRESERVEDLOCK)

Manifest = dict[str, Any]
Place = tuple[int, ...]  # in a grid: dataset, method, k if there is one, and fold


def cells_of(manifest: Manifest) -> Iterator[tuple[Place, list[str]]]:
    """Each cell's place and fingerprint. In a merged manifest, a cell has one from each run."""
    ks = manifest["specification"].get("k")
    for dataset, method, k, fold, *fingerprints in manifest["cells"]:
        yield (dataset, method, fold) if k is None else (dataset, method, ks.index(k), fold), fingerprints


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

    def predictions(self, fingerprint: str, classes: list[str], size: int | None = None) -> HeldOut | None:
        """A cell's, at the method's own size or another. None if they were not kept."""
        with _explained(self._path):
            blob, chances = self._cell(fingerprint, "predictions, probabilities")
            if blob is None:
                return None
            rows, predicted, truth = unpack_predictions(blob).astype(np.intp)
            if size is not None:
                query = "SELECT predicted, probabilities FROM answers WHERE fingerprint = ? AND size = ?"
                if (found := self._connection.execute(query, [fingerprint, size]).fetchone()) is None:
                    return None
                predicted, chances = unpack_array(found[0]).astype(np.intp), found[1]
            unknown = np.broadcast_to(np.nan, (len(rows), len(classes)))
            probabilities = unpack_probabilities(chances, len(classes)) if chances else unknown
        return HeldOut(classes, rows, truth, predicted, probabilities)

    def first_predictions(self, fingerprints: Iterable[str], classes: list[str]) -> HeldOut | None:
        return next(filter(None, (self.predictions(key, classes) for key in fingerprints)), None)

    def joined(
        self, dataset: dict[str, Any], cells: Iterable[str], size: int | None = None
    ) -> HeldOut | None:
        """The predictions of these cells, which are by fold, of one of a manifest's datasets."""
        found = [self.predictions(cell, dataset["classes"], size) for cell in cells]
        if not found or len(folds := list(filter(None, found))) < len(found):
            return None
        held_out, groups = HeldOut.joined(folds), dataset.get("groups")
        return held_out if groups is None else replace(held_out, groups=np.array(groups)[held_out.rows])

    def held_out(
        self, manifest: Manifest, dataset: int, method: int, k: int | str | None = None
    ) -> HeldOut | None:
        """A method's out-of-fold predictions, by its position in the manifest. None unless all are done."""
        cells = sorted(cell[3:5] for cell in manifest["cells"] if list(cell[:3]) == [dataset, method, k])
        return self.joined(manifest["datasets"][dataset], (fingerprint for _, fingerprint in cells))

    def totals(self, fingerprint: str) -> tuple[np.ndarray, np.ndarray]:
        """The sizes of a cell's curve, and the joined class totals at each."""
        with _explained(self._path):
            (blob,) = self._cell(fingerprint, "totals")
            table = unpack_array(blob) if blob else np.empty((0, 1))
        return table[:, 0], table[:, 1:]

    def pooled(self, key: str) -> dict[str, Any] | None:
        with _explained(self._path):
            found = self._connection.execute("SELECT scores FROM pooled WHERE key = ?", [key]).fetchone()
            return found and unpack(found[0])

    def save_pooled(self, key: str, scores: dict[str, Any]) -> None:
        self._write("REPLACE INTO pooled VALUES (?, ?)", key, pack(scores))

    def save_manifest(self, manifest: Manifest) -> None:
        blob = pack(manifest)
        self._write("REPLACE INTO sweeps (digest, manifest) VALUES (?, ?)", _digest(blob), blob)

    def save_cells(self, results: dict[str, Outcome | TaskFailed]) -> None:
        """Commit cells by fingerprint, in one transaction: a commit costs more than a short cell's row."""
        with _explained(self._path):
            rows = [(key, *self._columns(key, result)) for key, result in results.items()]
        answers = [
            (key, *each)
            for key, result in results.items()
            if isinstance(result, Outcome)
            for each in result.answers_by_size
        ]
        with _explained(self._path), self._connection:
            self._connection.executemany("REPLACE INTO cells VALUES (?, ?, ?, ?, ?, ?)", rows)
            # A cell that is run again for a scorer of labels keeps the probabilities that it had.
            self._connection.executemany(
                "INSERT INTO answers VALUES (?, ?, ?, ?) ON CONFLICT (fingerprint, size) DO UPDATE "
                "SET probabilities = coalesce(excluded.probabilities, probabilities)",
                answers,
            )

    def note_written(self, content: bytes) -> None:
        self._write("REPLACE INTO written VALUES (?)", _digest(content))

    def has_written(self, content: bytes) -> bool:
        with _explained(self._path):
            found = self._connection.execute("SELECT 1 FROM written WHERE digest = ?", [_digest(content)])
            return bool(found.fetchall())

    def _columns(self, fingerprint: str, result: Outcome | TaskFailed) -> tuple[Any, ...]:
        # A cell is run again for a new score. What it held before, an earlier sweep still needs.
        if isinstance(result, TaskFailed):
            return str(result), *self._cell(fingerprint, "summary, predictions, probabilities, totals")
        summary = result.summary
        if isinstance(earlier := self.lookup(fingerprint), dict):
            summary |= {part: earlier[part] | summary[part] for part in ("scores", "curves", "score_errors")}
        return None, pack(summary), result.predictions, result.probabilities, result.totals

    def _cell(self, fingerprint: str, columns: str) -> Any:
        found = self._connection.execute(f"SELECT {columns} FROM cells WHERE fingerprint = ?", [fingerprint])
        return found.fetchone() or [None] * len(found.description)

    def _write(self, statement: str, *values: str | bytes) -> None:
        with _explained(self._path), self._connection:
            self._connection.execute(statement, values)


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
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=0)))
            _check_locks(connection, folder)
            connection.execute(f"PRAGMA busy_timeout = {1000 * BUSY_SECONDS}")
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


def _check_locks(connection: sqlite3.Connection, folder: Path) -> None:
    """Fail at once where waiting for the writer would be in vain."""
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or _trouble_with(folder) == errno.ENOLCK:
            raise


def _trouble_with(folder: Path) -> int | None:
    """Why a new file in the folder cannot be written and locked, as an errno; None if it can.

    SQLite's own codes do not tell: it takes a file system without locks for a busy one, and cannot open a
    file on a full disk.
    """
    try:
        with TemporaryDirectory(dir=folder, prefix=".") as scratch:
            Path(scratch, "room").write_bytes(bytes(8192))
            with closing(sqlite3.connect(Path(scratch, "lock"), timeout=0)) as connection:
                connection.execute("PRAGMA schema_version")
    except OSError as error:
        return error.errno
    except sqlite3.OperationalError:
        return errno.ENOLCK
    return None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, zlib.error) as error:
        extended = getattr(error, "sqlite_errorcode", 0)
        code = extended & 0xFF
        trouble = _trouble_with(path.parent) if code in (sqlite3.SQLITE_BUSY, *OPEN_ERRORS) else None
        if trouble == errno.ENOLCK or extended in LOCK_ERRORS:
            raise StoreError(
                f"The file system of {path.parent} does not support locks, which the store needs. Use a "
                "folder on another disk, or mount this one with locking. A results.nc there still opens by "
                "its own path."
            ) from None
        if code == sqlite3.SQLITE_BUSY:
            raise StoreError(
                f"Another sweep is already writing to {path.parent}. Wait for it, or use another folder."
            ) from None
        if code == sqlite3.SQLITE_FULL or extended == sqlite3.SQLITE_IOERR_WRITE or trouble in NO_ROOM:
            raise write_error(path, OSError(errno.ENOSPC, str(error))) from None
        if code == sqlite3.SQLITE_IOERR:
            raise StoreError(f"The disk or the network failed while {path} was in use ({error}).") from None
        if code in OPEN_ERRORS:
            raise StoreError(f"Cannot open {path}: {error}. Check the folder's permissions.") from None
        raise StoreError(
            f"{path} is damaged ({error}) and was left as it is. Move it aside to start afresh; a results.nc "
            "beside it can still be opened by its own path."
        ) from None


def write_error(path: Path, cause: OSError) -> StoreError:
    if cause.errno not in NO_ROOM:
        return StoreError(f"Cannot write {path}: {cause.strerror or cause}. Cells already stored are safe.")
    error = StoreError(
        f"Cannot write {path}: the disk is full or failing ({cause.strerror}). Cells already stored are "
        "safe: make room and run the same sweep again."
    )
    error.errno = errno.ENOSPC
    return error


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
