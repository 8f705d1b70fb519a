"""Embed each distinct text of some tables once, as tasks, and keep the vectors on disk for later runs."""

import os
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgse.data.encoding import TableEncoder
from dgse.data.ref import TableRef
from dgse.data.values.column import spell
from dgse.engine.session import Session
from dgse.runtime.embedding import Embeddings, TextEncoder, distinct_texts, key_of
from dgse.runtime.text import Features
from dgse.support.fingerprints import fingerprint
from dgse.support.messages import listed
from dgse.support.progress import ProgressDisplay

# A task takes a second or two. A text costs as much as its characters and a few more.
CHARACTERS_A_TASK, CHARACTERS_A_TEXT = 20_000, 10


class _Texts(NamedTuple):
    """What the client learns of a table's distinct texts, which stay where the table is."""

    keys: list[bytes]
    costs: np.ndarray
    cells: np.ndarray  # as in `Embeddings`


def embed_texts(
    session: Session,
    tables: list[TableRef],
    name: str | os.PathLike[str] | None,
    seconds: float | None = None,
) -> list[TableRef]:
    """The tables with the embeddings of their texts by the encoder `name`, if there is one."""
    if name is None:
        return tables
    if not any(table.text for table in tables):
        raise ValueError(
            f"A text encoder was given, but no column of {listed(table.name for table in tables)} is text. "
            "Name one with --text COL (text= in read_table), or leave --text-encoder out."
        )
    encoder, deadline = TextEncoder.open(name), inf if seconds is None else monotonic() + seconds
    return [_embedded(session, table, encoder, deadline) if table.text else table for table in tables]


def _embedded(session: Session, table: TableRef, encoder: TextEncoder, deadline: float) -> TableRef:
    texts, cache = session.call(_find_texts, table), _Cache(encoder)
    vectors = cache.get(texts.keys)
    missing = np.flatnonzero(np.isnan(vectors[:, 0]))
    missing = missing[np.argsort(texts.costs[missing], kind="stable")]  # texts of one length share a batch
    tasks = np.split(missing, 1 + np.flatnonzero(np.diff(texts.costs[missing].cumsum() // CHARACTERS_A_TASK)))
    cached = f" ({len(vectors) - len(missing):,} were in the cache)" if len(missing) < len(vectors) else ""
    session.say(f"Embedding {len(vectors):,} distinct texts with {encoder.name}{cached}. Cache: {cache.path}")
    if len(missing):
        places, cells = np.unique(texts.cells, return_index=True)
        cells, began, done = cells[places >= 0], monotonic(), list[int]()
        with ProgressDisplay("text", len(missing), shown=session.progress, cost=len(tasks)) as progress:

            def keep(task: int, result: np.ndarray) -> None:
                vectors[tasks[task]] = result
                cache.put([texts.keys[place] for place in tasks[task]], result)
                progress.update(0, len(result), cost=1)
                done.append(task)
                _check_pace(began, deadline, len(done) / len(tasks))

            session.map(_embed_cells, table, [cells[task] for task in tasks], encoder, on_result=keep)
    embeddings = Embeddings(encoder, texts.keys, vectors, texts.cells)
    return replace(table, embeddings=embeddings, fingerprint=fingerprint(table.fingerprint, encoder.sha256))


def encode_partition(fitted: TableEncoder, X: pd.DataFrame) -> Features:
    """``fitted.transform(X)``, on a worker, for the training rows of a large table.

    The client could not hold these vectors, so it is the worker's cache that serves the next fold or run.
    """
    if (encoder := fitted.text_encoder) is None:
        return fitted.transform(X)
    cells = X[list(fitted.text or ())].to_numpy(object, na_value="")
    texts, places = distinct_texts(_spelled(cells.ravel()))
    keys, cache = [key_of(text) for text in texts], _Cache(encoder)
    vectors = cache.get(keys)
    if len(missing := np.flatnonzero(np.isnan(vectors[:, 0]))):
        encoder.fetch()
        vectors[missing] = encoder.embed([texts[place] for place in missing])
        cache.put([keys[place] for place in missing], vectors[missing])
    _held = Embeddings(encoder, keys, vectors, places.reshape(cells.shape))  # which `transform` will find
    return fitted.transform(X)


def _check_pace(began: float, deadline: float, share_done: float) -> None:
    """No text can be left out, so give up as soon as the pace is known to be too slow."""
    spent, allowed = monotonic() - began, deadline - began
    if share_done < 1 and spent > allowed / 3 and spent / share_done > allowed:
        raise ValueError(
            f"Embedding the texts would take about {spent / share_done:,.0f} seconds, which the time limit "
            "does not leave. Allow more time or workers; the texts that were embedded stay in the cache."
        )


def _find_texts(table: TableRef) -> _Texts:
    cells = _text_cells(table, slice(None))
    distinct, places = distinct_texts(_spelled(cells.ravel()))
    costs = np.array([CHARACTERS_A_TEXT + len(text) for text in distinct], dtype=int)
    return _Texts([key_of(text) for text in distinct], costs, places.reshape(cells.shape))


def _embed_cells(table: TableRef, encoder: TextEncoder, cells: np.ndarray) -> np.ndarray:
    """`cells` counts through the text columns row by row."""
    encoder.fetch()
    rows, columns = np.divmod(cells, len(table.text))
    return encoder.embed(_spelled(_text_cells(table, rows)[np.arange(len(rows)), columns]))


def _text_cells(table: TableRef, rows: np.ndarray | slice) -> np.ndarray:
    return table.held.table.X.iloc[rows, np.isin(table.columns, table.text)].to_numpy(object, na_value="")


def _spelled(cells: np.ndarray) -> list[str]:
    return [spell(cell) for cell in cells.tolist()]


class _Cache:
    """One encoder's vectors, by a digest of the text. It only saves time, so its failure is a warning."""

    def __init__(self, encoder: TextEncoder) -> None:
        home = os.environ.get("DGSE_CACHE_DIR") or os.path.join(
            os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dgse"
        )
        self.path = Path(os.path.expanduser(home), "embeddings", f"{encoder.sha256[:16]}.sqlite")
        self._width, self._has_failed = encoder.width, False

    def get(self, keys: list[bytes]) -> np.ndarray:
        """NaN for a text that it lacks."""
        vectors = np.full((len(keys), self._width), np.nan, np.float32)
        with self._reporting(), closing(self._connect()) as database:
            query = "SELECT vector FROM embeddings WHERE key = ? AND length(vector) = ?"
            for place, key in enumerate(keys):
                for (vector,) in database.execute(query, (key, 4 * self._width)):
                    vectors[place] = np.frombuffer(vector, "<f4")
        return vectors

    def put(self, keys: list[bytes], vectors: np.ndarray) -> None:
        if not self._has_failed:
            with self._reporting(), closing(self._connect()) as database, database:
                rows = zip(keys, map(np.ndarray.tobytes, vectors.astype("<f4")), strict=True)
                database.executemany("REPLACE INTO embeddings VALUES (?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        # Much of a text can be recovered from its vector, so only its owner may read the cache.
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self.path.exists():  # Closing a file would drop another thread's lock on it.
            self.path.touch(0o600)
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)")
        return database

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self._has_failed = True
            warnings.warn(
                f"Embeddings cannot be kept in {self.path} ({error}), so the next run will compute them "
                "again. Delete that file, or set DGSE_CACHE_DIR to a writable folder.",
                stacklevel=1,
            )
