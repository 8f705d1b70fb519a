"""From what users pass as `datasets` to checked, split data."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data import Table
from dgse.data.checks import check_table
from dgse.data.encoding import has_missing, has_text
from dgse.data.source import open_table
from dgse.sweep.splits import Split, make_splits


@dataclass(frozen=True, eq=False)
class SplitData:
    name: str
    X: Any
    classes: np.ndarray
    targets: np.ndarray  # positions in `classes`
    splits: list[Split]
    has_text: bool
    has_missing: bool


def split_datasets(datasets: Any, *, cv: Any, repeats: int, seed: int, data_dir: Any) -> list[SplitData]:
    if isinstance(datasets, str | os.PathLike | Table):
        datasets = [datasets]
    named = datasets.items() if isinstance(datasets, Mapping) else [(None, source) for source in datasets]
    result = []
    for name, source in named:
        X, table = _load(name, source, data_dir)
        name = table.name if name is None else str(name)
        try:
            targets, classes = pd.factorize(table.y, sort=True)
            classes = classes.astype(table.y.dtype)
            splits = make_splits(name, X, table.y, table.groups, cv=cv, repeats=repeats, seed=seed)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        result.append(
            SplitData(name, X, classes, targets.astype(np.int32), splits, has_text(X), has_missing(X))
        )
    check_names("dataset", [data.name for data in result])
    return result


def check_names(role: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"A sweep needs at least one {role}.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} {role}s are called {name!r}; each needs a name of its own.")


def _load(name: Any, source: Any, data_dir: Any) -> tuple[Any, Table]:
    """Return the features as learners should get them, and a checked table of the same rows."""
    if isinstance(source, str | os.PathLike):
        source = open_table(source, data_dir=data_dir)
    if isinstance(source, Table):
        X, table = source.X, source
    elif name is not None and isinstance(source, tuple | list) and len(source) in (2, 3):
        X, y, *groups = source
        X = X.tocsr() if sparse.issparse(X) else X if isinstance(X, pd.DataFrame) else np.asarray(X)
        if X.ndim != 2:
            raise ValueError(f"{name}: X must have rows and columns, got shape {X.shape}.")
        table = Table(str(name), _checkable(X), y, *groups)
    else:
        raise ValueError(
            "datasets must be a list of names, paths or Tables, or a dict of name to (X, y) or "
            f"(X, y, groups); got an entry of type {type(source).__name__}."
        )
    check_table(table)
    return X, table


def _checkable(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):  # too wide to look at as a table, so only its labels are checked
        return pd.DataFrame({"x": np.zeros(X.shape[0])})
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False).add_prefix("x")
