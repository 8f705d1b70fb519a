"""Turn any table in memory into a pandas DataFrame."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from dgse.support.memory import require_memory


def as_named_frame(X: Any) -> pd.DataFrame | None:
    """Convert a table whose columns have names: pandas, polars, Arrow and the like. None for any other."""
    if isinstance(X, pd.DataFrame):
        return X
    if type(X) is dict or (isinstance(X, np.ndarray) and X.dtype.names):
        return pd.DataFrame(X)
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
    if sparse.issparse(X):
        require_memory(8 * X.shape[0] * X.shape[1], "A sparse matrix, made dense,", "Use fewer columns.")
        return X.toarray()
    array = np.asarray(X)
    # NumPy turns the numbers of a mixed list into strings.
    return np.array(X, dtype=object) if isinstance(X, list | tuple) and array.dtype.kind == "U" else array


def as_column(values: Any) -> Any:
    """Give a pandas Series for any library's column, or for its table of one column; else an array."""
    if (frame := as_named_frame(values)) is not None:
        return frame.iloc[:, 0] if frame.shape[1] == 1 else frame.to_numpy()
    series = nw.from_native(values, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series):
        return series.to_pandas()
    return (
        pd.Series(values)
        if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray)
        else as_array(values)
    )
