"""What a choice's report says, and `dgse report` on its folder."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.data.findings import Finding
from dgse.report import choice_summary, write_choice


def said(choice, **procedure):
    return " ".join(choice_summary(replace(choice, procedure=replace(choice.procedure, **procedure))).split())


def report(*arguments):
    result = CliRunner().invoke(cli, ["report", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def folder(chosen, tmp_path):
    return shutil.copytree(chosen[0], tmp_path / "choice")


def test_a_k_that_was_asked_for_is_its_own_reason(choice):
    assert "It keeps 2 columns because k = 2 was asked for" in said(choice)
    assert "simpler" not in said(choice)
    assert "The model uses 2 of the 4 columns: " + " and ".join(choice.model.required_features) in said(
        choice
    )


def test_periods_are_predicted_from_the_rows_before_them(choice):
    text = said(choice, holdout="order_by", held_out_by="day")
    assert "each of 2 periods was predicted by a model trained on the rows before it" in text


def test_an_unproven_lead_is_called_so(choice):
    text = said(replace(choice, beats_baseline=False))
    assert text.startswith("Nothing beats the baseline")
    assert f"{choice.method}, was saved, but its lead is unproven" in text


def test_what_the_audit_did_is_told_apart_from_what_to_check(choice):
    audit = [
        Finding.doubt("imbalance", "one class is rare."),
        Finding("id", ("id",), "left out", "Left id out."),
    ]
    assert "did about it: - Left id out. Check these before you rely on the result: - One class" in said(
        replace(choice, audit=audit)
    )


def test_a_method_stopped_on_a_sample_is_not_ranked_with_the_others(choice):
    methods = choice.methods.copy()
    methods.loc["slow"] = pd.Series(0.99, methods.columns.drop("is_recommended"))
    methods = methods.assign(
        stopped_at=np.where(methods.index == "slow", 1500, np.nan),
        is_recommended=methods["is_recommended"].eq(True),
    )
    ranked, _, stopped = said(replace(choice, methods=methods), time_limit=90).partition("Stopped early")
    assert "slow" not in ranked
    assert "slow 99.0 (99.0 to 99.0) 99.0 (99.0 to 99.0) 1,500 rows" in stopped
    assert "time limit of 90 seconds" in stopped


def test_the_command_redraws_the_same_choice(choice, folder, tmp_path):
    moved = replace(choice, model_path=folder / "model.dgse")
    write_choice(moved, tmp_path / "direct.html")
    assert report(folder).stdout == choice_summary(moved) + "\n"
    assert (folder / "report.html").read_bytes() == (tmp_path / "direct.html").read_bytes()
    assert pd.read_csv(folder / "kept-columns.csv")["column"].tolist() == choice.model.required_features


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_choice_is_exported(choice, folder):
    report(folder, "--export", "csv", "--export", "latex")
    methods = pd.read_csv(folder / "tables" / "accuracy_methods.csv", index_col=0)
    np.testing.assert_allclose(methods["score"], choice.methods["score"])
    scores = (folder / "tables" / "accuracy_every_score.tex").read_text("utf-8")
    accuracy, log_loss = choice.evaluation.scores.loc[["accuracy", "log_loss"], "score"]
    assert rf"Accuracy (\%) & {100 * accuracy:.2f} &" in scores
    assert f"Log loss (lower is better) & {log_loss:.3f} &" in scores
    assert (folder / "figures" / "accuracy_precision_against_rows_answered.pdf").is_file()


def test_a_comparison_of_its_methods_never_replaces_a_choices_page(folder):
    page = "<title>A model for fruit · dgse</title>"
    (folder / "report.html").write_text(page, "utf-8")
    assert "Log loss" in report(folder, "--metric", "log_loss").stdout
    (folder / "choice.json").unlink()
    assert "page stays as it is" in report(folder).stderr
    assert (folder / "report.html").read_text("utf-8") == page


def test_a_choices_page_needs_no_matplotlib(folder):
    script = "import sys, dgse.model, dgse.report as r; r.write_files(dgse.model.load_choice('.'), '.')"
    subprocess.run(
        [sys.executable, "-c", f"{script}; assert 'matplotlib' not in sys.modules"], cwd=folder, check=True
    )
