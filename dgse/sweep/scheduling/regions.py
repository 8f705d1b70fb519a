"""The job that trains members by region on every row of a large table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from dgse.data.ref import TableRef
from dgse.engine.context import TaskContext
from dgse.engine.runner import Job, Step
from dgse.engine.session import Session
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.auto.panel import names_regions
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.splits import Split
from dgse.sweep.work.members import Batch
from dgse.sweep.work.regions import RegionStage, region_stage, route_partition, train_bucket


def learns_by_partition(method: Method) -> bool:
    """Whether it can learn from every row of a table without holding them."""
    classifier = method.classifier
    can_select = method.selector is None or hasattr(method.selector, "get_support")
    return isinstance(classifier, SubclassAutoClassifier) and names_regions(classifier.experts) and can_select


@dataclass(frozen=True)
class LargeTraining:
    """The rows of a large table that one model may learn from."""

    session: Session
    table: TableRef
    split: Split | None = None

    def train_regions(self, workload: Any, started: Any, on_trained: Callable[[int], None]) -> Job:
        """Return futures of the members, in batches and in order."""
        from dgse.engine.shuffle import shuffle

        backend: Any = self.session.backend
        stage: RegionStage = yield Step(backend.follow(region_stage, workload, started), wait=True)
        whole, held_out = self.table.whole, stage.held_out_rows
        assert whole
        if self.split is not None:
            whole = whole.without(self.table, self.split.test, is_test=True)
            held_out = self.split.train()[held_out]
        self.session.say(
            f"Sending {self.table.n_all_rows:,} rows to {len(stage.regions):,} members by region."
        )
        reading = self.session.reading(whole.partitions)
        whole = whole.without(self.table, held_out, is_test=False)
        shared = map(backend.ship, (TaskContext(), stage, whole))
        graphs = shuffle(reading, route_partition, train_bucket, stage.n_buckets, *shared)
        pending = dict(enumerate(backend.compute(graphs)))
        batches: dict[int, Any] = {}

        def receive(bucket: int, batch: Batch) -> None:
            # Shipped back, so that a worker's death costs none of the members that it has finished.
            batches[bucket] = backend.ship(batch)
            del pending[bucket]
            on_trained(len(list(batch)))

        for bucket in range(stage.n_buckets):
            yield Step(backend.follow(_same, pending[bucket]), on_result=partial(receive, bucket))
        yield None
        return [batches[bucket] for bucket in range(stage.n_buckets)]


def _same(batch: Batch) -> Batch:
    return batch
