"""Read new rows with the columns and types of a training table."""

from types import SimpleNamespace
from typing import Any

from dgse.data.labelled import read_like, select_features
from dgse.data.new_rows import RowReader
from dgse.data.schema import Schema

__all__ = ["Schema", "read_like", "read_unlabelled", "select_features"]


def read_unlabelled(path: Any, schema: Schema, **options: Any) -> Any:
    rows = RowReader(schema).read(path, batch_rows=10**9, **options)
    [batch] = rows
    return SimpleNamespace(X=batch.frame(), ids=batch.ids, notes=rows.notes)
