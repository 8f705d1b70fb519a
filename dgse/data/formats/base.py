"""What every file format is asked, and what it answers."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import IO, Any, Protocol, Self

import numpy as np
import pandas as pd
from fsspec.compression import compr
from fsspec.utils import infer_compression

from dgse.data.locations import Location
from dgse.data.values.column import folded
from dgse.data.values.numerals import is_word
from dgse.support.messages import as_tuple, option


@dataclass(frozen=True, kw_only=True)
class Request:
    """The user's format options, and what the caller expects of the file."""

    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | int | None = None
    day_first: bool | None = None
    year_first: bool = False
    keep_index: bool = False
    known_names: frozenset[str] = frozenset()  # A row with these names is the header.
    only_known: bool = False  # The known names are a model's features, and no others are needed.
    headerless_widths: tuple[int, ...] = ()  # Given when a model was trained without a header.
    points_may_group: bool = False  # The model's training table wrote thousands as 1.234.
    in_batches: bool = False  # The file need not fit in memory, and may have no rows.
    n_results: int = 0  # How many numbers each row will give, which a partition must have room for.

    @classmethod
    def of(cls, *, missing: Any = (), **options: Any) -> Self:
        return cls(missing=tuple(map(str, as_tuple(missing))), **options)

    @cached_property
    def known_words(self) -> set[str]:
        return {folded(name) for name in self.known_names if is_word(name)}

    @property
    def gaps(self) -> set[str]:
        """The cells that are missing even among text."""
        return {"", "?", *self.missing}

    @property
    def date_order(self) -> str | None:
        if self.day_first is None:
            return "ymd" if self.year_first else None
        return "dmy" if self.day_first else "mdy"

    def __post_init__(self) -> None:
        if self.day_first not in (None, True, False):
            raise ValueError(f"day_first must be True, False or None, not {self.day_first!r}.")
        if self.year_first and self.day_first is not None:
            raise ValueError("dates cannot have both the year and the day or month first. Give one option.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True, False or None, not {self.header!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"skip_rows must be 0 or more, not {self.skip_rows}.")


@dataclass(frozen=True)
class Cells:
    """A file's values, in columns labelled by position. Each holds numbers, or cells yet to be typed."""

    frame: pd.DataFrame
    place: Callable[[int], str]  # From a row's position to, say, "line 12".
    decimal: str | None = None  # The mark with which the numeric columns were seen to be written.
    points_may_group: bool = False  # Whether 1.234 could well mean 1234 in a file of this kind.
    has_types: bool = False  # Whether the format tells numbers from text.
    is_frame: bool = False
    date_formats: Mapping[int, str] = field(default_factory=dict)
    line: Callable[[int], str] | None = None  # From a row's position to its text.
    positions: np.ndarray | None = None  # In the whole table, if these rows are only some of it.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of several text files."""
        starts = np.cumsum([0, *(len(part.frame) for part in parts)])

        def place(row: int) -> str:
            position = int(np.searchsorted(starts, row, side="right")) - 1
            return parts[position].place(row - starts[position])

        decimal = next((part.decimal for part in parts if part.decimal), None)
        frame = joined_frames([part.frame for part in parts])
        return replace(parts[0], frame=frame, place=place, decimal=decimal, line=None)

    def without(self, marked: np.ndarray) -> Self:
        return self._at(np.flatnonzero(~marked)) if marked.any() else self

    def split(self, n_rows: int) -> Iterator[Self]:
        if len(self.frame) <= n_rows:
            yield self
            return
        for start in range(0, len(self.frame), n_rows):
            yield self._at(np.arange(start, min(start + n_rows, len(self.frame))))

    def _at(self, kept: np.ndarray) -> Self:
        line = self.line
        return replace(
            self,
            frame=self.frame.iloc[kept].reset_index(drop=True),
            place=lambda row: self.place(kept[row]),
            line=None if line is None else lambda row: line(kept[row]),
            positions=None if self.positions is None else self.positions[kept],
        )


def joined_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A categorical column stays one, though each part has categories of its own."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    frame = pd.concat(frames, ignore_index=True)
    for position, dtype in enumerate(frames[0].dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and frame.dtypes.iloc[position] != "category":
            frame.isetitem(position, frame.iloc[:, position].astype("category"))
    return frame


def partly_parsed(dtypes: Iterable[Sequence[Any]]) -> set[int]:
    """Given each part's dtypes, the columns that some parsed as numbers, and others found to be text."""
    return {
        i for i, found in enumerate(zip(*dtypes, strict=True)) if len({d.kind in "iuf" for d in found}) > 1
    }


class Stretch(Protocol):
    """Consecutive partitions that are quickest read in one go. It is small to pickle."""

    @property
    def sizes(self) -> list[int]:
        """The rows of each partition. For text they are lines, of which some may prove to be no rows."""

    def read(self, as_written: set[int], wanted: range, only: int | None = None) -> Iterator[Cells]:
        """The cells of each wanted partition. With `only`, the other columns may be absent."""


@dataclass(frozen=True, kw_only=True)
class OpenTable:
    """A file whose columns are known. `load` takes the positions of those that must keep their spelling."""

    names: list[str]
    load: Callable[[set[int]], Cells]
    stream: Callable[[set[int], int], Iterator[Cells]] | None = None  # See `batches`.
    split: Callable[[], list[Stretch]] | None = None  # If the format can be read a partition at a time.
    has_header: bool = True
    sep: str | None = None
    default_target: int = -1
    declared_text: frozenset[int] = frozenset()
    declared_ignored: frozenset[int] = frozenset()
    declared_orders: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    unnamed: frozenset[int] = frozenset()  # The columns whose heading was blank.
    indices: range | None = None  # LIBSVM's, from lowest to highest. Any that it omits are all zeros.
    notes: tuple[str, ...] = ()

    def batches(self, as_written: set[int], n_rows: int) -> Iterator[Cells]:
        """At least one batch, of up to `n_rows` each. Unlike `load`, this keeps blank rows amid others."""
        return self.stream(as_written, n_rows) if self.stream else self.load(as_written).split(n_rows)

    @property
    def written_names(self) -> list[str]:
        return ["" if i in self.unnamed else name.removeprefix("\ufeff") for i, name in enumerate(self.names)]


def require_extra(module: str, extra: str, task: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        raise ValueError(f"{task} needs {module} ({error}): pip install 'dgse[{extra}]'.") from None


@contextmanager
def open_bytes(location: Location) -> Iterator[IO[bytes]]:
    """Open a file, decompressing it as its extension says."""
    compression = infer_compression(location.name)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(location.open())
        try:
            if compression == "zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            elif compression:
                stream = stack.enter_context(compr[compression](stream, mode="r"))
            yield stream
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            # The decompressors' own OSErrors have no number, unlike those of a disk or a network.
            is_transport = getattr(error, "errno", None) or isinstance(error, ConnectionError | TimeoutError)
            if is_transport or not compression:
                raise
            raise ValueError(f"the file is damaged, or is not a {location.suffix} file ({error}).") from None


@contextmanager
def open_text(location: Location, encoding: str | None) -> Iterator[IO[str]]:
    with open_bytes(location) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding=encoding or "utf-8-sig")
        except LookupError:
            raise ValueError(f"there is no text encoding called {encoding!r}.") from None
        try:
            with text:
                yield text
        except UnicodeError:
            raise ValueError(
                f"this is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
                f"for example with {option('encoding', 'cp1252')} or utf-16."
            ) from None


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
    if len(members) != 1:
        raise ValueError(f"the archive holds {len(members)} files, not one. Unpack the table first.")
    if members[0].flag_bits & 1:
        raise ValueError("the archive needs a password. Unpack the table first.")
    return members[0]
