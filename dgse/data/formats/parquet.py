"""Parquet, through pandas and pyarrow."""

from pathlib import Path

import pandas as pd

from dgse.data.encoding import is_text
from dgse.data.formats.base import Cells, OpenTable


def open_parquet(path: Path) -> OpenTable:
    """Read the whole file. Columns keep the types that it declares."""
    try:
        import pyarrow
    except ImportError as error:
        raise ValueError(f"reading Parquet needs pyarrow ({error}): pip install 'dgse[parquet]'.") from None
    try:
        # Nullable types keep long integer ids exact in a column with gaps.
        frame = pd.read_parquet(path, engine="pyarrow", dtype_backend="numpy_nullable")
    except pyarrow.ArrowException as error:
        raise ValueError(f"the file is damaged, or is not Parquet ({error}).") from None
    named_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named_levels) if named_levels else frame).reset_index(drop=True)
    names = [str(name) for name in frame.columns]
    frame.columns = range(len(names))
    return OpenTable(
        names=names,
        load=lambda _: Cells(frame, lambda row: f"row {row + 1}"),
        declared_text=frozenset(i for i, column in frame.items() if is_text(column)),
    )
