import os
import signal

import psutil
import pytest
from click.testing import CliRunner

from dgse import BaggingEnsembleClassifier
from dgse.cli.main import cli
from dgse.sweep import StoreError, load_results, sweep_ensembles
from tests.clusters import PATIENCE, Processes, wait_until
from tests.spies import Spy, records


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(cli, ["sweep", *line.split()], catch_exceptions=False)


def test_a_sweep_prints_its_table_and_writes_its_folder(sweep, tmp_path):
    result = sweep("wine --preset subclass-paper --sizes 1-3,10-20:5 --folds 2 --workers 0")
    grid = load_results(tmp_path / "dgse-results" / "results.nc")
    assert result.exit_code == 0
    assert grid.ensemble_size.values.tolist() == [1, 2, 3, 10, 15, 20]
    assert (
        f"{100 * grid.accuracy.sel(method_name='subclass_equidistant').mean():.2f} (96.53)" in result.stdout
    )
    assert "Cleafs" in result.stdout
    assert "wine: 178 rows" in result.stderr
    assert "14/14" in result.stderr
    assert (tmp_path / "dgse-results" / "report.html").exists()


def test_methods_have_parameters_and_the_metric_leads(sweep, tmp_path):
    methods = ["stumps=ovo(learner=tree, max_depth=1)", "logistic(C=tune(0.001, 1))"]
    methods.append("gradient_boosting(max_iter=3)")
    (tmp_path / "c.toml").write_text(f"methods = {methods}\nclass-weight = ['setosa=2', 'virginica=1']")
    result = sweep("iris --config c.toml --metric matthews_corrcoef --scoring f1_micro --folds 2 --workers 0")
    grid = load_results("dgse-results")
    assert result.exit_code == 0
    assert grid.method_name.values.tolist() == [
        "stumps",
        "logistic(C=tune(0.001, 1))",
        "gradient_boosting(max_iter=3)",
    ]
    assert grid.chosen_params[0, :, 0].values.tolist() == ["", '{"logisticregression__C": 1}', ""]
    assert grid.f1_micro.equals(grid.accuracy)
    assert "matthews" in result.stdout.lower()


def test_an_ignored_learner_is_reported(sweep):
    assert "ignored by extra_trees." in sweep("--methods ovo,extra_trees --learner nb --dry-run").stderr


def test_a_report_of_the_users_own_stops_the_sweep(sweep, tmp_path):
    (tmp_path / "report.html").write_text("<p>mine</p>")
    assert sweep("iris --out . --workers 0").exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["<p>mine</p>"]


def test_a_name_that_the_terminal_cannot_show_costs_nothing(tmp_path):
    with Processes(tmp_path) as started:
        line = "-m dgse.sweep iris --methods 朴素=nb --folds 2 --workers 0"
        process = started.python(*line.split(), PYTHONIOENCODING="latin-1")
        assert process.wait(PATIENCE) == 0, process.log.read_bytes()
    assert "朴素" in (tmp_path / "dgse-results" / "report.html").read_text(encoding="utf-8")


def test_k_makes_it_a_feature_sweep(sweep):
    result = sweep("wine --k 2,3 --methods pam,all --learner ovo --folds 2 --workers 0")
    assert result.exit_code == 0
    assert load_results("dgse-results").n_members.values.ravel().tolist() == [3] * 8


def test_dry_run_counts_and_writes_nothing(sweep, tmp_path):
    result = sweep("iris digits --methods single,bagging,subclass_equidistant --sizes 30 --dry-run")
    assert f"{10 * (1 + 30 + 30) + 10 * (1 + 30 + 75)} fits" in result.stdout
    assert not list(tmp_path.iterdir())


def test_the_count_is_the_number_of_fits(tmp_path):
    learner = Spy(str(tmp_path / "log"))
    methods = {name: name for name in ("single", "subclass_mi", "ecoc")} | {
        "b": BaggingEnsembleClassifier(learner, 2)
    }
    sweep_ensembles(["iris", "digits"], methods, estimator=learner, sizes=[3], cv=2)
    planned = sweep_ensembles(["iris", "digits"], methods, estimator=learner, sizes=[3], cv=2, dry_run=True)
    assert planned.n_fits.sum() == len(records(tmp_path / "log"))


def test_config_gives_the_options_and_flags_override_it(sweep, tmp_path):
    settings = (
        'datasets = ["iris"]\nmethods = ["single", "ovo"]\nfolds = 3\ndry-run = true\nscheduler = "x"\n'
    )
    (tmp_path / "sweep.toml").write_text(settings, encoding="utf-8-sig", newline="\r\n")
    assert "12 fits" in sweep("--config sweep.toml").stdout
    assert "5 fits" in sweep("--config sweep.toml --folds 5 --methods single --workers 1").stdout


@pytest.mark.parametrize(
    ("line", "config", "reason"),
    [
        ("--config c.toml", "fold = 3", "unknown key, 'fold'. Did you mean 'folds'?"),
        ("--config c.toml", "folds = 2.5", "'2.5' is not a valid integer"),
        ("--config c.toml", "folds = [2]", "one value"),
        ("--config c.toml", "folds = ", "not valid TOML"),
        ("--sizes 5-1", "", "range such as"),
        ("--sizes 1-99999999999", "", "limit"),
        ("--sizes 5 --k 5", "", "give one of them"),
        ("--methods baging", "", "Unknown method 'baging'"),
        ("--learner forest", "", "Unknown learner"),
        ("--workers 1 --scheduler x", "", "not both"),
        ("irs", "", "neither a file nor a dataset"),
        ("gone.csv", "", "gone.csv"),
        ("cleafs", "", "no public copy"),
        ("iris --target x", "", "Only a file takes --target"),
        ("iris --k 1-100000", "", "only 4 features"),
        ("iris --k 5,6", "", "nothing to compute"),
        ("--sizes 1-100000 --repeats 1000", "", "limit is 1 GB"),
        ("--out s3://bucket/results", "", "not a URL"),
        ("--out ~no-such-user-here/x", "", "no user's home"),
        ("--metric acuracy", "", "Did you mean accuracy"),
        ("--class-weight heavy", "", "neither 'balanced'"),
        ("iris --class-weight rose=2", "", "names 'rose'"),
        ("--methods logistic(c=1)", "", "no parameter 'c'"),
        ("--methods ovo(n_estimators=1)", "", "on iris: n_estimators=1 is too few"),
        ("iris --folds 51", "", "at most 50 folds"),
        ("iris --scheduler ftp://127.0.0.1:1", "", "scheduler's address"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(sweep, tmp_path, line, config, reason):
    (tmp_path / "c.toml").write_text(config)
    result = sweep(line)
    assert result.exit_code == 2
    assert reason in result.stderr
    assert not (tmp_path / "s3:").exists()


@pytest.mark.parametrize("address", ["127.0.0.1:87a6", "tls://127.0.0.1:1"])
@pytest.mark.slow
def test_an_unusable_address_leaves_no_traceback_at_exit(tmp_path, address):
    with Processes(tmp_path) as started:
        process = started.python("-m", "dgse.sweep", "iris", "--scheduler", address, "--wait", 1)
        assert process.wait(PATIENCE) == 2
        assert "scheduler's address" in process.output()
        assert "Traceback" not in process.output()


def test_failed_cells_give_a_summary_and_status_1(sweep, tmp_path):
    # Every value is finite, but too large for the float32 that scikit-learn's trees use.
    rows = [f"{row % 7}e300,{'ab'[row % 2]}" for row in range(20)]
    (tmp_path / "huge.csv").write_text("\n".join(["x,class", *rows]))
    result = sweep("huge.csv --methods single,extra_trees --folds 2 --workers 0")
    assert result.exit_code == 1
    assert "2 of 4 cells failed" in result.stderr
    assert "huge, extra_trees, 2 of its cells: ValueError" in result.stderr


@pytest.mark.usefixtures("interruptible")
@pytest.mark.slow
def test_the_local_cluster_stays_on_loopback_and_ends_with_ctrl_c(tmp_path):
    def some_done():
        assert process.poll() is None, process.output()
        try:
            return (load_results(tmp_path / "out").status == "done").any()
        except StoreError:
            return False

    with Processes(tmp_path) as started:
        line = (
            "-m dgse.sweep digits --methods single,bagging --learner tree --sizes 5000 --workers 1 --out out"
        )
        process = started.python(*line.split())
        wait_until(some_done, "a first cell")
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        listening = [
            c.laddr.ip for member in family for c in member.net_connections() if c.status == "LISTEN"
        ]
        assert set(listening) == {"127.0.0.1"}
        for member in family:  # as a terminal does
            os.kill(member.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert "again to resume" in process.output()
        assert "Traceback" not in process.output()
        assert not psutil.wait_procs(family, timeout=PATIENCE)[1]
    assert (load_results(tmp_path / "out" / "results.nc").status == "done").any()
