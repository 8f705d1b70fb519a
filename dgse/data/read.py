"""Read a labelled table from a file."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from dgse.data.checks import check_target_is_categorical, check_values, warn_about_columns
from dgse.data.columns import as_tuple, column_names, find_column, naming_the_file
from dgse.data.formats import open_table
from dgse.data.formats.base import Request
from dgse.data.table import Source, Table
from dgse.data.values import FeatureTyper, as_text
from dgse.support.messages import option


def read_table(
    path: str | PathLike[str],
    target: str | int | None = None,
    groups: str | int | None = None,
    drop: str | int | Iterable[str | int] = (),
    *,
    categorical: str | int | Iterable[str | int] = (),
    missing: str | Iterable[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Table:
    """Read a table of features and class labels from a file.

    Columns are given by name or by 0-based position. The format options are worked out from the
    file unless given; where the file leaves one in doubt, the error names it.

    Parameters
    ----------
    path : str or path-like
        Delimited text, ARFF, KEEL or LIBSVM (plain, or as .gz, .bz2, .xz or .zip), Parquet or xlsx.
    target : str or int, default=None
        The class column. By default the last, or the one that a KEEL or LIBSVM file designates.
    groups : str or int, default=None
        A column whose equal values stay in one fold. It is not a feature.
    drop : column or list of columns, default=()
        Columns to leave out.
    categorical : column or list of columns, default=()
        Columns to read as text even if they hold numbers. Naming the target accepts its values as
        classes even if they look continuous, or include ``?``.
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

    Returns
    -------
    Table
        Features are floats or strings, with gaps left in. Labels and groups are strings, spelled
        as in the file.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous, or its target cannot be classified.
    OSError
        If the file cannot be opened.

    Warns
    -----
    UserWarning
        For each feature that looks like an id.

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
    path = Path(path).expanduser()
    drop, categorical = as_tuple(drop), as_tuple(categorical)
    request = Request(
        sep=sep,
        decimal=decimal,
        header=header,
        skip_rows=skip_rows,
        missing=tuple(map(str, as_tuple(missing))),
        encoding=encoding,
        sheet=sheet,
        known_names=frozenset(c for c in (target, groups, *drop, *categorical) if isinstance(c, str)),
    )
    with naming_the_file(path):
        opened = open_table(path, request)
        names = column_names(opened)
        dropped = {find_column(column, opened, names, "drop") for column in drop}
        text = {find_column(column, opened, names, "categorical") for column in categorical}
        group_column = None if groups is None else find_column(groups, opened, names, "groups")
        target_column = find_column(
            opened.default_target if target is None else target, opened, names, "the target"
        )
        if target_column in dropped or target_column == group_column:
            raise ValueError(
                f"column {names[target_column]!r} is the target, so it cannot also be dropped or give the "
                f"groups. If the labels are in another column, name it with {option('target', 'COLUMN')}."
            )
        set_aside = dropped | {target_column} | (set() if group_column is None else {group_column})
        if len(names) == 1:
            raise ValueError(f"only one column was found. Name the separator with {option('sep', 'CHAR')}.")
        cells = opened.load(set_aside | text)
        typer = FeatureTyper(cells, request)
        features = {position: name for position, name in enumerate(names) if position not in set_aside}
        X = typer.convert(features, text | opened.declared_text)
        decimal_comma = typer.decimal == ","
        notes = (*opened.notes, "decimal commas") if decimal_comma else opened.notes
        table = Table(
            dataset_name(path),
            X,
            as_text(cells.frame[target_column], () if target_column in text else ("?",)),
            None if group_column is None else as_text(cells.frame[group_column], ("?",)),
            target=names[target_column],
            source=Source(path, tuple(names), opened.has_header, decimal_comma, request.missing, notes),
        )
        check_values(table, cells.place)
        if target_column not in text:
            check_target_is_categorical(table)
    warn_about_columns(table)
    return table


def dataset_name(path: Path) -> str:
    """A file's name without its extensions. The 5 of ``dose-0.5.csv`` is not one."""
    return re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]*)+$", "", path.name)
