"""A pretrained encoder, from the option to a saved model's predictions."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dgse import SubclassAutoClassifier
from dgse.cli.main import cli
from dgse.data import partitions, sampling
from dgse.engine import embedding as tasks
from dgse.model import choose_model, evaluate_model, fit_model, load_model
from dgse.runtime import embedding
from dgse.runtime.embedding import TextEncoder
from dgse.sweep import sweep_ensembles
from tests.model.texts import requests

hub = pytest.importorskip("huggingface_hub")

NAME = "Xenova/all-MiniLM-L6-v2"
TRAINING = requests(60).drop(columns="word")
# None has a telling word of training.
NEW = pd.DataFrame(
    {
        "message": ["bill and reimbursement", "package delivery by post", "software hangs with an error"],
        "kind": ["billing", "shipping", "fault"],
    }
)


@pytest.fixture(scope="module")
def encoder():
    return TextEncoder.open(NAME)


@pytest.fixture
def folder(encoder, tmp_path):
    """The same encoder, in the other layout."""
    (path := tmp_path / "encoder").mkdir()
    shutil.copy(hub.try_to_load_from_cache(NAME, "tokenizer.json"), path)
    (path / "model.onnx").symlink_to(Path(hub.try_to_load_from_cache(NAME, "onnx/model.onnx")).resolve())
    return path


@pytest.fixture(autouse=True)
def cache(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("DGSE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "embeddings"


@pytest.fixture
def embedded(monkeypatch):
    """Every text that goes through the network in this process."""
    texts, embed = [], embedding._Network.embed
    monkeypatch.setattr(
        embedding._Network, "embed", lambda self, some: texts.extend(some) or embed(self, some)
    )
    return texts


def test_similarities_are_those_that_sentence_transformers_gives(encoder):
    vectors = encoder.embed(
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    )
    expected = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    np.testing.assert_allclose(vectors @ vectors.T, expected, atol=1e-4)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = [*TRAINING["message"][:20], "word " * 5000, "half a pair \ud83d", "退款", " ", "word " * 600]
    together = encoder.embed(texts)
    np.testing.assert_array_equal(together, np.concatenate([encoder.embed([text]) for text in texts]))
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), [1] * 23 + [0, 1], atol=1e-6)


@pytest.mark.parametrize("method", ["logistic", "knn", "subclass_auto"])
def test_words_that_training_lacks_are_understood(method, tmp_path):
    fit_model(TRAINING, method, text_encoder=NAME).save(tmp_path / "m.dgse")
    assert load_model(tmp_path / "m.dgse").predict(NEW).tolist() == NEW["kind"].tolist()


def test_each_text_is_embedded_once_and_never_again(embedded, cache):
    frame = TRAINING.assign(title=TRAINING["message"].to_numpy()[::-1]).iloc[:, [0, 2, 1]]
    frame.loc[:5, "title"] = None
    choose_model(frame, methods=["logistic", "nb"], folds=2, text_encoder=NAME, progress=False)
    assert sorted(embedded) == sorted(set(frame["message"]))
    embedded.clear()
    more = pd.concat([TRAINING, NEW[:1]], ignore_index=True)
    grid = sweep_ensembles([more], ["logistic"], cv=2, text_encoder=NAME, progress=False)
    assert NAME in json.loads(grid.attrs["specification"])["text_encoder"]
    assert embedded == [NEW["message"][0]]
    (path,) = cache.iterdir()
    assert path.stat().st_mode & 0o077 == cache.stat().st_mode & 0o077 == 0
    assert b"refund" not in path.read_bytes()


def test_a_large_tables_texts_are_embedded_once_too(embedded, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_ROWS", 100)
    monkeypatch.setattr(partitions, "LARGE_CELLS", 100)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 90)
    frame = requests(200).drop(columns="word").drop_duplicates("message")
    (tmp_path / "parts").mkdir()
    for part in range(2):
        frame[part::2].to_parquet(tmp_path / "parts" / f"{part}.parquet", index=False)
    for _ in range(2):
        method = SubclassAutoClassifier(["regions", "embeddings"])
        fit_model(tmp_path / "parts", method, text_encoder=NAME, workers=0)
        assert sorted(embedded) == sorted(frame["message"])


def test_stored_cells_are_not_served_for_another_encoder(tmp_path):
    def loss(**options):
        grid = sweep_ensembles(
            [TRAINING],
            ["logistic"],
            cv=2,
            scoring="neg_log_loss",
            out=tmp_path / "out",
            progress=False,
            **options,
        )
        return float(grid["neg_log_loss"].mean())

    plain = loss()
    with pytest.warns(UserWarning, match="held an earlier sweep"):
        assert loss(text_encoder=NAME) != plain


def test_a_damaged_cache_costs_only_time(cache):
    expected = fit_model(TRAINING, "logistic", text_encoder=NAME).predict_proba(NEW)
    next(cache.iterdir()).write_bytes(b"no database" * 100)
    with pytest.warns(UserWarning, match="cannot be kept in .*sqlite"):
        model = fit_model(TRAINING, "logistic", text_encoder=NAME)
    np.testing.assert_array_equal(model.predict_proba(NEW), expected)


def test_embedding_stops_at_a_time_limit_and_resumes(monkeypatch, capsys):
    monkeypatch.setattr(tasks, "CHARACTERS_A_TASK", 200)
    with pytest.raises(ValueError, match="the time limit does not leave"):
        fit_model(TRAINING, "logistic", text_encoder=NAME, time_limit=0.001)
    fit_model(TRAINING, "logistic", text_encoder=NAME, progress=True)
    assert "were in the cache" in capsys.readouterr().err


def test_a_model_says_when_its_folder_is_gone_or_changed(encoder, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRAINING.to_csv("t.csv", index=False)
    NEW.to_csv("new.csv", index=False)

    def run(command):
        return CliRunner().invoke(cli, command.split())

    assert (
        run("fit t.csv --method logistic --text message --text-encoder encoder --model m.dgse").exit_code == 0
    )
    with zipfile.ZipFile("m.dgse") as archive:
        recorded = json.loads(archive.read("model.json"))["text_encoder"]
    assert (recorded["name"], recorded["sha256"]) == (str(folder.resolve()), encoder.sha256)
    folder.rename("moved")
    with pytest.raises(ValueError, match=r"needs the text encoder .*encoder \(hash .* not on this machine"):
        load_model("m.dgse").predict(NEW)
    assert run("predict m.dgse new.csv --text-encoder moved --out out.csv").exit_code == 0
    assert pd.read_csv("out.csv").iloc[:, 0].tolist() == NEW["kind"].tolist()
    assert evaluate_model("m.dgse", NEW, against="m.dgse", text_encoder=NAME).scores["score"]["accuracy"] == 1
    Path("moved").rename(folder)
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    with pytest.raises(ValueError, match="differs from the one that the model was trained with"):
        load_model("m.dgse").predict(NEW)
    with pytest.raises(ValueError, match="differs"):
        load_model("m.dgse", text_encoder=folder)


def test_a_model_downloads_only_when_asked(encoder, tmp_path, monkeypatch):
    fit_model(TRAINING, "logistic", text_encoder=NAME).save(tmp_path / "m.dgse")
    store, asked = hub.constants.HF_HUB_CACHE, []

    def download(name, revision, **options):
        asked.append((name, revision))
        monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", store)
        return Path(hub.try_to_load_from_cache(name, "tokenizer.json")).parent

    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.raises(ValueError, match=f"not on this machine.*{NAME} to download it"):
        load_model(tmp_path / "m.dgse").predict(NEW)
    assert not asked
    assert load_model(tmp_path / "m.dgse", text_encoder=NAME).predict(NEW).tolist() == NEW["kind"].tolist()
    assert asked == [(NAME, encoder.revision)]


def test_what_cannot_work_is_refused(folder, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="no column of 'iris' is text"):
        fit_model("iris", "nb", text_encoder=NAME)
    fit_model("iris", "nb").save(tmp_path / "m.dgse")
    with pytest.raises(ValueError, match="trained without"):
        load_model(tmp_path / "m.dgse", text_encoder=NAME)
    (folder / "model.onnx").unlink()
    (folder / "model.onnx").write_text("no network")
    refusals = {"./absent": "neither a folder nor", tmp_path: "needs tokenizer.json", folder: "cannot be run"}
    for name, message in refusals.items():
        with pytest.raises(ValueError, match=message):
            fit_model(TRAINING, "nb", text_encoder=name)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"needs onnxruntime.*dgse\[text\]"):
        fit_model(TRAINING, "nb", text_encoder=NAME)
