import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from dgse.cli.main import cli
from dgse.cli.report import command
from dgse.report.formats import SUFFIXES
from dgse.sweep import sweep_ensembles

X, y = load_wine(return_X_y=True)


@pytest.fixture
def folder(tmp_path):
    methods = {"bayes": GaussianNB(), "broken": KNeighborsClassifier(n_neighbors=-1)}
    with pytest.warns(UserWarning, match="failed"):
        sweep_ensembles({"wine": (X, y)}, methods, cv=3, out=tmp_path)
    return tmp_path


def report(*arguments):
    return CliRunner().invoke(cli, ["report", *map(str, arguments)])


def expected_scores(scoring):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return cross_val_score(GaussianNB(), X, y, cv=folds, scoring=scoring)


def test_prints_the_summary_and_rewrites_the_page(folder):
    (folder / "report.html").write_text("<title>Old · dgse</title>", "utf-8")
    result = report(folder)
    assert result.exit_code == 0
    scores = 100 * expected_scores("accuracy")
    pooled = np.average(scores, weights=[60, 59, 59])
    assert f"{pooled:.2f} ± {scores.std(ddof=1):.1f}" in result.stdout
    assert "failed 3/3" in result.stdout
    assert "report.html" in result.stderr
    assert "n_neighbors" in (folder / "report.html").read_text("utf-8")


def test_a_users_own_file_is_kept(folder):
    (folder / "report.html").write_text("mine")
    (folder / "report-kept-1.html").write_text("mine too")
    assert "kept as" in report(folder).stderr
    assert [(folder / f"report-kept-{n}.html").read_text() for n in (1, 2)] == ["mine too", "mine"]


def test_names_that_the_terminal_cannot_show_are_spelt_out(tmp_path):
    sweep_ensembles({"数据": (X, y)}, {"bayes": GaussianNB()}, cv=2, out=tmp_path, progress=False)
    result = CliRunner(charset="cp1252").invoke(cli, ["report", str(tmp_path)])
    assert result.exit_code == 0
    assert r"\u6570\u636e" in result.stdout
    assert "数据" in (tmp_path / "report.html").read_text("utf-8")


def test_an_unknown_metric_is_answered_with_the_known_ones(folder):
    result = report(folder, "--metric", "auc")
    assert result.exit_code == 2
    assert "These results have: accuracy, balanced_accuracy" in result.stderr
    assert not (folder / "report.html").exists()


def test_the_metric_defaults_to_the_sweeps_own(tmp_path):
    options = {"cv": 2, "metric": "recall_macro", "out": tmp_path, "progress": False}
    sweep_ensembles({"wine": (X, y)}, {"bayes": GaussianNB()}, **options)
    assert "\nrecall_macro (%)" in report(tmp_path).stdout
    assert "\nAccuracy (%)" in report(tmp_path, "--metric", "accuracy").stdout


@pytest.mark.filterwarnings("ignore:.*sweep")
def test_merged_shows_earlier_sweeps_too(folder):
    sweep_ensembles({"wine": (X, y)}, {"later": KNeighborsClassifier()}, cv=3, out=folder, progress=False)
    assert "bayes" not in report(folder).stdout
    assert "bayes leads later by" in " ".join(report(folder, "--merged").stdout.split())


def test_booktabs_asks_for_latex(folder):
    assert report(folder, "--booktabs").exit_code == 0
    assert r"\toprule" in (folder / "tables" / "accuracy_ranks.tex").read_text("utf-8")


def test_exports_the_chosen_metric(folder):
    assert report(folder, "--metric", "log_loss", "--export", "csv", "--export", "latex").exit_code == 0
    assert (folder / "tables" / "log_loss_summary.tex").is_file()
    scores = pd.read_csv(folder / "tables" / "log_loss_scores.csv", index_col="method_name")
    assert scores.loc["bayes", "mean"] == pytest.approx(-expected_scores("neg_log_loss").mean(), rel=1e-4)


@pytest.mark.parametrize("name", ["", "missing"])
def test_a_folder_without_results_is_named(tmp_path, name):
    result = report(tmp_path / name)
    assert result.exit_code == 2
    assert str(tmp_path) in result.stderr
    assert not list(tmp_path.iterdir())


def test_the_options_offer_what_the_library_does():
    assert list(command.params[2].type.choices) == list(SUFFIXES)
