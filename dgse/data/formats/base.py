"""What every file format is asked, and what it answers."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pandas as pd

from dgse.support.messages import option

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
    known_names: frozenset[str] = frozenset()  # A row with these names is the header.
    headerless_widths: tuple[int, ...] = ()  # Given when a model was trained without a header.

    def __post_init__(self) -> None:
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


@dataclass(frozen=True, kw_only=True)
class OpenTable:
    """A file whose columns are known. `load` takes the positions of those that must keep their spelling."""

    names: list[str]
    load: Callable[[set[int]], Cells]
    has_header: bool = True
    default_target: int = -1
    declared_text: frozenset[int] = frozenset()
    omits_zeros: bool = False  # A column that the file never mentions is all zeros.
    notes: tuple[str, ...] = ()


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Open a text file, decompressing it as its extension says."""
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        try:
            if suffix == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            elif suffix in _OPENERS:
                stream = stack.enter_context(_OPENERS[suffix](stream))
            try:
                text = stack.enter_context(io.TextIOWrapper(stream, encoding=encoding or "utf-8-sig"))
            except LookupError:
                raise ValueError(f"there is no text encoding called {encoding!r}.") from None
            yield text
        except UnicodeError:
            raise ValueError(
                f"this is not {encoding or 'UTF-8'} text. Save it as UTF-8, or name its encoding, "
                f"for example with {option('encoding', 'cp1252')} or utf-16."
            ) from None
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            if suffix not in COMPRESSED_SUFFIXES:
                raise
            raise ValueError(f"the file is damaged, or is not a {suffix} file ({error}).") from None


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX/")]
    if len(members) != 1:
        raise ValueError(f"the archive holds {len(members)} files, not one. Unpack the table first.")
    if members[0].flag_bits & 1:
        raise ValueError("the archive needs a password. Unpack the table first.")
    return members[0]
