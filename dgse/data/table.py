"""The labelled table that sweeps and models start from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from dgse.data.encoding import is_text


@dataclass(frozen=True)
class Source:
    """How a file was laid out, so that later files can be read the same way."""

    path: Path
    columns: tuple[str, ...]  # Every column, with the target, the groups and those dropped.
    has_header: bool = True
    decimal_comma: bool = False
    missing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # What the reader inferred, for the user to check.


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Features, class labels and optional groups, under a name.

    Parameters
    ----------
    name : str
        The dataset's name in results and reports.
    X : pandas.DataFrame of shape (n_samples, n_features)
        Numbers or text, possibly with missing values.
    y : numpy.ndarray of shape (n_samples,)
        Class labels. Those from a file are strings in their own spelling.
    groups : numpy.ndarray of shape (n_samples,), default=None
        Rows of one group stay in one fold.
    target : str, default=None
        The name of the column that `y` came from.
    source : object, default=None
        The file's layout as recorded by `read_table`. Its contents are internal.

    Examples
    --------
    >>> import pandas as pd
    >>> from dgse.data import Table
    >>> Table("pets", pd.DataFrame({"kg": [4, 30, 5]}), ["cat", "dog", "cat"], target="kind").describe()
    "pets: 3 rows, 1 feature, 2 classes, target 'kind'"
    """

    name: str
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None = None
    target: str | None = field(default=None, kw_only=True)
    source: Source | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.X, pd.DataFrame):
            object.__setattr__(self, "X", pd.DataFrame(self.X).add_prefix("x"))
        for name in ("y",) if self.groups is None else ("y", "groups"):
            values = np.asarray(getattr(self, name))
            if values.shape != (len(self.X),):
                raise ValueError(
                    f"{self.name}: X has {len(self.X)} rows, but {name} has shape {values.shape}; "
                    "it must hold one value per row."
                )
            object.__setattr__(self, name, values)

    def describe(self) -> str:
        """Say in one line what the table holds: rows, features, classes and target."""
        n_text = sum(is_text(column) for _, column in self.X.items())
        n_missing = int(self.X.isna().sum().sum())
        parts = [
            _counted(len(self.X), "row"),
            _counted(self.X.shape[1], "feature") + (f" ({n_text} categorical)" if n_text else ""),
            _counted(len(pd.unique(self.y)), "class", "classes"),
        ]
        if self.target is not None:
            parts.append(f"target {self.target!r}")
        if self.groups is not None:
            parts.append(_counted(len(pd.unique(self.groups)), "group"))
        if n_missing:
            parts.append(_counted(n_missing, "missing value"))
        notes = f" ({'; '.join(self.source.notes)})" if self.source and self.source.notes else ""
        return f"{self.name}: {', '.join(parts)}{notes}"

    def __repr__(self) -> str:
        return f"<Table {self.describe()}>"


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
