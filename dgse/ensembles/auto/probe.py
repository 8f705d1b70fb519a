"""The first stage on a large table: a few regions, against every other expert on a small sample.

It settles the members' learner, whether regions are worth training, and whether the others need more rows.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dgse.ensembles.auto.panel import Experts, Panel
from dgse.ensembles.auto.plan import AutoPlan
from dgse.ensembles.auto.regions import fit_region, route_all, uniform_sample
from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.auto.stages import first_trials
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import Common
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.pool import mean_and_error, pooled_losses
from dgse.learners.experts.regions import PROBED_ROWS, Regions, RegionTrees
from dgse.learners.experts.rows import Shape, around_one
from dgse.runtime.regions import RegionMember
from dgse.support.threads import one_thread

HELD_OUT_SHARE, MOST_HELD_OUT_ROWS = 1 / 8, 5_000
# A learner that would double the time of the fit must lower the log loss by this. No costlier one is tried.
PRICE = 0.08
# Ratios of losses that are well below this mean little.
_SMALL_LOSS = 0.05
# Regions must lower the loss by this many standard errors, and by this share.
CLEAR_GAIN, LEAST_GAIN = 2.0, 0.01
# The other experts get no more rows if regions have under this share of their loss, and they hardly lower it.
FAR_AHEAD, HARDLY_LOWER = 0.5, 0.85


def first_stage(common: Common, split: InnerSplit, panel: Panel, training: TrainingSet) -> AutoPlan:
    if panel.has_regions and split.held_out_parts:
        with one_thread():
            if probe := _plan_probe(common, split, panel, training):
                return probe
    return first_trials(common, split, panel)


@dataclass(frozen=True, kw_only=True)
class ProbePlan(AutoPlan):
    """Each task tries a learner in the probed regions, or else a quick expert. All score the same rows."""

    regions: Regions
    learners: list[Expert]
    prices: np.ndarray  # of the learners
    quick: Experts
    eligible: np.ndarray  # marks the rows to train on
    probed: dict[int, np.ndarray]  # those rows of each probed region
    held_out: tuple[np.ndarray, np.ndarray]  # positions and weights

    def run_task(self, index: int, training: TrainingSet, generator: np.random.Generator) -> np.ndarray:
        if index >= len(self.learners):
            expert = list(self.quick.values())[index - len(self.learners)]
            return self.try_expert(expert, training, self.eligible, self.held_out, generator).scores
        regions = replace(self.regions, learner=self.learners[index])
        members = [RegionMember(np.zeros(0, np.int32), None)] * len(regions)
        for region, rows in self.probed.items():
            members[region] = fit_region(regions, region, rows, self.split, training)
        X = self.split.features(training, self.held_out[0], "raw")
        return regions.assemble(members).scores(X).astype(np.float32)

    def following(self, parts: list[Any], training: TrainingSet) -> AutoPlan:
        (rows, weights), (name, expert) = self.held_out, self.panel.regions()
        targets, quick = self.split.targets[rows], parts[len(self.learners) :]
        importance = weights * self.split.class_weights[targets]
        importance /= importance.sum()

        def losses(scores: list[np.ndarray]) -> np.ndarray:
            return pooled_losses(np.array(scores), targets, weights)

        pooled = [losses([*quick, own]) for own in parts[: len(self.learners)]]
        best = int(np.argmin(np.array(pooled) @ importance + self.prices))
        if expert.is_beyond_sample and not isinstance(self.learners[best], RegionTrees):
            # Trees gain most from the rows beyond the sample, so a tie on the sample goes to them.
            gain, error = mean_and_error(pooled[0] - pooled[best], importance)
            best = best if gain > CLEAR_GAIN * error else 0
        experts = self.panel.experts | {
            name: replace(expert, columns=self.regions.columns, learner=self.learners[best])
        }
        if quick:
            without, alone = losses(quick), importance @ losses([parts[best]])
            gain, error = mean_and_error(without - pooled[best], importance)
            is_hardly_lowered = importance @ pooled[best] + _SMALL_LOSS > HARDLY_LOWER * (alone + _SMALL_LOSS)
            # Regions of a sample say little of what the rows beyond it would give.
            if (
                gain <= max(CLEAR_GAIN * error, LEAST_GAIN * (importance @ without))
                and not expert.is_beyond_sample
            ):
                del experts[name]
            elif alone < FAR_AHEAD * (importance @ without) and is_hardly_lowered:
                experts |= self.quick
        panel = self.panel._replace(experts=experts, dropped=() if name in experts else (name,))
        return first_trials(self.inherited()["common"], self.split, panel)


def _plan_probe(common: Common, split: InnerSplit, panel: Panel, training: TrainingSet) -> ProbePlan | None:
    """None if the probed regions have no row to hold out."""
    generator, (name, expert) = np.random.default_rng([common.seed, 0, 1]), panel.regions()
    first = split.held_out_parts[0]
    is_held_out = (split.parts >= first) & (split.parts < first + math.ceil(HELD_OUT_SHARE * split.counts[0]))
    eligible = (split.targets >= 0) & ~is_held_out
    is_known = np.bincount(split.targets[eligible], minlength=split.shape.n_classes) > 0
    if is_known.sum() < 2:
        return None
    sample = uniform_sample(split, training, eligible, generator)
    regions = expert.cut(sample, split.shape.n_rows, split.learnt, generator, n_layers=1)
    (routes,), order = route_all(regions, split, training), generator.permutation(len(regions))
    sizes = np.bincount(routes[eligible], minlength=len(regions)) * regions.kept_share
    chosen = order[: 1 + np.searchsorted(np.cumsum(sizes[order]), PROBED_ROWS)].tolist()
    probed = {region: np.flatnonzero(eligible & (routes == region)) for region in chosen}
    rows = np.flatnonzero(is_held_out & np.isin(routes, chosen) & is_known[split.targets])
    rows = np.sort(generator.permutation(rows)[:MOST_HELD_OUT_ROWS])
    if not len(rows):
        return None
    weights = np.ones(len(rows)) if training.sample_weight is None else training.sample_weight[rows]

    n_classes = np.mean([len(np.unique(split.targets[own])) for own in probed.values()])
    shape = Shape(expert.n_rows, regions.columns.width, max(2, round(n_classes)))
    learners = expert.candidates()
    seconds = np.array([replace(expert, learner=learner).cost(shape) for learner in learners])
    extra = seconds - seconds[0]
    is_tried = extra <= min(panel.seconds, panel.spare_seconds)
    quick = {other: own.quick() for other, own in panel.experts.items() if other != name}
    return ProbePlan(
        common=common,
        split=split,
        panel=panel,
        size=int(is_tried.sum()) + len(quick),
        regions=regions,
        learners=[learner for learner, tried in zip(learners, is_tried, strict=True) if tried],
        prices=PRICE * extra[is_tried] / panel.seconds,
        quick=quick,
        eligible=eligible,
        probed=probed,
        held_out=(rows, around_one(weights)),
    )
