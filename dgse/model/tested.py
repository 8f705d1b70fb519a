"""Predict a table of test rows, and say which of them must not count."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.data.table import Table
from dgse.data.values.column import spell
from dgse.model.drift import DriftMonitor
from dgse.model.model import Model
from dgse.runtime.decisions import cost_matrix
from dgse.scores.held_out import HeldOut
from dgse.support.messages import listed, option


@dataclass(frozen=True, eq=False)
class Tested:
    """All that scoring needs of a test table. It has no features, so it can come back from a worker."""

    held_out: HeldOut
    drift: dict[str, str] | None
    cautions: list[str]

    @classmethod
    def of(cls, model: Model, table: Table, classes: list[str] | None = None) -> Self:
        features, monitor = features_of(model, table), DriftMonitor.of(model)
        held_out = held_out_of(model, features, table, classes or all_classes([model], table.classes))
        if monitor:
            monitor.add(features)
        groups = None if table.groups is None else pd.factorize(table.groups)[0]
        return cls.judged(model, replace(held_out, groups=groups), monitor, held_out.class_sizes())

    @classmethod
    def judged(cls, model: Model, held_out: HeldOut, monitor: DriftMonitor | None, sizes: np.ndarray) -> Self:
        """`sizes` are the classes' rows."""
        n_groups = None if held_out.groups is None else int(held_out.groups.max()) + 1
        cautions = [drifted] if monitor and (drifted := monitor.message(n_groups)) else []
        unknown = pd.Series(sizes, held_out.classes).drop(spelt(model.classes))
        if len(new := unknown[unknown > 0]):
            cautions.append(
                f"The model never learnt {listed(new.index)}, so it is wrong on those rows ({new.sum():,})."
            )
        if n_groups == 1:
            held_out = replace(held_out, groups=None)
            cautions.append("These rows are all of one group, so the intervals hold for that group alone.")
        return cls(held_out, monitor.drift(n_groups) if monitor else None, cautions)


def answers_of(model: Model, table: Table) -> HeldOut:
    """Predict rows that already have the training table's columns and types, without any check."""
    return held_out_of(model, table.X.rename(columns=str), table, all_classes([model], table.classes))


def features_of(model: Model, table: Table) -> pd.DataFrame:
    return model._features_of(table.X.rename(columns=str), {})


def spelt(labels: Iterable[object]) -> list[str]:
    return [spell(label) for label in labels]


def all_classes(models: list[Model], labels: Iterable[object]) -> list[str]:
    """The first model's, in their order, and then any others."""
    known = [label for model in models for label in (*model._schema.class_order, *spelt(model.classes))]
    return list(dict.fromkeys([*known, *spelt(labels)]))


def held_out_of(model: Model, features: pd.DataFrame, table: Table, classes: list[str]) -> HeldOut:
    """A class that is new to the model gets no probability."""

    def positions(labels: np.ndarray) -> np.ndarray:
        codes, uniques = pd.factorize(np.ravel(labels))
        return pd.Index(classes).get_indexer(spelt(uniques))[codes]

    predicted, probabilities = model._answer(features)
    widened = np.zeros((len(table.y), len(classes)))
    widened[:, positions(model.classes)] = probabilities
    return HeldOut(classes, np.arange(len(table.y)), positions(table.y), positions(predicted), widened)


def costs_of(model: Model, given: Any, classes: list[str]) -> np.ndarray | None:
    """By these classes. Where one is new to the model, the mistake costs as much as the dearest."""
    known = spelt(model.classes)
    own = model.costs if given is None else cost_matrix(given, known)
    if own is None:
        return None
    costs, positions = np.full((len(classes),) * 2, own.max()), pd.Index(classes).get_indexer(known)
    costs[np.ix_(positions, positions)] = own
    return costs


def alike(tables: list[Table]) -> list[Table]:
    """Check that each model has read the same rows. The first gets their groups, whoever found them."""
    if any(len(table.y) != len(tables[0].y) for table in tables):
        raise ValueError("The two models read different numbers of rows here, so they cannot be compared.")
    groups = next((table.groups for table in tables if table.groups is not None), None)
    return [tables[0].updated(groups=groups) if tables[0].groups is None else tables[0], *tables[1:]]


def check_same_truth(one: HeldOut, other: HeldOut) -> None:
    if not np.array_equal(one.truth, other.truth):
        raise ValueError("The two models read different labels here, so they cannot be compared.")


def nothing_to_score(n_models: int, n_rows: int, *, for_groups: bool) -> ValueError:
    whose = "The model was" if n_models == 1 else "One model or the other was"
    if for_groups:
        return ValueError(
            f"{whose} trained on the groups of all {n_rows:,} of these rows, so a score on them would say "
            "nothing of new groups. If it will serve these same groups, or these only share their names, "
            f"give {option('groups', False)}."
        )
    return ValueError(
        f"{whose} trained on all {n_rows:,} of these rows, so a score on them would say nothing of new ones. "
        "Give rows that were not in training, or cross-validate with `dgse choose`."
    )
