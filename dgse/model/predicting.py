"""Predict a file batch by batch, and write what was asked for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from dgse.model.drift import DriftMonitor
from dgse.model.model import Model
from dgse.model.predictions import tabulate, writing_predictions


@dataclass(frozen=True)
class PredictionSummary:
    n_rows: int
    n_answered: int
    notes: Sequence[str]  # on how the file was read
    drift: str | None


def predict_file(
    model: Model,
    data: str,
    out: str | PathLike[str],
    *,
    top: int | None = None,
    precision: float | None = None,
    coverage: float | None = None,
    costs: Any = None,
    explain: int | None = None,
    **options: Any,
) -> PredictionSummary:
    """`options` are the reader's. The model runs once on each row, unless that is to be explained."""
    costs = model._cost_matrix(costs)
    decide = model._deciding(precision, costs)
    list_classes = None if coverage is None else model._listing(coverage)
    monitor = None if model._profile is None else DriftMonitor(model._profile, model.required_features)
    rows, n_rows, n_answered = model._reader.read(data, **options), 0, 0
    with writing_predictions(out) as write:
        for batch in rows:
            answers = model._run(batch)
            labels = decide(answers)
            columns = tabulate(labels, answers[1], model.classes, top)
            if list_classes:
                columns["prediction_set"] = np.fromiter(list_classes(answers), object, batch.n_rows)
            if explain:
                explain = min(explain, model._most_reasons())
                columns |= _reason_columns(list(model._reasons(batch, answers, explain, costs)), explain)
            write(columns, batch.ids)
            if monitor:
                monitor.add(dict(zip(model.features, batch.columns, strict=True)))
            n_rows += batch.n_rows
            n_answered += sum(label is not None for label in labels) if precision else batch.n_rows
    return PredictionSummary(n_rows, n_answered, rows.notes, monitor.message() if monitor else None)


def _reason_columns(reasons: list[dict[str, float]], top: int) -> dict[str, np.ndarray]:
    """A row that has fewer reasons gets blank names, of weight 0."""
    names, weights = np.full((top, len(reasons)), None), np.zeros((top, len(reasons)))
    for row, found in enumerate(reasons):
        names[: len(found), row], weights[: len(found), row] = list(found), list(found.values())
    columns: dict[str, np.ndarray] = {}
    for rank in range(top):
        columns |= {f"reason_{rank + 1}": names[rank], f"reason_{rank + 1}_weight": weights[rank]}
    return columns
