"""Read new rows with the columns and types of a training table."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.checks import check_finite, check_values, warn_about_labels
from dgse.data.columns import column_names, find_column
from dgse.data.formats import open_table
from dgse.data.formats.base import Cells, OpenTable, Request
from dgse.data.frames import as_array, as_named_frame
from dgse.data.in_memory import cells_of, is_plain
from dgse.data.locations import reading, without_secrets
from dgse.data.not_data import skipped_notes
from dgse.data.read import dataset_name
from dgse.data.rows import load_data_rows, load_labelled_rows
from dgse.data.schema import Schema
from dgse.data.table import FileLayout, Table
from dgse.data.values.column import as_text
from dgse.data.values.numerals import respell
from dgse.data.values.typer import FeatureTyper
from dgse.support.messages import as_tuple, listed, option

_VALUE_OPTIONS = {"missing", "decimal", "day_first", "year_first"}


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
    with _matching(path, schema, options) as matched:
        opened, names = matched.opened, matched.names
        id_columns = [find_column(column, opened, names, "the id") for column in ids]
        as_written = matched.as_written | set(id_columns)
        cells, n_headers = (
            load_data_rows(opened, as_written) if schema.rules > 1 else (opened.load(as_written), 0)
        )
        X, typer = matched.typed(cells)
    if cells.skips_blank_rows and not ids:
        warnings.warn(
            f"{without_secrets(path)}: blank rows get no prediction, so later ones move up.", stacklevel=4
        )
    notes = typer.conventions(*opened.notes, *skipped_notes(n_headers)).notes
    return NewRows(X, {names[position]: as_text(cells.frame[position]) for position in id_columns}, notes)


def read_like(
    data: Any,
    schema: Schema,
    target: str | int | None = None,
    groups: str | int | None = None,
    *,
    skip_unlabelled: bool = False,
    **options: Any,
) -> Table:
    """Read labelled rows, from a file or a frame, with a training table's columns, types and class names."""
    for settled in ("drop", "categorical", "aside", "keep_index"):
        options.pop(settled, None)
    with _matching(data, schema, options) as matched:
        opened, names = matched.opened, matched.names
        target = schema.target if target is None else target
        if target is None:
            raise ValueError(
                f"the training table's target had no name. Give this one's with {option('target', 'COLUMN')}."
            )
        target_column = matched.find(target, "the target")
        groups = schema.groups if groups is None and schema.groups in names else groups
        group_columns = [] if groups is None else [matched.find(groups, "groups")]
        rows = load_labelled_rows(
            opened,
            matched.as_written,
            target_column,
            skip_unlabelled=skip_unlabelled,
            any_label="?" in schema.class_order,
        )
        X, typer = matched.typed(rows.cells)
        codes, labels = pd.factorize(rows.labels)
        table = Table(
            dataset_name(matched.name),
            X,
            np.array([*respell(labels, schema.class_order), None], dtype=object)[codes],
            *(as_text(rows.cells.frame[position], ("?",)) for position in group_columns),
            target=names[target_column],
            class_order=schema.class_order,
            source=FileLayout(Path(matched.shown), tuple(names), opened.has_header),
            conventions=typer.conventions(*opened.notes, *rows.notes),
        )
        check_values(table, rows.cells.place, to_train=False)
    warn_about_labels(table, [label for label in rows.likely_gaps if label not in schema.class_order])
    return table


def select_features(X: Any, schema: Schema, **options: Any) -> pd.DataFrame:
    """Take the schema's features from a frame by name, or from an array by position, and type them."""
    frame = as_named_frame(X)
    # A model that was trained on an array has no names to go by. Only pandas' are held against it.
    is_positional = not isinstance(X, pd.DataFrame) and all(
        re.fullmatch(r"x\d+", name) for name in schema.features
    )
    if frame is None or (is_positional and not set(schema.needed) <= set(frame.columns)):
        array = as_array(X) if frame is None else frame.to_numpy()
        layouts = {len(names): names for names in (schema.needed, schema.features)}
        if array.ndim != 2 or array.shape[1] not in layouts:
            shapes = " or ".join(f"(n_samples, {width})" for width in layouts)
            raise ValueError(f"X must have shape {shapes}, not {array.shape}.")
        frame = pd.DataFrame(array, columns=layouts[array.shape[1]])
    matched = _match_frame(frame, schema, options)
    features = frame.iloc[:, list(matched.found.values())].set_axis(schema.needed, axis=1)
    only_numbers = not (schema.categorical or schema.dates) and all(map(is_plain, features.dtypes))
    if (only_numbers and not matched.request.missing and not schema.missing_codes) or (
        schema.rules == 1 and not options
    ):
        return features.reindex(columns=schema.features)
    return matched.typed(matched.opened.load(set()))[0]


@dataclass(frozen=True)
class _Matched:
    """A file or frame in which the schema's features have been found."""

    schema: Schema
    request: Request
    opened: OpenTable
    names: list[str]
    found: dict[str, int]
    name: str = "table"
    shown: str = "table"

    @property
    def as_written(self) -> set[int]:
        numbers = self.schema.trained.numbers
        return set(range(len(self.names))) - {i for name, i in self.found.items() if name in numbers}

    def find(self, column: str | int, role: str) -> int:
        found = _match_columns([column], self.names) if isinstance(column, str) else {}
        return next(iter(found.values())) if found else find_column(column, self.opened, self.names, role)

    def typed(self, cells: Cells) -> tuple[pd.DataFrame, FeatureTyper]:
        if not len(cells.frame):
            raise ValueError("the table has no rows.")
        typer = FeatureTyper(cells, self.request, self.schema.trained)
        X = typer.convert({position: name for name, position in self.found.items()})
        check_finite(X, cells.place)
        return X.reindex(columns=self.schema.needed, fill_value=0.0).reindex(
            columns=self.schema.features
        ), typer


@contextmanager
def _matching(data: Any, schema: Schema, options: dict[str, Any]) -> Iterator[_Matched]:
    if not isinstance(data, str | PathLike):
        if (frame := as_named_frame(data)) is None:
            raise TypeError(f"Expected a path or a table with named columns, not {type(data).__name__}.")
        yield _match_frame(frame, schema, options)
        return
    with reading(data, options.pop("storage_options", None)) as location:
        request = _request(schema, options)
        opened = open_table(location, request)
        names = column_names(opened) if opened.has_header else _names_by_position(opened, schema, options)
        found = _match_columns(schema.needed, names)
        if not (opened.omits_zeros and schema.file_columns[0] == "label"):
            _refuse_absent([name for name in schema.needed if name not in found], names)
        # Repeats that the training file had too are matched in order.
        repeated = set(schema.file_columns)
        _refuse_repeats(opened.names, [name for name in schema.needed if f"{name}.1" not in repeated])
        yield _Matched(schema, request, opened, names, found, location.name, location.shown)


def _match_frame(frame: pd.DataFrame, schema: Schema, options: dict[str, Any]) -> _Matched:
    if others := options.keys() - _VALUE_OPTIONS:
        raise ValueError(f"The options {listed(sorted(others))} apply only to a file.")
    names = [str(name) for name in frame.columns]
    found = _match_columns(schema.needed, names)
    _refuse_absent([name for name in schema.needed if name not in found], names)
    _refuse_repeats(names, schema.needed)
    opened = OpenTable(names=names, load=lambda _: cells_of(frame))
    return _Matched(schema, _request(schema, options), opened, names, found)


def _request(schema: Schema, options: dict[str, Any]) -> Request:
    return Request.of(
        **options | {"missing": (*schema.missing, *as_tuple(options.get("missing")))},
        known_names=frozenset(schema.needed),
        only_known=True,
        headerless_widths=() if schema.has_header else tuple(map(len, schema.headerless_layouts())),
    )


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
    name = re.sub(r"^Unnamed: (\d+)$", r"x\1", name)  # pandas' and our names for a column without one.
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _refuse_repeats(names: list[str], features: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name in features:
            raise ValueError(f"several columns are called {name!r}. Rename or remove all but one.")


def _names_by_position(opened: OpenTable, schema: Schema, options: dict[str, Any]) -> list[str]:
    layouts = {len(names): names for names in schema.headerless_layouts()}
    if schema.has_header and options.get("header") is None:
        raise ValueError(
            f"no header was found, and the model finds its columns by name: {listed(schema.needed)}. "
            f"Add a header or, if the columns are in the training order, use {option('header', False)}."
        )
    if len(opened.names) not in layouts:
        raise ValueError(
            f"the file has no header and {len(opened.names)} columns, which do not match the model's. "
            f"It needs the {len(schema.features)} features in their training order, or all "
            f"{len(schema.file_columns)} columns of the training file, with or without the target."
        )
    return layouts[len(opened.names)]
