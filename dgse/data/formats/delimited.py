"""CSV, TSV and whitespace-separated text. pandas parses; this module tells it how and checks its rows."""

import csv
import io
import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, open_text
from dgse.data.formats.layout import Layout, Row, find_layout
from dgse.data.formats.limits import check_size
from dgse.data.formats.separators import SPACES, find_separator, split_lines
from dgse.data.locations import Location
from dgse.data.values.numerals import GAP_MARKS, decimal_marks_shown, is_ambiguous, is_word
from dgse.support.messages import option

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "\\s+": SPACES}
_HEAD_ROWS, _HEAD_CELLS, _HEAD_CHARACTERS = 1000, 50_000, 1_000_000


class _Record(NamedTuple):
    row: int  # As pandas counts: blank lines too, and a quoted line break not.
    line: int
    cells: Row


def open_delimited(location: Location, request: Request, n_lines: int) -> OpenTable:
    """Work out the separator and the layout from the first rows."""
    skip = request.skip_rows or 0
    lines: list[str] = []
    with open_text(location, request.encoding) as stream:
        for line in islice(filter(str.strip, islice(stream, skip, None)), 100):
            check_size(1, max(map(line.count, ",;\t|")) + 1)
            lines.append(line)
            if len(lines) > 2 and sum(map(len, lines)) > _HEAD_CHARACTERS:
                break
    _refuse_nul("".join(lines))
    if request.sep is not None:
        sep = _SEPARATOR_NAMES.get(request.sep, request.sep)
    elif lines and request.known_names == {lines[0].strip().strip('"')}:
        sep = "\t"  # A single column, whose spaces and commas belong to its values.
    else:
        sep = find_separator(lines)
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
        raise ValueError(f"sep must be one ASCII character, 'tab' or 'space', not {sep!r}.")
    head: list[_Record] = []
    with open_text(location, request.encoding) as stream:
        for record in _records(stream, sep, skip):
            check_size(1, len(record.cells))
            if any(record.cells):
                head.append(record)
            if len(head) >= min(_HEAD_ROWS, max(60, _HEAD_CELLS // (len(record.cells) + 1))):
                break
    layout = find_layout([record.cells for record in head], request)
    first, *_ = head = head[layout.start :]
    check_size(n_lines, len(layout.names))
    if layout.lacks_first_name:
        first = first._replace(cells=["", *first.cells])
    reader = _Reader(location, request, sep, layout, first, head[layout.n_header_rows :])
    for record in reader.head:
        reader.check_width(record)
    if not reader.head:
        raise ValueError("the file has a header but no rows.")
    return OpenTable(load=reader.load, **layout.described())


def _refuse_nul(text: str) -> None:
    if "\0" in text:
        raise ValueError(
            "the file holds NUL characters. Remove them or, if it is in another encoding, "
            f"name that with {option('encoding', 'utf-16-le')}."
        )


class _Watched(io.TextIOBase):
    """Text on its way to pandas, which would cut a value short at a NUL."""

    def __init__(self, stream: IO[str]) -> None:
        self.stream, self.has_quotes = stream, False

    def read(self, size: int | None = -1) -> str:
        text = self.stream.read(-1 if size is None else size)
        _refuse_nul(text)
        self.has_quotes |= '"' in text
        return text


def _records(
    stream: Iterable[str], sep: str, skip: int, only: Container[int] | None = None
) -> Iterator[_Record]:
    """Yield the records after `skip` lines. Passing over those not in `only` is quick."""
    lines = enumerate(islice(stream, skip, None), skip + 1)

    def further_lines(taken: list[str]) -> Iterator[str]:
        for _, line in lines:
            taken.append(line)
            yield line
        raise csv.Error("unexpected end of data")

    for row, (number, line) in enumerate(lines):
        wanted = only is None or row in only
        if not wanted and '"' not in line:
            continue
        taken = [line]
        try:
            cells = next(split_lines(chain([line], further_lines(taken)), sep))
            if len(taken) > 1:
                # Two stray quotes would otherwise swallow the rows between them.
                next(split_lines(taken, sep, strict=True))
        except csv.Error as error:
            raise ValueError(f"line {number} has an unclosed quote or an overlong field ({error}).") from None
        if wanted:
            yield _Record(row, number, cells)


@dataclass
class _Reader:
    location: Location
    request: Request
    sep: str
    layout: Layout
    first: _Record  # The header, or else the first row of data.
    head: list[_Record]  # The first rows of data.

    @property
    def skip(self) -> int:
        return self.head[0].line - 1

    def load(self, as_text: set[int]) -> Cells:
        samples = {
            position: {record.cells[i] for record in self.head if i < len(record.cells)}
            for position, i in enumerate(self.layout.columns)
            if position not in as_text
        }
        numeric = {position: cells for position, cells in samples.items() if not any(map(is_word, cells))}
        marks = decimal_marks_shown(chain.from_iterable(numeric.values()))
        decimal = self.request.decimal or (next(iter(marks)) if len(marks) == 1 else None)
        if decimal is None and (marks or self.sep == ";"):
            # Leave doubtful numbers as text, to be judged on the whole file.
            numeric = {
                i: cells for i, cells in numeric.items() if not marks and not any(map(is_ambiguous, cells))
            }
        frame = self._parse({self.layout.columns[position] for position in numeric}, decimal or ".")
        rows = frame.index
        frame = frame.iloc[:, self.layout.columns.start : self.layout.columns.stop].reset_index(drop=True)
        frame.columns = range(frame.shape[1])
        return Cells(
            frame,
            lambda row: f"line {next(self._reread([rows[row]])).line}",
            decimal=decimal,
            points_may_group=self.sep == ";",
            skips_blank_rows=rows[-1] >= len(rows)
            or self.head[0].row > self.first.row + max(1, self.layout.n_header_rows),
            line=lambda row: self._line(next(self._reread([rows[row]])).line),
        )

    def check_width(self, record: _Record) -> None:
        cells, columns = record.cells, self.layout.columns
        expected = len(self.first.cells)
        if not any(cells):
            return
        if len(cells) < columns.stop or any(cells[expected:]):
            raise ValueError(
                f"line {record.line} has {len(cells)} field{'s' * (len(cells) > 1)}, but line "
                f"{self.first.line} has {expected}. Complete or remove the ragged row, and quote values that "
                f"contain the separator. If the separator is not {self.sep!r} or the table starts lower, use "
                f"{option('sep', 'CHAR')} or {option('skip_rows', 'N')}."
            )
        if any(cells[: columns.start]) or any(cells[columns.stop :]):
            raise ValueError(f"line {record.line} has a value beside the table, in a column without a name.")

    def _line(self, number: int) -> str:
        with open_text(self.location, self.request.encoding) as stream:
            return next(islice(stream, number - 1, None))

    def _reread(self, rows: Iterable[int] | None) -> Iterator[_Record]:
        with open_text(self.location, self.request.encoding) as stream:
            yield from _records(stream, self.sep, self.skip, None if rows is None else set(rows))

    def _parse(self, numeric: set[int], decimal: str) -> pd.DataFrame:
        # A spare column catches long rows, which pandas cuts short where one starts a chunk.
        width = max(len(record.cells) for record in (self.first, *self.head)) + 1
        inside = self.layout.columns
        gaps = [*GAP_MARKS, *map(str.lower, GAP_MARKS)]
        try:
            with open_text(self.location, self.request.encoding) as stream, warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                for _ in range(self.skip):
                    stream.readline()
                frame = pd.read_csv(
                    watched := _Watched(stream),
                    sep=r"\s+" if self.sep == SPACES else self.sep,
                    header=None,
                    names=range(width),
                    index_col=False,
                    dtype={i: object for i in inside if i not in numeric},
                    na_values={i: gaps if i in numeric else [""] for i in range(width)},
                    keep_default_na=False,
                    decimal=decimal if decimal != self.sep else ".",
                    skipinitialspace=True,
                    skip_blank_lines=False,
                )
        except pd.errors.ParserError as error:
            for record in self._reread(None):
                self.check_width(record)
                if len(record.cells) > width:
                    raise ValueError(f"line {record.line} has more separators than the rows above.") from None
            raise ValueError(f"the file cannot be parsed ({str(error).strip()}).") from None
        unparsed = {i for i in numeric if frame[i].dtype.kind not in "iuf"}
        if unparsed:
            return self._parse(numeric - unparsed, decimal)
        return self._without_blank_rows(frame, watched.has_quotes)

    def _without_blank_rows(self, frame: pd.DataFrame, has_quotes: bool) -> pd.DataFrame:
        """Look again at each row that pandas may have padded, overfilled or merged."""
        inside = self.layout.columns
        doubtful = frame[inside[-1]].isna().to_numpy(copy=True)
        for i, column in frame.items():
            if i not in inside:
                doubtful |= column.notna().to_numpy()
            elif column.dtype == object and (has_quotes or i == inside[-1]):
                odd = [v for v in column.unique() if isinstance(v, str) and ("\n" in v or v.isspace())]
                if odd:
                    doubtful |= column.isin(odd).to_numpy()
        if not doubtful.any():
            return frame
        blank = []
        for record in self._reread(np.flatnonzero(doubtful).tolist()):
            self.check_width(record)
            if not any(record.cells):
                blank.append(record.row)
        return frame.drop(index=blank) if blank else frame
