import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import rankdata
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import MinMaxScaler

from dgse import TanhMLPClassifier
from dgse.learners.mlp.scaling import fit_scaling
from dgse.runtime.network import Scaling, load_kernel

WINE, CULTIVAR = load_wine(return_X_y=True)


def network(seed=0, scaling="robust"):
    return TanhMLPClassifier(scaling=scaling, random_state=seed)


def accuracy(model, X, y=CULTIVAR):
    return cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0)).mean()


def spoil(table, share, wild, seed=0):
    return np.where(np.random.default_rng(seed).random(table.shape) < share, wild, table)


@pytest.mark.parametrize("shape", [(3, 70_000), (30_000, 5)])
def test_min_max_matches_min_max_scaler(shape):
    table = np.random.default_rng(0).normal(5, 100, shape)
    expected = MinMaxScaler((-1, 1)).fit(table).transform(2 * table)
    np.testing.assert_allclose(fit_scaling(table, "minmax").apply(2 * table), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("n_rows", [150, 20_000])
def test_ordinary_columns_stay_linear_within_their_range(n_rows):
    draw = np.random.default_rng(0)
    table = np.c_[
        draw.normal(size=(n_rows, 20)),
        draw.uniform(size=n_rows),
        draw.integers(5, size=n_rows),
        draw.random(n_rows) < 0.01,
        np.arange(n_rows),
        np.ones(n_rows),
    ]
    expected = fit_scaling(table, "minmax").apply(2 * table).clip(-1, 1)
    np.testing.assert_array_equal(fit_scaling(table).apply(2 * table), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_kernel_scales_as_numpy_does(monkeypatch, dtype):
    scaling, table = fit_scaling(WINE[:99]), np.asfortranarray(WINE, dtype)
    monkeypatch.setattr("dgse.runtime.network.kernel_for", lambda _: load_kernel())
    compiled = scaling.apply(table)
    monkeypatch.setattr("dgse.runtime.network.kernel_for", lambda _: None)
    np.testing.assert_array_equal(compiled, scaling.apply(table))


def test_a_pairs_scaling_holds_no_rows_own_value():
    draw = np.random.default_rng(0)
    table = np.c_[draw.normal(170, 9, 300), draw.lognormal(10, 2, 300), draw.integers(2, size=300)]
    scaling = Scaling.min_max(table)
    low, high = scaling.centre - scaling.half_range, scaling.centre + scaling.half_range
    np.testing.assert_allclose([low[2], high[2]], [0, 1])
    margins = np.array([table.min(axis=0) - low, high - table.max(axis=0)]) / np.ptp(table, axis=0)
    assert 0 <= margins.min() <= margins.max() <= 0.01
    assert not np.isclose(np.r_[low, high][:, None, None], table[:, :2], rtol=1e-7).any()


@pytest.mark.parametrize("n_rows", [500, 50_000])
def test_a_heavy_tail_is_scaled_to_about_its_ranks(n_rows):
    draw = np.random.default_rng(0)
    table = np.c_[draw.lognormal(0, 2, n_rows), np.sort(draw.standard_cauchy(n_rows))]
    ranks = 2 * rankdata(table, axis=0) / n_rows - 1
    assert abs(fit_scaling(table).apply(table) - ranks).max() < 0.17


@pytest.mark.parametrize("share", [0.001, 0.02, 0.7])
@pytest.mark.parametrize("wild", [-999, 99_999, 1e300])
@pytest.mark.parametrize("levels", [2, 5, 1000])
def test_a_code_for_missing_does_not_flatten_a_column(share, wild, levels):
    clean = np.random.default_rng(1).integers(levels, size=(5000, 1)) / levels
    dirty = spoil(clean, share, wild)
    assert fit_scaling(dirty).apply(clean).std() > 0.25


def test_stray_numbers_do_not_flatten_a_column_of_two_values():
    draw = np.random.default_rng(1)
    clean = draw.integers(2, size=(5000, 1)).astype(float)
    dirty = spoil(clean, 0.01, draw.normal(0, 1000, clean.shape))
    assert np.ptp(fit_scaling(dirty).apply(clean)) > 0.1


@given(arrays(float, (30, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_table_is_scaled_in_order_within_the_limits(table):
    scaled = fit_scaling(table[:20]).apply(np.sort(table, axis=0))
    assert abs(scaled).max() <= 1
    assert np.diff(scaled, axis=0).min() >= 0


@given(st.lists(st.integers(0, 12), min_size=1))
def test_selecting_features_commutes_with_scaling(features):
    table = WINE.copy()
    table[0, ::3] = 1e6
    scaling = fit_scaling(table)
    assert scaling.ranked.tolist() == [0, 3, 6, 9, 12]
    np.testing.assert_array_equal(
        scaling.select(np.array(features)).apply(WINE[:, features]), scaling.apply(WINE)[:, features]
    )


@pytest.mark.parametrize("wild", [9999, -1e30, 200])
def test_one_wild_training_row_does_no_harm(wild):
    X, y = load_iris(return_X_y=True)
    assert network().fit(np.r_[np.full((1, 4), wild), X[1:]], y).score(X, y) > 0.93


def test_a_wild_cell_at_prediction_does_not_outvote_the_others():
    dirty = WINE.copy()
    dirty[np.arange(len(WINE)), np.arange(len(WINE)) % 13] = -999
    robust, linear = (network(0, name).fit(WINE, CULTIVAR) for name in ("robust", "minmax"))
    assert robust.score(dirty, CULTIVAR) > 0.9
    assert linear.score(dirty, CULTIVAR) < 0.6


def test_a_small_class_that_lies_far_out_is_still_found():
    draw = np.random.default_rng(0)
    y = draw.choice(3, 600, p=[0.94, 0.03, 0.03])
    assert accuracy(network(), draw.normal(size=(600, 3)) + np.outer(y, [100, 0, 0]), y) > 0.99
