import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN, OPTICS, AffinityPropagation, AgglomerativeClustering, KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import PAMSelector
from dgse.selection import ClusterSelector
from dgse.selection.base import fit_measured, measure_features, measurement_of
from dgse.selection.named import make_selector

SIZES = [5, 4, 3, 2]
FAMILY = np.repeat(range(4), SIZES)


@parametrize_with_checks([ClusterSelector(1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def families():
    rng = np.random.default_rng(0)
    return rng.normal(size=(200, 4))[:, FAMILY] + 0.2 * rng.normal(size=(200, len(FAMILY)))


@pytest.mark.parametrize(
    "clusterer",
    [
        "hierarchical",
        "clarans",
        "dbscan",
        DBSCAN(eps=0.2, min_samples=2),
        OPTICS(min_samples=2, cluster_method="dbscan", eps=0.2),
        AgglomerativeClustering(None, linkage="complete", distance_threshold=0.5),
    ],
)
def test_finds_families_of_features(families, clusterer):
    selector = ClusterSelector(4, clusterer=clusterer, metric="correlation", random_state=0).fit(families)
    assert_array_equal(selector.labels_, FAMILY)
    assert_array_equal(selector.medoid_indices_[:3], PAMSelector(4).fit(families).medoid_indices_[:3])


def test_hierarchical_is_average_linkage_with_central_medoids():
    X, _ = load_breast_cancer(return_X_y=True)
    distances = pdist(scale(X).T)
    selector = ClusterSelector(7).fit(X)
    expected = fcluster(linkage(distances, "average"), 7, "maxclust")
    assert adjusted_rand_score(selector.labels_, expected) == 1
    within = (squareform(distances) * (expected[:, None] == expected)).sum(axis=1)
    assert selector.inertia_ == pytest.approx(sum(within[expected == c].min() for c in range(1, 8)))


def test_the_largest_clusters_stay_and_a_shortfall_is_made_up(families):
    def kept_families(k, eps):
        selector = ClusterSelector(k, clusterer=DBSCAN(eps, min_samples=2), metric="correlation")
        return FAMILY[selector.fit(families).get_support()].tolist()

    assert kept_families(2, eps=0.2) == [0, 1]
    assert kept_families(4, eps=1e-6) == kept_families(4, eps=1) == [0, 1, 2, 3]  # all noise; one cluster
    assert len(kept_families(9, eps=0.2)) == 9


def test_a_users_clusterer_gets_its_own_copy_of_pams_distances(families):
    seen = []

    class Scribbler(ClusterMixin, BaseEstimator):
        def __init__(self, metric="euclidean"):
            self.metric = metric

        def fit(self, X, y=None):
            seen.append((self.metric, X.copy()))
            X[:], self.labels_ = 0, FAMILY
            return self

    pam, ours = (
        PAMSelector(4, standardize=False),
        ClusterSelector(4, clusterer=Scribbler(), standardize=False),
    )
    assert measurement_of(ours) == measurement_of(pam) != measurement_of(PAMSelector())
    geometry = measure_features(pam, families)
    for selector in (ours, pam):
        assert_array_equal(fit_measured(selector, geometry, families, None).labels_, FAMILY)
    [(metric, distances)] = seen
    assert metric == "precomputed"
    assert_allclose(distances, squareform(pdist(families.T)))


@pytest.mark.parametrize("clusterer", [KMeans(), AffinityPropagation(affinity="precomputed"), DBSCAN, "ward"])
def test_a_clusterer_that_would_misread_distances_is_refused(families, clusterer):
    with pytest.raises(ValueError, match=r"clusterer.* must"):
        ClusterSelector(2, clusterer=clusterer).fit(families)


def test_clarans_names_the_package_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "clarans", None)
    with pytest.raises(ValueError, match="scikit-clarans"):
        make_selector("clarans")
