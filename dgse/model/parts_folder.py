"""A folder of Parquet parts, local or in object storage, that never shows a partial or stale result."""

import posixpath
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dgse.data.formats.folders import PARQUET_SUFFIXES, glob_root
from dgse.data.locations import Location, is_url, locate, reading

DONE, SIGNATURE = "_SUCCESS", b"dgse predict\n"
# It is there while parts are moved. Since it is no Parquet, any program that reads the folder stops at it.
UNFINISHED = "part-unfinished.parquet"
_DRAFTS = "_dgse-draft-"
_PART = re.compile(r"part-\d+\.parquet")


def names_a_folder(out: str) -> bool:
    if is_url(out):
        return Path(out.rstrip("/").partition("://")[2].partition("/")[2]).suffix in ("", *PARQUET_SUFFIXES)
    return out.endswith(("/", "\\")) or Path(out).expanduser().is_dir()


def check_folder(out: str, data: str, *, force: bool) -> None:
    """Refuse, before the work starts, a folder in which something would be lost or mixed up."""
    with reading(out) as folder:
        root = _real(folder, folder.path)
        if _overlaps(folder, locate(data)):
            raise ValueError("--out must be apart from the rows to predict. Choose another folder.")
        if folder.fs.isfile(folder.path):
            raise ValueError("this is a file, but --out needs that name for a folder.")
        names = [name for name in _names(folder) if not name.startswith(_DRAFTS)]
        is_ours = UNFINISHED in names or (DONE in names and folder.fs.cat_file(f"{root}{DONE}") == SIGNATURE)
        has_others = any(not _PART.fullmatch(name) for name in set(names) - {DONE, UNFINISHED})
        if names and not force and (has_others or not is_ours):
            raise ValueError(
                "the folder holds files that dgse did not write. Give another --out, or replace its Parquet "
                "files with --force."
            )


@dataclass(frozen=True)
class Drafts:
    """Where parts are written, under names that no reader takes for data."""

    folder: Location

    @property
    def marker(self) -> Location:
        """Whoever sees it can write here."""
        return self.folder.at(f"{self.folder.path}/started")

    def new_path(self) -> str:
        """A task may run twice, even at the same time."""
        return f"{self.folder.path}/{uuid.uuid4().hex}.draft"


@contextmanager
def replacing_parts(out: str) -> Iterator[tuple[Drafts, list[str]]]:
    """Yield a list to fill with drafts' paths. They replace the folder's parts if nothing fails."""
    with reading(out) as folder:
        fs, root = folder.fs, folder.path.rstrip("/")
        drafts, is_new = Drafts(folder.at(f"{root}/{_DRAFTS}{uuid.uuid4().hex}")), not fs.exists(root)
        if folder.is_local:
            fs.makedirs(drafts.folder.path)
        fs.pipe_file(drafts.marker.path, SIGNATURE)
    written: list[str] = []
    try:
        yield drafts, written
        with reading(out):
            names = _names(folder)
            fs.pipe_file(f"{root}/{UNFINISHED}", b"dgse predict was stopped here. Run it again.\n")
            for name in set(names) - {UNFINISHED, posixpath.basename(drafts.folder.path)}:
                if name == DONE or name.startswith(_DRAFTS) or name.lower().endswith(PARQUET_SUFFIXES):
                    with suppress(FileNotFoundError):  # A store may go on listing an emptied folder.
                        fs.rm(f"{root}/{name}", recursive=name.startswith(_DRAFTS))
            for number, path in enumerate(written):
                fs.mv(path, f"{root}/part-{number:0{max(5, len(str(len(written))))}}.parquet")
            fs.pipe_file(f"{root}/{DONE}", SIGNATURE)
            fs.rm_file(f"{root}/{UNFINISHED}")
    finally:
        with suppress(OSError):
            fs.invalidate_cache()
            fs.rm(drafts.folder.path, recursive=True)
            if is_new and folder.is_local:
                fs.rmdir(root)  # only if it is empty


def _names(folder: Location) -> list[str]:
    folder.fs.invalidate_cache()
    paths = folder.fs.ls(folder.path, detail=False) if folder.fs.exists(folder.path) else []
    return [
        posixpath.basename(path.rstrip("/")) for path in paths if path.rstrip("/") != folder.path.rstrip("/")
    ]


def _overlaps(folder: Location, source: Location) -> bool:
    """Whether the folder holds the input, or lies in the input's folder and would be read with it."""
    root, start = _real(folder, folder.path), _real(source, glob_root(source.path))
    is_inside = root.startswith(start) and start == _real(source, source.path)
    return type(source.fs) is type(folder.fs) and (start.startswith(root) or is_inside)


def _real(location: Location, path: str) -> str:
    return f"{(Path(path).resolve().as_posix() if location.is_local else path).rstrip('/')}/"
