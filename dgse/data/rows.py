"""Load the rows of a file that are data, with their labels."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable
from dgse.data.labels import as_classes, likely_gaps, with_one_spelling
from dgse.data.not_data import ends_in_total, header_rows, skipped_notes
from dgse.data.values.column import as_text


@dataclass(frozen=True)
class LabelledCells:
    cells: Cells
    labels: np.ndarray
    likely_gaps: list[str]  # Labels that were kept, but look like missing ones.
    notes: tuple[str, ...]


def without_headers(opened: OpenTable, cells: Cells) -> tuple[Cells, int]:
    """Leave out the repeats of a file's header, and count them."""
    if not opened.has_header or cells.has_types:
        return cells, 0
    repeats = header_rows(cells.frame, opened.written_names)
    return cells.without(repeats), int(repeats.sum())


def load_labelled_rows(
    opened: OpenTable,
    as_written: set[int],
    target: int,
    *,
    skip_unlabelled: bool,
    any_label: bool = False,
    classes: Collection[str] = (),
) -> LabelledCells:
    """`any_label` accepts a question mark, or NA, as a class. A model's `classes` settle the spellings."""
    cells, n_headers = without_headers(opened, opened.load(as_written | {target}))
    labels = as_text(cells.frame[target], () if any_label else ("?",))
    notes = list(skipped_notes(n_headers))
    if len(labels) > 2 and not cells.has_types and ends_in_total(cells.frame, labels):
        cells, labels = cells.without(np.arange(len(labels)) == len(labels) - 1), labels[:-1]
        notes.append("skipped a last row of totals")
    if classes:
        labels = as_classes(labels, classes)
    elif not any_label:
        labels, merged = with_one_spelling(labels, any_case=True)
        notes += merged
    found = [label for label in pd.unique(labels) if label is not None]
    gaps = (
        []
        if any_label
        else [gap for gap in likely_gaps(list(dict.fromkeys([*found, *classes]))) if gap in found]
    )
    if not any_label and "NA" in found and "NA" not in gaps and _is_missing_in_r(cells, labels, found):
        gaps.append("NA")
    if not skip_unlabelled:
        return LabelledCells(cells, labels, gaps, tuple(notes))
    unlabelled = pd.isna(labels) | pd.Series(labels).isin(gaps).to_numpy()
    notes += skipped_notes(0, int(unlabelled.sum()))
    return LabelledCells(cells.without(unlabelled), labels[~unlabelled], [], tuple(notes))


def _is_missing_in_r(cells: Cells, labels: np.ndarray, classes: list[str]) -> bool:
    """R quotes all text, so an NA without quotes is a missing value."""
    # Labels with spaces or commas are quoted by other programs too.
    others = sorted((label for label in classes if label != "NA"), key=lambda label: not label.isalnum())
    if cells.line is None or not others:
        return False
    other, missing = (cells.line(int(np.argmax(labels == label))) for label in (others[0], "NA"))
    return f'"{others[0]}"' in other and '"NA"' not in missing
