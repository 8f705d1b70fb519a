"""From a messy CSV through choose, evaluate and predict."""

import shlex
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.model import load_model
from dgse.sweep import load_results
from tests.clusters import Processes

LABELS = np.array(["kept", "<script>alert(1)</script>", "$lost$ & gone"])
AMOUNT = "<b>spent</b>"
OUT = "it's a $(choice)"
CHOOSE = ["choose", "accounts.csv", "--groups", "customer", "--metric", "balanced_accuracy", "--folds", "2"]


def accounts(n_customers, seed):
    """The amount tells the second class from the first, and the plan tells the rare third."""
    generator = np.random.default_rng(seed)
    customers = np.arange(n_customers).repeat(4)
    kinds = np.select([customers % 15 == 0, customers % 4 == 1], [2, 1], 0)
    opened = pd.Timestamp("2023-01-01") + pd.to_timedelta(generator.integers(700, size=len(kinds)), "D")
    amounts = generator.normal(np.where(kinds == 1, 4000, 1500), 550)
    return pd.DataFrame(
        {
            "customer": [f"C{seed}-{number:03}" for number in customers],
            "opened": opened.strftime("%d/%m/%Y"),
            AMOUNT: [f"${abs(amount):,.2f}" if generator.random() > 0.05 else "n/a" for amount in amounts],
            "plan": np.where(kinds == 2, "<i>trial</i>", generator.choice(["basic", "prö"], len(kinds))),
            "outcome": LABELS[kinds],
        }
    )


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += [data.strip()] * bool(data.strip())


def run(*arguments, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounts")
    accounts(60, seed=0).to_csv(folder / "accounts.csv", index=False, encoding="utf-8-sig")
    accounts(42, seed=1).to_csv(folder / "later.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder, run(*CHOOSE, "--workers", 0, "--out", OUT)


def evaluate_and_predict(folder, out):
    later = pd.read_csv(folder / "later.csv")
    later.drop(columns="outcome").to_csv(folder / "new-rows.csv", index=False)
    run(*shlex.split(Page(folder / out / "report.html").texts[-1])[1:])
    predictions = pd.read_csv(folder / "predictions.csv")
    accuracy = np.mean(predictions.iloc[:, 0] == later["outcome"])
    assert accuracy > 0.9
    scores = run("evaluate", folder / out / "model.dgse", "later.csv")
    assert "Scored on 168 rows in 42 groups." in scores.stdout
    assert scores.stdout.partition("Accuracy (%)")[2].split()[0] == f"{100 * accuracy:.1f}"
    assert not scores.stderr
    return predictions


def test_locally(chosen):
    folder, result = chosen
    assert "expect roughly" in result.stderr
    assert result.stdout.startswith(f"Recommended: {load_model(folder / OUT / 'model.dgse').method}.")
    assert "subclass_auto_balanced" in load_results(folder / OUT / "results.nc").method_name
    evaluate_and_predict(folder, OUT)


def test_the_page_explains_the_model_and_keeps_names_as_text(chosen):
    page = Page(chosen[0] / OUT / "report.html")
    text = " ".join(page.texts)
    assert not page.tags & {"script", "i"}
    assert {*LABELS, AMOUNT} <= set(page.texts)
    assert "imbalanced" in text
    assert "240 rows in 60 groups" in text
    leaning = text.partition("The model leans most on ")[2].partition(".")[0]
    assert set(leaning.split(" and ")) == {AMOUNT, "plan"}


@pytest.mark.slow
def test_on_a_scheduler_whose_workers_read_the_table(chosen, tmp_path):
    folder, local = chosen
    with Processes(tmp_path) as processes:
        address = processes.scheduler().address
        processes.worker(address, threads=2)
        options = ["--scheduler", address, "--read-on", "workers", "--wait", 240]
        remote = run(*CHOOSE, *options, "--out", "remote")
    assert remote.stdout.partition("To predict")[0] == local.stdout.partition("To predict")[0]
    pd.testing.assert_frame_equal(evaluate_and_predict(folder, "remote"), evaluate_and_predict(folder, OUT))


def test_a_sweep_takes_a_test_table_too(chosen):
    sweep = ["sweep", "accounts.csv", "--groups", "customer", "--test", "later.csv", "--workers", 0]
    assert "row by row" in " ".join(run(*sweep, "--methods", "logistic,largest_class").stdout.split())
    assert "--folds does not go" in run(*sweep, "--folds", 3, status=2).stderr


@pytest.mark.parametrize("name", ["model.dgse", "report.html", "results.nc"])
def test_a_users_file_is_not_overwritten(name, tmp_path):
    (tmp_path / name).write_text("mine")
    assert name in run("choose", "iris", "--workers", 0, "--out", tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one table"),
        (["iris", "--metric", "acuracy"], "Did you mean accuracy"),
        (["iris", "--k", "5"], "only 4 feature columns"),
        (["iris", "--test", "absent.csv"], "absent.csv"),
        (["iris", "--order-by", "when"], "no column 'when'"),
    ],
)
def test_bad_input_is_refused_before_any_training(arguments, message, tmp_path):
    assert message in run("choose", *arguments, "--workers", 0, "--out", tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
