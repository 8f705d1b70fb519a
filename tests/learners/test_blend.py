import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse.learners.blend import forest as blend_forest
from dgse.learners.blend import svm as blend_svm
from dgse.learners.blend.forest import Forest
from dgse.learners.blend.pair import PairBlendClassifier, fit_blend, stratified_parts
from dgse.learners.blend.svm import LOG_ODDS_PER_MARGIN, KernelMachine

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def grow(X, y, weights=None):
    return Forest.fit(X, y, np.ones(len(y)) if weights is None else weights, np.random.default_rng(0))


def machine(X, y, cost=1.0):
    alike = np.ones(X.shape[1])
    return KernelMachine.fit(X, y, np.ones(len(y)), np.random.default_rng(0), stretch=alike, cost=cost)


@parametrize_with_checks(
    [PairBlendClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row are dealt into different parts"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(st.data())
def test_trees_give_each_training_row_the_weighted_share_of_its_copies(data):
    X = data.draw(arrays(np.float64, st.tuples(st.integers(1, 20), st.integers(1, 8)), elements=FINITE))
    y = data.draw(arrays(np.intp, len(X), elements=st.integers(0, 1)))
    weights = data.draw(arrays(np.float64, len(X), elements=st.floats(1e-6, 20)))
    copies = (X[:, None] == X).all(axis=2)
    np.testing.assert_allclose(grow(X, y, weights).vote(X), copies @ (weights * y) / (copies @ weights))


def test_trees_vote_as_scikit_learns_do(monkeypatch):
    monkeypatch.setattr(blend_forest, "N_TREES", 300)
    X, y = make_classification(200, 9, random_state=0)
    peer = ExtraTreesClassifier(300, max_features=6, random_state=0).fit(X[:100], y[:100])
    # Two forests of this size differ by up to 0.033 on average through their seeds alone.
    assert np.abs(grow(X[:100], y[:100]).vote(X[100:]) - peer.predict_proba(X[100:])[:, 1]).mean() < 0.033


def test_relevance_goes_to_the_features_that_decide_the_label():
    X = np.random.default_rng(0).normal(size=(400, 20))
    relevance = grow(X, (X[:, 3] + X[:, 7] > 0).astype(int)).relevance
    assert relevance[[3, 7]].sum() > 0.9 * relevance.sum()


def test_kernel_machine_scores_as_svc_does():
    X, y = make_classification(100, 5, random_state=0)
    peer = SVC(gamma=1 / X.var(axis=0).sum()).fit(X, y)
    margins = machine(X, y).score(X + 0.1) / LOG_ODDS_PER_MARGIN
    np.testing.assert_allclose(margins, peer.decision_function(X + 0.1), atol=0.01)


@pytest.mark.parametrize("cost", [1.0, 10.0])
def test_leave_one_out_estimate_is_close_to_refitting(cost):
    X, y = make_classification(100, 10, flip_y=0.2, random_state=0)
    peer = SVC(C=cost, gamma=1 / X.var(axis=0).sum())
    refitted = LOG_ODDS_PER_MARGIN * cross_val_predict(
        peer, X, y, cv=LeaveOneOut(), method="decision_function"
    )
    fitted = machine(X, y, cost)
    error = np.abs(fitted.leave_one_out(X) - refitted).mean()
    assert error < 0.25 * np.abs(fitted.score(X) - refitted).mean()


def test_kernel_machine_samples_large_tables_and_keeps_the_rare_class(monkeypatch):
    monkeypatch.setattr(blend_svm, "MAX_ROWS", 40)
    X, y = np.random.default_rng(0).normal(size=(1000, 3)), (np.arange(1000) < 5).astype(int)
    fitted = machine(X, y)
    assert set(range(5)) < set(fitted.support_rows)
    assert len(fitted.support_rows) <= 40
    unseen = np.setdiff1d(np.arange(1000), fitted.support_rows)
    np.testing.assert_array_equal(fitted.leave_one_out(X)[unseen], fitted.score(X)[unseen])


@given(st.integers(1, 30), st.integers(1, 30))
def test_every_part_leaves_both_classes_to_train_on(first, second):
    targets = np.repeat([0, 1], [first, second])
    parts = stratified_parts(targets, np.random.default_rng(0))
    assert all(set(targets[parts != part]) == {0, 1} for part in range(4))
    assert (parts < 0).sum() == (first == 1) + (second == 1)


def test_with_many_rows_the_blend_is_logistic_regression_without_negative_weights():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(20_000, 3))
    y = (generator.random(20_000) < expit(scores @ [1.5, 0.5, -1] + 0.3)).astype(int)
    weights, intercept = fit_blend(scores, y, np.ones(len(y)))
    peer = LogisticRegression().fit(scores[:, :2], y)
    np.testing.assert_allclose([*weights, intercept], [*peer.coef_[0], 0, *peer.intercept_], atol=0.01)


def test_wide_noise_does_not_pass_for_signal():
    # Relevance measured on the rows that judge the focused SVM would make it look nearly perfect here.
    X, y = np.random.default_rng(0).normal(size=(600, 500)), np.arange(600) % 2
    blend = PairBlendClassifier(random_state=0).fit(X[:100], y[:100])
    assert blend.held_out_accuracy_ < 0.7
    assert log_loss(y[100:], blend.predict_proba(X[100:])) < 0.75


@given(arrays(np.float64, st.tuples(st.integers(2, 12), st.integers(1, 3)), elements=FINITE))
def test_any_finite_table_gives_probabilities(X):
    blend = PairBlendClassifier(random_state=0).fit(X, np.arange(len(X)) % 2)
    np.testing.assert_allclose(blend.predict_proba(np.vstack([X, -X])).sum(axis=1), 1)


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_only_ratios_of_weights_matter_and_zero_drops_a_row(unit):
    X, y = make_classification(60, 5, random_state=0)
    weights = np.arange(60) % 3
    kept = weights > 0
    expected = PairBlendClassifier(random_state=0).fit(X[kept], y[kept], weights[kept])
    scaled = PairBlendClassifier(random_state=0).fit(X, y, weights * unit)
    np.testing.assert_allclose(scaled.predict_proba(X), expected.predict_proba(X))
