"""Run a function on every partition of a table, where the partitions can be read."""

import errno
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
from joblib import cpu_count

from dgse.data.formats.base import Stretch
from dgse.data.locations import Location
from dgse.data.partitions import FrameRows, PartitionReader, Partitions, frame_partitions, with_plain_strings
from dgse.engine.connection import Connection
from dgse.engine.context import TaskContext, task
from dgse.engine.errors import ClusterError, TaskFailed
from dgse.engine.runner import Backend, Job, Step, run_job, same
from dgse.engine.threads import ThreadBackend

if TYPE_CHECKING:
    from dask.delayed import Delayed

R = TypeVar("R")


@dataclass
class PartitionRunner:
    """Each function is called as ``function(cells, index, *shared)``."""

    partitions: Partitions
    connection: Connection
    read_on: str | None = None

    def map(self, function: Callable[..., R], *shared: Any) -> list[R]:
        """For small results."""
        results: list[R] = []
        self.each(function, *shared, receive=results.append, singly=False)
        return results

    def each(
        self, function: Callable[..., R], *shared: Any, receive: Callable[[R], object], singly: bool = True
    ) -> None:
        """Hand over the results in order, with few in flight. Unless `singly`, a task takes a stretch."""
        reader = self.partitions.reader
        if self.partitions.location is None:
            apply, *common = map(_delayed, (apply_to_partitions, TaskContext(), reader, function, shared))
            graphs = [apply(*common, *work) for work in self._work(singly=singly)]
            for results in compute(self.connection, graphs):
                list(map(receive, raised(results)))
            return
        place = nullcontext(self.connection.backend) if self._is_on_workers else ThreadBackend(cpu_count())
        with place as backend:
            _run_in_order(backend, (reader, function), shared, list(self._work(singly=singly)), receive)

    def delayed(self, function: Callable[..., Any], *shared: Any) -> list["Delayed"]:
        """One task for each partition. A shared value may itself be delayed, or a future.

        If only this process can read the files, it sends the workers each result, which dies with its worker.
        """
        from dask import delayed

        if self._is_on_workers:
            others = [_delayed(value) for value in (self.partitions.reader, function, *shared)]
            return [
                delayed(read_partition)(_delayed(stretch), *work, *others)
                for stretch, *work in self._work(singly=True)
            ]
        client, futures = self.connection.client, list[Any]()
        assert client is not None
        function, *others = client.gather(client.compute([_delayed(value) for value in (function, *shared)]))
        self.each(
            function, *others, receive=lambda result: futures.extend(client.scatter([result], hash=False))
        )
        return [delayed(same)(future) for future in futures]

    def can_see(self, location: Location) -> bool:
        """Whether the tasks, wherever they run, find a file that this process has made."""
        is_here = not self._is_on_workers or self.connection.client is None
        return is_here or run_task(self.connection.backend, _can_see, location)

    def _work(self, *, singly: bool) -> Iterator[tuple[Any, range, int]]:
        """Each task's stretch, the partitions that it takes of it, and the index of the first of them."""
        first = 0
        for stretch, sizes in zip(self.partitions.stretches, self.partitions.sizes, strict=True):
            for wanted in [range(i, i + 1) for i in range(len(sizes))] if singly else [range(len(sizes))]:
                yield stretch, wanted, first + wanted.start
            first += len(sizes)

    @cached_property
    def _is_on_workers(self) -> bool:
        location = self.partitions.location
        if location is None or self.read_on == "workers" or self.connection.client is None:
            return True
        return self.read_on is None and run_task(self.connection.backend, _can_see, location)


def split_frame(frame: Any, connection: Connection, n_results: int = 0) -> Partitions:
    """The partitions of a Dask DataFrame. This computes it once, to count its rows."""
    from dask import delayed

    parts = frame.to_delayed()
    lengths = compute(connection, [delayed(len)(part) for part in parts], may_start=False)
    rows = delayed(FrameRows)
    return frame_partitions(frame.columns, lengths, n_results, lambda i, *where: rows(parts[i], *where))


def collect_frame(frame: Any, connection: Connection) -> pd.DataFrame:
    (whole,) = compute(connection, frame.repartition(npartitions=1).to_delayed(), may_start=False)
    return with_plain_strings(whole)


def map_frame(frame: Any, function: Callable[..., Any], shared: Any, meta: pd.Series | pd.DataFrame) -> Any:
    """A lazy collection of ``function(partition, shared)``. Each worker gets `shared` once."""
    return frame.map_partitions(function, _delayed(shared), meta=meta, enforce_metadata=False)


def compute(connection: Connection, graphs: list["Delayed"], *, may_start: bool = True) -> list[Any]:
    """All at once, since they may share much of their work. Local workers are started only if `may_start`."""
    import dask

    if (connection.given is None and not may_start) or connection.client is None:
        return list(dask.compute(*graphs, scheduler="threads"))
    backend: Any = connection.backend
    results: dict[int, Any] = {}

    def job() -> Job:
        futures = backend.compute(graphs)
        for position, future in enumerate(futures):
            yield Step(backend.follow(same, future), on_result=partial(results.__setitem__, position))

    _run(job, backend)
    return [results[position] for position in range(len(graphs))]


def run_task(backend: Backend, function: Callable[..., R], *args: Any) -> R:
    """Call a function on any worker. Its complaints about its input are raised here."""

    def job() -> Job:
        return (yield Step(backend.submit(result_or_error, function, *args), wait=True))

    return raised(_run(job, backend))


def _run_in_order(
    backend: Backend,
    call: tuple[PartitionReader, Callable[..., Any]],
    shared: tuple[Any, ...],
    work: list[tuple[Any, range, int]],
    receive: Callable[[Any], object],
) -> None:
    early: dict[int, Any] = {}
    n_received = 0

    def arrive(position: int, results: list[Any] | Exception) -> None:
        nonlocal n_received
        early[position] = results
        while n_received in early:
            list(map(receive, raised(early.pop(n_received))))
            n_received += 1

    def job() -> Job:
        context, others = backend.ship(TaskContext()), backend.ship(shared)
        futures: dict[int, Any] = {}
        # After a lost worker the job starts again, where it had got to.
        for position in [position for position in range(n_received, len(work)) if position not in early]:
            if position - n_received > 2 * backend.slots() and n_received in futures:
                yield Step(backend.follow(id, futures[n_received]), wait=True)
            futures[position] = backend.submit(apply_to_partitions, context, *call, others, *work[position])
            yield Step(
                futures[position], on_result=partial(arrive, position), on_done=partial(futures.pop, position)
            )

    backend.backlog = lambda: len(work) - n_received
    try:
        _run(job, backend)
    finally:
        backend.backlog = float


def _run(job: Callable[[], Job], backend: Backend) -> Any:
    try:
        return run_job(job, backend)
    except TaskFailed as error:
        raise ClusterError(f"A task on the table's partitions failed: {error}") from None


@task
def apply_to_partitions(
    _: TaskContext,
    reader: PartitionReader,
    function: Callable[..., R],
    shared: tuple[Any, ...],
    stretch: Stretch,
    wanted: range,
    first: int,
) -> list[R] | Exception:
    partitions = zip(reader.read(stretch, wanted), count(first))
    return result_or_error(lambda: [function(cells, index, *shared) for cells, index in partitions])


def read_partition(
    stretch: Stretch,
    wanted: range,
    index: int,
    reader: PartitionReader,
    function: Callable[..., R],
    *shared: Any,
) -> R:
    [cells] = reader.read(stretch, wanted)
    return function(cells, index, *shared)


def _delayed(value: Any) -> "Delayed":
    from dask import delayed

    return delayed(value, traverse=False)


def _can_see(location: Location) -> bool:
    return location.fs.exists(location.path) or bool(location.fs.glob(location.path))


def result_or_error(function: Callable[..., R], *args: Any) -> R | Exception:
    """A library's own error may not survive pickling. Its kind and number tell whether a failure may pass."""
    try:
        return function(*args)
    except (ValueError, ImportError) as error:
        return (ImportError if isinstance(error, ImportError) else ValueError)(str(error))
    except OSError as error:
        kind = next(k for k in type(error).__mro__ if k.__module__ == "builtins" and issubclass(k, OSError))
        if error.errno == errno.ENOSPC:
            return kind(error.errno, error.strerror or str(error))
        return kind(str(error))


def raised(result: R | Exception) -> R:
    if isinstance(result, FileNotFoundError):
        raise FileNotFoundError(
            f"The workers cannot see the table: {str(result).rstrip('.')}. Put it where they can, or have "
            "this process read it with --read-on client (read_on='client')."
        )
    if isinstance(result, Exception):
        raise result
    return result
