"""Predicting and scoring by partition gives what the whole table in memory gives."""

import subprocess
import sys

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.data import Table
from dgse.model import evaluate_model, evaluating_partitions, fit_model, load_model, parts_folder
from dgse.model.drift import profile_of
from tests.data.test_large_tables import N_ROWS, low_limits, make_frame, write_parts  # noqa: F401

NEW = make_frame(id=[f"{row:05}" for row in range(N_ROWS)]).assign(a=lambda frame: frame["a"] + 0.01)
TRAIN = make_frame()[::5]


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.dgse"
    fit_model(Table.from_frame(TRAIN[TRAIN["kind"] != "elm"]), "nb").save(path)
    return path


@pytest.fixture
def model(model_file):
    return load_model(model_file)


@pytest.fixture
def predict(model_file):
    def run(data, out, *options):
        arguments = ["predict", model_file, data, "--out", out, "--workers", "0", *options]
        return CliRunner().invoke(cli, list(map(str, arguments)))

    return run


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
@pytest.mark.parametrize("out", ["parts", "one.parquet", "one.csv", "memory://predicted/parts"])
def test_predictions_come_in_the_inputs_order(predict, model, tmp_path, suffix, out):
    out = out if "://" in out else str(tmp_path / out)
    done = predict(write_parts(NEW, tmp_path / "t", 12, suffix), out, "--id", "id")
    assert "Predicted 3,000 rows" in done.output
    if out.endswith("parts"):
        paths = sorted(fsspec.open_files(f"{out}/*.parquet"), key=lambda file: file.path)
        found = pd.concat([pd.read_parquet(file.open()) for file in paths])
    else:
        found = pd.read_csv(out, dtype={"id": str}) if out.endswith("csv") else pd.read_parquet(out)
    assert (found["id"].tolist(), found["prediction"].tolist()) == (
        NEW["id"].tolist(),
        model.predict(NEW).tolist(),
    )
    np.testing.assert_allclose(found.iloc[:, 2:], model.predict_proba(NEW))


def test_a_folder_never_shows_stale_or_partial_parts(predict, tmp_path, monkeypatch):
    out = tmp_path / "out"
    predict(write_parts(NEW, tmp_path / "many", 12), out)
    predict(write_parts(NEW[:1500], tmp_path / "few", 1), out)
    assert len(pd.read_parquet(out)) == 1500
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    faulty = write_parts(
        NEW.astype({"a": str}).replace({"a": {str(NEW["a"][2990]): "lots"}}), tmp_path / "bad", 9
    )
    assert "row 2991, column 'a' holds 'lots'" in str((done := predict(faulty, out)).exception) + done.output
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    with monkeypatch.context() as patch:
        patch.setattr(type(fsspec.filesystem("file")), "mv", lambda *_: sys.exit(1))
        predict(tmp_path / "many", out)
    assert (out / parts_folder.UNFINISHED).exists()
    with pytest.raises(ValueError, match=r"(?i)parquet"):
        pd.read_parquet(out)
    predict(tmp_path / "many", out)
    assert len(pd.read_parquet(out)) == N_ROWS


def test_a_folder_of_other_files_and_the_input_are_left_alone(predict, tmp_path):
    data, other = write_parts(NEW, tmp_path / "t", 2), write_parts(NEW, tmp_path / "other", 2)
    for out, options, reason in [
        (other, [], "did not write"),
        (data, ["--force"], "apart"),
        (data / "in", [], "apart"),
    ]:
        assert reason in str((done := predict(data, out, *options)).exception) + done.output
    assert pd.read_parquet(other).equals(pd.read_parquet(data))


def test_a_column_is_judged_on_all_its_partitions(predict, tmp_path):
    shifted = NEW.assign(b=NEW["b"] + 1000 * (NEW.index < 700))
    assert predict(write_parts(shifted, tmp_path / "some", 6), tmp_path / "out").exit_code == 0
    done = predict(write_parts(NEW.assign(b=NEW["b"] + 1000), tmp_path / "all", 6), tmp_path / "refused")
    assert "in 3,000 of 3,000 rows" in str(done.exception) + done.output
    assert not (tmp_path / "refused").exists()


def test_blank_rows_at_the_end_get_no_predictions(model, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c,soil\n1,1,1,clay\n,,,\n0,0,0,sand\nNA,NA,NA,\n,,,\n\n,,,\n")
    assert [len(model.predict(tmp_path / "t.csv", batch_rows=n)) for n in (1, 2, 100)] == [4, 4, 4]


def test_a_dask_frame_is_predicted_lazily(model):
    frame = dd.from_pandas(NEW.set_axis(NEW.index + 7), npartitions=4)
    labels, chances = model.predict(frame), model.predict_proba(frame)
    assert (labels.npartitions, chances.columns.tolist()) == (4, ["ash", "oak"])
    assert labels.compute().to_dict() == dict(enumerate(model.predict(NEW), 7))
    np.testing.assert_allclose(chances.compute(), model.predict_proba(NEW))
    with pytest.raises(ValueError, match="missing column 'a'"):
        model.predict(frame.drop(columns="a"))


def test_a_small_prediction_imports_no_dask(model_file, tmp_path):
    NEW[:20].to_parquet(tmp_path / "t.parquet")
    arguments = ["predict", str(model_file), str(tmp_path / "t.parquet"), "--out", "-"]
    code = f"import sys, dgse.cli.main as m; m.cli({arguments}, standalone_mode=False); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"dask", "sklearn", "joblib"}.isdisjoint(modules)


@pytest.mark.filterwarnings("ignore:The model never learnt")
@pytest.mark.parametrize("kind", [".parquet", ".csv", "dask"])
def test_scores_are_of_all_unseen_rows_and_intervals_of_a_sample(model, tmp_path, monkeypatch, kind):
    rows = pd.concat([NEW, TRAIN[:100].assign(id="0")], ignore_index=True)
    data = (
        dd.from_pandas(rows, npartitions=3) if kind == "dask" else write_parts(rows, tmp_path / "t", 5, kind)
    )
    options = {"metric": "quadratic_kappa", "against": model}
    expected = evaluate_model(model, rows, **options)
    monkeypatch.setattr(evaluating_partitions, "SAMPLE_ROWS", 500)
    found = evaluate_model(model, data, **options)
    assert (found.n_rows, found.n_seen, found.n_sampled) == (N_ROWS, 100, pytest.approx(500, abs=70))
    assert found.confusion.equals(expected.confusion)
    pd.testing.assert_frame_equal(found.scores[["score", "baseline"]], expected.scores[["score", "baseline"]])
    np.testing.assert_allclose(found.by_class["recall"], expected.by_class["recall"])
    np.testing.assert_allclose(found.against["old"], expected.against["old"])
    widths = [each.scores.eval("high - low")["accuracy"] for each in (found, expected)]
    assert widths[0] > widths[1]


def test_training_rows_beyond_the_sample_cannot_be_scored(model):
    model._profile = profile_of(Table.from_frame(TRAIN), n_all_rows=N_ROWS)
    with pytest.raises(ValueError, match="trained on about 100% of these rows"):
        evaluate_model(model, make_frame())


@pytest.mark.parametrize("n_rows", [400, N_ROWS])
def test_rows_of_known_subjects_are_not_scored(tmp_path, n_rows):
    def visits(rows, first):
        return rows.assign(patient=[f"P{first + row % 20}" for row in range(len(rows))]).query(
            "kind != 'elm'"
        )

    model = fit_model(Table.from_frame(visits(TRAIN, 0), "kind", "patient"), "nb")
    known, mixed = (visits(NEW.sample(n_rows, random_state=0), first) for first in (0, 15))
    found = evaluate_model(model, write_parts(mixed, tmp_path / "mixed", 2))
    assert (found.n_seen, found.n_groups) == (mixed["patient"].isin(known["patient"]).sum(), 15)
    with pytest.raises(ValueError, match=r"trained on the groups of all.*--no-groups"):
        evaluate_model(model, write_parts(known, tmp_path / "known", 2))
    assert evaluate_model(model, tmp_path / "known", groups=False).n_rows == len(known)
