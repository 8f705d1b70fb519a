"""Tables that no process holds. The limits are lowered, so that a few thousand rows are many."""

import gzip
import pickle
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from dgse.data import partitions, read_table, sampling
from dgse.data.formats import limits
from dgse.data.holdout import Holdout
from dgse.data.partitions import TableTooLarge
from dgse.data.source import TableSource
from dgse.engine import session as sessions
from dgse.engine.session import Session

N_ROWS = 3000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_ROWS", 1000)
    monkeypatch.setattr(partitions, "LARGE_CELLS", 1000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(limits, "PARTITION_CELLS", 16 * 700)


@pytest.fixture
def session(monkeypatch):
    monkeypatch.setattr(Session, "_prepare_to_shuffle", lambda _: None)  # Plain threads start sooner.
    with Session(None, 0, 60) as session:
        yield session


def make_frame(n_rows=N_ROWS, **others):
    """Sorted by class, of which one has three rows."""
    rng = np.random.default_rng(0)
    y = np.sort(np.r_[rng.choice(["ash", "oak"], n_rows - 3), ["elm"] * 3])
    numbers = {name: (rng.normal(size=n_rows) + (y == "oak")).round(6) for name in "abc"}
    return pd.DataFrame({**numbers, "soil": rng.choice(["clay", "sand"], n_rows), **others, "kind": y})


def write_parts(frame, folder, n_parts, suffix=".parquet"):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), n_parts)):
        write = frame.iloc[rows].to_parquet if suffix == ".parquet" else frame.iloc[rows].to_csv
        write(folder / f"part.{number}{suffix}", index=False)
    return folder


def training_rows(session, whole):
    Xs, ys, positions = zip(*session.reading(whole.partitions).map(whole.training_rows), strict=True)
    return pd.concat(Xs, ignore_index=True), np.concatenate(ys), np.concatenate(positions)


def opened(session, frame, tmp_path, **options):
    return session.open(TableSource(write_parts(frame, tmp_path / "t", 2), **options))


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".csv.gz"])
def test_the_sample_and_the_rows_do_not_depend_on_the_partitions(session, tmp_path, suffix):
    frame = make_frame()
    folders = [write_parts(frame, tmp_path / name, n, suffix) for name, n in [("one", 1), ("many", 11)]]
    sources = [*folders, folders[0] / f"part.0{suffix}", folders[1] / f"*{suffix}"]
    first, *others = [session.open(TableSource(source)) for source in sources]
    assert {table.fingerprint for table in others} == {first.fingerprint}
    assert len(first.whole.partitions) > 1
    assert first.whole.class_sizes.tolist() == frame["kind"].value_counts().sort_index().tolist()
    assert first.classes.tolist() == ["ash", "elm", "oak"]
    assert "3000 rows, typed" in first.description
    assert f"a sample of {first.n_rows} rows with 4 features (1 categorical), 3 classes" in first.description
    assert abs(first.class_sizes[0] / first.n_rows - 0.5) < 0.1
    for table in first, others[0]:
        X, y, positions = training_rows(session, table.whole)
        pd.testing.assert_frame_equal(X, read_table(folders[0]).X)
        pd.testing.assert_frame_equal(X.iloc[table.whole.positions], table.held.table.X)
        assert (y.tolist(), positions.tolist()) == (frame["kind"].tolist(), list(range(N_ROWS)))


def test_a_dask_frame_gives_the_same_whatever_its_partitions(session):
    frame = make_frame(site=pd.Categorical(np.repeat(["x", "y", "z"], N_ROWS // 3)))
    frame = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    one, other = (session.open(TableSource(dd.from_pandas(frame, npartitions=n))) for n in (1, 7))
    assert one.fingerprint == other.fingerprint
    X, y, _ = training_rows(session, other.whole)
    assert (X["a"].tolist(), y.tolist()) == (frame["a"].tolist(), frame["kind"].tolist())
    graphs = session.reading(one.whole.partitions).delayed(one.whole.training_rows)
    assert np.concatenate([graph.compute()[2] for graph in graphs]).tolist() == list(range(N_ROWS))


def test_a_small_dask_frame_is_its_pandas_frame(session):
    frame = make_frame(200).assign(soil=lambda frame: frame["soil"].mask(frame["a"] > 1))
    table = session.open(TableSource(dd.from_pandas(frame, npartitions=3)))
    assert (table.whole, table.fingerprint) == (None, TableSource(frame).open().fingerprint)


def test_a_change_outside_the_sample_changes_the_fingerprint(session, tmp_path):
    table = opened(session, frame := make_frame(), tmp_path)
    frame.loc[np.setdiff1d(range(N_ROWS), table.whole.positions)[0], "a"] += 1
    assert (
        session.open(TableSource(write_parts(frame, tmp_path / "other", 2))).fingerprint != table.fingerprint
    )
    frame.iloc[: N_ROWS // 2].to_parquet(tmp_path / "t" / "part.0.parquet", index=False)
    with pytest.raises(ValueError, match="changed while it was in use"):
        training_rows(session, table.whole)


def test_quoted_line_breaks_headers_and_blank_rows_survive_the_cuts(session, tmp_path):
    frame = make_frame(note=np.resize(['one\n"two",\nthree', "plain", "x\ny"], N_ROWS))
    text = frame[:2000].to_csv(index=False) + ",,,,,\n" + frame[2000:].to_csv(index=False) + ",,,,,\n"
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "t.csv").write_text(text)
    for name in "t.csv", "t.csv.gz":
        X, y, _ = training_rows(session, session.open(TableSource(tmp_path / name)).whole)
        assert (X["note"].tolist(), y.tolist()) == (frame["note"].tolist(), frame["kind"].tolist())


def test_a_value_that_the_sample_lacks_is_never_misread(session, tmp_path):
    frame = make_frame(price=[f"${row % 97}.50" for row in range(N_ROWS)])
    frame.to_csv(tmp_path / "t.csv", index=False)
    row = np.setdiff1d(range(N_ROWS), session.open(TableSource(tmp_path / "t.csv")).whole.positions)[-1]
    frame.loc[row, "price"] = "€3.50"
    frame.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=f"line {row + 2}, column 'price' holds '€3.50'"):
        session.open(TableSource(tmp_path / "t.csv"))


def test_codes_keep_their_zeros_in_partitions_that_hold_only_digits(session, tmp_path):
    codes = [f"0{row % 3}" if row < 1500 else "abc"[row % 3] for row in range(N_ROWS)]
    table = session.open(TableSource(write_parts(make_frame(code=codes), tmp_path / "t", 4, ".csv")))
    assert set(table.held.table.X["code"]) == set(codes)


def test_unlabelled_rows_are_refused_or_skipped_and_spellings_merge(session, tmp_path):
    frame = make_frame()
    frame.loc[[5, 2900], "kind"] = None, "OAK"
    with pytest.raises(ValueError, match="blank or missing in row 6"):
        opened(session, frame, tmp_path)
    whole = session.open(TableSource(tmp_path / "t", read_options={"skip_unlabelled": True})).whole
    _, y, positions = training_rows(session, whole)
    assert (whole.n_rows, 5 in positions, y[positions == 2900].tolist()) == (N_ROWS - 1, False, ["oak"])


def test_a_folders_name_can_be_the_label(session, tmp_path):
    frame = make_frame()
    frame.to_parquet(tmp_path / "parquet", partition_cols=["kind"])
    for kind, rows in frame.groupby("kind"):
        (folder := tmp_path / "csv" / f"kind={kind}").mkdir(parents=True)
        rows[["soil", "a", "b", "c"] if kind == "oak" else ["a", "b", "c", "soil"]].to_csv(
            folder / "0.csv", index=False
        )
    for name in "parquet", "csv":
        X, y, _ = training_rows(session, session.open(TableSource(tmp_path / name)).whole)
        assert (X["a"].tolist(), y.tolist()) == (frame["a"].tolist(), frame["kind"].tolist())


def left_after(session, table, rows, *, is_test=True):
    whole = pickle.loads(pickle.dumps(table)).whole.without(table, rows, is_test=is_test)
    return np.concatenate(
        [found[2] for found in session.reading(table.whole.partitions).map(whole.training_rows)]
    )


@pytest.mark.parametrize("options", [{}, {"groups": "ref"}, {"drop": "ref"}])
def test_a_subjects_other_rows_are_held_back_though_it_looks_like_an_id(session, tmp_path, options):
    frame = make_frame(ref=[f"K{row // 2:05}" for row in range(N_ROWS)])
    table = opened(session, frame, tmp_path, read_options=options).take(np.arange(50, 300))
    held = frame["ref"].iloc[table.whole.positions[50:90]]
    assert (
        left_after(session, table, np.arange(40)).tolist()
        == np.flatnonzero(~frame["ref"].isin(held)).tolist()
    )
    subjects = frame["ref"].iloc[table.whole.positions[50:300]]
    assert pd.Series(table.groups).groupby(subjects.to_numpy()).nunique().max() == 1


def test_subjects_are_found_in_part_of_an_id_and_in_a_feature_of_whole_numbers(
    session, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1000)
    rng, rows = np.random.default_rng(0), np.arange(N_ROWS)
    parts = make_frame().assign(
        ref=[f"{row // 30}_{row % 30}" for row in rows], kind=rng.integers(3, size=100)[rows // 30]
    )
    numbers = make_frame().assign(
        z=rng.integers(10**8, size=1500)[rows // 2], kind=rng.integers(3, size=1500)[rows // 2]
    )
    for frame, size in (parts, 30), (numbers, 2):
        table = session.open(
            TableSource(write_parts(frame, tmp_path / str(size), 2), read_options={"target": "kind"})
        )
        held = table.whole.positions[::50] // size
        assert (
            left_after(session, table, np.arange(table.n_rows)[::50]).tolist()
            == rows[~np.isin(rows // size, held)].tolist()
        )


def test_a_repeated_measurement_or_text_is_held_back(session, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    twice = make_frame().iloc[np.arange(N_ROWS) // 2 * 2].assign(soil=np.resize(["clay", "sand"], N_ROWS))
    notes = make_frame(note=[f"The bark of tree {row // 2} is rough{'.!'[row % 2]}" for row in range(N_ROWS)])
    for name, frame, options in ("twice", twice, {}), ("notes", notes, {"text": "note"}):
        table = session.open(TableSource(write_parts(frame, tmp_path / name, 2), read_options=options))
        alone = np.flatnonzero(~np.isin(table.whole.positions ^ 1, table.whole.positions))[:20]
        held = table.whole.positions[alone]
        assert set(range(N_ROWS)) - set(left_after(session, table, alone)) == {*held, *held ^ 1}


def test_duplicates_are_held_back_unless_they_come_by_chance(session, tmp_path):
    frame = make_frame().iloc[np.arange(N_ROWS) // 2 * 2]
    table = opened(session, frame, tmp_path)
    held = table.whole.positions[:40]
    assert set(range(N_ROWS)) - set(left_after(session, table, np.arange(40))) == {*held, *held ^ 1}
    coarse = make_frame().round(0)
    table = session.open(TableSource(write_parts(coarse, tmp_path / "coarse", 2)))
    assert len(left_after(session, table, np.arange(40))) == N_ROWS - 40


def test_test_rows_take_all_later_times_with_them(session, tmp_path):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        np.random.default_rng(1).integers(400, size=N_ROWS), "D"
    )
    make_frame(day=days.strftime("%d/%m/%Y")).to_csv(tmp_path / "t.csv", index=False)
    table = session.open(TableSource(tmp_path / "t.csv", holdout=Holdout(order_by="day")))
    _, test = table.given_pairs(3)[1]
    assert (
        left_after(session, table, test).tolist()
        == np.flatnonzero(days < table.aside.iloc[test].min()).tolist()
    )
    assert len(left_after(session, table, test, is_test=False)) == N_ROWS - len(test)


def test_a_split_columns_test_rows_are_held_back(session, tmp_path):
    frame = make_frame(part=np.resize(["train", "train", "test"], N_ROWS))
    table = opened(session, frame, tmp_path, holdout=Holdout(split="part"))
    [(_, test)] = table.given_pairs(1)
    training = replace(table, whole=table.whole.without(table, test, is_test=True))
    assert training.n_all_rows == pytest.approx(2000, abs=200)
    assert left_after(session, table, test).tolist() == np.flatnonzero(frame["part"] == "train").tolist()


def test_a_test_tables_rows_and_groups_are_held_back(session, tmp_path):
    frame = make_frame(ward=np.arange(N_ROWS) % 50)
    pd.concat([frame[:1].assign(ward=77), frame[1:2].assign(a=0.5)]).to_csv(
        tmp_path / "test.csv", index=False
    )
    holdout = Holdout(test=str(tmp_path / "test.csv"))
    table = opened(session, frame, tmp_path, holdout=holdout, read_options={"groups": "ward"})
    left = left_after(session, table, np.flatnonzero(table.aside))
    assert left.tolist() == [row for row in range(1, N_ROWS) if row % 50 != 1]


def test_a_method_that_needs_every_row_gets_them_or_a_refusal(session, tmp_path, monkeypatch):
    source = TableSource(write_parts(make_frame(), tmp_path / "t", 2))
    table = session.open(source, whole=True)
    assert (table.whole, table.n_rows) == (None, N_ROWS)
    monkeypatch.setattr(sessions, "available_memory", lambda: 1000)
    with pytest.raises(TableTooLarge, match=r"3,000 rows of 5 columns.* GB.*subclass_auto"):
        session.open(source, whole=True)
    monkeypatch.setattr(partitions, "LARGE_ROWS", 10**6)
    table = session.open(source)
    assert (table.take(np.arange(9)).whole, table.sample(10**6, 0).whole) == (table.whole, None)
    assert table.whole.n_rows == N_ROWS


def test_a_continuous_target_is_refused(session, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_LABELS", 100)
    with pytest.raises(ValueError, match="over 100 different values"):
        opened(session, make_frame(), tmp_path, read_options={"target": "a"})
