"""What a model knows of its training table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from dgse.data.frames import is_text
from dgse.data.table import Table
from dgse.data.values.column import spell
from dgse.data.values.conventions import Conventions
from dgse.data.values.typer import Trained
from dgse.support.messages import listed


@dataclass(frozen=True)
class Schema:
    """Model files store these fields as JSON. Those of format 1 lack the ones with a default."""

    features: list[str]
    categorical: list[str]
    target: str | None
    file_columns: list[str]  # With the target, the groups and the dropped columns.
    has_header: bool
    decimal_comma: bool
    missing: list[str]
    rules: int = 1  # Under the rules of format 1, frames are not typed and a repeated header is a row.
    dates: dict[str, int] = field(default_factory=dict)  # For each column, a year in the middle of its dates.
    date_order: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    missing_codes: dict[str, Sequence[float]] = field(default_factory=dict)
    groups: str | None = None
    class_order: list[str] = field(default_factory=list)
    unused: Sequence[str] = ()  # Features that the model's selection dropped, which new rows need not have.

    @classmethod
    def of(cls, table: Table) -> "Schema":
        features = [str(name) for name in table.X.columns]
        if len(set(features)) < len(features):
            repeated = pd.Index(features)[pd.Index(features).duplicated()].unique()
            raise ValueError(f"{table.name}: a model finds columns by name, but {listed(repeated)} repeats.")
        source, conventions = table.source, table.conventions
        columns = dict(zip(features, (column for _, column in table.X.items()), strict=True))
        return cls(
            features=features,
            categorical=[name for name, column in columns.items() if is_text(column)],
            target=None if table.target is None else str(table.target),
            file_columns=list(source.columns) if source else [*features, str(table.target or "class")],
            has_header=source.has_header if source else True,
            decimal_comma=conventions.decimal_comma,
            missing=list(conventions.missing),
            rules=2,
            dates={
                name: _middle_year(column) for name, column in columns.items() if column.dtype.kind == "M"
            },
            date_order=conventions.date_order,
            units=conventions.units,
            missing_codes=dict(conventions.missing_codes),
            groups=source.groups if source else None,
            class_order=[spell(label) for label in table.classes],
        )

    @property
    def needed(self) -> list[str]:
        unused = set(self.unused)
        return [name for name in self.features if name not in unused]

    @property
    def trained(self) -> Trained:
        numbers = set(self.features).difference(self.categorical, self.dates)
        return Trained(
            numbers,
            self.dates,
            Conventions(
                tuple(self.missing),
                self.decimal_comma,
                units=self.units,
                date_order=self.date_order,
                missing_codes={name: tuple(codes) for name, codes in self.missing_codes.items()},
            ),
        )

    def headerless_layouts(self) -> list[list[str]]:
        """The columns that a file without a header may have, told apart by their number."""
        unlabelled = [name for name in self.file_columns if name != self.target]
        return [self.needed, self.features, unlabelled, self.file_columns]


def _middle_year(dates: pd.Series) -> int:
    years = dates.dt.year.dropna()
    years = years[years.between(1800, 2200)]  # 9999-12-31 often stands for "never".
    return int(years.min() + years.max()) // 2 if len(years) else 2000
