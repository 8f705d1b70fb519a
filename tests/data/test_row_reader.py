"""Reading rows to predict: in batches, from dicts, and against what the training table held."""

import subprocess
import sys
import warnings
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgse.data import Table, TableEncoder, read_table
from dgse.data.new_rows import RowReader
from dgse.data.schema import Schema

rng = np.random.default_rng(0)
N = 60
TRAIN = pd.DataFrame(
    {
        "cm": rng.normal(170, 9, N).round(1),
        "gain": rng.normal(size=N).round(2),
        "fur": rng.choice(["red", "grey", "Average"], N),
        "share": [f"{value}%" for value in rng.integers(5, 30, N)],
        "day": pd.date_range("2024-01-01", periods=N).strftime("%Y-%m-%d"),
        "year": rng.choice([2022, 2023], N),
    }
)


def reader_of(table):
    if not isinstance(table, Table):
        table = Table("t", table, np.arange(len(table)) % 2, target="y")
    schema, encoding = Schema.of(table), TableEncoder().fit(table.X, table.y).to_runtime()
    columns = dict(zip(schema.features, encoding.columns, strict=True))
    return RowReader(schema, {name: columns[name] for name in schema.categorical})


READER = reader_of(TRAIN)


def typed(data, reader=READER, **options):
    frames = [batch.frame().astype(object) for batch in reader.read(data, **options)]
    return pd.concat(frames, ignore_index=True).map(lambda cell: None if pd.isna(cell) else cell)


@pytest.fixture
def file(tmp_path):
    def file(content, name="new.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return file


def test_it_imports_no_learning_library():
    code = "import sys, dgse.data.new_rows, dgse.model.predictions; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy", "numba", "dask"}.intersection(loaded.split())


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet", "t.xlsx"])
def test_batches_of_any_size_give_the_rows_of_the_frame(tmp_path, name):
    frame = TRAIN[:14].mask(rng.random((14, 6)) < 0.2)
    frame.iloc[[0, 7, 8]] = None
    write = {"t.parquet": frame.to_parquet, "t.xlsx": frame.to_excel}.get(name, frame.to_csv)
    write(tmp_path / name, index=False)
    for size in (1, 5, None):
        pd.testing.assert_frame_equal(typed(tmp_path / name, batch_rows=size), typed(frame))
    assert max(batch.n_rows for batch in READER.read(tmp_path / name, batch_rows=5)) == 5


SMALL = reader_of(pd.DataFrame({"a": [0.5, 1.5] * 2, "day": ["2024-01-01"] * 4, "fur": ["red", "b"] * 2}))
lines = st.sampled_from(
    [
        *("1;;red", "1.234;;b", "1,234;;b", "NA;01/02/2024;b", ";13/02/2024;", "1,5;;b", '2;;"b\n"', "1;;b;"),
        *("", ";;", "a;day;fur", "Total;;", "3;", "1;;b;9"),
    ]
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(lines, max_size=6), st.integers(1, 3))
def test_the_batch_size_changes_neither_values_nor_refusals(tmp_path_factory, rows, size):
    path = tmp_path_factory.getbasetemp() / "batches.csv"
    path.write_text("\n".join(["a;day;fur", *rows, ""]))

    def outcome(batch_rows):
        with warnings.catch_warnings(action="ignore"):
            try:
                return typed(path, SMALL, sep=";", batch_rows=batch_rows).to_dict("list")
            except ValueError:
                return None

    assert outcome(size) == outcome(None)


def test_a_late_row_settles_the_marks_of_an_early_batch(file):
    path = file("a;day;fur\n1.234;01/02/2024;red\n2;;red\n3;;red\n4;;red\n0,5;13/02/2024;red\n")
    assert typed(path, SMALL, batch_rows=1).iloc[0].tolist() == [1234, datetime(2024, 2, 1), "red"]


def test_an_error_in_a_late_batch_names_its_line(file):
    with pytest.raises(ValueError, match="line 7, column 'a' holds 'much'"):
        typed(file("a,day,fur\n" + "1,,red\n" * 4 + "\nmuch,,red\n"), SMALL, batch_rows=2)


@pytest.mark.filterwarnings("ignore:No row has a value")
def test_blank_cells_are_a_row_and_an_empty_line_is_one_only_in_a_single_column(file):
    assert typed(file("a,day,fur\n,,\n1,,b\n\n2,,b\n,,\n"), SMALL)["a"].fillna(0).tolist() == [0, 1, 2]
    single = reader_of(TRAIN[["gain"]])
    assert typed(file('GAIN\n1\n\n""\n2\n'), single)["gain"].fillna(0).tolist() == [1, 0, 0, 2]
    assert typed(file("a,day,fur\n"), SMALL).shape == (0, 3)


@pytest.mark.parametrize("size", [1, None])
def test_a_row_of_totals_is_skipped_and_a_category_like_it_is_not(file, size):
    reader, rows = reader_of(TRAIN[["fur", "gain"]]), "fur,gain\nred,1\ngrey,2\n"
    with pytest.warns(UserWarning, match=r"skipped a last row of totals \(line 5\)"):
        assert len(typed(file(rows + ",\nTotal,3\n,\n"), reader, batch_rows=size)) == 2
    with pytest.warns(UserWarning, match="skipped a last row of totals"):
        assert len(typed(file("gain,fur\n1,red\n2,grey\n3,Total\n"), reader, batch_rows=size)) == 2
    assert len(typed(file(rows + "Average,3\n"), reader, batch_rows=size)) == 3


def test_a_dict_may_leave_out_a_value_but_not_misspell_its_key():
    reader, whole = reader_of(TRAIN[["fur", "gain"]]), {"fur": "red", "gain": 1, "id": 1}
    rows = [whole, {"fur": "red", "id": 2, "note": "lost"}, {"fur": "red", "GAIN": 3}]
    assert typed(rows, reader)["gain"].fillna(0).tolist() == [1, 0, 3]
    with pytest.raises(ValueError, match="some rows lack 'gain', and have 'gian'"):
        typed([whole, {"fur": "red", "gian": 2}], reader)
    with pytest.raises(ValueError, match="too large"):
        typed(whole | {"gain": 10**400}, reader)


def test_dicts_and_series_are_typed_like_their_frame():
    frame = TRAIN[:4].assign(
        cm=["170,5", None, 160, "NA"], fur=[" RED", "grey", np.nan, "?"], extra=[[1]] * 4
    )
    expected, records = typed(frame), frame.to_dict("records")
    assert expected["cm"].fillna(0).tolist() == [170.5, 0, 160, 0]
    assert expected["fur"].fillna("").tolist() == ["red", "grey", "", ""]
    shouted = [{key.upper(): value for key, value in row.items() if value is not None} for row in records]
    for same in (records, shouted, frame.to_dict("list"), [row for _, row in frame.iterrows()]):
        pd.testing.assert_frame_equal(typed(same), expected)
    for same in (records[0], frame.iloc[0], records[0] | {"day": datetime(2024, 1, 1)}):
        assert typed(same).iloc[0].tolist() == expected.iloc[0].tolist()
    assert typed([]).shape == typed(pd.DataFrame()).shape == typed(TRAIN[:0]).shape == (0, 6)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"cm": "tall"}, "'tall' where a number"), ({"cm": np.inf}, "infinite"), ({"fur": ["a"]}, "lists")],
)
def test_a_dict_is_refused_like_a_file(change, message):
    with pytest.raises(ValueError, match=message):
        typed(TRAIN.iloc[0].to_dict() | change)
    with pytest.raises(ValueError, match="missing column 'cm'"):
        typed(TRAIN.iloc[0, 1:].to_dict())


def test_a_code_for_missing_holds_in_its_own_column_only():
    reader = RowReader(replace(reader_of(TRAIN[["cm", "gain"]]).needs.schema, missing_codes={"cm": [-999]}))
    for rows in ({"cm": "-999.0", "gain": -999}, np.array([[-999, -999]])):
        assert typed(rows, reader).iloc[0].fillna(0).tolist() == [0, -999]


@pytest.mark.parametrize(
    ("trained", "cell", "value"),
    [("1,234,567", "1,234", 1234), ("1.234.567", "1.234", 1234), ("0,5", "1,234", 1.234)],
)
@pytest.mark.parametrize("sep", ";\t")
def test_training_settles_a_doubtful_mark(file, trained, cell, value, sep):
    reader = reader_of(read_table(file(f"a;b;y\n{trained};1;u\n7;2;v\n")))
    assert typed(file(f"a{sep}b\n{cell}{sep}1\n8{sep}1\n"), reader)["a"].tolist() == [value, 8]


def times(*cells):
    return pd.DataFrame({"at": cells})


def test_times_without_a_zone_are_in_the_one_zone_of_training():
    table = Table("t", times("2024-01-01 10:00-08:00", "2024-01-02 10:00-08:00"), [0, 1])
    expected = datetime(2024, 1, 1, 18, tzinfo=UTC)
    for rows in ({"at": "2024-01-01 10:00"}, times(datetime(2024, 1, 1, 10)), {"at": expected}, table.X[:1]):
        assert typed(rows, reader_of(table))["at"].tolist() == [expected]


def test_times_whose_zone_cannot_be_known_are_refused():
    local, zoned = times("2024-01-01 10:00"), times("2024-01-01 10:00+01:00", "2024-07-01 10:00+02:00")
    with pytest.raises(ValueError, match="has no time zone or offset"):
        typed(local, reader_of(zoned))
    for rows in (zoned, times(datetime(2024, 1, 1, tzinfo=UTC))):
        with pytest.raises(ValueError, match="the training times had none"):
            typed(rows, reader_of(pd.concat([local] * 2)))


def test_percentages_need_their_sign_or_to_be_fractions():
    row = TRAIN.iloc[0].to_dict()
    assert typed([row | {"share": share} for share in ("900%", 0.2, "0.1")])["share"].tolist() == [
        9,
        0.2,
        0.1,
    ]
    for rows in (row | {"share": 12}, [row, row, row | {"share": "12"}]):
        with pytest.raises(ValueError, match=r"Write 12% or 0\.12"):
            typed(rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cm": None}, "'cm' is blank in all 60 rows"),
        ({"fur": ""}, "'fur' is blank"),
        ({"day": None}, "'day' is blank"),
        ({"cm": TRAIN["cm"] / 2.54}, "'cm' lies far outside"),
        ({"gain": TRAIN["gain"] * 100}, "'gain' lies far outside"),
        ({"gain": TRAIN["gain"] / 1000}, "'gain' lies far outside"),
        ({"gain": TRAIN["cm"], "cm": TRAIN["gain"]}, "'cm' lies far outside.*'gain' lies"),
        ({"fur": TRAIN["fur"].factorize()[0]}, "none of its training categories"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_lost_or_rescaled_column_is_refused_unless_the_user_insists(change, message):
    rows = TRAIN.assign(**change)
    for size in (7, None):
        with pytest.raises(ValueError, match=f"{message}.*--allow-drift"):
            typed(rows, batch_rows=size)
    assert (len(typed(rows, allow_drift=True)), len(typed(rows[:5]))) == (N, 5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ordinary_drift_is_not_refused():
    later = TRAIN.assign(cm=TRAIN["cm"] * 1.3, gain=TRAIN["gain"] + 3, year=2031, day="2040-01-01", fur="tan")
    assert len(typed(later)) == N
    counted = pd.DataFrame({"n": range(1000), "rare": [1.5, 2.5] * 25 + [None] * 950})
    assert len(typed(pd.DataFrame({"n": range(9000, 9200), "rare": None}), reader_of(counted))) == 200


def test_the_bounds_hold_every_training_value_and_are_none_of_them():
    frame = pd.DataFrame(rng.standard_cauchy((300, 50)) * 10.0 ** rng.integers(-9, 9, 50)).add_prefix("c")
    low, high, _ = reader_of(frame).needs.bounds[:, :, 0]
    assert ((low < frame.min()) & (frame.max() < high)).all()


@pytest.mark.parametrize(("trained", "new"), [(1, 0), (0, 1)])
def test_libsvm_that_counts_from_another_index_is_refused(file, trained, new):
    def rows(first):
        return f"1 {first}:5 {first + 1}:6\n2 {first}:7 {first + 1}:8\n"

    reader = reader_of(read_table(file(rows(trained), "train.svm")))
    assert typed(file(f"{trained + 1}:3\n"), reader).iloc[0].tolist() == [0, 3]
    with pytest.raises(ValueError, match=f"indices run from {new} to {new + 1}"):
        typed(file(rows(new)), reader)
