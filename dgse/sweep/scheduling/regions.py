"""The job that trains members by region on every row of a large table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from dgse.data.ref import TableRef
from dgse.engine.context import TaskContext
from dgse.engine.errors import TaskFailed
from dgse.engine.runner import Job, Step, same
from dgse.engine.session import Session
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.auto.panel import names_regions
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.splits import Split
from dgse.sweep.work.members import Batch
from dgse.sweep.work.regions import region_stage, route_partition, train_bucket
from dgse.sweep.work.starting import Started
from dgse.sweep.work.tasks import finish_stage


def learns_by_partition(method: Method) -> bool:
    """Whether it can learn from every row of a table without holding them."""
    classifier = method.classifier
    can_select = method.selector is None or hasattr(method.selector, "get_support")
    return isinstance(classifier, SubclassAutoClassifier) and names_regions(classifier.experts) and can_select


@dataclass(frozen=True)
class LargeTraining:
    """The rows of a large table that one model may learn from."""

    session: Session
    context: TaskContext  # for a sweep's cell, its workload
    table: TableRef
    split: Split | None = None

    def finish(self, started: Started, on_trained: Callable[[int], None]) -> Job:
        """Train the members on the workers. The model is put together here, since it would crowd a worker."""
        from dgse.engine.shuffle import shuffle

        backend: Any = self.session.backend
        stage, whole = region_stage(self.context, started), self.table.whole
        assert whole
        held_out = stage.held_out_rows
        if self.split is not None:
            whole = whole.without(self.table, self.split.test, is_test=True)
            held_out = self.split.train()[held_out]
        n_rows, n_members = self.table.n_all_rows, len(stage.regions)
        self.session.say(f"Sending {n_rows:,} rows to {n_members:,} members by region.")
        reading = self.session.reading(whole.partitions)
        whole = whole.without(self.table, held_out, is_test=False)
        shared = map(backend.ship, (TaskContext(), stage, whole))
        graphs = shuffle(reading, route_partition, train_bucket, stage.n_buckets, *shared)
        pending, batches = dict(enumerate(backend.compute(graphs))), dict[int, Batch]()

        def receive(bucket: int, batch: Batch) -> None:
            batches[bucket] = batch
            del pending[bucket]  # so that it is not trained again if its worker dies
            on_trained(int((stage.buckets == bucket).sum()))

        for bucket in range(stage.n_buckets):
            yield Step(backend.follow(same, pending[bucket]), on_result=partial(receive, bucket))
        yield None
        try:
            return finish_stage(self.context, started, None, *(batches[key] for key in sorted(batches)))
        except TaskFailed as error:
            return error
