"""Partitions on real workers: local or in S3, seen by the workers or not, and with a worker lost."""

import os
from pathlib import Path

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from dgse.data import Table
from dgse.data.source import TableSource
from dgse.engine.session import Session
from dgse.model import evaluate_model, fit_model
from dgse.model.predicting import Question, predict_on_workers
from tests.clusters import PATIENCE, Processes
from tests.data.test_large_tables import N_ROWS, low_limits, make_frame, write_parts  # noqa: F401
from tests.object_store import SECRET, start_s3

pytestmark = pytest.mark.filterwarnings("ignore:.*imbalanced")
FRAME = make_frame()


@pytest.fixture(scope="module")
def model():
    return fit_model(Table.from_frame(FRAME.assign(a=FRAME["a"] + 0.01)[::2]), "nb")


@pytest.mark.parametrize("where", ["workers", "client", "dask"])
def test_a_table_is_the_same_wherever_it_is_read(cluster, model, tmp_path, where):
    data = local = write_parts(FRAME, tmp_path / "t", 3)
    if where == "dask":
        data = local = dd.from_pandas(FRAME, npartitions=3)
    elif where == "client":
        fsspec.filesystem("memory").put(str(local), data := f"memory://{tmp_path.name}", recursive=True)
    read_on = None if where == "dask" else where
    with Session(cluster, None, 60, read_on) as session, Session(None, 0, 60) as here:
        table = session.open(TableSource(data))
        runner = session.reading(table.whole.partitions)
        rows = cluster.gather(cluster.compute(runner.delayed(table.whole.training_rows)))
        is_here = runner.map(lambda *_: os.getpid()) == [os.getpid()] * len(rows)
        here._prepare_to_shuffle = lambda: None
        assert table.fingerprint == here.open(TableSource(local)).fingerprint
    assert is_here == (where == "client")
    assert np.concatenate([positions for *_, positions in rows]).tolist() == list(range(N_ROWS))
    found = evaluate_model(model, data, client=cluster, read_on=read_on)
    assert found.scores.loc["accuracy", "score"] == (model.predict(FRAME) == FRAME["kind"]).mean()


def test_a_dask_frame_is_predicted_on_its_cluster(cluster, model):
    labels = cluster.compute(model.predict(dd.from_pandas(FRAME, npartitions=3))).result()
    assert labels.tolist() == model.predict(FRAME).tolist()


def test_this_process_writes_the_parts_if_the_workers_cannot_see_the_folder(cluster, model, tmp_path):
    with Session(cluster, None, 60) as session:
        data, out = str(write_parts(FRAME, tmp_path / "t", 3)), f"memory://{tmp_path.name}"
        predict_on_workers(session, model, data, out, Question(), to_folder=True)
    assert pd.read_parquet(out)["prediction"].tolist() == model.predict(FRAME).tolist()


@pytest.mark.slow
def test_from_and_to_object_storage(model, tmp_path, monkeypatch):
    with Processes(tmp_path) as started:
        options = start_s3(started)
        monkeypatch.setitem(fsspec.config.conf, "s3", options)
        storage, address = fsspec.filesystem("s3"), started.scheduler().address
        for name, suffix in ("t", ".csv"), ("p", ".parquet"):
            storage.put(str(write_parts(FRAME, tmp_path / name, 3, suffix)), f"tables/{name}", recursive=True)
        started.worker(address, **{f"FSSPEC_S3_{name.upper()}": value for name, value in options.items()})
        with Session(address, None, PATIENCE) as session:
            table = session.open(TableSource("s3://tables/t/*.csv"))
            for data in "s3://tables/t", "s3://tables/p":
                predict_on_workers(session, model, data, "s3://tables/out", Question(), to_folder=True)
        names = [Path(path).name for path in storage.find("tables/out")]
        assert (table.name, table.whole.n_rows, names[:2]) == (
            "t",
            N_ROWS,
            ["_SUCCESS", "part-00000.parquet"],
        )
        found = pd.read_parquet("tables/out", filesystem=storage)
        assert found["prediction"].tolist() == model.predict(FRAME).tolist()
        assert not any(SECRET in process.output() for process in started.started[1:])


def die_once(cells, index, note):
    if index == 2 and not note.exists():
        note.touch()
        os._exit(1)
    return cells.frame[0].tolist()


@pytest.mark.slow
def test_results_keep_their_order_when_a_worker_is_lost(tmp_path):
    partitions = TableSource(write_parts(FRAME, tmp_path / "t", 30)).partitions(0)
    with Processes(tmp_path) as started:
        address = started.scheduler().address
        for _ in range(2):
            started.worker(address)
        with Client(address, set_as_default=False) as client, Session(client, None, PATIENCE) as session:
            client.wait_for_workers(2, timeout=PATIENCE)
            values = []
            session.reading(partitions).each(die_once, tmp_path / "died", receive=values.extend)
    assert (values, (tmp_path / "died").exists()) == (FRAME["a"].tolist(), True)
