import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from dgse import PAMSelector, SubclassEnsembleClassifier
from dgse.data import Table
from dgse.model import choose_model, fit_model, load_model

X, y = load_wine(return_X_y=True, as_frame=True)
WINE = Table("wine", X, y)


@pytest.fixture(scope="module")
def model():
    return fit_model(WINE, "subclass_equidistant")


def test_equals_the_plain_estimators():
    plain = make_pipeline(PAMSelector(k=5, random_state=3), SubclassEnsembleClassifier(random_state=3))
    model = fit_model(WINE, "subclass_equidistant", k=5, selector="pam", random_state=3)
    np.testing.assert_allclose(model.predict_proba(X), plain.fit(X, y).predict_proba(X), atol=1e-6)
    assert list(model.pipeline[:-1].get_feature_names_out()) == list(plain[0].get_feature_names_out())


def test_a_cluster_gives_the_same_model(model):
    with Client(
        processes=False,
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
    ) as client:
        remote = fit_model(WINE, model.method, client=client)
        assert sum(worker.state.executed_count for worker in client.cluster.workers.values()) > 0
    np.testing.assert_array_equal(remote.predict_proba(X), model.predict_proba(X))


def test_a_classifier_keeps_its_own_seed():
    forest = RandomForestClassifier(5, random_state=7)
    model = fit_model(WINE, forest)
    assert not hasattr(forest, "classes_")
    np.testing.assert_array_equal(model.predict_proba(X), forest.fit(X, y).predict_proba(X))


def test_svm_has_scores_that_agree_with_its_labels():
    model = fit_model(WINE, "svm")
    scores = model.predict_proba(X)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes[scores.argmax(axis=1)], model.predict(X))


def test_columns_are_matched_by_name(model):
    expected = model.predict_proba(X)
    for same in (X.iloc[:, ::-1].assign(extra="x"), X.rename(columns=str.upper), X.to_numpy()):
        np.testing.assert_array_equal(model.predict_proba(same), expected)
    with pytest.raises(ValueError, match="missing columns 'ash', 'hue'"):
        model.predict(X.drop(columns=["ash", "hue"]))
    with pytest.raises(ValueError, match="several columns are called 'ash'"):
        model.predict(pd.concat([X, X["ash"]], axis=1))
    with pytest.raises(ValueError, match=r"\(n_samples, 13\)"):
        model.predict(X.to_numpy()[:, 1:])


ROWS = X.to_dict("records")


@pytest.mark.parametrize(
    ("rows", "chosen"),
    [(ROWS[70], [70]), (X.iloc[70], [70]), (ROWS[::70], [0, 70, 140]), (X[:0], []), ([], [])],
    ids=["dict", "Series", "dicts", "empty frame", "empty list"],
)
def test_rows_in_any_form(model, rows, chosen):
    np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(X)[chosen], atol=1e-12)
    assert model.predict(rows).tolist() == y[chosen].tolist()
    assert len(model.explain(rows)) == len(chosen)


def test_threads_share_a_loaded_model(tmp_path):
    model = fit_model(WINE, "subclass_auto")
    model.save(tmp_path / "m")
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(load_model(tmp_path / "m").predict_proba, ROWS))
    np.testing.assert_allclose(np.concatenate(answers), model.predict_proba(X), atol=1e-6)


def test_it_can_be_sent_to_another_process(model):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_scikit_learn_scores_and_inspects_it():
    model, peer = fit_model(WINE, "nb"), GaussianNB().fit(X, y)
    for name in "accuracy", "neg_log_loss", "roc_auc_ovr":
        assert get_scorer(name)(model, X, y) == pytest.approx(get_scorer(name)(peer, X, y))
    ours, theirs = (permutation_importance(each, X, y, n_repeats=1, random_state=0) for each in (model, peer))
    np.testing.assert_allclose(ours.importances, theirs.importances)
    ours, theirs = (partial_dependence(each, X, ["hue"], grid_resolution=3) for each in (model, peer))
    np.testing.assert_allclose(ours.average, theirs.average)
    with pytest.raises(TypeError, match="clone"):
        cross_val_score(model, X, y)


def test_a_files_labels_are_scored_against_the_numbers_that_pandas_reads(tmp_path):
    X.assign(y=y * 5).to_csv(tmp_path / "wine.csv", index=False)
    model = fit_model(tmp_path / "wine.csv", "nb")
    assert model.score(X, y * 5) == model.score(X, y * 5.0) == GaussianNB().fit(X, y).score(X, y)


def test_drift_is_described_without_labels(model):
    assert model.drift(X.sample(frac=0.7, random_state=0)) == {}
    assert list(model.drift(X.assign(ash=X.ash * 1000))) == ["ash"]


def test_rows_may_come_from_a_generator_but_not_an_open_file(model):
    np.testing.assert_array_equal(model.predict(row for _, row in X.iterrows()), model.predict(X))
    with pytest.raises(TypeError, match="not an open file"):
        model.predict(io.StringIO(X.to_csv()))
    with pytest.raises(TypeError, match="'coverage'"):
        model.predict(X, coverage=0.9)


def test_costs_change_the_answer_and_are_kept(tmp_path):
    model, costs = fit_model(WINE, "logistic(C=0.01)"), np.array([[0, 1, 1], [1, 0, 1], [9, 9, 0]])
    expected = (model.predict_proba(X) @ costs).argmin(axis=1)
    assert (expected != model.predict(X)).any()
    np.testing.assert_array_equal(model.predict(X, costs={(2, 0): 9, (2, 1): 9}), expected)
    model.costs = costs.astype(float)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(load_model(tmp_path / "m").predict(X), expected)


def test_a_fitted_model_says_how_to_get_guarantees(model):
    for ask in lambda: model.predict(X, precision=0.9), lambda: model.predict_set(X):
        with pytest.raises(ValueError, match="dgse choose"):
            ask()


def test_a_chosen_model_abstains_and_lists_classes_as_asked(tmp_path):
    draw = np.random.default_rng(0)
    labels = draw.integers(3, size=4000)
    rows = pd.DataFrame(draw.normal(size=(4000, 3)) + 1.5 * np.eye(3)[labels], columns=list("abc"))
    choose_model(Table("blobs", rows[:2000], labels[:2000]), methods=["nb"]).model.save(tmp_path / "m")
    model, rows, labels = load_model(tmp_path / "m"), rows[2000:], labels[2000:]
    answers = model.predict(rows, precision=0.9)
    is_given = pd.notna(answers)
    assert 0.3 < is_given.mean() < 0.8
    assert np.mean(answers[is_given] == labels[is_given]) > 0.88
    sets = model.predict_set(rows, coverage=0.9)
    assert 0.88 < np.mean([label in found for label, found in zip(labels, sets, strict=True)]) < 0.93
    assert [found[0] for found in sets] == model.predict(rows).tolist()


def test_a_linear_models_reasons_are_its_terms():
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(draw.normal(size=(4000, 4)), columns=list("abcd"))
    labels = (rows @ [1, -2, 0.5, 1] + draw.logistic(size=4000) > 0).to_numpy()
    model = fit_model(Table("terms", rows, labels), LogisticRegression())
    row = pd.Series([2, -2, -1, 1], list("abcd"))
    slopes = pd.Series(model.pipeline[-1].coef_[0], row.index)
    (reasons,) = model.explain(row, top=4)
    assert list(reasons) == ["b", "a", "d"]
    # The typical values are rounded quantiles, so their mean is only near 0.
    for name, weight in reasons.items():
        assert weight / slopes[name] == pytest.approx(row[name], abs=0.3)


@pytest.mark.parametrize("method", ["subclass_auto", "random_forest(n_estimators=20)", "ovo"])
def test_each_row_is_explained_by_the_column_that_decided_it(method):
    draw = np.random.default_rng(0)
    days = pd.to_timedelta(draw.integers(700, size=400), "D")
    rows = pd.DataFrame(draw.normal(size=(400, 3)), columns=["kg", "noise", "more"])
    rows = rows.assign(
        fur=draw.choice(["red", "grey", "black", "white"], 400), born=pd.Timestamp(2020, 1, 1) + days
    )
    labels = np.select(
        [rows.fur == "red", rows.kg > 0.8, rows.born > "2021-07"], ["fox", "dog", "cub"], "cat"
    )
    model = fit_model(Table("pets", rows, labels), method)
    plain = {"kg": -0.2, "noise": 1.0, "more": -1.0, "fur": "grey", "born": "2020-06-01"}
    asked = [plain | {"fur": "red"}, plain | {"kg": 2.0}, plain | {"born": "2021-11-01"}]
    reasons = model.explain(asked, top=1)
    assert [list(found) for found in reasons] == [["fur"], ["kg"], ["born"]]
    assert model.explain(asked[1], top=1) == [pytest.approx(reasons[1])]


def test_a_pipeline_of_the_users_own_gets_the_raw_columns(tmp_path):
    rows = pd.DataFrame({"note": ["red fox ran", "old dog sat"] * 20, "n": 1.0})
    mine = make_pipeline(make_column_transformer((CountVectorizer(), "note")), MultinomialNB())
    fit_model(Table("notes", rows, np.array(["wild", "tame"] * 20), keep="note"), mine).save(tmp_path / "m")
    model, row = load_model(tmp_path / "m", trust=True), {"note": "a red kite", "n": 1}
    assert model.predict(row).tolist() == ["wild"]
    assert list(model.explain(row)[0]) == ["note"]
