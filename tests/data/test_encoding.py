import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse.data import TableEncoder
from dgse.data.encoding import has_missing, has_text

rows = st.lists(
    st.tuples(st.sampled_from(["a", "A", "01", "1", None]), st.none() | st.floats(-9, 9)), max_size=9
)


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(rows, rows)
def test_agrees_with_scikit_learn(train, test):
    train, test = (pd.DataFrame([("a", 1.0), *part], columns=["word", "x"]) for part in (train, test))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train[["word"]].fillna(""))
    imputer = SimpleImputer(strategy="median").fit(train[["x"]])
    expected = np.hstack([one_hot.transform(test[["word"]].fillna("")), imputer.transform(test[["x"]])])
    np.testing.assert_allclose(TableEncoder().fit(train).transform(test), expected)


def test_blank_columns():
    encoder = TableEncoder().fit(pd.DataFrame({"never": [np.nan] * 2, "word": ["a", "b"], "x": [1, 3]}))
    blank = pd.DataFrame({"never": [None], "word": [np.nan], "x": [pd.NA]})
    assert encoder.transform(blank).tolist() == [[0, 0, 0, 2]]


def test_a_category_is_the_same_as_a_number_or_as_text():
    encoder = TableEncoder().fit(pd.DataFrame({"code": pd.Categorical([1, 2])}))
    for column in ([2, 1], [2.0, 1.0], ["2", "1"]):
        assert encoder.transform(pd.DataFrame({"code": column})).tolist() == [[0, 1], [1, 0]]


def test_many_categories_are_bounded():
    words = ["b"] * 3 + ["c"] * 4 + ["a"] * 2 + list("uvw")
    encoder = TableEncoder(max_categories=2).fit(pd.DataFrame({"w": words, "name": list("abcdefghijkl")}))
    assert encoder.get_feature_names_out().tolist() == ["w=b", "w=c", "name="]


def test_mixed_list_keeps_its_numbers():
    assert TableEncoder().fit_transform([[1.5, "a"], [2.5, "b"]]).tolist() == [[1.5, 1, 0], [2.5, 0, 1]]


def test_text_in_a_numeric_column_is_named():
    with pytest.raises(ValueError, match="'x' held numbers"):
        TableEncoder().fit(pd.DataFrame({"x": [1]})).transform(pd.DataFrame({"x": ["one"]}))


@pytest.mark.parametrize(
    ("X", "text", "missing"),
    [
        (np.eye(2), False, False),
        (np.array([[1, None]]), False, True),
        (np.array([["a"]]), True, False),
        (pd.DataFrame({"a": [True], "b": pd.array([None], dtype="Int64")}), False, True),
        (pd.DataFrame({"a": pd.Categorical([1])}), True, False),
        (sparse.lil_array([[np.nan, 0]]), False, True),
    ],
)
def test_what_needs_encoding(X, text, missing):
    assert (has_text(X), has_missing(X)) == (text, missing)
