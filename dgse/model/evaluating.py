"""Score a saved model on labelled rows."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.table import Table
from dgse.data.values.column import spell
from dgse.model.drift import find_drift, is_training_table
from dgse.model.model import Model, load_model
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.evaluation import Evaluation, summarise
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import find_metric
from dgse.support.messages import as_tuple, listed

DRIFTS_LISTED = 5


def evaluate_model(
    model: Model | str | os.PathLike[str], data: Any, *, metric: Any = None, **options: Any
) -> Evaluation:
    """Score a model on labelled rows, with intervals, and warn of columns that have drifted.

    Parameters
    ----------
    model : Model, str or path
        A model or its file. Loading one can run code: use only files that you trust.
    data : Table, DataFrame, path or URL
        Rows that the model was not trained on: its `required_features`, and the labels.
    metric : str or list of str, optional
        Scores to put before accuracy, balanced accuracy, macro F1 and log loss. docs/choose.md lists them.
    **options
        As for `Model.read`. Groups are by default the column that had that role in training.

    Returns
    -------
    Evaluation

    Warns
    -----
    UserWarning
        If columns have drifted, if a class is new to the model, or if these are its training rows.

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
    metrics = [find_metric(name).name for name in as_tuple(metric)]
    model = model if isinstance(model, Model) else load_model(model)
    if isinstance(data, Table) and options:
        raise ValueError(f"The options {listed(options)} do not apply to a Table, which is already read.")
    tested = Tested.of(model, data if isinstance(data, Table) else model.read(data, **options))
    for caution in tested.cautions:
        warnings.warn(caution, stacklevel=2)
    return tested.evaluation(metrics, seed=0)


@dataclass(frozen=True, eq=False)
class Tested:
    """All that scoring needs of a test table. It has no features, so it can come back from a worker."""

    held_out: HeldOut
    groups: np.ndarray | None
    drift: dict[str, str] | None
    cautions: list[str]

    @classmethod
    def of(cls, model: Model, table: Table) -> Self:
        features = model._features_of(table.X.rename(columns=str), {})
        held_out = answers_of(model, features, table)
        profile, drift, cautions = model._profile, None, []
        if profile is not None:
            drift = find_drift(profile, features, table.groups, model.required_features)
            if is_training_table(profile, features, model.required_features):
                cautions.append("These seem to be the model's training rows. New rows would score lower.")
        if drift:
            shown = "; ".join(f"in {name!r}, {how}" for name, how in list(drift.items())[:DRIFTS_LISTED])
            more = f"; and {len(drift) - DRIFTS_LISTED} more" * (len(drift) > DRIFTS_LISTED)
            columns = "1 column has" if len(drift) == 1 else f"{len(drift)} columns have"
            cautions.append(f"{columns} drifted since training: {shown}{more}.")
        known = {spell(label) for label in model.classes}
        if new := [name for name in held_out.classes if name not in known]:
            n_rows = held_out.confusion().loc[new].to_numpy().sum()
            cautions.append(
                f"The model never learnt {listed(new)}, so it is wrong on those rows ({n_rows:,})."
            )
        groups = None if table.groups is None else pd.factorize(table.groups)[0]
        if groups is not None and not groups.any():
            groups = None
            cautions.append("These rows are all of one group, so the intervals hold for that group alone.")
        return cls(held_out, groups, drift, cautions)

    def evaluation(self, metrics: list[str], seed: int, units: np.ndarray | None = None) -> Evaluation:
        if self.groups is not None or units is None:
            units = self.held_out.rows if self.groups is None else self.groups
        n_groups = None if self.groups is None else int(self.groups.max()) + 1
        found = summarise(self.held_out, Bootstrap(units, seed), metrics, n_groups=n_groups)
        return replace(found, drift=self.drift)


def answers_of(model: Model, features: pd.DataFrame, table: Table) -> HeldOut:
    """Predict a table's rows from these features. A class that is new to the model gets no probability."""
    predicted, probabilities = model._answer(features)
    known, present = ([spell(label) for label in labels] for labels in (model.classes, table.classes))
    classes = pd.Index([*model._schema.class_order, *known, *present]).unique()

    def positions(labels: np.ndarray) -> np.ndarray:
        codes, uniques = pd.factorize(np.ravel(labels))
        return classes.get_indexer([spell(label) for label in uniques])[codes]

    widened = np.zeros((len(table.y), len(classes)))
    widened[:, classes.get_indexer(known)] = probabilities
    return HeldOut(list(classes), np.arange(len(table.y)), positions(table.y), positions(predicted), widened)
