"""Run any selector on whole input columns, and let it find its own k."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.ensembles.weighting import fit_weighted, for_classes
from dgse.learners.copies import fresh_copy
from dgse.learners.text import TextKeepingSelector
from dgse.selection.base import fit_measured, measure_features, measurement_of
from dgse.selection.geometry import FeatureGeometry
from dgse.selection.likeness import Likeness
from dgse.selection.parameters import (
    ACCEPTED_INPUT,
    AUTO,
    check_choice,
    check_count,
    finite_values,
    with_count,
)
from dgse.selection.search import TOLERANCE, Trials, inner_splits, smallest_enough
from dgse.selection.selector import PAMSelector
from dgse.selection.summaries import summarize_columns


class ColumnSelector(TextKeepingSelector, BaseEstimator):
    """Keep `k` whole input columns, or as few as are enough, with any feature selector.

    The features that one column was encoded as, such as its categories' indicators or a text's scores,
    count once and are kept or dropped together. The selector sees them as one number: their out-of-fold
    prediction of the contrast between classes that they predict best.

    Parameters
    ----------
    selector : feature selector, default=None
        Any with `get_support` and a parameter `k`, `n_features_to_select` or `max_features`, which is
        overridden. By default ``PAMSelector(representative="discriminant")``.
    k : int or "auto", default="auto"
        The number of columns to keep. "auto" cross-validates k = 1, 2, 4, ... up to 1,024 on the rows given
        to `fit`. It stops at the first within `tolerance` of all columns, unless twice as many do clearly
        better, and then tries three quarters of that. If none is enough, it keeps all.
    sources : array-like of shape (n_features,), default=None
        The name of the column that each feature came from. By default each is a column of its own.
    classifier : classifier, default=None
        What "auto" scores each k with: give the one that will follow. By default Gaussian naive Bayes.
    scoring : {"accuracy", "balanced_accuracy"}, default="accuracy"
        The score that "auto" compares.
    weights : "balanced" or dict, default=None
        The class weights with which "auto" trains the classifier.
    tolerance : float, default=0.005
        How far below the score of all columns is still enough; by default half a percentage point.
    n_folds : int, default=5
        The number of stratified inner folds. Once 4,000 rows are held out, the other folds are skipped.
    random_state : int, RandomState instance or None, default=0
        Seeds the inner folds.

    Attributes
    ----------
    k_ : int
        The number of columns kept.
    columns_ : list
        The names of all input columns, in the order in which `selector_` saw them.
    kept_columns_ : list
        The names of those kept.
    stand_ins_ : dict of name to dict of name to float
        For each kept column, up to five dropped ones whose absolute correlation with it is at least 0.7
        and more than chance would give, with that correlation, highest first.
    scores_ : dict of int to float
        The inner score of each k that "auto" tried, the last being all columns. `k_` was picked by these,
        so its score is optimistic. Empty if `k` is a number.
    selector_ : feature selector
        The fitted selector.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dgse.selection import ColumnSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = ColumnSelector(k="auto").fit(X, y)
    >>> selector.kept_columns_
    ['petal length (cm)']
    >>> list(selector.stand_ins_["petal length (cm)"])
    ['petal width (cm)', 'sepal length (cm)']
    """

    k_: int
    columns_: list[Any]
    kept_columns_: list[Any]
    stand_ins_: dict[Any, dict[Any, float]]
    scores_: dict[int, float]
    selector_: Any
    _support: np.ndarray

    def __init__(
        self,
        selector: Any = None,
        k: int | str = "auto",
        *,
        sources: ArrayLike | None = None,
        classifier: Any = None,
        scoring: str = "accuracy",
        weights: Any = None,
        tolerance: float = TOLERANCE,
        n_folds: int = 5,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.selector = selector
        self.k = k
        self.sources = sources
        self.classifier = classifier
        self.scoring = scoring
        self.weights = weights
        self.tolerance = tolerance
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the columns to keep.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay in one inner fold.

        Returns
        -------
        self : ColumnSelector
            The fitted selector.
        """
        likeness = Likeness(choose_columns(self, X, y, groups))
        self.stand_ins_ = likeness.stand_ins(np.flatnonzero(self.selector_.get_support()), self.columns_)
        return self

    def get_feature_groups(self) -> dict[Any, list[Any]]:
        """For each kept column, the columns of its cluster. The selector must be one that clusters."""
        check_is_fitted(self)
        if not hasattr(self.selector_, "get_feature_groups"):
            raise ValueError(f"{type(self.selector_).__name__} forms no clusters. See stand_ins_ instead.")
        labels = self.selector_.labels_
        return {
            self.columns_[kept]: [self.columns_[other] for other in np.flatnonzero(labels == labels[kept])]
            for kept in self.selector_.get_support(indices=True)
        }

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "k_")
        return self._support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def choose_columns(
    whole: ColumnSelector, X: Any, y: Any, groups: Any = None, geometry: FeatureGeometry | None = None
) -> Any:
    """Fit `whole` in place, but for its stand-ins. Return the columns as its selector saw them.

    `geometry`, if given, is what `measure_features` returned for `summarize_columns` of these rows.
    """
    selector = PAMSelector(representative="discriminant") if whole.selector is None else whole.selector
    if not hasattr(selector, "get_params") or not hasattr(type(selector), "get_support"):
        raise ValueError(f"selector must be an instance of a feature selector, got {selector!r}.")
    values, y = validate_data(whole, X, y, ensure_all_finite=False, **ACCEPTED_INPUT)
    finite_values(whole, X)
    sources, names = _number_sources(whole)
    k = None if isinstance(whole.k, str) and whole.k == AUTO else check_count(whole.k, len(names))

    summaries = summarize_columns(values, y, sources, groups)
    if geometry is None and measurement_of(selector) is not None:
        geometry = measure_features(selector, summaries)
    whole.scores_ = {}
    if k is None:
        trials = _trials(whole, selector, values, y, groups, sources, geometry)
        k = smallest_enough(trials.credit, len(names), whole.tolerance)
        whole.scores_ = trials.scores()

    selector = with_count(selector, k)
    seen = X if summaries is values else summaries  # the selector keeps a DataFrame's names
    whole.selector_ = selector.fit(seen, y) if geometry is None else fit_measured(selector, geometry, seen, y)
    kept = np.flatnonzero(selector.get_support())
    whole.k_, whole.columns_, whole._support = len(kept), names, np.isin(sources, kept)
    whole.kept_columns_ = [names[column] for column in kept]
    return summaries


def _number_sources(whole: ColumnSelector) -> tuple[np.ndarray, list[Any]]:
    """Each feature's column, counted from 0, and the columns' names."""
    if whole.sources is None:
        return np.arange(whole.n_features_in_), OneToOneFeatureMixin.get_feature_names_out(whole).tolist()
    given = np.asarray(whole.sources, dtype=object)
    if given.shape != (whole.n_features_in_,):
        raise ValueError(
            f"sources must name a column for each of the {whole.n_features_in_} features, "
            f"but has shape {given.shape}."
        )
    sources, names = pd.factorize(given, use_na_sentinel=False)
    return sources, names.tolist()


def _trials(
    whole: ColumnSelector,
    selector: Any,
    X: Any,
    y: np.ndarray,
    groups: Any,
    sources: np.ndarray,
    geometry: FeatureGeometry | None,
) -> Trials:
    check_choice("scoring", whole.scoring, ("accuracy", "balanced_accuracy"))
    if not isinstance(whole.tolerance, Real) or not 0 <= whole.tolerance < 1:
        raise ValueError(f"tolerance must be a share from 0 to below 1, got {whole.tolerance!r}.")
    if not isinstance(whole.n_folds, Integral) or whole.n_folds < 2:
        raise ValueError(f"n_folds must be a whole number, at least 2; got {whole.n_folds!r}.")
    if groups is not None:
        groups = np.asarray(groups)
        check_consistent_length(y, groups)
    splits = inner_splits(y, groups, whole.n_folds, check_random_state(whole.random_state))
    classifier = whole.classifier
    if classifier is None:
        classifier, X = GaussianNB(), X.toarray() if sparse.issparse(X) else X

    def train(X_kept: Any, rows: np.ndarray) -> Any:
        class_weight = for_classes(whole.weights, np.unique(y[rows]), y.tolist())
        own_groups = None if groups is None else groups[rows]
        return fit_weighted(fresh_copy(classifier), X_kept[rows], y[rows], class_weight, own_groups)

    return Trials(selector, train, X, y, groups, sources, splits, geometry, whole.scoring != "accuracy")
