import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from dgse import PAMSelector, SubclassEnsembleClassifier
from dgse.data import Table
from dgse.model import fit_model, load_model

X, y = load_wine(return_X_y=True, as_frame=True)
WINE = Table("wine", X, y)


@pytest.fixture(scope="module")
def model():
    return fit_model(WINE)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "wine.dgse")
    return tmp_path / "wine.dgse"


def rewrite(path, *, steps=None, **changes):
    with zipfile.ZipFile(path) as archive:
        description = json.loads(archive.read("model.json")) | changes
        steps = steps or archive.read("steps.pickle")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(description))
        archive.writestr("steps.pickle", steps)


def test_equals_the_plain_estimators():
    plain = make_pipeline(PAMSelector(k=5, random_state=3), SubclassEnsembleClassifier(random_state=3))
    model = fit_model(WINE, k=5, random_state=3)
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
        remote = fit_model(WINE, client=client)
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


def test_round_trip(model, saved):
    loaded = load_model(saved)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.classes.tolist() == [0, 1, 2]
    with zipfile.ZipFile(saved) as archive:
        description = json.loads(archive.read("model.json"))
    assert description["format"] == 2
    assert description["versions"]["numpy"] == np.__version__
    assert description["schema"]["features"] == list(X)


def test_failed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    broken = load_model(saved)
    broken.pipeline[-1].note = (i for i in ())
    with pytest.raises((TypeError, pickle.PicklingError)):
        broken.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_newer_format_is_refused_before_unpickling(saved):
    rewrite(saved, format=3, steps=b"not a pickle")
    with pytest.raises(ValueError, match=r"format 3.*Upgrade dgse"):
        load_model(saved)


def test_missing_class_names_the_versions_used(saved):
    rewrite(saved, steps=b"cno_such_module\nLearner\n.")
    with pytest.raises(ValueError, match=r"no_such_module.*saved with dgse .*scikit-learn"):
        load_model(saved)


def test_damaged_files(saved):
    whole = saved.read_bytes()
    middle = len(whole) // 2
    for content in (b"", whole[:middle], whole[:middle] + b"????" + whole[middle + 4 :], pickle.dumps([])):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="damaged, or is not a dgse model"):
            load_model(saved)
