"""The member of `SubclassPlusClassifier`: four experts on two classes, weighted on held-out rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.learners.blend.forest import Forest
from dgse.learners.blend.svm import KernelMachine
from dgse.learners.mlp.classifier import TanhMLPClassifier, fit_scaled, predict_scaled
from dgse.learners.mlp.scaling import Scaling
from dgse.learners.weights import check_weights

EXPERTS = ("trees", "network", "focused_svm", "svm")
N_PARTS = 4
FOCUSED_SVM_COST = 3.0
SVM_COST = 10.0
NETWORK_ITERATIONS = 60

# Added to both classes' share of the trees' votes, so that a unanimous vote has finite odds.
_VOTE_RESOLUTION = 0.01
_NETWORK_CERTAINTY = expit(8.0)
# Of the mean weight. Lighter rows would vanish in the trees' sums.
_LIGHTEST_WEIGHT = 1e-6
# The Gaussian prior on the blend: equal weights that add up to a little over 1, and no intercept.
_PRIOR_TOTAL = 1.2
_PRECISION_OF_EQUALITY = 4.0


class PairBlendClassifier(ClassifierMixin, BaseEstimator):
    """A two-class learner that blends extra trees, small neural networks and two kinds of SVM.

    The rows are dealt into four parts. For each part, a forest, a network and an SVM focused on the features
    that the forest found relevant are trained on the other three. A second SVM sees all rows and treats
    all features alike. A logistic regression on the experts' held-out scores then weights and calibrates
    them.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the parts, the trees, the networks and the SVMs' samples.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    expert_weights_ : dict of str to float
        What multiplies each expert's log odds. Never negative.
    intercept_ : float
    held_out_accuracy_ : float
        The blend's accuracy on the held-out scores that it was fitted to.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> blend = PairBlendClassifier(random_state=0).fit(X[:100], y[:100])
    >>> blend.score(X[100:], y[100:]) > 0.95
    True
    >>> list(blend.expert_weights_)
    ['trees', 'network', 'focused_svm', 'svm']
    """

    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the experts and weight them. Only the ratios between sample weights matter."""
        X, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        weights = np.ones(len(X)) if sample_weight is None else check_weights(sample_weight, len(X))
        X, labels, weights = X[weights > 0], labels[weights > 0], weights[weights > 0] / weights.max()
        weights = np.maximum(weights / weights.mean(), _LIGHTEST_WEIGHT)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} class(es)."
            )
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

        self._scaling = Scaling.min_max(X)
        held_out, judged = self._fit_experts(X, targets, weights, generator)
        expert_weights, self.intercept_ = fit_blend(held_out[judged], targets[judged], weights[judged])
        self.expert_weights_ = dict(zip(EXPERTS, expert_weights.tolist(), strict=True))
        right = judged & ((self._blend(held_out) > 0) == targets)
        self.held_out_accuracy_ = float(weights[right].sum() / (weights[judged].sum() or 1))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of ``classes_[1]``."""
        check_is_fitted(self, "expert_weights_")
        X = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        scaled = self._scaling.apply(X)
        opinions = sum(trio.opinions(X, scaled) for trio in self._trios) / len(self._trios)
        return self._blend(_expert_scores(np.asarray(opinions), self._svm.score(scaled)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``."""
        log_odds = self.decision_function(X)
        return expit(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit_experts(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, generator: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the experts' held-out scores, and which rows have them."""
        scaled = self._scaling.apply(X)
        parts = stratified_parts(targets, generator)
        opinions = np.zeros((len(X), 3))
        self._trios: list[_Trio] = []
        for part in range(N_PARTS):
            seen = parts != part
            trio = _Trio.fit(X[seen], self._scaling, targets[seen], weights[seen], generator)
            self._trios.append(trio)
            if not seen.all():
                opinions[~seen] = trio.opinions(X[~seen], scaled[~seen])
        alike = np.ones(X.shape[1])
        self._svm = KernelMachine.fit(scaled, targets, weights, generator, stretch=alike, cost=SVM_COST)
        return _expert_scores(opinions, self._svm.leave_one_out(scaled)), parts >= 0

    def _blend(self, scores: np.ndarray) -> np.ndarray:
        return scores @ list(self.expert_weights_.values()) + self.intercept_


@dataclass(frozen=True)
class _Trio:
    """The three experts that leave out the same part of the rows."""

    forest: Forest
    network: TanhMLPClassifier
    focused_svm: KernelMachine

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        scaling: Scaling,
        targets: np.ndarray,
        weights: np.ndarray,
        generator: np.random.Generator,
    ) -> Self:
        scaled = scaling.apply(X)
        forest = Forest.fit(X, targets, weights, generator)
        network = fit_scaled(
            TanhMLPClassifier(max_iter=NETWORK_ITERATIONS),
            scaling,
            scaled,
            rows=None,
            features=None,
            targets=targets,
            classes=np.arange(2),
            sample_weight=weights,
            seed=int(generator.integers(2**31 - 1)),
        )
        return cls(forest, network, fit_focused_svm(scaled, targets, weights, generator, forest))

    def opinions(self, X: np.ndarray, scaled: np.ndarray) -> np.ndarray:
        """For each row: the trees' vote, the network's log odds and the SVM's score."""
        chance = predict_scaled(self.network, scaled)[:, 1].clip(1 - _NETWORK_CERTAINTY, _NETWORK_CERTAINTY)
        return np.column_stack([self.forest.vote(X), logit(chance), self.focused_svm.score(scaled)])


def fit_focused_svm(
    scaled: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    generator: np.random.Generator,
    forest: Forest,
) -> KernelMachine:
    """An SVM for which each feature's variance is its relevance. If none is relevant, all count alike."""
    relevance = forest.relevance if forest.relevance.any() else 1.0
    spread = scaled.std(axis=0, dtype=np.float64)
    stretch = np.sqrt(relevance) / np.where(spread > 0, spread, np.inf)
    return KernelMachine.fit(scaled, targets, weights, generator, stretch=stretch, cost=FOCUSED_SVM_COST)


def vote_log_odds(votes: np.ndarray) -> np.ndarray:
    return np.log((votes + _VOTE_RESOLUTION) / (1 - votes + _VOTE_RESOLUTION))


def stratified_parts(targets: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Deal rows into parts at random, class by class. A class's only row goes in none: its part is -1."""
    parts = np.empty(len(targets), dtype=np.intp)
    shuffled = generator.permutation(len(targets))
    parts[shuffled[np.argsort(targets[shuffled], kind="stable")]] = np.arange(len(targets)) % N_PARTS
    parts[np.bincount(targets)[targets] == 1] = -1
    return parts


def fit_blend(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Logistic regression whose weights are not negative, and stay near equal while evidence is scant."""
    n_experts = scores.shape[1]
    design = np.column_stack([scores, np.ones(len(scores))])
    prior = np.append(np.full(n_experts, _PRIOR_TOTAL / n_experts), 0)
    # The weights' total and the intercept each have a precision of 1.
    precision = np.eye(n_experts + 1)
    precision[:-1, :-1] = _PRECISION_OF_EQUALITY * (np.eye(n_experts) - 1 / n_experts) + 1

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, pull = design @ coefficients, precision @ (coefficients - prior)
        loss = weights @ (np.logaddexp(0, log_odds) - targets * log_odds) + pull @ (coefficients - prior) / 2
        return loss, design.T @ (weights * (expit(log_odds) - targets)) + pull

    bounds = [(0, None)] * n_experts + [(None, None)]
    coefficients = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return coefficients[:-1], float(coefficients[-1])


def _expert_scores(opinions: np.ndarray, svm_scores: np.ndarray) -> np.ndarray:
    """Each expert's log odds, in the order of EXPERTS."""
    return np.column_stack([vote_log_odds(opinions[:, 0]), opinions[:, 1:], svm_scores])
