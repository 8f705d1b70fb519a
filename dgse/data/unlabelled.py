"""Read new rows with the columns and types of a training table."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data.checks import check_finite
from dgse.data.columns import as_tuple, column_names, find_column, naming_the_file
from dgse.data.encoding import as_array, is_text
from dgse.data.formats import open_table
from dgse.data.formats.base import OpenTable, Request
from dgse.data.table import Table
from dgse.data.values import FeatureTyper, as_text
from dgse.support.messages import listed, option


@dataclass(frozen=True)
class Schema:
    """What a model knows of its training table. Model files store these fields as JSON."""

    features: list[str]
    categorical: list[str]
    target: str | None
    file_columns: list[str]  # With the target, the groups and the dropped columns.
    has_header: bool
    decimal_comma: bool
    missing: list[str]

    @classmethod
    def of(cls, table: Table) -> "Schema":
        features = [str(name) for name in table.X.columns]
        if len(set(features)) < len(features):
            repeated = pd.Index(features)[pd.Index(features).duplicated()].unique()
            raise ValueError(f"{table.name}: a model finds columns by name, but {listed(repeated)} repeats.")
        source = table.source
        return cls(
            features=features,
            categorical=[str(name) for name, column in table.X.items() if is_text(column)],
            target=None if table.target is None else str(table.target),
            file_columns=list(source.columns) if source else [*features, str(table.target or "class")],
            has_header=source.has_header if source else True,
            decimal_comma=bool(source and source.decimal_comma),
            missing=list(source.missing) if source else [],
        )

    def headerless_layouts(self) -> list[list[str]]:
        """The columns that a file without a header may have, told apart by their number."""
        return [self.features, [name for name in self.file_columns if name != self.target], self.file_columns]


@dataclass(frozen=True)
class NewRows:
    """The features of a file's rows, and the id columns asked for."""

    X: pd.DataFrame
    ids: dict[str, np.ndarray]
    notes: tuple[str, ...]


def read_unlabelled(
    path: str | PathLike[str], schema: Schema, *, ids: Sequence[str | int] = (), **options: Any
) -> NewRows:
    """Read the schema's features from a file. `options` are `read_table`'s format options."""
    path = Path(path).expanduser()
    request = Request(
        missing=(*schema.missing, *map(str, as_tuple(options.pop("missing", ())))),
        known_names=frozenset(schema.features),
        headerless_widths=() if schema.has_header else tuple(map(len, schema.headerless_layouts())),
        **options,
    )
    with naming_the_file(path):
        opened = open_table(path, request)
        names = column_names(opened) if opened.has_header else _names_by_position(opened, schema, options)
        found = _match_columns(schema.features, names)
        absent = [name for name in schema.features if name not in found]
        if not (opened.omits_zeros and schema.file_columns[0] == "label"):
            _refuse_absent(absent, names)
        # Repeats that the training file had too are matched in order.
        _refuse_repeats(opened.names, [n for n in schema.features if f"{n}.1" not in schema.file_columns])
        id_columns = [find_column(column, opened, names, "the id") for column in ids]
        text = {found[name] for name in schema.categorical if name in found}
        numeric = set(found.values()) - text
        cells = opened.load(set(range(len(names))) - numeric | set(id_columns))
        if cells.frame.empty:
            raise ValueError("the table has no rows.")
        typer = FeatureTyper(cells, request, expects_comma=schema.decimal_comma)
        X = typer.convert({position: name for name, position in found.items()}, text, numeric)
        check_finite(X, cells.place)
    if cells.skips_blank_rows and not ids:
        warnings.warn(f"{path}: blank rows get no prediction, so later ones move up.", stacklevel=4)
    notes = (*opened.notes, "decimal commas") if typer.decimal == "," else opened.notes
    return NewRows(
        X.reindex(columns=schema.features, fill_value=0.0),
        {names[position]: as_text(cells.frame[position]) for position in id_columns},
        notes,
    )


def select_features(X: Any, schema: Schema) -> pd.DataFrame:
    """Take the schema's features from a DataFrame by name, or from an array by position."""
    if not isinstance(X, pd.DataFrame):
        array = as_array(X.toarray() if sparse.issparse(X) else X)
        if array.ndim != 2 or array.shape[1] != len(schema.features):
            raise ValueError(f"X must have shape (n_samples, {len(schema.features)}), not {array.shape}.")
        return pd.DataFrame(array, columns=schema.features)
    names = [str(name) for name in X.columns]
    found = _match_columns(schema.features, names)
    _refuse_absent([name for name in schema.features if name not in found], names)
    _refuse_repeats(names, schema.features)
    return X.iloc[:, list(found.values())].set_axis(schema.features, axis=1)


def _match_columns(features: list[str], names: list[str]) -> dict[str, int]:
    """Find each feature by its name, else by the only name that differs just in case or spacing."""
    exact = {name: position for position, name in enumerate(names)}
    spare: dict[str, list[int]] = {}
    for name in exact.keys() - set(features):
        spare.setdefault(_folded(name), []).append(exact[name])
    found = {}
    for name in features:
        if name in exact:
            found[name] = exact[name]
        elif len(similar := spare.pop(_folded(name), [])) == 1:
            found[name] = similar[0]
    return found


def _refuse_absent(absent: list[str], names: list[str]) -> None:
    if absent:
        raise ValueError(
            f"the model needs the missing column{'s' * (len(absent) > 1)} {listed(absent, 20)}. "
            f"The columns found are {listed(names, 20)}."
        )


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _refuse_repeats(names: list[str], features: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name in features:
            raise ValueError(f"several columns are called {name!r}. Rename or remove all but one.")


def _names_by_position(opened: OpenTable, schema: Schema, options: dict[str, Any]) -> list[str]:
    layouts = {len(names): names for names in schema.headerless_layouts()}
    if schema.has_header and options.get("header") is None:
        raise ValueError(
            f"no header was found, and the model finds its columns by name: {listed(schema.features)}. "
            f"Add a header or, if the columns are in the training order, use {option('header', False)}."
        )
    if len(opened.names) not in layouts:
        raise ValueError(
            f"the file has no header and {len(opened.names)} columns, which do not match the model's. "
            f"It needs the {len(schema.features)} features in their training order, or all "
            f"{len(schema.file_columns)} columns of the training file, with or without the target."
        )
    return layouts[len(opened.names)]
