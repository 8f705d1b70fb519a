"""Whole columns, k="auto" and stand-ins, with every selector."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import PAMSelector
from dgse.selection import ClusterSelector, ColumnSelector
from dgse.selection.named import SELECTOR_NAMES, make_selector
from dgse.selection.parameters import with_count
from dgse.selection.search import smallest_enough

NAMES = [name for name in SELECTOR_NAMES if name != "all"]


@parametrize_with_checks([ColumnSelector(k=1)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def one_hot(frame):
    encoded = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    return encoded, [name.split("=")[0] for name in encoded]


@pytest.fixture
def mixed():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    colour = np.where(rng.random(300) < 0.8, 2 * y + rng.integers(2, size=300), rng.integers(6, size=300))
    frame = pd.DataFrame(
        {
            "size": (y == 1) * 0.8 + rng.normal(size=300),
            "noise": rng.normal(size=300),
            "colour": colour.astype(str),
            "postcode": rng.integers(100, size=300).astype(str),
            "colour code": (10 - colour).astype(str),
            "flag": rng.choice(["yes", "no"], 300),
        }
    )
    return *one_hot(frame), y


@pytest.mark.parametrize(
    "selector", [*map(make_selector, NAMES), RFE(LogisticRegression())], ids=[*NAMES, "rfe"]
)
def test_a_text_column_counts_once_and_stays_whole(mixed, selector):
    X, sources, y = mixed
    whole = ColumnSelector(selector, 3, sources=sources).fit(X, y)
    assert len(set(whole.kept_columns_)) == whole.k_ == 3
    assert_array_equal(whole.transform(X), X.loc[:, np.isin(sources, whole.kept_columns_)])


def test_many_categories_do_not_pass_for_relevance_and_a_recoded_column_stands_in(mixed):
    X, sources, y = mixed
    whole = ColumnSelector(k=2, sources=sources).fit(X, y)
    assert whole.stand_ins_ == {"size": {}, "colour": {"colour code": 1.0}}
    by_f = ColumnSelector(make_selector("anova"), 3, sources=sources).fit(X, y)
    assert by_f.kept_columns_ == ["size", "colour", "colour code"]
    groups = ColumnSelector(PAMSelector(), 5, sources=sources).fit(X, y).get_feature_groups()
    assert groups["colour"] == ["colour", "colour code"]


def test_stand_ins_are_the_most_correlated_dropped_columns():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    whole = ColumnSelector(k=4).fit(X, y)
    assert any(whole.stand_ins_.values())
    for kept, stand_ins in whole.stand_ins_.items():
        expected = X.corrwith(X[kept]).abs().drop(whole.kept_columns_).nlargest(5)
        assert list(stand_ins) == list(expected.index[expected >= 0.7])
        assert list(stand_ins.values()) == pytest.approx(list(expected[expected >= 0.7]), abs=1e-6)


def test_a_sparse_matrix_has_the_same_stand_ins():
    X, y = load_breast_cancer(return_X_y=True)
    X = np.c_[np.where(np.median(X, axis=0) < X, X, 0), np.ones(len(X)), np.zeros(len(X))]
    dense, thin = (ColumnSelector(k=4).fit(given, y).stand_ins_ for given in (X, sparse.csr_matrix(X)))
    assert any(dense.values())
    assert thin == {kept: pytest.approx(others, abs=2e-6) for kept, others in dense.items()}


def test_a_chance_correlation_makes_no_stand_in():
    X = np.random.default_rng(0).normal(size=(10, 500))
    whole = ColumnSelector(make_selector("random"), k=100).fit(X, np.arange(10) % 2)
    kept = whole.get_support()
    assert (abs(np.corrcoef(X.T))[kept][:, ~kept].max(axis=1) > 0.7).all()
    assert sum(map(bool, whole.stand_ins_.values())) <= 3  # 1 is expected


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 9), st.lists(st.integers(0, 6), min_size=1, max_size=12), st.integers(2, 9), st.data())
@pytest.mark.filterwarnings("error")
def test_exactly_k_despite_few_rows_one_row_classes_copies_and_constants(n_rows, picks, n_classes, data):
    y = np.arange(n_rows) % n_classes
    a, b, c = np.random.default_rng(n_rows).normal(size=(3, n_rows))
    X = np.column_stack([a, b, c, -a, y, np.zeros(n_rows), np.ones(n_rows)])[:, picks]
    k = data.draw(st.integers(1, len(picks)))
    for selector in [*map(make_selector, NAMES), ClusterSelector(representative="discriminant")]:
        assert with_count(selector, k).fit(X, y).get_support().sum() == k
        assert ColumnSelector(selector, k, sources=[*range(len(picks)), 0]).fit(np.c_[X, c], y).k_ == k


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        (lambda k: min(k, 16) / 20, 16),
        (lambda k: min(k, 11) / 20, 12),
        (lambda k: 0.9 - 0.004 * (k < 100), 1),
        (lambda k: k / 100, 100),
        (lambda k: 0.3 if k == 100 else min(k, 8) / 10, 8),  # all columns are a poor goal
    ],
)
def test_the_search_stops_at_enough(score, expected):
    assert smallest_enough(lambda k: np.full(50, score(k)), 100, 0.005) == expected


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["pam_discriminant", "mrmr"])
def test_auto_finds_the_columns_that_matter(name, convert):
    rng, y = np.random.default_rng(0), np.arange(320) % 16
    X = rng.normal(size=(320, 60))
    X[:, [3, 17, 30, 44]] += 8 * (y[:, None] >> np.arange(4) & 1)
    whole = ColumnSelector(make_selector(name)).fit(convert(X), y)
    assert whole.kept_columns_ == ["x3", "x17", "x30", "x44"]
    assert whole.scores_[3] < 0.6 < 0.99 < whole.scores_[60] <= whole.scores_[4] == 1


def test_inner_scores_on_noise_are_at_chance():
    X, y = np.random.default_rng(0).normal(size=(200, 1000)), np.arange(200) % 2
    assert max(ColumnSelector().fit(X, y).scores_.values()) < 0.6


def test_groups_stay_whole_in_the_inner_folds():
    rng, groups = np.random.default_rng(0), np.repeat(range(60), 4)
    X, y = rng.normal(size=(60, 8))[groups], groups % 2
    whole = ColumnSelector(classifier=KNeighborsClassifier(1))
    assert whole.fit(X, y).scores_[8] > 0.95
    assert whole.fit(X, y, groups=groups.astype(str)).scores_[8] < 0.7


def test_balanced_scoring_keeps_the_column_of_a_rare_class():
    y = np.repeat(range(3), [1500, 1495, 5])
    X = np.random.default_rng(0).normal(size=(3000, 6))
    X[:, :2] += 20 * np.array([[1, 0], [0, 0], [0, 1]])[y]
    assert ColumnSelector(scoring="accuracy").fit(X, y).kept_columns_ == ["x0"]
    assert ColumnSelector(scoring="balanced_accuracy").fit(X, y).kept_columns_ == ["x0", "x1"]


@pytest.mark.parametrize(
    ("options", "y", "groups", "message"),
    [
        ({}, range(6), None, "too few rows"),
        ({}, [0, 1] * 3, [7] * 6, "too few groups"),
        ({}, [0] * 6, None, "only one class"),
        ({"k": "best"}, [0, 1] * 3, None, "k must be"),
        ({"k": 3, "sources": list("aabb")}, [0, 1] * 3, None, "n_features = 2"),
        ({"sources": ["a"]}, [0, 1] * 3, None, "each of the 4 features"),
        ({"selector": "pam"}, [0, 1] * 3, None, "instance of a feature selector"),
        ({"tolerance": 5}, [0, 1] * 3, None, "tolerance"),
        ({"n_folds": 1}, [0, 1] * 3, None, "n_folds must"),
        ({"scoring": "f1"}, [0, 1] * 3, None, "scoring must"),
    ],
)
def test_bad_input_names_the_cause(options, y, groups, message):
    with pytest.raises(ValueError, match=message):
        ColumnSelector(**options).fit(np.eye(6, 4), list(y), groups)
