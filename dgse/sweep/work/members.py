"""Train members, in any order and place, and add them up in their own order, so packing changes nothing."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from dgse.codes.decoding import Ballot, Rule, start_tally
from dgse.ensembles.base import rule_of
from dgse.ensembles.inputs import is_compiled
from dgse.ensembles.member import cast_ballot
from dgse.learners.mlp.classifier import warm_up
from dgse.learners.pipelines import last_step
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
class Decoded:
    """What one decoding has made of a cell's members so far."""

    tally: Any = None  # None if the members themselves are kept
    curve: list[Point] = field(default_factory=list)
    score_errors: dict[str, str] = field(default_factory=dict)
    at_own_size: np.ndarray | None = None


@dataclass(repr=False)
class Progress:
    """A cell's members so far: the members themselves, or else their tallies and scores on the way."""

    n_members: int = 0
    members: list[Any] = field(default_factory=list)
    decoded: list[Decoded] = field(default_factory=list)  # for the cell, then for each of its twins
    columns: list[np.ndarray] = field(default_factory=list)
    fit_seconds: float = 0.0
    seconds: float = 0.0


def twin_rules(workload: Any, started: Started) -> list[Rule]:
    twins = started.cell.twins if started.cell else ()
    return [rule_of(last_step(workload.methods[twin.method].unpack().classifier)) for twin in twins]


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
        progress.decoded = progress.decoded or [
            Decoded(start_tally(training.n_classes, test.n_rows, rule))
            for rule in (plan.rule, *twin_rules(workload, started))
        ]
    for result, fit_seconds, seconds in more:
        began = perf_counter()
        size = progress.n_members = progress.n_members + 1
        progress.fit_seconds += fit_seconds * (size <= plan.size)
        if started.keeps_members:
            progress.members.append(result)
        elif size <= min(plan.size, CODE_COLUMNS_KEPT):
            progress.columns.append(result.column)
        for decoded in progress.decoded:
            decoded.tally.add(result)
            if size == plan.size:
                decoded.at_own_size = decoded.tally.probabilities()
            if size in sizes:
                answers = scorer.answers_from(decoded.tally.probabilities())
                decoded.curve.append(scorer.scores(answers, decoded.score_errors))
        progress.seconds += seconds + perf_counter() - began
        if progress.seconds >= limit:
            return
