"""Read a test set with the columns and types of a training table."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dgse.data.checks import check_values
from dgse.data.frames import as_named_frame
from dgse.data.labels import doubts_about_labels
from dgse.data.new_rows import RowReader
from dgse.data.new_rows.matching import matching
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
        opened, names, location = matched.opened, matched.names, matched.location
        target = schema.target if target is None else target
        if target is None:
            raise ValueError(
                f"the training table's target had no name. Give this one's with {option('target', 'COLUMN')}."
            )
        target_column = matched.find(target, "the target")
        groups = schema.groups if groups is None and schema.groups in names else groups
        group_columns = [] if groups is None or groups is False else [matched.find(groups, "groups")]
        rows = load_labelled_rows(
            opened,
            matched.as_written(reader.needs),
            target_column,
            skip_unlabelled=skip_unlabelled,
            any_label="?" in schema.class_order,
            classes=schema.class_order,
        )
        X, notes = reader.features(rows.cells, matched.found, matched.request)
        table = Table(
            location.dataset_name if location else "table",
            X,
            rows.labels,
            *(as_text(rows.cells.frame[position], ("?",)) for position in group_columns),
            target=names[target_column],
            class_order=schema.class_order,
            categorical=schema.categorical,
            text=[name for name in schema.text if name in X.columns],
            source=FileLayout(Path(str(location or "table")), tuple(names), opened.has_header),
            conventions=Conventions(notes=(*opened.notes, *rows.notes, *notes)),
        )
        check_values(table, rows.cells.place, to_train=False)
    for doubt in doubts_about_labels(
        table.y, [gap for gap in rows.likely_gaps if gap not in schema.class_order]
    ):
        warnings.warn(f"{table.name}: {doubt}", stacklevel=3)
    return table


def select_features(X: Any, schema: Schema, **options: Any) -> pd.DataFrame:
    """Take the schema's features from a frame by name, or from an array by position, and type them."""
    reader = RowReader(schema)
    with matching(X, reader.needs, options, in_batches=False) as matched:
        return reader.features(matched.opened.load(set()), matched.found, matched.request)[0]
