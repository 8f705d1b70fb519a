"""Compare methods: race them on growing samples, and cross-validate those that are left."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import inf, log
from statistics import fmean
from typing import Any

import numpy as np
from scipy import special

from dgse.data.ref import TableRef, sample_rows
from dgse.data.values.column import spell
from dgse.engine.session import Session
from dgse.model.budget import has_budget, is_known
from dgse.model.choosing.rule import NEAR
from dgse.model.choosing.schedule import FOLDS, FOLDS_ON_A_SAMPLE, RACE, SELECTION, Design, Schedule, Stage
from dgse.model.choosing.shortlist import BASELINE
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric
from dgse.support.folds import assign_folds
from dgse.sweep.run import compute_cells
from dgse.sweep.spec.methods import Method, make_methods
from dgse.sweep.spec.scores import Score
from dgse.sweep.spec.splits import Dataset, Split, Splitting, split_table
from dgse.sweep.spec.sweep import Sweep
from dgse.sweep.store.database import Store

# Each round of the race trains on this many times the rows of the last, up to a fifth of the table.
GROWTH, LEAST_RACED_ROWS, MOST_TESTED_ROWS = 4, 200, 3000
# How many half-widths of its 95% interval a gap must be. Where a loser might yet catch up, it takes more.
CLEAR, BEYOND_DOUBT = 1.25, 3.0
# Each period more makes the first folds' training rows fewer.
MOST_FOLDS_IN_TIME = 5
# With an order in time, the last of this many periods is what is tested.
PERIODS = 5
# Where test rows give the estimate, the folds have only to rank the methods.
MOST_COMPARED = 50_000
ENOUGH_TO_STRATIFY = 1000  # independent rows or groups


@dataclass(frozen=True)
class Round:
    """The methods that were scored on the same rows, with their predictions."""

    sweep: Sweep
    answers: dict[Any, HeldOut]  # by method's name; in a feature sweep, by k
    late: Sequence[Method] = ()  # those that the deadline cut off

    @property
    def data(self) -> Dataset:
        return self.sweep.datasets[0]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(next(iter(self.answers.values())).units)


@dataclass(eq=False)
class MethodComparison:
    session: Session
    store: Store
    schedule: Schedule
    table: TableRef  # the training rows or, of a large table, their sample
    n_all_rows: int
    metric: Metric
    scores: list[Score]
    seed: int
    is_tested_apart: bool  # whether other rows give the estimate
    notes: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    stopped: dict[str, Round] = field(default_factory=dict)  # each loser of the race, with its last round

    def race(self, methods: list[Method]) -> list[Method]:
        """Drop the methods that are clearly behind on a sample, and are not catching up."""
        gaps: dict[str, float] = {}
        for size in self.sample_sizes():
            if len(methods) < 2 and self.schedule.limit is None:
                break  # there is nothing to drop, and no timing is needed
            if not self.schedule.decide(f"affords {size}", partial(self._affords, methods, size)):
                break
            train, test = self._race_split
            sample = train[sample_rows(self.table.targets[train], size, self.seed)]
            # One row of every class, so that all rounds' predictions have the same columns.
            rows = np.unique(np.r_[sample, test, np.unique(self.table.targets, return_index=True)[1]])
            split = Split.of(np.searchsorted(rows, sample), np.searchsorted(rows, test), len(rows))
            sweep = Sweep(self.session, [Dataset(self.table.take(rows), [split])], methods, self.scores, {})
            with self.session.quiet():
                found = self._run(f"race {size}", sweep, RACE)
            # On a small sample, what delays a known method is start-up, such as compiling its kernels.
            delayed = [method for method in found.late if is_known(method)]
            self._note_late([method for method in found.late if not is_known(method)])
            methods = [m for m in methods if m.name in found.answers or any(m is other for other in delayed)]
            if delayed:
                break
            losers = self._losers(found, methods, gaps, size)
            self.stopped |= dict.fromkeys(losers, found)
            if losers:
                self.session.say(
                    f"Clearly behind after training on {len(sample):,} rows: {', '.join(losers)}."
                )
            methods = [method for method in methods if method.name not in losers]
        return methods

    def sample_sizes(self) -> list[int]:
        least = max(LEAST_RACED_ROWS, 5 * len(self.table.classes))
        sizes = (self.table.n_rows // 5 // GROWTH**steps for steps in range(16))
        return sorted(size for size in sizes if size >= least)

    def design(self, methods: list[Method], folds: int | None, repeats: int | None) -> Design:
        table, holdout = self.table, self.table.holdout
        most_folds = min(int(table.class_sizes.max()), table.n_groups or table.n_rows)
        if holdout is not None:
            most_folds, repeats = MOST_FOLDS_IN_TIME, repeats or 1
            if holdout.order_by is None:
                assert table.aside is not None
                folds = table.aside.nunique()
        n_rows = min(table.n_rows, MOST_COMPARED) if self.is_tested_apart else table.n_rows
        return self.schedule.design(methods, n_rows, most_folds, folds, repeats, self._folds_stage)

    def cross_validate(self, methods: list[Method], design: Design) -> Round:
        sample = self.table.sample(design.n_rows, self.seed)
        splitting = Splitting(design.folds, design.repeats, self.seed, _can_stratify(sample, self.metric))
        data = split_table(self.session, sample, splitting)
        repeats = data.splits[-1].repeat + 1
        times = f", {repeats} times over" if repeats > 1 else ""
        self.session.say(
            f"Cross-validating {', '.join(method.name for method in methods)} on "
            f"{len(data.splits) // repeats} folds of {sample.n_rows:,} rows{times}."
        )
        if sample.n_rows < self.n_all_rows:
            data = replace(data, findings=())  # a class that is rare in a sample says nothing of the table
            self.notes.append(
                f"Methods were compared on a sample of {sample.n_rows:,} of the {self.n_all_rows:,} rows."
            )
        settings = splitting.describe([sample]) | {"metric": self.metric.name}
        methods = [*make_methods([BASELINE], self.seed), *methods]
        found = self._run(
            "folds", Sweep(self.session, [data], methods, self.scores, settings), self._folds_stage
        )
        self._note_late(found.late)
        return found

    def select_columns(self, method: Method, ks: list[int], folds: Round) -> Round | None:
        """Try a selecting method at each k, in the same folds; or at as many k as there is time for."""
        each = sum(self.schedule.costs.seconds(method, split.n_train) for split in folds.data.splits)
        n_ks = self.schedule.decide(
            "ks", lambda: min(len(ks), max(1, int(self.schedule.seconds(SELECTION) / each)))
        )
        tried = [ks[position] for position in ((np.arange(n_ks) + 0.5) * len(ks) / n_ks).astype(int)]
        if n_ks < len(ks):
            self.notes.append(f"For lack of time, only these numbers of columns were tried: {tried}.")
        self.session.say(f"Trying {method.name} with fewer columns: {', '.join(map(str, tried))}.")
        sweep = Sweep(self.session, [folds.data], [method], self.scores, folds.sweep.settings, ks=tried)
        deadline, is_rerun = self.schedule.deadline(SELECTION), self.schedule.has_decided("late")
        late = self.schedule.decide(
            "late", lambda: list({cell.k for cell in compute_cells(sweep, self.store, deadline=deadline)})
        )
        if late:
            self.notes.append(f"Time ran out before k was scored at {[k for k in tried if k in late]}.")
            if not (tried := [k for k in tried if k not in late]):
                return None
            sweep = replace(sweep, ks=tried)
        if is_rerun:
            compute_cells(sweep, self.store)
        answers = {k: self._answers(sweep, 0, k) for k in tried}
        scored = {k: found for k, found in answers.items() if found is not None}
        return Round(sweep, scored) if scored else None

    @property
    def _folds_stage(self) -> Stage:
        return FOLDS_ON_A_SAMPLE if self.is_tested_apart and self.table.n_rows > MOST_COMPARED else FOLDS

    def _affords(self, methods: list[Method], size: int) -> bool:
        return sum(self.schedule.costs.seconds(method, size) for method in methods) <= self.schedule.seconds(
            RACE
        )

    @cached_property
    def _race_split(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows to draw the samples from, and others to test on: later ones, or of other groups."""
        table = self.table
        if table.holdout is not None:
            train, test = table.given_pairs(PERIODS - 1)[-1]
        else:
            is_tested = assign_folds(table.targets, table.groups, 3, self.seed) > 0
            train, test = np.flatnonzero(~is_tested), np.flatnonzero(is_tested)
        return train, test[sample_rows(table.targets[test], MOST_TESTED_ROWS, self.seed)]

    def _losers(self, found: Round, methods: list[Method], gaps: dict[str, float], size: int) -> list[str]:
        """`gaps` has how far behind each method was in the last round, and is brought up to date."""
        metric, bootstrap, losers = self.metric, found.bootstrap, []
        merits = {name: metric.sign * metric.of(answers) for name, answers in found.answers.items()}
        leader = max(methods, key=lambda method: np.nan_to_num(merits[method.name], nan=-inf))
        # subclass_auto changes its experts as the rows grow, so a sample does not show how it will do.
        protected = max(filter(has_budget, methods), key=lambda method: merits[method.name], default=None)
        rounds_to_go = log(self.table.n_rows / size) / log(GROWTH)
        for method in methods:
            gap = merits[leader.name] - merits[method.name]
            earlier, gaps[method.name] = gaps.get(method.name), gap
            if method is protected or not gap > NEAR * metric.unit:
                continue
            difference = bootstrap.compare(metric, found.answers[leader.name], found.answers[method.name])
            reach = (difference.high - difference.low) / 2
            if earlier is not None:
                is_loser = gap > CLEAR * reach and gap - max(0, earlier - gap) * rounds_to_go > 0
            else:  # no trend is known yet
                is_loser = rounds_to_go < 1.5 and gap > reach * (
                    CLEAR if has_budget(leader) else BEYOND_DOUBT
                )
            if is_loser:
                losers.append(method.name)
        return losers

    def _run(self, name: str, sweep: Sweep, stage: Stage) -> Round:
        data, is_rerun = sweep.datasets[0], self.schedule.has_decided(name)
        names, n_folds = self.schedule.decide(name, lambda: self._until_deadline(sweep, stage))
        late = [method for method in sweep.methods if method.name not in names]
        if n_folds < len(data.splits):
            self.notes.append(f"Time ran out after {n_folds} of the {len(data.splits)} folds.")
        sweep = _narrowed(sweep, names, n_folds)
        if is_rerun:
            compute_cells(sweep, self.store)
        answers = {
            method.name: self._answers(sweep, position) for position, method in enumerate(sweep.methods)
        }
        if not (scored := {key: a for key, a in answers.items() if a is not None and key != BASELINE}):
            raise ValueError(f"No method could be scored on this table. {self.notes[-1]}")
        return Round(sweep, scored, late)

    def _note_late(self, methods: Sequence[Method]) -> None:
        if methods:
            self.notes.append(f"Time ran out before {', '.join(m.name for m in methods)} could be scored.")

    def _until_deadline(self, sweep: Sweep, stage: Stage) -> tuple[list[str], int]:
        """Compute what there is time for. Return the methods that are scored, and on how many folds."""
        n_folds = len(sweep.datasets[0].splits)
        done = {method.name: n_folds for method in sweep.methods}
        for cell in compute_cells(sweep, self.store, deadline=self.schedule.deadline(stage)):
            name = sweep.methods[cell.method].name
            done[name] = min(done[name], cell.fold)
        if all(done.values()):
            return list(done), min(done.values())
        # One that finished nothing has held up the others, which get another chance.
        names = [name for name in done if done[name] or name == BASELINE]
        if len(done) > len(names) > (BASELINE in names):
            return self._until_deadline(_narrowed(sweep, names, n_folds), stage)
        n_rows = sweep.datasets[0].splits[0].n_train
        real = [method for method in sweep.methods if method.name != BASELINE]
        names = [
            *{BASELINE} & done.keys(),
            min(real, key=lambda m: self.schedule.costs.seconds(m, n_rows)).name,
        ]
        compute_cells(_narrowed(sweep, names, 1), self.store)  # a late model is better than none
        return names, 1

    def _answers(self, sweep: Sweep, position: int, k: int | None = None) -> HeldOut | None:
        """A method's predictions, whose timings go to the cost model; or None and a note, if it failed."""
        method, data = sweep.methods[position], sweep.datasets[0]
        name = method.name if k is None else f"{method.name}, k = {k}"
        cells = [self.store.lookup(c.fingerprint) for c in sweep.cells if (c.method, c.k) == (position, k)]
        if (answers := self.store.held_out(sweep.manifest, 0, position, k)) is None:
            self.failed.append(name)
            error = next(cell for cell in cells if isinstance(cell, str))
            self.notes.append(f"{name} failed, and was left out: {error}")
            return None
        if self.metric.reads != "labels" and np.isnan(answers.probabilities).any():
            self.notes.append(
                f"{name} was left out: it gives no probabilities, which {self.metric.name} needs."
            )
            return None
        if k is None:
            seconds = fmean(cell["fit_seconds"] for cell in cells if isinstance(cell, dict))
            self.schedule.costs.record(method, fmean(split.n_train for split in data.splits), seconds)
        return replace(answers, classes=[spell(label) for label in data.classes])


def _can_stratify(table: TableRef, metric: Metric) -> bool:
    """Stratified folds test on the very class sizes that they train on, luck included.

    On a small table with little signal that flatters a method by 2 to 4 points, unless the score ignores
    the classes' sizes or they were made equal by design.
    """
    n_units, sizes = table.n_groups or table.n_rows, table.class_sizes
    unevenness = ((sizes / sizes.mean() - 1) ** 2).mean() * n_units  # Pearson's chi-squared
    is_balanced = special.chdtr(len(sizes) - 1, unevenness) < 0.05
    return n_units >= ENOUGH_TO_STRATIFY or metric.weighs_classes_equally or bool(is_balanced)


def _narrowed(sweep: Sweep, names: list[str], n_folds: int) -> Sweep:
    data, methods = sweep.datasets[0], [method for method in sweep.methods if method.name in names]
    if len(methods) == len(sweep.methods) and n_folds == len(data.splits):
        return sweep
    return replace(sweep, datasets=[replace(data, splits=data.splits[:n_folds])], methods=methods)
