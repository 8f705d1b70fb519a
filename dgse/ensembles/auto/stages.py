"""The two stages of a fit. Within each, every part can be trained anywhere, in any order."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from dgse.ensembles.auto.holdout import Holdout, around_one
from dgse.ensembles.auto.shortlist import Shortlist
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import StagedPlan
from dgse.learners.blend.specialist import EXPERTS, PairExperts, PairSpecialist
from dgse.learners.experts.panel import PANEL, fit_pool
from dgse.learners.experts.rows import LabelledRows
from dgse.support.threads import one_thread

# The final fit has more rows than a trial, which bear more rounds.
EXTRA_ROUNDS = 1.1


@dataclass(frozen=True, kw_only=True)
class TrialPlan(StagedPlan):
    """Each expert is trained without each part of the rows, and scores that part."""

    holdout: Holdout
    experts: list[str]

    def fit_member(self, index: int, training: TrainingSet) -> tuple[np.ndarray, int] | None:
        holdout = self.holdout
        if not len(holdout.judged):
            return None
        position, expert = divmod(index, len(self.experts))
        part = holdout.judged_parts[position]
        seen, present = holdout.labelled(
            training, np.flatnonzero((holdout.targets >= 0) & (holdout.parts != part))
        )
        in_part = holdout.parts[holdout.judged] == part
        held_out = LabelledRows(
            holdout.features(training, holdout.judged[in_part]),
            np.searchsorted(present, holdout.judged_targets[in_part]),
            holdout.judged_weights[in_part],
        )
        with one_thread():
            own_scores, rounds = PANEL[self.experts[expert]].trial(seen, held_out, self.generator(index))
        # With groups, a class may lie wholly in this part. It then ties for last.
        scores = np.empty((len(held_out), len(holdout.classes)), dtype=np.float32)
        scores[:] = own_scores.min(axis=1, keepdims=True)
        scores[:, present] = own_scores
        return scores, rounds

    def next_stage(self, parts: list[Any], training: TrainingSet) -> "FinalPlan":
        holdout, n_experts = self.holdout, len(self.experts)
        scores = np.empty((n_experts, len(holdout.judged), len(holdout.classes)), dtype=np.float32)
        rounds = np.zeros(n_experts)
        for position, part in enumerate(holdout.judged_parts):
            for expert in range(n_experts):
                trial_scores, trial_rounds = parts[position * n_experts + expert]
                scores[expert, holdout.parts[holdout.judged] == part] = trial_scores
                rounds[expert] += trial_rounds / len(holdout.judged_parts)

        targets = holdout.judged_targets
        with one_thread():
            weights, intercepts = fit_pool(scores, targets, holdout.judged_weights)
            # Calibrated probabilities take class weights by Bayes' rule, with no need to train on them.
            intercepts += np.log(holdout.class_weights)
            logits = np.tensordot(weights.astype(np.float32), scores, 1) + intercepts
        shortlist = Shortlist.of(log_softmax(logits, axis=1))
        importance = around_one(holdout.judged_weights * holdout.class_weights[targets])
        pairs, confusion = shortlist.confused_pairs(targets, importance)
        used = np.flatnonzero(weights).tolist() if len(holdout.classes) > 1 else []
        refits = [(self.experts[expert], int(np.ceil(EXTRA_ROUNDS * rounds[expert]))) for expert in used]
        return FinalPlan(
            # A new seed, or part i of this stage would draw the random numbers of part i of the last.
            common=replace(self.common, seed=self.seed_of(self.size)),
            size=max(1, len(refits) + len(pairs)),
            nested=False,
            holdout=holdout,
            expert_weights=dict(zip(self.experts, weights.tolist(), strict=True)),
            intercepts=intercepts,
            refits=refits,
            pairs=pairs,
            confusion=confusion,
            shortlist=shortlist,
            importance=importance,
        )


@dataclass(frozen=True, eq=False)
class TrainedPair:
    specialist: PairSpecialist
    answers: np.ndarray  # log odds for the judged rows that it is asked about, none of which they have seen
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class FinalPlan(StagedPlan):
    """The experts that earned a weight are trained on all rows, then a member for each confused pair."""

    holdout: Holdout
    expert_weights: dict[str, float]
    intercepts: np.ndarray
    refits: list[tuple[str, int]]  # an expert's name and its rounds
    pairs: np.ndarray
    confusion: np.ndarray
    shortlist: Shortlist  # of the judged rows
    importance: np.ndarray  # their weights, class weights included

    def fit_member(self, index: int, training: TrainingSet) -> Any:
        if index == len(self.refits) + len(self.pairs):  # nothing to train: only one class has any weight
            return None
        with one_thread():
            if index >= len(self.refits):
                return self._fit_pair(self.pairs[index - len(self.refits)], training, self.generator(index))
            name, rounds = self.refits[index]
            rows, _ = self.holdout.labelled(training, np.flatnonzero(self.holdout.targets >= 0))
            return PANEL[name].fit(rows, self.generator(index), rounds)

    def member_share(self, trained: list[TrainedPair]) -> float:
        """How far to move from the generalist's odds to the members'."""
        answers = zip(self.shortlist.questions(self.pairs), [pair.answers for pair in trained], strict=True)
        revisions = self.shortlist.revisions(answers)
        return self.shortlist.best_share(revisions, self.holdout.judged_targets, self.importance)

    def _fit_pair(
        self, pair: np.ndarray, training: TrainingSet, generator: np.random.Generator
    ) -> TrainedPair:
        holdout = self.holdout
        own = np.flatnonzero((holdout.targets == pair[0]) | (holdout.targets == pair[1]))
        rows, _ = holdout.labelled(training, own)
        asked = self.shortlist.rows_with(pair)
        targets = holdout.judged_targets
        is_own = (targets == pair[0]) | (targets == pair[1])
        scored = np.union1d(asked, np.flatnonzero(is_own))
        X, parts = holdout.features(training, holdout.judged[scored]), holdout.parts[holdout.judged[scored]]

        # Rows of other classes are held out by part too, since they may share a group with the pair's own.
        scores = np.full((len(scored), len(EXPERTS)), np.nan)
        for part in np.unique(parts):
            seen = rows.select(holdout.parts[own] != part)
            if len(np.unique(seen.targets)) == 2:
                scores[parts == part] = PairExperts.fit(seen, generator).scores(X[parts == part])
        fair = is_own[scored] & ~np.isnan(scores[:, 0])
        is_second, weights = targets[scored[fair]] == pair[1], holdout.judged_weights[scored[fair]]
        specialist = PairSpecialist.blending(
            PairExperts.fit(rows, generator), scores[fair], is_second, weights
        )
        shift = np.diff(np.log(holdout.class_weights[pair])).item()
        specialist = replace(specialist, intercept_=specialist.intercept_ + shift)

        log_odds, importance = specialist.blend(scores), self.importance[scored[fair]]
        accuracy = importance @ ((log_odds[fair] > 0) == is_second) / (importance.sum() or 1)
        return TrainedPair(specialist, log_odds[np.searchsorted(scored, asked)], float(accuracy))
