"""What a model knows of its training table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from dgse.data.frames import is_text
from dgse.data.values.column import spell
from dgse.support.messages import listed

if TYPE_CHECKING:
    from dgse.data.table import Table

_LEAST_VALUES = 10


@dataclass(frozen=True)
class Schema:
    """Model files store these fields as JSON. A default stands for what an older file did not note."""

    features: list[str]
    categorical: list[str]  # All that are read as strings, so the `text` too.
    target: str | None
    file_columns: list[str]  # With the target, the groups and the dropped columns.
    has_header: bool
    decimal_comma: bool
    missing: list[str]
    groups_thousands: bool = False
    dates: dict[str, int] = field(default_factory=dict)  # For each column, a year in the middle of its dates.
    date_order: dict[str, str] = field(default_factory=dict)
    utc_offsets: dict[str, list[int]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    missing_codes: dict[str, list[float]] = field(default_factory=dict)
    missing_shares: dict[str, float] = field(default_factory=dict)  # 1 for a column with nothing to learn.
    bounds: dict[str, list[float]] = field(default_factory=dict)  # See `_bounds`.
    category_typed: list[str] = field(default_factory=list)  # Those of pandas' categorical type.
    input_columns: list[str] = field(default_factory=list)  # The features, and those that the audit left out.
    groups: str | None = None
    class_order: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    unused: Sequence[str] = ()  # Features that the model's selection dropped, which new rows need not have.

    @classmethod
    def of(cls, table: "Table") -> Self:
        features = [str(name) for name in table.X.columns]
        if len(set(features)) < len(features):
            repeated = pd.Index(features)[pd.Index(features).duplicated()].unique()
            raise ValueError(f"{table.name}: a model finds columns by name, but {listed(repeated)} repeats.")
        source, conventions = table.source, table.conventions
        columns = dict(zip(features, (column for _, column in table.X.items()), strict=True))
        text = {name: column for name, column in columns.items() if is_text(column)}
        dates = {name: _middle_year(column) for name, column in columns.items() if column.dtype.kind == "M"}
        bounds = {name: _bounds(columns[name]) for name in features if name not in text and name not in dates}
        given = list(table.input_columns) or features
        return cls(
            features=features,
            categorical=list(text),
            target=None if table.target is None else str(table.target),
            file_columns=list(source.columns) if source else [*given, str(table.target or "class")],
            has_header=source.has_header if source else True,
            decimal_comma=conventions.decimal_comma,
            missing=list(conventions.missing),
            groups_thousands=conventions.groups_thousands,
            dates=dates,
            date_order=conventions.date_order,
            utc_offsets={
                name: list(found) for name, found in conventions.utc_offsets.items() if name in dates
            },
            units=conventions.units,
            missing_codes={
                name: list(map(float, codes)) for name, codes in conventions.missing_codes.items()
            },
            missing_shares={
                name: min(0.999, round(1 - count / len(table.X), 3)) if count else 1.0
                for name, count in zip(features, table.X.count().tolist(), strict=True)
            },
            bounds={name: found for name, found in bounds.items() if found},
            category_typed=[name for name, column in text.items() if column.dtype == "category"],
            input_columns=given if given != features else [],
            groups=table.groups_column,
            text=list(table.text),
            class_order=[spell(label) for label in table.classes],
        )

    @property
    def needed(self) -> list[str]:
        unused = set(self.unused)
        return [name for name in self.features if name not in unused]

    def array_layouts(self) -> dict[int, list[str]]:
        """The columns that an array may have, by their number."""
        return {len(names): names for names in (self.needed, self.input_columns, self.features) if names}

    def headerless_layouts(self) -> dict[int, list[str]]:
        """The columns that a file without a header may have, by their number."""
        unlabelled = [name for name in self.file_columns if name != self.target]
        return self.array_layouts() | {len(names): names for names in (unlabelled, self.file_columns)}


def _middle_year(dates: pd.Series) -> int:
    years = dates.dt.year.dropna()
    years = years[years.between(1800, 2200)]  # 9999-12-31 often stands for "never".
    return int(years.min() + years.max()) // 2 if len(years) else 2000


def _bounds(column: pd.Series) -> list[float]:
    """The lowest, the highest and the least in size that new values may be, unless their scale has changed.

    The margins are wide enough for ordinary drift. The rounding keeps each row's own value out of the model.
    """
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = values[np.isfinite(values)]
    ordered = np.sort(values)
    if len(values) < _LEAST_VALUES or ordered[0] == ordered[-1]:
        return []
    low, high = ordered[len(values) // 100], ordered[-1 - len(values) // 100]
    margin = high - low
    if not (values % 1).any():
        if (np.diff(values) >= 0).all():
            return []  # A counter, which new rows carry on.
        margin = max(margin, 100)  # Training may have seen only the first few weeks, say.
    sizes = np.sort(np.abs(values[values != 0]))
    least = min(sizes[len(sizes) // 20] / 5, sizes[len(sizes) // 500] / 1.1)
    lowest = min(low - margin, low - abs(low) / 2, ordered[0] - abs(ordered[0]) / 10)
    highest = max(high + margin, high + abs(high) / 2, ordered[-1] + abs(ordered[-1]) / 10)
    rounded = [float(f"{bound:.2g}") for bound in (lowest, highest, least)]
    return rounded if np.isfinite(rounded).all() else []
