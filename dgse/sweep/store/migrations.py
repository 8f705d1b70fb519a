"""The steps that bring a store or a grid to today's format. Never edit a released one: add the next."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from dgse.scores.confusion import CONFIDENCE_BINS
from dgse.sweep.store.layout import CALIBRATION_FIELDS, FORMAT_VERSION, pool_sums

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


def _to_format_3(store: sqlite3.Connection) -> None:
    """Make room for what pools a score at every size, and give each row's group where it is known."""
    store.execute("ALTER TABLE cells ADD COLUMN totals BLOB")
    store.execute(
        "CREATE TABLE answers (fingerprint TEXT, size INTEGER, predicted BLOB NOT NULL, probabilities BLOB, "
        "PRIMARY KEY (fingerprint, size))"
    )
    store.execute("CREATE TABLE pooled (key TEXT PRIMARY KEY, scores BLOB NOT NULL)")
    for number, blob in store.execute("SELECT id, manifest FROM sweeps").fetchall():
        manifest = unpack(blob)
        for index, data in enumerate(manifest["datasets"]):
            if "audit" in data:
                data["audit"] = _whole_findings(data["audit"])
            # Only a single split kept its groups, and the first format kept no true classes.
            if len(data["folds"]) == 1 and manifest["code"] != "format 1":
                cells = [cell[4] for cell in manifest["cells"] if cell[0] == index]
                data |= _groups_of_all_rows(store, data["n_rows"], data.pop("test_groups", None), cells)
        store.execute("UPDATE sweeps SET manifest = ? WHERE id = ?", [pack(manifest), number])


def _whole_findings(findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"columns": [], "action": None} | finding for finding in findings]


def _groups_of_all_rows(
    store: sqlite3.Connection, n_rows: int, test_groups: list[int] | None, cells: list[str]
) -> dict[str, list[int] | None]:
    if test_groups is None:
        return {"groups": None}
    for cell in cells:
        query = "SELECT predictions FROM cells WHERE fingerprint = ? AND predictions IS NOT NULL"
        for (blob,) in store.execute(query, [cell]).fetchall():
            groups = np.full(n_rows, -1)
            groups[np.frombuffer(zlib.decompress(blob), "<i4", len(test_groups))] = test_groups
            return {"groups": groups.tolist()}
    return {}


MIGRATIONS = (_to_format_1, _to_format_2, _to_format_3)


def migrate(store: sqlite3.Connection, version: int) -> None:
    """All or nothing: a failure leaves the store as it was."""
    with store:
        store.execute("BEGIN")
        for step in MIGRATIONS[version:]:
            step(store)
        store.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def upgraded(grid: xr.Dataset) -> xr.Dataset:
    """A grid of any format, or a slice of one, with today's variables. What it never held is left blank."""
    if (
        "status" not in getattr(grid, "data_vars", ())
        or grid.attrs.get("format_version", 0) >= FORMAT_VERSION
    ):
        return grid
    grid = grid.copy()
    cell = grid["status"].dims
    method, dataset = [dim for dim in cell if dim != "fold"], [dim for dim in cell if dim == "dataset"]

    def fill(name: str, dims: Iterable[Hashable], blank: object, **more: int) -> None:
        if name not in grid:
            sizes = {dim: grid.sizes[dim] for dim in dims} | {**more}
            grid[name] = list(sizes), np.full([*sizes.values()], blank, object if blank == "" else None)

    fill("audit", dataset, "")
    fill("split_id", cell, "")
    fill("chosen_params", cell, "")
    if "calibration" not in grid:
        fill("calibration", method, 0.0, confidence_bin=CONFIDENCE_BINS, calibration_field=3)
        grid.coords["calibration_field"] = CALIBRATION_FIELDS
    if "k" in grid.coords:
        fill("stand_ins", method, "")
    if "selected" in grid and "feature" in grid.dims:
        fill("feature_cluster", [*method, "feature"], np.int32(-1))
        fill("cluster_correlation", [*method, "feature"], np.float32("nan"))
        if "n_selected" not in grid:
            grid["n_selected"] = grid["selected"].sum("feature").where(grid["status"] == "done")
    if "row_truth" in grid:  # of a single split
        is_row = grid["row_truth"] >= 0
        grid["row_number"] = xr.where(is_row, grid["test_row"], -1).transpose(*is_row.dims)
        grid["row_fold"] = xr.where(is_row, 0, -1)
        fill("row_confidence", grid["row_loss"].dims, np.float32("nan"))
    texts = [text if isinstance(text, str) else "" for text in grid["audit"].values.ravel()]
    texts = [text and json.dumps(_whole_findings(json.loads(text))) for text in texts]
    grid["audit"] = grid["audit"].copy(data=np.array(texts, dtype=object).reshape(grid["audit"].shape))
    grid["pooled_score"] = pool_sums(grid)
    if "ensemble_size" in grid.coords:
        sizes = grid["ensemble_size"].dims
        fill("pooled_score_by_size", [*grid["pooled_score"].dims, *sizes], np.nan)
    return grid.assign_attrs(format_version=FORMAT_VERSION)
