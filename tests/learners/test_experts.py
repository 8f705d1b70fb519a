import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge

from dgse.ensembles.auto.panel import PANEL
from dgse.learners.experts import gaussian
from dgse.learners.experts.boosting import BoostingExpert
from dgse.learners.experts.pool import fit_pool
from dgse.learners.experts.rows import LabelledRows, fit_tail_scaling, held_out_parts, sample_by_class
from dgse.learners.experts.smooth import kernel_ridge
from dgse.learners.experts.trees import grow_extra_trees
from dgse.runtime import experts as fitted_experts

LABELS = st.lists(st.integers(0, 4), min_size=1, max_size=60).map(
    lambda y: np.unique(y, return_inverse=True)[1]
)


def seeded():
    return np.random.default_rng(0)


def rows_of(X, y):
    return LabelledRows(np.ascontiguousarray(X, dtype=np.float32), y, np.ones(len(y)))


def problem(n_rows, n_features=6):
    X, y = make_classification(
        n_rows + 200,
        n_features,
        n_informative=4,
        n_redundant=0,
        n_classes=3,
        n_clusters_per_class=1,
        random_state=0,
    )
    return rows_of(X[200:], y[200:]), rows_of(X[:200], y[:200])


@pytest.mark.parametrize("width", [32, 64])
@given(st.data())
def test_trees_give_each_training_row_the_weighted_shares_of_its_copies(width, data):
    y = data.draw(LABELS)
    finite = st.floats(allow_nan=False, allow_infinity=False, width=width)
    X = data.draw(arrays(f"float{width}", (len(y), 3), elements=finite))
    weights = data.draw(arrays(np.float64, len(y), elements=st.floats(1e-6, 20)))
    trees, _ = grow_extra_trees(LabelledRows(X, y, weights), 3, seeded())
    masses = ((X[:, None] == X).all(axis=2) * weights) @ np.eye(y.max() + 1)[y]
    np.testing.assert_allclose(trees.totals(X) / 3, masses / masses.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("largest_leaf", [1, 12])
def test_trees_vote_as_scikit_learns_do(largest_leaf):
    rows, new = problem(150)
    peer = ExtraTreesClassifier(300, max_features=5, min_samples_split=largest_leaf + 1, random_state=0)
    votes = grow_extra_trees(rows, 2000, seeded(), largest_leaf)[0].totals(new.X) / 2000
    assert np.abs(votes - peer.fit(rows.X, rows.targets).predict_proba(new.X)).mean() < 0.015


def test_relevance_goes_to_the_features_that_decide_the_label():
    X = seeded().normal(size=(400, 20))
    _, relevance = grow_extra_trees(rows_of(X, (X[:, 3] + X[:, 7] > 0).astype(int)), 25, seeded())
    assert relevance[[3, 7]].sum() > 0.9 * relevance.sum()


@pytest.mark.parametrize(("axial", "oblique"), [("trees", "oblique_trees"), ("deep_boosting", "boosting")])
def test_oblique_trees_find_a_small_difference_between_two_features(axial, oblique):
    level, gap = seeded().normal(size=(2, 400))
    rows = rows_of(np.column_stack([level, level + gap / 100]), (gap > 0).astype(int))
    seen, new = rows.select(np.arange(200)), rows.select(np.arange(200, 400))
    plain, oblique = (
        np.mean(expert.fit(seen, seeded()).scores(new.X).argmax(axis=1) == new.targets)
        for expert in (PANEL[axial], PANEL[oblique])
    )
    assert plain < 0.8 < 0.95 < oblique


def test_copied_trees_score_as_lightgbm_does():
    rows, new = problem(300)
    expert = PANEL["deep_boosting"]
    booster, fitted = expert.boost(rows, np.arange(6), seeded(), new), expert.fit(rows, seeded(), new)
    assert expert.rounds_of(fitted) == booster.best_iteration
    np.testing.assert_allclose(fitted.trees.totals(new.X), booster.predict(new.X, raw_score=True), atol=1e-5)


def test_boosting_on_a_wide_table_finds_the_feature_that_matters():
    X = seeded().normal(size=(300, 400))
    rows = rows_of(X, np.digitize(X[:, 390], [-0.5, 0.5]))
    fitted = BoostingExpert(rounds=5).fit(rows.select(np.arange(200)), seeded())
    assert np.mean(fitted.scores(rows.X[200:]).argmax(axis=1) == rows.targets[200:]) > 0.9


@pytest.mark.parametrize("shape", [(200, 5), (10, 30)])
def test_the_shrunk_scatter_is_ledoit_and_wolfs(shape):
    residuals = seeded().normal(size=shape) * np.linspace(1, 3, shape[1])
    expected, _ = ledoit_wolf(residuals, assume_centered=True)
    np.testing.assert_allclose(gaussian._shrunk_scatter(residuals), expected)


@pytest.mark.parametrize(
    ("expert", "peer"),
    [(PANEL["linear"], LinearDiscriminantAnalysis), (PANEL["quadratic"], QuadraticDiscriminantAnalysis)],
)
def test_with_many_rows_shrinkage_leaves_plain_discriminant_analysis(expert, peer, monkeypatch):
    monkeypatch.setattr(fitted_experts, "DEGREES_OF_FREEDOM", 1e6)
    rows, new = problem(20_000)
    expected = peer().fit(rows.X, rows.targets).predict_proba(new.X)
    assert np.abs(softmax(expert.fit(rows, seeded()).scores(new.X), axis=1) - expected).mean() < 0.005


def test_a_wide_table_keeps_the_features_that_separate_the_classes(monkeypatch):
    monkeypatch.setattr(gaussian, "MAX_FEATURES", 2)
    y = np.arange(60) % 2
    X = seeded().normal(size=(60, 100)) + 3 * np.outer(y, np.isin(np.arange(100), [7, 70]))
    assert PANEL["linear"].fit(rows_of(X, y), seeded()).features.tolist() == [7, 70]


@pytest.mark.parametrize(("name", "distance"), [("kernel", "euclidean"), ("smooth_kernel", "sqeuclidean")])
def test_kernel_experts_are_kernel_ridge_regression(name, distance):
    (rows, new), expert = problem(100), PANEL[name]
    fitted = expert.for_trial().fit(rows, seeded()).regression
    seen, unseen = (np.exp(-cdist(X * fitted.stretch, fitted.centres, distance)) for X in (rows.X, new.X))
    excess = np.eye(3)[rows.targets] - rows.class_masses / len(rows)
    expected = KernelRidge(alpha=expert.ridge, kernel="precomputed").fit(seen, excess).predict(unseen)
    np.testing.assert_allclose(fitted.totals(new.X) - fitted.intercepts, expected, atol=0.01)
    by_nystrom = kernel_ridge(
        rows.with_features(fitted.centres), excess, fitted.centres, expert.ridge, expert.is_gaussian
    )
    np.testing.assert_allclose(unseen @ by_nystrom, expected, atol=0.01)
    stored = expert.fit(rows, seeded()).regression
    assert np.abs(stored.totals(new.X) - fitted.totals(new.X)).mean() < 0.05


def test_the_pool_finds_the_weights_behind_the_labels():
    generator = seeded()
    scores = generator.normal(size=(3, 20_000, 3)).astype(np.float32)
    logits = np.tensordot([1.5, 0.4, -0.2], scores, 1) + np.array([0.5, 0, -0.5])
    weights, intercepts = fit_pool(
        scores, (logits + generator.gumbel(size=logits.shape)).argmax(axis=1), np.ones(20_000)
    )
    np.testing.assert_allclose(weights, [1.5, 0.4, 0], atol=0.06)
    np.testing.assert_allclose(np.diff(intercepts), [-0.5, -0.5], atol=0.06)  # a common shift has no effect


@given(LABELS, st.integers(1, 70))
def test_a_sample_stands_for_every_class_in_full(y, limit):
    rows, stands_for = sample_by_class(y, limit, seeded())
    np.testing.assert_allclose(np.bincount(y[rows], stands_for), np.bincount(y))
    assert min(limit, len(y)) - 3 <= len(set(rows)) == len(rows) <= limit + 5


@given(LABELS)
def test_parts_share_each_class_evenly(y):
    parts = held_out_parts(y, None, 4, seeded())
    for target, size in enumerate(np.bincount(y)):
        own = parts[y == target]
        assert own.tolist() == [-1] if size == 1 else np.ptp(np.bincount(own, minlength=4)) <= 1


@given(LABELS, st.integers(1, 9))
def test_parts_keep_groups_whole(y, n_groups):
    groups = np.array([f"site {row % n_groups}" for row in range(len(y))])
    parts = held_out_parts(y, groups, 4, seeded())
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert len(set(parts)) == min(4, len(set(groups)))


@given(arrays(np.float64, (12, 2), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_scaling_keeps_any_finite_values_finite_and_in_order(X):
    scaled = fit_tail_scaling(X[:6]).apply(np.sort(X, axis=0))
    assert np.isfinite(scaled).all()
    assert (np.diff(scaled, axis=0) >= 0).all()


def test_scaling_does_not_depend_on_units():
    X = seeded().lognormal(sigma=3, size=(101, 2))
    np.testing.assert_allclose(
        fit_tail_scaling(X).apply(X), fit_tail_scaling(1e9 * X + 5).apply(1e9 * X + 5), atol=1e-5
    )
