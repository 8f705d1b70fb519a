"""All the rows of a table that only a sample of is held: typed as that was, and without what would leak."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, Request
from dgse.data.leak_keys import LeakKeys, hash_rows
from dgse.data.new_rows import RowReader
from dgse.data.partitions import Partitions
from dgse.data.sampling import Label, data_rows, written_labels
from dgse.support.fingerprints import fingerprint

if TYPE_CHECKING:
    from dgse.data.ref import TableRef


class TypedRows(NamedTuple):
    """A partition's labelled rows."""

    X: pd.DataFrame  # The features, and any other columns that give the time.
    targets: np.ndarray
    cells: Cells  # With their positions.


@dataclass(frozen=True, repr=False)
class PartitionTyper:
    """Reads a partition as the sample was read, and refuses a value that does not fit."""

    name: str
    starts: np.ndarray  # The position of each partition's first row.
    target: int
    targets: dict[Label, int]  # A label that is not here marks no row of data.
    reader: RowReader
    found: dict[str, int]
    request: Request

    def rows(self, cells: Cells, index: int) -> TypedRows:
        cells, (start, stop) = data_rows(cells), self.starts[index : index + 2]
        if len(cells.frame) != stop - start:
            raise ValueError(f"{self.name} changed while it was in use.")
        codes, labels = written_labels(cells, self.target)
        targets = np.array([self.targets.get(label, -1) for label in labels], dtype=np.int32)[codes]
        cells = replace(cells, positions=np.arange(start, stop)).without(targets < 0)
        try:
            X, _ = self.reader.features(cells, self.found, self.request)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        return TypedRows(X, targets[targets >= 0], cells)


@dataclass(frozen=True, eq=False, repr=False)
class WholeTable:
    """What stands behind a `TableRef` that is a sample. Pickling leaves its `partitions` behind."""

    classes: np.ndarray
    class_sizes: np.ndarray
    fingerprint: str
    partitions: Partitions
    typer: PartitionTyper
    n_features: int
    digests: list[int]  # of each partition's features, in any order of its rows
    leak_keys: LeakKeys
    # For each row of the sample. Those of a test table, which come last, have the position -1.
    positions: np.ndarray
    keys: np.ndarray  # a row for each kind of key, with 0 where there is none
    places: np.ndarray | None  # in time, or in the split
    can_hold_back: bool  # Whether the keys find the rows that would leak a test row.
    # What is held back.
    share_left: float = 1.0  # of the rows, as far as the sample shows
    held_positions: np.ndarray | None = None
    held_keys: tuple[np.ndarray, ...] = ()
    held_from: float | None = None
    training_places: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return int(self.class_sizes.sum())

    def without(self, table: "TableRef", rows: np.ndarray, *, is_test: bool) -> Self:
        """Hold back these rows of a table that was cut from the sample, and any row that would leak them.

        Test rows also take with them all later times, or all rows that the split column marks as they are.
        """
        chosen = (np.arange(table.n_rows) if table.rows is None else table.rows)[rows]
        if not len(chosen):
            return self
        positions, keys = self.positions[chosen], list(self.keys[:, chosen])
        if self.held_positions is not None:
            positions = np.r_[self.held_positions, positions]
            keys = [np.r_[held, new] for held, new in zip(self.held_keys, keys, strict=True)]
        whole = replace(
            self,
            fingerprint=fingerprint(self.fingerprint, chosen.astype(np.int64), is_test),
            held_positions=positions,
            held_keys=tuple(np.unique(found[found != 0]) for found in keys),
        )
        if not is_test:
            return whole
        n_held, n_sampled = (
            np.count_nonzero(self.positions[chosen] >= 0),
            np.count_nonzero(self.positions >= 0),
        )
        if self.places is not None and self.leak_keys.time:
            start = min(np.inf if self.held_from is None else self.held_from, self.places[chosen].min())
            return replace(whole, held_from=start, share_left=float(np.mean(self.places < start)))
        if self.places is not None:
            known = self.places if self.training_places is None else self.training_places
            whole = replace(whole, training_places=np.setdiff1d(known, self.places[chosen]))
        # Each of the sample's rows stands for many if its group or its mark in the split goes with it.
        stands_for_many = self.places is not None or 2 * (table.n_groups or table.n_rows) <= table.n_rows
        return replace(
            whole, share_left=self.share_left - n_held / (n_sampled if stands_for_many else self.n_rows)
        )

    def training_rows(self, cells: Cells, index: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """The features, labels and positions of those of a partition's rows that may be trained on."""
        rows = self.typer.rows(cells, index)
        X, positions = rows.X.iloc[:, : self.n_features], rows.cells.positions
        assert positions is not None
        if _digest(hashes := hash_rows(X)) != self.digests[index]:
            raise ValueError(
                f"{self.typer.name} changed while it was in use, or differs between the workers."
            )
        is_kept = np.ones(len(X), dtype=bool)
        if self.held_positions is not None:
            is_kept &= ~_are_among(positions, self.held_positions)
            for keys, held in zip(self.leak_keys.of(rows.X, rows.cells, hashes), self.held_keys, strict=True):
                is_kept &= ~_are_among(keys, held)
        if self.held_from is not None:
            is_kept &= self.leak_keys.places(rows.X, rows.cells) < self.held_from
        if self.training_places is not None:
            is_kept &= _are_among(self.leak_keys.places(rows.X, rows.cells), self.training_places)
        X = X if is_kept.all() else X[is_kept].reset_index(drop=True)
        return X, self.classes[rows.targets[is_kept]], positions[is_kept]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"partitions": None}


class PartitionSummary(NamedTuple):
    class_sizes: np.ndarray
    digest: int
    ordered_digest: int  # Of labels and keys too. Those of consecutive partitions add up.
    keys: np.ndarray  # of its rows in the sample
    places: np.ndarray | None


def summarise(
    cells: Cells, index: int, typer: PartitionTyper, leak_keys: LeakKeys, n_features: int, sampled: np.ndarray
) -> PartitionSummary:
    X, targets, cells = typer.rows(cells, index)
    hashes = hash_rows(X.iloc[:, :n_features])
    keys = leak_keys.of(X, cells, hashes)
    places = leak_keys.places(X, cells) if leak_keys.time or leak_keys.split is not None else None
    contents = [cells.positions, targets, *keys, *([] if places is None else [places])]
    ordered = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate([hashes, *contents]))), index=False)
    assert cells.positions is not None
    is_sampled = _are_among(
        cells.positions, sampled[slice(*np.searchsorted(sampled, typer.starts[index:][:2]))]
    )
    return PartitionSummary(
        np.bincount(targets, minlength=max(typer.targets.values()) + 1),
        _digest(hashes),
        _digest(ordered.to_numpy()),
        np.array(keys)[:, is_sampled],
        None if places is None else places[is_sampled],
    )


def _digest(hashes: np.ndarray) -> int:
    return int(hashes.sum(dtype=np.uint64))


def _are_among(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return pd.Index(values).isin(others)
