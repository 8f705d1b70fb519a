"""The options of every command that runs tasks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from dgse.engine.local import MEMORY_VARIABLE, preload_workers

_OPTIONS = (
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster: its address or scheduler file."
    ),
    click.option(
        "--workers",
        type=click.IntRange(0, 1024),
        metavar="N",
        help="Run on N local processes, or with 0 on threads.  [default: one per core]",
    ),
    click.option(
        "--memory-limit",
        metavar="SIZE",
        help="Memory of each local process, such as 2GB. It spills to disk to stay within that.  "
        "[default: an equal share of the machine's]",
    ),
    click.option(
        "--read-on",
        type=click.Choice(["client", "workers"]),
        help="Who reads the table.  [default: the workers for a URL on a cluster, else the client]",
    ),
    click.option(
        "--wait",
        type=click.FloatRange(min=0, min_open=True),
        metavar="SECONDS",
        default=60,
        show_default=True,
        help="How long to wait for the scheduler, and for any worker to be able to work.",
    ),
)


def cluster_options(command: Any) -> Any:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def pop_cluster_options(params: dict[str, Any], *, starts_workers: bool) -> dict[str, Any]:
    """Remove these options from a command's parameters; return them as the sweep functions take them."""
    if params["scheduler"] is not None and params["workers"] is not None:
        source = click.get_current_context().get_parameter_source
        from_file = [name for name in ("scheduler", "workers") if source(name) is ParameterSource.DEFAULT_MAP]
        if len(from_file) != 1:
            raise click.UsageError("Give --scheduler or --workers, not both.")
        params[from_file[0]] = None
    if params["scheduler"] is None and params["workers"] is None:
        from joblib import cpu_count

        params["workers"] = cpu_count()
    if (limit := params.pop("memory_limit")) is not None:
        if not params["workers"]:
            raise click.UsageError("--memory-limit is for local processes, not for threads or --scheduler.")
        click.get_current_context().with_resource(_environment(MEMORY_VARIABLE, limit))
    if params["workers"] and starts_workers:
        preload_workers()
    return {"client": params.pop("scheduler")} | {
        name: params.pop(name) for name in ("workers", "read_on", "wait")
    }


@contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name, ""), value
    try:
        yield
    finally:
        os.environ[name] = before
