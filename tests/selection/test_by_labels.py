"""The discriminant representative and mRMR, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import PAMSelector
from dgse.selection import MRMRSelector
from dgse.selection.named import make_selector


def discriminant(k):
    return PAMSelector(k, representative="discriminant")


@parametrize_with_checks([discriminant(2), MRMRSelector(2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def by_determinants(X, y, k):
    X = scale(X)
    residuals = X - np.array([X[y == label].mean(axis=0) for label in np.unique(y)])[y]
    total, within = (Z.T @ Z / len(y) + 0.3 * np.eye(X.shape[1]) for Z in (X, residuals))
    labels = PAMSelector(min(4 * k, X.shape[1])).fit(X).labels_
    repeats = (labels[:, None] == labels) & (abs(np.corrcoef(residuals.T)) >= 0.3)
    kept = []

    def wilks_lambda(feature):
        block = np.ix_([*kept, feature], [*kept, feature])
        return np.linalg.det(within[block]) / np.linalg.det(total[block])

    for _ in range(k):
        kept.append(min(np.flatnonzero(~repeats[kept].any(axis=0)), key=wilks_lambda))
    return sorted(kept)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
@pytest.mark.parametrize("k", [1, 2, 3, 5, 9])
def test_discriminant_lowers_wilks_lambda_greedily(load, k):
    X, y = load(return_X_y=True)
    assert discriminant(k).fit(X, y).get_support(indices=True).tolist() == by_determinants(X, y, k)


def test_mrmr_follows_its_definition():
    X, y = load_breast_cancer(return_X_y=True)
    relevance, redundancy = f_classif(X, y)[0], np.maximum(abs(np.corrcoef(X.T)), 0.001)
    order = [relevance.argmax()]
    while len(order) < X.shape[1]:
        scores = relevance / redundancy[order].mean(axis=0)
        scores[order] = -1
        order.append(scores.argmax())
    assert_array_equal(MRMRSelector(X.shape[1]).fit(X, y).order_, order)


@pytest.mark.parametrize("build", [discriminant, MRMRSelector])
@pytest.mark.parametrize("convert", [sparse.csr_array, lambda X: X * 1e200, lambda X: X + 1e6, np.float32])
def test_units_and_storage_do_not_matter(build, convert):
    X, y = load_wine(return_X_y=True)
    assert_array_equal(build(3).fit(convert(X), y).get_support(), build(3).fit(X, y).get_support())


def test_discriminant_keeps_a_feature_that_helps_only_beside_another():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    drift, noise = 2 * rng.normal(size=600), rng.normal(size=(600, 6))
    X = np.column_stack([drift + 3 * y, drift, noise + 0.2 * y[:, None]])
    assert 1 in f_classif(X, y)[0].argsort()[:2]
    assert discriminant(2).fit(X, y).get_support(indices=True).tolist() == [0, 1]


def test_separate_evidence_is_kept_though_it_forms_one_cluster():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(size=(300, 200))
    X[:, :5] += 3 * y[:, None]
    assert len(set(PAMSelector(20).fit(X).labels_[:5])) == 1
    selector = discriminant(5).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    assert_array_equal(selector.labels_[selector.representative_indices_], range(5))
    assert_array_equal(selector.labels_[selector.medoid_indices_], range(5))


def test_discriminant_groups_are_the_chosen_clusters():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    clusters = list(PAMSelector(12).fit(X).get_feature_groups().values())
    groups = discriminant(3).fit(X, y).get_feature_groups()
    assert len(groups) == 3
    assert all(kept in group and group in clusters for kept, group in groups.items())


def test_discriminant_takes_copies_late_and_constants_last():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    strong, weak = 5 * y + rng.normal(size=40), rng.normal(size=40)
    X = np.column_stack([np.ones(40), strong, 1 - 3 * strong, weak])
    kept = [discriminant(k).fit(X, y).get_support(indices=True).tolist() for k in (1, 2, 3)]
    assert kept == [[1], [1, 3], [1, 2, 3]]


def test_a_name_takes_parameters():
    selector = make_selector("dbscan(metric=correlation, representative=discriminant)")
    assert (selector.metric, selector.representative) == ("correlation", "discriminant")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pan", "Unknown feature method 'pan'"),
        ("pam(metrik=correlation)", "Did you mean 'metric'"),
        ("pam(metric=tune(correlation, euclidean))", "cannot be tuned"),
        ("pam(k=3)", "number of features"),
        ("all(metric=correlation)", "no parameters"),
    ],
)
def test_a_bad_name_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        make_selector(text)
