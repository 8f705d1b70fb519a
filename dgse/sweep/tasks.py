"""The work of a cell, as functions that know nothing of scheduling.

An ensemble's cell is `plan_cell`, then `cast_ballots` for its members in any order and place, then
`close_cell`. `run_cell` does all three in one go, or fits any other classifier. `scout_cell` tries all three
within a time limit, so where it stops varies from run to run. Ballots are always counted in member order, so
the result does not depend on how the members were packed.
"""

import pickle
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.codes.decoding import Ballot, Tally, start_tally
from dgse.ensembles.base import learner_of, plan_members, splits_into_members
from dgse.ensembles.inputs import is_compiled, take
from dgse.ensembles.learner import check_learner
from dgse.ensembles.member import cast_ballot
from dgse.ensembles.plan import Plan
from dgse.ensembles.subclass import SubclassPlan
from dgse.learners.mlp.classifier import warm_up
from dgse.sweep.errors import TaskFailed
from dgse.sweep.folds import Fold
from dgse.sweep.guard import task
from dgse.sweep.outcome import Outcome, Summary
from dgse.sweep.scoring import Judge, confusion_matrix
from dgse.sweep.selecting import Measured, select_features
from dgse.sweep.specification import Cell
from dgse.sweep.workload import Workload

# Enough of a code to draw.
CODE_COLUMNS_KEPT = 200


@dataclass
class Opened:
    """A cell whose selector and transformers are fitted."""

    cell: Cell
    own_fold: Fold | None  # None where it is the fold that every worker can cut for itself
    selected: list[str] | None
    seconds: float

    def fold(self, workload: Workload) -> Fold:
        return self.own_fold or workload.fold(self.cell.fold, self.cell.method)


@dataclass
class Planned:
    opened: Opened
    plan: Plan
    sizes: list[int]  # the points of the size curve

    def __len__(self) -> int:
        """The members to train: the ensemble's own, and any more that the curve needs."""
        return max([self.plan.size, *self.sizes])

    def __sizeof__(self) -> int:
        return self.opened.own_fold.__sizeof__()


class TimedBallot(NamedTuple):
    ballot: Ballot
    fit_seconds: float
    seconds: float


@dataclass(frozen=True)
class BallotBox:
    """Ballots as one string of bytes: Dask would size, pickle and frame each of their arrays on its own."""

    pickled: bytes
    seconds_each: float

    @classmethod
    def of(cls, ballots: list[TimedBallot]) -> "BallotBox":
        return cls(pickle.dumps(ballots, protocol=5), fmean(ballot.seconds for ballot in ballots))

    def __iter__(self) -> Iterator[TimedBallot]:
        return iter(pickle.loads(self.pickled))

    def __sizeof__(self) -> int:
        return len(self.pickled)


@dataclass
class Count:
    """The ballots counted so far, and the scores taken on the way."""

    tally: Tally
    curve: list[list[float]] = field(default_factory=list)
    at_own_size: np.ndarray | None = None
    fit_seconds: float = 0.0
    seconds: float = 0.0


def split_pipeline(estimator: Any) -> tuple[list[Pipeline], Any]:
    """The transformers in front of the final classifier, and that classifier."""
    # A subclass of Pipeline may do more in `fit`, such as resample.
    if type(estimator) is not Pipeline:
        return [], estimator
    fronts, last = split_pipeline(estimator[-1])
    return ([estimator[:-1], *fronts] if len(estimator) > 1 else fronts), last


@task
def run_cell(workload: Workload, cell: Cell, measured: Measured | None) -> Outcome:
    opened, classifier = _open(workload, cell, measured)
    if not splits_into_members(classifier):
        return _fit_whole(workload, opened, classifier)
    planned = _plan(workload, opened, classifier)
    return _close(workload, planned, _count(workload, planned, None, _ballots(workload, planned, None)))


@task
def scout_cell(workload: Workload, cell: Cell, seconds: float) -> Outcome | Count:
    """Run an ensemble's cell to its end or, if that takes over `seconds`, return the count so far."""
    planned = _plan(workload, *_open(workload, cell, None))
    count = _count(workload, planned, None, _for_about(seconds, _ballots(workload, planned, None)))
    return count if count.tally.n_members < len(planned) else _close(workload, planned, count)


def run_cells(workload: Workload, cells: list[Cell]) -> list[Outcome | TaskFailed]:
    results: list[Outcome | TaskFailed] = []
    for cell in cells:
        try:
            results.append(run_cell(workload, cell, None))
        except TaskFailed as error:
            results.append(TaskFailed(*error.args))  # without its traceback, which holds the data
    return results


@task
def plan_cell(workload: Workload, cell: Cell, measured: Measured | None) -> Planned:
    return _plan(workload, *_open(workload, cell, measured))


@task
def cast_ballots(workload: Workload, planned: Planned, indices: range) -> BallotBox:
    return BallotBox.of(list(_ballots(workload, planned, indices)))


@task
def count_ballots(workload: Workload, planned: Planned, count: Count | None, *boxes: BallotBox) -> Count:
    return _count(workload, planned, count, chain(*boxes))


@task
def close_cell(workload: Workload, planned: Planned, count: Count | None, *boxes: BallotBox) -> Outcome:
    return _close(workload, planned, _count(workload, planned, count, chain(*boxes)))


def seconds_per_member(box: BallotBox) -> float:
    return box.seconds_each


def _open(workload: Workload, cell: Cell, measured: Measured | None) -> tuple[Opened, Any]:
    method = workload.methods[cell.method].unpack()
    shared = fold = workload.fold(cell.fold, cell.method)
    fronts, classifier = split_pipeline(method.classifier)
    if is_compiled(learner_of(classifier) if splits_into_members(classifier) else classifier):
        warm_up()  # compiling is no part of any method's fit time
    started, selected = perf_counter() - (measured.seconds if measured else 0), None
    if cell.k is not None:
        fold, selected = select_features(fold, method.selector, cell.k, measured)
    for front in fronts:
        fold = fold.transformed(front)
    return Opened(cell, None if fold is shared else fold, selected, perf_counter() - started), classifier


def _plan(workload: Workload, opened: Opened, ensemble: Any) -> Planned:
    started = perf_counter()
    check_learner(learner_of(ensemble))
    plan = plan_members(ensemble, opened.fold(workload).for_members(learner_of(ensemble))[0])
    opened.seconds += perf_counter() - started
    wanted = [] if opened.cell.k is not None else workload.sizes or range(1, plan.size + 1)
    return Planned(opened, plan, [size for size in wanted if size >= plan.shortest])


def _ballots(workload: Workload, planned: Planned, indices: range | None) -> Iterator[TimedBallot]:
    learner = planned.plan.common.learner
    training, test = planned.opened.fold(workload).for_members(learner)
    if is_compiled(learner):
        warm_up()
    indices = indices or range(len(planned))
    members = planned.plan.train(training, indices)
    for index in indices:
        try:
            started = perf_counter()
            if (member := next(members, None)) is None:
                return
            fitted = perf_counter()
            ballot = cast_ballot(member, test)
        except Exception as error:
            error.add_note(f"in member {index}")
            raise
        yield TimedBallot(ballot, fitted - started, perf_counter() - started)


def _for_about(seconds: float, ballots: Iterable[TimedBallot]) -> Iterator[TimedBallot]:
    deadline = perf_counter() + seconds
    for ballot in ballots:
        yield ballot
        if perf_counter() >= deadline:
            return


def _count(
    workload: Workload, planned: Planned, count: Count | None, ballots: Iterable[TimedBallot]
) -> Count:
    training, test = planned.opened.fold(workload).for_members(planned.plan.common.learner)
    judge = _judge(workload, planned.opened.cell, training.classes)
    # A copy, because Dask may run this task again on the same input.
    count = deepcopy(count) or Count(start_tally(len(training.classes), test.n_rows, planned.plan.rule))
    sizes = set(planned.sizes)
    for ballot, fit_seconds, seconds in ballots:
        started = perf_counter()
        count.tally.add(ballot)
        size = count.tally.n_members
        if size <= planned.plan.size:
            count.fit_seconds += fit_seconds
        if size == planned.plan.size:
            count.at_own_size = count.tally.probabilities()
        if size in sizes:
            probabilities = count.tally.probabilities()
            count.curve.append(judge.scores(judge.winners(probabilities), probabilities))
        count.seconds += seconds + perf_counter() - started
    return count


def _close(workload: Workload, planned: Planned, count: Count) -> Outcome:
    plan, opened, trained = planned.plan, planned.opened, count.tally.n_members
    classes = opened.fold(workload).for_members(plan.common.learner)[0].classes
    judge = _judge(workload, opened.cell, classes)
    # Boosting may stop early. All larger sizes are then the ensemble it stopped at.
    last = count.tally.probabilities()
    curve = count.curve + [judge.scores(judge.winners(last), last)] * (len(planned.sizes) - len(count.curve))
    probabilities = last if count.at_own_size is None else count.at_own_size
    predicted = judge.winners(probabilities)
    summary = _summary(opened, judge, predicted, probabilities, min(trained, plan.size), count.fit_seconds)
    summary["sizes"], summary["curve"] = planned.sizes, curve
    if isinstance(plan, SubclassPlan) and opened.cell.k is None:
        columns = plan.code[:, np.arange(min(plan.size, CODE_COLUMNS_KEPT)) % plan.code.shape[1]]
        code = np.zeros((judge.n_classes, columns.shape[1]), dtype=columns.dtype)
        code[judge.positions(classes)] = columns
        summary["code"] = code.tolist()
        if plan.linkage is not None:
            summary["linkage"] = plan.linkage.tolist()
    return Outcome(
        summary, _predictions(workload, opened, predicted), opened.seconds + count.seconds, trained
    )


def _fit_whole(workload: Workload, opened: Opened, classifier: Any) -> Outcome:
    fold, started = opened.fold(workload), perf_counter()
    classifier.fit(take(fold.X_train), fold.y_train)
    fit_seconds = perf_counter() - started
    has_probabilities = hasattr(classifier, "predict_proba")
    judge = _judge(workload, opened.cell, classifier.classes_ if has_probabilities else np.empty(0))
    predicted = judge.positions(classifier.predict(take(fold.X_test)))
    probabilities = classifier.predict_proba(take(fold.X_test)) if has_probabilities else None
    n_members = len(getattr(classifier, "estimators_", [classifier]))
    summary = _summary(opened, judge, predicted, probabilities, n_members, fit_seconds)
    if workload.sizes is None or n_members in workload.sizes:
        summary["sizes"], summary["curve"] = [n_members], [summary["scores"]]
    seconds = opened.seconds + perf_counter() - started
    return Outcome(summary, _predictions(workload, opened, predicted), seconds, 1)


def _judge(workload: Workload, cell: Cell, model_classes: np.ndarray) -> Judge:
    data = workload.data
    return Judge(data.classes, data.targets[data.splits[cell.fold].test], model_classes)


def _predictions(workload: Workload, opened: Opened, predicted: np.ndarray) -> np.ndarray:
    return np.stack([workload.data.splits[opened.cell.fold].test, predicted])


def _summary(
    opened: Opened,
    judge: Judge,
    predicted: np.ndarray,
    probabilities: Any,
    n_members: int,
    fit_seconds: float,
) -> Summary:
    summary = Summary(
        scores=judge.scores(predicted, probabilities),
        n_members=n_members,
        fit_seconds=opened.seconds + fit_seconds,
        confusion=confusion_matrix(judge.truth, predicted, judge.n_classes).tolist(),
        sizes=[],
        curve=[],
    )
    if opened.selected is not None:
        summary["selected"] = opened.selected
    return summary
