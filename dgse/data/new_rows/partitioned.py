"""New rows a partition at a time, with the verdict on whole columns left until all have been read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dgse.data.formats.base import Cells
from dgse.data.new_rows.checks import Screening
from dgse.data.new_rows.converting import Converter, Untyped
from dgse.data.new_rows.data_rows import DataRows
from dgse.data.new_rows.matching import Matched, Needs, matching
from dgse.data.new_rows.reader import RowReader, TypedBatch
from dgse.data.partitions import Partitions, may_have_cells, partitions_of


def match_partitions(
    data: Any, needs: Needs, options: dict[str, Any], least_cells: int = 0
) -> tuple[Partitions, Matched] | None:
    """Find a model's columns in a path or URL. None where `find_partitions` would give none."""
    storage_options = options.get("storage_options")
    if not may_have_cells(data, storage_options, least_cells):
        return None
    with matching(data, needs, options, in_batches=True) as matched:
        assert matched.location is not None
        if (partitions := partitions_of(matched.opened, matched.location, data, storage_options)) is None:
            return None
    return partitions.reading(matched.as_written(needs)), replace(matched, opened=partitions.header)


@dataclass
class PartitionRows:
    """One partition's typed batches. Its `converter` and `screening` then hold what they have counted."""

    reader: RowReader
    matched: Matched
    ids: dict[str, int]
    cells: Cells
    is_last: bool

    def __post_init__(self) -> None:
        needs, matched = self.reader.needs, self.matched.holding(self.cells)
        self.skipped: list[str] = []
        self._rows = rows = DataRows(
            matched, needs.schema, self.reader.vocabularies, set(), None, self.is_last
        )
        self._untyped = untyped = partial(Untyped.of_cells, found=matched.found, needs=needs, ids=self.ids)
        self.converter = Converter(needs, matched.request, lambda: map(untyped, rows.batches()))
        self.screening = Screening(needs, self.reader.vocabularies)

    def __iter__(self) -> Iterator[TypedBatch]:
        for cells in self._rows.batches(self.skipped.append):
            yield self.reader.typed(self._untyped(cells), self.converter, self.screening)
