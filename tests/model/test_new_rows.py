"""New rows get the training table's types, wherever they come from."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

from dgse.data import Table, read_table
from dgse.model import fit_model, load_model

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
N = 40
TRAIN = pd.DataFrame(
    {
        "born": (pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(18_000, size=N), "D")).strftime(
            "%d/%m/%y"
        ),
        "pay": [f"${value:,}.50" for value in rng.integers(5000, size=N)],
        "share": [f"{value}%" for value in rng.integers(99, size=N)],
        "wait": [f"{value} min" for value in rng.integers(50, size=N)],
        "age": rng.choice([-999, 20, 30, 40], N),
        "zip": rng.choice(["01", "02", "10"], N),
        "pain": rng.choice(["None", "mild"], N),
        "y": rng.choice(["1", "2", "10"], N),
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "train.csv"
    TRAIN.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(path):
    table = read_table(path, missing="-999", categorical="zip")
    fit_model(table, "single", estimator="logistic").save(path.with_suffix(".dgse"))
    return load_model(path.with_suffix(".dgse"))


@pytest.mark.parametrize("reader", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
def test_a_frame_is_predicted_like_its_file(model, path, reader):
    frame = reader(path)
    frame = frame[list(TRAIN)[::-1]] if isinstance(frame, pd.DataFrame) else frame.select(list(TRAIN)[::-1])
    np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(path))


def test_typed_rows_and_arrays_are_predicted_like_the_file(model, path):
    typed = read_table(path, categorical="zip").X
    for same in (typed, typed.assign(wait=pd.to_timedelta(typed["wait"], "min")), TRAIN.to_numpy()[:, :-1]):
        np.testing.assert_allclose(model.predict_proba(same), model.predict_proba(path))


def test_a_row_alone_is_read_as_in_its_table(model, path, tmp_path):
    expected = model.predict_proba(path)
    for row in range(12):
        TRAIN[row : row + 1].to_csv(tmp_path / "row.csv", index=False)
        np.testing.assert_allclose(model.predict_proba(tmp_path / "row.csv")[0], expected[row])


def test_a_model_of_a_frame_predicts_the_file(path):
    frame = pd.read_csv(path)
    with pytest.warns(UserWarning, match="'age' holds -999"):
        model = fit_model(Table("t", frame.drop(columns="y"), frame["y"]), "single", estimator="logistic")
    np.testing.assert_array_equal(model.predict_proba(path), model.predict_proba(frame))
    assert model.read(path, target="y").X["age"].isna().tolist() == (frame["age"] == -999).tolist()
    assert model.read(path, target="y").y.tolist() == frame["y"].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pay": "€5.50"}, r"'€5.50' where a number in '\$'"),
        ({"wait": "5 kg"}, "'5 kg' where a"),
        ({"age": "20%"}, "'20%' where a number"),
        ({"born": "01/31/80"}, "a date with the day first.*--month-first"),
        ({"born": 29000}, "'29000' where a date"),
    ],
)
def test_other_units_and_orders_are_refused(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(TRAIN.assign(**change))


def test_an_option_overrides_the_training_order(model):
    american = model.predict_proba(TRAIN.assign(born="01/31/80"), day_first=False)
    np.testing.assert_array_equal(american, model.predict_proba(TRAIN.assign(born="1980-01-31")))


def test_a_test_set_is_read_with_the_training_types_and_classes(model, tmp_path):
    TRAIN[:2].assign(born="01/02/60", y="10.0", extra=1).iloc[:, ::-1].to_csv(tmp_path / "test.csv")
    test = model.read(tmp_path / "test.csv")
    assert (list(test.X), test.y.tolist()) == (model.features, ["10", "10"])
    assert (test.X["born"][0], test.X["zip"].tolist()) == (
        pd.Timestamp("1960-02-01"),
        TRAIN["zip"][:2].tolist(),
    )
    assert model.read(TRAIN[:3].assign(y=["new", 10, 2])).classes.tolist() == ["2", "10", "new"]


def test_a_test_set_is_refused_for_a_missing_percent_sign_but_not_for_drift(model):
    with pytest.raises(ValueError, match=r"Write 50% or 0\.5"):
        model.read(TRAIN.assign(share=50))
    assert model.read(TRAIN.assign(age=None)).X["age"].isna().all()
