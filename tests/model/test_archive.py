"""The model file: what it holds, whom it needs trust for, and what happens when it is damaged."""

import io
import json
import pickle
import stat
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from dgse import SubclassAutoClassifier, SubclassEnsembleClassifier
from dgse.data import Table
from dgse.ensembles import Member, ParallelEnsemble
from dgse.ensembles.named import METHOD_NAMES
from dgse.model import archive, fit_model, load_model

DRAW = np.random.default_rng(0)
KIND = np.arange(90) % 3
X = pd.DataFrame(
    {
        "kg": np.where(DRAW.random(90) < 0.1, np.nan, KIND + DRAW.normal(size=90)),
        "cm": np.exp(3 * DRAW.normal(size=90) + KIND),
        "fur": np.array(["red", "grey", "black", "white"])[KIND + DRAW.integers(2, size=90)],
        "born": pd.Timestamp("2020-01-01") + pd.to_timedelta(DRAW.integers(900, size=90), "D"),
    }
)
PETS = Table("pets", X, np.array(["cat", "dog", "fox"])[KIND])
SMALL = dict.fromkeys(["bagging", "rsm", "adaboost", "random_forest", "extra_trees"], "(n_estimators=3)")
SMALL["gradient_boosting"] = "(max_iter=3, min_samples_leaf=5)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model of each built-in method, and beside it its probabilities."""
    folder = tmp_path_factory.mktemp("models")
    for name in METHOD_NAMES:
        model = fit_model(PETS, name + SMALL.get(name, ""), k=3 if name == "nb" else None)
        model.save(folder / f"{name}.dgse")
        np.save(folder / f"{name}.npy", model.predict_proba(X))
    return folder


def members_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def write(path, members):
    with zipfile.ZipFile(path, "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return path


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize("name", METHOD_NAMES)
def test_a_built_in_method_is_stored_as_data(name, folder):
    assert {member.rpartition(".")[2] for member in members_of(folder / f"{name}.dgse")} <= {"json", "npy"}
    model, expected = load_model(folder / f"{name}.dgse"), np.load(folder / f"{name}.npy")
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    np.testing.assert_allclose(model.pipeline.predict_proba(PETS.X), expected, atol=1e-12)
    assert len(model.pipeline[:-1].get_feature_names_out()) == model.pipeline[-1].n_features_in_


PREDICT_WITH_EACH = """
import pathlib, sys
from dgse.cli.main import cli
for path in pathlib.Path().glob("*.dgse"):
    cli(f"predict {path} new.csv --out {path.stem}.csv --explain 1".split(), standalone_mode=False)
print({"sklearn", "scipy", "numba", "dask", "lightgbm"} & set(sys.modules))
"""


def test_the_command_predicts_the_same_without_the_libraries_that_train(folder):
    X[:2].to_csv(folder / "new.csv", index=False)
    assert (
        subprocess.check_output([sys.executable, "-c", PREDICT_WITH_EACH], cwd=folder, text=True) == "set()\n"
    )
    for name in METHOD_NAMES:
        written = pd.read_csv(folder / f"{name}.csv").filter(like="probability_")
        np.testing.assert_allclose(written, np.load(folder / f"{name}.npy")[:2], atol=1e-5)


@pytest.mark.parametrize("labels", [[True, False], [3, -1], [2.0, 1.0], ["01", "é"]])
def test_labels_keep_their_type(labels, tmp_path):
    model = fit_model(Table("two", X, np.array(labels * 45)), "nb")
    model.save(tmp_path / "m")
    found = load_model(tmp_path / "m").predict(X)
    assert (found.dtype, found.tolist()) == (model.classes.dtype, model.predict(X).tolist())


class Contrary(GaussianNB):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


class Plain(GaussianNB):
    pass


class Pairs(ParallelEnsemble):
    def member(self, plan, index, training):
        return Member(column=np.roll([1, 2, 0], index))


def summed(code, support, weights):
    return support.sum(axis=2)


@pytest.mark.parametrize(
    ("method", "named"),
    [
        (Contrary(), "Contrary"),
        (Pairs(n_estimators=3), "Pairs"),
        (SubclassEnsembleClassifier(decoding=summed), "summed"),
        (SubclassAutoClassifier(experts={"mine": Plain()}), "Plain"),
    ],
)
def test_the_users_own_code_needs_trust(method, named, tmp_path):
    model = fit_model(PETS, method)
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match=f"{named}.*--trust"):
        load_model(tmp_path / "m")
    np.testing.assert_array_equal(
        load_model(tmp_path / "m", trust=True).predict_proba(X), model.predict_proba(X)
    )


def test_a_class_that_is_pickled_with_its_code_is_named(tmp_path):
    class Local(GaussianNB):
        pass

    fit_model(PETS, Local()).save(tmp_path / "m")
    with pytest.raises(ValueError, match=r"\('__main__.Local'"):
        load_model(tmp_path / "m")


def test_a_scikit_learn_classifier_that_has_a_part_needs_no_trust(tmp_path):
    fit_model(Table("kg", X[["kg"]].fillna(0), PETS.y), LogisticRegression()).save(tmp_path / "m")
    assert load_model(tmp_path / "m").features == ["kg"]


def test_a_missing_class_names_the_versions_used(tmp_path):
    fit_model(PETS, Contrary()).save(path := tmp_path / "m")
    write(path, members_of(path) | {"steps.pickle": b"cno_such_module\nLearner\n."})
    with pytest.raises(ValueError, match=r"no_such_module.*saved with dgse .*scikit-learn"):
        load_model(path, trust=True)


def test_saving_replaces_only_a_model_and_keeps_the_mode(folder, tmp_path):
    model, path = load_model(folder / "nb.dgse"), tmp_path / "notes"
    path.write_text("mine")
    path.chmod(0o640)
    with pytest.raises(FileExistsError, match="force"):
        model.save(path)
    assert path.read_text() == "mine"
    model.save(path, force=True)
    model.save(path)
    assert (load_model(path).method, stat.S_IMODE(path.stat().st_mode)) == ("nb", 0o640)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    model = fit_model(PETS, Contrary())
    model.save(path := tmp_path / "m")
    before, model.pipeline[-1].note = path.read_bytes(), (i for i in ())
    with pytest.raises((TypeError, pickle.PicklingError)):
        model.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_newer_format_is_refused_unread(tmp_path):
    with pytest.raises(ValueError, match=r"format 4.*Upgrade dgse"):
        load_model(write(tmp_path / "m", {"model.json": '{"format": 4}'}))


def test_a_file_that_unpacks_to_too_much_is_refused(folder, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        load_model(folder / "ovo.dgse")


def assert_refused(path):
    with pytest.raises(ValueError, match="is damaged, or is not a dgse model file"):
        load_model(path)


@given(name=st.sampled_from(METHOD_NAMES), share=st.floats(0, 0.99))
def test_a_truncated_file_is_refused(folder, name, share):
    whole = (folder / f"{name}.dgse").read_bytes()
    (folder / "cut").write_bytes(whole[: int(share * len(whole))])
    assert_refused(folder / "cut")


def test_a_changed_byte_is_refused(folder):
    whole = bytearray((folder / "subclass_auto.dgse").read_bytes())
    whole[len(whole) // 2] ^= 1
    (folder / "changed").write_bytes(whole)
    assert_refused(folder / "changed")


RESHAPINGS = {
    "shorter": lambda array: npy(array[:-1]),
    "longer": lambda array: npy(np.r_[array, array[:1]]),
    "a column": lambda array: npy(array[:, None]),
    "another type": lambda array: npy(array.astype(np.float16)),
    "objects": lambda array: npy(array.astype(object)),
    "cut short": lambda array: npy(array)[:-1],
    "empty": lambda array: b"",
}


@given(name=st.sampled_from(METHOD_NAMES), how=st.sampled_from(list(RESHAPINGS)), data=st.data())
def test_an_array_of_another_shape_is_refused(folder, name, how, data):
    members = members_of(folder / f"{name}.dgse")
    chosen = data.draw(st.sampled_from([member for member in members if member.endswith(".npy")]))
    members[chosen] = RESHAPINGS[how](np.load(io.BytesIO(members[chosen])))
    assert_refused(write(folder / "reshaped", members))


INDEXED = ["subclass_auto", "subclass_plus", "random_forest", "gradient_boosting", "rsm", "nb", "knn", "svm"]


@settings(max_examples=100)
@given(name=st.sampled_from(INDEXED), index=st.sampled_from([-(2**30), 2**30]), data=st.data())
def test_an_index_out_of_range_is_refused(folder, name, index, data):
    members = members_of(folder / f"{name}.dgse")
    chosen = data.draw(st.sampled_from([member for member in members if member.startswith("int")]))
    array = np.load(io.BytesIO(members[chosen]))
    array[data.draw(st.integers(0, len(array) - 1))] = index
    assert_refused(write(folder / "misled", members | {chosen: npy(array)}))


def test_a_column_of_another_kind_than_its_encoder_is_refused(tmp_path):
    frame = pd.DataFrame({"fur": ["red", "grey"] * 6, "kg": np.arange(12.0) / 7, "y": ["a", "b", "c"] * 4})
    fit_model(frame, "nb", target="y").save(tmp_path / "m.dgse")
    members = members_of(tmp_path / "m.dgse")
    description = json.loads(members["model.json"])
    description["schema"]["categorical"] = []
    write(tmp_path / "m.dgse", members | {"model.json": json.dumps(description)})
    with pytest.raises(ValueError, match="takes 'fur' for another kind"):
        load_model(tmp_path / "m.dgse")


def places_in(value):
    for key, item in enumerate(value) if isinstance(value, list) else value.items():
        yield value, key
        if isinstance(item, list | dict):
            yield from places_in(item)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150)
@given(
    name=st.sampled_from(INDEXED),
    member=st.sampled_from(["model.json", "parts.json"]),
    value=st.sampled_from([None, "x", -1, 0, 2**40, 0.5, [], {}, {"float": "nan"}, "remove"]),
    data=st.data(),
)
def test_an_edit_to_the_json_is_refused_or_leaves_a_model_that_answers(folder, name, member, value, data):
    members = members_of(folder / f"{name}.dgse")
    places = list(places_in(content := json.loads(members[member])))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    if value == "remove":
        del holder[key]
    else:
        holder[key] = value
    try:
        model = load_model(write(folder / "edited", members | {member: json.dumps(content)}))
        probabilities = model.predict_proba(X[:3])
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert refusal is None or any(words in refusal for words in ("is damaged", "Upgrade dgse", "olumn"))
