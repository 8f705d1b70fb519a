"""Predict a table batch by batch, here or on the workers, and write what was asked for each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dgse.data import partitions
from dgse.data.formats.base import Cells
from dgse.data.new_rows import TypedBatch
from dgse.data.new_rows.checks import Screening, warn
from dgse.data.new_rows.converting import Converter
from dgse.data.new_rows.matching import Matched
from dgse.data.new_rows.partitioned import PartitionRows, match_partitions
from dgse.model.drift import DriftMonitor
from dgse.model.model import Model
from dgse.model.parts_folder import Drafts, replacing_parts
from dgse.model.predictions import Columns, parquet_writer, tabulate, with_ids, writing_predictions

if TYPE_CHECKING:
    from dgse.engine.session import Session


@dataclass(frozen=True)
class Question:
    """What to give for each row, beside its label."""

    top: int | None = None
    precision: float | None = None
    coverage: float | None = None
    costs: Any = None
    explain: int | None = None

    def put_to(self, model: Model) -> Callable[[TypedBatch], Columns]:
        """What cannot be had is refused here. The model runs once on a row, unless to explain it."""
        costs = model._cost_matrix(self.costs)
        decide = model._deciding(self.precision, costs)
        list_classes = None if self.coverage is None else model._listing(self.coverage)
        n_reasons = min(self.explain or 0, model._most_reasons())

        def answer(batch: TypedBatch) -> Columns:
            answers = model._run(batch)
            columns = tabulate(decide(answers), answers[1], model.classes, self.top)
            if list_classes:
                columns["prediction_set"] = np.fromiter(list_classes(answers), object, batch.n_rows)
            if n_reasons:
                columns |= _reason_columns(list(model._reasons(batch, answers, n_reasons, costs)), n_reasons)
            return columns

        return answer


@dataclass
class PredictionSummary:
    monitor: DriftMonitor | None
    n_rows: int = 0
    n_answered: int = 0
    notes: Sequence[str] = ()  # on how the table was read

    @classmethod
    def of(cls, model: Model) -> "PredictionSummary":
        return cls(DriftMonitor.of(model))

    @property
    def drift(self) -> str | None:
        return self.monitor.message() if self.monitor else None

    def answering(self, model: Model, question: Question, batches: Iterable[TypedBatch]) -> Iterator[Columns]:
        """Each batch's columns, with its ids first."""
        answer = question.put_to(model)
        for batch in batches:
            columns = answer(batch)
            if self.monitor:
                self.monitor.add(dict(zip(model.features, batch.columns, strict=True)))
            self.n_rows += batch.n_rows
            labels = columns["prediction"].tolist() if question.precision else []
            self.n_answered += batch.n_rows - labels.count(None)
            yield with_ids(columns, batch.ids)

    def absorb(self, other: "PredictionSummary") -> None:
        self.n_rows, self.n_answered = self.n_rows + other.n_rows, self.n_answered + other.n_answered
        if self.monitor and other.monitor:
            self.monitor.absorb(other.monitor)


def is_large(model: Model, data: str, options: dict[str, Any]) -> bool:
    found = match_partitions(data, model._reader.needs, options, partitions.LARGE_CELLS)
    return found is not None and found[0].is_large


def predict_here(
    model: Model, data: str, out: str | PathLike[str], question: Question, *, to_folder: bool, **options: Any
) -> PredictionSummary:
    """`options` are the reader's."""
    summary, rows = PredictionSummary.of(model), model._reader.read(data, **options)
    batches = summary.answering(model, question, rows)
    if to_folder:
        with replacing_parts(str(out)) as (drafts, written):
            written.append(_as_draft(drafts, batches))
    else:
        with writing_predictions(out) as write:
            for columns in batches:
                write(columns)
    return replace(summary, notes=rows.notes)


class _Predicted(NamedTuple):
    """Of one partition."""

    output: Any
    summary: PredictionSummary
    converter: Converter
    screening: Screening
    skipped: list[str]


def predict_on_workers(
    session: "Session",
    model: Model,
    data: str,
    out: str,
    question: Question,
    *,
    to_folder: bool,
    ids: Sequence[str | int] = (),
    allow_drift: bool = False,
    **options: Any,
) -> PredictionSummary:
    """A task for each partition. The workers write a folder's parts themselves, if they can see it."""
    reader, question = model._reader, replace(question, costs=model._cost_matrix(question.costs))
    question.put_to(model)
    found = session.look_at(data, match_partitions, reader.needs, options | {"n_results": len(model.classes)})
    if found is None or not len(found[0]):
        return predict_here(
            model, data, out, question, to_folder=to_folder, ids=ids, allow_drift=allow_drift, **options
        )
    parts, matched = found
    columns = matched.id_columns(ids)
    if not parts.is_large:
        session.do_without_processes()
    runner = session.reading(parts.reading({*parts.reader.as_written, *columns.values()}))
    summary, skipped = PredictionSummary.of(model), list[str]()
    converter, screening = (
        Converter(reader.needs, matched.request, list),
        Screening(reader.needs, reader.vocabularies),
    )

    def run(
        finish: Callable[[Iterator[Columns]], Any], take: Callable[[Any], object], *, singly: bool
    ) -> None:
        def receive(done: _Predicted) -> None:
            take(done.output)
            summary.absorb(done.summary)
            converter.absorb(done.converter)
            screening.absorb(done.screening)
            skipped.extend(done.skipped)

        shared = model, question, matched, columns, len(parts) - 1, finish
        runner.each(_predict_partition, *shared, receive=receive, singly=singly)
        if not allow_drift:
            converter.check_percentages()
        screening.conclude(allow_drift=allow_drift)

    if not to_folder:
        with writing_predictions(out) as write:
            run(list, lambda batches: list(map(write, batches)), singly=True)
    else:
        with replacing_parts(out) as (drafts, written):
            if runner.can_see(drafts.marker):
                run(partial(_as_draft, drafts), written.append, singly=False)
            else:
                run(list, lambda batches: written.append(_as_draft(drafts, batches)), singly=True)
    if skipped:
        warn(f"{matched.location}: {' and '.join(list(dict.fromkeys(skipped))[:3])}, as in training.")
    return replace(summary, notes=(*matched.opened.notes, *converter.notes))


def _predict_partition(
    cells: Cells,
    index: int,
    model: Model,
    question: Question,
    matched: Matched,
    ids: dict[str, int],
    last: int,
    finish: Callable[[Iterator[Columns]], Any],
) -> _Predicted:
    summary, rows = (
        PredictionSummary.of(model),
        PartitionRows(model._reader, matched, ids, cells, index == last),
    )
    try:
        output = finish(summary.answering(model, question, rows))
    except ValueError as error:
        raise ValueError(f"{matched.location}: {error}") from None
    # A copy has only what the converter found, and so lets go of the rows.
    return _Predicted(output, summary, copy(rows.converter), rows.screening, rows.skipped)


def _as_draft(drafts: Drafts, batches: Iterable[Columns]) -> str:
    with drafts.folder.fs.open(path := drafts.new_path(), "wb") as stream, parquet_writer(stream) as write:
        for columns in batches:
            write(columns)
    return path


def _reason_columns(reasons: list[dict[str, float]], top: int) -> dict[str, np.ndarray]:
    """A row that has fewer reasons gets blank names, of weight 0."""
    names, weights = np.full((top, len(reasons)), None), np.zeros((top, len(reasons)))
    for row, found in enumerate(reasons):
        names[: len(found), row], weights[: len(found), row] = list(found), list(found.values())
    columns: dict[str, np.ndarray] = {}
    for rank in range(top):
        columns |= {f"reason_{rank + 1}": names[rank], f"reason_{rank + 1}_weight": weights[rank]}
    return columns
