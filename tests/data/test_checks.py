import numpy as np
import pandas as pd
import pytest

from dgse.data import Table, read_table
from dgse.data.checks import check_table

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
N = 300
X, Y = pd.DataFrame({"x": rng.normal(size=N)}), np.arange(N) % 3


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, [*"ab" * 149, "a", None], "blank or missing in row 299"),
        (X, [*"ab" * 149, " ", "a"], "blank or missing in row 298"),
        (X, np.where(Y, Y, np.nan), "row 0 .* and in 99 more"),
        (X, np.ones(N), "single class"),
        (X, X["x"], "continuous"),
        (X, rng.integers(10_000, size=N), "continuous"),
        (X, [f"n{i}" for i in range(N)], "like an id"),
        (X.assign(z=np.inf), Y, "'z' is infinite"),
        (X[[]], Y, "no feature"),
        (X[:0], Y[:0], "no rows"),
        (X, Y[1:], "one value per row"),
    ],
)
def test_refusals(X, y, message):
    with pytest.raises(ValueError, match=f"^t: .*{message}"):
        check_table(Table("t", X, y))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("n", np.arange(N), "like an id.*--drop n"),
        ("n", rng.permutation(N) + 1000.0, "like an id"),
        ("n", [f"s{i}" for i in range(N)], "like an id"),
        ("sampleID", rng.choice(10**9, N), "like an id"),
        ("subject", np.arange(N) // 10, "--groups subject"),
        ("Patient No.", np.arange(N) // 10, "--groups 'Patient No.'"),
        ("when", ["31 janvier 2024", "1 février 2024"] * 150, "dates.*--categorical when"),
        ("stars", ["1", "2", "3", "4", "unrated"] * 60, "numbers beside 'unrated'.*--missing unrated"),
    ],
)
def test_suspect_columns(name, values, message):
    with pytest.warns(UserWarning, match=message) as caught:
        check_table(Table("t", X.assign(**{name: values}), Y))
    assert len(caught) == 1


def test_measurements_are_not_suspected(recwarn):
    measured = X.assign(
        income=rng.choice(10**9, N), acid=Y, subject_age=np.arange(N) % 50, time=np.arange(N) / 7
    )
    check_table(Table("t", measured, Y / 2))
    assert not recwarn


def test_a_file_is_warned_about_once(tmp_path):
    X.assign(id=range(N), y=Y).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(UserWarning, match="'id'") as caught:
        check_table(read_table(tmp_path / "t.csv"))
    assert len(caught) == 1
