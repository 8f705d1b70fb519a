"""Dates, times and durations."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgse.data import Table

pytestmark = pytest.mark.filterwarnings("error")
DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%m-%d-%y",
    "%d-%b-%y",
    "%d%b%Y",
    "%d %B %Y",
]
DAYS += ["%b %d, %Y", "%A, %B %d, %Y", "%Y年%m月%d日", "%d. %m. %Y"]
CLOCKS = [" %H:%M:%S", ", %I:%M:%S %p", " %H:%M:%S.%f", " %H:%M:%S UTC", " at %H:%M:%S+00:00"]
moments = st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)).map(lambda t: t.replace(microsecond=0))


@pytest.mark.parametrize("day", DAYS)
@settings(max_examples=15)
@given(st.lists(moments, max_size=5), st.sampled_from(["", *CLOCKS]))
def test_whatever_strftime_writes_is_read_back(read_cells, day, written, clock):
    written = [datetime(1999, 12, 31, 23), datetime(2001, 1, 13), *written]
    expected = written if clock else [datetime.combine(moment, time()) for moment in written]
    if clock.endswith(("UTC", "+00:00")):
        expected = [moment.replace(tzinfo=UTC) for moment in expected]
    assert read_cells([moment.strftime(day + clock) for moment in written]).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-03-01T10:00:00+02:00", "2024-03-01T10:00Z"], ["2024-03-01 08:00", "2024-03-01 10:00"]),
        (["1 Mar 2024 10:00 -0130", "Fri Mar  1 10:00:00 2024"], ["2024-03-01 11:30", "2024-03-01 11:30"]),
        (
            ["1st Sept 2024", "2024-9-2", "13/9/2024", "N/A"],
            ["2024-09-01", "2024-09-02", "2024-09-13", "NaT"],
        ),
        (["05-JAN-45", "05-JAN-68", "05-JAN-05"], ["1945-01-05", "1968-01-05", "2005-01-05"]),
        (["2023-11", "Jan-24", "March 2024", "2024Q2"], ["2023-11", "2024-01", "2024-03", "2024-04"]),
        (["9999-12-31", "1500-01-01"], ["9999-12-31", "1500-01-01"]),
        (["98/01/02", "99/03/04"], ["1998-01-02", "1999-03-04"]),
        (["01/01/2024", "02/02/2024"], ["2024-01-01", "2024-02-02"]),
    ],
)
def test_spellings(read_cells, cells, expected):
    np.testing.assert_array_equal(read_cells(cells).to_numpy("M8[us]"), np.array(expected, dtype="M8[us]"))


def test_doubtful_order_needs_the_option(read_cells):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(
        ValueError, match=r"line 3, column 'v' holds '01/02/2024'.*--day-first.*--month-first"
    ):
        read_cells(cells)
    assert read_cells(cells, day_first=True)[1] == datetime(2024, 2, 1)
    assert read_cells(cells, day_first=False)[1] == datetime(2024, 1, 2)
    assert read_cells(cells, categorical="v").tolist() == cells


def test_a_short_year_in_front_is_not_taken_for_the_day(read_cells):
    cells = ["21/01/05", "21/06/28", "22/02/17"]
    with pytest.raises(ValueError, match="--year-first"):
        read_cells(cells)
    assert read_cells(cells, year_first=True)[0] == datetime(2021, 1, 5)


def test_one_column_shows_the_order_of_another(read):
    table = read("a,b,y\n01/02/2024,13/02/2024,u\n03/04/2024,01/02/2024,v\n")
    assert table.X["a"][0] == datetime(2024, 2, 1)
    assert "2 features (2 dates)" in table.describe()
    assert "dates day first" in table.describe()


@pytest.mark.parametrize("odd", ["unknown", "31/02/2024", "01/13/2024", "0000-00-00", "45000"])
def test_nearly_dates_are_refused(read_cells, odd):
    cells = ["13/01/2024", "14/01/2024", "15/01/2024", odd]
    with pytest.raises(ValueError, match=f"line 5, column 'v' holds '{odd}' where a date.*--missing"):
        read_cells(cells)
    assert read_cells(cells, missing=odd).isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    "cells",
    [
        ["3 März 2024", "4 Mai 2024"],
        ["2024-W05", "2024-W06"],
        ["5-Jan", "6-Feb"],
        ["2024-01-05 10:00 EST"] * 2,
    ],
)
def test_dates_that_are_not_read_are_doubted(read, cells):
    table = read("v,y\n" + "".join(f"{cell},{y}\n" for cell, y in zip(cells, "uw", strict=True)), sep=",")
    [finding] = table.findings
    assert table.X["v"].tolist() == cells
    assert "'v' seems to hold dates" in finding.message


@pytest.mark.parametrize(
    "form",
    [
        "{}. März 2024",
        "{} de mayo de 2024 10:30",
        "2024-W{:02}",
        "2024-01-{:02} 10:00 EST",
        "{}/1/2024 9:05 PM Europe/Paris",
        "202401{:02}T101500Z",
    ],
)
def test_varied_dates_that_are_not_read_are_refused(read, form):
    cells = [form.format(day) for day in range(1, 25)]
    text = "v,y\n" + "".join(f"{cell},{y}\n" for cell, y in zip(cells, "uw" * 12, strict=True))
    with pytest.raises(ValueError, match=r"'v' holds dates in a form that cannot be read.*--categorical v"):
        read(text, sep=",")
    assert read(text, sep=",", categorical="v").X["v"].tolist() == cells


@pytest.mark.parametrize(
    "form", ["met at 10:{:02} by the gate", "Flat {} Elm Road 2024", "INV 2024/01/{:02} A"]
)
def test_text_that_mentions_a_time_is_not_refused(read, form):
    rows = "".join(f"{form.format(day)},{'uw'[day % 2]}\n" for day in range(1, 25))
    assert read("v,y\n" + rows, sep=",").X["v"][0] == form.format(1)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "1.10.12", "2.0.11"],
        ["10.0.0.1", "10.0.0.2"],
        ["May", "June"],
        ["18-24", "25-34"],
        ["2:1", "0:3"],
        ["12-34-56", "40-47-84"],
        ["555-12-3456", "123-45-6789"],
    ],
)
def test_lookalikes_stay_text(read_cells, cells):
    assert read_cells(cells).tolist() == cells


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["09:30", "14:05:07", "12:15 AM", "2pm"], [34200, 50707, 900, 50400]),
        (["4:05.5", "1:02:03", "100:00:00"], [245.5, 3723, 360000]),
        (["1h 30m", "45 min", "2 days", "PT1M30S"], [5400, 2700, 172800, 90]),
        (["2 Weeks", "12 months", "1 year"], [14 * 86400, 365.25 * 86400, 365.25 * 86400]),
    ],
)
def test_times_and_durations_are_seconds(read_cells, cells, seconds):
    assert read_cells(cells).tolist() == seconds


def test_minutes_beside_hours_are_refused(read_cells):
    with pytest.raises(ValueError, match="'45:10', which could be hours or minutes"):
        read_cells(["14:30", "45:10", "1:02:03"])


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**7), 10**7), min_size=2, max_size=5), st.sampled_from([1, 86_400]))
def test_durations_are_the_same_typed_or_written(read_cells, counts, unit):
    spans = [timedelta(seconds=count % 1000 * unit if unit > 1 else count) for count in counts]
    typed = Table("t", pd.DataFrame({"v": spans}), counts).X["v"].tolist()
    assert np.argsort(typed).tolist() == np.argsort(np.array([s.total_seconds() for s in spans])).tolist()
    assert (
        read_cells(pd.Series(spans).astype(str)).tolist()
        == read_cells([str(s) for s in spans]).tolist()
        == typed
    )


@pytest.mark.parametrize(
    "column",
    [
        [date(2024, 3, 1), None],
        pd.to_datetime(["2024-03-01 01:00", None]).tz_localize("Europe/Paris"),
        pd.PeriodIndex(["2024-03", None], freq="M"),
        pd.array([date(2024, 3, 1), None], dtype="date32[pyarrow]"),
        pd.array([datetime(2024, 3, 1), None], dtype="timestamp[ms][pyarrow]"),
    ],
)
def test_typed_dates(column):
    X = Table("t", pd.DataFrame({"v": column}), [0, 1]).X
    np.testing.assert_array_equal(X["v"].to_numpy("M8[us]"), np.array(["2024-03-01", "NaT"], dtype="M8[us]"))
