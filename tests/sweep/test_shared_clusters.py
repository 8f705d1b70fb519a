"""Clusters that others started: other versions, paused workers, adaptive size, and ways to name one."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client
from distributed.core import Status
from sklearn.datasets import load_iris

from dgse import BaggingEnsembleClassifier
from dgse.engine.local import local_cluster
from dgse.sweep import ClusterError, StoreError, load_results, sweep_ensembles
from tests.clusters import PATIENCE, ROOT, Processes, kill, wait_until
from tests.spies import Sleeper, Spy, records

OUR_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture(scope="module")
def other_python():
    """An interpreter of another version that has Dask, and that version. `.ci/run` sets up both."""
    for python in filter(os.path.exists, (ROOT / venv / "bin/python" for venv in (".venv", ".venv-newest"))):
        asked = "import distributed, sys; print(*sys.version_info[:2], sep='.', end='')"
        answer = subprocess.run([python, "-c", asked], capture_output=True, text=True).stdout
        if answer not in ("", OUR_PYTHON):
            return python, answer
    pytest.skip("needs an environment on another Python: make install PYTHON=python3.13 VENV=.venv-newest")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::distributed.versions.VersionMismatchWarning")
@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_another_python_is_refused_and_unharmed(other_python, processes, iris, tmp_path, role):
    (tmp_path / "other").mkdir()
    with Processes(tmp_path / "other", interpreter=other_python[0]) as others:
        address = (others if role == "scheduler" else processes).scheduler().address
        others.worker(address)
        with pytest.raises(ClusterError, match=f"{role} .* Python {other_python[1]}, .* Python {OUR_PYTHON}"):
            sweep_ensembles(iris, ["nb"], client=address, wait=PATIENCE)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=PATIENCE)
            assert len(client.get_versions()["workers"]) == 1
        assert all(process.poll() is None for process in others.started)


@pytest.mark.parametrize(("module", "name"), [("pandas", "pandas"), ("numpy", "NumPy")])
def test_another_major_version_of_a_library_is_named(cluster, iris, module, name):
    def set_version(version):
        before, sys.modules[module].__version__ = __import__(module).__version__, version
        return before

    before = cluster.run_on_scheduler(set_version, "0.9.0")
    try:
        with pytest.raises(
            ClusterError, match=f"scheduler .* {name} 0.9.0.* client .* {name} {before}"
        ) as raised:
            sweep_ensembles(iris, ["nb"], client=cluster)
    finally:
        cluster.run_on_scheduler(set_version, before)
    assert "Lost" not in str(raised.value)
    assert "again" not in str(raised.value)


def set_paused(client, paused, workers=None):
    def set_status(dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = 1e-9 if paused else 0.99

    client.run(set_status, workers=workers)
    status = (Status.paused if paused else Status.running).name
    known = lambda: client.scheduler_info(n_workers=-1)["workers"]  # noqa: E731
    wait_until(lambda: all(known()[worker]["status"] == status for worker in workers or known()), status)


@pytest.mark.slow
def test_paused_workers_are_waited_for_aloud_and_then_given_up(cluster, iris, caplog):
    set_paused(cluster, True)
    try:
        with pytest.raises(ClusterError, match=r"paused for lack of memory for 3 s.*--memory-limit"):
            sweep_ensembles(iris, ["nb"], client=cluster, wait=3)
    finally:
        set_paused(cluster, False)
    assert "Waiting up to 3 s for workers that Dask has paused" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("n_paused", [1, 2])
def test_a_pause_in_the_middle_of_a_sweep_ends_it_only_if_no_worker_is_left(
    cluster, iris, tmp_path, n_paused
):
    log, gate = tmp_path / "log", tmp_path / "gate"
    method = {"gated": BaggingEnsembleClassifier(Spy(str(log), "wait", until=str(gate)), 6)}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(sweep_ensembles, iris, method, cv=4, client=cluster, batch=1, wait=5)
        try:
            wait_until(lambda: len({entry["pid"] for entry in records(log)}) == 2, "both workers")
            set_paused(cluster, True, list(cluster.nthreads())[:n_paused])
            gate.touch()
            if n_paused == 1:
                assert (running.result(PATIENCE).status == "done").all()
            else:
                with pytest.raises(ClusterError, match="paused for lack of memory"):
                    running.result(PATIENCE)
        finally:
            gate.touch()
            set_paused(cluster, False)


@pytest.mark.slow
def test_the_command_says_what_it_waits_for_and_loses_its_scheduler_without_a_traceback(processes, tmp_path):
    def has_begun():
        try:
            return (load_results(tmp_path / "out").status == "done").any()
        except StoreError:
            return False

    scheduler = processes.scheduler()
    line = f"iris --methods nb,bagging --learner tree --sizes 20000 --out out --wait {PATIENCE}"
    command = processes.python("-m", "dgse.sweep", *line.split(), "--scheduler", scheduler.file)
    wait_until(lambda: f"for a worker to join {scheduler.address}" in command.output(), "the message")
    processes.worker(scheduler.address)
    wait_until(lambda: has_begun() and "/20 cells in" in command.output(), "a line of progress")
    kill(scheduler)
    assert command.wait(PATIENCE) == 1
    assert "Lost the scheduler" in command.output().splitlines()[-1]
    assert "Traceback" not in command.output()
    assert b"\r" not in command.log.read_bytes()


def test_a_scheduler_file_that_never_comes_is_an_error(iris, tmp_path):
    with pytest.raises(ClusterError, match=r"no scheduler's address in .*gone\.json"):
        sweep_ensembles(iris, ["nb"], client=tmp_path / "gone.json", wait=0.2)


@pytest.mark.slow
def test_an_adaptive_cluster_starts_grows_and_shrinks(iris, tmp_path):
    gate = tmp_path / "gate"
    minute_of_members = {"sleepers": BaggingEnsembleClassifier(Sleeper(1, str(gate)), 30)}
    with local_cluster(0) as cluster, ThreadPoolExecutor(1) as background:
        cluster.adapt(minimum=0, maximum=4, interval="200ms")
        running = background.submit(
            sweep_ensembles, iris, minute_of_members, cv=2, client=cluster, wait=PATIENCE
        )
        wait_until(lambda: len(cluster.scheduler.workers) == 4 or running.done(), "four workers")
        assert not running.done(), running.result()
        gate.touch()
        assert (running.result(PATIENCE).status == "done").all()
        wait_until(lambda: not cluster.scheduler.workers and not cluster.scheduler.tasks, "it to shrink")


@pytest.mark.slow
def test_an_eager_adaptive_cluster_reads_the_table_on_its_workers(tmp_path):
    """It retires a worker whenever it looks idle, also between the read and the tasks that need it."""
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    with local_cluster(0) as cluster, ThreadPoolExecutor(1) as background:
        cluster.adapt(minimum=0, maximum=1, interval="20ms", wait_count=1)
        options = {"cv": 2, "client": cluster, "read_on": "workers", "wait": PATIENCE}
        running = background.submit(sweep_ensembles, [tmp_path / "iris.csv"], ["nb"], **options)
        try:
            assert (running.result(PATIENCE).status == "done").all()
        finally:
            cluster.close()
