"""Train members, in any order and place, and add them up in their own order, so packing changes nothing."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from dgse.codes.decoding import Ballot, start_tally
from dgse.ensembles.inputs import is_compiled
from dgse.ensembles.member import cast_ballot
from dgse.learners.mlp.classifier import warm_up
from dgse.support.threads import stop_if_abandoned
from dgse.sweep.work.scoring import Point
from dgse.sweep.work.starting import Started

# Enough of a code to draw.
CODE_COLUMNS_KEPT = 200


class Trained(NamedTuple):
    result: Any  # the member, or just its ballot on the test rows
    fit_seconds: float
    seconds: float


class Batch:
    def __init__(self, trained: list[Trained]) -> None:
        self.seconds_each = fmean(member.seconds for member in trained)
        # Ballots go as one string of bytes: Dask would size, pickle and frame each of their arrays alone.
        self._content = pickle.dumps(trained, 5) if isinstance(trained[0].result, Ballot) else trained

    def __iter__(self) -> Iterator[Trained]:
        return iter(pickle.loads(self._content) if isinstance(self._content, bytes) else self._content)

    def __sizeof__(self) -> int:
        return len(self._content)


@dataclass(repr=False)
class Progress:
    """A cell's members so far: the members themselves, or else their tally and its scores on the way."""

    n_members: int = 0
    members: list[Any] = field(default_factory=list)
    tally: Any = None
    columns: list[np.ndarray] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)
    score_errors: dict[str, str] = field(default_factory=dict)
    at_own_size: np.ndarray | None = None
    fit_seconds: float = 0.0
    seconds: float = 0.0


def train(workload: Any, started: Started, indices: range) -> Iterator[Trained]:
    assert started.plan
    training, test = started.fold(workload).for_members(started.plan.common.learner)
    if is_compiled(started.plan.common.learner):
        warm_up()
    members = started.plan.train(training, indices)
    for index in indices:
        stop_if_abandoned()
        try:
            began = perf_counter()
            member = next(members)
            fitted = perf_counter()
            result = member if started.keeps_members else cast_ballot(member, test)
        except StopIteration:  # boosting may stop early
            return
        except Exception as error:
            error.add_note(f"in member {index}")
            raise
        yield Trained(result, fitted - began, perf_counter() - began)


def add_up(
    workload: Any, started: Started, progress: Progress, more: Iterable[Trained], limit: float = inf
) -> None:
    """Add members to `progress`, until there are no more or the cell has taken `limit` seconds."""
    assert started.plan
    plan, sizes = started.plan, set(started.sizes)
    if not started.keeps_members:
        training, test = started.fold(workload).for_members(plan.common.learner)
        scorer = started.scorer(workload, training.classes)
        progress.tally = progress.tally or start_tally(training.n_classes, test.n_rows, plan.rule)
    for result, fit_seconds, seconds in more:
        began = perf_counter()
        size = progress.n_members = progress.n_members + 1
        progress.fit_seconds += fit_seconds * (size <= plan.size)
        if started.keeps_members:
            progress.members.append(result)
        else:
            progress.tally.add(result)
            if size <= min(plan.size, CODE_COLUMNS_KEPT):
                progress.columns.append(result.column)
            if size == plan.size:
                progress.at_own_size = progress.tally.probabilities()
            if size in sizes:
                answers = scorer.answers_from(progress.tally.probabilities())
                progress.curve.append(scorer.scores(answers, progress.score_errors))
        progress.seconds += seconds + perf_counter() - began
        if progress.seconds >= limit:
            return
