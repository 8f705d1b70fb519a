"""Write an output file without losing the one that it replaces."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def local_path(path: str | os.PathLike[str], role: str) -> Path:
    """Expand ``~``. A URL is refused, since as a path it would name a local folder such as ``s3:``."""
    if scheme := re.match(r"[A-Za-z][\w+.-]+:[/\\]", os.fspath(path)):
        raise ValueError(f"{role} must be on a local or mounted disk, not a URL ({scheme[0]}/...).")
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise ValueError(
            f"{role} starts with {Path(path).parts[0]!r}, which is no user's home folder."
        ) from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` in one step if nothing fails."""
    target = local_path(path, "The file to write")
    if target.exists() and not target.is_file():
        yield target  # A pipe or device is written to, not replaced.
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft = Path(folder, target.name)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def check_destination(destination: Path, flag: str, *inputs: Path) -> None:
    """Refuse, before the work starts, a destination that is an input or cannot be written."""
    destination = local_path(destination, flag).absolute()
    for source in inputs:
        if (
            destination.exists()
            and source.expanduser().exists()
            and destination.samefile(source.expanduser())
        ):
            raise ValueError(f"{flag} would overwrite the input file {source}. Choose another name.")
    if destination.exists() and not destination.is_file():
        return
    folder = next(parent for parent in destination.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OSError(f"Cannot write {destination}: {folder} is not a writable folder.")
