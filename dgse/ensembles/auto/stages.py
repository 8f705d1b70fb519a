"""The stages that every fit has.

Experts are tried on one held-out part, and those that repay their cost on the others. Unless regions are to
follow, members are tried for the most confused pairs, and if they gain, for the others. What earned a weight
is then trained on all rows.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dgse.ensembles.auto.members import (
    NO_PAIRS,
    PairMembers,
    PairTrial,
    PoolVerdicts,
    fit_pair_member,
    member_cost,
    try_pair_member,
)
from dgse.ensembles.auto.panel import PROBE_SHARE, Panel, cost_after_first_trial, keeps_trial
from dgse.ensembles.auto.plan import AutoPlan, ExpertTrial, FitResult, Weighting
from dgse.ensembles.auto.regions import RegionPlan, rows_to_hold_out
from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import Common
from dgse.learners.experts.pool import fit_pool, mean_and_error, pooled_losses
from dgse.learners.experts.rows import around_one
from dgse.runtime.arrays import log_softmax
from dgse.runtime.experts import FittedExpert
from dgse.runtime.pairs import PairBlend
from dgse.runtime.pool import Shortlist

# The log loss that the whole cost after the first trials must be worth. Each expert owes its share of that.
PRICE = 0.01
# An expert with less of that cost is kept without asking.
_NEGLIGIBLE_SHARE = 0.08
# What all members' trials may cost: a share of the experts' cost, or else these seconds.
MEMBERS_SHARE, MEMBERS_SECONDS = 0.3, 0.5


def first_trials(common: Common, split: InnerSplit, panel: Panel) -> AutoPlan:
    tasks = [(name, part) for part in split.held_out_parts[:1] for name in panel.experts]
    return ExpertTrialPlan(common=common, split=split, panel=panel, size=max(1, len(tasks)), tasks=tasks)


@dataclass(frozen=True, kw_only=True)
class ExpertTrialPlan(AutoPlan):
    """Each task trains an expert without one part of the rows, and scores that part."""

    tasks: list[tuple[str, int]]  # none if no row can be held out
    earlier: dict[tuple[str, int], ExpertTrial] = field(default_factory=dict)

    def run_task(
        self, index: int, training: TrainingSet, generator: np.random.Generator
    ) -> ExpertTrial | None:
        if not self.tasks:
            return None
        (name, part), split = self.tasks[index], self.split
        expert, in_part = self.panel.experts[name], split.validation_parts == part
        held_out = split.validation_rows[in_part], split.validation_weights[in_part]
        may_keep = keeps_trial(expert, split.shape.n_rows, *split.counts)
        return self.try_expert(expert, training, split.parts != part, held_out, generator, may_keep)

    def following(self, parts: list[Any], training: TrainingSet) -> AutoPlan:
        trials = self.earlier | dict(zip(self.tasks, parts, strict=False))
        if self.earlier or not trials:
            names = list(dict.fromkeys(name for name, _ in self.tasks) or self.panel.experts)
        else:
            names = self._survivors(trials)
            if tasks := [(name, part) for name in names for part in self.split.held_out_parts[1:]]:
                return ExpertTrialPlan(**self.inherited(), size=len(tasks), tasks=tasks, earlier=trials)
        weighting, verdicts = self._pool(names, trials, training)
        # Members would see only a text's few scores, and add little for a third of the time.
        if weighting.beside_regions is not None or self.split.shape.is_all_text:
            return _final_stage(self, weighting)
        probe = _try_members(self, weighting, verdicts, [], PROBE_SHARE * self.panel.seconds)
        return probe or _final_stage(self, weighting)

    def _survivors(self, trials: dict[tuple[str, int], ExpertTrial]) -> list[str]:
        """Drop each expert, the costliest first, without which the pool is surely almost as good."""
        split, part = self.split, self.split.held_out_parts[0]
        in_part = split.validation_parts == part
        targets, weights = split.validation_targets[in_part], split.validation_weights[in_part]

        def losses(names: list[str]) -> np.ndarray:
            return pooled_losses(np.array([trials[name, part].scores for name in names]), targets, weights)

        experts = self.panel.experts.items()
        costs = {name: cost_after_first_trial(expert, split.shape, *split.counts) for name, expert in experts}
        total, names = sum(costs.values()), list(costs)
        importance = weights * split.class_weights[targets]
        importance, current = importance / importance.sum(), losses(names)
        for name in sorted(costs, key=lambda name: -costs[name]):
            if len(names) == 1 or costs[name] <= _NEGLIGIBLE_SHARE * total:
                break
            others = [other for other in names if other != name]
            without = losses(others)
            harm, standard_error = mean_and_error(without - current, importance)
            if harm + standard_error < PRICE * costs[name] / total:
                names, current = others, without
        return names

    def _pool(
        self, names: list[str], trials: dict[tuple[str, int], ExpertTrial], training: TrainingSet
    ) -> tuple[Weighting, PoolVerdicts]:
        split, targets = self.split, self.split.validation_targets
        scores = np.empty((len(names), len(targets), split.shape.n_classes), dtype=np.float32)
        for (name, part), trial in trials.items():
            if name in names:
                scores[names.index(name), split.validation_parts == part] = trial.scores
        weights, intercepts = fit_pool(scores, targets, split.validation_weights)
        # Calibrated probabilities take class weights by Bayes' rule, with no need to train on them.
        intercepts += np.log(split.class_weights)
        logits = np.tensordot(weights.astype(np.float32), scores, 1) + intercepts
        importance = around_one(split.validation_weights * split.class_weights[targets])

        weighting = Weighting(
            dict.fromkeys([*self.panel.experts, *self.panel.dropped], 0.0), intercepts, {}, {}
        )
        for name, weight in zip(names, weights.tolist(), strict=True):
            if weight and split.shape.n_classes > 1:
                weighting.weights[name] = weight
                own = [trials[name, part] for part in split.held_out_parts]
                if own and own[0].kept:
                    weighting.kept[name] = own[0].kept
                else:
                    rounds = sum(trial.rounds for trial in own) / max(1, len(own))
                    weighting.refits[name] = self.panel.experts[name].with_rounds(rounds)
        if self.panel.has_regions and split.shape.n_classes > 1:
            name, regions = self.panel.regions()
            weighting.refits.pop(name, None)
            # Regions that will be weighted afresh may do better on every row than on their trial's sample.
            if weighting.weights[name] or len(rows_to_hold_out(regions, split, training)):
                others = np.where(np.array(names) == name, 0, weights).astype(np.float32)
                weighting = weighting._replace(beside_regions=np.tensordot(others, scores, 1))
        return weighting, PoolVerdicts(Shortlist.of(log_softmax(logits)), targets, importance)


@dataclass(frozen=True, kw_only=True)
class MemberTrialPlan(AutoPlan):
    """Each task tries a member for the next most confused pair."""

    weighting: Weighting
    verdicts: PoolVerdicts
    pairs: np.ndarray  # those tried earlier too
    confusion: np.ndarray
    earlier: list[PairTrial]

    def run_task(self, index: int, training: TrainingSet, generator: np.random.Generator) -> PairTrial:
        pair = self.pairs[len(self.earlier) + index]
        return try_pair_member(pair, self.split, self.verdicts, training, generator)

    def following(self, parts: list[Any], training: TrainingSet) -> AutoPlan:
        trials = self.earlier + parts
        share = self.verdicts.member_share(self.pairs, trials)
        if not share:
            return _final_stage(self, self.weighting)
        allowance = max(MEMBERS_SHARE * self.panel.seconds, MEMBERS_SECONDS)
        more = _try_members(self, self.weighting, self.verdicts, trials, allowance)
        return more or _final_stage(
            self, self.weighting, PairMembers(self.pairs, self.confusion, trials, share)
        )


def _try_members(
    plan: AutoPlan, weighting: Weighting, verdicts: PoolVerdicts, earlier: list[PairTrial], allowance: float
) -> MemberTrialPlan | None:
    """Try the most confused pairs, as many as the allowance of seconds covers but at least one."""
    split, (pairs, confusion) = plan.split, verdicts.confused_pairs()
    sizes = np.bincount(split.targets[split.targets >= 0])[pairs].sum(axis=1) * (1 - 1 / split.counts[0])
    costs = [len(split.held_out_parts) * member_cost(split.shape.at_most(int(size))) for size in sizes]
    count = min(len(pairs), max(1, int(np.searchsorted(np.cumsum(costs), allowance))))
    if count <= len(earlier):
        return None
    return MemberTrialPlan(
        **plan.inherited(),
        size=count - len(earlier),
        weighting=weighting,
        verdicts=verdicts,
        pairs=pairs[:count],
        confusion=confusion[:count],
        earlier=earlier,
    )


@dataclass(frozen=True, kw_only=True)
class FinalPlan(AutoPlan):
    """Each task trains an expert, or then a member, on all its rows."""

    weighting: Weighting
    members: PairMembers

    def run_task(
        self, index: int, training: TrainingSet, generator: np.random.Generator
    ) -> FittedExpert | PairBlend | None:
        split, refits = self.split, list(self.weighting.refits.values())
        if index < len(refits):
            expert, eligible = refits[index], split.targets >= 0
            rows, _ = split.sample(training, eligible, expert.max_rows, generator, expert.input_form)
            return expert.fit(rows, generator)
        if not self.members.trials:  # a stage has a task even if nothing is left to train
            return None
        member = index - len(refits)
        return fit_pair_member(
            self.members.pairs[member], self.members.trials[member], split, training, generator
        )

    def following(self, parts: list[Any], training: TrainingSet) -> RegionPlan | None:
        if self.weighting.beside_regions is None:
            return None
        return RegionPlan.after(self, self._refitted(parts), training)

    def finish(self, parts: list[Any], training: TrainingSet) -> FitResult:
        blends = parts[len(self.weighting.refits) :][: len(self.members.pairs)]
        return self.assemble(self._refitted(parts), self.members, blends)

    def _refitted(self, parts: list[Any]) -> Weighting:
        kept = self.weighting.kept | dict(zip(self.weighting.refits, parts, strict=False))
        return self.weighting._replace(kept=kept, refits={})


def _final_stage(plan: AutoPlan, weighting: Weighting, members: PairMembers = NO_PAIRS) -> FinalPlan:
    size = max(1, len(weighting.refits) + len(members.trials))
    return FinalPlan(**plan.inherited(), size=size, weighting=weighting, members=members)
