"""Members by pair: which pairs of classes the pool confuses, and whether a member for each does better."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.inputs import TrainingSet
from dgse.learners.blend.pair import N_TREES, fit_plain_svm, fit_trees_and_focused_svm
from dgse.learners.experts.pool import fit_pair_pool
from dgse.learners.experts.rows import Shape
from dgse.learners.experts.trees import growing_cost
from dgse.runtime.pairs import PairBlend, PairFold, expert_log_odds
from dgse.runtime.pool import Shortlist

CONFUSION_COVERED = 0.98
MEMBERS_PER_CLASS, SPARE_MEMBERS = 2, 500
MAX_TREE_ROWS, MAX_SVM_ROWS = 10_000, 1_000
# The Gaussian prior on the members' share.
_PRIOR_SHARE, _PRECISION_OF_SHARE = 0.35, 50.0
# Members must lower the held-out log loss by this many standard errors. Their weights are fitted to the
# same rows, which flatters them.
CLEAR_GAIN = 3.0


class PairTrial(NamedTuple):
    answers: np.ndarray  # log odds for the validation rows that it is asked about; NaN where it has none
    weights: np.ndarray
    intercept: float
    accuracy: float


class PairMembers(NamedTuple):
    """What the trials have settled about the members."""

    pairs: np.ndarray
    confusion: np.ndarray
    trials: list[PairTrial]
    share: float


NO_PAIRS = PairMembers(np.zeros((0, 2), np.intp), np.zeros(0), [], 0.0)


@dataclass(frozen=True, eq=False)
class PoolVerdicts:
    """What the pool says about the validation rows, none of which its experts had seen."""

    shortlist: Shortlist
    targets: np.ndarray
    weights: np.ndarray  # class weights included

    def confused_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that hold nearly all the confusion, the worst first, and each one's share of it.

        A pair's confusion is the probability that rows of either class give to the other.
        """
        listed, n_classes = self.shortlist.classes, self.shortlist.n_classes
        truth = np.broadcast_to(self.targets[:, None], listed.shape)
        keys = self.shortlist.key(np.minimum(truth, listed), np.maximum(truth, listed))[listed != truth]
        keys, positions = np.unique(keys, return_inverse=True)
        masses = self.weights[:, None] * np.exp(self.shortlist.log_probabilities)
        confusion = np.bincount(positions, masses[listed != truth])
        order = np.argsort(-confusion, kind="stable")[: MEMBERS_PER_CLASS * n_classes + SPARE_MEMBERS]
        shares = confusion[order] / (confusion.sum() or 1)
        needed = (np.cumsum(shares) - shares < CONFUSION_COVERED) & (shares > 0)
        return np.column_stack(np.divmod(keys[order[needed]], n_classes)), shares[needed]

    def member_share(self, pairs: np.ndarray, trials: list[PairTrial]) -> float:
        """How far to move from the pool's odds to the members': 0 unless that clearly gains."""
        questions = self.shortlist.questions(pairs).items()
        return self.best_share(self.shortlist.revisions((q, trials[index].answers) for index, q in questions))

    def best_share(self, revisions: np.ndarray) -> float:
        listed = np.exp(self.shortlist.log_probabilities)
        unlisted = np.maximum(1 - listed.sum(axis=1), 1e-12)
        for_the_truth = (revisions * (self.shortlist.classes == self.targets[:, None])).sum(axis=1)

        def gains(share: float) -> np.ndarray:
            totals = (listed * np.exp(share * revisions)).sum(axis=1) + unlisted
            return self.weights * (share * for_the_truth - np.log(totals))

        def loss(share: float) -> float:
            return _PRECISION_OF_SHARE * (share - _PRIOR_SHARE) ** 2 / 2 - gains(share).sum()

        share = float(minimize_scalar(loss, bounds=(0, 1), method="bounded", options={"xatol": 1e-3}).x)
        gained = gains(share)
        return share if gained.sum() > CLEAR_GAIN * np.sqrt(gained @ gained) + 1e-6 else 0.0


def member_cost(shape: Shape) -> float:
    """An estimate of the CPU seconds of one fit of a member, on a table of its two classes."""
    svms = min(shape.n_rows, MAX_SVM_ROWS) ** 2 * (2e-8 + 5e-11 * shape.n_features)
    return (
        2.5e-3
        + 5e-8 * shape.n_rows * shape.n_features
        + growing_cost(shape.at_most(MAX_TREE_ROWS), N_TREES)
        + svms
    )


def try_pair_member(
    pair: np.ndarray,
    split: InnerSplit,
    verdicts: PoolVerdicts,
    training: TrainingSet,
    generator: np.random.Generator,
) -> PairTrial:
    """Weight a member's experts on held-out rows, and answer for the rows that it would be asked about."""
    questions = verdicts.shortlist.questions(pair[None])
    asked = questions[0].rows if questions else np.zeros(0, np.intp)
    is_own = np.isin(verdicts.targets, pair)
    scored = np.union1d(asked, np.flatnonzero(is_own))
    X, parts = split.features(training, split.validation_rows[scored]), split.validation_parts[scored]

    # Rows of other classes are held out by part too, since they may share a group with the pair's own.
    log_odds, in_pair = np.full((len(scored), 3), np.nan), _in_pair(split, pair)
    for part in np.unique(parts):
        seen, present = split.sample(training, in_pair & (split.parts != part), MAX_TREE_ROWS, generator)
        if len(present) == 2:
            trees, focused = fit_trees_and_focused_svm(seen, seen, generator, MAX_SVM_ROWS)
            svm, held_out = fit_plain_svm(seen, generator, MAX_SVM_ROWS), X[parts == part]
            opinions = PairFold(trees, None, focused.exact).opinions(held_out, held_out)
            log_odds[parts == part] = expert_log_odds(opinions, svm.exact.totals(held_out))

    fair = is_own[scored] & ~np.isnan(log_odds[:, 0])
    is_second = (verdicts.targets[scored[fair]] == pair[1]).astype(np.intp)
    weights, intercept = fit_pair_pool(log_odds[fair], is_second, split.validation_weights[scored[fair]])
    intercept += np.diff(np.log(split.class_weights[pair])).item()
    answers, importance = log_odds @ weights + intercept, verdicts.weights[scored[fair]]
    accuracy = importance @ ((answers[fair] > 0) == is_second) / (importance.sum() or 1)
    return PairTrial(answers[np.searchsorted(scored, asked)], weights, intercept, float(accuracy))


def fit_pair_member(
    pair: np.ndarray,
    trial: PairTrial,
    split: InnerSplit,
    training: TrainingSet,
    generator: np.random.Generator,
) -> PairBlend:
    rows, _ = split.sample(training, _in_pair(split, pair), MAX_TREE_ROWS, generator)
    trees, focused = fit_trees_and_focused_svm(rows, rows, generator, MAX_SVM_ROWS)
    svm = fit_plain_svm(rows, generator, MAX_SVM_ROWS).blended(rows, generator)
    fold = PairFold(trees, None, focused.blended(rows, generator))
    return PairBlend(None, [fold], svm, trial.weights, trial.intercept)


def _in_pair(split: InnerSplit, pair: np.ndarray) -> np.ndarray:
    return (split.targets == pair[0]) | (split.targets == pair[1])
