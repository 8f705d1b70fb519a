"""Splits by a test table, a column, and the order of time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from dgse.data import Table
from dgse.data.holdout import Holdout
from dgse.sweep import load_predictions, sweep_ensembles, sweep_features

N_ROWS = 120
GENERATOR = np.random.default_rng(0)
Y = np.arange(N_ROWS) % 3
X = pd.DataFrame(GENERATOR.normal(Y[:, None], 1, (N_ROWS, 2)), columns=["a", "b"])
EXPECTED = GaussianNB().fit(X[:90], Y[:90]).score(X[90:], Y[90:])


def sweep(datasets, **options):
    return sweep_ensembles(datasets, ["nb"], progress=False, workers=0, **options)


def pairs(values, name="part", groups=None, n_folds=1, **holdout):
    column = Table("t", pd.DataFrame({name: values}), Y[: len(values)], keep_index=True).X[name]
    found = Holdout(**holdout or {"split": name}).pairs(column, groups and np.array(groups), n_folds)
    return [(train.tolist(), test.tolist()) for train, test in found]


def test_every_way_to_give_test_rows_scores_as_scikit_learn_does(tmp_path):
    rows = X.assign(part=np.where(X.index < 90, "train", "Test"), label=Y)
    rows.to_csv(tmp_path / "all.csv", index=False)
    rows[:90].drop(columns="part").to_csv(tmp_path / "train.csv", index=False)
    rows[90:].iloc[:, ::-1].to_csv(tmp_path / "test.csv", index=False, sep=";", decimal=",")
    train = Table("t", X[:90], Y[:90], target="label")
    for grid in [
        sweep([tmp_path / "all.csv"], split="part"),
        sweep([tmp_path / "all.csv"], split=2, read_on="workers"),
        sweep({"t": (rows.drop(columns="label"), Y)}, split="part"),
        sweep([tmp_path / "train.csv"], test=tmp_path / "test.csv"),
        sweep([tmp_path / "train.csv"], test=tmp_path / "test.csv", read_on="workers"),
        sweep([train], test=tmp_path / "test.csv"),
        sweep([train], test=rows[90:]),
        sweep([train], test=Table("u", X[90:], Y[90:])),
        sweep({"t": (X[:90].to_numpy(), Y[:90])}, test=(X[90:].to_numpy(), Y[90:])),
        sweep_features([train], 2, ["anova"], test=rows[90:], progress=False, workers=0),
    ]:
        assert (grid.accuracy.item(), grid.n_features.item(), grid.n_train.item()) == (EXPECTED, 2, 90)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_test_table_keeps_categories_and_may_have_a_new_class(tmp_path):
    (tmp_path / "train.csv").write_text("code,label\n" + "01,a\n1,b\nx,b\n" * 5)
    (tmp_path / "test.csv").write_text("code,label\n01,a\n1,b\n1,c\n")
    sweep([tmp_path / "train.csv"], test=tmp_path / "test.csv", out=tmp_path)
    found = load_predictions(tmp_path, "train", "nb", probabilities=True)
    assert found[["row", "predicted", "true"]].values.tolist() == [
        [15, "a", "a"],
        [16, "b", "b"],
        [17, "b", "c"],
    ]


@pytest.mark.parametrize(
    ("name", "values", "tested"),
    [
        ("part", ["train", "valid", "hold-out"], [[2]]),
        ("part", ["val", "TRAIN", "train"], [[0]]),
        ("is_test", [True, False, False], [[0]]),
        ("is_train", [1, 0, 1], [[1]]),
        ("fold", [2, 0, 1, 0], [[1, 3], [2], [0]]),
        ("fold", [-1, 0, -1], [[1]]),
        ("site", ["b", "a", "c"], [[1], [0], [2]]),
    ],
)
def test_what_a_split_column_may_hold(name, values, tested):
    assert [test for _, test in pairs(values, name)] == tested


@pytest.mark.parametrize(
    "values", [[0, 1, 1], ["train", "trian", "test"], ["train"] * 3, ["train", None, "test"], range(120)]
)
def test_a_column_that_does_not_say_how_to_split_is_refused(values):
    with pytest.raises(ValueError, match="column 'part'"):
        pairs(list(values))


def test_periods_equal_scikit_learns():
    expected = [(train.tolist(), test.tolist()) for train, test in TimeSeriesSplit(3).split(X)]
    assert pairs(pd.date_range("2024", periods=N_ROWS).astype(str), order_by="part", n_folds=3) == expected


@given(
    st.lists(st.integers(0, 9), min_size=2, max_size=60).filter(lambda t: len(set(t)) > 1), st.integers(2, 8)
)
def test_no_row_is_tested_on_one_that_is_not_earlier(times, n_folds):
    found, times = pairs(times, order_by="part", n_folds=n_folds), np.array(times)
    assert all(times[train].max() < times[test].min() for train, test in found)
    assert sorted(found[0][0] + [row for _, test in found for row in test]) == list(range(len(times)))


def test_in_time_a_tested_group_is_not_trained_on():
    assert pairs([1, 2, 3, 4], groups=list("abbc"), order_by="part") == [([0], [2, 3])]
    with pytest.raises(ValueError, match="most groups run through several periods"):
        pairs([1, 2, 3, 4], groups=list("abab"), order_by="part")


def test_groups_on_both_sides_of_a_given_split_are_not_scored():
    marked = X.assign(part=np.where(X.index < 90, "train", "test"))
    with pytest.warns(UserWarning, match="Left out 2 of the 30 test rows.*their groups"):
        grid = sweep({"t": (marked, Y, X.index // 4)}, split="part")
    assert grid.n_test.item() == 28


@pytest.mark.parametrize("how", ["test", "split"])
def test_test_rows_that_are_also_training_rows_are_not_scored(how):
    train, test = X[:90].assign(label=Y[:90]), X[60:].assign(label=Y[60:])
    marked = pd.concat([train.assign(part="train"), test.assign(part="test")], ignore_index=True)
    table = Table.from_frame(train if how == "test" else marked, "label")
    with pytest.warns(UserWarning, match="Left out 30 of the 60 test rows"):
        grid = sweep([table], **{how: test if how == "test" else "part"})
    assert (grid.accuracy.item(), grid.n_test.item()) == (EXPECTED, 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "a", "order_by": "b"}, "only one of"),
        ({"order_by": "a", "repeats": 2}, "neither repeats"),
        ({"order_by": "when"}, "no column 'when'"),
        ({"test": (X + 1, Y)}, "goes with one dataset"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sweep({"t": (X, Y), "u": (X, Y)}, **options)
