"""Paths and fsspec URLs. Credentials go to the file system and nowhere else."""

import os
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from glob import has_magic
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

_URL = re.compile(r"(?:[a-z][a-z0-9+]+::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_BETWEEN_LINKS = re.compile(r"::(?=\w+://)")
# A password may hold any character, so it runs to the last @ before the query or, failing that, in it.
_SECRET = re.compile(r"(?<=://)(?:[^/@:]*:(?:(?!\?\w+=).)*|[^/@:]*:(?!\d+/).*|[^/@?]*)@|\?.*")
_READ_AHEAD = 1 << 23  # s3fs would fetch 50 MB for a look at a file's first rows.


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def is_fetched_whole(source: object) -> bool:
    """A web server's file or an archive's member cannot be read a piece at a time."""
    return is_url(source) and bool(
        re.match(r"https?://|[^/]*::", str(source)) or _BETWEEN_LINKS.search(str(source))
    )


def without_secrets(source: str | os.PathLike[str]) -> str:
    """Spell a path or URL for messages and stored files: without a user, a password or a signed query."""
    if not is_url(source):
        return str(source)
    return "::".join(_SECRET.sub("", link) for link in _BETWEEN_LINKS.split(str(source)))


@dataclass(frozen=True)
class Location:
    """A file or folder on some file system."""

    shown: str
    fs: Any = field(repr=False)
    path: str = field(repr=False)

    @property
    def name(self) -> str:
        if not is_url(self.shown):
            return Path(self.path).name
        # In zip://a.csv::s3://bucket/b.zip, the table is a.csv.
        link = next(link for link in self.shown.split("::") if "://" in link)
        return link.rstrip("/").rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def dataset_name(self) -> str:
        """The name without its extensions, or the folder of a glob. The 5 of ``dose-0.5.csv`` is none."""
        is_glob = has_magic(self.path) and not self.fs.exists(self.path)
        name = Path(re.split(r"[^/]*[*?[]", self.path)[0]).name if is_glob else self.name
        return re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]*)+$", "", name)

    def at(self, path: str) -> "Location":
        """A file in this folder."""
        return Location(self.fs.unstrip_protocol(path) if is_url(self.shown) else path, self.fs, path)

    def open(self) -> IO[bytes]:
        if self.is_local:
            return open(self.path, "rb")
        return self.fs.open(self.path, "rb", block_size=_READ_AHEAD)

    def __str__(self) -> str:
        return self.shown


def locate(source: str | os.PathLike[str], storage_options: Mapping[str, Any] | None = None) -> Location:
    """Find the file system of a path or URL. Use `reading` for anything whose errors may be shown."""
    if not is_url(source):
        if storage_options:
            raise ValueError("storage_options apply only to a URL.")
        path = os.path.expanduser(Path(source))
        return Location(path, LocalFileSystem(), os.path.abspath(path))
    try:
        # A listing kept from an earlier read would hide that a file has changed.
        fs, path = fsspec.url_to_fs(source, **(storage_options or {}))
        fs.invalidate_cache()
    except ImportError as error:
        advice = ": pip install 'dgse[s3]'." if "s3fs" in str(error) else ""
        raise ValueError(f"{error}{advice}") from None
    return Location(without_secrets(source), fs, path)


@contextmanager
def reading(
    source: str | os.PathLike[str], storage_options: Mapping[str, Any] | None = None
) -> Iterator[Location]:
    """Locate a table. Every complaint about it then starts with its path, and holds no credentials."""
    shown = without_secrets(source) if is_url(source) else os.path.expanduser(Path(source))
    try:
        with _downloaded(source, storage_options) as (copy, options):
            yield replace(locate(copy, options), shown=shown)
    except ValueError as error:
        raise ValueError(f"{shown}: {_scrubbed(error, source, storage_options)}") from None
    except Exception as error:
        if not is_url(source) or isinstance(error, MemoryError | Warning):
            raise
        # Each file system raises its client library's errors, which may quote the request.
        kind, cause = _kind_of_failure(error)
        text = _scrubbed(cause, source, storage_options)
        if not text.startswith((f"{shown} is a folder", "There is no file")):
            text = f"Cannot read {shown} ({type(cause).__name__}: {text})"
        raise kind(text) from None


@contextmanager
def _downloaded(
    source: str | os.PathLike[str], options: Mapping[str, Any] | None
) -> Iterator[tuple[str | os.PathLike[str], Mapping[str, Any] | None]]:
    """Fetch a web server's file once, since the readers seek and many servers take no Range requests."""
    *outer, link = _BETWEEN_LINKS.split(str(source))
    if not (is_url(source) and (scheme := re.match("(https?)://", link))):
        yield source, options
        return
    remote = locate(link, (options or {}).get(scheme[1]) if outer else options)
    with TemporaryDirectory() as folder:
        remote.fs.get_file(remote.path, copy := os.path.join(folder, "table"))
        yield ("::".join([*outer, f"file://{copy}"]), options) if outer else (copy, None)


def _kind_of_failure(error: BaseException) -> tuple[type[OSError], BaseException]:
    """Find the cause of a failure. One that may pass is a ConnectionError, so that a job can try again."""
    cause: BaseException | None = error
    while cause is not None:
        # aiohttp gives the HTTP status as an attribute, and botocore in a dict.
        response = getattr(cause, "response", None)
        details = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
        status = str(details.get("HTTPStatusCode", getattr(cause, "status", "")))
        if isinstance(cause, ConnectionError | TimeoutError | socket.gaierror) or re.match("5|429", status):
            return ConnectionError, cause
        if status in ("401", "403"):
            return PermissionError, cause
        cause = cause.__cause__ or cause.__context__
    kinds = FileNotFoundError, PermissionError, IsADirectoryError
    return next((kind for kind in kinds if isinstance(error, kind)), OSError), error


def _scrubbed(error: BaseException, source: object, storage_options: Mapping[str, Any] | None) -> str:
    text = str(error)
    if not is_url(source):
        return text
    text = text.replace(str(source), without_secrets(str(source)))
    secrets = set(_texts(storage_options))
    for found in chain.from_iterable(map(_SECRET.findall, _BETWEEN_LINKS.split(str(source)))):
        parts = re.findall(r"=([^&]{8,})", found) if found[0] == "?" else found[:-1].split(":", 1)
        secrets.update(spelling for part in (found[:-1], found, *parts) for spelling in (part, unquote(part)))
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***") if len(secret) > 3 else text
    return text


def _texts(options: Any) -> Iterator[str]:
    if isinstance(options, str):
        yield options
    elif isinstance(options, Mapping | list | tuple):
        for value in options.values() if isinstance(options, Mapping) else options:
            yield from _texts(value)
