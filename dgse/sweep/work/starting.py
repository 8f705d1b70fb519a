"""The first step of a cell or of a model's fit: select, transform, and plan the ensemble's members.

Both go through `_start_method`, so what a sweep scores is what a fit saves.
"""

from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from dgse.data.encoding import TableEncoder
from dgse.data.ref import TableRef
from dgse.engine.embedding import encode_partition
from dgse.ensembles.base import decides_by_tally, learner_of, plan_members, splits_into_members
from dgse.ensembles.inputs import TrainingSet, is_compiled
from dgse.ensembles.learner import check_learner
from dgse.ensembles.plan import Plan, SequentialPlan, StagedPlan
from dgse.learners.copies import quiet_copy
from dgse.learners.mlp.classifier import warm_up
from dgse.learners.pipelines import last_step, pipelines_in
from dgse.sweep.spec.counting import sizes_to_score
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.sweep import Cell
from dgse.sweep.work.folds import Fold
from dgse.sweep.work.scoring import FoldScorer
from dgse.sweep.work.selecting import Measured, describe_selection, select_features
from dgse.sweep.work.workload import Workload


class Encoded(NamedTuple):
    """What stands between a table's columns and its classifier."""

    encoder: TableEncoder | None
    selected: np.ndarray | slice

    def apply(self, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(X if self.encoder is None else encode_partition(self.encoder, X), float)[
            :, self.selected
        ]


@dataclass(repr=False)
class Started:
    """A model whose transformers are fitted, and whose classifier is still to be."""

    model: Any
    own_fold: Fold | None  # None where it is the fold that every worker can cut for itself
    class_weight: Any
    plan: Plan | None = None  # None for a classifier that is fitted in one piece
    cell: Cell | None = None  # None when the fitted model itself is wanted
    X_test: Any = None  # as the first transformer gets it, if a scorer will need that
    sizes: list[int] = field(default_factory=list)  # the points of the size curve
    # Members usually vote where they are trained, and only their ballots travel.
    keeps_members: bool = True
    facts: dict[str, Any] = field(default_factory=dict)  # for the summary
    fit_seconds: float = 0.0
    members_before: int = 0  # in earlier stages
    encoded: Encoded | None = None  # if there are rows beyond the fold's, which is then a sample

    @property
    def n_members(self) -> int:
        """The ensemble's own, and any more that the curve needs."""
        return 0 if self.plan is None else max([self.plan.size, *self.sizes[-1:]])

    @property
    def can_spread(self) -> bool:
        return self.plan is not None and not isinstance(self.plan, SequentialPlan)

    def fold(self, workload: Any) -> Fold:
        if self.own_fold is not None:
            return self.own_fold
        assert self.cell
        return workload.fold(self.cell.fold, self.cell.method)

    def training(self, workload: Any) -> TrainingSet:
        assert self.plan
        return self.fold(workload).for_members(self.plan.common.learner)[0]

    def scorer(self, workload: Any, model_classes: Any) -> FoldScorer:
        assert self.cell
        data, X = workload.data, self.fold(workload).X_test if self.X_test is None else self.X_test
        truth = data.targets[data.splits[self.cell.fold].test]
        return FoldScorer(data.classes, truth, X, model_classes, workload.scores.unpack())

    def __sizeof__(self) -> int:
        return self.own_fold.__sizeof__()


def start_classifier(model: Any, fold: Fold, class_weight: Any) -> Started:
    classifier = last_step(model)
    if is_compiled(learner_of(classifier) if splits_into_members(classifier) else classifier):
        warm_up()  # compiling is no part of any method's fit time
    began, plan = perf_counter(), None
    for pipeline in pipelines_in(model):
        if len(pipeline) > 1:
            front = pipeline[:-1]
            fold = fold.transformed(front)
            pipeline.steps[:-1] = front.steps  # a Pipeline with `memory` fits copies of its steps
    if splits_into_members(classifier):
        check_learner(learner_of(classifier))
        if class_weight is not None:
            classifier.class_weight = class_weight
        plan = plan_members(classifier, fold.for_members(learner_of(classifier))[0])
    return Started(model, fold, class_weight, plan, fit_seconds=perf_counter() - began)


def _start_method(
    method: Method, k: Any, fold: Fold, columns: list[str], measured: Measured | None = None
) -> tuple[Started, Fold, Any]:
    """Also give the fold as the method's own steps get it, and the selector that made it so."""
    began = perf_counter() - (measured.seconds if measured else 0)
    selected, selector = select_features(method, k, fold, columns, measured)
    selecting = perf_counter() - began
    started = start_classifier(method.classifier, selected, method.class_weight)
    started.fit_seconds += selecting
    if fold.n_whole_rows:
        kept = slice(None) if selector is None else selector.get_support(indices=True)
        started.encoded = Encoded(fold.encoder, kept)
    return started, selected, selector


def start_pipeline(table: TableRef, method: Method, k: int | str | None) -> Started:
    form = method.form(table, selects=method.selector is not None)
    fold, method = Fold.cut(table, None, form), replace(method, classifier=quiet_copy(method.classifier))
    started, _, selector = _start_method(method, k, fold, table.columns)
    steps = [("encode", fold.encoder or "passthrough")]
    if selector is not None:
        steps.append(("select", selector.set_output(transform="pandas" if form == "frame" else "default")))
    return replace(started, model=Pipeline([*steps, ("classify", started.model)]))


def start_cell(workload: Workload, cell: Cell, measured: Measured | None) -> Started:
    method, columns = workload.methods[cell.method].unpack(), workload.data.table.columns
    shared = workload.fold(cell.fold, cell.method)
    started, fold, selector = _start_method(method, cell.k, shared, columns, measured)
    started.cell = cell
    started.facts = {} if cell.k is None else describe_selection(cell, shared, columns, selector)
    if (plan := started.plan) is not None:
        started.sizes = sizes_to_score(plan, workload.sizes) if cell.k is None else []
        only_votes = decides_by_tally(last_step(started.model)) and not isinstance(plan, StagedPlan)
        started.keeps_members = not only_votes or any(score.needs_model for score in workload.scores.unpack())
    if not started.keeps_members:
        started.model = None
    elif started.own_fold is not fold:
        started.X_test = fold.X_test
    if started.own_fold is shared:
        started.own_fold = None
    return started
