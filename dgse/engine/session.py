"""Open a table here or on a worker, and run functions where it is. No caller needs to know which."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, Self, TypeVar

from dgse.data import partitions as limits
from dgse.data.frames import is_dask_frame
from dgse.data.large import open_large
from dgse.data.locations import is_url
from dgse.data.partitions import Partitions, TableTooLarge
from dgse.data.ref import TableRef
from dgse.data.source import Location, TableSource, absolute
from dgse.engine.connection import Connection
from dgse.engine.context import TaskContext, task
from dgse.engine.errors import ClusterError, TaskFailed
from dgse.engine.partitions import (
    PartitionRunner,
    collect_frame,
    raised,
    result_or_error,
    run_task,
    split_frame,
)
from dgse.engine.runner import Backend, Job, Shared, Step, run_job
from dgse.support.memory import available_memory

R = TypeVar("R")

SMALL_BYTES = 10**8  # Any worker has room for this.
WORKERS_SHARE = 0.6  # of its memory limit, past which Dask spills


@dataclass(eq=False, repr=False)
class _Handle:
    """A table that a worker has read. If that worker dies, another reads it again."""

    source: TableSource
    fingerprint: str = ""


class Session:
    """The workers of one call of a sweep, a fit or a choice, and the tables that they hold."""

    def __init__(
        self,
        client: Any,
        workers: int | None,
        wait: float,
        read_on: str | None = None,
        progress: bool = False,
    ) -> None:
        if read_on not in (None, "client", "workers"):
            raise ValueError(f"read_on must be 'client', 'workers' or None, got {read_on!r}.")
        self._connect = partial(Connection, client, workers=workers, wait=wait)
        self.connection, self.progress, self._read_on = self._connect(), progress, read_on
        self._read: dict[_Handle, Shared] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @property
    def backend(self) -> Backend:
        return self.connection.backend

    def restart(self) -> None:
        """Abandon the tasks that are still running, which would hold up whatever comes next."""
        self.connection.close()
        self.connection, self._read = self._connect(), {}

    def do_without_processes(self) -> None:
        """Use threads in place of local worker processes, for work that would not repay their start."""
        if self.connection.workers and not self.connection.is_open:
            self._connect = partial(self._connect, workers=0)
            self.restart()

    def _prepare_to_shuffle(self) -> None:
        """Make even this process's threads a Dask cluster, since only that can shuffle on disk."""
        if self.connection.given is None and not self.connection.workers and not self.connection.shuffles:
            self._connect = partial(self._connect, shuffles=True)
            self.restart()

    @contextmanager
    def quiet(self) -> Iterator[None]:
        progress, self.progress = self.progress, False
        try:
            yield
        finally:
            self.progress = progress

    def say(self, text: str) -> None:
        if self.progress:
            print(text, file=sys.stderr, flush=True)

    def open(self, source: TableSource, whole: bool = False) -> TableRef:
        """A large table gives a sample of itself. With `whole` it is read like any other, or else refused."""
        partitions = self._partitions_of(source)
        if partitions is not None and self._is_left_in_partitions(partitions, source, whole):
            table = open_large(source, partitions, lambda parts, *call: self.reading(parts).map(*call))
            self._prepare_to_shuffle()
        elif is_dask_frame(source.data):
            return replace(source, data=collect_frame(source.data, self.connection)).open()
        elif not source.is_location:
            return source.open()
        elif self.reads_on_workers(source.data):
            handle = _Handle(source.for_another_process())
            try:
                table = self._run(lambda: self.backend.follow(_without_features, self._whole(handle)))
            except TaskFailed as error:
                raise ClusterError(f"A worker could not read the table: {error}") from None
            handle.fingerprint, table = table.fingerprint, replace(table, handle=handle)
        else:
            table = source.open()
        self.say(table.description)
        return table

    def reading(self, partitions: Partitions) -> PartitionRunner:
        return PartitionRunner(partitions, self.connection, self._read_on)

    def look_at(self, location: Location, function: Callable[..., R], *args: Any) -> R:
        """Return ``function(location, *args)``, computed where that path or URL is read."""
        if not self.reads_on_workers(location):
            return function(location, *args)
        return run_task(self.backend, function, absolute(location), *args)

    def reads_on_workers(self, location: Any) -> bool:
        is_shared = self.connection.given is not None and is_url(location)
        return self._read_on == "workers" or (self._read_on is None and is_shared)

    def ship(self, table: TableRef) -> Any:
        """A future of the table with its features."""
        shipped = self.backend.ship(table)
        if table.handle is None:
            return shipped
        return self.backend.submit(hold_table, shipped, self._whole(table.handle), table.handle.fingerprint)

    def call(self, function: Callable[..., R], table: TableRef, *args: Any) -> R:
        """Return ``function(table, *args)``, computed where the features are."""
        if table.handle is None:
            return function(table, *args)
        (result,) = self.map(partial(result_or_error, _call_with, function), table, [args])
        return raised(result)

    def map(
        self,
        function: Callable[..., R],
        table: TableRef,
        items: Iterable[Any],
        *shared: Any,
        on_result: Callable[[int, R], None] = lambda position, result: None,
    ) -> list[R]:
        """Run ``function(table, *shared, item)`` as a task for each item."""
        backend, items = self.backend, list(items)
        results: dict[int, R] = {}

        def receive(position: int, result: R) -> None:
            if position not in results:  # A job is tried again if a worker dies.
                on_result(position, result)
            results[position] = result

        def job() -> Job:
            context, held, others = backend.ship(TaskContext()), self.ship(table), backend.ship(shared)
            for position, item in enumerate(items):
                future = backend.submit(apply_to_table, context, function, held, others, item)
                yield Step(future, on_result=partial(receive, position))

        backend.backlog = lambda: len(items) - len(results)
        try:
            run_job(job, backend)
        except TaskFailed as error:
            raise ValueError(f"A task failed: {error}") from None
        finally:
            backend.backlog = float
        return [results[position] for position in range(len(items))]

    def _partitions_of(self, source: TableSource) -> Partitions | None:
        if is_dask_frame(source.data):
            return split_frame(source.data, self.connection)
        if not source.is_location:
            return None
        if self.reads_on_workers(source.data):
            return run_task(self.backend, source.for_another_process().partitions, limits.LARGE_CELLS)
        return source.partitions(limits.LARGE_CELLS)

    def _is_left_in_partitions(self, partitions: Partitions, source: TableSource, whole: bool) -> bool:
        if partitions.is_large and not whole:
            return True
        holders: dict[str, float] = (
            {} if self.reads_on_workers(source.data) else {"this process": available_memory()}
        )
        if partitions.n_bytes > SMALL_BYTES and self.backend and (client := self.connection.client):
            limits_of_workers = [
                each["memory_limit"] or inf for each in client.scheduler_info()["workers"].values()
            ]
            holders["a worker"] = WORKERS_SHARE * min(limits_of_workers, default=inf)
        holder = min(holders, key=holders.__getitem__, default=None)
        if holder is None or partitions.n_bytes <= holders[holder]:
            return False
        if whole:
            name = source.name or (partitions.location.dataset_name if partitions.location else "The table")
            raise TableTooLarge(
                f"{name} has {partitions.n_rows:,} rows of {len(partitions.header.names):,} columns. This "
                f"method needs them all in one process, which takes about {partitions.n_bytes / 1e9:,.1f} "
                f"GB, but {holder} can spare {holders[holder] / 1e9:,.1f} GB. Use subclass_auto, which "
                "learns from every row without holding them; or `dgse choose`, which gives other methods a "
                "sample; or more memory."
            )
        return True

    def _whole(self, handle: _Handle) -> Any:
        if handle not in self._read:
            self._read[handle] = Shared(lambda backend: backend.submit(read_source, handle.source))
        return self._read[handle].future(self.backend)

    def _run(self, submit: Callable[[], Any]) -> Any:
        def job() -> Job:
            return (yield Step(submit(), wait=True))

        return raised(run_job(job, self.backend))


def read_source(source: TableSource) -> TableRef | Exception:
    return result_or_error(source.open)


def hold_table(table: TableRef, whole: TableRef | Exception, fingerprint: str) -> TableRef:
    if isinstance(whole, Exception):
        raise ClusterError(f"A worker cannot read the table that the run began with: {whole}")
    if whole.fingerprint != fingerprint:
        raise ClusterError(f"{table.name} changed while it was in use, or differs between the workers.")
    return table.holding(whole.held)


@task
def apply_to_table(
    _: TaskContext, function: Callable[..., R], table: TableRef, shared: tuple[Any, ...], item: Any
) -> R:
    return function(table, *shared, item)


def _without_features(whole: TableRef | Exception) -> TableRef | Exception:
    return whole if isinstance(whole, Exception) else replace(whole, contents=None)


def _call_with(function: Callable[..., R], table: TableRef, args: tuple[Any, ...]) -> R:
    return function(table, *args)
