"""The steps of a choice, in order: set rows aside, race, cross-validate, pick, train, test and explain."""

from dataclasses import dataclass, replace
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.findings import Finding
from dgse.data.ref import TableRef
from dgse.data.values.column import spell
from dgse.engine.session import Session
from dgse.model.budget import Allowance, CostModel, TimeLimit, in_words, speed_up
from dgse.model.choosing import columns
from dgse.model.choosing.choice import Choice, Procedure
from dgse.model.choosing.comparison import MethodComparison, Round
from dgse.model.choosing.plan import FIT, FOLDS, PLAN_NAME, Design, Plan
from dgse.model.choosing.rule import pick
from dgse.model.choosing.shortlist import BASELINE, describe, ladder, suit_shortlist
from dgse.model.evaluating import Tested
from dgse.model.fitting import DEFAULT_SELECTOR, fit_method
from dgse.model.model import Model
from dgse.runtime.decisions import cost_matrix
from dgse.scores.bootstrap import Bootstrap, Interval
from dgse.scores.decisions import calibrate
from dgse.scores.evaluation import summarise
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

# With an order in time, the last of this many periods is the test set.
PERIODS = 5
# A table that is too large to cross-validate whole gives a tenth of its rows, up to so many, to the estimate.
LARGE_TABLE, MOST_SET_ASIDE, LEAST_UNITS_TO_SET_ASIDE = 100_000, 20_000, 5000
# Where test rows give the estimate, the folds have only to rank the methods.
MOST_COMPARED = 50_000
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

    def check(self, table: TableRef) -> None:
        """Refuse what does not suit this table, before anything is written."""
        if isinstance(self.k, int) and self.k > (width := len(table.columns)):
            raise ValueError(f"k is {self.k:,}, but {table.name} has only {width:,} feature columns.")
        if self.costs is not None:
            cost_matrix(self.costs, _spelt(table.classes))


@dataclass(frozen=True)
class Goal:
    """Gives the score to choose by. Costs depend on which of the table's classes are present."""

    metric: Metric | None
    classes: list[str]
    costs: np.ndarray | None

    @classmethod
    def of(cls, options: ChoiceOptions, table: TableRef) -> "Goal":
        classes = _spelt(table.classes)
        return cls(
            options.metric, classes, None if options.costs is None else cost_matrix(options.costs, classes)
        )

    def costs_for(self, classes: Any) -> np.ndarray | None:
        positions = pd.Index(self.classes).get_indexer(_spelt(classes))
        return None if self.costs is None else self.costs[np.ix_(positions, positions)]

    def __call__(self, classes: Any) -> Metric:
        return self.metric or cost_metric(np.asarray(self.costs_for(classes)))


def choose(
    session: Session, folder: ResultsFolder, whole: TableRef, options: ChoiceOptions
) -> tuple[Choice, list[Sweep]]:
    """The choice, and the sweeps that it rests on, with that of its grid last."""
    ks = [options.k] if isinstance(options.k, int) else ladder(len(whole.columns)) if options.k else []
    metric_of = Goal.of(options, whole)
    plan = _open_plan(session, folder, whole, options, metric_of.costs)
    table, test, how, findings = _set_test_rows_aside(session, whole, plan, options)
    metric, methods, notes = metric_of(table.classes), options.methods, list[str]()
    if options.is_shortlist:
        methods, notes = suit_shortlist(methods, table, metric)
    scores = make_scores({metric.name: metric.name if options.metric else metric}, None)
    comparison = MethodComparison(session, folder.store, plan, table, metric, scores, options.seed, notes)

    def design(methods: list[Method]) -> Design:
        return comparison.design(
            methods, options.folds, options.repeats, inf if test is None else MOST_COMPARED
        )

    session.say(_plan_in_words(comparison, methods, design(methods), len(ks)))
    methods = comparison.race(methods)
    folds = comparison.cross_validate(methods, Design(*plan.decide("design", lambda: design(methods))))
    names, answers = list(folds.answers), list(folds.answers.values())
    found = pick(answers, folds.bootstrap, metric)
    leader = next(method for method in methods if method.name == names[found.method])
    selecting = leader.selecting(DEFAULT_SELECTOR, metric.name)
    k, selections = None, comparison.select_columns(selecting, ks, folds) if ks else None
    if selections is not None:
        tried = list(selections.answers.values())
        found = pick(answers, folds.bootstrap, metric, tried, must_select=options.k != "auto")
        k = None if found.selection is None else list(selections.answers)[found.selection]
    elif isinstance(options.k, int):
        raise ValueError(f"{leader.name} could not be scored on {options.k} columns. {notes[-1]}")
    winner = leader if k is None else selecting
    out_of_fold = answers[found.method] if selections is None or k is None else selections.answers[k]

    n_fits = 2 if how == "order_by" else 1
    model = explained = _train(comparison, table, winner, k, folds, n_fits)
    estimate, baseline, beats_baseline, held_out = (
        found.estimate,
        found.baseline,
        found.beats_baseline,
        out_of_fold,
    )
    if test is None:
        evaluation = summarise(out_of_fold, folds.bootstrap, [metric], n_groups=folds.data.table.n_groups)
    else:
        tested = session.call(_test, test, model)
        findings += [Finding.doubt("test", f"in the test rows: {caution}") for caution in tested.cautions]
        answered = replace(
            tested.held_out, groups=None if test.units is None else test.units[tested.held_out.rows]
        )
        metrics = [metric_of(answered.classes)]
        evaluation = summarise(answered, Bootstrap(answered.units), metrics, n_groups=test.n_groups)
        evaluation = replace(evaluation, drift=tested.drift)
        *interval, baseline, beats_baseline = evaluation.scores.iloc[0]
        estimate = Interval(*interval)
        # The user's test rows take no part in the model, its thresholds included.
        held_out = answered if how == "sample" else out_of_fold
    if how == "order_by":  # the latest rows are the most like those to come
        model = _train(comparison, whole, winner, k, folds, 1)
    costs = metric_of.costs_for(held_out.classes)
    model.calibration = calibrate(held_out if costs is None else held_out.with_costs(costs))
    model.costs = metric_of.costs_for(model.classes)
    whole.warn(findings := [*folds.data.findings, *findings])

    importance, pair_columns = columns.explain(
        comparison, explained, leader, folds, test, metric_of, evaluation.confusion
    )
    repeats = folds.data.splits[-1].repeat + 1
    choice = Choice(
        method=winner.name,
        metric=metric.name,
        estimate=Interval(*map(float, estimate)),
        cross_validated=Interval(*map(float, found.estimate)),
        baseline=float(baseline),
        beats_baseline=bool(beats_baseline),
        methods=_method_table(comparison, folds, selections, leader.name, k),
        evaluation=evaluation,
        importance=importance,
        pair_columns=pair_columns,
        audit=[*whole.findings, *findings],
        notes=list(dict.fromkeys(notes)),
        procedure=Procedure(
            name=whole.name,
            description=whole.description,
            fingerprint=whole.fingerprint,
            features=model.features,
            required_features=model.required_features,
            what_it_is=describe(winner),
            optimism=found.optimism,
            baseline=found.baseline,
            n_rows=folds.data.table.n_rows,
            n_groups=folds.data.table.n_groups,
            folds=len(folds.data.splits) // repeats,
            repeats=repeats,
            holdout=how,
            held_out_by=str(whole.holdout.test or whole.holdout.column) if whole.holdout else None,
            n_trained=whole.n_rows if how == "order_by" else table.n_rows,
            k=options.k,
            time_limit=options.limit.seconds if options.limit else None,
            failed=comparison.failed,
        ),
        results=finished_grid(folds.sweep, folder.store),
        model_path=folder.path and folder.path / MODEL_NAME,
        _model=model,
    )
    return choice, [each.sweep for each in (selections, folds) if each is not None]


def _spelt(classes: Any) -> list[str]:
    return [spell(label) for label in classes]


def _open_plan(
    session: Session, folder: ResultsFolder, table: TableRef, options: ChoiceOptions, costs: np.ndarray | None
) -> Plan:
    asked = replace(options, costs=costs, limit=None), options.limit and options.limit.seconds
    return Plan(
        CostModel(table, is_timed=options.limit is not None),
        options.limit,
        lambda: max(1, session.backend.n_threads()),
        folder.path and folder.path / PLAN_NAME,
        fingerprint(code_version(), table.fingerprint, asked),
    )


def _set_test_rows_aside(
    session: Session, whole: TableRef, plan: Plan, options: ChoiceOptions
) -> tuple[TableRef, TableRef | None, str | None, list[Finding]]:
    """The training rows, the test rows if any, what says which are which, and what was found about that."""
    if (holdout := whole.holdout) is None:
        is_large = whole.n_rows > LARGE_TABLE or plan.decide(
            "is large",
            lambda: plan.cost(options.methods[-1:], Design(3, 1, whole.n_rows)) > plan.seconds(FOLDS),
        )
        # A few groups are better spent on folds, which test them all.
        if not is_large or (whole.n_groups or whole.n_rows) < LEAST_UNITS_TO_SET_ASIDE:
            return whole, None, None, []
        n_parts = max(10, min(whole.n_rows // MOST_SET_ASIDE, (whole.n_groups or whole.n_rows) // 500))
        is_test = assign_folds(whole.targets, whole.groups, n_parts, options.seed) == n_parts - 1
        return whole.take(np.flatnonzero(~is_test)), whole.take(np.flatnonzero(is_test)), "sample", []
    data = split_table(session, whole, Splitting(PERIODS - 1, 1, options.seed))
    if holdout.split is not None and len(data.splits) > 1:
        if options.folds is not None:
            raise ValueError(f"Column {holdout.split!r} numbers the folds, so folds cannot be given too.")
        return whole, None, "folds", []
    table, test = whole.take(data.splits[-1].train()), whole.take(data.splits[-1].test)
    if holdout.order_by is not None:
        return table, test, "order_by", list(data.findings)
    how = "test" if holdout.split is None else "split"
    return replace(table, holdout=None, aside=None), test, how, list(data.findings)


def _plan_in_words(comparison: MethodComparison, methods: list[Method], design: Design, n_ks: int) -> str:
    plan, sizes, last = comparison.plan, comparison.sample_sizes(), methods[-1]
    seconds = sum(plan.costs.seconds(method, size) for method in methods for size in sizes)
    # The race usually leaves the last method, and one other.
    left = plan.cost([last], design) * 1.3 if sizes else plan.cost(methods, design)
    seconds = (
        min(seconds, 2 * plan.seconds(FOLDS)) + left + min(n_ks * left / 2, plan.seconds(FOLDS))
    ) / plan.n_threads()
    fit = min(plan.costs.seconds(last, comparison.table.n_rows), FIT.default_seconds)
    seconds += OVERHEAD_SECONDS + fit / speed_up(last, plan.n_threads())
    threads = "1 thread" if plan.n_threads() == 1 else f"{plan.n_threads()} threads"
    duration = f"expect roughly {in_words(seconds)}"
    if plan.limit is not None and (
        seconds > plan.limit.left() / 2 or comparison.table.n_rows > MOST_COMPARED
    ):
        duration = f"expect up to {in_words(plan.limit.seconds)}"
    race = ", first on samples" if sizes and len(methods) > 1 else ""
    what = last.name if len(methods) == 1 else f"{len(methods)} methods"
    return f"Scoring {what}{race}. In all, {duration} on {threads}."


def _train(
    comparison: MethodComparison, table: TableRef, method: Method, k: int | None, folds: Round, n_fits: int
) -> Model:
    """Train the winner in its share of the time for `n_fits` fits, but on no fewer rows than a fold had."""
    plan, session = comparison.plan, comparison.session

    def allowance() -> tuple[int, float | None]:
        seconds = plan.seconds(FIT, speed_up(method, plan.n_threads())) / n_fits
        least = plan.costs.seconds(method, folds.data.splits[-1].n_train)
        found = plan.costs.allowance(method, table.n_rows, max(seconds, 1.05 * least))
        return found.n_rows, found.budget

    session.say(f"Training {method.name} on {table.n_rows:,} rows.")
    with session.quiet():
        model, left_out = fit_method(
            session, table, method, k, Allowance(*plan.decide(f"fit {n_fits}", allowance))
        )
    comparison.notes += left_out
    return model


def _test(table: TableRef, model: Model) -> Tested:
    return Tested.of(model, table.held.table)


def _method_table(
    comparison: MethodComparison, folds: Round, selections: Round | None, leader: str, k: int | None
) -> pd.DataFrame:
    metric, by_k = comparison.metric, {} if selections is None else selections.answers
    scored = {BASELINE: folds.answers[leader].baseline(), **folds.answers}
    scored |= {f"{leader}, k = {count}": answers for count, answers in by_k.items()}
    winner = leader if k is None else f"{leader}, k = {k}"

    def line(bootstrap: Bootstrap, answers: HeldOut, best: HeldOut, stopped_at: float) -> tuple[float, ...]:
        gap = (0, 0, 0) if answers is best else bootstrap.compare(metric, answers, best)[:3]
        return *bootstrap.estimate(metric, answers), *gap, stopped_at

    lines = {name: line(folds.bootstrap, answers, scored[winner], nan) for name, answers in scored.items()}
    for name, last in comparison.stopped.items():
        lines[name] = line(
            last.bootstrap, last.answers[name], last.answers[leader], last.data.splits[0].n_train
        )
    names = ["score", "low", "high", "difference", "difference_low", "difference_high", "stopped_at"]
    table = pd.DataFrame(list(lines.values()), pd.Index(list(lines), name="method"), names, dtype=float)
    table["is_recommended"] = table.index == winner
    return table.iloc[np.lexsort((-metric.sign * table["score"], -table["stopped_at"].fillna(inf)))]
