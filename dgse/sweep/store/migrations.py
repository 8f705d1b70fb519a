"""The steps that bring a store to today's format. Never edit one that was released: add the next."""

import hashlib
import json
import sqlite3
import zlib
from typing import Any

import numpy as np

APPLICATION_ID = int.from_bytes(b"dgse", "big")


def pack(value: Any) -> bytes:
    """Blobs are zlib streams, whose checksum notices damage that SQLite does not."""
    return zlib.compress(json.dumps(value).encode(), 1)


def unpack(blob: bytes) -> Any:
    return json.loads(zlib.decompress(blob))


def _to_format_1(store: sqlite3.Connection) -> None:
    store.execute("CREATE TABLE sweep (id INTEGER PRIMARY KEY CHECK (id = 1), manifest BLOB NOT NULL)")
    store.execute(
        "CREATE TABLE cells (fingerprint TEXT PRIMARY KEY, error TEXT, summary BLOB, predictions BLOB)"
    )
    store.execute(f"PRAGMA application_id = {APPLICATION_ID}")


def _to_format_2(store: sqlite3.Connection) -> None:
    """Keep every sweep's manifest, scores by name, and room for probabilities."""
    names = ("accuracy", "balanced_accuracy", "f1_macro", "log_loss")
    store.execute("CREATE TABLE sweeps (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, manifest BLOB NOT NULL)")
    store.execute("CREATE TABLE written (digest TEXT PRIMARY KEY)")
    store.execute("ALTER TABLE cells ADD COLUMN probabilities BLOB")
    for (blob,) in store.execute("SELECT manifest FROM sweep").fetchall():
        manifest = unpack(blob)
        manifest["scores"] = {name: {"key": name, "attributes": {}} for name in names}
        manifest |= {"code": "format 1", "method_ids": [None] * len(manifest["specification"]["methods"])}
        store.execute("INSERT INTO sweeps (manifest) VALUES (?)", [pack(manifest)])
    store.execute("DROP TABLE sweep")
    for (row,) in store.execute("SELECT rowid FROM cells WHERE summary IS NOT NULL").fetchall():
        blobs = store.execute("SELECT summary, predictions FROM cells WHERE rowid = ?", [row]).fetchone()
        summary, predictions = unpack(blobs[0]), zlib.decompress(blobs[1])
        confusion, curve, half = np.array(summary["confusion"]), summary.pop("curve"), len(predictions) // 2
        summary |= {
            "scores": dict(zip(names, summary["scores"], strict=True)),
            "curves": {name: [point[position] for point in curve] for position, name in enumerate(names)},
            "confusion": [part.tolist() for part in (*confusion.nonzero(), confusion[confusion > 0])],
            "split_id": hashlib.sha256(predictions[:half]).hexdigest()[:16],
        }
        with_truth = zlib.compress(predictions + b"\xff" * half, 1)  # -1: the true classes were not kept
        store.execute(
            "UPDATE cells SET summary = ?, predictions = ? WHERE rowid = ?", [pack(summary), with_truth, row]
        )


MIGRATIONS = (_to_format_1, _to_format_2)


def migrate(store: sqlite3.Connection, version: int) -> None:
    """All or nothing: a failure leaves the store as it was."""
    with store:
        store.execute("BEGIN")
        for step in MIGRATIONS[version:]:
            step(store)
        store.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
