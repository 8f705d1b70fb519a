"""From a spreadsheet's CSV to a verdict, a model and predictions."""

import numpy as np
import pandas as pd
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.sweep import load_results

LABELS = ["None", "NA", "01", "1"]


def survey(n_rows, seed):
    """Length tells the first two classes from the last two, and colour tells the rest."""
    rng = np.random.default_rng(seed)
    kind = np.arange(n_rows) % 4
    return pd.DataFrame(
        {
            "id": [f"{i:04}" for i in range(n_rows)],
            "subject": np.arange(n_rows) // 8,
            "length": (3 * (kind // 2) + rng.normal(0, 0.2, n_rows)).round(2),
            "mass": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(50, 5, n_rows).round(1)),
            "colour": np.where(kind % 2, "dark; red", "grün"),
            "kind": np.array(LABELS)[kind],
        }
    )


def save(frame, path):
    frame.to_csv(
        path, sep=";", decimal=",", na_rep="?", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )


def run(command):
    result = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_sweep_report_fit_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(survey(96, seed=0), "survey.csv")
    columns = "--drop id --groups subject"

    swept = run(
        f"sweep survey.csv {columns} --methods single,subclass_equidistant --folds 3 "
        "--workers 0 --out results"
    )
    assert "survey: 96 rows, 3 features (1 categorical), 4 classes, target 'kind', 12 groups" in swept.stderr
    accuracy = load_results("results")["accuracy"]
    assert accuracy.shape == (1, 2, 3)
    assert (accuracy > 0.95).all()

    (tmp_path / "results" / "report.html").unlink()
    assert "subclass_equidistant" in run("report results").stdout
    assert "survey" in (tmp_path / "results" / "report.html").read_text(encoding="utf-8")

    run(f"fit survey.csv {columns} --model survey.dgse")
    new = survey(12, seed=1)
    save(new[["colour", "mass", "id", "length"]], "new.csv")
    run("predict survey.dgse new.csv --id id --out predictions.csv")
    written = pd.read_csv("predictions.csv", dtype=str, keep_default_na=False)
    assert written["id"].tolist() == new["id"].tolist()
    assert written["prediction"].tolist() == new["kind"].tolist()
    probabilities = written[[f"probability_{label}" for label in LABELS]].to_numpy(dtype=float)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert [LABELS[best] for best in probabilities.argmax(axis=1)] == new["kind"].tolist()
