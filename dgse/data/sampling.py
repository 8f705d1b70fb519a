"""Draw a true sample of a large table, which no way of partitioning it can change."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, joined_frames, partly_parsed
from dgse.data.partitions import PartitionMap, Partitions
from dgse.data.values.column import Column
from dgse.support.messages import option

SAMPLE_ROWS, SAMPLE_CELLS = 200_000, 10_000_000
MOST_LABELS = 10_000
# A class of which the sample would hold fewer rows gets more, as long as that hardly distorts the sample.
_RARE, _LEAST_ADDED, _SHARE_ADDED = 20, 2, 0.02

Label = str | None  # as written


def data_rows(cells: Cells) -> Cells:
    """Without a text file's blank rows, which have no position in the table."""
    if cells.has_types or not cells.frame.iloc[:, -1].hasnans:
        return cells
    return cells.without(cells.frame.isna().all(axis=1).to_numpy())


def written_labels(cells: Cells, target: int) -> tuple[np.ndarray, list[Label]]:
    """Each row's place among the labels, and those. A label may be listed twice."""
    column = Column(cells.frame[target], "the target", {""})
    return column.codes, [*column.categories, None]


def draw_sample(
    partitions: Partitions, target: int, as_written: set[int], each: PartitionMap
) -> tuple[Cells, np.ndarray]:
    """Some rows of every label, blank ones too, with their positions; and where each partition starts."""
    counts = each(partitions.reading(as_written, target), _count_labels, target)
    starts = np.cumsum([0, *(found.total() for found in counts)])
    n_rows, rng = int(starts[-1]), np.random.default_rng(0)
    n_sampled = min(n_rows, SAMPLE_ROWS, max(1, SAMPLE_CELLS // len(partitions.header.names)))
    positions = np.sort(rng.choice(n_rows, n_sampled, replace=False, shuffle=False))
    added = _top_up(counts, n_sampled, rng)
    while True:
        parts = each(partitions.reading(as_written), _take, target, starts, positions, added)
        parts = [part for part, found in zip(parts, counts, strict=True) if found] or parts[:1]
        mixed = set() if parts[0].has_types else partly_parsed(part.frame.dtypes for part in parts)
        if mixed <= as_written:
            break
        as_written = as_written | mixed  # 007 must stay so, in a column that proves to be text.
    rows = np.concatenate([part.positions for part in parts if part.positions is not None])
    sample = replace(
        parts[0],
        frame=joined_frames([part.frame for part in parts]),
        place=lambda row: f"row {rows[row] + 1:,}",
        decimal=next((part.decimal for part in parts if part.decimal), None),
        positions=rows,
    )
    return sample, starts


def _count_labels(cells: Cells, _: int, target: int) -> Counter[Label]:
    codes, labels = written_labels(data_rows(cells), target)
    counts: Counter[Label] = Counter()
    for code, count in pd.Series(codes).value_counts(sort=False).items():
        counts[labels[code]] += count
    _check_few(counts)
    return counts


def _check_few(counts: Counter[Label]) -> None:
    if len(counts) > MOST_LABELS:
        raise ValueError(
            f"the target has over {MOST_LABELS:,} different values, the limit for a large table. dgse "
            f"predicts classes. Name the class column with {option('target', 'COLUMN')}, or bin the values."
        )


def _top_up(
    counts: list[Counter[Label]], n_sampled: int, rng: np.random.Generator
) -> dict[int, dict[Label, np.ndarray]]:
    """By partition and rare label, which of the rows with that label to add."""
    totals: Counter[Label] = Counter()
    for found in counts:
        totals.update(found)
        _check_few(totals)
    share = n_sampled / max(1, totals.total())
    rare = sorted((label for label in totals if share * totals[label] < _RARE), key=repr)
    added: dict[int, dict[Label, np.ndarray]] = {}
    for label in rare:
        n_added = min(_RARE - share * totals[label], _SHARE_ADDED * n_sampled / len(rare))
        drawn = rng.choice(totals[label], min(totals[label], max(_LEAST_ADDED, int(n_added))), replace=False)
        ends = np.cumsum([found[label] for found in counts])
        holders = np.searchsorted(ends, drawn, side="right")
        for index in np.unique(holders).tolist():
            added.setdefault(index, {})[label] = drawn[holders == index] - ends[index] + counts[index][label]
    return added


def _take(
    cells: Cells,
    index: int,
    target: int,
    starts: np.ndarray,
    positions: np.ndarray,
    added: dict[int, dict[Label, np.ndarray]],
) -> Cells:
    cells, (start, stop) = data_rows(cells), starts[index : index + 2]
    if len(cells.frame) != stop - start:
        raise ValueError("the table changed while it was in use.")
    rows = positions[slice(*np.searchsorted(positions, [start, stop]))] - start
    if index in added:
        codes, labels = written_labels(cells, target)
        for label, chosen in added[index].items():
            has_label = np.array([each == label for each in labels])[codes]
            rows = np.union1d(rows, np.flatnonzero(has_label)[chosen])
    return replace(cells, frame=cells.frame.take(rows), place=str, line=None, positions=start + rows)
