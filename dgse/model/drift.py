"""Summarise a training table, and say which of its columns have drifted in new rows."""

from __future__ import annotations

from collections.abc import Mapping
from math import floor, log, log10, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.frames import is_text
from dgse.model.seen import check_record, numbers_of, record_of, shares_of, texts_of
from dgse.runtime.part import require

if TYPE_CHECKING:
    from dgse.data.table import Table
    from dgse.model.predictor import Predictor

# A profile is plain JSON, and is kept in the model's file.
Profile = dict[str, Any]

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
MOST_CATEGORIES = 10
MOST_ROWS = 20_000
# A profile names no value that fewer rows have, and gives no quantiles of fewer values.
LEAST_SHARING, LEAST_VALUES = 3, 10
# A share of the rows must move by this much, and by more than chance would in any column.
LEAST_SHIFT = 0.2
FALSE_ALARMS = 0.01
DRIFTS_LISTED = 5


def profile_of(table: Table, needed: list[str] | None = None, n_all_rows: int | None = None) -> Profile:
    """For each column that the model needs: the shares missing, beyond some cuts, or in a category.

    `n_all_rows` were trained on, if the table is only a sample of them.
    """
    X = table.X.rename(columns=str)
    needed = list(X.columns) if needed is None else needed
    rows, columns = _sample(len(X)), {}
    units = rows if table.groups is None else pd.factorize(table.groups)[0][rows]
    for name in needed:
        column = X[name].iloc[rows]
        values = texts_of(column) if is_text(column) else numbers_of(column)
        # A group's rows may be one person's.
        counts = pd.DataFrame({"value": values, "unit": units}).drop_duplicates()["value"].value_counts()
        shared = counts.index[counts >= LEAST_SHARING]
        marks: dict[str, Any] = (
            {"categories": [] if name in table.text else shared[:MOST_CATEGORIES].tolist()}
            if is_text(column)
            else {"cuts": _cuts(values[np.isfinite(values)], counts)}
        )
        columns[name] = marks | {"shares": shares_of(column, marks).round(4).tolist()}
    n_units = min(MOST_ROWS, len(X if table.groups is None else pd.unique(table.groups)))
    record = record_of(table, X, columns, n_all_rows)
    return {"n_rows": len(X), "n_units": n_units, "columns": columns, **record}


def check_profile(profile: Profile, needed: list[str]) -> None:
    """Raise ValueError unless a loaded profile is whole."""
    try:
        require(profile["n_rows"] >= 1 and profile["n_units"] >= 1, "its profile has no rows")
        for name in needed:
            marks = profile["columns"][name]
            kind, values = (
                (float, marks["cuts"] * 2) if "cuts" in marks else (str, [*marks["categories"], ""])
            )
            shares = np.array(marks["shares"], dtype=float)
            is_whole = shares.shape == (1 + len(values),) and all(isinstance(each, kind) for each in values)
            require(is_whole and ((shares >= 0) & (shares <= 1)).all(), f"its profile of {name!r} is wrong")
        check_record(profile)
    except (KeyError, TypeError):
        raise ValueError("its profile is incomplete") from None


class DriftMonitor:
    """Sets rows against a profile, a chunk at a time. It needs no labels, and its memory does not grow."""

    def __init__(self, profile: Profile, needed: list[str]) -> None:
        self._n_trained, self._n_units, self._n_rows = profile["n_rows"], profile["n_units"], 0
        self._marks = {name: profile["columns"][name] for name in needed}
        self._counts = {name: np.zeros(len(marks["shares"])) for name, marks in self._marks.items()}
        self._dates: set[str] = set()

    @classmethod
    def of(cls, model: Predictor) -> DriftMonitor | None:
        return None if model._profile is None else cls(model._profile, model.required_features)

    def add(self, X: pd.DataFrame | Mapping[str, np.ndarray]) -> None:
        """`X` has the features with their training types."""
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame({name: X[name] for name in self._marks})
        self._n_rows += len(frame)
        sample = frame.iloc[_sample(len(frame))]
        for name, marks in self._marks.items() if len(frame) else ():
            self._counts[name] += len(frame) * shares_of(sample[name], marks)
            if frame[name].dtype.kind == "M":
                self._dates.add(name)

    def absorb(self, other: DriftMonitor) -> None:
        self._n_rows, self._dates = self._n_rows + other._n_rows, self._dates | other._dates
        for name, counts in other._counts.items():
            self._counts[name] += counts

    def drift(self, n_groups: int | None = None) -> dict[str, str]:
        """Describe each column that has drifted, the furthest first."""
        if not self._n_rows:
            return {}
        n_trained, found = self._n_units, []
        # Rows whose groups are not given are taken to come in groups as large as the training rows did.
        group_size = self._n_trained / n_trained if n_trained < MOST_ROWS else 1
        n_units = min(MOST_ROWS, n_groups or max(1, self._n_rows / group_size))
        # The bound of Dvoretzky, Kiefer and Wolfowitz, shared between the columns.
        chance = sqrt(log(2 * len(self._marks) / FALSE_ALARMS) / 2 * (1 / n_trained + 1 / n_units))
        for name, marks in self._marks.items():
            before, now = np.array(marks["shares"]), self._counts[name] / self._n_rows
            worst = int((np.abs(now - before) + 0.001 * (now > before)).argmax())  # a rise reads better
            if (shift := abs(now - before)[worst]) > max(LEAST_SHIFT, chance):
                what = _meanings(marks, is_date=name in self._dates)[worst]
                found.append(
                    (shift, name, f"{now[worst]:.0%} {what}, against {before[worst]:.0%} in training")
                )
        return {name: text for _, name, text in sorted(found, key=lambda entry: -entry[0])}

    def message(self, n_groups: int | None = None) -> str | None:
        if not (drift := self.drift(n_groups)):
            return None
        shown = "; ".join(f"in {name!r}, {how}" for name, how in list(drift.items())[:DRIFTS_LISTED])
        more = f"; and {len(drift) - DRIFTS_LISTED} more" if len(drift) > DRIFTS_LISTED else ""
        columns = "1 column has" if len(drift) == 1 else f"{len(drift)} columns have"
        return f"{columns} drifted since training: {shown}{more}."


def _sample(n_rows: int) -> np.ndarray:
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    return np.random.default_rng(0).choice(n_rows, MOST_ROWS, replace=False)


def _cuts(values: np.ndarray, counts: pd.Series) -> list[float]:
    """Near each quantile, a value that several rows have or a round one that none has."""
    cuts = []
    for share in QUANTILES if len(values) >= LEAST_VALUES else ():
        low, cut, high = np.quantile(values, [share - 0.1, share, share + 0.1], method="lower").tolist()
        if counts.get(cut, 0) < LEAST_SHARING:
            if not 0 < high - low < np.inf:
                continue
            digits = -floor(log10((high - low) / 2))
            near = (round(round(cut, digits) + 5 * 10.0 ** -(digits + n), digits + n) for n in range(1, 8))
            cut = next((each for each in near if each not in counts.index), None)
        cuts += [] if cut is None else [cut]
    return cuts


def _meanings(marks: dict[str, Any], *, is_date: bool) -> list[str]:
    """What each of `shares_of` is a share of."""
    if "cuts" not in marks:
        return [
            "are blank",
            *(f"are {name[:60]!r}" for name in marks["categories"]),
            "are rare or new values",
        ]
    cuts = [str(np.datetime64(int(cut), "s"))[:10] if is_date else f"{cut:.6g}" for cut in marks["cuts"]]
    sides = ("before", "after") if is_date else ("below", "above")
    return ["are blank", *(f"are {side} {cut}" for side in sides for cut in cuts)]
