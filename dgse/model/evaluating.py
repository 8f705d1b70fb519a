"""Score a saved model on labelled rows."""

import os
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgse.data import partitions
from dgse.data.frames import is_dask_frame
from dgse.data.labelled import LabelledReader
from dgse.data.new_rows import RowReader
from dgse.data.new_rows.matching import Matched, Needs, matching
from dgse.data.new_rows.partitioned import match_partitions
from dgse.data.partitions import Partitions
from dgse.data.table import Table
from dgse.engine.partitions import PartitionRunner, collect_frame, split_frame
from dgse.engine.session import Session
from dgse.model.evaluating_partitions import PartitionTest
from dgse.model.model import Model, load_model
from dgse.model.predictor import find_text_encoder
from dgse.model.seen import TrainingRecord
from dgse.model.tested import (
    Tested,
    alike,
    all_classes,
    check_same_truth,
    costs_of,
    features_of,
    held_out_of,
    nothing_to_score,
    spelt,
)
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.evaluation import USUAL_METRICS, Evaluation, summarise
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS, Metric, cost_metric, find_metric
from dgse.support.messages import as_tuple, listed

ModelOrFile = Model | str | os.PathLike[str]
_ROLES = "target", "groups", "skip_unlabelled"


def evaluate_model(
    model: ModelOrFile,
    data: Any,
    *,
    metric: str | list[str] | None = None,
    against: ModelOrFile | None = None,
    costs: Any = None,
    trust: bool = False,
    text_encoder: str | os.PathLike[str] | None = None,
    client: Any = None,
    workers: int | None = None,
    read_on: str | None = None,
    wait: float = 60,
    **options: Any,
) -> Evaluation:
    """Score a model on labelled rows, with intervals, and warn of columns that have drifted.

    Rows that the model was trained on, and other rows of their groups, are left out and counted in
    ``n_seen``. A large table is scored a partition at a time. Its intervals, and scores that rank or bin the
    rows, then come from a random sample of at most 500,000 rows.

    Parameters
    ----------
    model : Model, str or path
        A model or its file.
    data : Table, DataFrame, Dask DataFrame, path or URL
        The model's `required_features`, and the labels.
    metric : str or list of str, optional
        Scores to put before accuracy, balanced accuracy, macro F1 and log loss. docs/models.md lists them.
    against : Model, str or path, optional
        An older model to compare with, on the rows that neither was trained on.
    costs : path, DataFrame or dict, optional
        What each mistake costs, as for `Model.predict`; by default the model's own, if it has any. The model
        then gives the answers of least expected cost, and their mean cost is the first score.
    trust, text_encoder
        As for `load_model`.
    client, workers, read_on, wait
        Where a large table is scored, as in `dgse.sweep.sweep_ensembles`.
    **options
        As for `Model.read`. Groups are by default the column that had that role in training. With
        ``groups=False``, new rows of known groups are scored too.

    Returns
    -------
    Evaluation

    Raises
    ------
    ValueError
        If every row was trained on.

    Warns
    -----
    UserWarning
        If columns have drifted, or a class is new to the model.

    Notes
    -----
    A model recognises its training rows by a Bloom filter of at most 4 MB. Where new rows can equal training
    rows by chance, leaving those out would bias the score, so that is done only if clearly more match than
    the training rows' own repeats predict. Past a million training rows the filter also matches some new rows
    at random, which costs rows but adds no bias. Groups are recognised by their names. Of a large
    training table only the sample is recorded, so rows that overlap it are refused. A file of format 2
    recognises only its whole training table, and one of format 1 nothing.

    `metric` takes the scores of `choose_model`, and "f1_micro", "precision_micro" and "recall_micro".

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import evaluate_model, fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris.take(slice(0, None, 2)), "nb")
    >>> scores = evaluate_model(model, iris.take(slice(1, None, 2))).scores
    >>> scores.loc["accuracy", ["score", "low", "high"]].astype(float).round(2).tolist()
    [0.96, 0.89, 0.99]
    """
    metrics = [find_metric(name) for name in as_tuple(metric)]
    if isinstance(data, Table) and options:
        raise ValueError(f"The options {listed(options)} do not apply to a Table, which is already read.")
    given = [model] if against is None else [model, against]
    models = [each if isinstance(each, Model) else load_model(each, trust=trust) for each in given]
    if text_encoder is not None:
        find_text_encoder(models, text_encoder)
    with Session(client, workers, wait, read_on) as session:
        if found := _in_partitions(session, models, data, options):
            return _evaluate_partitions(*found, models, metrics, costs)
        data = collect_frame(data, session.connection) if is_dask_frame(data) else data
    tables, n_seen = _unseen(models, _read(models, data, options))
    classes = all_classes(models, tables[0].classes)
    tested, old = Tested.of(models[0], tables[0], classes), None
    if against is not None:
        old = held_out_of(models[1], features_of(models[1], tables[1]), tables[1], classes)
        check_same_truth(tested.held_out, old)
        old = old if (own := costs_of(models[1], costs, classes)) is None else old.with_costs(own)
    return _summarised(tested, old, _wanted(metrics, costs_of(models[0], costs, classes)), n_seen)


def _wanted(metrics: list[Metric], costs: np.ndarray | None) -> list[Metric]:
    return metrics if costs is None else [cost_metric(costs), *metrics]


def _summarised(tested: Tested, old: HeldOut | None, metrics: list[Metric], n_seen: int) -> Evaluation:
    for caution in tested.cautions:
        warnings.warn(caution, stacklevel=3)
    bootstrap = Bootstrap(tested.held_out.units)
    n_groups = None if tested.held_out.groups is None else bootstrap.n_units
    found = summarise(tested.held_out, bootstrap, metrics, n_groups=n_groups, against=old)
    return replace(found, drift=tested.drift, n_seen=n_seen)


def _read(models: list[Model], data: Any, options: dict[str, Any]) -> list[Table]:
    """Each model reads the rows as it read its training rows."""
    if isinstance(data, Table):
        return [data] * len(models)
    first = models[0].read(data, **options)
    try:
        others = [model.read(data, **{"target": first.target} | options) for model in models[1:]]
    except ValueError as error:
        raise ValueError(f"For the model to compare against: {error}") from None
    return alike([first, *others])


def _unseen(models: list[Model], tables: list[Table]) -> tuple[list[Table], int]:
    """The rows that no model was trained on, nor on their groups; and how many others there were."""
    is_trained, is_known = np.zeros((2, len(tables[0].y)), dtype=bool)
    for model, table in zip(models, tables, strict=True):
        record = TrainingRecord.of(model)
        with warnings.catch_warnings(action="ignore"):  # scoring the rows gives them
            is_trained |= record.among(features_of(model, table), table.y)
        is_known |= record.of_known_groups(table)
    if (is_seen := is_trained | is_known).all():
        raise nothing_to_score(len(models), len(is_seen), for_groups=not is_trained.all())
    return [table.take(~is_seen) for table in tables] if is_seen.any() else tables, int(is_seen.sum())


def _in_partitions(
    session: Session, models: list[Model], data: Any, options: dict[str, Any]
) -> tuple[PartitionRunner, list[LabelledReader]] | None:
    """None for a table that this process can read whole."""
    if not is_dask_frame(data) and not isinstance(data, str | os.PathLike):
        return None
    roles = {name: options[name] for name in _ROLES if name in options}
    formats = {name: value for name, value in options.items() if name not in _ROLES}
    # What only the workers can read goes by partitions, however small it is.
    is_remote = not is_dask_frame(data) and session.reads_on_workers(data)
    readers, as_written = list[LabelledReader](), set[int]()
    for model in models:
        order = model._schema.class_order or spelt(model.classes)
        reader = RowReader(replace(model._schema, class_order=order))
        found = _match(session, data, reader.needs, formats, len(order), is_remote=is_remote)
        if found is None or not (is_remote or found[0].is_too_large_to_hold):
            return None
        parts, matched = found
        readers.append(LabelledReader.of(reader, matched, **roles))
        roles.setdefault("target", matched.names[readers[0].target])
        as_written |= parts.reader.as_written
    return session.reading(parts.reading(as_written)), readers


def _match(
    session: Session, data: Any, needs: Needs, formats: dict[str, Any], n_classes: int, *, is_remote: bool
) -> tuple[Partitions, Matched] | None:
    if not is_dask_frame(data):
        least_cells = 0 if is_remote else partitions.LARGE_CELLS
        return session.look_at(data, match_partitions, needs, formats | {"n_results": n_classes}, least_cells)
    with matching(pd.DataFrame(columns=data.columns), needs, formats, in_batches=True) as matched:
        parts = split_frame(data, session.connection, n_classes)
    return parts, replace(matched, opened=parts.header)


def _evaluate_partitions(
    runner: PartitionRunner,
    readers: list[LabelledReader],
    models: list[Model],
    metrics: list[Metric],
    costs: Any,
) -> Evaluation:
    test = PartitionTest.begin(runner, models, readers)
    matrices = [costs_of(model, costs, test.classes) for model in models]
    metrics = [*_wanted(metrics, matrices[0]), *map(METRICS.__getitem__, USUAL_METRICS)]
    scored = test.run(runner, matrices, metrics)
    sizes = scored.totals[0].confusion.sum(axis=1)
    tested = Tested.judged(models[0], scored.sample(0), scored.monitor, sizes)
    old = scored.sample(1) if models[1:] else None
    return scored.completing(_summarised(tested, old, metrics, int(test.starts[-1] - sizes.sum())), metrics)
