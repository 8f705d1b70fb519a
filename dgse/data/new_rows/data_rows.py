"""The rows of a file that are data, batch by batch."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells
from dgse.data.new_rows.checks import Vocabulary
from dgse.data.new_rows.matching import Matched
from dgse.data.not_data import count_cells, skipped_notes, total_cell
from dgse.data.rows import without_headers
from dgse.data.schema import Schema
from dgse.data.values.column import spell, tidy

_BATCH_CELLS, _BATCH_ROWS = 1_000_000, 16_384


@dataclass
class DataRows:
    """A table's batches, without a file's repeated headers and its last row of totals."""

    matched: Matched
    schema: Schema
    vocabularies: Mapping[str, Vocabulary]
    as_written: set[int]
    n_rows: int | None
    is_end: bool = True  # of the table, and not just of a partition

    def batches(self, say: Callable[[str], object] = lambda note: None) -> Iterator[Cells]:
        # Only blank rows may stand around a row of totals, so batches wait until two filled rows follow.
        waiting: list[tuple[Cells, np.ndarray]] = []
        n_headers = 0
        for cells in self._all():
            if cells.has_types:
                yield cells
                continue
            cells, n_repeats = without_headers(self.matched.opened, cells)
            n_headers += n_repeats
            waiting.append((cells, _last_filled_rows(cells.frame)))
            while sum(len(filled) for _, filled in waiting[1:]) > 1:
                yield waiting.pop(0)[0]
        for note in skipped_notes(n_headers):
            say(note)
        batches = [cells for cells, _ in waiting]
        ends = [(i, row) for i, (_, filled) in enumerate(waiting) for row in filled][-2:]
        if self.is_end and len(ends) == 2 and self._is_total(batches[ends[1][0]].frame, ends[1][1]):
            say(f"skipped a last row of totals ({batches[ends[1][0]].place(ends[1][1])})")
            last, row = ends[0]
            batches[last:] = [batches[last].without(np.arange(len(batches[last].frame)) > row)]
        yield from batches

    def _all(self) -> Iterator[Cells]:
        opened, n_rows = self.matched.opened, self.n_rows
        if n_rows is None and self.matched.location is None:
            return iter([opened.load(self.as_written)])
        usual = min(_BATCH_ROWS, _BATCH_CELLS // len(opened.names) + 100)
        return opened.batches(self.as_written, n_rows or usual)

    def _is_total(self, frame: pd.DataFrame, row: int) -> bool:
        if (total := total_cell(frame, row)) is None:
            return False
        (position, word), schema, names = total, self.schema, self.matched.names
        if (
            schema.target in names
            and tidy(spell(frame.iat[row, names.index(schema.target)])) in schema.class_order
        ):
            return False
        feature = next((name for name, i in self.matched.found.items() if i == position), "")
        vocabulary = self.vocabularies.get(feature)
        if vocabulary and vocabulary.find(word):
            return False
        return sum(count_cells(cells.frame, word) for cells in self._all()) == 1


def _last_filled_rows(frame: pd.DataFrame) -> np.ndarray:
    """The positions of the last two rows that are not blank, or of as many as there are."""
    if len(frame) > 1 and frame.iloc[-2:, 0].notna().all():
        return np.arange(len(frame) - 2, len(frame))
    return np.flatnonzero(frame.notna().any(axis=1))[-2:]
