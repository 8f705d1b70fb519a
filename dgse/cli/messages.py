"""Turn warnings and errors into plain lines and exit statuses."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from dgse.sweep.errors import ClusterError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


@contextmanager
def plain_messages() -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        line = " ".join(str(message).split())
        if line not in shown:
            shown.add(line)
            click.echo(f"Warning: {line}", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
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
            leave(f"Error: {_without_number(error)}", FAILED if error.errno == errno.ENOSPC else BAD_INPUT)
        except (ValueError, ImportError) as error:
            leave(f"Error: {error}", BAD_INPUT)


def leave(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    raise SystemExit(status)


def _without_number(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename and error.strerror else str(error)
