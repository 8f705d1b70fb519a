"""Read a labelled table from a file."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from dgse.data.table import Table


def read_table(
    path: str | PathLike[str],
    target: str | int | None = None,
    groups: str | int | None = None,
    drop: Iterable[str | int] = (),
) -> Table:
    """Read a CSV file with a header."""
    names = list(pd.read_csv(path, nrows=0).columns)

    def find(column: str | int) -> str:
        return column if column in names else names[int(column)]

    labels = [find(-1 if target is None else target), *([] if groups is None else [find(groups)])]
    frame = pd.read_csv(path, converters=dict.fromkeys(labels, str))
    X = frame.drop(columns=[*labels, *map(find, drop)])
    columns = [frame[name].to_numpy(dtype=object) for name in labels]
    return Table(Path(path).name.split(".")[0], X, *columns, target=labels[0])
