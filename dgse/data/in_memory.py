"""Type a table that is already in memory, as its file would be."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, Request
from dgse.data.not_data import header_rows, holds_row_index, index_candidates
from dgse.data.values.conventions import Conventions
from dgse.data.values.typer import FeatureTyper
from dgse.support.messages import listed


def cells_of(X: pd.DataFrame, start: int = 0) -> Cells:
    frame = X.set_axis(range(X.shape[1]), axis=1).reset_index(drop=True).infer_objects()
    return Cells(frame, lambda row: f"row {start + row} (counted from 0)", has_types=True, is_frame=True)


def is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def repeated_headers(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Mark the rows in which the features hold their own names, and the label is like no other row's."""
    if y.dtype.kind not in "OU":
        return np.zeros(len(X), dtype=bool)
    names = [str(name) for name in X.columns]
    twice = 2 if len(names) == 1 else 1  # A lone column is compared with itself.
    marked = header_rows(pd.concat([X] * twice, axis=1), names * twice)
    return marked & bool(marked.any() and set(y[marked]).isdisjoint(y[~marked]))


def row_index_columns(X: pd.DataFrame, wanted: Collection[Any]) -> list[int]:
    names = [name if isinstance(name, str) else "x" for name in X.columns]
    candidates = [i for i in index_candidates(names) if names[i] not in wanted]
    return [i for i in candidates if holds_row_index(X.iloc[:, i], names[i])]


def typed_frame(
    X: pd.DataFrame, request: Request, categorical: Collection[Any]
) -> tuple[pd.DataFrame, Conventions]:
    """Convert the columns that are not plain numbers. A frame that has none is returned as it is."""
    if absent := [column for column in categorical if column not in X.columns]:
        raise ValueError(f"there is no column {listed(absent)} for categorical.")
    dtypes = X.dtypes.tolist()
    text = {i for i, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)}
    text.update(np.flatnonzero(X.columns.isin(categorical)).tolist() if categorical else ())
    positions = [i for i, dtype in enumerate(dtypes) if i in text or request.missing or not is_plain(dtype)]
    if not positions:
        return X, Conventions()
    typer = FeatureTyper(cells_of(X), request)
    converted = typer.convert({i: str(X.columns[i]) for i in positions}, text)
    columns = dict(enumerate(column for _, column in X.reset_index(drop=True).items()))
    columns |= zip(positions, (column for _, column in converted.items()), strict=True)
    typed = pd.DataFrame(columns, copy=False)
    typed.index, typed.columns = X.index, X.columns
    return typed, typer.conventions()
