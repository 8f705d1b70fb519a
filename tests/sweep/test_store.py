import errno
import gc
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from sklearn.metrics import fbeta_score
from sklearn.naive_bayes import GaussianNB

import dgse
from dgse import BaggingEnsembleClassifier, report
from dgse.support.fingerprints import fingerprint
from dgse.sweep import StoreError, load_predictions, load_results, sweep_ensembles
from dgse.sweep.store.database import open_for_writing
from tests.clusters import wait_until
from tests.spies import Spy, records

FORMAT_ONE = Path(__file__).parent / "format_1"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results of 100% #1?"


@pytest.fixture
def log(tmp_path):
    return str(tmp_path / "fits")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_what_is_missing_is_computed(iris, wine, out, log):
    one = {"one": Spy(log)}
    first = sweep_ensembles(iris, one, cv=3, out=out)
    assert sweep_ensembles(iris, one, cv=3, out=out).identical(first)
    assert len(records(log)) == 3
    sweep_ensembles(wine | iris, one, cv=3, out=out)
    assert len(records(log)) == 3 + 3
    last = sweep_ensembles(wine | iris, {"bag": BaggingEnsembleClassifier(Spy(log), 2)} | one, cv=3, out=out)
    assert len(records(log)) == 3 + 3 + 2 * 3 * 2
    assert load_results(out).identical(last)
    assert load_results(out / "results.nc").identical(last)


@pytest.mark.parametrize("change", ["value", "label", "seed", "parameter", "sizes"])
def test_changed_input_is_never_served_from_the_store(iris, out, log, change):
    X, y = iris["iris"]
    sweep_ensembles(iris, {"one": Spy(log)}, cv=2, out=out)
    X[77, 2] += 1e-9 * (change == "value")
    y[0] += change == "label"
    method = Spy(log, on_width=1 if change == "parameter" else None)
    options = {"random_state": int(change == "seed"), "sizes": [1] if change == "sizes" else None}
    sweep_ensembles(iris, {"one": method}, cv=2, out=out, **options)
    assert len(records(log)) == 4


NOTEBOOK = """
from scipy import stats
from sklearn.metrics import fbeta_score
from sklearn.naive_bayes import GaussianNB
import numpy as np
POWER = {power}
def bend(X): return np.abs(X) ** POWER
class Bent(GaussianNB):
    tags = {{"a", "b", "c"}}
    def fit(self, X, y): return super().fit(bend(X) + {shift}, y)
"""


def defined(**values):
    namespace = {"__name__": "a_notebook"}
    exec(NOTEBOOK.format(**values), namespace)
    return BaggingEnsembleClassifier(namespace["Bent"]())


def test_a_notebooks_learner_is_known_by_its_code_in_any_process(processes):
    original = fingerprint(defined(power=2, shift=0))
    assert original not in (fingerprint(defined(power=3, shift=0)), fingerprint(defined(power=2, shift=1)))
    script = f"from {__name__} import *; print(fingerprint(defined(power=2, shift=0)))"
    other = processes.python("-c", script, PYTHONHASHSEED="123")
    assert other.wait() == 0, other.output()
    assert other.output().strip() == original


def test_a_failing_learner_fails_its_own_cells_and_is_tried_again(iris, wine, client, out, tmp_path):
    mended = tmp_path / "mended"
    broken = BaggingEnsembleClassifier(Spy(trick="raise", on_width=4, until=str(mended)), 3)
    methods = {"broken": broken, "sound": GaussianNB()}
    with pytest.warns(UserWarning, match="2 of 8 cells failed"):
        grid = sweep_ensembles(iris | wine, methods, cv=2, client=client, out=out)
    expected = (grid.dataset == "iris") & (grid.method_name == "broken")
    assert (grid.accuracy.isnull() == expected).all()
    assert ((grid.status == "failed") == expected).all()
    assert "RuntimeError: this learner is broken (in member" in grid.error[0, 0, 0].item()
    assert load_results(out / "results.nc").identical(grid)
    mended.touch()
    assert (sweep_ensembles(iris | wine, methods, cv=2, client=client, out=out).status == "done").all()


def test_a_running_sweep_can_be_read_but_not_written(iris, wine, out, log, tmp_path):
    gate = tmp_path / "gate"
    methods = {"gated": Spy(log, "wait", on_width=13, until=str(gate))}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(sweep_ensembles, iris | wine, methods, cv=2, out=out)
        try:
            wait_until(lambda: records(log) and (load_results(out).status == "done").sum() == 2, "iris")
            assert (load_results(out).status.sel(dataset="wine") == "pending").all()
            with pytest.raises(StoreError, match="Another sweep is already writing"):
                sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=out)
        finally:
            gate.touch()
    assert running.result().identical(load_results(out))


def test_a_path_that_starts_like_a_network_share_opens(iris, out):
    grid = sweep_ensembles(iris, ["nb"], cv=2, out=out)
    assert load_results(f"/{out}").identical(grid)  # as a URI, its first part would be taken for a host


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda path: path.write_bytes(b"not a database" * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (lambda path: execute(path, "UPDATE cells SET summary = substr(summary, 1, 30)"), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 4"), "format version 4, from a newer dgse"),
        (lambda path: execute(path, "PRAGMA application_id = 7"), "not a dgse store"),
    ],
)
def test_a_store_that_cannot_be_read_is_left_alone(iris, out, harm, reason):
    grid = sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=out)
    harm(out / "store.sqlite")
    before = contents(out)
    for use in (
        lambda: load_results(out),
        lambda: sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=out),
    ):
        with pytest.raises(StoreError, match=reason):
            use()
    assert contents(out) == before
    assert load_results(out / "results.nc").identical(grid)


def test_a_newer_results_file_is_neither_read_nor_replaced(iris, out):
    out.mkdir()
    xr.Dataset(attrs={"kind": "ensembles", "format_version": 4}).to_netcdf(out / "results.nc")
    before = contents(out)
    for use in (lambda: load_results(out), lambda: sweep_ensembles(iris, ["single"], out=out)):
        with pytest.raises(StoreError, match="newer dgse"):
            use()
    assert contents(out) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("full_while", ["storing cells", "writing results.nc"])
def test_a_full_disk_destroys_nothing(iris, out, full_while):
    import resource

    sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=out)
    before, limits = (out / "results.nc").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    larger = {"cv": 10, "repeats": 5} if full_while == "storing cells" else {"cv": 2, "sizes": range(1, 2000)}
    resource.setrlimit(resource.RLIMIT_FSIZE, ((out / "store.sqlite").stat().st_size + 20_000, limits[1]))
    try:
        with pytest.raises(StoreError, match="disk is full") as raised:
            sweep_ensembles(iris, {"nb": GaussianNB()}, out=out, progress=False, **larger)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ("results.nc" in str(raised.value)) == (full_while == "writing results.nc")
    assert (out / "results.nc").read_bytes() == before
    assert (load_results(out).status == "done").any()
    assert (sweep_ensembles(iris, {"nb": GaussianNB()}, out=out, **larger).status == "done").all()
    # An error that is kept often ends up in a cycle. Collecting what its traceback holds must be silent.
    raised.value.cycle = raised.value
    del raised
    gc.collect()


NO_LOCKS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <stdlib.h>
int fcntl(int file, int command, void *argument) {
    if (command != F_SETLK && command != F_SETLKW && command != F_GETLK)
        return ((int (*)(int, int, void *)) dlsym(RTLD_NEXT, "fcntl"))(file, command, argument);
    errno = atoi(getenv("LOCK_ERRNO"));
    return -1;
}
int fcntl64(int file, int command, void *argument) { return fcntl(file, command, argument); }
"""
OPEN_BOTH_WAYS = """
import errno, os, pathlib, sys
from dgse.sweep.store.database import StoreError, open_for_reading, open_for_writing
for number in errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP:
    os.environ["LOCK_ERRNO"] = str(number)
    for opening in open_for_reading, open_for_writing:
        try:
            opening(pathlib.Path(sys.argv[1])).__enter__()
        except StoreError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="preloads a C library")
def test_a_file_system_without_locks_is_named_as_such(out, tmp_path):
    shutil.copytree(FORMAT_ONE / "ensembles", out)
    library = tmp_path / "no_locks.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=NO_LOCKS, text=True, check=True
    )
    command, environment = (
        [sys.executable, "-c", OPEN_BOTH_WAYS, out],
        os.environ | {"LD_PRELOAD": str(library)},
    )
    printed = subprocess.check_output(command, env=environment, text=True, timeout=60)
    assert printed.count("does not support locks") == 6


def test_a_disk_too_full_for_a_new_file_is_not_blamed_on_permissions(out, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    (out / "writer.lock").mkdir(parents=True)  # SQLite cannot open it, as when there is no room to make it
    with pytest.raises(StoreError, match="permissions"), open_for_writing(out):
        pass
    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(StoreError, match="disk is full"), open_for_writing(out):
        pass


def test_results_record_how_they_were_made_and_can_be_extended(iris, out):
    sweep_ensembles(iris, {"nb": GaussianNB(var_smoothing=0.5)}, cv=2, out=out)
    grid = load_results(out / "results.nc")
    assert json.loads(grid.attrs["specification"])["methods"] == {"nb": "GaussianNB(var_smoothing=0.5)"}
    assert json.loads(grid.attrs["versions"])["dgse"] == dgse.__version__
    xr.concat([grid, grid.assign_coords(dataset=["a longer name"])], "dataset").to_netcdf(out / "more.nc")
    assert load_results(out / "more.nc").dataset.values.tolist() == ["iris", "a longer name"]


def assert_holds_what_was_written(out, from_store, from_file):
    assert set(from_store) == set(from_file)
    written = set(xr.load_dataset(out / "results.nc"))
    xr.testing.assert_equal(from_store[list(written)], from_file[list(written)])
    xr.testing.assert_allclose(from_store.pooled_score, from_file.pooled_score)
    assert from_file.pooled_score.notnull().all()
    assert report.summary(from_store) == report.summary(from_file)


@pytest.mark.parametrize("kind", ["ensembles", "features"])
def test_format_one_opens_whole(kind, iris, out):
    """These folders were written by release 1.0. Never regenerate them: add a folder for a new format."""
    shutil.copytree(FORMAT_ONE / kind, out)
    from_store, from_file = load_results(out), load_results(out / "results.nc")
    assert_holds_what_was_written(out, from_store, from_file)
    assert (from_file.status == "done").all()
    method, k = ("subclass_distance", None) if kind == "ensembles" else ("pam", 2)
    predictions = load_predictions(out, "iris", method, k=k)
    right = predictions.predicted == np.array(["setosa", "versicolor", "virginica"])[predictions.row // 50]
    stored = from_file.accuracy.sel(method_name=method).squeeze()
    np.testing.assert_allclose(right.groupby(predictions.fold).mean(), stored)
    assert (sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=out).status == "done").all()


@pytest.mark.parametrize(("kind", "method", "k"), [("ensembles", "ovo", None), ("features", "pam", "auto")])
def test_format_two_opens_whole(kind, method, k, out):
    """These folders were written by release 1.1. Never regenerate them."""
    shutil.copytree(FORMAT_ONE.with_name("format_2") / kind, out)
    from_store, from_file = load_results(out), load_results(out / "results.nc")
    assert_holds_what_was_written(out, from_store, from_file)
    rows = load_predictions(out, "iris", method, k=k, probabilities=True)
    losses = -np.log([row[f"probability_{row['true']}"] for _, row in rows.iterrows()])
    stored = from_file.log_loss.sel(method_name=method, **({"k": k} if k else {})).squeeze()
    np.testing.assert_allclose([losses[rows.fold == fold].mean() for fold in (0, 1)], stored, atol=1e-3)
    assert load_results(out, merged=True).sizes["method_name"] == (3 if kind == "ensembles" else 2)


@pytest.mark.parametrize("file", ["", "results.nc"])
def test_a_single_split_of_format_two_is_still_compared_group_by_group(file):
    """Its 40 test rows are in 10 groups. Never regenerate it."""
    grid = load_results(FORMAT_ONE.with_name("format_2") / "split" / file)
    assert len(np.unique(grid.row_group)) == 10
    assert json.loads(grid.audit.item())[0].keys() == {"kind", "columns", "action", "message"}
    found = report.corrected_t_tests(grid).iloc[0]
    hits = (
        (grid.row_prediction == grid.row_truth)
        .squeeze()
        .astype(float)
        .groupby(grid.row_group.squeeze())
        .mean()
    )
    expected = stats.ttest_rel(*hits.transpose("method_name", ...).values).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("kind", "method", "k"), [("ensembles", "bagging", None), ("features", "anova", 2)])
def test_format_three_opens_whole(kind, method, k):
    """These folders have groups, and the scorer `f2`. Never regenerate them."""
    folder = FORMAT_ONE.with_name("format_3") / kind
    from_store, from_file = load_results(folder), load_results(folder / "results.nc")
    xr.testing.assert_allclose(from_store[list(xr.load_dataset(folder / "results.nc"))], from_file)
    rows = load_predictions(folder, "t", method, k=k, probabilities=True)
    stored = from_file.sel(method_name=method, **({"k": k} if k else {}))
    expected = fbeta_score(rows["true"], rows["predicted"], beta=2, average="macro")
    assert report.score_table(stored, metric="f2")["pooled"].item() == pytest.approx(expected)
    assert "paired bootstrap" in report.summary(from_file, metric="f2")
