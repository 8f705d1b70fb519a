"""The steps of `dgse choose`, in order."""

import json
import os
import sys
import warnings
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from dgse.data.locations import without_secrets
from dgse.model.choosing import explaining
from dgse.model.choosing.choice import Choice, Procedure
from dgse.model.choosing.contest import Contest
from dgse.model.choosing.shortlist import BASELINE, Candidate, Size, design, ladder, shortlist, sweep_seconds
from dgse.model.choosing.workshop import Workshop
from dgse.scores.bootstrap import Interval
from dgse.scores.evaluation import summarise
from dgse.scores.metrics import Metric

# Each period more makes the first folds' training rows fewer.
MOST_FOLDS_IN_TIME = 5
# Starting workers, resampling and drawing.
OVERHEAD_SECONDS = 10


@dataclass(frozen=True)
class Request:
    metric: Metric
    k: int | str | None
    folds: int | None
    repeats: int | None
    group_copies: bool
    folder: Path
    model_path: Path | None
    progress: bool

    def say(self, text: str) -> None:
        if self.progress:
            print(text, file=sys.stderr, flush=True)


def choose(shop: Workshop, request: Request, doubts: list[str]) -> Choice:
    """`doubts` are the warnings that reading the table gave."""
    survey, metric = shop.survey, request.metric
    request.say(survey.description)
    _warn(doubts + survey.findings)
    size = Size(len(survey.targets), survey.n_encoded, len(survey.classes))
    candidates, notes = shortlist(size, survey.class_sizes, metric)
    ks, splitting = _ks(shop, request.k), _splitting(shop, request, candidates, size)
    request.say(_plan_in_words(shop, candidates, size, splitting, len(ks)))

    options = splitting | {"group_copies": request.group_copies, "progress": request.progress}
    contest = Contest(shop, metric, request.folder, options)
    results = contest.compare_methods(candidates)
    if ks and contest.has_signal:
        request.say(f"Trying the best with fewer columns: {', '.join(map(str, ks))}.")
        contest.compare_selections(ks, must_select=request.k != "auto")
    outcome = contest.outcome()
    winner, cautions = outcome.winner, []

    request.say(f"Training {winner.name}, and finding the columns that matter.")
    model = explained = shop.fit(winner, shop.training_rows())
    if shop.has_test_rows:
        tested = shop.test(model, test_rows := shop.test_rows())
        _warn(cautions := [f"In the test rows: {caution}" for caution in tested.cautions])
        evaluation = tested.evaluation([metric.name], shop.seed, survey.test_units)
        *estimate, baseline, beats_baseline = evaluation.scores.iloc[0]
        trials: Any = [explaining.Trial(model, test_rows)]
    else:
        evaluation = summarise(outcome.answers, outcome.bootstrap, [metric.name], n_groups=survey.n_groups)
        estimate, baseline = list(outcome.estimate), outcome.pick.baseline
        beats_baseline = outcome.pick.beats_baseline
        trials = explaining.fold_trials(shop, winner, model, contest.folds)
    how, held_out_by = _holdout_of(shop)
    if how == "order_by":  # the latest rows are the most like those to come
        model = shop.fit(winner, shop.whole)
    if request.model_path is not None:
        model.save(request.model_path)

    importance, pair_columns, failures = explaining.explain(
        shop, explained, trials, metric.name, evaluation.confusion
    )
    audit = [finding["message"] for finding in json.loads(results["audit"].item())]
    if metric.rewards_balancing:  # the advice on lopsided classes has been taken
        audit = [message.partition(" If they matter,")[0] for message in audit]
    findings = [doubt.removeprefix(f"{survey.name}: ") for doubt in doubts] + audit + survey.findings
    return Choice(
        model=model,
        method=winner.method,
        metric=metric.name,
        estimate=Interval(*map(float, estimate)),
        cross_validated=Interval(*map(float, outcome.estimate)),
        baseline=float(baseline),
        beats_baseline=bool(beats_baseline) and winner.method != BASELINE,
        methods=outcome.methods,
        evaluation=evaluation,
        importance=importance,
        pair_columns=pair_columns,
        findings=findings + cautions,
        notes=notes + contest.notes + failures,
        results=results,
        model_path=request.model_path,
        procedure=Procedure(
            name=survey.name,
            description=survey.description,
            what_it_is=winner.description,
            recipe=winner.recipe,
            optimism=outcome.pick.optimism,
            baseline=outcome.pick.baseline,
            n_rows=len(survey.targets),
            n_groups=survey.n_groups,
            folds=len(contest.folds) // splitting["repeats"],
            repeats=splitting["repeats"],
            holdout=how,
            held_out_by=held_out_by,
            n_trained=survey.n_rows if how == "order_by" else len(survey.targets),
            k=request.k,
        ),
    )


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)


def _ks(shop: Workshop, k: int | str | None) -> list[int]:
    n_columns = len(shop.survey.schema.features)
    if not isinstance(k, Integral):
        return [] if k is None else ladder(n_columns)
    if int(k) > n_columns:
        raise ValueError(f"k is {k:,}, but {shop.survey.name} has only {n_columns:,} feature columns.")
    return [int(k)]


def _splitting(shop: Workshop, request: Request, candidates: list[Candidate], size: Size) -> dict[str, Any]:
    survey, holdout = shop.survey, shop.holdout
    if holdout is not None and survey.n_marked_folds:
        if request.folds is not None:
            raise ValueError(f"Column {survey.aside!r} numbers the folds, so folds cannot be given too.")
        return {"split": holdout.split, "cv": survey.n_marked_folds, "repeats": request.repeats or 1}
    most = min(int(survey.class_sizes.max()), survey.n_groups or len(survey.targets))
    if holdout is not None and holdout.order_by is not None:
        folds, _ = design(candidates, size, MOST_FOLDS_IN_TIME, request.folds, 1)
        return {"order_by": survey.aside, "cv": folds, "repeats": request.repeats or 1}
    folds, repeats = design(candidates, size, most, request.folds, request.repeats)
    return {"cv": folds, "repeats": repeats}


def _plan_in_words(
    shop: Workshop, candidates: list[Candidate], size: Size, splitting: dict[str, Any], n_ks: int
) -> str:
    folds, repeats, last = splitting["cv"], splitting["repeats"], candidates[-1]
    seconds = sweep_seconds([*candidates, *[last] * (n_ks // 2)], size, folds, repeats) + 1.5 * last.cost(
        size
    )
    n_threads = max(1, shop.connection.backend.n_threads())
    seconds = OVERHEAD_SECONDS + seconds / n_threads
    duration = f"{10 * round(seconds / 10)} seconds" if seconds < 95 else f"{seconds / 60:,.0f} minutes"
    return (
        f"Comparing {len(candidates)} methods on {folds} folds{f', {repeats} times over' * (repeats > 1)}. "
        f"In all, expect roughly {duration} on {n_threads} thread{'s' * (n_threads > 1)}."
    )


def _holdout_of(shop: Workshop) -> tuple[str | None, str | None]:
    if (holdout := shop.holdout) is None:
        return None, None
    if holdout.test is not None:
        return "test", os.path.basename(without_secrets(holdout.test)) if isinstance(
            holdout.test, str
        ) else None
    how = "order_by" if holdout.split is None else "folds" if shop.survey.n_marked_folds else "split"
    return how, str(shop.survey.aside)
