"""k="auto", whole columns, stand-ins and clusters in a feature sweep."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgse import ColumnSelector, PAMSelector
from dgse.report import kept_features
from dgse.selection.named import SELECTOR_NAMES
from dgse.sweep import load_predictions, load_results, sweep_features

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="module")
def grid(folder):
    methods = ["pam_discriminant", "mrmr", "all"]
    return sweep_features({"cancer": (X, y)}, ["auto", 4], methods, cv=FOLDS, out=folder, progress=False)


def test_auto_equals_a_pipeline_that_finds_k_inside_each_fold(grid):
    cell = grid.sel(dataset="cancer", method_name="pam_discriminant", k="auto")
    expected = cross_val_score(make_pipeline(ColumnSelector(), GaussianNB()), X, y, cv=FOLDS)
    np.testing.assert_allclose(cell.accuracy, expected)
    counts = [ColumnSelector().fit(X.iloc[train], y[train]).k_ for train, _ in FOLDS.split(X, y)]
    assert cell.n_selected.values.tolist() == counts


def test_auto_survives_the_store_and_the_netcdf_file(grid, folder):
    assert grid.k.values.tolist() == [4, "auto"]
    assert load_results(folder / "results.nc").identical(grid)
    assert load_results(folder, merged=True).accuracy.equals(grid.accuracy)
    assert len(load_predictions(folder, "cancer", "mrmr", k="auto")) == len(y)


def test_clusters_are_those_of_the_first_fold(grid):
    train, _ = next(FOLDS.split(X, y))
    groups = PAMSelector(4, representative="discriminant").fit(X.iloc[train], y[train]).get_feature_groups()
    cell = grid.sel(dataset="cancer", method_name="pam_discriminant", k=4)
    assert (cell.feature_cluster >= 0).sum() == sum(map(len, groups.values()))
    for kept, group in groups.items():
        members = cell.feature_cluster.values == X.columns.get_loc(kept)
        assert X.columns[members].tolist() == group
        expected = X.iloc[train][group].corrwith(X[kept]).abs()
        np.testing.assert_allclose(cell.cluster_correlation[members], expected, atol=1e-3)
    assert (grid.feature_cluster.sel(method_name=["mrmr", "all"]) == -1).all()


def test_stand_ins_correlate_with_what_was_kept(grid):
    stand_ins = json.loads(grid.stand_ins.sel(dataset="cancer", method_name="mrmr", k=4).item())
    assert stand_ins
    for kept, others in stand_ins.items():
        assert list(others.values()) == pytest.approx(
            abs(X[list(others)].corrwith(X[kept])).tolist(), abs=0.04
        )


def test_every_selector_scores_at_chance_on_noise():
    rng = np.random.default_rng(0)
    noise = {"noise": (rng.normal(size=(120, 100)), rng.permutation(np.arange(120) % 2))}
    scores = sweep_features(noise, 10, SELECTOR_NAMES, cv=3, progress=False).accuracy.mean("fold")
    auto = sweep_features(noise, "auto", ["pam_discriminant", "mrmr"], cv=3, progress=False).accuracy
    # A selection that had seen the test rows would score about 70%.
    assert abs(scores - 0.5).max(skipna=False) < 0.12
    assert abs(auto.mean("fold") - 0.5).max(skipna=False) < 0.12


def test_auto_keeps_groups_apart_in_its_inner_folds():
    rng, groups = np.random.default_rng(0), np.repeat(range(80), 4)
    labels = groups % 2
    # Only the first column tells the class. The others identify the group, and so its class if it is split.
    table = np.c_[2.5 * labels + rng.normal(size=320), 3 * rng.normal(size=(80, 7))[groups]]
    options = {"classifier": KNeighborsClassifier(3), "cv": 2, "progress": False}
    grid = sweep_features({"grouped": (table, labels, groups)}, "auto", ["anova"], **options)
    assert (grid.n_selected == 1).all()


def test_a_text_column_is_one_feature(survey):
    grid = sweep_features([survey], [2, "auto"], ["pam_discriminant", "pam", "all"], cv=3, progress=False)
    assert (grid.status == "done").all()
    assert grid.feature_name.values.tolist() == [survey.X.columns.tolist()]
    assert grid.n_selected.sel(dataset="survey", k=2).values.tolist() == [[2] * 3, [2] * 3, [6] * 3]
    kept = kept_features(grid).loc["survey", "pam_discriminant", 2]
    assert kept["folds"].to_dict() == {"colour": 3, "size": 3}
    assert kept["stand_ins"].to_dict() == {"colour": "shade (1.00)", "size": ""}


def test_numbered_columns_have_one_name_each():
    grid = sweep_features({"numbered": (X.set_axis(range(30), axis=1), y)}, 2, ["pam"], cv=2, progress=False)
    assert grid.feature_name.values.tolist() == [list(map(str, range(30)))]


def test_a_selector_keeps_whole_columns_in_any_company(survey):
    alone, beside = (
        sweep_features([survey], 2, methods, cv=2, progress=False) for methods in (["pam"], ["pam", "mrmr"])
    )
    assert alone.feature_name.values.tolist() == [list(survey.X)]
    assert alone.accuracy.equals(beside.accuracy.sel(method_name=["pam"]))


@pytest.mark.parametrize(
    ("k", "methods", "message"),
    [
        ("best", None, "or 'auto', got 'best'"),
        ("auto", {"scaled": make_pipeline(StandardScaler(), PAMSelector())}, "scaled is a Pipeline"),
    ],
)
def test_bad_input_names_the_cause(k, methods, message):
    with pytest.raises(ValueError, match=message):
        sweep_features(["iris"], k, methods)
