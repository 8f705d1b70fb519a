"""Real processes are killed mid-sweep, and the sweep comes out the same."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client
from sklearn.naive_bayes import GaussianNB

from dgse import BaggingEnsembleClassifier
from dgse.engine.connection import Connection
from dgse.engine.runner import Step, run_job
from dgse.sweep import ClusterError, load_results, sweep_ensembles
from tests.clusters import PATIENCE, kill, tls_environment, wait_until, write_certificate
from tests.spies import Spy, record, records

WINE_WIDTH = 13


def gated_sweep(folder, **options):
    """Runs iris freely, and holds wine's spies until the file `gate` exists."""
    gated = BaggingEnsembleClassifier(Spy(f"{folder}/log", "wait", WINE_WIDTH, f"{folder}/gate"), 4)
    methods = {"subclass": "subclass_mi", "gated": gated}
    return sweep_ensembles(["iris", "wine"], methods, cv=3, progress=False, **options)


def held_up(folder, pid=None):
    return any(
        entry["width"] == WINE_WIDTH and pid in (None, entry["pid"]) for entry in records(folder / "log")
    )


def n_done(out):
    return int((load_results(out).status == "done").sum())


def is_stored(out, dataset):
    return bool((load_results(out).status.sel(dataset=dataset) == "done").all())


def assert_undisturbed(grid, folder):
    assert (grid.status == "done").all()
    assert grid.drop_vars("fit_seconds").identical(gated_sweep(folder).drop_vars("fit_seconds"))


@pytest.mark.slow
def test_the_sweep_goes_on_when_all_workers_die_and_one_returns(processes, tmp_path):
    # With no failures allowed, Dask gives up on every task that the dead workers held.
    address = processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0").address
    killed, evicted = processes.worker(address), processes.worker(address)
    with Client(address, set_as_default=False) as client, ThreadPoolExecutor(1) as background:
        client.wait_for_workers(2, timeout=PATIENCE)
        running = background.submit(gated_sweep, tmp_path, client=client, wait=PATIENCE)
        wait_until(lambda: held_up(tmp_path, killed.pid) and held_up(tmp_path, evicted.pid), "both workers")
        kill(killed)
        evicted.terminate()
        wait_until(lambda: not client.nthreads(), "the workers to be gone")
        (tmp_path / "gate").touch()
        processes.worker(address)
        assert_undisturbed(running.result(PATIENCE), tmp_path)


def read_when_open(log, gate):
    record(log)
    wait_until(gate.exists, "the gate to open")
    return "table"


@pytest.mark.slow
def test_the_only_worker_dies_in_the_first_task_and_is_replaced(processes, tmp_path):
    log, gate, address = tmp_path / "log", tmp_path / "gate", processes.scheduler().address
    only = processes.worker(address)
    with Connection(address, wait=PATIENCE) as connection, ThreadPoolExecutor(1) as background:

        def job():
            return (yield Step(connection.backend.submit(read_when_open, log, gate), wait=True))

        running = background.submit(run_job, job, connection.backend)
        wait_until(lambda: records(log), "the task to start")
        kill(only)
        gate.touch()
        processes.worker(address)
        try:
            assert running.result(PATIENCE / 4) == "table"
        finally:
            connection.close()


@pytest.mark.slow
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_frozen_worker_loses_its_work_to_the_other(processes, tmp_path, caplog, when):
    address = processes.scheduler().address
    frozen, _ = processes.worker(address, threads=2), processes.worker(address, threads=2)
    with ThreadPoolExecutor(1) as background, Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        if when == "before":
            frozen.send_signal(signal.SIGSTOP)
        running = background.submit(gated_sweep, tmp_path, client=client, wait=10)
        if when == "during":
            wait_until(lambda: held_up(tmp_path, frozen.pid), "the worker to have a task")
            frozen.send_signal(signal.SIGSTOP)
        (tmp_path / "gate").touch()
        assert_undisturbed(running.result(PATIENCE / 2), tmp_path)
    assert when == "before" or "has not answered for 10 s. Its work goes to the others" in caplog.text


@pytest.mark.slow
def test_resuming_after_the_client_and_then_the_scheduler_are_killed(processes, tmp_path):
    out, scheduler = tmp_path / "out", processes.scheduler()
    processes.worker(scheduler.address, threads=16)
    call = f"gated_sweep({str(tmp_path)!r}, client={scheduler.address!r}, out={str(out)!r}, wait={PATIENCE})"
    client = processes.python("-c", f"from {__name__} import gated_sweep; {call}")
    wait_until(lambda: held_up(tmp_path) and is_stored(out, "iris"), "iris to be stored")
    kill(client)
    assert is_stored(out, "iris")
    assert not is_stored(out, "wine")

    iris_was_stored = load_results(out).sel(dataset="iris").fit_seconds
    fits_before = len(records(tmp_path / "log"))
    processes.worker(scheduler.address, threads=16)
    # As in a notebook, the client is the default one, which xarray too would turn to.
    with Client(scheduler.address, timeout=10), ThreadPoolExecutor(1) as background:
        running = background.submit(gated_sweep, tmp_path, out=out, wait=PATIENCE)
        wait_until(lambda: len(records(tmp_path / "log")) > fits_before, "the second run to start")
        kill(scheduler)
        with pytest.raises(ClusterError, match=r"Lost the scheduler.*again to resume"):
            running.result(PATIENCE / 4)
    assert load_results(out / "results.nc").identical(load_results(out))

    (tmp_path / "gate").touch()
    resumed = gated_sweep(tmp_path, out=out)
    assert resumed.sel(dataset="iris").fit_seconds.identical(iris_was_stored)
    assert_undisturbed(resumed, tmp_path)


@pytest.mark.slow
def test_a_learner_that_kills_its_worker_fails_its_own_cell_only(processes, iris, wine):
    address = processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0").address
    processes.worker(address, nanny=True)
    methods = {"killer": Spy(trick="die", on_width=4), "bag": BaggingEnsembleClassifier(GaussianNB(), 3)}
    one_fold = [(range(0, 150, 2), range(1, 150, 2))]
    with pytest.warns(UserWarning, match="1 of 4 cells failed"):
        grid = sweep_ensembles(iris | wine, methods, cv=one_fold, client=address, wait=PATIENCE)
    assert grid.status.squeeze().values.tolist() == [["failed", "done"], ["done", "done"]]
    assert "worker that ran it died" in grid.error[0, 0, 0].item()


@pytest.mark.slow
def test_missing_and_mismatched_workers_are_refused_before_any_work(processes, iris, tmp_path):
    address, methods = processes.scheduler().address, {"spy": Spy(str(tmp_path / "log"))}
    with pytest.raises(ClusterError, match=r"no workers for 0\.5 s"):
        sweep_ensembles(iris, methods, client=address, wait=0.5)
    for preload, found in [
        ("import sys; sys.modules['dgse'] = None", "has dgse not installed"),
        ("import sklearn; sklearn.__version__ = '0.24'", r"has dgse \S+ and scikit-learn 0\.24"),
    ]:
        worker = processes.worker(address, "--preload", preload)
        with pytest.raises(ClusterError, match=found):
            sweep_ensembles(iris, methods, client=address, wait=PATIENCE)
        kill(worker)
    assert not records(tmp_path / "log")


def test_a_wrong_address_leaves_the_results_as_they_were(iris, tmp_path):
    before = sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=tmp_path)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"Cannot connect to a scheduler at {address}"):
            sweep_ensembles(iris, ["ovo"], client=address, wait=0.5, out=tmp_path)
    assert load_results(tmp_path).identical(before)


@pytest.mark.slow
def test_mutual_tls_admits_its_own_certificate_and_refuses_a_foreign_one(processes, tmp_path):
    certificate, key = write_certificate(tmp_path, "ours")
    processes.environment |= tls_environment(certificate, certificate, key)
    address = processes.scheduler("tls").address
    assert address.startswith("tls://")
    processes.worker(address)
    command = ["-m", "dgse.sweep", "iris", "--methods", "ovo", "--learner", "nb", "--scheduler", address]
    foreign = tls_environment(certificate, *write_certificate(tmp_path, "foreign"))
    stranger = processes.python(*command, "--out", "refused", "--wait", 3, **foreign)
    member = processes.python(*command, "--out", "admitted", "--wait", PATIENCE)
    assert member.wait(PATIENCE) == 0, member.output()
    assert n_done(tmp_path / "admitted") == 10
    assert stranger.wait(PATIENCE) == 1
    assert "Cannot connect" in stranger.output()
    assert "Traceback" not in stranger.output()
    assert n_done(tmp_path / "refused") == 0
