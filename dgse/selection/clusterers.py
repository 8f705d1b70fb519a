"""Feature selection with any clusterer that takes precomputed distances."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.utils import get_tags

from dgse.selection import pam
from dgse.selection.base import BaseClusterSelector
from dgse.selection.geometry import FeatureGeometry
from dgse.selection.parameters import check_choice
from dgse.selection.partition import medoid
from dgse.support.memory import require_memory

CLUSTERER_NAMES = ("hierarchical", "clarans", "dbscan")


class ClusterSelector(BaseClusterSelector):
    """Cluster the features with a clusterer of your choice and keep one from each cluster.

    Exactly `k` distinct features are kept, however many clusters are found. Of too many, the largest
    stay. Too few are made up as PAM's BUILD would: by the features that lower the total deviation most.
    Features left without a cluster, such as DBSCAN's noise, join the nearest medoid.

    Parameters
    ----------
    k : int, default=10
        The number of features to keep, from 1 to the number of features.
    clusterer : {"hierarchical", "clarans", "dbscan"} or clusterer, default="hierarchical"
        "hierarchical" is average linkage. "clarans" needs the package scikit-clarans. "dbscan" takes the
        radius that gives nearest to `k` clusters. A scikit-learn clusterer is cloned, and has its `metric`
        set to "precomputed" and its `n_clusters`, unless it has none or that is None.
    metric : {"euclidean", "manhattan", "correlation"}, default="euclidean"
        As for `PAMSelector`. A radius is easiest to give for "correlation", which runs from 0 to 1.
    standardize : bool, default=True
        As for `PAMSelector`.
    representative : {"medoid", "relevance", "discriminant"}, default="medoid"
        As for `PAMSelector`.
    random_state : int, RandomState instance or None, default=None
        Seeds a clusterer that has no seed of its own.

    Attributes
    ----------
    medoid_indices_, representative_indices_, labels_, inertia_, n_features_in_, feature_names_in_
        As for `PAMSelector`.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.datasets import load_iris
    >>> from dgse.selection import ClusterSelector
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> selector = ClusterSelector(2, clusterer=DBSCAN(eps=0.1, min_samples=2), metric="correlation")
    >>> selector.fit(X).get_feature_names_out().tolist()
    ['sepal width (cm)', 'petal length (cm)']
    """

    def __init__(
        self,
        k: int = 10,
        *,
        clusterer: Any = "hierarchical",
        metric: str = "euclidean",
        standardize: bool = True,
        representative: str = "medoid",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.k = k
        self.clusterer = clusterer
        self.metric = metric
        self.standardize = standardize
        self.representative = representative
        self.random_state = random_state

    def _find_owners(self, geometry: FeatureGeometry, n_clusters: int) -> np.ndarray:
        clusterer, width = self._configured(n_clusters), len(geometry.varying)
        if n_clusters == width:
            return np.arange(width)
        # The clusterer gets a copy, which it may write to. scikit-learn's make about two more.
        require_memory(24 * width**2, f"{type(clusterer).__name__} on {width:,} features", "Use PAMSelector.")
        clusterer.fit(np.multiply(geometry.distances, geometry.unit, dtype=np.float64))
        return _exactly(n_clusters, np.asarray(clusterer.labels_), geometry.distances)

    def _configured(self, n_clusters: int) -> Any:
        clusterer = make_clusterer(self.clusterer)
        parameters = clusterer.get_params(deep=False)
        settings: dict[str, Any] = {"metric": "precomputed"} if "metric" in parameters else {}
        if parameters.get("n_clusters") is not None:
            settings["n_clusters"] = n_clusters
        if parameters.get("random_state", 0) is None:
            settings["random_state"] = self.random_state
        return clusterer.set_params(**settings)


def make_clusterer(clusterer: Any) -> Any:
    """A fresh clusterer, from a name or an instance that can take distances."""
    if isinstance(clusterer, type) or not hasattr(clusterer, "get_params"):
        check_choice("clusterer, unless a scikit-learn clusterer,", clusterer, CLUSTERER_NAMES)
        if clusterer == "clarans":
            return _clarans()
        return CountedDBSCAN() if clusterer == "dbscan" else AgglomerativeClustering(linkage="average")
    parameters = clusterer.get_params(deep=False)
    if "affinity" in parameters:  # there, "precomputed" means similarities
        takes_distances = parameters["affinity"] == "precomputed_nearest_neighbors"
    else:
        takes_distances = "metric" in parameters or get_tags(clusterer).input_tags.pairwise
    if not takes_distances or not hasattr(clusterer, "fit_predict"):
        raise ValueError(
            f"clusterer must take precomputed distances, as DBSCAN(metric='precomputed') does; "
            f"{clusterer!r} does not."
        )
    return clone(clusterer)


def _clarans() -> Any:
    try:
        from clarans import CLARANS
    except ImportError:
        raise ValueError(
            "CLARANS needs the package scikit-clarans: install dgse's 'clarans' extra."
        ) from None
    return CLARANS()


class CountedDBSCAN(ClusterMixin, BaseEstimator):
    """DBSCAN on distances, at the radius that gives nearest to `n_clusters` clusters of two or more."""

    def __init__(self, n_clusters: int = 8) -> None:
        self.n_clusters = n_clusters

    def fit(self, distances: np.ndarray, y: None = None) -> Self:
        # The radii tried leave from 90% down to none of the points without a neighbour.
        nearest = np.array([row.min(where=row > 0, initial=np.inf) for row in distances])
        nearest[np.isinf(nearest)] = 1.0  # all points coincide
        radii = np.unique(np.quantile(nearest, np.linspace(0.1, 1, 10)))
        found = [DBSCAN(eps, min_samples=2, metric="precomputed").fit_predict(distances) for eps in radii]
        self.labels_ = min(reversed(found), key=lambda labels: abs(labels.max() + 1 - self.n_clusters))
        return self


def _exactly(n_clusters: int, labels: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each point's medoid, after dropping or adding clusters to reach the number."""
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    owners = np.full(len(labels), -1)
    found: list[int] = []
    for members in sorted(clusters, key=len, reverse=True):
        centre = medoid(distances, members)
        if len(found) < n_clusters and distances[centre, found].all():  # not a copy of an earlier medoid
            found.append(centre)
            owners[members] = centre

    medoids = pam.first_copies(distances, pam.build(distances, n_clusters, found))
    nearest = medoids[pam.assign(distances, medoids)[0]]
    moves = ~np.isin(owners, medoids) | ~np.isin(nearest, found)
    owners[moves] = nearest[moves]
    owners[medoids] = medoids
    return owners
