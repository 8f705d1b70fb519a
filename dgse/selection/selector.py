"""The PAM feature selector."""

import numpy as np

from dgse.selection import pam
from dgse.selection.base import BaseClusterSelector
from dgse.selection.geometry import FeatureGeometry
from dgse.selection.parameters import check_choice
from dgse.selection.solvers import INITS, SOLVERS, choose_solver, find_medoids


class PAMSelector(BaseClusterSelector):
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
    representative : {"medoid", "relevance", "discriminant"}, default="medoid"
        What is kept: each cluster's medoid, or its feature of highest ANOVA F. "discriminant" forms 4k
        clusters and picks the k features that together separate the classes best, passing over any that
        repeats a pick from its own cluster. The last two need class labels.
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
        Each feature's cluster, or -1 for a constant feature that was dropped. With "discriminant", a
        cluster that gave no feature is -1 too, and one that gave several is split among them.
    inertia_ : float
        The total deviation: the sum of the distances from the clustered features to their medoids.
        With "discriminant", that of all 4k clusters.
    solver_ : str
        The solver chosen, "sklearn-extra" or "compiled".
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had string column names.

    Notes
    -----
    Of duplicate columns the leftmost is kept, and a second only if `k` exceeds the distinct columns. Sparse
    input is made dense to be measured; NaN and infinity are refused. Distances keep 9 significant digits, or
    7 above 4,000 features, so without `standardize` a column about 1e500 (or 1e50) times smaller than the
    largest counts as zero. On unscaled columns that span many orders of magnitude, textbook PAM can end
    differently in the two solvers, with total deviations that agree to about 12 digits.

    "discriminant" picks, one at a time, the feature that most lowers Wilks' lambda, with a ridge of 0.3 on
    each variance. A feature repeats a pick of its cluster if they correlate by 0.3 or more within the
    classes.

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

    def _find_owners(self, geometry: FeatureGeometry, n_clusters: int) -> np.ndarray:
        check_choice("solver", self.solver, SOLVERS)
        check_choice("init", self.init, INITS)
        self.solver_ = choose_solver(self.solver, len(geometry.varying))
        medoids = find_medoids(
            geometry.distances,
            n_clusters,
            solver=self.solver_,
            init=self.init,
            random_state=self.random_state,
        )
        return medoids[pam.assign(geometry.distances, medoids)[0]]
