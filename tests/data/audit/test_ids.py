import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from dgse.data import Table
from dgse.data.audit import audit
from tests.data.audit.tables import (
    CLASS,
    LABELS,
    SEEDS,
    SHUFFLED,
    N,
    actions,
    assert_same_partition,
    audited,
    noise,
    quick,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(N)),
        ("n", SHUFFLED + 1000.0),
        ("n", 100 * np.arange(N)),
        ("n", np.random.default_rng(0).integers(1, 9, N).cumsum()),
        ("n", 10**6 + np.random.default_rng(0).integers(1, 900, N).cumsum()),
        ("n", np.where(SHUFFLED < 5, np.nan, np.arange(N))),
        ("n", [f"s{i}" for i in range(N)]),
        ("n", [f"Sample {i}" for i in range(N)]),
        ("contact", [f"first.last{i}@example.org" for i in range(N)]),
        ("customer name", [f"Ann {chr(65 + i % 26)}{chr(97 + i // 26)}" for i in range(N)]),
        ("sampleID", np.random.default_rng(0).choice(10**9, N)),
    ],
)
def test_an_id_is_left_out_unless_it_is_kept(name, values):
    X, y = noise().assign(**{name: values}), np.sort(LABELS)
    table = audited(X, y)
    assert (list(table.X), actions(table), table.groups) == (list("abcd"), [("id", "left out")], None)
    assert table.input_columns == (*"abcd", name)
    assert list(audited(X, y, keep=name).X) == list(X)


def test_a_table_of_ids_alone_is_refused():
    with pytest.raises(ValueError, match=r"no feature is left.*--keep id"):
        audited(pd.DataFrame({"id": range(N)}))


def counters(seed=0):
    rng, count = np.random.default_rng(seed), np.arange(N)
    return {
        "tenths": count / 10,
        "rounded": (count / 7).round(1),
        "falling": np.linspace(1, 0, N),
        "logarithm": np.log1p(count),
        "ticks": count // 4 / 2,
        "clock": rng.exponential(size=N).cumsum(),
        "clock with pauses": rng.exponential(size=N).cumsum() + 1e4 * np.sort(CLASS),
        "whole clock": rng.integers(1, 10**4, N).cumsum(),
        "duration": pd.to_timedelta(count, unit="s"),
    }


@pytest.mark.parametrize("form", counters())
@pytest.mark.parametrize("y", [np.sort(CLASS), np.arange(N) // 10 % 3], ids=["sorted", "runs"])
def test_a_counter_along_the_classes_is_left_out_unless_it_is_kept(form, y):
    X = noise().assign(v=counters()[form])
    table = audited(X, y)
    assert (list(table.X), actions(table)) == (list("abcd"), [("id", "left out")])
    assert list(audited(X, y, keep="v").X) == list(X)


def test_a_counter_is_found_in_a_shuffled_table_and_in_a_sample():
    table = Table("t", noise().assign(v=np.arange(N) / 10), np.sort(CLASS))
    for rows in SHUFFLED, np.sort(SHUFFLED[:150]):
        assert list(audit(table.take(rows)).X) == list("abcd")


def test_a_fractional_counter_hides_no_duplicates():
    rows = np.arange(N) % 100
    assert_same_partition(audited(noise().iloc[rows].assign(v=np.arange(N) / 7), LABELS[rows]).groups, rows)


@quick
@given(SEEDS)
def test_a_measurement_by_which_the_table_is_sorted_is_no_counter(seed):
    rng = np.random.default_rng(seed)
    bell, flat, age = np.sort([rng.normal(size=N), rng.random(N), rng.integers(18, 80, N)])
    for values, y in (
        (np.sort(rng.normal(size=N) + 20 * CLASS), np.sort(CLASS)),
        (bell, np.digitize(bell, [-0.5, 0.5])),
        (flat, np.digitize(flat + rng.normal(size=N) / 20, [0.3, 0.6])),
        (age, age // 30),
        (np.arange(N) / N, np.digitize(bell + rng.normal(size=N), [-0.5, 0.5])),
    ):
        assert "v" in audited(noise().assign(v=values), y).X
