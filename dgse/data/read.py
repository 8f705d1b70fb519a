"""Read a labelled table from a file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self

from dgse.data.checks import check_target_is_categorical, check_values, label_findings
from dgse.data.columns import column_names
from dgse.data.formats import open_table
from dgse.data.formats.base import OpenTable, Request
from dgse.data.locations import Location, reading
from dgse.data.not_data import index_note
from dgse.data.roles import Roles
from dgse.data.rows import load_labelled_rows
from dgse.data.table import FileLayout, Table
from dgse.data.values.column import as_text
from dgse.data.values.typer import FeatureTyper
from dgse.support.messages import as_tuple, listed

_ROLES = "drop", "keep", "categorical", "text", "aside"


def read_table(
    path: str | PathLike[str],
    target: str | int | None = None,
    groups: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    *,
    keep: str | int | Iterable[str | int] | None = None,
    categorical: str | int | Iterable[str | int] = (),
    text: str | int | Iterable[str | int] | None = None,
    missing: str | Iterable[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    day_first: bool | None = None,
    year_first: bool = False,
    keep_index: bool = False,
    skip_unlabelled: bool = False,
    aside: str | int | Iterable[str | int] = (),
    storage_options: Mapping[str, Any] | None = None,
) -> Table:
    """Read a table of features and class labels from a file.

    Columns are given by name or by 0-based position. The format options are worked out from the
    file unless given; where the file leaves one in doubt, the error names it.

    Parameters
    ----------
    path : str or path-like
        Delimited text, ARFF, KEEL or LIBSVM (plain, or as .gz, .bz2, .xz or .zip), xlsx, or Parquet;
        or a folder or glob of Parquet or CSV files. A path, or any fsspec URL such as ``s3://bucket/table.csv``.
    target : str or int, default=None
        The class column. By default the last, or the one that the file designates.
    groups : str, int or False, default=None
        A column whose equal values stay in one fold. It is not a feature. False keeps the audit from
        grouping the rows by a column that names subjects.
    drop : column or list of columns, default=()
        Columns to leave out. One that names subjects still groups the rows.
    keep : column or list of columns, default=None
        Columns to use as features, as they are, whatever the audit finds.
    categorical : column or list of columns, default=()
        Columns to read as categories even if they hold numbers or phrases. Naming the target accepts its
        values as classes even if they look continuous, or include ``?``.
    text : column or list of columns, default=None
        Columns to read as free text, beside those that are recognised as such.
    missing : str or list of str, default=()
        More marks of a missing feature value, such as ``"-999"``.
    sep : str, default=None
        The field separator: one character, ``"tab"``, or ``"space"`` for any run of whitespace.
    decimal : {".", ","}, default=None
        The decimal mark. The other one may then group thousands.
    header : bool, default=None
        Whether the first row names the columns. Without a header they are ``x0``, ``x1``, ...
    skip_rows : int, default=None
        The number of lines above the table.
    encoding : str, default=None
        The text encoding. By default UTF-8, with or without a byte-order mark.
    sheet : str or int, default=None
        A workbook's sheet. By default the only one that holds a table.
    day_first : bool, default=None
        Whether 01/02/2024 is in February. Needed only if no date in the file shows it.
    year_first : bool, default=False
        Whether 24/02/01 is in 2024.
    keep_index : bool, default=False
        Keep a saved row index as a feature.
    skip_unlabelled : bool, default=False
        Leave out the rows that have no label, instead of refusing the file.
    aside : column or list of columns, default=()
        Columns to type and keep in the table's `aside`, rather than among the features.
    storage_options : dict, default=None
        Settings and credentials for a URL's file system. They are not kept in the table.

    Returns
    -------
    Table
        Features are floats, dates or text, with missing values left in. Labels and groups are strings,
        spelled as in the file. Its `findings` hold any doubts about values and labels.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous, or its target cannot be classified.
    OSError
        If the file cannot be opened.

    Notes
    -----
    **Formats.** The separator, header and title rows are inferred from the first 1,000 rows. Blank rows and
    empty columns beside the table are skipped, and repeated names are numbered: ``a``, ``a.1``. If a header
    leaves the first column unnamed, as R's does, and that column recurs while the last holds fractions, it is
    the target. Orange's meta, ignored and weight columns are left out, and ARFF's instance weights and
    relational attributes are refused. LIBSVM's index 3 is the column ``x3``. A workbook gives its one visible
    table, with hidden rows and the saved values of formulas; a cell merged downwards fills its rows. A named
    Parquet index is a column. In a folder each ``name=value`` level is a last column, and ``_SUCCESS``,
    ``_temporary`` and hidden or empty files are ignored; its CSV files must share a separator and columns.

    **What is not data.** A saved row index is a leading column of row numbers, names or dates under no
    heading or ``Unnamed: 0``, R's row names, an unnamed Parquet index, or unique whole numbers headed
    ``index``. A last row headed ``Total``, ``Sum``, ``Mean`` or ``Average`` is skipped unless other rows have
    its class.

    **Values.** Text is typed by its first 2,000 distinct values; it loses its outer spaces and is normalised
    to NFC. A table has one decimal mark, and a column one unit. Month names are English. Whether the day
    comes first is taken from any date that shows it, and a two-digit year gets the century that keeps its
    column together. Times with an offset become UTC; one without takes the column's offset, and is refused if
    there are several. Up to 10 recurring whole numbers beside words (``2``, ``3``, ``5more``) are categories.
    Digits with leading zeros are numbers in a text file or workbook, and categories where Parquet, ARFF or a
    frame holds them as text.

    **Refused**, with the file and line: a ragged row or an unclosed quote; a header, decimal mark, date order
    or sheet that is in doubt; text or a second unit among numbers or dates; varied dates in an unknown form;
    an infinite value; a missing label or group; a single class; a formula that was never computed; and a
    target that looks continuous (over 20 fractional values, over 1,000 whole ones, or few rows per value).

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from dgse.data import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pets.csv")
    ...     _ = path.write_text("kg;fur;pest\\n4,5;red;None\\n?;grey;01\\n")
    ...     table = read_table(path)
    >>> table.X["kg"].tolist(), table.y.tolist()
    ([4.5, nan], ['None', '01'])
    """
    options = ReadOptions.of(
        target,
        groups,
        drop=drop,
        keep=keep,
        categorical=categorical,
        text=text,
        aside=aside,
        skip_unlabelled=skip_unlabelled,
        sep=sep,
        decimal=decimal,
        header=header,
        skip_rows=skip_rows,
        missing=missing,
        encoding=encoding,
        sheet=sheet,
        day_first=day_first,
        year_first=year_first,
        keep_index=keep_index,
    )
    with reading(path, storage_options) as location:
        return options.table(open_table(location, options.request), location)


@dataclass(frozen=True, repr=False)
class ReadOptions:
    """`read_table`'s options, sorted by what they are for."""

    target: Any
    groups: Any
    columns: dict[str, tuple[Any, ...]]  # by role
    skip_unlabelled: bool
    storage_options: Mapping[str, Any] | None
    request: Request

    @classmethod
    def of(
        cls,
        target: Any = None,
        groups: Any = None,
        *,
        skip_unlabelled: bool = False,
        storage_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        columns = {role: as_tuple(options.pop(role, None)) for role in _ROLES}
        named = frozenset(
            name for name in chain([target, groups], *columns.values()) if isinstance(name, str)
        )
        return cls(
            target,
            groups,
            columns,
            skip_unlabelled,
            storage_options,
            Request.of(**options, known_names=named),
        )

    def roles(self, opened: OpenTable) -> Roles:
        return Roles.find(
            opened, column_names(opened), target=self.target, groups=self.groups, **self.columns
        )

    def table(self, opened: OpenTable, location: Location) -> Table:
        names, roles, request = column_names(opened), self.roles(opened), self.request
        rows = load_labelled_rows(
            opened,
            roles.as_written,
            roles.target,
            skip_unlabelled=self.skip_unlabelled,
            any_label=roles.target in roles.text,
        )
        cells, notes = rows.cells, [*opened.notes, *rows.notes]
        index = [] if request.keep_index else roles.row_index(opened, cells)
        if index:
            notes.append(index_note([opened.written_names[position] for position in index]))
        if ignored := roles.ignored(opened):
            notes.append(f"left out {listed(names[position] for position in ignored)}, as the file declares")
        left_out = roles.not_features.union(index, ignored)
        typer = FeatureTyper(cells, request)
        features = {position: name for position, name in enumerate(names) if position not in left_out}
        apart = {position: names[position] for position in roles.aside}
        typed = typer.convert(features | apart, roles.text | opened.declared_text)
        typed.index = typed.index if cells.positions is None else cells.positions
        dropped = sorted(roles.dropped.union(ignored) - {roles.groups})
        table = Table(
            location.dataset_name,
            typed.iloc[:, : len(features)] if apart else typed,
            rows.labels,
            None if roles.groups is None else as_text(cells.frame[roles.groups], ("?",)),
            target=names[roles.target],
            keep=[names[position] for position in sorted(roles.kept)],
            categorical=[features[position] for position in sorted(roles.text & features.keys())],
            text=[names[position] for position in roles.prose],
            day_first=request.day_first,
            year_first=request.year_first,
            may_group=self.groups is not False,
            dropped=cells.frame[dropped].set_axis([names[i] for i in dropped], axis=1) if dropped else None,
            aside=typed.iloc[:, len(features) :] if apart else None,
            class_order=opened.declared_orders.get(roles.target, ()),
            source=FileLayout(
                Path(location.shown),
                tuple(names),
                opened.has_header,
                None if roles.groups is None else names[roles.groups],
            ),
            conventions=typer.conventions(*notes),
        )
        check_values(table, cells.place)
        if roles.target in roles.text:
            return table
        check_target_is_categorical(table)
        return table.updated(findings=(*table.findings, *label_findings(table, rows.likely_gaps)))
