"""What users write outside the package scores in a sweep as it does in scikit-learn."""

import json

import numpy as np
import pytest
from distributed import get_task_stream
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, get_scorer, make_scorer, zero_one_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from dgse import SubclassAutoClassifier, SubclassEnsembleClassifier
from dgse.learners import TanhMLPClassifier
from dgse.sweep import fit_on_cluster, sweep_ensembles
from tests import outsiders

FOLDS = StratifiedKFold(2, shuffle=True, random_state=0)
X, y = make_blobs(80, 5, centers=4, cluster_std=6, random_state=0)
BLOBS = {"blobs": (X, y)}
ENSEMBLES = {
    "parallel": outsiders.RandomSplits(GaussianNB(), 4, random_state=0),
    "sequential": outsiders.Arcing(GaussianNB(), 4, random_state=0),
    "own predict": outsiders.LastWord(GaussianNB(), 4, random_state=0),
    "functions": SubclassEnsembleClassifier(
        GaussianNB(), coding=outsiders.chained_pairs, decoding=outsiders.least_support, random_state=0
    ),
}
SCORING = {
    "auc": "roc_auc_ovr",
    "errors": make_scorer(zero_one_loss, greater_is_better=False),
    "likelihood": "neg_log_loss",
}


@pytest.fixture(scope="module")
def expected():
    scoring = SCORING | {"accuracy": "accuracy", "plain": outsiders.members_and_first_feature}
    return {
        (name, size): cross_validate(
            clone(ensemble).set_params(n_estimators=size), X, y, cv=FOLDS, scoring=scoring
        )
        for name, ensemble in ENSEMBLES.items()
        for size in range(3 if name == "functions" else 1, 6)
    }


@pytest.mark.parametrize("batch", [None, 1, 3])
@pytest.mark.parametrize(
    "more", [{}, {"plain": outsiders.members_and_first_feature}], ids=["votes", "members"]
)
def test_every_size_and_score_equals_cross_validation(expected, client, batch, more):
    options = {"sizes": range(1, 6), "cv": 2, "client": client, "batch": batch}
    grid = sweep_ensembles(BLOBS, ENSEMBLES, scoring=SCORING | more, **options).squeeze("dataset")
    for (name, size), scores in expected.items():
        for score in ["accuracy", *SCORING, *more]:
            ours = grid.sel(method_name=name)
            np.testing.assert_allclose(
                ours[f"{score}_by_size"].sel(ensemble_size=size), scores[f"test_{score}"]
            )
            if size == ours.n_members[0]:
                np.testing.assert_allclose(ours[score], scores[f"test_{score}"])
    first = clone(ENSEMBLES["parallel"]).fit(*(part[next(FOLDS.split(X, y))[0]] for part in (X, y)))
    np.testing.assert_array_equal(grid.code_matrix.sel(method_name="parallel"), first.code_matrix_)


def test_a_new_parallel_ensemble_gets_a_task_for_each_member(cluster):
    with get_task_stream(cluster) as stream:
        sweep_ensembles(BLOBS, {"m": ENSEMBLES["parallel"]}, cv=2, client=cluster, batch=1)
    assert sum(task["key"].startswith("dgse_train_batch") for task in stream.data) == 2 * 4


def test_an_ensemble_whose_members_depend_on_its_size_has_no_curve():
    method = outsiders.Disjoint(GaussianNB(), 3)
    grid = sweep_ensembles(BLOBS, {"m": method}, sizes=[1, 3, 4], cv=2).squeeze()
    np.testing.assert_array_equal(grid.accuracy, cross_val_score(method, X, y, cv=FOLDS))
    assert grid.accuracy_by_size.notnull().all("fold").values.tolist() == [False, True, False]

    class Undeclared(outsiders.Disjoint):
        nested = True

    with pytest.raises(ValueError, match="nested = False"):
        Undeclared(GaussianNB()).fit(X, y)


@pytest.mark.parametrize("batch", [None, 1])
def test_an_ensemble_in_stages_equals_cross_validation(client, batch):
    method = make_pipeline(StandardScaler(), SubclassAutoClassifier(random_state=0))
    grid = sweep_ensembles(BLOBS, {"m": method}, cv=2, client=client, batch=batch).squeeze()
    np.testing.assert_allclose(
        -grid.log_loss, cross_val_score(method, X, y, cv=FOLDS, scoring="neg_log_loss")
    )


@pytest.mark.parametrize("name", ENSEMBLES)
def test_a_fit_on_the_cluster_equals_a_fit_here(client, name):
    spread = fit_on_cluster(ENSEMBLES[name], X, y, client=client)
    np.testing.assert_array_equal(spread.predict_proba(X), clone(ENSEMBLES[name]).fit(X, y).predict_proba(X))


def test_perceptrons_of_one_sweep_each_get_their_own_scaling():
    wild = np.where(X.max() == X, 1e6, X)
    methods = {
        s: SubclassEnsembleClassifier(TanhMLPClassifier(scaling=s), random_state=0)
        for s in ("minmax", "robust")
    }
    grid = sweep_ensembles({"wild": (wild, y)}, methods, cv=2, audit=False).squeeze()
    for name, method in methods.items():
        np.testing.assert_array_equal(
            grid.accuracy.sel(method_name=name), cross_val_score(method, wild, y, cv=FOLDS)
        )


def test_a_score_knows_its_direction_and_whether_it_is_a_share():
    scoring = SCORING | {
        "f1": make_scorer(f1_score, average="weighted"),
        "hits": make_scorer(accuracy_score, normalize=False),
    }
    grid = sweep_ensembles(BLOBS, ["nb"], scoring=scoring, metric="recall_macro", cv=2)
    assert {name for name in [*scoring, "recall_macro"] if grid[name].percent} == {"f1", "recall_macro"}
    assert all(grid[name].greater_is_better for name in scoring)
    assert not grid.log_loss.greater_is_better


def test_a_scorer_that_fails_is_nan_with_its_reason_and_spares_the_rest():
    with pytest.warns(UserWarning, match="roc_auc_ovr is NaN where its scorer failed.*predict_proba"):
        grid = sweep_ensembles(BLOBS, ["svm", "nb"], scoring="roc_auc_ovr", cv=2).squeeze()
    assert grid.roc_auc_ovr.notnull().all("fold").values.tolist() == [False, True]
    assert grid.accuracy.notnull().all()


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    def oracle(model, X, y):
        confidence, right = model.predict_proba(X).max(axis=1), model.predict(X) == y
        bins = np.minimum(confidence * 10, 9).astype(int)
        return sum(
            np.mean(bins == b) * abs(confidence[bins == b].mean() - right[bins == b].mean())
            for b in set(bins)
        )

    grid = sweep_ensembles(BLOBS, ["nb"], cv=2).squeeze()
    np.testing.assert_allclose(
        grid.calibration_error, cross_val_score(GaussianNB(), X, y, cv=FOLDS, scoring=oracle)
    )
    assert grid.calibration.sel(calibration_field="rows").sum() == len(y)


@pytest.mark.parametrize(
    ("scoring", "reason"),
    [
        ("f1_weigted", "Did you mean f1_weighted"),
        ({"status": "accuracy"}, "already uses"),
        ({"accuracy": "f1_macro"}, "already uses"),
        ({"a/b": "accuracy"}, "no '/'"),
        ({"raw": f1_score}, "make_scorer"),
        ([get_scorer("accuracy")], "dict of name to scorer"),
    ],
)
def test_a_bad_score_is_refused(scoring, reason):
    with pytest.raises(ValueError, match=reason):
        sweep_ensembles(BLOBS, ["nb"], scoring=scoring)


def test_a_named_method_is_tuned_inside_each_fold_by_the_sweeps_metric():
    text = "tuned=logistic(C=tune(0.0001, 1), fit_intercept=False)"
    grid = sweep_ensembles(BLOBS, [text], metric="log_loss", cv=2).sel(dataset="blobs", method_name="tuned")
    learner = make_pipeline(StandardScaler(), LogisticRegression(fit_intercept=False))
    inner = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(learner, {"logisticregression__C": [0.0001, 1]}, cv=inner, scoring="neg_log_loss")
    run = cross_validate(search, X, y, cv=FOLDS, scoring="neg_log_loss", return_estimator=True)
    np.testing.assert_allclose(-grid.log_loss, run["test_score"])
    assert list(map(json.loads, grid.chosen_params.values)) == [
        model.best_params_ for model in run["estimator"]
    ]


@pytest.mark.parametrize("weights", ["balanced", {0: 5.0}])
def test_class_weight_reaches_every_method_that_takes_it_and_names_the_rest(weights):
    lopsided = np.minimum(y, 1)
    methods = {
        "svm": make_pipeline(StandardScaler(), SVC(class_weight=weights)),
        "mlp": TanhMLPClassifier(class_weight=weights, random_state=0),
        "ovo": SubclassEnsembleClassifier(coding="ovo", class_weight=weights, random_state=0),
    }
    with pytest.warns(UserWarning, match=r"not applied to knn \(it takes no weights\)"):
        grid = sweep_ensembles({"d": (X, lopsided)}, [*methods, "knn"], class_weight=weights, cv=2).squeeze()
    for name, method in methods.items():
        expected = cross_val_score(method, X, lopsided, cv=FOLDS, scoring="balanced_accuracy")
        np.testing.assert_allclose(grid.balanced_accuracy.sel(method_name=name), expected)


def test_a_learner_that_refuses_many_classes_serves_them_in_blocks():
    class Few(GaussianNB):
        def fit(self, X, y):
            assert len(set(y)) <= 10
            return super().fit(X, y)

    many = make_blobs(240, 6, centers=24, random_state=0)
    methods = {"blocks": SubclassEnsembleClassifier(Few(), block_sizes=(10,)), "alone": Few()}
    with pytest.warns(UserWarning, match="2 of 4 cells failed"):
        grid = sweep_ensembles({"many": many}, methods, cv=2)
    assert grid.accuracy.sel(method_name="blocks").mean(skipna=False) > 0.9


def test_a_very_long_code_is_announced_before_it_is_trained():
    many = make_blobs(280, 2, centers=70, random_state=0)
    with pytest.warns(UserWarning, match="2,415 members for 70 classes.*subclass_auto"):
        sweep_ensembles({"many": many}, ["ovo"], cv=2, dry_run=True)
