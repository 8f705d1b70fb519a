"""The workers read the table, from a disk or from a real S3 server, and the client never holds it."""

import errno
import socket
import zipfile
import zlib
from contextlib import closing
from sqlite3 import connect

import numpy as np
import pytest
import s3fs
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.data import load_dataset
from dgse.data.source import TableSource
from dgse.engine.session import Session
from dgse.model import fit_model, load_model
from dgse.sweep import ClusterError, sweep_ensembles, sweep_features
from tests.clusters import Processes
from tests.object_store import KEY, SECRET, start_s3

pytestmark = pytest.mark.filterwarnings("ignore:.*earlier sweep")
WINE = load_dataset("wine")
FRAME = WINE.X.assign(cellar=["north", "south"] * 89, site=np.arange(178) % 8, kind=WINE.y)
OPTIONS = {"target": "kind", "groups": "site"}


@pytest.fixture(scope="module")
def storage(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("s3")) as processes:
        yield start_s3(processes)


@pytest.fixture
def client_cannot_read(monkeypatch):
    return lambda: monkeypatch.setattr(TableSource, "open", None)


def without_times(grid):
    return grid.drop_vars("fit_seconds")


def test_results_equal_those_of_reading_on_the_client(cluster, tmp_path, monkeypatch, client_cannot_read):
    def run(read_on):
        options = {"read_options": OPTIONS, "read_on": read_on, "client": cluster}
        with pytest.warns(UserWarning, match="-999"):
            ensembles = sweep_ensembles(["t.csv"], ["ovo", "nb"], cv=2, **options)
        features = sweep_features(["t.csv"], 3, ["pam"], cv=2, **options)
        models = [fit_model("t.csv", method, k=5, **options) for method in ("ovo", "nb")]
        return without_times(ensembles), without_times(features), [m.predict_proba(frame) for m in models]

    monkeypatch.chdir(tmp_path)  # which is not the workers' folder
    frame = FRAME.assign(gap=np.where(np.arange(178) % 9, FRAME.iloc[:, 0], -999))
    frame.to_csv("t.csv", index=False)
    here = run("client")
    client_cannot_read()
    there = run("workers")
    assert here[0].identical(there[0])
    assert here[1].identical(there[1])
    np.testing.assert_array_equal(here[2], there[2])


@pytest.mark.parametrize("use", [sweep_ensembles, fit_model])
def test_the_workers_complaints_are_the_clients_errors(cluster, tmp_path, use):
    with pytest.raises(FileNotFoundError, match=r"workers cannot see.*gone\.csv.*--read-on client"):
        use(tmp_path / "gone.csv", client=cluster, read_on="workers")
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="kinf"):
        use(tmp_path / "t.csv", client=cluster, read_on="workers", read_options={"target": "kinf"})


@pytest.mark.parametrize("command", ["sweep --out", "fit --model", "choose --out"])
def test_a_server_that_the_workers_cannot_reach_is_worth_another_try(cluster, tmp_path, command):
    pytest.importorskip("aiohttp")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/t.csv"
        arguments = [*command.split(), str(tmp_path / "out"), url, "--scheduler", cluster.scheduler.address]
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == 1
    assert f"Cannot read {url}" in result.stderr


@pytest.mark.parametrize(
    "error",
    [
        ConnectionError("down"),
        TimeoutError("slow"),
        PermissionError("denied"),
        IsADirectoryError("folder"),
        OSError(errno.ENOSPC, "full"),
    ],
    ids=str,
)
def test_a_workers_complaint_keeps_its_kind(cluster, error):
    def fail(_):
        raise error

    with (
        Session(cluster, None, 60, "workers") as session,
        pytest.raises(OSError, match=str(error)[-4:]) as raised,
    ):
        session.call(fail, session.open(TableSource("iris")))
    assert (type(raised.value), raised.value.errno) == (type(error), error.errno)


def test_a_table_is_read_once(cluster, tmp_path):
    def paths():
        yield tmp_path / "t.csv"
        (tmp_path / "t.csv").unlink()

    FRAME.to_csv(tmp_path / "t.csv", index=False)
    assert sweep_ensembles(paths(), ["nb"], cv=2, client=cluster, read_on="workers").accuracy.mean() > 0.9


def test_a_table_that_has_changed_when_it_must_be_read_again_stops_the_run(cluster, tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    with Session(cluster, None, 60, "workers") as session:
        table = session.open(TableSource(tmp_path / "t.csv"))
        FRAME[::-1].to_csv(tmp_path / "t.csv", index=False)
        session.restart()
        with pytest.raises(ClusterError, match="changed while it was in use"):
            session.call(lambda rows: rows.held.X.shape, table)


@pytest.mark.slow
def test_a_url_is_read_by_the_workers_and_a_changed_object_is_computed_again(
    storage, cluster, tmp_path, client_cannot_read
):
    def run(frame):
        for part in 0, 1:
            s3fs.S3FileSystem(**storage).pipe(
                f"tables/wine/{part}.parquet", frame[89 * part :][:89].to_parquet(index=False)
            )
        options = OPTIONS | {"storage_options": storage}
        return sweep_ensembles(
            ["s3://tables/wine"], ["nb"], cv=2, client=cluster, read_options=options, out=tmp_path
        )

    expected = sweep_ensembles({"wine": (FRAME.iloc[:, :-2], FRAME.kind, FRAME.site)}, ["nb"], cv=2)
    client_cannot_read()
    first = run(FRAME)
    assert first.log_loss.equals(expected.log_loss)
    assert run(FRAME).identical(first)
    assert run(FRAME.assign(kind=np.random.default_rng(0).permutation(WINE.y))).accuracy.mean() < 0.6


@pytest.mark.slow
def test_credentials_reach_no_file_message_or_log(storage, processes, tmp_path):
    s3fs.S3FileSystem(**storage).pipe("tables/wine.csv", FRAME.to_csv(index=False).encode())
    address = processes.scheduler().address
    processes.worker(address)
    url, options = (
        "s3://tables/wine.csv",
        {"client": address, "read_options": OPTIONS | {"storage_options": storage}},
    )
    sweep_ensembles([url], ["nb"], cv=2, out=tmp_path / "out", **options)
    fit_model(url, "ovo", **options).save(tmp_path / "model")
    options["read_options"]["storage_options"] = storage | {"secret": SECRET + "-wrong"}
    with pytest.raises(OSError, match=url) as raised:
        sweep_ensembles([url], ["nb"], **options)
    with (
        closing(connect(tmp_path / "out" / "store.sqlite")) as store,
        zipfile.ZipFile(tmp_path / "model") as model,
    ):
        kept = [zlib.decompress(blob) for (blob,) in store.execute("SELECT manifest FROM sweeps")]
        kept += [model.read(name) for name in model.namelist()]
    kept += [
        str(raised.value).encode(),
        *(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()),
    ]
    assert not any(secret.encode() in content for secret in (KEY, SECRET) for content in kept)


def test_the_commands_read_on_the_workers(cluster, tmp_path, monkeypatch, client_cannot_read):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)
    client_cannot_read()
    common = f"t.csv --target kind --drop site --read-on workers --scheduler {cluster.scheduler.address}"
    for line in f"sweep {common} --methods nb --folds 2", f"fit {common} --model m":
        result = CliRunner().invoke(cli, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        assert "t: 178 rows, 14 features" in result.stderr
    assert np.mean(load_model("m").predict(FRAME) == WINE.y) > 0.95
