"""What the stages of a fit share. Within each, every task can run anywhere, in any order."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dgse.ensembles.auto.members import PairMembers
from dgse.ensembles.auto.panel import Experts, Panel
from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import StagedPlan
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.rows import LabelledRows
from dgse.runtime.experts import FittedExpert, FittedTrees
from dgse.runtime.pairs import PairBlend
from dgse.runtime.pool import ExpertPool
from dgse.support.threads import one_thread


class ExpertTrial(NamedTuple):
    scores: np.ndarray  # of the held-out rows
    rounds: int
    kept: FittedExpert | None  # if it needs no final fit


class Weighting(NamedTuple):
    """What the trials have settled about the experts."""

    weights: dict[str, float]  # of the whole panel
    intercepts: np.ndarray
    kept: dict[str, FittedExpert]
    refits: Experts
    # If regions are to follow, the other experts' weighted scores of the validation rows.
    beside_regions: np.ndarray | None = None


class FitResult(NamedTuple):
    pool: ExpertPool
    weights: dict[str, float]
    members: PairMembers


@dataclass(frozen=True, kw_only=True)
class AutoPlan(StagedPlan):
    nested: bool = False
    split: InnerSplit
    panel: Panel

    def fit_member(self, index: int, training: TrainingSet) -> Any:
        with one_thread():
            return self.run_task(index, training, self.generator(index))

    def next_stage(self, parts: list[Any], training: TrainingSet) -> "AutoPlan | None":
        with one_thread():
            return self.following(parts, training)

    def run_task(self, index: int, training: TrainingSet, generator: np.random.Generator) -> Any:
        raise NotImplementedError

    def following(self, parts: list[Any], training: TrainingSet) -> "AutoPlan | None":
        return None

    def finish(self, parts: list[Any], training: TrainingSet) -> FitResult:
        """For a stage that nothing follows."""
        raise NotImplementedError

    def inherited(self) -> dict[str, Any]:
        # A new seed, or task i of the next stage would draw the random numbers of task i of this one.
        common = replace(self.common, seed=self.seed_of(self.size))
        return {"common": common, "split": self.split, "panel": self.panel}

    def try_expert(
        self,
        expert: Expert,
        training: TrainingSet,
        eligible: np.ndarray,
        held_out: tuple[np.ndarray, np.ndarray],
        generator: np.random.Generator,
        may_keep: bool = False,
    ) -> ExpertTrial:
        """Train it on a sample of the marked rows, and score others, given by position and weight."""
        split, form, (rows, weights) = self.split, expert.input_form, held_out
        seen, present = split.sample(training, eligible, expert.max_rows, generator, form)
        targets = np.searchsorted(present, split.targets[rows])
        unseen = LabelledRows(split.features(training, rows, form), targets, weights)
        is_kept = may_keep and len(present) == split.shape.n_classes
        fitted = (expert if is_kept else expert.for_trial()).fit(seen, generator, unseen)
        own_scores = fitted.scores(unseen.X)
        # With groups, a class may lie wholly among the held-out rows. It then ties for last.
        scores = np.empty((len(rows), split.shape.n_classes), dtype=np.float32)
        scores[:] = own_scores.min(axis=1, keepdims=True)
        scores[:, present] = own_scores
        return ExpertTrial(scores, expert.rounds_of(fitted), fitted if is_kept else None)

    def assemble(self, weighting: Weighting, members: PairMembers, blends: list[PairBlend]) -> FitResult:
        """The pool of the experts that are kept and have any weight."""
        terms, forests, weights = [], [], []
        for name, expert in weighting.kept.items():
            form, weight = self.panel.experts[name].input_form, weighting.weights[name]
            if weight and isinstance(expert, FittedTrees) and form == "scaled":
                forests.append(expert)
                weights.append(weight)
            elif weight:
                terms.append((expert, form, weight))
        if forests:
            forest = FittedTrees.weighted_sum(forests, weights, self.split.shape.n_features)
            terms.append((forest, "scaled", 1.0))
        pool = ExpertPool(
            scaling=self.split.scaling,
            experts=[expert for expert, _, _ in terms],
            input_forms=[form for _, form, _ in terms],
            weights=np.array([weight for _, _, weight in terms]),
            intercepts=weighting.intercepts,
            pairs=members.pairs,
            members=blends,
            member_share=members.share,
            learnt=self.split.learnt,
        )
        return FitResult(pool, weighting.weights, members)
