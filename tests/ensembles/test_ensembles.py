import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from dgse import (
    AdaBoostM1Classifier,
    BaggingEnsembleClassifier,
    RandomSubspaceClassifier,
    SubclassEnsembleClassifier,
)
from dgse.ensembles.adaboost import boost
from dgse.ensembles.named import METHOD_NAMES, make_method
from dgse.learners.named import LEARNERS
from tests.papers import TABLE_ONE
from tests.spies import Spy

ENSEMBLES = [
    SubclassEnsembleClassifier,
    BaggingEnsembleClassifier,
    RandomSubspaceClassifier,
    AdaBoostM1Classifier,
]
ON_A_LEARNER = METHOD_NAMES[1:10]


def blobs(n_classes, spread=3.0, rows_each=25):
    return make_blobs(rows_each * n_classes, 4, centers=n_classes, cluster_std=spread, random_state=0)


def named(method, learner=None):
    ensemble = make_method(method, learner).set_params(random_state=0)
    return (
        ensemble if isinstance(ensemble, SubclassEnsembleClassifier) else ensemble.set_params(n_estimators=5)
    )


def test_the_papers_matrix_trains_and_decodes_as_printed():
    X, y = blobs(6, spread=5)
    ensemble = SubclassEnsembleClassifier(GaussianNB(), coding=TABLE_ONE.tolist()).fit(X, y)
    distances = np.zeros((len(X), 6))
    for column, weight in zip(TABLE_ONE.T, ensemble.weights_, strict=True):
        rows = column[y] != 0
        member = GaussianNB().fit(X[rows], column[y][rows])
        assert weight == member.score(X[rows], column[y][rows])
        distances += weight * (column != 0) * (member.predict(X)[:, None] != column)
    distances /= (TABLE_ONE != 0).sum(axis=1)
    np.testing.assert_allclose(distances[np.arange(len(X)), ensemble.predict(X)], distances.min(axis=1))


def test_binary_codes_agree_with_scikit_learn():
    X, y = blobs(4)
    ovo = SubclassEnsembleClassifier(GaussianNB(), coding="ovo").fit(X, y)
    ova = SubclassEnsembleClassifier(GaussianNB(), coding="ova", decoding="likelihood").fit(X, y)
    np.testing.assert_array_equal(ovo.predict(X), OneVsOneClassifier(GaussianNB()).fit(X, y).predict(X))
    np.testing.assert_array_equal(ova.predict(X), OneVsRestClassifier(GaussianNB()).fit(X, y).predict(X))


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_a_smaller_ensemble_is_a_stage_of_a_larger_one(kind):
    X, y = blobs(3, spread=8)
    largest = kind(n_estimators=9, random_state=0).fit(X, y)
    stages = list(largest.staged_predict_proba(X))
    assert len(stages) == len(largest.estimators_) > 3
    for size in (3, len(stages)):
        smaller = kind(n_estimators=size, random_state=0).fit(X, y)
        np.testing.assert_array_equal(stages[size - 1], smaller.predict_proba(X))
    np.testing.assert_array_equal(list(largest.staged_predict(X))[-1], largest.predict(X))


def test_a_longer_ensemble_repeats_the_code_with_fresh_seeds():
    ensemble = SubclassEnsembleClassifier(n_estimators=8, random_state=0).fit(*blobs(3))
    np.testing.assert_array_equal(ensemble.code_matrix_[:, :4], ensemble.code_matrix_[:, 4:])
    assert len({member.random_state for member in ensemble.estimators_}) == 8


@given(st.sampled_from(ON_A_LEARNER), st.sampled_from([None, "tree"]), st.integers(2, 5), st.integers(0, 99))
def test_predict_is_the_argmax_alone_or_in_a_batch(method, learner, n_classes, seed):
    generator = np.random.default_rng(seed)
    X = generator.integers(0, 3, (30, 2)).astype(float)  # so coarse that votes tie
    y = np.array(list("edcba"))[np.arange(30) % n_classes]
    ensemble = named(method, learner).fit(X, y)
    probabilities, predicted = ensemble.predict_proba(X), ensemble.predict(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(predicted, ensemble.classes_[probabilities.argmax(axis=1)])
    assert [ensemble.predict(X[[row]])[0] for row in range(4)] == predicted[:4].tolist()


@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn.naive_bayes")
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("method", ["bagging", "rsm", "adaboost", "subclass_equidistant", "subclass_mi"])
def test_tiny_classes_and_constant_features(method, learner):
    X, y = blobs(2, spread=0.5)
    X = np.column_stack([np.vstack([X, [[50] * 4, [-50] * 4, [-51] * 4]]), np.ones((53, 2))])
    y = np.append(y, [2, 3, 3])
    ensemble = named(method, learner).fit(X, y)
    assert np.isfinite(ensemble.predict_proba(X)).all()
    assert ensemble.score(X, y) > 0.9


@pytest.mark.parametrize("method", ON_A_LEARNER)
def test_nothing_but_constant_features(method):
    X, y = np.ones((12, 2)), np.repeat(["a", "b", "c"], [8, 2, 2])
    assert named(method).fit(X, y).predict(X).tolist() == ["a"] * 12


def test_a_resample_of_one_class_still_votes():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 0, 0, 1])
    ensemble = BaggingEnsembleClassifier(LogisticRegression(), 20, random_state=0).fit(X, y)
    assert any(len(member.classes_) == 1 for member in ensemble.estimators_)
    assert ensemble.predict([[0.0]]) == [0]


@pytest.mark.parametrize("method", ON_A_LEARNER)
def test_gaps_and_sparse_rows_reach_a_learner_that_takes_them(method):
    X, y = blobs(3, spread=1)
    rows = sparse.coo_matrix(X)
    np.testing.assert_array_equal(named(method, "tree").fit(rows, y).predict(rows), y)
    X[::7, 0] = np.nan
    assert named(method, "tree").fit(X, y).score(X, y) > 0.95
    with pytest.raises(ValueError, match="NaN"):
        named(method).fit(X, y)


@pytest.mark.parametrize("method", ["bagging", "adaboost", "subclass_equidistant", "subclass_distance"])
def test_dataframes_reach_a_pipeline_that_picks_columns_by_name(method):
    frame = pd.DataFrame(
        {"colour": ["red", "green", "blue"] * 10, "noise": np.arange(30) % 2}, index=range(30, 0, -1)
    )
    learner = make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"])), LogisticRegression()
    )
    assert named(method, learner).fit(frame, frame["colour"]).score(frame, frame["colour"]) == 1


@pytest.mark.parametrize(
    "wrap", [lambda learner: learner, lambda learner: make_pipeline(StandardScaler(), learner)]
)
def test_class_weight_follows_the_labels_and_not_the_symbols(wrap):
    X, y = blobs(3, spread=9)
    y = y + 1  # now the labels look like symbols
    by_dict = SubclassEnsembleClassifier(wrap(LogisticRegression(class_weight={1: 1, 2: 20, 3: 1}))).fit(X, y)
    by_rows = SubclassEnsembleClassifier(wrap(LogisticRegression())).fit(X, y, np.where(y == 2, 20, 1))
    np.testing.assert_array_equal(by_dict.predict_proba(X), by_rows.predict_proba(X))
    assert np.mean(by_dict.predict(X) == 2) > 0.5


def test_members_get_their_own_rows_weights():
    X, y = blobs(3)
    ensemble = SubclassEnsembleClassifier(Spy(), coding="ovo").fit(X, y, sample_weight=y + 1.0)
    for column, member in zip(ensemble.code_matrix_.T, ensemble.estimators_, strict=True):
        np.testing.assert_array_equal(member.weights_, y[column[y] != 0] + 1.0)


@pytest.mark.parametrize("method", ON_A_LEARNER)
def test_a_class_of_no_weight_is_never_predicted(method):
    X, y = blobs(4, spread=1)
    predicted = named(method).fit(X, y, sample_weight=y < 2).predict(X)
    np.testing.assert_array_equal(predicted[y < 2], y[y < 2])
    assert set(predicted) == {0, 1}


def test_one_round_of_boosting_by_hand():
    weight, distribution = boost(np.full(4, 0.25), np.array([True, False, False, False]))
    assert weight == pytest.approx(np.log(3))
    np.testing.assert_allclose(distribution, [1 / 2, 1 / 6, 1 / 6, 1 / 6])


@pytest.mark.parametrize("learner", [DummyClassifier(), DecisionTreeClassifier()])
def test_boosting_stops_at_a_useless_or_faultless_member(learner):
    ensemble = AdaBoostM1Classifier(learner, random_state=0).fit(*blobs(3, spread=0.1))
    assert len(ensemble.estimators_) == 1
    assert 0 < ensemble.weights_[0] < np.inf


def test_members_predict_from_raw_features():
    X, y = load_iris(return_X_y=True)
    X = X * [1, 1e6, 1e-6, 1]
    ensemble = RandomSubspaceClassifier(n_estimators=1, random_state=0).fit(X, y)
    (member,), (features,) = ensemble.estimators_, ensemble.estimators_features_
    np.testing.assert_array_equal(member.predict(X[:, features]) - 1, ensemble.predict(X))


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_parallel_and_pickled_ensembles_are_the_same(kind):
    X, y = blobs(4)
    serial = kind(random_state=0).fit(X, y)
    parallel = pickle.loads(pickle.dumps(clone(serial).set_params(n_jobs=2).fit(X, y)))
    np.testing.assert_array_equal(parallel.predict_proba(X), serial.predict_proba(X))


def test_grid_search_reaches_the_learner():
    grid = {"coding": ["ovo", "distance"], "estimator__C": [1e-9, 1]}
    X, y = blobs(3, spread=1)
    search = GridSearchCV(SubclassEnsembleClassifier(SVC()), grid, cv=2).fit(X[:-9], y[:-9])
    assert search.best_params_["estimator__C"] == 1


def test_a_hundred_classes():
    X, y = make_blobs(500, 20, centers=100, random_state=0)
    assert SubclassEnsembleClassifier(block_sizes=[10], random_state=0).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    ("ensemble", "reason"),
    [
        (SubclassEnsembleClassifier(n_estimators=9), "minimum of 10"),
        (SubclassEnsembleClassifier(n_estimators=10**9), "at most 100,000"),
        (SubclassEnsembleClassifier(coding="gray"), "one of equidistant"),
        (SubclassEnsembleClassifier(coding=TABLE_ONE), "6 rows but there are 5 classes"),
        (SubclassEnsembleClassifier(coding="ovo", block_sizes=[3]), "applies only"),
        (SubclassEnsembleClassifier(decoding="soft"), "one of hamming, likelihood, plain_hamming"),
        (SubclassEnsembleClassifier(SVR()), "classifier"),
        (SubclassEnsembleClassifier(SVC(kernel="precomputed")), "precomputed"),
        (BaggingEnsembleClassifier(n_estimators=0), "at least 1"),
        (RandomSubspaceClassifier(max_features=5), "from 1 to 4"),
    ],
)
def test_bad_parameters_name_the_cause(ensemble, reason):
    with pytest.raises(ValueError, match=reason):
        ensemble.fit(*blobs(5))


def test_weights_are_not_dropped_silently():
    X, y = blobs(3)
    with pytest.raises(ValueError, match="takes no sample_weight"):
        SubclassEnsembleClassifier(KNeighborsClassifier()).fit(X, y, sample_weight=y + 1)
