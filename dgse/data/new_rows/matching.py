"""Find a model's features among the columns of a file, a frame or an array."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.columns import column_names, find_column
from dgse.data.formats import open_table
from dgse.data.formats.base import Cells, OpenTable, Request
from dgse.data.frames import as_array, as_named_frame
from dgse.data.in_memory import cells_of
from dgse.data.locations import Location, reading
from dgse.data.schema import Schema
from dgse.data.values.column import folded
from dgse.support.messages import as_tuple, listed, option

_VALUE_OPTIONS = {"missing", "decimal", "day_first", "year_first"}


class Needs:
    """The features that must be read, by kind."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        # A column that training had no value for has no type, and no effect.
        self.names = [name for name in schema.needed if schema.missing_shares.get(name) != 1]
        text = set(schema.categorical)
        self.text = [name for name in self.names if name in text]
        self.dates = [name for name in self.names if name in schema.dates]
        self.numbers = [name for name in self.names if name not in text and name not in schema.dates]
        self.name_set = set(self.names)
        self.number_rows = {name: row for row, name in enumerate(self.numbers)}

    @cached_property
    def bounds(self) -> np.ndarray:
        """The schema's three bounds, each as a column with an entry for each of the `numbers`."""
        bounds = [self.schema.bounds.get(name, (-np.inf, np.inf, 0)) for name in self.numbers]
        return np.array(bounds, dtype=float).reshape(-1, 3).T[:, :, None]

    def value_request(self, options: dict[str, Any]) -> Request:
        if others := options.keys() - _VALUE_OPTIONS:
            self.request({name: options[name] for name in others - {"storage_options"}})  # Are they known?
            raise ValueError(f"The options {listed(sorted(others))} apply only to a file.")
        return self.request(options)

    def request(self, options: dict[str, Any], **expected: Any) -> Request:
        missing = (*self.schema.missing, *as_tuple(options.get("missing")))
        return Request.of(**options | {"missing": missing}, **expected)


@dataclass(frozen=True)
class Matched:
    """A file or frame in which the features have been found."""

    request: Request
    opened: OpenTable
    names: list[str]
    found: dict[str, int]  # Only a LIBSVM file may lack some.
    location: Location | None = None

    def as_written(self, needs: Needs) -> set[int]:
        return set(range(len(self.names))).difference(map(self.found.get, needs.numbers))

    def holding(self, cells: Cells) -> Self:
        """As if a partition's rows were all of the table's."""
        return replace(self, opened=replace(self.opened, load=lambda _: cells))

    def id_columns(self, ids: Sequence[str | int]) -> dict[str, int]:
        return {self.names[i]: i for i in (self.find(column, "the id") for column in ids)}

    def find(self, column: str | int, role: str) -> int:
        is_loose = isinstance(column, str) and column not in self.names
        found = match_columns([str(column)], self.names) if is_loose else {}
        return next(iter(found.values())) if found else find_column(column, self.opened, self.names, role)


@contextmanager
def matching(data: Any, needs: Needs, options: dict[str, Any], *, in_batches: bool) -> Iterator[Matched]:
    """Open a path or URL, or take any table or array."""
    schema = needs.schema
    if not isinstance(data, str | PathLike):
        frame = _with_names(data, needs)
        names = [str(name) for name in frame.columns.tolist()]
        found = match_columns(needs.names, names)
        refuse_absent([name for name in needs.names if name not in found], names)
        _refuse_repeats(names, found)
        opened = OpenTable(names=names, load=lambda _: cells_of(frame))
        yield Matched(needs.value_request(options), opened, names, found)
        return
    options = options.copy()
    with reading(data, options.pop("storage_options", None)) as location:
        request = needs.request(
            options,
            known_names=frozenset(schema.needed),
            only_known=True,
            headerless_widths=() if schema.has_header else tuple(schema.headerless_layouts()),
            points_may_group=schema.decimal_comma and schema.groups_thousands,
            in_batches=in_batches,
        )
        opened = open_table(location, request)
        names = column_names(opened) if opened.has_header else _names_by_position(opened, schema, request)
        found = match_columns(needs.names, names)
        if opened.indices is not None:
            _check_numbering(opened.indices, schema)
        if opened.indices is None or schema.file_columns[0] != "label":
            refuse_absent([name for name in needs.names if name not in found], names)
        # Repeats that the training file had too are matched in order.
        trained = set(schema.file_columns)
        _refuse_repeats(opened.names, {name: i for name, i in found.items() if f"{name}.1" not in trained})
        yield Matched(request, opened, names, found, location)


def match_columns(features: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Find each feature by its name, else by the only name that differs just in case or spacing."""
    exact = {name: position for position, name in enumerate(names)}
    if all(name in exact for name in features):
        return {name: exact[name] for name in features}
    spare: dict[str, list[int]] = {}
    for name in exact.keys() - set(features):
        spare.setdefault(_loosely(name), []).append(exact[name])
    found = {}
    for name in features:
        if name in exact:
            found[name] = exact[name]
        elif len(similar := spare.pop(_loosely(name), [])) == 1:
            found[name] = similar[0]
    return found


def refuse_absent(absent: list[str], names: list[str]) -> None:
    if absent:
        noun = "column" if len(absent) == 1 else "columns"
        raise ValueError(
            f"the model needs the missing {noun} {listed(absent, 20)}. "
            f"The columns found are {listed(names, 20) or 'none'}."
        )


def _loosely(name: str) -> str:
    return folded(re.sub(r"^Unnamed: (\d+)$", r"x\1", name))  # pandas' and our names for a column without.


def _refuse_repeats(names: list[str], found: dict[str, int]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in (names[position] for position in found.values() if counts[names[position]] > 1):
            raise ValueError(f"several columns are called {name!r}. Rename or remove all but one.")


def _with_names(X: Any, needs: Needs) -> pd.DataFrame:
    schema, frame = needs.schema, as_named_frame(X)
    if isinstance(X, pd.DataFrame):
        return X if len(X) or len(X.columns) else pd.DataFrame(columns=schema.needed)
    # A model that was trained on an array has no names to go by. Only pandas' are held against it.
    if frame is not None and (
        set(needs.names) <= set(frame.columns) or not all(re.fullmatch(r"x\d+", n) for n in schema.features)
    ):
        return frame
    array, layouts = as_array(X) if frame is None else frame.to_numpy(), schema.array_layouts()
    if array.ndim != 2 or array.shape[1] not in layouts:
        shapes = " or ".join(f"(n_samples, {width})" for width in layouts)
        raise ValueError(f"X must have shape {shapes}, not {array.shape}.")
    return pd.DataFrame(array, columns=layouts[array.shape[1]], copy=False)


def _names_by_position(opened: OpenTable, schema: Schema, request: Request) -> list[str]:
    layouts = schema.headerless_layouts()
    if schema.has_header and request.header is None:
        raise ValueError(
            f"no header was found, and the model finds its columns by name: {listed(schema.needed)}. "
            f"If the columns are in the training order, say {option('header', False)}."
        )
    if len(opened.names) not in layouts:
        raise ValueError(
            f"the file has no header and {len(opened.names)} columns. The model needs its "
            f"{len(schema.needed)} features, or the {len(schema.file_columns)} columns of the training file, "
            "with or without the target."
        )
    return layouts[len(opened.names)]


def _check_numbering(indices: range, schema: Schema) -> None:
    """Refuse a LIBSVM file that counts from 0 where the training table counted from 1, or the reverse."""
    trained = [int(name[1:]) for name in schema.file_columns if re.fullmatch(r"x\d+", name)]
    if not trained or not indices:
        return
    is_lower = indices[0] == 0 and 0 not in trained
    is_higher = indices[0] > 0 and 0 in trained and indices[-1] == max(trained) + 1
    if is_lower or is_higher:
        raise ValueError(
            f"its indices run from {indices[0]} to {indices[-1]}, but the training table's ran from "
            f"{min(trained)} to {max(trained)}, so each would be taken for its neighbour. "
            f"Number them from {min(trained)}."
        )
