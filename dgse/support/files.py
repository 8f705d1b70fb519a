"""Write output files without losing the ones that they replace."""

import os
import re
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

# `replacing_together` fills a folder named DRAFT..., and commits by renaming it READY....
DRAFT, READY = ".dgse-draft-", ".dgse-ready-"
REMOVAL = ".dgse-remove"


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


def check_destination(
    destination: str | os.PathLike[str],
    flag: str,
    *inputs: Path,
    is_ours: Callable[[Path], bool],
    force: bool = False,
) -> None:
    """Refuse, before the work starts, a destination that cannot be written or would lose something.

    A file that is there must be empty or pass `is_ours`, unless `force` is set. One of the `inputs` is
    refused even then.
    """
    path = local_path(destination, flag)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, but {flag} needs that name for a file.")
    if path.exists() and not path.is_file():
        return  # A pipe or device is written to, not replaced.
    if path.exists():
        for source in inputs:
            if source.expanduser().exists() and path.samefile(source.expanduser()):
                raise ValueError(f"{flag} would overwrite the input file {source}. Choose another name.")
        if not force and path.stat().st_size and not is_ours(path):
            raise FileExistsError(
                f"{path} exists, and dgse did not write it. Move it, give another {flag}, or replace it "
                "with --force (force=True)."
            )
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OSError(f"Cannot write {path}: {folder} is not a writable folder.")


def unused_name(path: Path) -> Path:
    """The first of ``model-1.dgse``, ``model-2.dgse`` and so on that is free, to keep `path` under."""
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft to write, which takes the place and the mode of `path` in one step if nothing fails."""
    target = local_path(path, "The file to write")
    if target.exists() and not target.is_file():
        yield target
        return
    target = target.resolve()
    with _drafts(target.parent, ".", target) as drafts:
        yield drafts / target.name
        _seal(drafts / target.name, target)
        (drafts / target.name).replace(target)


@contextmanager
def replacing_together(folder: Path, remove: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files take their places in `folder` all together or not at all.

    The files named in `remove` go in the same step, unless they were drafted anew. The caller must be the
    folder's only writer. If the process is killed, `finish_replacing` completes a step that had begun.
    """
    finish_replacing(folder)
    for abandoned in folder.glob(f"{DRAFT}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with _drafts(folder, DRAFT, folder) as drafts:
        yield drafts
        names = {draft.name for draft in drafts.iterdir()}
        for name in names:
            if (folder / name).is_dir():
                raise IsADirectoryError(f"{folder / name} is a folder, but dgse needs that name for a file.")
            _seal(drafts / name, folder / name)
        for name in set(remove) - names:
            if (folder / name).is_file():
                (drafts / f"{name}{REMOVAL}").touch()
        with _signals_deferred():
            drafts.rename(folder / drafts.name.replace(DRAFT, READY))
            finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Complete a `replacing_together` whose process was killed. Call this before reading the folder."""
    for ready in folder.glob(f"{READY}*"):
        if ready.is_symlink():
            continue
        # Another process may be completing the same step, and so have taken a file or the folder away.
        with suppress(FileNotFoundError):
            for draft in sorted(ready.iterdir()):
                with suppress(FileNotFoundError):
                    if draft.suffix == REMOVAL:
                        (folder / draft.stem).unlink(missing_ok=True)
                        draft.unlink()
                    else:
                        draft.replace(folder / draft.name)
            ready.rmdir()


@contextmanager
def _drafts(parent: Path, prefix: str, target: Path) -> Iterator[Path]:
    """A folder that only its owner can enter, so that no draft is more open than the file it replaces."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent, prefix=prefix) as folder:
            yield Path(folder)
    except OSError as error:
        # A failed write names no file, or one that the user has never heard of.
        is_about_draft = str(error.filename).startswith(os.path.join(parent, prefix))
        if error.strerror and (is_about_draft or error.filename is None):
            error.filename = str(target)
        raise


def _seal(draft: Path, target: Path) -> None:
    """Flush a draft to the disk, and give it the owner and mode of the file that it will replace."""
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    if not target.exists():
        return
    old, new = target.stat(), draft.stat()
    mode = old.st_mode & 0o777
    if old.st_gid != new.st_gid:
        try:
            os.chown(draft, -1, old.st_gid)
        except OSError:
            mode &= ~0o070 | (mode & 0o007) << 3  # Another group gets no more than everybody had.
    if mode != new.st_mode & 0o777:
        draft.chmod(mode)
    if old.st_uid != new.st_uid:
        with suppress(OSError):  # Only root may give a file away.
            os.chown(draft, old.st_uid, -1)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM until the block has ended. Only the main thread can."""
    with ExitStack() as pending, ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if (handler := signal.getsignal(number)) is not None:
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda caught, _: pending.callback(signal.raise_signal, caught))
        yield
