"""A results folder keeps every sweep that it has held, and its grids join."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from dgse import report
from dgse.data import Table
from dgse.sweep import StoreError, load_predictions, load_results, sweep_ensembles, sweep_features
from dgse.sweep.store.layout import RESERVED_NAMES
from dgse.sweep.store.rows import pack_probabilities, unpack_probabilities
from tests.spies import Spy, records

pytestmark = pytest.mark.filterwarnings("ignore:.*earlier sweep")
FORMAT_ONE = Path(__file__).parent / "format_1"


def assert_holds(merged, grid, score="accuracy", **renamed):
    names = {
        axis: [renamed.get(name, name) for name in grid[axis].values] for axis in ("dataset", "method_name")
    }
    np.testing.assert_array_equal(merged[score].sel(names).sel(fold=grid.fold), grid[score])


def test_every_sweep_is_in_the_merged_grid(iris, wine, tmp_path):
    first = sweep_ensembles(iris, ["nb", "ovo"], scoring=["f1_weighted"], cv=2, out=tmp_path)
    with pytest.warns(UserWarning, match="earlier sweep, of 'nb', 'ovo' on 'iris'.*--merged"):
        second = sweep_ensembles(iris | wine, ["tree"], cv=2, out=tmp_path)
    merged = load_results(tmp_path, merged=True)
    assert load_results(tmp_path).identical(second)
    assert_holds(merged, first)
    assert_holds(merged, first, "f1_weighted")
    assert_holds(merged, second)
    assert (merged.status.sel(dataset="wine", method_name="nb") == "skipped").all()
    assert len(load_predictions(tmp_path, "iris", "ovo")) == 150
    assert all(name in report.summary(merged) for name in ("nb", "ovo", "tree"))


def test_one_name_for_two_things_becomes_two_names(iris, tmp_path):
    other_parameters = sweep_ensembles(iris, {"nb": GaussianNB(var_smoothing=9)}, cv=2, out=tmp_path)
    other_folds = sweep_ensembles(iris, {"nb": GaussianNB()}, cv=3, out=tmp_path)
    latest = sweep_ensembles(iris, {"nb": GaussianNB()}, cv=2, out=tmp_path)
    merged = load_results(tmp_path, merged=True)
    assert_holds(merged, latest)
    assert_holds(merged, other_folds, iris="iris (sweep 2)")
    assert_holds(merged, other_parameters, nb="nb (sweep 1)")


def test_curves_at_other_sizes_and_other_ks_are_joined(wine, tmp_path):
    curves = [sweep_ensembles(wine, ["bagging"], sizes=[size], cv=2, out=tmp_path / "a") for size in (2, 3)]
    joined = xr.concat([grid.accuracy_by_size for grid in curves], "ensemble_size")
    assert load_results(tmp_path / "a", merged=True).accuracy_by_size.equals(joined)
    ks = [sweep_features(wine, k, ["anova"], cv=2, out=tmp_path / "b") for k in (2, 3)]
    assert load_results(tmp_path / "b", merged=True).selected.equals(xr.concat([g.selected for g in ks], "k"))
    sweep_ensembles(wine, ["nb"], cv=2, out=tmp_path / "b")
    mixed = load_results(tmp_path / "b", merged=True)
    np.testing.assert_array_equal(
        mixed.accuracy.sel(method_name="anova k=2").squeeze(), ks[0].accuracy.squeeze()
    )


def test_a_new_score_is_added_to_a_cell_and_fewer_scores_train_nothing(iris, tmp_path):
    def run(*scoring):
        return sweep_ensembles(iris, {"spy": Spy(str(tmp_path / "log"))}, scoring=scoring, cv=2, out=tmp_path)

    first = run("f1_micro")
    run("recall_macro")
    run()
    assert run("recall_macro", "f1_micro").f1_micro.equals(first.f1_micro)
    assert len(records(tmp_path / "log")) == 2 * 2


@pytest.mark.parametrize("kind", ["ensembles", "features"])
def test_a_store_of_format_one_is_only_read_until_a_sweep_migrates_it(kind, wine, tmp_path):
    out = shutil.copytree(FORMAT_ONE / kind, tmp_path / "out")
    before = load_results(out)
    assert (out / "store.sqlite").read_bytes() == (FORMAT_ONE / kind / "store.sqlite").read_bytes()
    with pytest.warns(UserWarning, match="results-1.nc|earlier sweep"):
        sweep_ensembles(wine, ["nb"], cv=2, out=out) if kind == "ensembles" else sweep_features(
            wine, 2, cv=2, out=out
        )
    with closing(sqlite3.connect(out / "store.sqlite")) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (3,)
    merged = load_results(out, merged=True)
    for name, variable in xr.load_dataset(FORMAT_ONE / kind / "results.nc").data_vars.items():
        ours = merged[name].sel({axis: before[axis] for axis in variable.dims if axis in before.coords})
        np.testing.assert_array_equal(ours, variable, err_msg=name)
    assert (out / "results-1.nc").read_bytes() == (FORMAT_ONE / kind / "results.nc").read_bytes()
    method, k = ("subclass_distance", None) if kind == "ensembles" else ("pam", 2)
    with pytest.raises(ValueError, match="without probabilities"):
        load_predictions(FORMAT_ONE / kind, "iris", method, k=k, probabilities=True)


def test_a_results_file_that_dgse_did_not_write_is_never_lost(iris, tmp_path):
    grid, file = sweep_ensembles(iris, ["nb"], cv=2, out=tmp_path), tmp_path / "results.nc"
    grid.assign(mine=1).to_netcdf(file)
    with pytest.warns(UserWarning, match="now results-1.nc"):
        sweep_ensembles(iris, ["nb"], cv=2, out=tmp_path)
    assert "mine" in load_results(tmp_path / "results-1.nc")
    file.write_text("notes")
    with pytest.raises(StoreError, match="left as it is"):
        sweep_ensembles(iris, ["nb"], cv=2, out=tmp_path)
    assert file.read_text() == "notes"


def test_stored_probabilities_are_those_of_cross_validation_in_the_declared_order(tmp_path):
    X, y = make_blobs(60, centers=3, cluster_std=4, random_state=0)
    labels = pd.Categorical.from_codes(y, ["low", "mid", "high"], ordered=True)
    grid = sweep_ensembles([Table("d", X, labels)], ["nb", "svm", "subclass_distance"], cv=3, out=tmp_path)
    stored = load_predictions(tmp_path, "d", "nb", probabilities=True).sort_values("row")
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba")
    assert grid.class_label.values.tolist() == [["low", "mid", "high"]]
    assert stored["true"].tolist() == list(labels)
    np.testing.assert_allclose(
        stored[[f"probability_{label}" for label in labels.categories]], expected, rtol=1e-3
    )
    assert load_predictions(tmp_path, "d", "svm", probabilities=True).probability_low.isna().all()
    by_number = sweep_ensembles([Table("d", X, y)], ["subclass_distance"], cv=3)
    assert set(grid.class_linkage[0, 2, 0, :2].values) == set(by_number.class_linkage[0, 0, 0, :2].values)


@given(st.sampled_from([2, 50, 100, 101, 400]), st.floats(0.001, 5), st.integers(0, 99))
def test_probabilities_are_kept_within_their_bound(n_classes, evenness, seed):
    generator = np.random.default_rng(seed)
    chances, truth = generator.dirichlet([evenness] * n_classes, 20), generator.integers(n_classes, size=20)
    blob = pack_probabilities(chances, np.arange(n_classes), truth)
    kept = unpack_probabilities(blob, n_classes)
    exact = np.c_[truth, np.argsort(-chances)[:, : n_classes if n_classes <= 100 else 10]]
    np.testing.assert_allclose(
        *(np.take_along_axis(p, exact, 1) for p in (kept, chances)), rtol=1e-3, atol=1e-15
    )
    assert len(blob) < 20 * 300 + 50


def test_grids_join_and_survive_xarrays_own_load_extend_and_save(iris, tmp_path):
    long_name = "a much longer name, with é"
    sweep_ensembles(iris, ["ovo"], cv=2, out=tmp_path)
    other = sweep_ensembles({long_name: make_blobs(50, centers=5, random_state=0)}, ["subclass_mi"], cv=3)
    parts = [xr.load_dataset(tmp_path / "results.nc"), other, load_results(FORMAT_ONE / "ensembles")]
    xr.concat(parts[:2], "dataset", join="outer", coords="different", compat="equals").to_netcdf(
        tmp_path / "j.nc"
    )
    joined = load_results(tmp_path / "j.nc")
    assert joined.dataset.values.tolist() == ["iris", long_name]
    assert_holds(joined, other)
    assert xr.concat([parts[0].code_matrix, parts[2].code_matrix], "method_name", join="outer").ndim == 4


def test_the_results_file_is_compressed(iris, tmp_path):
    large = sweep_ensembles(iris, ["nb"], sizes=range(1, 5000), out=tmp_path)
    assert (tmp_path / "results.nc").stat().st_size < large.nbytes / 5


def test_no_score_can_take_the_name_of_another_variable(wine):
    for grid in sweep_ensembles(wine, ["nb"], dry_run=True), sweep_features(wine, 2, ["pam"], cv=2):
        assert [name for name in [*grid.variables, *grid.dims] if not RESERVED_NAMES.fullmatch(name)] == []
