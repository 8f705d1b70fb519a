import pickle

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
from dgse.runtime.encoding import CategoryEncoding, DateEncoding, Encoding, NumberEncoding, TargetEncoding

rows = st.lists(
    st.tuples(st.sampled_from(["a", "B", "01", "1", None]), st.none() | st.floats(-9, 9)), max_size=9
)


@parametrize_with_checks([TableEncoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@given(rows, rows)
def test_agrees_with_scikit_learn(train, test):
    train, test = (pd.DataFrame([("a", 1.0), *part] * 2, columns=["word", "x"]) for part in (train, test))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train[["word"]].fillna(""))
    imputer = SimpleImputer(strategy="median", add_indicator=True).fit(train[["x"]])
    expected = np.hstack([one_hot.transform(test[["word"]].fillna("")), imputer.transform(test[["x"]])])
    encoder = TableEncoder().fit(train)
    np.testing.assert_allclose(encoder.transform(test), expected)
    columns = [test.word.to_numpy(object), test.x.to_numpy()]
    assert encoder.to_runtime().check(2) == expected.shape[1]
    np.testing.assert_allclose(encoder.to_runtime().transform(columns), expected)


def test_a_long_table_with_missing_values_agrees_with_scikit_learn():
    X = np.random.default_rng(0).normal(size=(1500, 300)).round(1)  # so that rows share each median
    X[1200:, ::7][X[1200:, ::7] > 1] = np.nan
    encoder = TableEncoder().fit(X)
    is_indicator = np.char.endswith(encoder.get_feature_names_out().astype(str), ":missing")
    expected = SimpleImputer(strategy="median", add_indicator=True).fit_transform(X)
    np.testing.assert_array_equal(encoder.transform(X)[:, np.argsort(is_indicator, kind="stable")], expected)


def test_a_median_that_one_row_has_is_not_kept():
    born = pd.to_datetime(["1950-01-01", "1970-01-02", "1970-01-03", "1970-01-10", "2000-01-01"])
    frame = pd.DataFrame({"pay": [1, 10, 20, 60, 900], "shared": [1, 2, 2, 9, 9], "born": born})
    pay, shared, born = TableEncoder().fit(frame).to_runtime().columns
    assert (pay.fill, shared.fill) == (pytest.approx(30), 2)
    assert np.datetime64(born.origin, "us") == np.datetime64("1970-01-05")


@given(st.lists(st.datetimes(), min_size=2, max_size=6))
def test_the_parts_of_dates_agree_with_python(dates):
    encoded = (
        TableEncoder()
        .set_output(transform="pandas")
        .fit_transform(pd.DataFrame({"t": np.array(dates, "M8[us]")}))
    )
    for name, expected in {
        "t:weekday": [date.weekday() for date in dates],
        "t:month": [date.month for date in dates],
        "t:hour": [date.hour for date in dates],
    }.items():
        assert encoded[name].tolist() == expected if len(set(expected)) > 1 else name not in encoded


@pytest.mark.parametrize("later", [3.5, "word", pd.Timestamp("2024-01-01"), None])
@pytest.mark.parametrize("blank", [np.nan, None, pd.NaT])
def test_a_column_that_was_blank_in_training_takes_anything(blank, later):
    encoder = TableEncoder().fit(pd.DataFrame({"never": [blank] * 2, "x": [1, 3]}))
    assert encoder.transform(pd.DataFrame({"never": [later], "x": [pd.NA]})).tolist() == [[0, 2]]


@pytest.mark.parametrize("n_rows", [30, 300])
def test_nothing_that_one_row_has_is_kept(n_rows):
    X = pd.DataFrame({"contact": [f"reader{i}@example.org" for i in range(n_rows)], "dose": np.nan})
    X.loc[7, "dose"] = 73.125
    encoder = TableEncoder().fit(X, np.arange(n_rows) % 2)
    assert b"reader" not in pickle.dumps(encoder)
    assert 73.125 not in encoder.fill_values_


def test_categories_match_across_case_and_spacing_unless_that_is_ambiguous():
    encoder = TableEncoder().fit(pd.DataFrame({"w": ["New York", "hId", "hid"] * 2}))
    encoded = encoder.transform(pd.DataFrame({"w": [" new  YORK", "hId", "hid", "HID"]}))
    assert encoded.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_a_category_is_the_same_as_a_number_or_as_text():
    encoder = TableEncoder().fit(pd.DataFrame({"code": pd.Categorical([1, 2] * 2)}))
    for column in ([2, 1], [2.0, 1.0], ["2", "1"]):
        assert encoder.transform(pd.DataFrame({"code": column})).tolist() == [[0, 1], [1, 0]]
        assert encoder.to_runtime().transform([np.array(column, dtype=object)]).tolist() == [[0, 1], [1, 0]]


def test_many_categories_are_bounded():
    words = ["b"] * 3 + ["c"] * 4 + ["a"] * 2 + list("uvw")
    encoder = TableEncoder(max_categories=2).fit(pd.DataFrame({"w": words, "name": list("abcdefghijkl")}))
    assert encoder.get_feature_names_out().tolist() == ["w=b", "w=c", "name="]


def test_mixed_list_keeps_its_numbers():
    encoded = TableEncoder().fit_transform([[1.5, "a"], [2.5, "b"]] * 2)
    assert encoded.tolist() == [[1.5, 1, 0], [2.5, 0, 1]] * 2


@pytest.mark.parametrize(
    "part",
    [
        NumberEncoding(np.nan, False),
        DateEncoding(0, ["year"], [1.0], False),
        DateEncoding(0, ["hour"], [], False),
        CategoryEncoding(["a", "a"], [], False),
        CategoryEncoding([], [TargetEncoding(False, ["p", "q"], ["a", "b"], np.zeros((1, 2)))], True),
    ],
)
def test_an_inconsistent_part_is_refused(part):
    with pytest.raises(ValueError, match=r"column|encoding"):
        Encoding(["x"], [part]).check(1)


def test_text_in_a_numeric_column_is_named():
    with pytest.raises(ValueError, match="'x' held numbers"):
        TableEncoder().fit(pd.DataFrame({"x": [1, 2]})).transform(pd.DataFrame({"x": ["one"]}))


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


def test_a_date_is_encoded_as_days_and_the_parts_that_vary():
    X = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-03", "2024-01-14", None]), "x": 1})
    encoder = TableEncoder().fit(X)
    assert encoder.get_feature_names_out().tolist() == ["day", "day:weekday", "day:missing", "x"]
    assert encoder.input_positions().tolist() == [0, 0, 0, 1]
    assert encoder.transform(X).tolist() == [[-5, 0, 0, 1], [-3, 2, 0, 1], [8, 6, 0, 1], [0, 2, 1, 1]]
    assert encoder.transform(X.assign(day=np.nan))[0].tolist() == [0, 2, 1, 1]
    with pytest.raises(ValueError, match="'day' held dates"):
        encoder.transform(X.assign(day=1.5))
