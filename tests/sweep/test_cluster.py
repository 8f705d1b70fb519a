"""Behaviour on a healthy cluster of real processes."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import main_thread

import joblib
import numpy as np
import pytest
from distributed import get_task_stream
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info

from dgse import BaggingEnsembleClassifier, SubclassEnsembleClassifier
from dgse.engine.cluster import DaskBackend
from dgse.sweep import SweepInterrupted, load_results, sweep_ensembles
from tests.clusters import PATIENCE, wait_until
from tests.spies import LoggedTransformer, Spy, records


def tasks_on(cluster):
    return cluster.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))


def thread_limits():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_each_column_of_each_fold_is_a_task_and_both_workers_get_some(iris, cluster):
    with get_task_stream(cluster) as stream:
        sweep_ensembles(iris, ["subclass_equidistant"], cv=3, client=cluster.scheduler.address, batch=1)
    workers = Counter(task["worker"] for task in stream.data if task["key"].startswith("dgse_train_batch"))
    assert workers.total() == 3 * 4
    assert len(workers) == 2


@pytest.mark.parametrize(("n_folds", "n_whole"), [(2, 0), (5, 1)])
def test_the_first_of_many_folds_goes_whole_and_scores_the_same(iris, cluster, n_folds, n_whole):
    # So few folds are all under way before any timing is in.
    with get_task_stream(cluster) as stream:
        grid = sweep_ensembles(iris, ["subclass_equidistant"], cv=n_folds, client=cluster)
    tasks = Counter(task["key"].partition("-")[0] for task in stream.data)
    assert (tasks["dgse_run_cells"], tasks["dgse_begin_cell"]) == (n_whole, n_folds - n_whole)
    assert grid.log_loss.equals(sweep_ensembles(iris, ["subclass_equidistant"], cv=n_folds, batch=1).log_loss)


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.slow
def test_a_long_cell_is_split_before_any_is_timed_and_nothing_is_fitted_twice(
    iris, cluster, tmp_path, in_pipeline
):
    def run(learner, fronts_log, **options):
        method = BaggingEnsembleClassifier(learner, n_estimators=6)
        if in_pipeline:
            method = make_pipeline(LoggedTransformer(str(tmp_path / fronts_log)), method)
        return sweep_ensembles(iris, {"bag": method}, cv=5, **options).drop_vars("fit_seconds")

    grid = run(Spy(str(tmp_path / "members"), "dawdle"), "fronts", client=cluster)
    members_of_task = Counter(entry["task"] for entry in records(tmp_path / "members"))
    assert max(members_of_task.values()) <= 4
    assert members_of_task.total() == 5 * 6
    assert len(records(tmp_path / "fronts")) == (5 if in_pipeline else 0)
    assert grid.equals(run(GaussianNB(), "other", batch=1))


def test_short_members_are_packed(iris, cluster):
    with get_task_stream(cluster) as stream:
        sweep_ensembles(iris, {"bag": BaggingEnsembleClassifier(n_estimators=200)}, cv=3, client=cluster)
    assert len(stream.data) < 3 * 200 / 4


def test_tasks_use_one_thread_and_leave_the_limits_as_they_were(iris, client, tmp_path):
    def limits():
        return thread_limits() if client is None else client.run(thread_limits)

    before = limits()
    sweep_ensembles(iris, {"spy": Spy(str(tmp_path / "log"), "threads")}, cv=4, client=client)
    assert {count for entry in records(tmp_path / "log") for count in entry["threads"]} == {1}
    assert limits() == before


def test_the_current_client_is_used_and_left_open_and_clean(iris, cluster, tmp_path):
    class DefinedInANotebook(Spy):
        pass

    method = SubclassEnsembleClassifier(DefinedInANotebook(str(tmp_path / "log")))
    own_work = cluster.submit(abs, -1, key="own-work")
    with cluster.as_current():
        grid = sweep_ensembles(iris, {"local": method}, cv=2)
    assert (grid.status == "done").all()
    workers = cluster.run(os.getpid).values()
    assert {entry["pid"] for entry in records(tmp_path / "log")} <= set(workers)
    wait_until(lambda: tasks_on(cluster) == ["own-work"], "the sweep's tasks to be forgotten")
    assert own_work.result() == 1


def test_two_sweeps_share_a_cluster(iris, wine, cluster):
    def run(data, client):
        grid = sweep_ensembles({"same name": data}, ["bagging", "ovo"], cv=3, client=client, progress=False)
        return grid.drop_vars("fit_seconds")

    datasets = [iris["iris"], wine["wine"]]
    with ThreadPoolExecutor(2) as both:
        together = list(both.map(run, datasets, [cluster, cluster]))
    assert all(grid.identical(run(data, None)) for grid, data in zip(together, datasets, strict=True))


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_cancels_the_sweep_and_keeps_what_is_done(iris, wine, client, tmp_path):
    log, gate, out = str(tmp_path / "log"), tmp_path / "gate", tmp_path / "out"

    def interrupt():
        wait_until(lambda: any(entry["width"] == 13 for entry in records(log)), "wine to start")
        signal.pthread_kill(main_thread().ident, signal.SIGINT)

    methods = {"gated": Spy(log, "wait", on_width=13, until=str(gate))}
    sweep_ensembles(iris, methods, cv=2, out=out, client=client)
    try:
        with ThreadPoolExecutor(1) as background:
            background.submit(interrupt)
            with pytest.raises(SweepInterrupted, match="resume") as raised:
                sweep_ensembles(iris | wine, methods, cv=2, out=out, client=client)
        if client is not None:
            wait_until(lambda: not tasks_on(client), "the sweep's tasks to be cancelled")
    finally:
        gate.touch()
    assert raised.value.results.status.squeeze().values.tolist() == [["done"] * 2, ["pending"] * 2]
    assert load_results(out / "results.nc").identical(raised.value.results)


def test_stopping_spares_the_client_when_a_task_is_known_only_through_its_dependents(cluster, tmp_path):
    def wanted(dask_scheduler):
        return {key for key, task in dask_scheduler.tasks.items() if task.who_wants and "code" not in key}

    gate = tmp_path / "gate"
    backend = DaskBackend(cluster, wait=PATIENCE)
    data = backend.ship(gate)
    middle = backend.follow(lambda path: wait_until(path.exists, "the gate"), data)
    last = backend.follow(bool, middle)
    middle.release()
    try:
        wait_until(lambda: cluster.run_on_scheduler(wanted) == {data.key, last.key}, "the release")
        backend.close()
        wait_until(lambda: not tasks_on(cluster), "the tasks to be cancelled")
    finally:
        gate.touch()
    assert last.cancelled()
    assert cluster.submit(abs, -2).result(PATIENCE) == 2


def test_joblibs_dask_backend_trains_the_members(iris, cluster, tmp_path):
    method = SubclassEnsembleClassifier(Spy(str(tmp_path / "log")), n_jobs=2)
    with joblib.parallel_config(backend="dask", client=cluster):
        method.fit(*iris["iris"])
    workers = cluster.run(os.getpid).values()
    assert {entry["pid"] for entry in records(tmp_path / "log")} <= set(workers)
    here = SubclassEnsembleClassifier(GaussianNB()).fit(*iris["iris"])
    np.testing.assert_array_equal(method.predict_proba(iris["iris"][0]), here.predict_proba(iris["iris"][0]))
