import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import TanhMLPClassifier
from dgse.learners.mlp.classifier import fit_scaled, predict_scaled
from dgse.learners.mlp.scaling import fit_scaling

X, y = load_iris(return_X_y=True)


def fit(X=X, y=y, sample_weight=None, **parameters):
    return TanhMLPClassifier(random_state=0, **parameters).fit(X, y, sample_weight)


def fit_part(scaling, scaled, **changes):
    arguments = {"rows": None, "features": None, "targets": y, "classes": np.arange(3), "sample_weight": None}
    return fit_scaled(TanhMLPClassifier(), scaling, scaled, seed=0, **arguments | changes)


def parameters_of(model):
    return np.concatenate([array.ravel() for array in model.coefs_ + model.intercepts_])


def assert_same_network(a, b):
    np.testing.assert_array_equal(parameters_of(a), parameters_of(b))


def unaligned(array):
    """A read-only copy at an odd address, as arrays can be when they come off a network."""
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@parametrize_with_checks(
    [TanhMLPClassifier(scaling="minmax"), TanhMLPClassifier(scaling="robust", class_weight="balanced")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "float32 sums depend on the order of their terms"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_classes", "hidden_units"), [(2, 10), (3, 1), (7, 13)])
def test_probabilities_and_loss_are_those_of_mlp_classifier(n_classes, hidden_units):
    X, y = make_classification(101, 45, n_informative=5, n_classes=n_classes, random_state=0)
    model = fit(X, y, hidden_units=hidden_units, alpha=0.7)
    scaled = MinMaxScaler((-1, 1)).fit_transform(X)
    peer = MLPClassifier(hidden_units, activation="tanh").partial_fit(scaled, y, classes=np.unique(y))
    assert [layer.shape for layer in model.coefs_] == [layer.shape for layer in peer.coefs_]
    peer.coefs_, peer.intercepts_ = model.coefs_, model.intercepts_

    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(scaled), atol=1e-5)
    penalty = 0.7 / 2 * sum(np.sum(layer**2) for layer in model.coefs_) / len(X)
    assert model.loss_ == pytest.approx(log_loss(y, peer.predict_proba(scaled)) + penalty, rel=1e-5)


@pytest.mark.parametrize("labels", [y, y == 2], ids=["softmax", "logistic"])
def test_reaches_the_minimum_that_mlp_classifier_reaches(labels):
    # With more hidden units there are several minima.
    peer = MLPClassifier(1, activation="tanh", solver="lbfgs", alpha=2, max_iter=2000, random_state=0)
    peer.fit(MinMaxScaler((-1, 1)).fit_transform(X), labels)
    assert fit(y=labels, hidden_units=1, alpha=2).loss_ == pytest.approx(peer.loss_, rel=1e-4)


def test_learns_what_no_line_separates():
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    quadrant = points.prod(axis=1) > 0
    assert fit(points[:1000], quadrant[:1000]).score(points[1000:], quadrant[1000:]) > 0.95


def test_stops_at_max_iter_at_tol_or_when_nothing_improves():
    models = [fit(max_iter=n) for n in (1, 2, 5, 20)]
    assert [model.n_iter_ for model in models] == [1, 2, 5, 20]
    assert np.all(np.diff([model.loss_ for model in models]) < 0)
    loose, tight, endless = (fit(tol=tol, max_iter=10**6).n_iter_ for tol in (1e-2, 1e-3, 0))
    assert loose < tight < endless < 10**4


def test_a_weight_is_a_number_of_copies():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = fit(sample_weight=counts, max_iter=10)
    repeated = fit(X.repeat(counts, axis=0), y.repeat(counts), max_iter=10)
    np.testing.assert_allclose(parameters_of(weighted), parameters_of(repeated), atol=1e-3)
    assert weighted.loss_ == pytest.approx(repeated.loss_, rel=1e-4)


@pytest.mark.parametrize(
    "class_weight", ["balanced", {"a": 0.5, "c": 4}, {"a": 1, "b": 0, "c": 2, "absent": 3}]
)
@pytest.mark.parametrize("row_weights", [None, 1 + np.arange(110) % 3])
def test_class_weights_are_scikit_learns_row_weights(class_weight, row_weights):
    labels = np.array(list("abc"))[y[:110]]
    weights = compute_sample_weight(class_weight, labels) * (1 if row_weights is None else row_weights)
    weighted = fit(X[:110], labels, row_weights, class_weight=class_weight)
    assert_same_network(weighted, fit(X[:110], labels, weights))


def test_rows_of_no_weight_have_no_effect():
    outlier = np.full((1, 4), 1e30)
    assert_same_network(fit(np.vstack([outlier, X]), np.r_[0, y], np.r_[0, np.ones(len(X))]), fit())


@pytest.mark.parametrize("weight", [2.0**-1000, 2.0**1000])
def test_only_the_ratio_of_weights_to_alpha_matters(weight):
    assert_same_network(fit(sample_weight=weight, alpha=0.1 * weight), fit())


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 1e300}, {"sample_weight": 5e-324}])
def test_extreme_penalties_give_finite_probabilities(options):
    np.testing.assert_allclose(fit(**options).predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("unit", [2.0**-1000, 2.0**1020])
def test_units_of_measurement_do_not_matter(unit):
    np.testing.assert_allclose(fit(X * unit).predict_proba(X * unit), fit().predict_proba(X), atol=1e-6)


def test_small_differences_between_large_values_are_kept():
    assert fit(X + 1e12).score(X + 1e12, y) > 0.95


@given(arrays(float, (12, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_table_gives_probabilities(table):
    probabilities = fit(table[:6], [0, 1, 2, 0, 1, 1]).predict_proba(table)
    assert probabilities.min() > 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-14)


def test_constant_features_are_ignored():
    model = fit(np.full((8, 2), 3.0), list("aaaaaabb"))
    np.testing.assert_allclose(model.predict_proba([[3, 3], [-1e308, 7]]), [[0.75, 0.25]] * 2, atol=1e-3)


def test_classes_of_one_row():
    labels = ["pear", "fig", "plum"]
    assert fit(np.eye(3), labels).predict(np.eye(3)).tolist() == labels


def test_a_row_has_the_same_probabilities_in_any_batch():
    model = fit()
    together = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict_proba(np.tile(X, (300, 1))), np.tile(together, (300, 1)))
    for size in 1, 7, 33:
        apart = [model.predict_proba(X[start : start + size]) for start in range(0, len(X), size)]
        np.testing.assert_array_equal(np.vstack(apart), together)


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, unaligned, pd.DataFrame, np.float32, np.ndarray.tolist]
)
def test_the_form_of_the_table_does_not_matter(convert):
    exact = X.astype(np.float32).astype(float)
    model, expected = fit(convert(exact)), fit(exact)
    np.testing.assert_array_equal(model.predict_proba(convert(exact)), expected.predict_proba(exact))


def test_a_seed_decides_the_fit_on_any_thread():
    seeds = [0, 1] * 8
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda seed: TanhMLPClassifier(random_state=seed).fit(X, y), seeds))
    for seed, model in zip(seeds, models, strict=True):
        assert_same_network(model, models[seed])
    assert models[0].loss_ != models[1].loss_


def test_feature_names_are_checked_and_forgotten_at_the_next_fit():
    model = fit(pd.DataFrame(X, columns=list("abcd")))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_pickles_hold_nothing_compiled():
    stored = pickle.dumps(fit())
    assert b"numba" not in stored
    assert b"kernel" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(X), fit().predict_proba(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hidden_units": 0}, "hidden_units must be a whole number"),
        ({"hidden_units": (10,)}, "hidden_units must be a whole number"),
        ({"max_iter": 1.5}, "max_iter must be a whole number"),
        ({"alpha": -1}, "alpha must be a finite number"),
        ({"tol": np.nan}, "tol must be a finite number"),
        ({"X": np.where(X > 7, np.nan, X)}, "contains NaN"),
        ({"X": np.where(X > 7, np.inf, X)}, "contains infinity"),
        ({"y": np.zeros_like(y)}, "one class"),
        ({"y": y[1:]}, "inconsistent numbers of samples"),
        ({"y": y + 0.5}, "continuous"),
        ({"scaling": "rank"}, "scaling must be 'robust' or 'minmax'"),
        ({"class_weight": "even"}, "class_weight must be 'balanced' or a dict"),
        ({"class_weight": {0: -1}}, "0 or more"),
        ({"class_weight": {"0": 2}}, "not one of the classes"),
        ({"sample_weight": [1, 2]}, "but there are 150 rows"),
        ({"sample_weight": y - 1}, "must not be negative"),
        ({"sample_weight": 0 * y}, "is zero"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**arguments)


@pytest.mark.parametrize("seed", [-1, 2**32, "0"])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(ValueError, match=r"[Ss]eed"):
        TanhMLPClassifier(random_state=seed).fit(X, y)


def test_sparse_input_is_refused():
    with pytest.raises(TypeError, match="dense data is required"):
        fit(sparse.csr_array(X))


def test_prediction_needs_a_fit():
    with pytest.raises(NotFittedError):
        TanhMLPClassifier().predict(X)


def test_a_member_is_an_ordinary_fit_of_its_rows_and_features():
    scaling = fit_scaling(X)
    scaled = unaligned(scaling.apply(X))
    rows, features = np.r_[np.arange(150)[::-1], 3, 3], np.array([3, 0])
    weights, classes = 1 + rows % 3, np.array(["a", "b", "c"])
    member = fit_part(
        scaling, scaled, rows=rows, features=features, targets=y[rows], classes=classes, sample_weight=weights
    )
    raw = X[rows][:, features]
    assert_same_network(member, clone(member).fit(raw, classes[y[rows]], weights))
    probabilities = predict_scaled(member, scaled, rows=rows, features=features)
    np.testing.assert_array_equal(probabilities, member.predict_proba(raw))
    np.testing.assert_array_equal(member.predict(raw), classes[probabilities.argmax(axis=1)])


def test_a_member_may_have_no_rows_of_one_of_its_classes():
    scaling = fit_scaling(X)
    member = fit_part(scaling, scaling.apply(X), sample_weight=(y != 1).astype(float))
    assert member.predict_proba(X)[:, 1].max() < 0.05


def test_members_never_read_outside_the_table():
    scaling = fit_scaling(X)
    scaled = scaling.apply(X)
    with pytest.raises(IndexError):
        fit_part(scaling, scaled, rows=np.arange(1, 151))
    with pytest.raises(ValueError, match="10 targets for 150 rows"):
        fit_part(scaling, scaled, targets=y[:10])
    with pytest.raises(ValueError, match="4 inputs, but 2 features"):
        predict_scaled(fit(), scaled, features=np.arange(2))
    with pytest.raises(ValueError, match="2 features, but 4 were measured"):
        scaling.apply(X[:, :2])
