"""The PAM feature selector, and the two steps of its fit."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from dgse.selection import pam
from dgse.selection.geometry import METRICS, FeatureGeometry, measure_geometry
from dgse.selection.relevance import most_relevant
from dgse.selection.solvers import INITS, SOLVERS, choose_solver, find_medoids

_REPRESENTATIVES = ("medoid", "relevance")
_ACCEPTED_INPUT: dict[str, Any] = {"accept_sparse": ("csc", "csr"), "dtype": (np.float64, np.float32)}


class PAMSelector(SelectorMixin, BaseEstimator):
    """Cluster the features with Partitioning Around Medoids and keep one from each cluster.

    Exactly `k` distinct features are kept. Constant features take no part in the clustering, and are
    kept only if fewer than `k` features vary.

    Parameters
    ----------
    k : int, default=10
        The number of features to keep, from 1 to the number of features.
    metric : {"euclidean", "manhattan", "correlation"}, default="euclidean"
        The distance between two columns. "correlation" is 1 - |Pearson's r|, so a feature and its
        negative are the same feature.
    standardize : bool, default=True
        Whether to measure distances between columns scaled to mean 0 and variance 1. It has no effect
        on "correlation", and `transform` always returns the original values.
    representative : {"medoid", "relevance"}, default="medoid"
        The feature kept from each cluster: its medoid, or the one with the highest ANOVA F, which
        needs class labels.
    solver : {"auto", "sklearn-extra", "compiled"}, default="auto"
        Who runs PAM's SWAP phase: scikit-learn-extra's ``KMedoids`` or dgse's own code. Both select
        the same features. "auto" takes scikit-learn-extra where it imports, up to 2,000 features.
    init : {"fasterpam", "build", "random"}, default="fasterpam"
        Where SWAP starts. "build" and "random" give textbook PAM. "fasterpam" first improves BUILD's
        medoids with FasterPAM, which is much quicker.
    random_state : int, RandomState instance or None, default=None
        Seeds ``init="random"``. The other starts are deterministic.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (k,)
        The column of each cluster's medoid, ascending.
    representative_indices_ : ndarray of shape (k,)
        The column kept from each cluster.
    labels_ : ndarray of shape (n_features_in_,)
        Each feature's cluster, or -1 for a constant feature that was dropped.
    inertia_ : float
        The total deviation: the sum of the distances from the clustered features to their medoids.
    solver_ : str
        The solver chosen, "sklearn-extra" or "compiled".
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    References
    ----------
    D. P. Ismi and Murinto, "Clustering based feature selection using Partitioning Around Medoids (PAM)".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dgse import PAMSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = PAMSelector(k=2).fit(X)
    >>> selector.transform(X).shape
    (150, 2)
    >>> selector.get_feature_groups()["petal length (cm)"]
    ['sepal length (cm)', 'petal length (cm)', 'petal width (cm)']
    """

    medoid_indices_: np.ndarray
    representative_indices_: np.ndarray
    labels_: np.ndarray
    inertia_: float
    solver_: str

    def __init__(
        self,
        k: int = 10,
        *,
        metric: str = "euclidean",
        standardize: bool = True,
        representative: str = "medoid",
        solver: str = "auto",
        init: str = "fasterpam",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.k = k
        self.metric = metric
        self.standardize = standardize
        self.representative = representative
        self.solver = solver
        self.init = init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Cluster the columns of `X` and choose the features to keep.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,), default=None
            Class labels, used only by ``representative="relevance"``.

        Returns
        -------
        self : PAMSelector
            The fitted selector.
        """
        fit_measured(self, measure_features(self, X), X, y)
        return self

    def get_feature_groups(self, input_features: ArrayLike | None = None) -> dict[str, list[str]]:
        """Tell which features each kept feature stands for.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of all input features, as for `get_feature_names_out`.

        Returns
        -------
        groups : dict of str to list of str
            For each kept feature, in the order of the output columns, the features of its cluster,
            itself included.
        """
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return {
            names[kept]: names[self.labels_ == self.labels_[kept]].tolist()
            for kept in self.get_support(indices=True)
        }

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "representative_indices_")
        mask = np.zeros(len(self.labels_), dtype=bool)
        mask[self.representative_indices_] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self.representative == "relevance"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def measurement_of(selector: Any) -> Hashable | None:
    """What the selector's distances depend on, if it has any to share. Equal keys give equal distances."""
    return (repr(selector.metric), repr(selector.standardize)) if type(selector) is PAMSelector else None


def measure_features(selector: PAMSelector, X: Any) -> FeatureGeometry:
    """Validate `X` and measure it. Of the selector, only `metric` and `standardize` are read."""
    _check_choice("metric", selector.metric, METRICS)
    _check_choice("standardize", selector.standardize, (True, False))
    values = check_array(X, input_name="X", estimator=selector, ensure_all_finite=False, **_ACCEPTED_INPUT)
    _check_finite(values, names=getattr(X, "columns", range(values.shape[1])))
    return measure_geometry(values, selector.metric, bool(selector.standardize))


def fit_measured(selector: PAMSelector, geometry: FeatureGeometry, X: Any, y: Any) -> PAMSelector:
    """Fit `selector` in place, given what `measure_features` returned for the same `X`."""
    k, varying, n_features = selector.k, geometry.varying, geometry.n_features
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= n_features:
        raise ValueError(f"k must be a whole number from 1 to n_features = {n_features}, got {k!r}.")
    _check_choice("representative", selector.representative, _REPRESENTATIVES)
    _check_choice("solver", selector.solver, SOLVERS)
    _check_choice("init", selector.init, INITS)
    solver = choose_solver(selector.solver, len(varying))
    if selector.representative == "relevance":
        X, y = validate_data(selector, X, y, **_ACCEPTED_INPUT)
    else:
        validate_data(selector, X, skip_check_array=True)

    clustered = find_medoids(
        geometry.distances,
        min(int(k), len(varying)),
        solver=solver,
        init=selector.init,
        random_state=selector.random_state,
    )
    nearest, deviation = pam.assign(geometry.distances, clustered)
    constants = np.delete(np.arange(n_features), varying)
    medoids = np.union1d(varying[clustered], constants[: k - len(clustered)])
    labels = np.full(n_features, -1)
    labels[varying] = np.searchsorted(medoids, varying[clustered])[nearest]
    labels[medoids] = np.arange(k)
    kept = most_relevant(X, y, labels, medoids) if selector.representative == "relevance" else medoids.copy()

    selector.medoid_indices_, selector.representative_indices_, selector.labels_ = medoids, kept, labels
    selector.inertia_, selector.solver_ = deviation * geometry.unit, solver
    return selector


def _check_finite(X: Any, names: Any) -> None:
    finite = np.isfinite(X.data if sparse.issparse(X) else X)
    if not finite.all():
        columns = np.unique(X.tocoo().col[~finite] if sparse.issparse(X) else np.nonzero(~finite)[1])
        raise ValueError(
            f"X holds NaN or infinity in {len(columns)} of its {len(names)} columns, first in column "
            f"{str(names[columns[0]])!r}. PAMSelector needs finite numbers: impute or drop those values."
        )


def _check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
