"""The labelled table that sweeps and models start from."""

import copy
from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.findings import Finding
from dgse.data.formats.base import Request
from dgse.data.frames import as_column, as_frame, check_aligned, is_text
from dgse.data.in_memory import repeated_headers, row_index_columns, typed_frame
from dgse.data.labels import (
    blank_rows,
    declared_order,
    likely_gaps,
    ordered_classes,
    plain_labels,
    with_one_spelling,
)
from dgse.data.not_data import index_note, skipped_notes
from dgse.data.values.column import spell
from dgse.data.values.conventions import Conventions
from dgse.data.values.text import text_columns
from dgse.support.messages import as_tuple, listed


@dataclass(frozen=True)
class FileLayout:
    """How a file was laid out, so that later files can be read the same way."""

    path: Path  # For a URL, without its credentials.
    columns: tuple[str, ...]  # Every column, with the target, the groups and those dropped.
    has_header: bool = True
    groups: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Features, class labels and optional groups, under a name.

    The features are typed as those of a file are: text that spells numbers, amounts, dates or durations
    becomes those, and a saved row index is left out. A categorical column stays categories.

    Parameters
    ----------
    name : str
        The dataset's name in results and reports.
    X : DataFrame or array-like of shape (n_samples, n_features)
        A pandas, polars or Arrow table, or an array, possibly with missing values. The attribute is a
        pandas DataFrame of numbers, dates and text.
    y : array-like of shape (n_samples,)
        Class labels. The attribute is an array of strings, booleans or whole numbers. Those from a file
        are strings in their own spelling.
    groups : array-like of shape (n_samples,) or False, default=None
        Rows of one group stay in one fold. False keeps the audit from grouping the rows by subject.
    target : str, default=None
        The name of the column that `y` came from. By default the name of `y`, if it is a Series.
    keep : column name or list of them, default=()
        Columns to use as features, as they are, whatever the audit finds.
    aside : DataFrame, default=None
        Columns that are typed and kept with the rows, but are not features.
    class_order : sequence of labels, default=()
        The order of `classes`. An ordered categorical `y` gives its own.
    categorical : column name or list of them, default=()
        Columns to take as categories even if they hold numbers, dates or phrases.
    text : column name or list of them, default=()
        Columns to take as free text. The attribute also names those that were recognised as such.
    missing, decimal, day_first, year_first, keep_index, skip_unlabelled
        As for `read_table`.
    source, conventions, dropped, groups_name, may_group, input_columns, is_audited : object
        What reading and auditing the table need to remember. They are internal.

    Attributes
    ----------
    findings : tuple of Finding
        The doubts that reading raised and, once it has run, what the audit found and did.
    order_by : str or None
        The feature along which the audit found that the rows must be tested forward in time.

    Examples
    --------
    >>> import pandas as pd
    >>> from dgse.data import Table
    >>> X = pd.DataFrame({"mass": ["4 kg", "30 kg", "?"]})
    >>> table = Table("pets", X, ["cat", "dog", "cat"], target="kind")
    >>> table.describe()
    "pets: 3 rows, 1 feature, 2 classes, target 'kind', 1 missing value ('mass' in kg)"
    >>> table.X["mass"].tolist(), table.classes.tolist()
    ([4.0, 30.0, nan], ['cat', 'dog'])
    """

    name: str
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None = None
    _: KW_ONLY
    target: str | None = None
    keep: Any = ()
    aside: pd.DataFrame | None = None
    class_order: Any = ()
    categorical: Any = ()
    text: Any = ()
    missing: Any = ()
    decimal: str | None = None
    day_first: bool | None = None
    year_first: bool = False
    keep_index: bool = False
    skip_unlabelled: bool = False
    source: FileLayout | None = None
    conventions: Conventions = field(default_factory=Conventions)
    dropped: pd.DataFrame | None = None  # No features, but they may still name subjects or give an order.
    groups_name: str | None = None
    may_group: bool = True
    input_columns: tuple[str, ...] = ()  # The features as given, with those that were left out since.
    findings: tuple[Finding, ...] = ()
    order_by: str | None = None
    is_audited: bool = False

    def __post_init__(self) -> None:
        try:
            self._convert()
            notes = self._leave_out_what_is_not_data()
            self._type(notes + self._merge_spellings())
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        target: Hashable | None = None,
        groups: Any = None,
        drop: Any = (),
        *,
        name: str = "table",
        **options: Any,
    ) -> Self:
        """Make a table of one frame that also holds the labels, as `read_table` does of a file.

        Parameters
        ----------
        frame : DataFrame
            A pandas, polars or Arrow table.
        target : column name, default=None
            The class column. By default the last.
        groups : column name or False, default=None
            A column whose equal values stay in one fold. It is not a feature.
        drop : column name or list of them, default=()
            Columns to leave out.
        name : str, default="table"
            The dataset's name in results and reports.
        **options
            The other parameters of `Table`, such as `keep`.

        Examples
        --------
        >>> import pandas as pd
        >>> from dgse.data import Table
        >>> Table.from_frame(pd.DataFrame({"kind": ["cat", "dog"], "kg": [4, 30]}), target="kind")
        <Table table: 2 rows, 1 feature, 2 classes, target 'kind'>
        """
        frame = as_frame(frame)
        if frame.columns.empty:
            raise ValueError(f"{name}: the table has no columns.")
        names = frame.columns
        label = len(names) - 1 if target is None else column_position(names, target, "the target")
        grouping = [] if groups is None or groups is False else [column_position(names, groups, "groups")]
        dropped = [column_position(names, column, "drop") for column in as_tuple(drop)]
        if label in (*grouping, *dropped):
            raise ValueError(f"Column {names[label]!r} is the target, so it cannot have another role too.")
        return cls(
            name,
            frame.iloc[:, np.delete(np.arange(len(names)), [label, *grouping, *dropped])],
            frame.iloc[:, label],
            frame.iloc[:, grouping[0]] if grouping else groups,
            target=str(names[label]),
            groups_name=str(names[grouping[0]]) if grouping else None,
            dropped=frame.iloc[:, dropped] if dropped else None,
            **options,
        )

    @property
    def classes(self) -> np.ndarray:
        """The distinct labels in the order to show: as declared, else by value, else sorted."""
        return ordered_classes(self.y, self.class_order)

    @property
    def groups_column(self) -> str | None:
        """The column that holds the `groups`, if that is known."""
        if self.groups is None or self.source is not None:
            return None if self.source is None else self.source.groups
        found = (
            each.columns[0] for each in self.findings if (each.kind, each.action) == ("subjects", "grouped")
        )
        return self.groups_name or (next(found, None) if self.groups.dtype == object else None)

    def take(self, rows: Any) -> Self:
        """Give the table of some rows, chosen by their positions or by a mask."""
        return self.updated(**self._rows(rows))

    def select(self, columns: Iterable[Hashable]) -> Self:
        """Give the table of some features, chosen by name. They keep the table's order."""
        names, wanted = self.X.columns.map(str), {str(column) for column in columns}
        if absent := sorted(wanted.difference(names)):
            raise ValueError(f"{self.name}: there is no feature {listed(absent)}.")
        return self.updated(
            X=self.X.loc[:, names.isin(wanted)],
            categorical=[name for name in as_tuple(self.categorical) if str(name) in wanted],
            keep=tuple(name for name in self.keep if name in wanted),
        )

    def updated(self, **fields: Any) -> Self:
        """Give a copy with other fields, which are neither converted nor checked."""
        table = copy.copy(self)
        table._set(**fields)
        if table.text and "X" in fields:
            table._set(text=tuple(name for name in table.text if name in table.X.columns.map(str)))
        return table

    def describe(self) -> str:
        """Say in one line what the table holds: rows, features, classes and target."""
        n_text = sum(is_text(self.X.iloc[:, i]) for i, d in enumerate(self.X.dtypes) if d.kind not in "biufM")
        n_dates = sum(dtype.kind == "M" for dtype in self.X.dtypes)
        kinds = [f"{len(self.text)} text"] if self.text else []
        kinds += [f"{n_text - len(self.text)} categorical"] if n_text > len(self.text) else []
        kinds += [_counted(n_dates, "date")] if n_dates else []
        n_missing = int(self.X.isna().sum().sum())
        parts = [
            _counted(len(self.X), "row"),
            _counted(self.X.shape[1], "feature") + (f" ({', '.join(kinds)})" if kinds else ""),
            _counted(len(pd.unique(self.y)), "class", "classes"),
        ]
        if self.target is not None:
            parts.append(f"target {self.target!r}")
        if self.groups is not None:
            parts.append(_counted(len(pd.unique(self.groups)), "group"))
        if n_missing:
            parts.append(_counted(n_missing, "missing value"))
        notes = f" ({'; '.join(self.conventions.notes)})" if self.conventions.notes else ""
        return f"{self.name}: {', '.join(parts)}{notes}"

    def __repr__(self) -> str:
        return f"<Table {self.describe()}>"

    def _set(self, **values: Any) -> None:
        vars(self).update(values)

    def _convert(self) -> None:
        check_aligned(self.X, y=self.y, groups=self.groups, aside=self.aside)
        X, y = as_frame(self.X), as_column(self.y)
        if self.groups is False:
            self._set(groups=None, may_group=False)
        if self.target is None and isinstance(y, pd.Series) and isinstance(y.name, str) and y.name:
            self._set(target=y.name)
        names = tuple(map(str, X.columns))
        self._set(keep=tuple(map(str, as_tuple(self.keep))), input_columns=self.input_columns or names)
        if absent := [name for name in self.keep if name not in self.input_columns]:
            raise ValueError(f"there is no feature {listed(absent)} to keep.")
        groups = None if self.groups is None else np.asarray(as_column(self.groups))
        aside = None if self.aside is None else as_frame(self.aside)
        for name, values in {"y": y, "groups": groups, "aside": aside}.items():
            if values is not None and values.shape[: 1 if name == "aside" else None] != (len(X),):
                raise ValueError(
                    f"X has {len(X)} rows, but {name} has shape {values.shape}; "
                    "it must hold one value per row."
                )
        order = tuple(map(spell, as_tuple(self.class_order))) or declared_order(y)
        self._set(X=X, y=plain_labels(y), groups=groups, aside=aside, class_order=order)

    def _leave_out_what_is_not_data(self) -> list[str]:
        if self.source:  # read_table has done so, knowing the user's options.
            return []
        headers = repeated_headers(self.X, self.y)
        unlabelled = np.zeros(len(self.y), dtype=bool)
        if self.skip_unlabelled:
            unlabelled = blank_rows(self.y) | pd.Series(self.y).isin(likely_gaps(self.classes)).to_numpy()
        if (headers | unlabelled).any():
            self._set(**self._rows(~(headers | unlabelled)))
            self._set(y=plain_labels(self.y))
        notes = list(skipped_notes(int(headers.sum()), int(unlabelled.sum())))
        wanted = (*as_tuple(self.categorical), *as_tuple(self.text), *self.keep)
        if not self.keep_index and (index := row_index_columns(self.X, wanted)):
            notes.append(index_note(self.X.columns[index]))
            self._set(X=self.X.iloc[:, np.delete(np.arange(self.X.shape[1]), index)])
        return notes

    def _merge_spellings(self) -> list[str]:
        notes: list[str] = []
        if not self.source:  # A file's labels are merged as they are read, unless they were declared as text.
            y, notes = with_one_spelling(self.y)
            self._set(y=y)
        if self.groups is not None:
            groups, merged = with_one_spelling(self.groups)
            self._set(groups=groups)
            notes = notes + merged
        return notes

    def _type(self, notes: list[str]) -> None:
        request = Request.of(
            missing=self.missing, decimal=self.decimal, day_first=self.day_first, year_first=self.year_first
        )
        categorical, declared = as_tuple(self.categorical), [str(name) for name in as_tuple(self.text)]
        if absent := [name for name in declared if name not in self.X.columns.map(str)]:
            raise ValueError(f"there is no feature {listed(absent)} for text.")
        as_strings = [*categorical, *(name for name in self.X.columns if str(name) in declared)]
        X, found = typed_frame(self.X, request, as_strings)
        self._set(text=text_columns(X, declared, categorical))
        aside = None if self.aside is None else typed_frame(self.aside, request, ())[0]
        conventions = self.conventions.adding(found, notes)
        doubts = [Finding.doubt("values", doubt) for doubt in conventions.doubts]
        findings = tuple(dict.fromkeys((*self.findings, *doubts)))
        self._set(X=X, aside=aside, conventions=conventions, findings=findings)

    def _rows(self, rows: Any) -> dict[str, Any]:
        rows = rows if isinstance(rows, slice) else np.asarray(rows)
        return {
            "X": self.X.iloc[rows],
            "y": self.y[rows],
            "groups": None if self.groups is None else self.groups[rows],
            "aside": None if self.aside is None else self.aside.iloc[rows],
            "dropped": None if self.dropped is None else self.dropped.iloc[rows],
        }


def column_position(names: pd.Index, column: Hashable, role: str) -> int:
    """A column's position, given its name or else its position."""
    if len(found := [i for i, name in enumerate(names) if name == column]) == 1:
        return found[0]
    if found:
        raise ValueError(f"{len(found)} columns are called {column!r}. Give the one for {role} by position.")
    if isinstance(column, int) and -len(names) <= column < len(names):
        return column % len(names)
    raise ValueError(f"There is no column {column!r} for {role}. The columns are {listed(names, 20)}.")


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"
