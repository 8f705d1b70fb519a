"""Read a test set with the columns and types of a training table."""

import warnings
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dgse.data.checks import check_values
from dgse.data.formats.base import Cells
from dgse.data.frames import as_named_frame
from dgse.data.labels import doubts_about_labels
from dgse.data.new_rows import RowReader
from dgse.data.new_rows.matching import Matched, matching
from dgse.data.rows import load_labelled_rows
from dgse.data.schema import Schema
from dgse.data.table import FileLayout, Table
from dgse.data.values.column import as_text
from dgse.data.values.conventions import Conventions
from dgse.support.messages import option


def read_like(
    data: Any,
    schema: Schema,
    target: str | int | None = None,
    groups: str | int | None = None,
    *,
    skip_unlabelled: bool = False,
    **options: Any,
) -> Table:
    """Read labelled rows, from a file or a frame, with a training table's columns, types and class names.

    Columns that have drifted are not refused, since the score is to show what that costs.
    """
    for settled in ("drop", "keep", "categorical", "aside", "keep_index"):
        options.pop(settled, None)
    if not isinstance(data, str | PathLike) and as_named_frame(data) is None:
        raise TypeError(f"Expected a path or a table with named columns, not {type(data).__name__}.")
    reader = RowReader(schema)
    with matching(data, reader.needs, options, in_batches=False) as matched:
        table, gaps = LabelledReader.of(reader, matched, target, groups, skip_unlabelled).read(matched)
        if not len(table.y):
            raise ValueError("the table has no rows.")
    for doubt in doubts_about_labels(table.y, [gap for gap in gaps if gap not in schema.class_order]):
        warnings.warn(f"{table.name}: {doubt}", stacklevel=3)
    return table


@dataclass(frozen=True, repr=False)
class LabelledReader:
    """Knows where a table has its features, labels and groups."""

    reader: RowReader
    matched: Matched
    target: int
    groups: list[int]  # none or one
    skip_unlabelled: bool

    @classmethod
    def of(
        cls,
        reader: RowReader,
        matched: Matched,
        target: Any = None,
        groups: Any = None,
        skip_unlabelled: bool = False,
    ) -> Self:
        schema = reader.needs.schema
        if (target := schema.target if target is None else target) is None:
            raise ValueError(
                f"the training table's target had no name. Give this one's with {option('target', 'COLUMN')}."
            )
        groups = schema.groups if groups is None and schema.groups in matched.names else groups
        grouping = [] if groups is None or groups is False else [matched.find(groups, "groups")]
        return cls(reader, matched, matched.find(target, "the target"), grouping, skip_unlabelled)

    def partition(self, cells: Cells) -> Table:
        try:
            return self.read(self.matched.holding(cells))[0]
        except ValueError as error:
            raise ValueError(f"{self.matched.location or 'table'}: {error}") from None

    def read(self, matched: Matched) -> tuple[Table, list[str]]:
        """Also give the labels that look like missing ones."""
        reader, schema = self.reader, self.reader.needs.schema
        opened, names, location = matched.opened, matched.names, matched.location
        rows = load_labelled_rows(
            opened,
            matched.as_written(reader.needs),
            self.target,
            skip_unlabelled=self.skip_unlabelled,
            any_label="?" in schema.class_order,
            classes=schema.class_order,
        )
        X, notes = reader.features(rows.cells, matched.found, matched.request)
        table = Table(
            location.dataset_name if location else "table",
            X,
            rows.labels,
            *(as_text(rows.cells.frame[position], ("?",)) for position in self.groups),
            target=names[self.target],
            class_order=schema.class_order,
            categorical=schema.categorical,
            text=[name for name in schema.text if name in X.columns],
            source=FileLayout(
                Path(str(location or "table")),
                tuple(names),
                opened.has_header,
                *(names[i] for i in self.groups),
            ),
            conventions=Conventions(notes=(*opened.notes, *rows.notes, *notes)),
        )
        if len(table.y):
            check_values(table, rows.cells.place, to_train=False)
        return table, rows.likely_gaps


def select_features(X: Any, schema: Schema, **options: Any) -> pd.DataFrame:
    """Take the schema's features from a frame by name, or from an array by position, and type them."""
    reader = RowReader(schema)
    with matching(X, reader.needs, options, in_batches=False) as matched:
        return reader.features(matched.opened.load(set()), matched.found, matched.request)[0]
