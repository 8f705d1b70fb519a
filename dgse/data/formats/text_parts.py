"""Several CSV files as one table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, Stretch, partly_parsed
from dgse.data.formats.folders import folder_columns
from dgse.data.formats.limits import check_size
from dgse.data.locations import Location
from dgse.support.messages import listed


def open_text_parts(
    folder: Location, request: Request, paths: list[str], open_file: Callable[[Location, Request], OpenTable]
) -> OpenTable:
    """The first file shows the separator and whether there is a header. Folders' columns come last."""
    parts: list[tuple[_Part, OpenTable]] = []
    each = replace(request, in_batches=True)
    for path in paths:
        with _naming(name := path[len(folder.path) :].lstrip("/")):
            opened = open_file(folder.at(path), each)
            if opened.sep is None:
                raise ValueError("the parts of a table must be all Parquet, or all delimited text.")
        added = {key: value for key, value in folder_columns(folder, path).items() if key not in opened.names}
        own = [*opened.names, *added]
        if not parts:
            first, names = opened, own
            each = replace(each, sep=opened.sep, header=opened.has_header)
        if own != names and (sorted(own) != sorted(names) or len(set(own)) < len(own)):
            odd = sorted(set(own) ^ set(names) or set(own))
            raise ValueError(f"the part {name!r} and the first differ in the columns {listed(odd)}.")
        order = list(range(len(own))) if own == names else list(map(own.index, names))
        parts.append((_Part(name, order, list(added.values())), opened))

    def load(as_written: set[int]) -> Cells:
        loaded = []
        for part, opened in parts:
            with _naming(part.name):
                loaded.append(part.aligned(opened.load(part.own(as_written))))
        mixed = partly_parsed(cells.frame.dtypes for cells in loaded if len(cells.frame))
        return load(as_written | mixed) if mixed - as_written else Cells.joined(loaded)

    def stream(as_written: set[int], n_rows: int) -> Iterator[Cells]:
        for part, opened in parts:
            with _naming(part.name):
                yield from map(part.aligned, opened.batches(part.own(as_written), n_rows))

    def split() -> list[Stretch]:
        return [_PartLines(part, lines) for part, opened in parts if opened.split for lines in opened.split()]

    if not request.in_batches:
        check_size(sum(sum(stretch.sizes) for stretch in split()), len(names))
    return replace(first, names=names, load=load, stream=stream, split=split)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in the part {name!r}, {error}") from None


@dataclass(frozen=True)
class _Part:
    """How one file's columns become the table's."""

    name: str
    order: list[int]  # For each of the table's columns, its position among the file's and then `added`.
    added: list[str | None]

    def own(self, positions: set[int]) -> set[int]:
        return {self.order[position] for position in positions}

    def aligned(self, cells: Cells) -> Cells:
        frame, width = cells.frame, cells.frame.shape[1]
        if self.added:
            added = pd.DataFrame(dict(enumerate(self.added, width)), frame.index, dtype=object)
            frame = pd.concat([frame, added.where(frame.notna().any(axis=1), axis=0)], axis=1)
        frame = frame[self.order].set_axis(range(len(self.order)), axis=1)
        return replace(cells, frame=frame, place=lambda row: f"{cells.place(row)} of {self.name!r}")


@dataclass(frozen=True, repr=False)
class _PartLines:
    part: _Part
    lines: Stretch

    @property
    def sizes(self) -> list[int]:
        return self.lines.sizes

    def read(self, as_written: set[int], wanted: range, only: int | None = None) -> Iterator[Cells]:
        with _naming(self.part.name):
            yield from map(self.part.aligned, self.lines.read(self.part.own(as_written), wanted))
