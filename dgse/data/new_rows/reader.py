"""From a file, a frame or dicts to batches of typed columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dgse.data.formats.base import Cells, Request
from dgse.data.in_memory import cells_of
from dgse.data.new_rows.checks import Screening, Vocabulary, warn
from dgse.data.new_rows.converting import Converter, Untyped
from dgse.data.new_rows.data_rows import DataRows
from dgse.data.new_rows.matching import Needs, matching
from dgse.data.schema import Schema
from dgse.data.values.dates import TIME
from dgse.data.values.zones import marked_utc
from dgse.runtime.encoding import CategoryEncoding


@dataclass
class TypedBatch:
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
        if hasattr(data, "readline"):
            raise TypeError("Give the file's path or URL, or a frame, not an open file.")
        data = list(data) if isinstance(data, Iterator) else data
        return NewRows(self, data, ids, allow_drift, batch_rows, options)

    def typed(self, untyped: Untyped, converter: Converter, screening: Screening) -> TypedBatch:
        needs, numbers = self.needs, converter.numbers(untyped)
        screening.add_numbers(numbers)
        if needs.numbers == needs.schema.features:
            return TypedBatch(needs.schema, list(numbers), untyped.ids)
        columns = dict(zip(needs.numbers, numbers, strict=True))
        for name in needs.dates:
            columns[name] = converter.dates(untyped, name)
            screening.add_dates(name, columns[name])
        for name in needs.text:
            columns[name] = screening.add_text(converter.column(untyped, name))
        for name, (blank, dtype) in self._unread.items():
            columns[name] = np.full(numbers.shape[1], blank, dtype)
        return TypedBatch(needs.schema, [columns[name] for name in needs.schema.features], untyped.ids)

    def features(
        self, cells: Cells, found: dict[str, int], request: Request
    ) -> tuple[pd.DataFrame, list[str]]:
        """Type all the rows at once, refusing no drift. Also say what was inferred."""
        untyped = Untyped.of_cells(cells, found, self.needs, {})
        converter = Converter(self.needs, request, lambda: [untyped])
        batch = self.typed(untyped, converter, Screening(self.needs, {}))
        converter.check_percentages()
        return batch.frame(), converter.notes

    def as_learnt(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give the categories of typed rows their learnt spelling, with no verdict on them."""
        found = {name: position for position, name in enumerate(X.columns) if name in self.needs.name_set}
        untyped = Untyped.of_cells(cells_of(X), found, self.needs, {})
        converter = Converter(self.needs, self.request, lambda: [untyped])
        return self.typed(untyped, converter, Screening(self.needs, self.vocabularies)).frame()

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

    def __iter__(self) -> Iterator[TypedBatch]:
        needs, records = self.reader.needs, _as_records(self.data, self.reader.needs)
        if records is None or self.ids:
            return self._of_table(self.data if records is None else pd.DataFrame(records))
        request = needs.value_request(self.options) if self.options else self.reader.request
        batches = [Untyped.of_records(records, needs)]
        return self._typed(batches, Converter(needs, request, lambda: batches))

    def _of_table(self, data: Any) -> Iterator[TypedBatch]:
        needs, skipped = self.reader.needs, list[str]()
        with matching(data, needs, self.options, in_batches=True) as matched:
            ids = matched.id_columns(self.ids)
            as_written = matched.as_written(needs).union(ids.values())
            rows = DataRows(matched, needs.schema, self.reader.vocabularies, as_written, self.batch_rows)
            untyped = partial(Untyped.of_cells, found=matched.found, needs=needs, ids=ids)
            converter = Converter(needs, matched.request, lambda: map(untyped, rows.batches()))
            yield from self._typed(map(untyped, rows.batches(skipped.append)), converter)
            self.notes = (*matched.opened.notes, *self.notes)
        if skipped:
            warn(f"{matched.location}: {' and '.join(skipped)}, as in training.")

    def _typed(self, batches: Iterable[Untyped], converter: Converter) -> Iterator[TypedBatch]:
        """Hold each batch back until the next has been read, so that the verdict comes before the last."""
        reader = self.reader
        held: list[TypedBatch] = []
        screening = Screening(reader.needs, reader.vocabularies)
        for untyped in batches:
            if untyped.numbers.shape[1] or not held:
                held.append(reader.typed(untyped, converter, screening))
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
