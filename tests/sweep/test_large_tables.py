"""Training on a table that is left in its partitions. The limits are lowered, so that a small one is."""

import os
import signal
import threading

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.feature_selection import SelectKBest

from dgse import SubclassAutoClassifier
from dgse.data import partitions, sampling
from dgse.model import choose_model, fit_model
from dgse.model.choosing import steps
from dgse.sweep import sweep_ensembles
from tests.clusters import Processes, wait_until

N_ROWS, SIDE = 40_000, 60
QUICK = SubclassAutoClassifier(["regions", "linear"])
SEPARATE = {"group_copies": False}  # The audit would take a square's rows for copies of one record.


def board(n_rows, seed):
    """Squares of random classes, so many that a sample misses a good part of them."""
    generator = np.random.default_rng(seed)
    squares = generator.integers(SIDE, size=(n_rows, 2))
    classes = np.random.default_rng(0).choice(list("abcd"), (SIDE, SIDE))
    frame = pd.DataFrame(squares + generator.uniform(0.4, 0.6, squares.shape), columns=["x", "y"])
    return frame.assign(kind=classes[tuple(squares.T)])


def write_folder(frame, folder, n_files):
    folder.mkdir()
    for part, rows in enumerate(np.array_split(np.arange(len(frame)), n_files)):
        frame.iloc[rows].to_parquet(folder / f"part-{part}.parquet", index=False)
    return folder


@pytest.fixture(scope="module", autouse=True)
def low_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "LARGE_ROWS", 10_000)
        patch.setattr(partitions, "LARGE_CELLS", 10_000)
        patch.setattr(sampling, "SAMPLE_ROWS", 2_000)
        yield


@pytest.fixture(scope="module")
def frame():
    return board(N_ROWS, 1).sort_values("kind", kind="stable", ignore_index=True)


@pytest.fixture(scope="module")
def new():
    return board(3_000, 2)


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return write_folder(frame, tmp_path_factory.mktemp("large") / "board", 4)


@pytest.fixture(scope="module")
def model(folder):
    return fit_model(folder, QUICK, workers=0, **SEPARATE)


def test_it_learns_from_the_rows_beyond_the_sample(model, frame, new):
    sampled = fit_model(frame.sample(2_000, random_state=0), QUICK, workers=0)
    assert (sampled.predict(new) == new.kind).mean() < 0.6
    assert (model.predict(new) == new.kind).mean() > 0.9
    assert model.pipeline[-1].code_.shape[1] > 2


def test_the_model_does_not_depend_on_the_partitions(model, frame, new):
    other = fit_model(dd.from_pandas(frame, npartitions=7), QUICK, workers=0, **SEPARATE)
    np.testing.assert_array_equal(other.predict_proba(new), model.predict_proba(new))


def test_selected_and_encoded_columns_reach_the_members(frame, new, tmp_path):
    def disguised(rows):
        noise = np.random.default_rng(3).normal(size=len(rows))
        return rows.assign(noise=noise, x=rows.x.mask(noise > 2.5))[["noise", "x", "y", "kind"]]

    folder = write_folder(disguised(frame), tmp_path / "t", 2)
    model = fit_model(
        folder, QUICK, k=2, selector=SelectKBest(lambda X, y: np.arange(3.0)), workers=0, **SEPARATE
    )
    assert model.required_features == ["x", "y"]
    assert (model.predict(disguised(new)) == new.kind).mean() > 0.9


def test_a_sweep_trains_each_fold_on_every_other_row(folder):
    with pytest.warns(UserWarning, match="test a sample of 2,000 rows"):
        grid = sweep_ensembles([folder], {"auto": QUICK}, cv=2, workers=0, progress=False, **SEPARATE)
    assert grid.accuracy.min() > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("leak", ["duplicates", "subjects", "time"])
def test_rows_beyond_the_sample_do_not_leak_the_test_rows(leak, tmp_path):
    """The labels are noise, so a score above chance could only come from such rows."""
    generator, options = np.random.default_rng(0), {}
    unit = np.arange(N_ROWS) // 10
    X = generator.normal(size=(N_ROWS // 10, 2))[unit]
    frame = pd.DataFrame(X + (leak != "duplicates") * generator.normal(0, 1e-4, X.shape), columns=["x", "y"])
    if leak == "subjects":
        frame["who"], options = unit, {"read_options": {"groups": "who"}}
    if leak == "time":
        frame["when"], options = unit, {"order_by": "when"}
    frame["kind"] = generator.choice(["a", "b"], N_ROWS // 10)[unit]
    folder = write_folder(frame.sample(frac=1, random_state=0), tmp_path / "t", 3)
    choice = choose_model(folder, methods={"auto": QUICK}, folds=2, workers=0, progress=False, **options)
    grid = sweep_ensembles([folder], {"auto": QUICK}, cv=2, workers=0, progress=False, **options)
    assert choice.estimate.score < 0.6
    assert grid.accuracy.max() < 0.6


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_near_duplicates_beyond_the_sample_do_not_leak_the_test_rows(tmp_path, monkeypatch):
    """A fifth of the records have the wrong label, so no honest score passes 80%."""
    monkeypatch.setattr(steps, "LARGE_TABLE", 10_000)
    monkeypatch.setattr(steps, "LEAST_UNITS_TO_SET_ASIDE", 500)
    generator = np.random.default_rng(0)
    X = generator.uniform(0, 3, (2_000, 3))
    y = (X.astype(int).sum(axis=1) % 2 == 0) ^ (generator.random(len(X)) < 0.2)
    record = generator.integers(len(X), size=15_000)
    frame = pd.DataFrame(generator.normal(X[record], 1e-4), columns=["u", "v", "w"]).assign(kind=y[record])
    folder = write_folder(frame, tmp_path / "t", 2)
    choice = choose_model(folder, methods={"auto": QUICK}, folds=2, workers=0, progress=False)
    grid = sweep_ensembles([folder], {"auto": QUICK}, cv=2, workers=0, progress=False)
    assert max(choice.estimate.score, grid.accuracy.max()) < 0.83
    assert choice.procedure.n_trained == len(frame)
    assert any("trained on the sample alone" in finding.message for finding in choice.audit)


def test_choose_states_the_sample_of_a_method_that_needs_its_rows(folder):
    choice = choose_model(folder, methods=["nb"], workers=0, progress=False)
    assert choice.procedure.n_trained <= 2_000
    assert any("nb needs its rows in memory, so it was trained on a sample" in note for note in choice.notes)


@pytest.mark.slow
def test_a_worker_killed_in_the_shuffle_changes_nothing(model, folder, new, tmp_path):
    with Processes(tmp_path) as processes:
        address = processes.scheduler().address
        victim, _ = processes.worker(address), processes.worker(address)

        def kill_in_the_shuffle():
            wait_until(lambda: "initialized by task" in processes.started[0].output(), "the shuffle")
            os.kill(victim.pid, signal.SIGKILL)

        with Client(address) as client:
            client.wait_for_workers(2)
            (killer := threading.Thread(target=kill_in_the_shuffle)).start()
            other = fit_model(folder, QUICK, client=client, **SEPARATE)
            killer.join()
        assert victim.wait() == -signal.SIGKILL
    np.testing.assert_array_equal(other.predict_proba(new), model.predict_proba(new))
