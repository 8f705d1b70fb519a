import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from dgse.cli.main import cli
from dgse.cli.report import command
from dgse.report.tables.formats import SUFFIXES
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
    (folder / "report.html").write_text("old")
    result = report(folder)
    assert result.exit_code == 0
    scores = 100 * expected_scores("accuracy")
    assert f"{scores.mean():.2f} ± {scores.std(ddof=1):.1f}" in result.stdout
    assert "failed 3/3" in result.stdout
    assert "report.html" in result.stderr
    assert "n_neighbors" in (folder / "report.html").read_text("utf-8")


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
