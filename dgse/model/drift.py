"""Summarise a training table's columns, and say where new rows differ from them."""

from math import log, sqrt
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.encoding import is_text
from dgse.data.table import Table
from dgse.data.values.column import spell

# A profile is plain JSON, and is kept in the model's file.
Profile = dict[str, Any]

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
MOST_CATEGORIES = 10
MOST_ROWS = 20_000
# A share of the rows must move by this much, and by more than chance would in any column.
LEAST_SHIFT = 0.2
FALSE_ALARMS = 0.01


def profile_of(table: Table) -> Profile:
    """For each column: the share of gaps, and the shares below some cuts or in the commonest categories."""
    X, columns = _sample(table.X), {}
    for name, column in X.items():
        if is_text(column):
            counts = _categories(column).value_counts().head(MOST_CATEGORIES)
            marks: dict[str, Any] = {"categories": counts.index[counts > 1].tolist()}
        else:
            values = _numbers(column)
            cuts = np.quantile(values, QUANTILES, method="lower").tolist() if len(values) else []
            marks = {"cuts": cuts}
        columns[str(name)] = marks | {"shares": _shares(column, marks).round(4).tolist()}
    return {"n_rows": len(table.y), "n_units": _n_units(table.X, table.groups), "columns": columns}


def is_training_table(profile: Profile, X: pd.DataFrame, needed: list[str]) -> bool:
    """Whether the rows are as many as in training, and every column has exactly its training shares."""
    sample, columns = _sample(X), profile["columns"]
    return len(X) == profile["n_rows"] and all(
        np.allclose(_shares(sample[name], columns[name]), columns[name]["shares"], atol=1e-4)
        for name in needed
    )


def find_drift(profile: Profile, X: pd.DataFrame, groups: Any, needed: list[str]) -> dict[str, str]:
    """Describe each needed column that has drifted, the furthest first."""
    n_units, X, found = _n_units(X, groups), _sample(X), []
    # The bound of Dvoretzky, Kiefer and Wolfowitz, shared between the columns.
    chance = sqrt(log(2 * len(needed) / FALSE_ALARMS) / 2 * (1 / profile["n_units"] + 1 / n_units))
    for name in needed:
        marks = profile["columns"][name]
        before, now = np.array(marks["shares"]), _shares(X[name], marks)
        worst = int(np.abs(now - before).argmax())
        if (shift := abs(now - before)[worst]) > max(LEAST_SHIFT, chance):
            what = _meanings(marks, is_date=X[name].dtype.kind == "M")[worst]
            found.append((shift, name, f"{now[worst]:.0%} {what}, against {before[worst]:.0%} in training"))
    return {name: text for _, name, text in sorted(found, key=lambda entry: -entry[0])}


def _sample(X: pd.DataFrame) -> pd.DataFrame:
    return X.sample(MOST_ROWS, random_state=0) if len(X) > MOST_ROWS else X


def _n_units(X: pd.DataFrame, groups: Any) -> int:
    return min(MOST_ROWS, len(X if groups is None else pd.unique(groups)))


def _categories(column: pd.Series) -> pd.Series:
    codes, uniques = pd.factorize(column.dropna())
    return pd.Series(np.array([spell(value) for value in uniques], dtype=object)[codes])


def _numbers(column: pd.Series) -> np.ndarray:
    values = column.dropna()
    if values.dtype.kind in "mM":
        return values.to_numpy(f"{values.dtype.kind}8[s]").astype(float)
    return values.to_numpy(dtype=float)


def _shares(column: pd.Series, marks: dict[str, Any]) -> np.ndarray:
    if "cuts" in marks:
        values, cuts = _numbers(column)[:, None], marks["cuts"]
        counts = [*(values < cuts).sum(axis=0), *(values > cuts).sum(axis=0)]
    else:
        counts = _categories(column).value_counts().reindex(marks["categories"], fill_value=0).tolist()
        counts.append(column.count() - sum(counts))
    return np.array([column.isna().sum(), *counts]) / len(column)


def _meanings(marks: dict[str, Any], *, is_date: bool) -> list[str]:
    """What each of `_shares` is a share of."""
    if "cuts" not in marks:
        return [
            "are blank",
            *(f"are {name[:60]!r}" for name in marks["categories"]),
            "are rare or new values",
        ]
    cuts = [str(np.datetime64(int(cut), "s"))[:10] if is_date else f"{cut:.6g}" for cut in marks["cuts"]]
    sides = ("before", "after") if is_date else ("below", "above")
    return ["are blank", *(f"are {side} {cut}" for side in sides for cut in cuts)]
