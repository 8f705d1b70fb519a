"""Tables in memory are typed as files are."""

from dataclasses import replace
from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from dgse.data import Table, TableEncoder, read_table
from dgse.data.checks import check_values

MESSY = """,hired,seen,pay,share,n,ok,fur,shift,y
7,13/01/2021,2024-01-01 10:00:00,"$1,200.50",5%,1,true, red,09:30:00,u
3,01/02/2021,2024-02-06 11:30:00,$80,12.5%,?,false,?,17:00:00,v
5,,2024-03-01 12:00:00,,0%,3,,grey,,u
"""
READERS = {
    "pandas": pd.read_csv,
    "pandas, as text": lambda path: pd.read_csv(path, dtype=str, keep_default_na=False),
    "pandas, as objects": lambda path: pd.read_csv(path).astype(object),
    "pandas, nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "pandas, Arrow types": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "polars": pl.read_csv,
    "polars, with dates": lambda path: pl.read_csv(path, try_parse_dates=True),
    "Arrow": pyarrow.csv.read_csv,
}


def encoded(table):
    return TableEncoder().set_output(transform="pandas").fit_transform(table.X, table.y)


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_a_frame_gives_what_its_file_gives(read, tmp_path, reader):
    expected = read(MESSY)
    frame = reader(tmp_path / "t.csv")
    X = frame.drop(columns="y") if isinstance(frame, pd.DataFrame) else frame.drop("y")
    table = Table("t", X, frame["y"])
    pd.testing.assert_frame_equal(encoded(table), encoded(expected))
    assert table.y.tolist() == expected.y.tolist()
    assert "left out the row index" in table.describe()


def test_parquet_gives_what_csv_gives(read, tmp_path):
    expected = read(MESSY)
    pd.read_csv(tmp_path / "t.csv").to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.parquet").X, expected.X)


cells = st.sampled_from(
    ["1", "01", "2.5", "$3", "4 kg", "2024-01-31", "10:30", "NA", "?", " a", "true", None]
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(cells, min_size=2, max_size=6), st.booleans())
def test_typing_twice_changes_nothing(column, is_text):
    y = np.arange(len(column))
    try:
        table = Table("t", pd.DataFrame({"v": column}), y, categorical=["v"] * is_text)
    except ValueError:
        return  # Nearly numbers.
    for again in (Table("t", table.X, y), replace(table, groups=y)):
        pd.testing.assert_frame_equal(again.X, table.X)
    assert replace(table).describe() == table.describe()


def test_plain_numbers_are_not_copied_and_the_callers_frame_is_not_changed():
    X = pd.DataFrame({"a": [1, 2], "b": [0.5, np.nan]}, index=[7, 7])
    assert Table("t", X, [0, 1]).X is X
    given = X.assign(c=["1", "2"])
    table = Table("t", given, [0, 1])
    assert (table.X["c"].tolist(), table.X.index.tolist(), given["c"].tolist()) == (
        [1, 2],
        [7, 7],
        ["1", "2"],
    )


def test_other_containers_and_cells():
    X = Table("t", [[1.5, "2", "a", Decimal("0.5"), time(1)], [2, "?", "b", None, time(2)]], [0, 1]).X
    assert X.iloc[0].to_dict() == {"x0": 1.5, "x1": 2, "x2": "a", "x3": 0.5, "x4": 3600}
    assert list(Table("t", pl.LazyFrame({"a": [1, 2]}), pl.Series([0, 1])).X) == ["a"]


def test_categories_and_codes_with_leading_zeros_stay_text():
    X = pd.DataFrame({"a": pd.Categorical([1, 2] * 2), "zip": ["02134", "94110"] * 2, "b": [5, 6] * 2})
    names = encoded(Table("t", X, [0, 1] * 2, categorical="b")).columns
    assert names.tolist() == ["a=1", "a=2", "zip=02134", "zip=94110", "b=5", "b=6"]


def test_options_and_errors_are_a_files():
    X = pd.DataFrame({"a": [1, -999], "b": ["1,234", "5"], "c": ["01/02/2024", "01/03/2024"]})
    with pytest.raises(ValueError, match=r"^t: row 0 \(counted from 0\), column 'b'.*decimal="):
        Table("t", X, [0, 1])
    table = Table("t", X, [0, 1], missing=-999, decimal=",", day_first=True)
    assert table.X.iloc[0].tolist() == [1, 1.234, pd.Timestamp("2024-02-01")]
    assert np.isnan(table.X["a"][1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (pd.cut(pd.Series([50, 5, 500] * 4), [0, 9, 99, 999]), ["(0, 9]", "(9, 99]", "(99, 999]"]),
        (pd.Categorical(["hi", "lo"] * 6, ["lo", "mid", "hi"], ordered=True), ["lo", "hi"]),
        (pl.Series(["hi", "lo"] * 6, dtype=pl.Enum(["lo", "hi"])), ["lo", "hi"]),
        (pd.Categorical([10, 2] * 6), [2, 10]),
        (pd.Series([10, 2] * 6, dtype=object), [2, 10]),
        (pd.array([10, 2] * 6, dtype="Int64"), [2, 10]),
        (pd.array([True, False] * 6), [False, True]),
        (pa.array([10, 2] * 6), [2, 10]),
        (pd.DataFrame({"y": [10.0, 2.0] * 6}), [2.0, 10.0]),
        ([10.5, 2.0] * 6, ["2", "10.5"]),
        (["10", "9", "-1", "other"] * 3, ["-1", "9", "10", "other"]),
        ([1, "a"] * 6, ["1", "a"]),
        (["a", "b ", "a "] * 4, ["a", "b "]),
        (np.array([b"a", b"b"] * 6), ["a", "b"]),
        (pd.Series([(1, 2), (3, 4)] * 6), ["(1, 2)", "(3, 4)"]),
        (pd.to_datetime(["2024-02-01", "2024-01-01"] * 6), ["2024-01-01", "2024-02-01"]),
        (pd.PeriodIndex(["2024Q2", "2024Q1"] * 6, freq="Q"), ["2024Q1", "2024Q2"]),
    ],
)
def test_any_labels_train_and_have_an_order(y, classes):
    table = Table("t", np.arange(12.0)[:, None] / 7, y)
    check_values(table, str)
    assert table.classes.tolist() == classes
    assert table.classes.dtype == table.y.dtype
    assert DecisionTreeClassifier().fit(table.X, table.y).score(table.X, table.y) == 1


def test_columns_set_aside_are_typed_and_follow_their_rows(read):
    table = read(MESSY, aside=["seen", "fur"], groups="share")
    assert list(table.X) == ["hired", "pay", "n", "ok", "shift"]
    latest = table.take(table.aside["seen"].argsort()[:0:-1])
    assert (latest.y.tolist(), latest.groups.tolist()) == (["u", "v"], ["0%", "12.5%"])
    assert (latest.aside["fur"].iloc[0], latest.X["n"].iloc[0]) == ("grey", 3)


def test_indexes_that_pair_the_rows_otherwise_are_refused():
    X, y = pd.DataFrame({"a": [0.5, 1.5, 2.5, 3.5]}), pd.Series([*"uvuv"])
    for features, labels in [(X[::-1], y), (X, y[::-1]), (X[1:], y[:-1].set_axis([0, 2, 3]))]:
        with pytest.raises(ValueError, match=r"different indexes.*y\.loc\[X\.index\]"):
            Table("t", features, labels)
    for features, labels in [(X[::-1], y[::-1]), (X[1:], y[:-1]), (X.set_axis([*"abcd"]), y)]:
        assert Table("t", features, labels).y.tolist() == labels.tolist()
