import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import PAMSelector


@parametrize_with_checks([PAMSelector(2), PAMSelector(2, representative="relevance", solver="compiled")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def frame():
    """Two groups of three features. Each group's "mid" lies between the other two."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    sides = {"low": -0.2, "mid": 0, "high": 0.2}
    return pd.DataFrame(
        {
            f"{name}_{side}": base + step * noise
            for side, step in sides.items()
            for name, base in (("a", a), ("b", b))
        }
    )


def test_kept_features_name_those_they_stand_for(frame):
    selector = PAMSelector(2).set_output(transform="pandas").fit(frame)
    pd.testing.assert_frame_equal(selector.transform(frame), frame[["a_mid", "b_mid"]])
    assert selector.get_feature_groups() == {
        "a_mid": ["a_low", "a_mid", "a_high"],
        "b_mid": ["b_low", "b_mid", "b_high"],
    }


def test_groups_of_an_array_take_default_or_given_names(frame):
    with pytest.raises(NotFittedError):
        PAMSelector(2).get_feature_groups()
    selector = PAMSelector(2).fit(frame.to_numpy())
    assert selector.get_feature_groups() == {"x2": ["x0", "x2", "x4"], "x3": ["x1", "x3", "x5"]}
    assert selector.get_feature_groups(list("uvwxyz")) == {"w": ["u", "w", "y"], "x": ["v", "x", "z"]}


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, lambda X: X * 1e200, lambda X: X + 1e9])
def test_relevance_keeps_the_highest_f_of_each_cluster(convert):
    X, y = load_wine(return_X_y=True)
    selector = PAMSelector(4, representative="relevance").fit(convert(X), np.array(["a", "b", "c"])[y])
    scores = f_classif(X, y)[0]
    best = [np.argmax(scores * (selector.labels_ == cluster)) for cluster in range(4)]
    assert selector.representative_indices_.tolist() == best
    assert_array_equal(selector.get_support(indices=True), sorted(best))
    assert_array_equal(selector.medoid_indices_, PAMSelector(4).fit(X).medoid_indices_)
    assert list(selector.get_feature_groups()) == list(selector.get_feature_names_out())


@pytest.mark.filterwarnings("error")
def test_relevance_prefers_a_perfect_separator(frame):
    y = np.arange(200) % 2
    selector = PAMSelector(1, representative="relevance").fit(frame.assign(constant=1, label=y), y)
    assert selector.get_feature_names_out().tolist() == ["label"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        (np.zeros(200), "only one class"),
        (np.linspace(0, 1, 200), "continuous"),
        ([0, 1], "inconsistent numbers of samples"),
    ],
)
def test_relevance_needs_class_labels(frame, y, message):
    with pytest.raises(ValueError, match=message):
        PAMSelector(2, representative="relevance").fit(frame, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("representative", ["medoid", "relevance"])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "correlation"])
def test_distinct_features_come_first_then_copies_then_constants(metric, standardize, representative):
    a, b, c = np.random.default_rng(0).normal(size=(3, 20))
    rounding_noise = np.resize([0.3, 0.1 + 0.2], 20)
    X = np.column_stack([np.zeros(20), a, a, np.full(20, 0.1), b, rounding_noise, a, c, b])
    kept = {}
    for k in range(1, 10):
        selector = PAMSelector(k, metric=metric, standardize=standardize, representative=representative)
        kept[k] = set(selector.fit(X, np.arange(20) % 2).get_support(indices=True))
        assert len(kept[k]) == k
        assert_array_equal(selector.labels_[selector.representative_indices_], range(k))
        assert set(np.flatnonzero(selector.labels_ == -1)) == {0, 3, 5} - kept[k]
    assert kept[1] | kept[2] <= kept[3] == {1, 4, 7}
    assert kept[4] | kept[5] <= kept[6] == {1, 2, 4, 6, 7, 8}


@pytest.mark.parametrize("X", [np.eye(6), np.ones((4, 6)), np.arange(6)[None], np.tile([[0], [1]], 6)])
@pytest.mark.parametrize("init", ["fasterpam", "build", "random"])
def test_all_distances_tied(X, init):
    for k in range(1, 7):
        assert PAMSelector(k, init=init, random_state=0).fit_transform(X).shape == (len(X), k)


@pytest.mark.parametrize("k", [0, -1, 7, 2.5, "3", None, True])
def test_k_out_of_range(frame, k):
    with pytest.raises(ValueError, match="k must be a whole number from 1 to n_features = 6"):
        PAMSelector(k).fit(frame)


@pytest.mark.parametrize("option", ["metric", "standardize", "representative", "solver", "init"])
def test_unknown_options(frame, option):
    with pytest.raises(ValueError, match=f"{option} must be one of .*; got 'other'"):
        PAMSelector(2, **{option: "other"}).fit(frame)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    ("convert", "column"),
    [(pd.DataFrame, "b_mid"), (np.asarray, 3), (sparse.csr_array, 3), (sparse.csc_array, 3)],
)
def test_non_finite_values_are_located(frame, value, convert, column):
    frame.iloc[5, 3] = frame.iloc[0, 4] = value
    with pytest.raises(
        ValueError, match=f"NaN or infinity in 2 of its 6 columns, first in column '{column}'"
    ):
        PAMSelector(2).fit(convert(frame))


def test_k_can_be_searched_in_a_pipeline():
    pipeline = make_pipeline(PAMSelector(), GaussianNB())
    search = GridSearchCV(pipeline, {"pamselector__k": np.array([1, 8])}, cv=3, error_score="raise")
    assert search.fit(*load_wine(return_X_y=True, as_frame=True)).best_params_ == {"pamselector__k": 8}
