"""From a file, a frame or dicts to batches of typed columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dgse.data.formats.base import Cells
from dgse.data.new_rows.checks import Screening, Vocabulary, warn
from dgse.data.new_rows.converting import Converter, Untyped
from dgse.data.new_rows.matching import Matched, Needs, matching
from dgse.data.not_data import count_cells, skipped_notes, total_cell
from dgse.data.rows import without_headers
from dgse.data.schema import Schema
from dgse.data.values.column import as_text, spell, tidy
from dgse.data.values.dates import TIME
from dgse.data.values.zones import marked_utc
from dgse.runtime.encoding import CategoryEncoding

_BATCH_CELLS, _BATCH_ROWS = 1_000_000, 16_384


@dataclass
class Batch:
    """Typed rows. Each of the schema's features has floats, datetime64 or objects that are str or None."""

    schema: Schema
    columns: list[np.ndarray]
    ids: dict[str, np.ndarray]

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def frame(self) -> pd.DataFrame:
        """The features with the dtypes of a `Table`."""
        columns: dict[str, Any] = dict(zip(self.schema.features, self.columns, strict=True))
        columns |= {name: pd.Categorical(columns[name]) for name in self.schema.category_typed}
        columns |= {
            name: marked_utc(columns[name]) for name, known in self.schema.utc_offsets.items() if known
        }
        return pd.DataFrame(columns)


class RowReader:
    """Reads any number of inputs for one model. `categories` has what it learnt of its text columns."""

    def __init__(self, schema: Schema, categories: Mapping[str, CategoryEncoding] | None = None) -> None:
        self.needs = Needs(schema)
        self.vocabularies = {name: Vocabulary(encoding) for name, encoding in (categories or {}).items()}
        self.request = self.needs.request({})

    def read(
        self,
        data: Any,
        *,
        ids: Sequence[str | int] = (),
        allow_drift: bool = False,
        batch_rows: int | None = None,
        **options: Any,
    ) -> "NewRows":
        """Read a path or URL, a table, an array, or a dict or Series for each row.

        `ids` are columns to pass along as text, and `options` are `read_table`'s format options.
        """
        return NewRows(self, data, ids, allow_drift, batch_rows, options)

    def typed(self, untyped: Untyped, converter: Converter, screening: Screening) -> list[np.ndarray]:
        needs, numbers = self.needs, converter.numbers(untyped)
        screening.add_numbers(numbers)
        if needs.numbers == needs.schema.features:
            return list(numbers)
        columns = dict(zip(needs.numbers, numbers, strict=True))
        for name in needs.dates:
            columns[name] = converter.dates(untyped, name)
            screening.add_dates(name, columns[name])
        for name in needs.text:
            columns[name] = screening.add_text(converter.column(untyped, name))
        for name, (blank, dtype) in self._unread.items():
            columns[name] = np.full(numbers.shape[1], blank, dtype)
        return [columns[name] for name in needs.schema.features]

    @cached_property
    def _unread(self) -> dict[str, tuple[Any, Any]]:
        """The missing value and the dtype of each feature that is not needed."""
        schema = self.needs.schema
        kinds = dict.fromkeys(schema.categorical, (None, object)) | dict.fromkeys(schema.dates, ("NaT", TIME))
        return {
            name: kinds.get(name, (np.nan, float))
            for name in schema.features
            if name not in self.needs.name_set
        }


@dataclass
class NewRows:
    """One input as at least one batch. A column that is refused as a whole raises before the last."""

    reader: RowReader
    data: Any
    ids: Sequence[str | int]
    allow_drift: bool
    batch_rows: int | None
    options: dict[str, Any]
    notes: tuple[str, ...] = ()  # What was inferred, once all batches have been read.

    def __iter__(self) -> Iterator[Batch]:
        needs, records = self.reader.needs, _as_records(self.data, self.reader.needs)
        if records is not None and not self.ids:
            request = needs.value_request(self.options) if self.options else self.reader.request
            untyped = Untyped.of_records(records, needs)
            converter = Converter(needs, request, lambda: [untyped])
            yield from self._typed([(untyped, {})], converter)
            return
        with matching(
            self.data if records is None else pd.DataFrame(records), needs, self.options, in_batches=True
        ) as matched:
            ids = {matched.names[i]: i for i in (matched.find(column, "the id") for column in self.ids)}
            rows = _DataRows(
                matched, self.reader, matched.as_written(needs) | set(ids.values()), self.batch_rows
            )

            def untyped_batches() -> Iterator[Untyped]:
                return (Untyped.of_cells(cells, matched.found, needs) for cells in rows.batches())

            converter = Converter(needs, matched.request, untyped_batches)
            skipped: list[str] = []
            yield from self._typed(
                (
                    (
                        Untyped.of_cells(cells, matched.found, needs),
                        {name: as_text(cells.frame[i]) for name, i in ids.items()},
                    )
                    for cells in rows.batches(skipped.append)
                ),
                converter,
            )
            self.notes = (*matched.opened.notes, *self.notes)
        if skipped:
            warn(f"{matched.location}: {' and '.join(skipped)}, as in training.")

    def _typed(
        self, batches: Iterable[tuple[Untyped, dict[str, np.ndarray]]], converter: Converter
    ) -> Iterator[Batch]:
        reader = self.reader
        held: list[Batch] = []
        screening = Screening(reader.needs, reader.vocabularies)
        for untyped, ids in batches:
            if untyped.numbers.shape[1] or not held:
                held.append(Batch(reader.needs.schema, reader.typed(untyped, converter, screening), ids))
            if len(held) > 1 and (earlier := held.pop(0)).n_rows:
                yield earlier
        if not self.allow_drift:
            converter.check_percentages()
        screening.conclude(allow_drift=self.allow_drift)
        self.notes = tuple(converter.notes)
        yield from held


def _as_records(data: Any, needs: Needs) -> list[dict[Any, Any]] | None:
    if isinstance(data, Mapping):
        is_row = not data or not all(map(is_list_like, data.values()))
        return [data if isinstance(data, dict) else dict(data)] if is_row else None
    if isinstance(data, pd.Series):
        if needs.names == [str(data.name)]:
            return [{data.name: value} for value in data.tolist()]
        names = needs.schema.array_layouts().get(len(data)) if isinstance(data.index, pd.RangeIndex) else None
        return [dict(zip(names or data.index.tolist(), data.tolist(), strict=True))]
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping | pd.Series) for row in data):
        return [row if isinstance(row, dict) else dict(row.items()) for row in data]
    return None


@dataclass
class _DataRows:
    """A table's batches, without a file's repeated headers and its last row of totals."""

    matched: Matched
    reader: RowReader
    as_written: set[int]
    n_rows: int | None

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
        if len(ends) == 2 and self._is_total(batches[ends[1][0]].frame, ends[1][1]):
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
        (position, word), schema, names = total, self.reader.needs.schema, self.matched.names
        if (
            schema.target in names
            and tidy(spell(frame.iat[row, names.index(schema.target)])) in schema.class_order
        ):
            return False
        feature = next((name for name, i in self.matched.found.items() if i == position), "")
        vocabulary = self.reader.vocabularies.get(feature)
        if vocabulary and vocabulary.find(word):
            return False
        return sum(count_cells(cells.frame, word) for cells in self._all()) == 1


def _last_filled_rows(frame: pd.DataFrame) -> np.ndarray:
    """The positions of the last two rows that are not blank, or of as many as there are."""
    if len(frame) > 1 and frame.iloc[-2:, 0].notna().all():
        return np.arange(len(frame) - 2, len(frame))
    return np.flatnonzero(frame.notna().any(axis=1))[-2:]
