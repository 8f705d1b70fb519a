"""Plan ensembles without training them: to check their parameters, fingerprint their codes and count fits."""

import uuid
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from dgse.data.ref import TableRef
from dgse.ensembles.base import plan_members, prepare_training, splits_into_members
from dgse.ensembles.inputs import take
from dgse.ensembles.plan import Plan
from dgse.learners.copies import estimators_in, fresh_copy
from dgse.learners.pipelines import last_step
from dgse.support.fingerprints import fingerprint
from dgse.sweep.spec.methods import Form, Method
from dgse.sweep.spec.splits import Dataset, Split
from dgse.sweep.work.folds import Fold

# Encoding widens a table by an amount that is not known yet, and a plan may ask for that many features.
ENCODED_WIDTH = 1000
WIDEST = 20_000


def sizes_to_score(plan: Plan, sizes: list[int] | None) -> list[int]:
    wanted = (sizes or range(1, plan.size + 1)) if plan.has_size_curve else ()
    return [size for size in wanted if size >= plan.shortest]


def trial_plan(method: Method, data: Dataset, classes: np.ndarray) -> Plan | None:
    """Plan on made-up rows, since a plan's length depends on the classes alone. None for a single fit."""
    ensemble = fresh_copy(last_step(method.classifier))
    if not splits_into_members(ensemble):
        return None
    width = min(max(len(data.table.columns), ENCODED_WIDTH * data.table.has_text), WIDEST)
    try:
        labels = np.repeat(classes, 2)
        return plan_members(ensemble, prepare_training(ensemble, np.zeros((len(labels), width)), labels))
    except Exception as error:
        if method.built_in:
            raise ValueError(f"{method.name} on {data.table.name}: {error}") from None
        return None  # its own cells will fail, and say why


def longest_plan(methods: list[Method], datasets: list[Dataset]) -> int:
    """Check the plans, but for those that would show made-up rows to a function of the user's."""
    safe = [m for m in methods if not any(map(callable, vars(last_step(m.classifier)).values()))]
    plans = (trial_plan(method, data, data.classes) for data in datasets for method in safe)
    return max((plan.size for plan in plans if plan), default=1)


def code_functions(classifier: Any) -> list[Callable[..., Any]]:
    """The user's functions that give the codes of the ensembles in a method."""
    settings = (part.get_params(deep=False) for part in estimators_in(classifier))
    return [given["coding"] for given in settings if callable(given.get("coding"))]


def code_digest(table: TableRef, functions: list[Callable[..., Any]], form: Form, split: Split) -> str:
    """A fingerprint of the matrices that they give for one fold."""
    fold = Fold.cut(table, split, form)
    targets = np.unique(fold.y_train, return_inverse=True)[1]
    try:
        return fingerprint([np.asarray(code(take(fold.X_train), targets.copy(), 0)) for code in functions])
    except Exception:  # It may need the steps in front of its ensemble. No stored cell is then trusted.
        return uuid.uuid4().hex


def count_fits(method: Method, data: Dataset, folds: list[int], sizes: list[int] | None) -> int:
    """Boosting counts in full, though it may stop early. A search, or later stages, are not looked into."""

    @cache
    def fits_on(classes: tuple[int, ...]) -> int:
        with warnings.catch_warnings(action="ignore"):  # the sweep's own check has given them
            plan = trial_plan(method, data, data.classes[list(classes)])
        return 1 if plan is None else max([plan.size, *sizes_to_score(plan, sizes)])

    return sum(fits_on(tuple(np.unique(data.targets[data.splits[fold].train()]))) for fold in folds)
