"""Train and test on rows of the table, whether this process holds it or only the workers do."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dgse.data import Table
from dgse.data.schema import Schema
from dgse.engine.connection import Connection
from dgse.engine.context import TaskContext, task
from dgse.engine.errors import TaskFailed
from dgse.engine.runner import Job, Step, run_job
from dgse.model.choosing.shortlist import Candidate
from dgse.model.choosing.survey import Survey, survey_table, survey_without_features
from dgse.model.evaluating import Tested
from dgse.model.fitting import fit_model
from dgse.model.model import Model
from dgse.sweep.scheduling.jobs import ask_a_worker
from dgse.sweep.spec.holdout import Holdout
from dgse.sweep.spec.sources import Source, part_of

SELECTOR = "pam_discriminant"


@dataclass(frozen=True, repr=False)  # it may hold credentials, which Dask would log
class UnreadTest:
    holdout: Holdout
    schema: Schema
    read_options: dict[str, Any]

    def open(self) -> Table:
        return self.holdout.read_test(self.schema, self.read_options)


@dataclass(repr=False)
class Workshop:
    connection: Connection
    whole: Table | Source  # a Source only if the workers read it
    survey: Survey
    holdout: Holdout | None
    read_options: dict[str, Any]
    seed: int

    @classmethod
    def open(
        cls,
        connection: Connection,
        source: Table | Source,
        holdout: Holdout | None,
        group_copies: bool,
        seed: int,
    ) -> "Workshop":
        whole: Table | Source
        if isinstance(source, Source) and source.is_for_workers:
            survey = ask_a_worker(connection.backend, survey_without_features, source, holdout, group_copies)
            whole = replace(source, aside=holdout and holdout.column, chosen_from=survey.fingerprint)
        else:
            survey, whole = survey_table(source, holdout, group_copies)
        return cls(connection, whole, survey, holdout, getattr(source, "read_options", {}), seed)

    @property
    def cluster(self) -> dict[str, Any]:
        """The arguments that make a sweep or a fit use the same workers."""
        client = self.connection.client
        return {"wait": self.connection.wait} | ({"workers": 0} if client is None else {"client": client})

    @property
    def has_test_rows(self) -> bool:
        return self.holdout is not None and not self.survey.n_marked_folds

    def training_rows(
        self, among: np.ndarray | None = None, columns: list[str] | None = None
    ) -> Table | Source:
        """All of them, or those at some positions `among` them."""
        train = self.survey.train
        return self._rows(train if among is None else among if train is None else train[among], columns)

    def test_rows(self) -> Any:
        assert self.holdout is not None
        if self.holdout.test is None:
            return self._rows(self.survey.test)
        unread = UnreadTest(self.holdout, self.survey.schema, self.read_options)
        return unread.open() if isinstance(self.whole, Table) else unread

    def fit(self, candidate: Candidate, rows: Any, *, progress: bool = False) -> Model:
        selection: dict[str, Any] = {} if candidate.k is None else {"k": candidate.k, "selector": SELECTOR}
        model = fit_model(
            rows, candidate.recipe, random_state=self.seed, progress=progress, **selection, **self.cluster
        )
        model.method = candidate.method
        return model

    def test(self, model: Model, rows: Any) -> Tested:
        return self.map(_test, (model, rows), [None])[0]

    def map(self, function: Callable[..., Any], shared: tuple[Any, ...], items: Iterable[Any]) -> list[Any]:
        """Run ``function(*shared, item)`` as a task for each item. Rows in `shared` are read only once."""
        backend, items = self.connection.backend, list(items)
        results: dict[int, Any] = {}

        def job() -> Job:
            context = backend.ship(TaskContext())
            opened = backend.submit(open_rows, context, backend.ship(shared))
            for position, item in enumerate(items):
                future = backend.submit(apply_to_rows, context, function, opened, item)
                yield Step(future, on_result=partial(results.__setitem__, position))

        backend.backlog = lambda: len(items) - len(results)
        try:
            run_job(job, backend)
        except TaskFailed as error:
            raise ValueError(f"A task failed: {error}") from None
        finally:
            backend.backlog = float
        return [results[position] for position in range(len(items))]

    def _rows(self, rows: np.ndarray | None, columns: list[str] | None = None) -> Table | Source:
        if isinstance(self.whole, Table):
            return part_of(self.whole, rows, columns)
        return replace(self.whole, rows=rows, columns=columns)


@task
def open_rows(_: TaskContext, shared: tuple[Any, ...]) -> list[Any]:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the survey has given them
        return [value.open() if isinstance(value, Source | UnreadTest) else value for value in shared]


@task
def apply_to_rows(_: TaskContext, function: Callable[..., Any], opened: list[Any], item: Any) -> Any:
    return function(*opened, item)


def _test(model: Model, table: Table, _: None) -> Tested:
    return Tested.of(model, table)
