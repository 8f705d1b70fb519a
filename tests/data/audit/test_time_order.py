import numpy as np
import pandas as pd
import pytest

from dgse.data import Table, read_table
from dgse.data.audit import audit
from tests.data.audit.tables import CLASS, N, actions, audited, days, lasting, noise

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("when", days(450)),
        ("when", days(450).tz_localize("UTC")),
        ("when", days(90).repeat(5)),
        ("timestamp", 1_700_000_000 + 60 * np.arange(450)),
        ("zeit", 1_700_000_000_000 + 60_000 * np.arange(450)),
        ("tag", days(450).strftime("%Y%m%d").astype(int)),
        ("sale_week", np.arange(450) // 3),
        ("elapsed", np.arange(450) ** 1.1),
    ],
)
def test_a_class_that_lasts_is_tested_forward(name, times):
    frame = noise(450).assign(**{name: times}, y=lasting()).sample(frac=1, random_state=0)
    table = audit(Table.from_frame(frame))
    assert (table.order_by, actions(table)) == (name, [("time", "ordered")])
    assert audit(Table.from_frame(frame), shuffle=True).order_by is None
    assert audit(Table.from_frame(frame, keep=name)).order_by is None


@pytest.mark.parametrize("n_slips", [0, 40])
def test_a_duration_that_decides_the_class_is_no_time(n_slips):
    minutes = np.random.default_rng(0).uniform(0, 90, N)
    y = np.r_[CLASS[:n_slips], minutes[n_slips:] // 30].astype(int)
    assert audited(noise().assign(time=minutes), y).order_by is None


def test_a_rare_class_at_one_end_of_a_duration_is_no_time():
    rng = np.random.default_rng(0)
    minutes = rng.normal(size=3000)
    y = rng.random(3000) < np.where(minutes > 1.3, 0.6, 0.08)
    assert audited(noise(3000).assign(day_minutes=minutes), y).order_by is None


def test_a_date_may_be_spread_over_columns():
    when = days(450)
    X = noise(450).assign(Year=when.year, Month=when.month, Day=when.day).sample(frac=1, random_state=0)
    table = audited(X, lasting()[X.index])
    assert list(table.X) == [*X, table.order_by]
    np.testing.assert_array_equal(table.X[table.order_by].rank() - 1, X.index)


def test_a_season_that_returns_every_year_needs_no_order():
    years, months = np.divmod(np.arange(450) // 5, 12)
    assert audited(noise(450).assign(year=2015 + years, month=1 + months), months // 4).order_by is None


def test_short_runs_are_found_in_a_long_table():
    y = lasting(0, 2000, 10)
    assert (
        audited(noise(len(y)).assign(when=pd.to_datetime(np.arange(len(y)), unit="m")), y).order_by == "when"
    )


def test_a_dropped_date_counts_if_the_features_drift_with_it(tmp_path):
    for X, expected in (noise(450).cumsum(), "when"), (noise(450), None):
        X.assign(when=days(450), y=lasting()).to_csv(tmp_path / "t.csv", index=False)
        table = audit(read_table(tmp_path / "t.csv", drop="when"))
        assert (table.order_by, "when" in table.X) == (expected, bool(expected))


def test_a_class_that_later_rows_predict_as_well_needs_no_order():
    when, y = days(450), lasting()
    assert audited(noise(450).assign(when=when), when.day_of_week // 4).order_by is None
    assert audited(noise(450).assign(when=when, a=noise(450).a + 5 * y), y).order_by is None


def test_an_order_is_found_when_the_groups_span_all_periods():
    assert audited(noise(450).assign(when=days(450)), lasting(), np.arange(450) % 10).order_by == "when"


def test_a_needed_date_with_blanks_stops_the_run():
    with pytest.raises(ValueError, match=r"rows that lack it \(3\).*--shuffle"):
        audited(noise(450).assign(when=days(450).where(np.arange(450) > 2)), lasting())
