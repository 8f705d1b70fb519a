"""A sweep's numbers are those that scikit-learn's own cross-validation gives."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from dgse import AdaBoostM1Classifier, BaggingEnsembleClassifier, PAMSelector, SubclassEnsembleClassifier
from dgse.data import TableEncoder
from dgse.ensembles.named import make_method
from dgse.sweep import fit_on_cluster, load_predictions, sweep_ensembles
from dgse.sweep.work.scoring import Answers, FoldScorer
from tests.spies import LoggedTransformer, Spy, records

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SCORING = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro")} | {
    "log_loss": "neg_log_loss"
}
X, y = make_blobs(90, 5, centers=4, cluster_std=6, random_state=0)


@pytest.mark.parametrize(
    "method",
    ["bagging", "rsm", "adaboost", "subclass_equidistant", "subclass_distance", "subclass_mi", "ecoc"],
)
def test_every_size_equals_cross_validation_of_that_size(method, client):
    grid = sweep_ensembles({"blobs": (X, y)}, [method], sizes=range(1, 14), cv=3, client=client).squeeze()
    for size in [None, *range(1, 14)]:
        ours = [grid[f"{name}_by_size"].sel(ensemble_size=size) if size else grid[name] for name in SCORING]
        np.testing.assert_allclose(np.transpose(ours), cross_validated(method, size), rtol=1e-9)


@cache
def cross_validated(method, size):
    """By fold and score; NaN where the method cannot have that size."""
    estimator = make_method(method).set_params(random_state=0, **({"n_estimators": size} if size else {}))
    scores = np.full((3, len(SCORING)), np.nan)
    for fold, (train, test) in enumerate(FOLDS.split(X, y)):
        try:
            model = clone(estimator).fit(X[train], y[train])
        except ValueError as error:
            if "too few" not in str(error):
                raise
        else:
            truth, predicted = y[test], model.predict(X[test])
            scores[fold] = [
                metrics.accuracy_score(truth, predicted),
                metrics.balanced_accuracy_score(truth, predicted),
                metrics.f1_score(truth, predicted, average="macro"),
                metrics.log_loss(truth, model.predict_proba(X[test])),
            ]
    return scores


def test_packing_does_not_change_a_result(client):
    method = {"long": SubclassEnsembleClassifier(n_estimators=40)}
    packed, single = (
        sweep_ensembles({"blobs": (X, y)}, method, cv=2, client=client, batch=batch).drop_vars("fit_seconds")
        for batch in (None, 1)
    )
    assert packed.identical(single)
    assert packed.ensemble_size.values.tolist() == list(range(1, 41))
    assert packed.accuracy_by_size.notnull().all("fold").sum() == 40 - 5


def test_any_classifier_keeps_its_own_seed(client, tmp_path):
    methods = {
        "tree": DecisionTreeClassifier(max_features=1, random_state=7),
        "bag": BaggingEnsembleClassifier(DecisionTreeClassifier(), 4, random_state=7),
        "pipe": make_pipeline(
            PCA(2), make_pipeline(PAMSelector(k=1), SubclassEnsembleClassifier(random_state=7))
        ),
    }
    labels = np.array(["None", "01", "1", "é"])[y]
    grid = sweep_ensembles({"blobs": (X, labels)}, methods, cv=3, client=client, out=tmp_path)
    for name, estimator in methods.items():
        result, predicted = (
            grid.sel(dataset="blobs", method_name=name),
            cross_val_predict(estimator, X, labels, cv=FOLDS),
        )
        np.testing.assert_array_equal(result.accuracy, cross_val_score(estimator, X, labels, cv=FOLDS))
        np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(labels, predicted))
        assert (
            load_predictions(tmp_path, "blobs", name).sort_values("row").predicted.tolist()
            == predicted.tolist()
        )


def test_a_pipeline_transforms_once_per_fold(client, tmp_path):
    fronts, members = str(tmp_path / "fronts"), str(tmp_path / "members")
    method = make_pipeline(
        LoggedTransformer(fronts), PAMSelector(k=2), SubclassEnsembleClassifier(Spy(members))
    )
    sweep_ensembles({"blobs": (X, y)}, {"both papers": method}, cv=3, client=client, batch=1)
    assert [entry["rows"] for entry in records(fronts)] == [60] * 3
    assert [entry["width"] for entry in records(members)] == [2] * 3 * 11


def test_the_curve_keeps_its_last_value_after_boosting_stops():
    easy = make_blobs(60, centers=3, cluster_std=0.1, random_state=0)
    method = {"boost": AdaBoostM1Classifier(GaussianNB())}
    grid = sweep_ensembles({"easy": easy}, method, sizes=[1, 30], cv=2)
    assert (grid.n_members == 1).all()
    assert (grid.accuracy_by_size == 1).all()


@pytest.mark.parametrize(
    ("options", "splitter"),
    [
        ({"cv": 3, "repeats": 2}, RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)),
        ({"cv": KFold(4)}, KFold(4)),
        ({"cv": ShuffleSplit(2, train_size=0.5, test_size=0.2, random_state=1)}, None),
        ({"cv": list(FOLDS.split(X, y))}, None),
    ],
)
def test_any_splitter(options, splitter):
    grid = sweep_ensembles({"blobs": (X, y)}, {"nb": GaussianNB()}, **options)
    expected = cross_val_score(GaussianNB(), X, y, cv=splitter or options["cv"])
    np.testing.assert_array_equal(grid.accuracy.squeeze(), expected)
    assert grid["repeat"].values.tolist() == (
        [0, 0, 0, 1, 1, 1] if "repeats" in options else [0] * len(expected)
    )


def test_groups_stay_in_one_fold(tmp_path):
    groups = np.array([f"subject {row % 9}" for row in range(90)])
    sweep_ensembles({"blobs": (X, y, groups)}, {"nb": GaussianNB()}, cv=3, out=tmp_path)
    predictions = load_predictions(tmp_path, "blobs", "nb")
    assert (predictions.groupby(groups[predictions.row]).fold.nunique() == 1).all()
    assert sorted(predictions.row) == list(range(90))


def test_datasets_may_have_different_numbers_of_folds():
    datasets = {"two": (X, y, np.arange(90) % 2), "three": (X, y, np.arange(90) % 3)}
    grid = sweep_ensembles(datasets, {"nb": GaussianNB()}, cv=LeaveOneGroupOut())
    assert grid.status.squeeze().values.tolist() == [["done", "done", "skipped"], ["done"] * 3]


def test_a_class_missing_from_training_breaks_no_score():
    rare = np.where(np.arange(90) == 5, -1, y)
    with pytest.warns(UserWarning, match="'-1' has 1"):
        grid = sweep_ensembles({"rare": (X, rare)}, ["single", "bagging", "subclass_mi"], cv=3)
    assert all(np.isfinite(grid[name]).all() for name in SCORING)
    expected = [
        np.mean(make_method("bagging").set_params(random_state=0).fit(X[a], rare[a]).predict(X[b]) == rare[b])
        for a, b in StratifiedKFold(3, shuffle=True, random_state=0).split(X, rare)
    ]
    np.testing.assert_array_equal(grid.accuracy.sel(method_name="bagging").squeeze(), expected)


def test_text_and_gaps_are_handled_inside_each_fold_unless_the_method_does_it():
    frame = pd.DataFrame(
        {"x": np.where(np.arange(90) % 4, X[:, 0], np.nan), "kind": np.array(list("aabc"))[y]}
    )
    own = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), LogisticRegression())
    grid = sweep_ensembles({"mixed": (frame, y)}, {"bare": GaussianNB(), "own": own}, cv=3).squeeze()
    for name, estimator in {"bare": make_pipeline(TableEncoder(), GaussianNB()), "own": own}.items():
        np.testing.assert_array_equal(
            grid.accuracy.sel(method_name=name), cross_val_score(estimator, frame, y, cv=FOLDS)
        )


@pytest.mark.parametrize(
    "features", [sparse.csr_array(X), np.where(X > 9, np.nan, X)], ids=["sparse", "gaps"]
)
def test_input_that_the_learner_takes_is_passed_through(features):
    method = SubclassEnsembleClassifier(DecisionTreeClassifier(), random_state=0)
    grid = sweep_ensembles({"blobs": (features, y)}, {"trees": method}, cv=3)
    np.testing.assert_array_equal(grid.accuracy.squeeze(), cross_val_score(method, features, y, cv=FOLDS))


def test_fitting_on_a_cluster_equals_fitting_here(client, tmp_path):
    method = make_pipeline(PCA(3), SubclassEnsembleClassifier(random_state=0), memory=str(tmp_path))
    spread = fit_on_cluster(method, X, y, client=client)
    np.testing.assert_array_equal(spread.predict_proba(X), clone(method).fit(X, y).predict_proba(X))
    with pytest.raises(ValueError, match="this learner is broken"):
        fit_on_cluster(SubclassEnsembleClassifier(Spy(trick="raise")), X, y, client=client)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=20))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = np.transpose(pairs)
    expected = [
        metrics.accuracy_score(truth, predicted),
        metrics.balanced_accuracy_score(truth, predicted),
        metrics.f1_score(truth, predicted, average="macro"),
    ]
    scorer = FoldScorer(np.arange(5), truth, None, [], [])
    values = scorer.values([scorer.scores(Answers(predicted, None), {})])
    np.testing.assert_allclose([values[name][0] for name in list(SCORING)[:3]], expected)


@pytest.mark.parametrize(
    ("datasets", "options", "reason"),
    [
        ([], {}, "at least one dataset"),
        (["iris", "iris"], {}, "2 datasets are called 'iris'"),
        ([(X, y)], {}, "dict of name to"),
        ({"d": (X, y[:-1])}, {}, "90 rows"),
        ({"d": (X, y * 0)}, {}, "single class"),
        ({"d": (X, y)}, {"cv": 50}, "at most 23 folds"),
        ({"d": (X, y)}, {"cv": 1}, "at least 2 folds"),
        ({"d": (X, y, y)}, {"cv": 5}, "4 groups cannot fill 5 folds"),
        ({"d": (X, y, np.arange(90) % 9)}, {"cv": FOLDS}, "one group on both sides"),
        ({"d": (X, y % 2, y % 2)}, {"cv": GroupKFold(2)}, "train on a single class"),
        ({"d": (X, y)}, {"cv": [(range(50), range(40, 90))]}, "also trains on"),
        ({"d": (X, y)}, {"cv": KFold(), "repeats": 2}, "repeats needs"),
        ({"d": (X, y)}, {"sizes": [0]}, "at least 1"),
        ({"d": (X, y)}, {"sizes": range(1, 10**12)}, "100,000"),
        ({"d": (X, y)}, {"methods": ["baging"]}, "Unknown method 'baging'"),
        ({"d": (X, y)}, {"methods": {"m": PCA()}}, "classifier"),
        ({"d": (X, y)}, {"batch": 0}, "batch"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_bad_input_is_refused_before_any_fit(datasets, options, reason, tmp_path):
    with pytest.raises(ValueError, match=reason):
        sweep_ensembles(datasets, estimator=Spy(str(tmp_path / "log")), **options)
    assert not records(tmp_path / "log")
