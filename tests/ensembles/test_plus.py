from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import SubclassPlusClassifier
from dgse.codes.decoding import Ballot, Tally


@parametrize_with_checks(
    [SubclassPlusClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row are dealt into different parts"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(st.lists(st.floats(0.001, 1), min_size=2, max_size=7))
def test_coupling_recovers_the_probabilities_behind_consistent_pairs(shares):
    truth = np.array(shares) / sum(shares)
    tally = Tally(len(truth), 1, "odds")
    for pair in map(list, combinations(range(len(truth)), 2)):
        column = np.zeros(len(truth), dtype=int)
        column[pair] = 1, 2
        chances = truth[pair, None] / truth[pair].sum()
        tally.add(Ballot(column, 1.0, np.array([1, 2]), chances.argmax(axis=0), chances))
    np.testing.assert_allclose(tally.probabilities()[0], truth, rtol=1e-5)


def test_a_member_depends_on_the_rows_of_its_two_classes_alone():
    X, y = load_iris(return_X_y=True)
    first = SubclassPlusClassifier(random_state=0).fit(X, y)
    second = SubclassPlusClassifier(random_state=0).fit(np.where(y[:, None] == 0, 100 * X, X), y)
    (index,) = np.flatnonzero(first.code_matrix_[0] == 0)
    assert (first.code_matrix_ > 0).sum(axis=0).tolist() == [2, 2, 2]
    np.testing.assert_array_equal(*(model.estimators_[index].predict_proba(X) for model in (first, second)))


def test_stages_end_at_the_prediction_and_leave_out_classes_not_yet_met():
    X, y = load_iris(return_X_y=True)
    ensemble = SubclassPlusClassifier(random_state=0).fit(X, y)
    first, _, last = ensemble.staged_predict_proba(X)
    np.testing.assert_array_equal(first.any(axis=0), ensemble.code_matrix_[:, 0] > 0)
    np.testing.assert_array_equal(last, ensemble.predict_proba(X))


@pytest.mark.parametrize("sizes", [(1, 1), (30, 30), (30, 1, 30), (1, 1, 1, 2, 20)])
def test_separate_clusters_are_learnt_however_few_their_rows(sizes):
    centres = np.outer(np.arange(len(sizes)), [20, -20, 20])
    X, y = make_blobs(sizes, centers=centres, random_state=0)
    ensemble = SubclassPlusClassifier(random_state=0).fit(X, y)
    assert ensemble.predict(centres).tolist() == list(range(len(sizes)))


def test_constant_features_give_the_weighted_class_frequencies():
    X, y = np.ones((300, 2)), np.repeat([0, 1, 2], 100)
    ensemble = SubclassPlusClassifier(random_state=0).fit(X, y, sample_weight=np.array([1, 3, 6])[y])
    np.testing.assert_allclose(ensemble.predict_proba(X[:1]), [[0.1, 0.3, 0.6]], atol=0.03)


def test_a_class_without_weight_is_never_predicted():
    X, y = load_iris(return_X_y=True)
    ensemble = SubclassPlusClassifier(random_state=0).fit(X, y, sample_weight=y != 1)
    assert ensemble.predict_proba(X)[:, 1].max() < 1e-5
    assert ensemble.score(X[y != 1], y[y != 1]) == 1


def test_balanced_class_weights_undo_the_class_frequencies():
    X, y = np.ones((300, 2)), np.repeat([0, 1, 2], [30, 90, 180])
    ensemble = SubclassPlusClassifier(class_weight="balanced", random_state=0).fit(X, y)
    np.testing.assert_allclose(ensemble.predict_proba(X[:1]), 1 / 3, atol=0.03)


def test_with_groups_it_does_not_trust_what_only_recognises_a_subject():
    generator = np.random.default_rng(0)
    subjects = np.arange(240) // 4
    X = generator.normal(size=(60, 4))[subjects] + generator.normal(scale=0.01, size=(240, 4))
    y, strangers = subjects % 3, generator.normal(size=(200, 4))
    grouped = SubclassPlusClassifier(random_state=0).fit(X, y, groups=subjects)
    fooled = SubclassPlusClassifier(random_state=0).fit(X, y)
    assert grouped.weights_.mean() < 0.65 < 0.95 < fooled.weights_.mean()
    confidence = [model.predict_proba(strangers).max(axis=1).mean() for model in (grouped, fooled)]
    assert confidence[0] < 0.55 < 0.7 < confidence[1]
