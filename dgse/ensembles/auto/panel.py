"""Which experts a fit has, and how much each may spend."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from dgse.ensembles.auto.split import count_parts
from dgse.ensembles.learner import check_classifier, seeded_where_unset
from dgse.learners.adapting import fit_learner
from dgse.learners.copies import for_one_thread
from dgse.learners.experts.boosting import BoostingExpert
from dgse.learners.experts.expert import FEWEST_ROWS, Expert
from dgse.learners.experts.forests import TreeExpert
from dgse.learners.experts.gaussian import LinearExpert, QuadraticExpert
from dgse.learners.experts.regions import PROBED_ROWS, RegionExpert
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.learners.experts.smooth import KernelExpert, NetworkExpert
from dgse.learners.exporting import Foreign, to_runtime
from dgse.learners.metadata import weight_keyword
from dgse.learners.text import EmbeddingExpert, NgramExpert
from dgse.runtime.experts import FittedClassifier, FittedExpert
from dgse.runtime.storage import NotDataError
from dgse.support.messages import listed

Experts = dict[str, Expert]
ExpertChoice = str | Iterable[str] | Mapping[str, str | BaseEstimator | Expert] | None

PANEL: Experts = {
    "boosting": BoostingExpert(),
    "deep_boosting": BoostingExpert(max_rows=500_000, most_leaves=500, is_deep=True),
    "linear": LinearExpert(),
    "kernel": KernelExpert(),
    "quadratic": QuadraticExpert(),
    "oblique_trees": TreeExpert(is_oblique=True),
    "network": NetworkExpert(),
    "trees": TreeExpert(),
    # These two average over labels that are too noisy to learn row by row.
    "smooth_kernel": KernelExpert(centres=150, ridge=0.5, bandwidth=1.0, is_gaussian=True),
    "coarse_trees": TreeExpert(most_trees=60, largest_leaf=12),
    "regions": RegionExpert(),
    "ngrams": NgramExpert(),
    "embeddings": EmbeddingExpert(),
}
# Where all features are texts' scores for the classes, the others cost several times as much and add little.
_FOR_TEXT_ALONE = ("linear", "quadratic", "ngrams", "embeddings")
# A trial that had this share of the rows that a final fit would have is kept in its place.
_NEARLY_ALL = 0.95
# Of the cost after the first trials, about this share is left once the experts that add little are dropped.
_SURVIVING_SHARE = 0.8
# What the first members' trials may cost, as a share of the experts' cost.
PROBE_SHARE = 0.04
# On shorter tables the experts' limits hardly bind, so more effort gains nothing.
LONG_TABLE = 20_000
_EFFORTS = 2 ** np.arange(6, -10, -0.25)


@dataclass(frozen=True, kw_only=True)
class ClassifierExpert(Expert):
    """A classifier of the user's own."""

    input_form = "raw"
    classifier: BaseEstimator
    max_rows: int = 10**9

    def cost(self, shape: Shape) -> float:
        return BoostingExpert().cost(shape)  # for want of anything better

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        classifier = for_one_thread(seeded_where_unset(self.classifier, int(generator.integers(2**31 - 1))))
        # Weights that differ only by class come from sampling, and the pool's intercepts can undo that.
        by_class = (rows.class_masses / np.bincount(rows.targets))[rows.targets]
        are_needed = not np.allclose(rows.weights, 1 if weight_keyword(classifier) else by_class)
        weights = rows.weights if are_needed else None
        fitted = fit_learner(classifier, rows.X, rows.targets, sample_weight=weights, groups=rows.groups)
        try:
            return FittedClassifier(to_runtime(fitted))
        except NotDataError:
            return FittedClassifier(Foreign(fitted))


class Panel(NamedTuple):
    experts: Experts
    seconds: float  # the estimate for the whole fit
    left_out: list[str]  # what the budget cut
    spare_seconds: float = math.inf  # of the budget
    dropped: tuple[str, ...] = ()  # by the probe

    @property
    def has_regions(self) -> bool:
        return any(isinstance(expert, RegionExpert) for expert in self.experts.values())

    def regions(self) -> tuple[str, RegionExpert]:
        return next((name, own) for name, own in self.experts.items() if isinstance(own, RegionExpert))


def choose_panel(
    choice: ExpertChoice,
    shape: Shape,
    budget: float | None,
    n_independent_rows: int,
    n_whole_rows: int | None = None,
) -> Panel:
    """The experts that suit a table, or else all that are named, with the effort that the budget allows."""
    if choice is None and shape.is_all_text:
        choice = [*_FOR_TEXT_ALONE, "regions"] if n_whole_rows else _FOR_TEXT_ALONE
    elif choice is None and n_whole_rows:
        # It is for long tables, but would see only the sample, in one task that the whole cluster waits for.
        choice = [name for name in PANEL if name != "deep_boosting"]
    n_rows, named = n_whole_rows or shape.n_rows, _named_experts(choice)
    if len(regional := [name for name, expert in named.items() if isinstance(expert, RegionExpert)]) > 1:
        raise ValueError(f"experts may name the regions only once, but has them as {listed(regional)}.")
    named = named | {
        name: RegionExpert(n_rows=n_rows, is_beyond_sample=n_whole_rows is not None) for name in regional
    }
    experts = {name: expert for name, expert in named.items() if expert.suits(shape)} or named
    counts = count_parts(n_independent_rows, shape.n_classes)

    def seconds(experts: Experts) -> float:
        fits = sum(_cost(expert, shape, *counts) for expert in experts.values())
        return _overhead(shape) + (1 + PROBE_SHARE) * fits + _probe_cost(experts, shape)

    if budget is None:
        return Panel(experts, seconds(experts), [])
    chosen, left_out = experts, []
    for effort in _EFFORTS:
        if effort > 1 and shape.n_rows <= LONG_TABLE:
            continue
        if effort < 1 and shape.n_rows <= FEWEST_ROWS:
            break
        chosen = {name: _with_effort(expert, effort, shape) for name, expert in experts.items()}
        if effort < 1:
            # Regions go once they would see no more rows than the others do.
            chosen = {
                name: expert for name, expert in chosen.items() if name not in regional or expert.suits(shape)
            } or chosen
            most_rows = max(e.n_rows if isinstance(e, RegionExpert) else e.max_rows for e in chosen.values())
            left_out = [f"all but {most_rows:,} of the {n_rows:,} rows"]
            left_out += [f"the expert {name}" for name in experts if name not in chosen]
        if seconds(chosen) <= budget:
            break
    while len(chosen) > 1 and seconds(chosen) > budget:
        costliest = max(chosen, key=lambda name: _cost(chosen[name], shape, *counts))
        left_out.append(f"the expert {costliest}")
        del chosen[costliest]
    return Panel(chosen, seconds(chosen), left_out, max(0.0, budget - seconds(chosen)))


def names_regions(choice: ExpertChoice) -> bool:
    """Whether these experts include the regions. A malformed choice is left for `fit` to refuse."""
    try:
        return any(isinstance(expert, RegionExpert) for expert in _named_experts(choice).values())
    except (TypeError, ValueError):
        return False


def keeps_trial(expert: Expert, n_rows: int, n_parts: int, n_held_out: int) -> bool:
    """Whether its one trial has so nearly all the rows that it can use that no final fit is needed."""
    seen = min(expert.max_rows, n_rows * (1 - 1 / n_parts))
    is_enough = seen >= _NEARLY_ALL * min(expert.max_rows, n_rows)
    return n_held_out == 1 and is_enough and not isinstance(expert, RegionExpert)


def cost_after_first_trial(expert: Expert, shape: Shape, n_parts: int, n_held_out: int) -> float:
    # The probe has already asked whether regions repay their cost.
    if isinstance(expert, RegionExpert) or keeps_trial(expert, shape.n_rows, n_parts, n_held_out):
        return 0.0
    final_fit = expert.cost(shape.at_most(expert.max_rows))
    return (n_held_out - 1) * _trial_cost(expert, shape, n_parts) + final_fit


def _cost(expert: Expert, shape: Shape, n_parts: int, n_held_out: int) -> float:
    if isinstance(expert, RegionExpert):
        final_fit = expert.cost(shape._replace(n_rows=expert.n_rows))
        return n_held_out * _trial_cost(expert, shape, n_parts) + final_fit
    if later := cost_after_first_trial(expert, shape, n_parts, n_held_out):
        return _trial_cost(expert, shape, n_parts) + _SURVIVING_SHARE * later
    return expert.cost(shape.at_most(expert.max_rows))


def _trial_cost(expert: Expert, shape: Shape, n_parts: int) -> float:
    n_seen = shape.n_rows - shape.n_rows // n_parts
    return expert.for_trial().cost(shape.at_most(min(n_seen, expert.max_rows)))


def _probe_cost(experts: Experts, shape: Shape) -> float:
    """The other experts' quick trials, and the learners', which come to about two fits of the probed rows."""
    if not any(isinstance(expert, RegionExpert) for expert in experts.values()):
        return 0.0
    return sum(
        2 * expert.cost(shape.at_most(min(PROBED_ROWS, expert.n_rows)))
        if isinstance(expert, RegionExpert)
        else expert.quick().for_trial().cost(shape.at_most(expert.quick().max_rows))
        for expert in experts.values()
    )


def _overhead(shape: Shape) -> float:
    """Checking, splitting, sampling and scaling the rows, and fitting the pool."""
    n_pooled = min(shape.n_rows, 5_000) * shape.n_classes
    n_scaled = min(shape.n_rows, 20_000) * shape.n_features
    return 0.03 + shape.n_rows * (6e-7 + 1e-8 * shape.n_features) + 2e-7 * n_scaled + 2e-6 * n_pooled


def _with_effort(expert: Expert, effort: float, shape: Shape) -> Expert:
    if effort < 1:
        expert = replace(expert, max_rows=min(expert.max_rows, shape.n_rows))
    return expert if effort == 1 else expert.with_effort(effort)


def _named_experts(choice: ExpertChoice) -> Experts:
    if choice is None:
        return PANEL
    if isinstance(choice, str):
        choice = [choice]
    if not isinstance(choice, Mapping):
        names = list(choice) if isinstance(choice, Iterable) else [choice]
        if not all(isinstance(name, str) for name in names):
            raise ValueError(
                f"experts must be a list of names, or a dict of name to classifier; got {choice!r}."
            )
        choice = {name: name for name in names}
    if not choice:
        raise ValueError("experts is empty. Name at least one, or leave it as None for all.")
    return {str(name): _as_expert(name, value) for name, value in choice.items()}


def _as_expert(name: str, value: str | BaseEstimator | Expert) -> Expert:
    if isinstance(value, Expert):
        return value
    if not isinstance(value, str):
        check_classifier(value, f"The expert {name!r}")
        return ClassifierExpert(classifier=value)
    if value not in PANEL:
        raise ValueError(f"Unknown expert {value!r}. Choose from {', '.join(PANEL)}, or give a classifier.")
    return PANEL[value]
