"""Score a saved model on labelled rows."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.table import Table
from dgse.data.values.column import spell
from dgse.model.drift import DriftMonitor, seen_in_training
from dgse.model.model import Model, load_model
from dgse.model.predictor import find_text_encoder
from dgse.runtime.decisions import cost_matrix
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.evaluation import Evaluation, summarise
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import cost_metric, find_metric
from dgse.support.messages import as_tuple, listed

ModelOrFile = Model | str | os.PathLike[str]


def evaluate_model(
    model: ModelOrFile,
    data: Any,
    *,
    metric: str | list[str] | None = None,
    against: ModelOrFile | None = None,
    costs: Any = None,
    trust: bool = False,
    text_encoder: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model on labelled rows, with intervals, and warn of columns that have drifted.

    Rows that the model was trained on are left out, and counted in ``n_seen``.

    Parameters
    ----------
    model : Model, str or path
        A model or its file.
    data : Table, DataFrame, path or URL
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
    **options
        As for `Model.read`. Groups are by default the column that had that role in training.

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
    tables, n_seen = _unseen(models, _read(models, data, options))
    classes = _classes(models, tables[0])
    tested = Tested.of(models[0], tables[0], classes)
    for caution in tested.cautions:
        warnings.warn(caution, stacklevel=2)
    if (matrix := _costs(models[0], costs, classes)) is not None:
        metrics.insert(0, cost_metric(matrix))
    old = None
    if against is not None:
        old = _held_out(models[1], _features(models[1], tables[1]), tables[1], classes)
        if not np.array_equal(old.truth, tested.held_out.truth):
            raise ValueError("The two models read different labels here, so they cannot be compared.")
        old = old if (own := _costs(models[1], costs, classes)) is None else old.with_costs(own)
    bootstrap = Bootstrap(tested.held_out.units)
    n_groups = None if tested.held_out.groups is None else bootstrap.n_units
    found = summarise(tested.held_out, bootstrap, metrics, n_groups=n_groups, against=old)
    return replace(found, drift=tested.drift, n_seen=n_seen)


@dataclass(frozen=True, eq=False)
class Tested:
    """All that scoring needs of a test table. It has no features, so it can come back from a worker."""

    held_out: HeldOut
    drift: dict[str, str] | None
    cautions: list[str]

    @classmethod
    def of(cls, model: Model, table: Table, classes: list[str] | None = None) -> Self:
        features, drift = _features(model, table), None
        cautions: list[str] = []
        held_out = _held_out(model, features, table, classes or _classes([model], table))
        groups = None if table.groups is None else pd.factorize(table.groups)[0]
        if model._profile is not None:
            monitor = DriftMonitor(model._profile, model.required_features)
            monitor.add(features)
            n_groups = None if groups is None else int(groups.max()) + 1
            drift = monitor.drift(n_groups)
            cautions += filter(None, [monitor.message(n_groups)])
        sizes = pd.Series(held_out.class_sizes(), held_out.classes).drop(_spelt(model.classes))
        if len(new := sizes[sizes > 0]):
            cautions.append(
                f"The model never learnt {listed(new.index)}, so it is wrong on those rows ({new.sum():,})."
            )
        if groups is not None and not groups.any():
            groups = None
            cautions.append("These rows are all of one group, so the intervals hold for that group alone.")
        return cls(replace(held_out, groups=groups), drift, cautions)


def answers_of(model: Model, table: Table) -> HeldOut:
    """Predict rows that already have the training table's columns and types, without any check."""
    return _held_out(model, table.X.rename(columns=str), table, _classes([model], table))


def _read(models: list[Model], data: Any, options: dict[str, Any]) -> list[Table]:
    """Each model reads the rows as it read its training rows."""
    if isinstance(data, Table):
        return [data] * len(models)
    first = models[0].read(data, **options)
    options = {"target": first.target} | options
    try:
        others = [model.read(data, **options) for model in models[1:]]
    except ValueError as error:
        raise ValueError(f"For the model to compare against: {error}") from None
    if any(len(other.y) != len(first.y) for other in others):
        raise ValueError("The two models read different numbers of rows here, so they cannot be compared.")
    groups = next((table.groups for table in (first, *others) if table.groups is not None), None)
    return [first if groups is first.groups else first.updated(groups=groups), *others]


def _unseen(models: list[Model], tables: list[Table]) -> tuple[list[Table], int]:
    """The rows that no model was trained on, and how many others there were."""
    is_seen = np.zeros(len(tables[0].y), dtype=bool)
    for model, table in zip(models, tables, strict=True):
        if model._profile is not None:
            with warnings.catch_warnings(action="ignore"):  # scoring the rows gives them
                features = _features(model, table)
            is_seen |= seen_in_training(model._profile, features, table.y, model.required_features)
    if is_seen.all():
        whose = "The model was" if len(models) == 1 else "One model or the other was"
        raise ValueError(
            f"{whose} trained on all {len(is_seen):,} of these rows, so a score on them would say nothing of "
            "new ones. Give rows that were not in training, or cross-validate with `dgse choose`."
        )
    if not is_seen.any():
        return tables, 0
    return [table.take(np.flatnonzero(~is_seen)) for table in tables], int(is_seen.sum())


def _features(model: Model, table: Table) -> pd.DataFrame:
    return model._features_of(table.X.rename(columns=str), {})


def _spelt(labels: Iterable[object]) -> list[str]:
    return [spell(label) for label in labels]


def _classes(models: list[Model], table: Table) -> list[str]:
    """The first model's, in their order, and then any others."""
    known = [label for model in models for label in (*model._schema.class_order, *_spelt(model.classes))]
    return list(dict.fromkeys([*known, *_spelt(table.classes)]))


def _held_out(model: Model, features: pd.DataFrame, table: Table, classes: list[str]) -> HeldOut:
    """A class that is new to the model gets no probability."""

    def positions(labels: np.ndarray) -> np.ndarray:
        codes, uniques = pd.factorize(np.ravel(labels))
        return pd.Index(classes).get_indexer(_spelt(uniques))[codes]

    predicted, probabilities = model._answer(features)
    widened = np.zeros((len(table.y), len(classes)))
    widened[:, positions(model.classes)] = probabilities
    return HeldOut(classes, np.arange(len(table.y)), positions(table.y), positions(predicted), widened)


def _costs(model: Model, given: Any, classes: list[str]) -> np.ndarray | None:
    """By these classes. Where one is new to the model, the mistake costs as much as the dearest."""
    known = _spelt(model.classes)
    own = model.costs if given is None else cost_matrix(given, known)
    if own is None:
        return None
    costs, positions = np.full((len(classes),) * 2, own.max()), pd.Index(classes).get_indexer(known)
    costs[np.ix_(positions, positions)] = own
    return costs
