"""CSV, TSV and whitespace-separated text. pandas parses; this module tells it how and checks its rows."""

import csv
import io
import warnings
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
from fsspec.utils import infer_compression

from dgse.data.formats.base import Cells, OpenTable, Request, Stretch, open_bytes, open_text
from dgse.data.formats.layout import Row, TextLayout, find_layout, head_rows, judged_rows
from dgse.data.formats.limits import Cut, check_size
from dgse.data.formats.separators import SPACES, find_separator, split_lines
from dgse.data.locations import Location
from dgse.data.values.column import folded
from dgse.data.values.numerals import GAP_MARKS, decimal_marks_shown, is_word
from dgse.support.messages import option

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "\\s+": SPACES}
_HEAD_CHARACTERS = 1_000_000
_WIDE = 1000
_GAPS = [*GAP_MARKS, *map(str.lower, GAP_MARKS)]


class _Record(NamedTuple):
    row: int  # As pandas counts: blank lines too, and a quoted line break not.
    line: int
    last_line: int
    cells: Row


def open_delimited(location: Location, request: Request, cuts: list[Cut]) -> OpenTable:
    reader = _open(location, request)
    if not request.in_batches:
        check_size(cuts[-1].n_lines, len(reader.layout.names))
    for record in reader.head:
        reader.check_width(record)
    if not reader.head and not request.in_batches:
        raise ValueError("the file has a header but no rows.")
    return OpenTable(
        load=reader.load,
        stream=reader.stream,
        split=lambda: reader.split(cuts),
        sep=reader.sep,
        **reader.layout.described(),
    )


def _open(location: Location, request: Request) -> "_Reader":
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
    elif lines and [*map(folded, request.known_names)] == [folded(lines[0].strip().strip('"'))]:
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
            if len(head) >= head_rows(len(record.cells)):
                break
    layout = find_layout([record.cells for record in head], request)
    first, n_above = head[layout.start], layout.start + layout.n_header_rows
    if layout.lacks_first_name:
        first = first._replace(cells=["", *first.cells])
    above = head[n_above - 1].last_line if n_above else skip
    return _Reader(location, request, sep, layout, first, head[n_above:], above)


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
    stream: Iterable[str], sep: str, skip: int, only: Container[int] | None = None, above: int = 0
) -> Iterator[_Record]:
    """Yield the records after `skip` lines. Passing over those not in `only` is quick.

    `above` is the number of the file's lines that come before the stream.
    """
    lines = enumerate(islice(stream, skip, None), above + skip + 1)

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
            yield _Record(row, number, number + len(taken) - 1, cells)


@dataclass
class _Reader:
    location: Location
    request: Request
    sep: str
    layout: TextLayout
    first: _Record  # The header, or else the first row of data.
    head: list[_Record]  # The first rows of data, without blank ones.
    skip: int  # The lines above the data.
    above: int = 0  # If `location` is a piece of the file, the lines before it.

    def load(self, as_text: set[int]) -> Cells:
        numeric, decimal = self._numeric_columns(as_text)
        while True:
            [(cells, _)] = self._parse(numeric, decimal, None)
            # pandas parses a long file in pieces, so one odd cell leaves a column part numbers, part text.
            dtypes = cells.frame.dtypes.tolist()
            if not (unparsed := {i for i in numeric if dtypes[i].kind not in "iuf"}):
                return cells
            numeric -= unparsed

    def stream(self, as_text: set[int], n_rows: int, *, is_end: bool = True) -> Iterator[Cells]:
        """Blank rows keep their places, but for those at the end, which spreadsheets leave behind."""
        waiting: list[Cells] = []
        for cells, is_blank in self._parse(*self._numeric_columns(as_text), n_rows):
            is_last = np.logical_and.accumulate(is_blank[::-1])[::-1] & is_end
            while waiting and not is_last.all():
                yield waiting.pop(0)
            yield cells.without(is_last)
            waiting += [cells.without(~is_last)] if is_last.any() else []

    def split(self, cuts: list[Cut]) -> list[Stretch]:
        encoding = self.request.encoding or "utf-8"
        has_byte_lines = len("ab".encode(encoding)) - len("a".encode(encoding)) == 1  # unlike UTF-16
        cuts = [
            Cut(0, 0),
            *(cut for cut in cuts[:-1] if has_byte_lines and cut.n_lines > self.skip),
            cuts[-1],
        ]
        runs = [cuts] if infer_compression(self.location.name) else map(list, pairwise(cuts))
        return [_Lines(self.location, self.request, run, self.skip, run[-1] == cuts[-1]) for run in runs]

    def check_width(self, record: _Record) -> None:
        cells, columns = record.cells, self.layout.columns
        expected = len(self.first.cells)
        if not any(cells):
            return
        if len(cells) < columns.stop or any(cells[expected:]):
            raise ValueError(
                f"line {record.line} has {len(cells)} {'field' if len(cells) == 1 else 'fields'}, but line "
                f"{self.first.line} has {expected}. Complete or remove the ragged row, and quote values that "
                f"contain the separator. If the separator is not {self.sep!r} or the table starts lower, use "
                f"{option('sep', 'CHAR')} or {option('skip_rows', 'N')}."
            )
        if any(cells[: columns.start]) or any(cells[columns.stop :]):
            raise ValueError(f"line {record.line} has a value beside the table, in a column without a name.")

    def _line(self, number: int) -> str:
        with open_text(self.location, self.request.encoding) as stream:
            return next(islice(stream, number - self.above - 1, None))

    @property
    def _points_may_group(self) -> bool:
        return self.sep == ";" or self.request.points_may_group

    def _numeric_columns(self, as_text: set[int]) -> tuple[set[int], str | None]:
        """The columns for pandas to parse, and their decimal mark if the first rows show it."""
        inside = self.layout.columns
        head = self.head[: judged_rows(len(inside))]
        columns = zip(*(record.cells[inside.start : inside.stop] for record in head), strict=True)
        samples = {i: set(cells) for i, cells in enumerate(columns) if i not in as_text}
        numeric = {i for i, cells in samples.items() if not any(map(is_word, cells))}
        marks = decimal_marks_shown(chain.from_iterable(samples[i] for i in numeric))
        decimal = self.request.decimal or (next(iter(marks)) if len(marks) == 1 else None)
        # Doubtful numbers are left as text, to be judged on the whole file.
        is_doubtful = decimal is None and (marks or self._points_may_group)
        return set() if is_doubtful else numeric, decimal

    def _reread(self, rows: Container[int] | None) -> Generator[_Record, None, None]:
        with open_text(self.location, self.request.encoding) as stream:
            yield from _records(stream, self.sep, self.skip, rows, self.above)

    def _parse(
        self, numeric: set[int], decimal: str | None, n_rows: int | None
    ) -> Iterator[tuple[Cells, np.ndarray]]:
        """Give batches of `n_rows` with their blank rows marked, or else all rows but those."""
        inside = self.layout.columns
        # A spare column catches long rows, which pandas cuts short where one starts a chunk.
        width = max(len(record.cells) for record in (self.first, *self.head)) + 1
        doubtful: set[int] = set()  # Refilled for each batch, so that one more pass serves them all.
        with (
            open_text(self.location, self.request.encoding) as stream,
            closing(self._reread(doubtful)) as again,
        ):
            for _ in range(self.skip):
                stream.readline()
            text = _Watched(stream)
            parsed = {inside[i] for i in numeric}
            for frame in self._frames(text, width, parsed, decimal or ".", n_rows):
                doubtful.clear()
                doubtful.update(frame.index[self._doubtful_rows(frame, text.has_quotes)].tolist())
                no_rows, blank = list[int](), list[int]()
                for record in islice(again, len(doubtful)):
                    self.check_width(record)
                    # An empty line is a row only in a table of one column.
                    if not any(record.cells) and (n_rows is None or inside.stop > 1):
                        (blank if n_rows and len(record.cells) > 1 else no_rows).append(record.row)
                rows = frame.drop(index=no_rows) if no_rows else frame
                yield self._cells(rows, decimal), rows.index.isin(blank)

    def _frames(
        self, text: _Watched, width: int, parsed: set[int], decimal: str, n_rows: int | None
    ) -> Iterator[pd.DataFrame]:
        # pandas prepares each mark for each column. Any other makes a column text, to be typed later.
        seen = (
            {"", *chain.from_iterable(record.cells for record in self.head[:20])} if width > _WIDE else _GAPS
        )
        gaps = [mark for mark in _GAPS if mark in seen]
        try:
            reader = pd.read_csv(
                text,
                sep=r"\s+" if self.sep == SPACES else self.sep,
                header=None,
                names=range(width),
                index_col=False,
                dtype={i: object for i in self.layout.columns if i not in parsed},
                na_values={i: gaps if i in parsed else [""] for i in range(width)},
                keep_default_na=False,
                decimal=decimal if decimal != self.sep else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=n_rows is None,
                chunksize=n_rows,
                iterator=True,
            )
            if n_rows is not None:
                yield from reader
                return
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                frame = reader.read()
            yield frame
        except pd.errors.ParserError as error:
            for record in self._reread(None):
                self.check_width(record)
                if len(record.cells) > width:
                    raise ValueError(f"line {record.line} has more separators than the rows above.") from None
            raise ValueError(f"the file cannot be parsed ({str(error).strip()}).") from None

    def _doubtful_rows(self, frame: pd.DataFrame, has_quotes: bool) -> np.ndarray:
        """Mark each row that pandas may have padded, overfilled or merged."""
        inside = self.layout.columns
        doubtful = frame[inside[-1]].isna().to_numpy(copy=True)
        for i, dtype in enumerate(frame.dtypes):
            if i not in inside:
                doubtful |= frame[i].notna().to_numpy()
            elif dtype.kind == "O" and (has_quotes or i == inside[-1]):
                odd = [v for v in frame[i].unique() if isinstance(v, str) and ("\n" in v or v.isspace())]
                if odd:
                    doubtful |= frame[i].isin(odd).to_numpy()
        return doubtful

    def _cells(self, frame: pd.DataFrame, decimal: str | None) -> Cells:
        rows, inside = frame.index, self.layout.columns
        frame = frame.iloc[:, inside.start : inside.stop]
        frame.index, frame.columns = pd.RangeIndex(len(rows)), pd.RangeIndex(len(inside))
        return Cells(
            frame,
            lambda row: f"line {next(self._reread({rows[row]})).line}",
            decimal=decimal,
            points_may_group=self._points_may_group,
            line=lambda row: self._line(next(self._reread({rows[row]})).line),
        )


@dataclass(frozen=True)
class _Piece(Location):
    """Some of a file's bytes, unpacked."""

    content: bytes = field(repr=False)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.content)


@dataclass(frozen=True, repr=False)
class _Lines:
    """A partition of a file; or all of them, if it must be unpacked from its start."""

    location: Location
    request: Request
    cuts: list[Cut]
    n_header_lines: int
    is_end: bool

    @property
    def sizes(self) -> list[int]:
        return np.diff([max(cut.n_lines, self.n_header_lines) for cut in self.cuts]).tolist()

    def read(self, as_written: set[int], wanted: range, only: int | None = None) -> Iterator[Cells]:
        reader = _open(self.location, self.request)
        with open_bytes(self.location) as stream:
            stream.seek(self.cuts[wanted.start].n_bytes)
            for start, stop in pairwise(self.cuts[wanted.start : wanted.stop + 1]):
                location = _Piece(
                    "piece", self.location.fs, "piece", stream.read(stop.n_bytes - start.n_bytes)
                )
                piece = replace(reader, location=location, skip=0 if start.n_bytes else reader.skip)
                piece.above, is_end = start.n_lines, self.is_end and stop == self.cuts[-1]
                [cells] = piece.stream(as_written, stop.n_bytes, is_end=is_end)
                yield cells
