import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse.learners.blend.pair import PairBlendClassifier, pair_parts
from dgse.learners.blend.svm import LOG_ODDS_PER_MARGIN, SupportVectorMachine
from dgse.learners.experts.pool import fit_pair_pool
from dgse.learners.experts.rows import LabelledRows

FINITE = st.floats(allow_nan=False, allow_infinity=False)


def rows_of(X, y, groups=None):
    return LabelledRows(X, y, np.ones(len(y)), groups)


def machine(X, y, cost=1.0, **limits):
    alike = np.ones(X.shape[1])
    return SupportVectorMachine.fit(
        rows_of(X, y), np.random.default_rng(0), stretch=alike, cost=cost, **limits
    )


@parametrize_with_checks(
    [PairBlendClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row are dealt into different parts"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_kernel_machine_scores_as_svc_does():
    X, y = make_classification(100, 5, random_state=0)
    peer = SVC(gamma=1 / X.var(axis=0).sum()).fit(X, y)
    margins = machine(X, y).exact.totals(X + 0.1)[:, 0] / LOG_ODDS_PER_MARGIN
    np.testing.assert_allclose(margins, peer.decision_function(X + 0.1), atol=0.01)


@pytest.mark.parametrize("cost", [1.0, 10.0])
def test_leave_one_out_estimate_is_close_to_refitting(cost):
    X, y = make_classification(100, 10, flip_y=0.2, random_state=0)
    peer = SVC(C=cost, gamma=1 / X.var(axis=0).sum())
    refitted = LOG_ODDS_PER_MARGIN * cross_val_predict(
        peer, X, y, cv=LeaveOneOut(), method="decision_function"
    )
    fitted = machine(X, y, cost)
    error = np.abs(fitted.leave_one_out(rows_of(X, y))[:, 0] - refitted).mean()
    assert error < 0.25 * np.abs(fitted.exact.totals(X)[:, 0] - refitted).mean()


def test_kernel_machine_samples_large_tables_and_keeps_the_rare_class():
    X, y = np.random.default_rng(0).normal(size=(1000, 3)), (np.arange(1000) < 5).astype(int)
    fitted = machine(X, y, max_rows=40)
    assert set(range(5)) < set(fitted.support_rows)
    assert len(fitted.support_rows) <= 40
    unseen = np.setdiff1d(np.arange(1000), fitted.support_rows)
    np.testing.assert_array_equal(fitted.leave_one_out(rows_of(X, y))[unseen], fitted.exact.totals(X)[unseen])


@pytest.mark.parametrize("n_features", [4, 200])
def test_blended_centres_score_new_rows_almost_as_the_support_vectors_do(n_features):
    X, y = make_classification(400, n_features, random_state=0)
    fitted = machine(X[:200], y[:200])
    blended = fitted.blended(rows_of(X[:200], y[:200]), np.random.default_rng(0))
    assert np.corrcoef(blended.totals(X[200:]).T, fitted.exact.totals(X[200:]).T)[0, 1] > 0.9


@given(st.integers(1, 30), st.integers(1, 30), st.none() | st.integers(1, 9))
def test_every_part_leaves_both_classes_to_train_on(first, second, group_size):
    targets = np.repeat([0, 1], [first, second])
    groups = group_size and np.arange(len(targets)) // group_size
    parts = pair_parts(rows_of(targets[:, None], targets, groups), np.random.default_rng(0))
    assert all(set(targets[parts != part]) == {0, 1} for part in range(4))
    if groups is None:
        assert (parts < 0).sum() == (first == 1) + (second == 1)
    else:
        assert len(set(zip(groups, parts, strict=True))) == len(set(groups))


def test_with_many_rows_the_blend_is_logistic_regression_without_negative_weights():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(20_000, 3))
    y = (generator.random(20_000) < expit(scores @ [1.5, 0.5, -1] + 0.3)).astype(int)
    weights, intercept = fit_pair_pool(scores, y, np.ones(len(y)))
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
