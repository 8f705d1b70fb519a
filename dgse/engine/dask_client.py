"""Reach a Dask scheduler, however the user has named it."""

import asyncio
import gc
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from distributed import Client

from dgse.engine.errors import ClusterError

DASKS_LOG = logging.getLogger("distributed.client")


@contextmanager
def client_of(target: Any, wait: float) -> Iterator[Client]:
    """`target` is a cluster, an address, a scheduler file, or a client, which is left open."""
    if isinstance(target, Client):
        yield target
        return
    if isinstance(target, os.PathLike) or str(target).endswith(".json") or os.path.isfile(str(target)):
        target = _address_in(Path(target).expanduser(), wait)
    DASKS_LOG.addFilter(_is_worth_logging)
    try:
        with closing(_connect(target, wait)) as client:
            yield client
    finally:
        DASKS_LOG.removeFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Closing a client that is trying to reconnect makes Dask log a traceback, which tells of no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _address_in(file: Path, wait: float) -> str:
    """A batch job may not have written its scheduler file yet. Dask itself would wait for it for ever."""
    deadline = time.monotonic() + wait
    while True:
        try:
            return json.loads(file.read_bytes())["address"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            if time.monotonic() > deadline:
                raise ClusterError(
                    f"Found no scheduler's address in {file} within {wait:g} s ({error}). It should be the "
                    "file of `dask scheduler --scheduler-file`."
                ) from None
        time.sleep(0.1)


def _connect(address: Any, wait: float) -> Client:
    failure: Exception
    try:
        return Client(address, timeout=wait, set_as_default=False)
    except (ValueError, TypeError, OverflowError) as error:
        failure = ValueError(f"Cannot use {address!r} as a scheduler's address: {error}")
    except (OSError, RuntimeError) as error:
        failure = ClusterError(
            f"Cannot connect to a scheduler at {address}: {error.__cause__ or error}. Check the address and "
            f"any TLS settings, or allow longer than {wait:g} s with --wait (wait= in Python)."
        )
    gc.collect()  # Left until exit, the half-made client would fail to close and print a traceback.
    raise failure
