"""Turn warnings and errors into plain lines and exit statuses."""

import errno
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from dgse.engine.errors import ClusterError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
DISK_FULL = {errno.ENOSPC: "the disk is full", errno.EDQUOT: "your disk quota is used up"}


@contextmanager
def plain_messages() -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        line = str(message).strip()
        if line not in shown:
            shown.add(line)
            click.echo(f"Warning: {line}", err=True)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show is no error
    with warnings.catch_warnings():
        warnings.showwarning = show
        warnings.filterwarnings("always", r"\d+ of \d+ cells failed")  # it explains the exit status
        try:
            yield
        except KeyboardInterrupt as interruption:
            leave(str(interruption) or "Interrupted.", INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except ClusterError as error:
            leave(f"Error: {error}", FAILED)
        except MemoryError as error:
            leave(f"Error: out of memory. {error}", FAILED)
        except OSError as error:
            leave(f"Error: {_explained(error)}", FAILED if _may_pass(error) else BAD_INPUT)
        except (ValueError, ImportError) as error:
            leave(f"Error: {error}", BAD_INPUT)


def leave(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    raise SystemExit(status)


def _may_pass(error: OSError) -> bool:
    """Whether the same command may work later, as a batch system needs to know."""
    return error.errno in DISK_FULL or isinstance(error, ConnectionError | TimeoutError)


def _explained(error: OSError) -> str:
    if error.errno in DISK_FULL and error.strerror:
        where = error.filename or "the output"
        return f"Cannot write {where}: {DISK_FULL[error.errno]}. Make room, and run the same command again."
    return f"{error.filename}: {error.strerror}" if error.filename and error.strerror else str(error)
