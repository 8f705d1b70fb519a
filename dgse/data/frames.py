"""Turn any table in memory into a pandas DataFrame."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_object_dtype

from dgse.support.memory import require_memory

_NUMERIC_CONTENTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_text(column: pd.Series) -> bool:
    """Whether a column holds categories, as opposed to numbers, dates or durations."""
    if is_object_dtype(column.dtype):
        return infer_dtype(column.dropna()) not in _NUMERIC_CONTENTS
    return not is_numeric_dtype(column.dtype) and column.dtype.kind not in "mM"


def is_dask_frame(X: Any) -> bool:
    """Told without importing Dask, which takes a second."""
    return hasattr(type(X), "map_partitions") and hasattr(type(X), "to_delayed") and X.ndim == 2


def as_named_frame(X: Any) -> pd.DataFrame | None:
    """Convert a table whose columns have names: pandas, polars, Arrow and the like. None for any other."""
    if isinstance(X, pd.DataFrame):
        return X
    if type(X) is dict or (isinstance(X, np.ndarray) and X.dtype.names):
        return pd.DataFrame(X)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, nw.DataFrame) else None


def as_frame(X: Any) -> pd.DataFrame:
    """Convert any table. Columns without names become ``x0``, ``x1``, ..."""
    if (frame := as_named_frame(X)) is not None:
        return frame
    frame = pd.DataFrame(as_array(X), copy=False)
    frame.columns = [f"x{position}" for position in range(frame.shape[1])]
    return frame


def as_array(X: Any) -> np.ndarray:
    """Make an array of anything array-like, keeping the type of each value."""
    if hasattr(X, "toarray"):  # SciPy's sparse formats.
        require_memory(8 * X.shape[0] * X.shape[1], "A sparse matrix, made dense,", "Use fewer columns.")
        return X.toarray()
    array = np.asarray(X)
    # NumPy turns the numbers of a mixed list into strings.
    return np.array(X, dtype=object) if isinstance(X, list | tuple) and array.dtype.kind == "U" else array


def as_column(values: Any) -> Any:
    """Give a pandas Series for any library's column, or for its table of one column; else an array."""
    if (frame := as_named_frame(values)) is not None:
        return frame.iloc[:, 0] if frame.shape[1] == 1 else frame.to_numpy()
    import narwhals.stable.v2 as nw

    series = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series):
        return series.to_pandas()
    return (
        pd.Series(values)
        if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray)
        else as_array(values)
    )


def check_aligned(X: Any, **others: Any) -> None:
    """Refuse pandas objects of equal length whose indexes pair the rows otherwise than their order does."""
    indexed = {
        name: values.index
        for name, values in {"X": X, **others}.items()
        if isinstance(values, pd.DataFrame | pd.Series)
    }
    for (first, one), (second, other) in pairwise(indexed.items()):
        if len(one) == len(other) and not _pair_by_position(one, other):
            raise ValueError(
                f"{first} and {second} have different indexes, so their rows may not belong together. "
                f"To pair them by index, pass {second}.loc[{first}.index]; by position, {second}.to_numpy()."
            )


def _pair_by_position(one: pd.Index, other: pd.Index) -> bool:
    if one.equals(other) or set(one).isdisjoint(other):
        return True
    # Rows that were filtered keep their order, and labels that were made for them count from 0.
    is_fresh = any(index.equals(pd.RangeIndex(len(index))) for index in (one, other))
    return is_fresh and one.is_monotonic_increasing and other.is_monotonic_increasing
