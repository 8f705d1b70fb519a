"""Tell dgse's own reports from a user's file of the same name."""

import os
from itertools import count
from pathlib import Path

# Every release has ended its pages' titles so. templates/base.html.j2 must keep doing it.
SIGNATURE = " · dgse</title>".encode()
HEAD_BYTES = 8192


def _is_foreign(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    return bool(head) and SIGNATURE not in head


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a path for a report if it holds a file that dgse did not write.

    Parameters
    ----------
    path : str or path-like
        Accepted if nothing is there, or an empty file, or a report of any release.

    Raises
    ------
    FileExistsError

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     check_replaceable(f"{folder}/report.html")
    """
    target = Path(path).expanduser()
    if target.is_dir() or _is_foreign(target):
        raise FileExistsError(f"{path} exists, and dgse did not write it. Move it, or choose another folder.")


def set_aside(path: Path) -> Path | None:
    """Move a file that dgse did not write to a free name beside it, and return that name."""
    if not _is_foreign(path):
        return None
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))
