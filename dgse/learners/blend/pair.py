"""The member for a pair of classes: trees, SVMs and perhaps networks, weighted on held-out rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.learners.blend.svm import MAX_ROWS, SupportVectorMachine
from dgse.learners.experts.pool import fit_pair_pool
from dgse.learners.experts.rows import LabelledRows, around_one, held_out_parts
from dgse.learners.experts.smooth import stretch_by
from dgse.learners.experts.trees import grow_extra_trees
from dgse.learners.mlp.classifier import TanhMLPClassifier, fit_scaled
from dgse.learners.weights import check_weights
from dgse.runtime.network import Network, Scaling
from dgse.runtime.pairs import PairBlend, PairFold, expert_log_odds
from dgse.runtime.trees import Trees

N_PARTS = 4
N_TREES = 25
FOCUSED_SVM_COST = 3.0
SVM_COST = 10.0
NETWORK_ITERATIONS = 60


class PairBlendClassifier(ClassifierMixin, BaseEstimator):
    """A two-class learner that blends extra trees, small neural networks and two kinds of SVM.

    The rows are dealt into four parts, with every group whole. For each part, a forest, a network and an SVM
    focused on the features that the forest found relevant are trained on the other three. A second SVM sees
    all rows and treats all features alike. A logistic regression on the experts' held-out scores then
    weights and calibrates them.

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

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, *, random_state: int | np.random.RandomState | None = None) -> None:
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Train the experts and weight them. Only the ratios between sample weights matter."""
        table, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        weights = np.ones(len(labels)) if sample_weight is None else check_weights(sample_weight, len(labels))
        kept = weights > 0
        self.classes_, targets = np.unique(labels[kept], return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} class(es)."
            )
        groups = None if groups is None else np.asarray(groups)[kept]
        rows = LabelledRows(table[kept], targets, around_one(weights[kept]), groups)
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self._blend, self.held_out_accuracy_ = _fit_blend(rows, generator)
        return self

    @property
    def expert_weights_(self) -> dict[str, float]:
        return self.to_runtime().expert_weights_

    @property
    def intercept_(self) -> float:
        return self.to_runtime().intercept

    def to_runtime(self) -> PairBlend:
        """The fitted blend as plain arrays."""
        check_is_fitted(self, "held_out_accuracy_")
        return self._blend

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The log odds of ``classes_[1]``."""
        return self.to_runtime().log_odds(self._validated(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each of ``classes_``."""
        return self.to_runtime().probabilities(self._validated(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The more probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _validated(self, X: ArrayLike) -> np.ndarray:
        return validate_data(self, X, dtype=np.float64, order="C", reset=False)


def fit_trees_and_focused_svm(
    rows: LabelledRows, scaled: LabelledRows, generator: np.random.Generator, max_svm_rows: int = MAX_ROWS
) -> tuple[Trees, SupportVectorMachine]:
    """For that SVM, each feature's variance is what the trees gained from it."""
    trees, relevance = grow_extra_trees(rows, N_TREES, generator)
    stretch = stretch_by(relevance, scaled.X)
    return trees, SupportVectorMachine.fit(
        scaled, generator, stretch=stretch, cost=FOCUSED_SVM_COST, max_rows=max_svm_rows
    )


def fit_plain_svm(
    scaled: LabelledRows, generator: np.random.Generator, max_rows: int = MAX_ROWS
) -> SupportVectorMachine:
    alike = np.ones(scaled.n_features)
    return SupportVectorMachine.fit(scaled, generator, stretch=alike, cost=SVM_COST, max_rows=max_rows)


def pair_parts(rows: LabelledRows, generator: np.random.Generator) -> np.ndarray:
    """Each row's part. Rows that cannot be held out, since a class would be left with none, get -1."""
    parts = held_out_parts(rows.targets, rows.groups, N_PARTS, generator)
    for target in 0, 1:
        if len(own := np.unique(parts[rows.targets == target])) == 1:
            parts[parts == own[0]] = -1
    return parts


def _fit_blend(rows: LabelledRows, generator: np.random.Generator) -> tuple[PairBlend, float]:
    """The blend, and its accuracy on the held-out rows."""
    scaling = Scaling.min_max(rows.X)
    scaled, parts = rows.with_features(scaling.apply(rows.X)), pair_parts(rows, generator)
    svm = fit_plain_svm(scaled, generator)
    svm_scores = svm.leave_one_out(scaled) if rows.groups is None else np.zeros((len(rows), 1))
    folds, opinions = [], np.zeros((len(rows), 3))
    for part in range(N_PARTS):
        seen, held_out = scaled.select(parts != part), parts == part
        trees, focused = fit_trees_and_focused_svm(rows.select(parts != part), seen, generator)
        folds.append(
            PairFold(trees, _fit_network(seen, scaling, generator), focused.blended(seen, generator))
        )
        if held_out.any():
            opinions[held_out] = folds[-1].opinions(rows.X[held_out], scaled.X[held_out])
            if rows.groups is not None:  # leaving out one row would leave the rest of its group in
                svm_scores[held_out] = fit_plain_svm(seen, generator).exact.totals(scaled.X[held_out])

    log_odds, held = expert_log_odds(opinions, svm_scores)[parts >= 0], rows.select(parts >= 0)
    weights, intercept = fit_pair_pool(log_odds, held.targets, held.weights)
    is_right = (log_odds @ weights + intercept > 0) == held.targets
    accuracy = float(held.weights @ is_right / (held.weights.sum() or 1))
    return PairBlend(scaling, folds, svm.blended(scaled, generator), weights, intercept), accuracy


def _fit_network(scaled: LabelledRows, scaling: Scaling, generator: np.random.Generator) -> Network:
    fitted = fit_scaled(
        TanhMLPClassifier(max_iter=NETWORK_ITERATIONS),
        scaling,
        scaled.X,
        rows=None,
        features=None,
        targets=scaled.targets,
        classes=np.arange(2),
        sample_weight=scaled.weights,
        seed=int(generator.integers(2**31 - 1)),
    )
    network = fitted.to_runtime().classifier
    assert isinstance(network, Network)
    return network
