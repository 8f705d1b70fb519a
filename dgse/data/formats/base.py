"""What every file format is asked, and what it answers."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Any, Self

import numpy as np
import pandas as pd

from dgse.data.locations import Location
from dgse.support.messages import as_tuple, option

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSED_SUFFIXES = (*_OPENERS, ".zip")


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

    @classmethod
    def of(cls, *, missing: Any = (), **options: Any) -> Self:
        return cls(missing=tuple(map(str, as_tuple(missing))), **options)

    @property
    def date_order(self) -> str | None:
        return (
            "ymd" if self.year_first else None if self.day_first is None else ("mdy", "dmy")[self.day_first]
        )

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
    skips_blank_rows: bool = False  # Whether there were any between the header and the last row.
    has_types: bool = False  # Whether the format tells numbers from text.
    is_frame: bool = False
    date_formats: Mapping[int, str] = field(default_factory=dict)
    line: Callable[[int], str] | None = None  # From a row's position to its text.

    def without(self, marked: np.ndarray) -> Self:
        if not marked.any():
            return self
        kept, line = np.flatnonzero(~marked), self.line
        return replace(
            self,
            frame=self.frame.iloc[kept].reset_index(drop=True),
            place=lambda row: self.place(kept[row]),
            line=None if line is None else lambda row: line(kept[row]),
        )


@dataclass(frozen=True, kw_only=True)
class OpenTable:
    """A file whose columns are known. `load` takes the positions of those that must keep their spelling."""

    names: list[str]
    load: Callable[[set[int]], Cells]
    has_header: bool = True
    default_target: int = -1
    declared_text: frozenset[int] = frozenset()
    declared_ignored: frozenset[int] = frozenset()
    declared_orders: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    unnamed: frozenset[int] = frozenset()  # The columns whose heading was blank.
    omits_zeros: bool = False  # A column that the file never mentions is all zeros.
    notes: tuple[str, ...] = ()

    @property
    def written_names(self) -> list[str]:
        return ["" if i in self.unnamed else name.removeprefix("\ufeff") for i, name in enumerate(self.names)]


@contextmanager
def open_bytes(location: Location) -> Iterator[IO[bytes]]:
    """Open a file, decompressing it as its extension says."""
    suffix = location.suffix
    with ExitStack() as stack:
        stream: Any = stack.enter_context(location.open())
        try:
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            elif suffix in _OPENERS:
                stream = stack.enter_context(_OPENERS[suffix](stream))
            yield stream
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            # The decompressors' own OSErrors have no number, unlike those of a disk or a network.
            is_transport = getattr(error, "errno", None) or isinstance(error, ConnectionError | TimeoutError)
            if is_transport or suffix not in COMPRESSED_SUFFIXES:
                raise
            raise ValueError(f"the file is damaged, or is not a {suffix} file ({error}).") from None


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
