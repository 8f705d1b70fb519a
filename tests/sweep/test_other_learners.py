"""Learners from other libraries, as methods, as members and in models."""

import json

import numpy as np
import pandas as pd
import pytest
import sklearn
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from dgse import BaggingEnsembleClassifier, SubclassEnsembleClassifier
from dgse.data import Table, TableEncoder, load_dataset
from dgse.model import fit_model, load_model
from dgse.sweep import sweep_ensembles
from dgse.sweep.work.folds import Fold

FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)
IRIS = load_dataset("iris")
CODES, GROUPS = np.arange(150) // 50, np.arange(150) % 6
BOOSTERS = {
    "xgboost": XGBClassifier(n_estimators=5, random_state=0, n_jobs=1),
    "lightgbm": LGBMClassifier(n_estimators=5, min_child_samples=5, random_state=0, verbose=-1, n_jobs=1),
    "catboost": CatBoostClassifier(
        iterations=5, verbose=False, random_state=0, allow_writing_files=False, thread_count=1
    ),
}


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_booster_is_a_method_a_member_and_a_model(library, client, tmp_path):
    booster, awkward = BOOSTERS[library], IRIS.X.add_suffix(' [cm], "raw" <1')
    methods = {
        "alone": booster,
        "code": SubclassEnsembleClassifier(booster),
        "bag": BaggingEnsembleClassifier(booster, 2),
    }
    grid = sweep_ensembles({"iris": (awkward, IRIS.y)}, methods, cv=2, client=client).squeeze()
    expected = cross_val_score(booster, IRIS.X.to_numpy(), CODES, cv=FOLDS, scoring="neg_log_loss")
    np.testing.assert_allclose(-grid.log_loss.sel(method_name="alone"), expected, rtol=1e-5)
    assert (grid.accuracy > 0.85).all()
    fit_model(Table("iris", awkward, IRIS.y), booster, client=client).save(tmp_path / "model")
    assert np.mean(load_model(tmp_path / "model", trust=True).predict(awkward) == IRIS.y) > 0.9


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_boosters_sweep_is_resumed(library, tmp_path):
    first, second = (
        sweep_ensembles([IRIS], {"m": clone(BOOSTERS[library])}, cv=2, out=tmp_path) for _ in "12"
    )
    assert first.identical(second)


def test_boosters_get_one_thread_and_write_no_files(tmp_path, monkeypatch):
    def threads(model, X, y):
        return model.get_params().get("n_jobs") or model.get_params()["thread_count"]

    monkeypatch.chdir(tmp_path)
    methods = {
        "x": XGBClassifier(n_estimators=2),
        "l": LGBMClassifier(n_estimators=2, n_jobs=-1),
        "c": CatBoostClassifier(2),
    }
    grid = sweep_ensembles({"iris": (IRIS.X.to_numpy(), CODES)}, methods, cv=2, scoring={"threads": threads})
    assert (grid.threads == 1).all()
    assert not list(tmp_path.iterdir())


def test_catboost_is_given_the_text_columns_that_it_names():
    frame = IRIS.X.iloc[:, :1].assign(shade=np.array(["pale", "dark", "pied"])[CODES])
    method = CatBoostClassifier(5, cat_features=["shade"], one_hot_max_size=3)
    assert (sweep_ensembles({"d": (frame, IRIS.y)}, {"m": method}, cv=2, audit=False).accuracy == 1).all()


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_an_inner_search(routing, client):
    search = GridSearchCV(LogisticRegression(), {"C": np.array([1e-4, 1])}, cv=GroupKFold(2))
    methods = {
        "alone": search,
        "piped": make_pipeline(SimpleImputer(), search),
        "member": SubclassEnsembleClassifier(search),
    }
    with sklearn.config_context(enable_metadata_routing=True):
        run = cross_validate(
            search, IRIS.X, IRIS.y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True
        )
    with sklearn.config_context(enable_metadata_routing=routing):
        grid = sweep_ensembles(
            {"d": (IRIS.X, IRIS.y, GROUPS)}, methods, cv=GroupKFold(2), client=client
        ).squeeze()
    assert (grid.status == "done").all()
    for name in "alone", "piped":
        np.testing.assert_array_equal(grid.accuracy.sel(method_name=name), run["test_score"])
        chosen = grid.chosen_params.sel(method_name=name).values
        assert list(map(json.loads, chosen)) == [model.best_params_ for model in run["estimator"]]
    assert (grid.chosen_params.sel(method_name="member") == "").all()


def test_scikit_learns_settings_reach_the_tasks_and_the_fingerprint(client, tmp_path):
    by_name = make_column_transformer(("passthrough", [IRIS.X.columns[-1]]))
    options = {
        "methods": {"m": make_pipeline(SimpleImputer(), by_name, GaussianNB())},
        "cv": 2,
        "client": client,
    }
    with sklearn.config_context(transform_output="pandas"):
        assert (sweep_ensembles([IRIS], **options, out=tmp_path).accuracy > 0.9).all()
    with pytest.warns(UserWarning, match="2 of 2 cells failed|earlier sweep"):
        assert sweep_ensembles([IRIS], **options, out=tmp_path).accuracy.isnull().all()


def test_a_learner_sees_the_names_of_encoded_columns():
    def knows_names(model, X, y):
        return any("shade" in name for name in model.feature_names_in_)

    table = Table("d", IRIS.X.assign(shade=["pale", "dark"] * 75), IRIS.y)
    assert sweep_ensembles([table], {"m": GaussianNB()}, cv=2, scoring={"names": knows_names})["names"].all()
    assert knows_names(fit_model(table, GaussianNB()).pipeline[-1], None, None)


def test_a_pipeline_that_reads_its_own_columns_gets_the_frame_as_it_was_given():
    frame = pd.DataFrame({"day": [f"2024-0{code + 1}-{row % 28 + 1:02}" for row, code in enumerate(CODES)]})
    month = FunctionTransformer(lambda X: X[["day"]].apply(lambda day: day.str[5:7].astype(float)))
    method = make_pipeline(month, LogisticRegression())
    assert (sweep_ensembles({"d": (frame, IRIS.y)}, {"m": method}, cv=2, audit=False).accuracy == 1).all()


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_encoder(routing):
    groups = np.arange(600) // 4
    frame, y = pd.DataFrame({"site": [f"s{group}x" for group in groups]}), groups % 2
    fold = Fold(frame, y, None, groups)
    with sklearn.config_context(enable_metadata_routing=routing):
        alone, piped = (
            fold.transformed(step).X_train for step in (TableEncoder(), make_pipeline(TableEncoder()))
        )
    for encoded in alone, piped:
        np.testing.assert_array_equal(encoded, TableEncoder().fit_transform(frame, y, groups=groups))
    assert not np.array_equal(alone, TableEncoder().fit_transform(frame, y))


def test_a_booster_is_quiet_in_a_fit_as_in_a_sweep(capfd):
    fit_model(IRIS, "lightgbm:LGBMClassifier(n_estimators=2, n_jobs=1)", workers=0)
    assert not capfd.readouterr().out
