"""The steps of a choice, in order: set rows aside, race, cross-validate, pick, train, test and explain."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dgse.data.findings import Finding
from dgse.data.ref import TableRef
from dgse.data.values.column import spell
from dgse.engine.session import Session
from dgse.model.budget import Allowance, CostModel, TimeLimit, in_words, rows_for, speed_up
from dgse.model.choosing import columns
from dgse.model.choosing.choice import Choice, Procedure
from dgse.model.choosing.comparison import MOST_COMPARED, PERIODS, MethodComparison, Round
from dgse.model.choosing.schedule import FIT, FOLDS, PLAN_NAME, RACE, SELECTION, Design, Schedule
from dgse.model.choosing.shortlist import LADDER_STEPS, describe, suit_shortlist
from dgse.model.choosing.winner import Winner, find_winner, method_table
from dgse.model.fitting import Fitted, fit_method
from dgse.model.model import Model
from dgse.model.tested import Tested
from dgse.runtime.decisions import cost_matrix
from dgse.scores.bootstrap import Bootstrap, Interval
from dgse.scores.decisions import calibrate
from dgse.scores.evaluation import Evaluation, summarise
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric, cost_metric
from dgse.support.fingerprints import fingerprint
from dgse.support.folds import assign_folds
from dgse.support.versions import code_version
from dgse.sweep.folder import MODEL_NAME, ResultsFolder
from dgse.sweep.run import finished_grid
from dgse.sweep.spec.methods import Method
from dgse.sweep.spec.scores import make_scores
from dgse.sweep.spec.splits import Splitting, split_table
from dgse.sweep.spec.sweep import Sweep

# A table that is too large to cross-validate whole gives a tenth of its rows, up to so many, to the estimate.
LARGE_TABLE, MOST_SET_ASIDE, LEAST_UNITS_TO_SET_ASIDE = 100_000, 20_000, 5000
# Resampling, the columns that matter and the report.
OVERHEAD_SECONDS = 4


@dataclass(frozen=True)
class ChoiceOptions:
    methods: list[Method]
    is_shortlist: bool
    metric: Metric | None  # None compares by `costs`
    costs: Any
    k: int | str | None
    folds: int | None
    repeats: int | None
    limit: TimeLimit | None
    seed: int

    def goal(self, table: TableRef) -> "Goal":
        """Also refuses what does not suit this table, so call it before anything is written."""
        if isinstance(self.k, int) and self.k > (width := len(table.columns)):
            raise ValueError(f"k is {self.k:,}, but {table.name} has only {width:,} feature columns.")
        classes = [spell(label) for label in table.classes]
        return Goal(self.metric, classes, None if self.costs is None else cost_matrix(self.costs, classes))


@dataclass(frozen=True)
class Goal:
    """Gives the score to choose by. Costs depend on which of the table's classes are present."""

    metric: Metric | None
    classes: list[str]
    costs: np.ndarray | None

    def costs_for(self, classes: Iterable[Any]) -> np.ndarray | None:
        positions = pd.Index(self.classes).get_indexer([spell(label) for label in classes])
        return None if self.costs is None else self.costs[np.ix_(positions, positions)]

    def metric_for(self, classes: Iterable[Any]) -> Metric:
        return self.metric or cost_metric(np.asarray(self.costs_for(classes)))


class TrainTest(NamedTuple):
    training: TableRef
    test: TableRef | None = None
    how: str | None = None  # what says which rows are which, as `Procedure.holdout` names it
    findings: tuple[Finding, ...] = ()


def choose(
    session: Session, folder: ResultsFolder, table: TableRef, options: ChoiceOptions, goal: Goal
) -> tuple[Choice, list[Sweep]]:
    """The choice, and the sweeps that it rests on, with that of its grid last."""
    schedule = _open_schedule(session, folder, table, options, goal.costs)
    rows = _set_test_rows_aside(session, table, schedule, options)
    metric, methods, notes = goal.metric_for(rows.training.classes), options.methods, list[str]()
    if options.is_shortlist:
        methods, notes = suit_shortlist(methods, rows.training, metric)
    scores = make_scores({metric.name: metric.name if options.metric else metric}, None)
    comparison = MethodComparison(
        session,
        folder.store,
        schedule,
        rows.training.sample(rows.training.n_rows, options.seed),
        rows.training.n_all_rows,
        metric,
        scores,
        options.seed,
        rows.test is not None,
        notes,
    )

    def design() -> Design:
        return comparison.design(methods, options.folds, options.repeats)

    session.say(_plan_in_words(comparison, rows.training, methods, design(), options.k))
    methods = comparison.race(methods)
    folds = comparison.cross_validate(methods, Design(*schedule.decide("design", design)))
    winner = find_winner(comparison, methods, folds, options.k, is_shortlist=options.is_shortlist)

    is_in_time = rows.how == "order_by"
    fitted = tested = _train(comparison, rows.training, winner, folds, n_fits=2 if is_in_time else 1)
    evaluation, test_answers, cautions = _evaluate(session, tested.model, rows.test, winner, folds, goal)
    if is_in_time:  # the latest rows are the most like those to come
        fitted = _train(comparison, table, winner, folds, n_fits=1)
    model, notes[:] = fitted.model, [*notes, *fitted.notes]
    # A user's test rows take no part in the model, not even in its thresholds.
    answers = test_answers if rows.how == "sample" else winner.answers
    costs = goal.costs_for(answers.classes)
    model.calibration = calibrate(answers if costs is None else answers.with_costs(costs))
    model.costs = goal.costs_for(model.classes)
    table.warn(findings := [*folds.data.findings, *rows.findings, *cautions])

    importance, pair_columns = columns.explain(
        comparison, tested.model, winner.method, folds, rows.test, goal.metric_for, evaluation.confusion
    )
    found, n_repeats = winner.pick, folds.data.splits[-1].repeat + 1
    *estimate, baseline, beats_baseline = (
        (*found.estimate, found.baseline, found.beats_baseline)
        if rows.test is None
        else evaluation.scores.iloc[0]
    )
    choice = Choice(
        method=winner.method.name,
        metric=metric.name,
        estimate=Interval(*map(float, estimate)),
        cross_validated=Interval(*map(float, found.estimate)),
        baseline=float(baseline),
        beats_baseline=bool(beats_baseline),
        methods=method_table(comparison, folds, winner),
        evaluation=evaluation,
        importance=importance,
        pair_columns=pair_columns,
        audit=[*table.findings, *findings],
        notes=list(dict.fromkeys(notes)),
        procedure=Procedure(
            name=table.name,
            description=table.description,
            fingerprint=table.fingerprint,
            features=model.features,
            required_features=model.required_features,
            what_it_is=describe(winner.method),
            optimism=found.optimism,
            baseline=found.baseline,
            n_rows=folds.data.table.n_rows,
            n_groups=folds.data.table.n_groups,
            folds=len(folds.data.splits) // n_repeats,
            repeats=n_repeats,
            holdout=rows.how,
            held_out_by=str(table.holdout.test or table.holdout.column) if table.holdout else None,
            n_trained=fitted.n_rows,
            k=options.k,
            time_limit=options.limit.seconds if options.limit else None,
            is_shortlist=options.is_shortlist,
            is_extrapolated=winner.is_extrapolated,
            failed=comparison.failed,
        ),
        results=finished_grid(folds.sweep, folder.store),
        model_path=folder.path and folder.path / MODEL_NAME,
        _model=model,
    )
    return choice, [each.sweep for each in (winner.selections, folds) if each is not None]


def _open_schedule(
    session: Session, folder: ResultsFolder, table: TableRef, options: ChoiceOptions, costs: np.ndarray | None
) -> Schedule:
    asked = replace(options, costs=costs, limit=None), options.limit and options.limit.seconds
    return Schedule(
        CostModel(table, is_timed=options.limit is not None),
        options.limit,
        lambda: max(1, session.backend.n_threads()),
        folder.path and folder.path / PLAN_NAME,
        fingerprint(code_version(), table.fingerprint, asked),
    )


def _set_test_rows_aside(
    session: Session, table: TableRef, schedule: Schedule, options: ChoiceOptions
) -> TrainTest:
    if (holdout := table.holdout) is None:
        n_units, cost = (
            table.n_groups or table.n_rows,
            schedule.cost(options.methods[-1:], Design(3, 1, table.n_rows)),
        )
        is_large = table.n_all_rows > LARGE_TABLE or schedule.decide(
            "is large", lambda: cost > schedule.seconds(FOLDS)
        )
        if not is_large or n_units < LEAST_UNITS_TO_SET_ASIDE:  # a few groups are better spent on folds
            return TrainTest(table)
        if table.whole and not table.whole.can_hold_back:  # A test would cost the model all those rows.
            return TrainTest(table)
        n_parts = max(10, min(table.n_rows // MOST_SET_ASIDE, n_units // 500))
        is_test = assign_folds(table.targets, table.groups, n_parts, options.seed) == n_parts - 1
        is_test &= np.bincount(table.targets, ~is_test)[table.targets] > 0  # every class must be learnt
        return TrainTest(*_cut(table, np.flatnonzero(~is_test), np.flatnonzero(is_test)), "sample")
    data = split_table(session, replace(table, whole=None), Splitting(PERIODS - 1, 1, options.seed))
    if holdout.split is not None and len(data.splits) > 1:
        if options.folds is not None:
            raise ValueError(f"Column {holdout.split!r} numbers the folds, so folds cannot be given too.")
        return TrainTest(table, None, "folds")
    training, test = _cut(table, data.splits[-1].train(), data.splits[-1].test)
    if holdout.order_by is not None:
        return TrainTest(training, test, "order_by", data.findings)
    how = "test" if holdout.split is None else "split"
    return TrainTest(replace(training, holdout=None, aside=None), test, how, data.findings)


def _cut(table: TableRef, train: np.ndarray, test: np.ndarray) -> tuple[TableRef, TableRef]:
    whole = table.whole
    beyond = whole.without(table, test, is_test=True) if whole and whole.can_hold_back else None
    return replace(table.take(train), whole=beyond), replace(table.take(test), whole=None)


def _plan_in_words(
    comparison: MethodComparison, table: TableRef, methods: list[Method], design: Design, k: int | str | None
) -> str:
    schedule, sizes, last = comparison.schedule, comparison.sample_sizes(), methods[-1]
    n_threads, n_rows = schedule.n_threads(), comparison.table.n_rows
    racing = min(
        sum(schedule.costs.seconds(m, size) for m in methods for size in sizes), RACE.default_seconds
    )
    # The race usually leaves the last method, and a cheaper one.
    folds = 1.3 * schedule.cost([last], design) if sizes else schedule.cost(methods, design)
    n_ks = LADDER_STEPS if k == "auto" else k is not None
    selecting = min(n_ks * schedule.cost([last], design) / 2, SELECTION.default_seconds)
    fitting = schedule.costs.seconds(last, rows_for(last, table))
    fitting = fitting if table.whole else min(fitting, FIT.default_seconds)
    seconds = (
        OVERHEAD_SECONDS
        + (racing + folds + selecting) / n_threads
        + fitting / speed_up(last, n_threads, table)
    )
    duration = f"roughly {in_words(seconds)}"
    if schedule.limit is not None and (seconds > schedule.limit.left() / 2 or n_rows > MOST_COMPARED):
        duration = f"up to {in_words(schedule.limit.seconds)}"
    what = (
        last.name if len(methods) == 1 else f"{len(methods)} methods{', first on samples' if sizes else ''}"
    )
    threads = "1 thread" if n_threads == 1 else f"{n_threads} threads"
    return f"Scoring {what}. In all, expect {duration} on {threads}."


def _train(
    comparison: MethodComparison, table: TableRef, winner: Winner, folds: Round, *, n_fits: int
) -> Fitted:
    """Train in a share of the time for `n_fits` more fits, but on no fewer rows than a fold had."""
    schedule, session, method = comparison.schedule, comparison.session, winner.method

    def allowance() -> tuple[int, float | None]:
        seconds = schedule.seconds(FIT, speed_up(method, schedule.n_threads(), table)) / n_fits
        least = schedule.costs.seconds(method, folds.data.splits[-1].n_train)
        return astuple(schedule.costs.allowance(method, table, max(seconds, 1.05 * least)))

    session.say(f"Training {method.name}{' on the earlier rows' if n_fits > 1 else ''}.")
    with session.quiet():
        return fit_method(
            session, table, method, winner.k, Allowance(*schedule.decide(f"fit {n_fits}", allowance))
        )


def _evaluate(
    session: Session, model: Model, test: TableRef | None, winner: Winner, folds: Round, goal: Goal
) -> tuple[Evaluation, HeldOut, list[Finding]]:
    """Score the test rows or, without any, the out-of-fold predictions."""
    if test is None:
        metrics, n_groups = [goal.metric_for(winner.answers.classes)], folds.data.table.n_groups
        return summarise(winner.answers, folds.bootstrap, metrics, n_groups=n_groups), winner.answers, []
    tested, units = session.call(_test, test, model), test.units
    answers = replace(tested.held_out, groups=None if units is None else units[tested.held_out.rows])
    metrics = [goal.metric_for(answers.classes)]
    evaluation = summarise(answers, Bootstrap(answers.units), metrics, n_groups=test.n_groups)
    cautions = [Finding.doubt("test", f"in the test rows: {caution}") for caution in tested.cautions]
    return replace(evaluation, drift=tested.drift), answers, cautions


def _test(table: TableRef, model: Model) -> Tested:
    return Tested.of(model, table.held.table)
