"""Code in files beside the user, named as MODULE:NAME, here and on workers that cannot import it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from dgse import SubclassEnsembleClassifier
from dgse.cli.main import cli
from dgse.ensembles.named import make_method
from dgse.model import choose_model, load_model
from dgse.support.modules import load_object
from dgse.sweep import ClusterError, load_results, sweep_ensembles
from tests import outsiders

pytestmark = pytest.mark.filterwarnings("ignore:.*earlier sweep")

MINE = """
import threading
from functools import lru_cache

import numpy as np
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.tree import DecisionTreeClassifier

from dgse.ensembles import Member, ParallelEnsemble
from toolbox import columns

LOCK, CALLS = threading.Lock(), []
kappa = make_scorer(cohen_kappa_score)
MATRIX = [[1, 1], [2, 1], [2, 2]]


class Splits(ParallelEnsemble):
    def member(self, plan, index, training):
        with LOCK:
            return Member(column=columns.draw(plan.generator(index), training.n_classes))


@lru_cache
def depth():
    import tunables

    return tunables.DEPTH


class Tree(DecisionTreeClassifier):
    def fit(self, X, y, sample_weight=None):
        self.max_depth = depth()
        return super().fit(X, y, sample_weight)


def steps(X, y, random_state):
    CALLS.append(random_state)
    return np.triu(np.ones((y.max() + 1, y.max()), dtype=int)) + 1


def two_arguments(y_true, y_pred):
    return 0.0
"""
COLUMNS = """
from .symbols import N_SYMBOLS

def draw(generator, n_classes):
    return generator.permutation(n_classes) % N_SYMBOLS + 1
"""
MODULES = "mine", "toolbox", "tunables", "gadget", "needy", "test"


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] in MODULES]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "toolbox").mkdir()
    files = {"mine": MINE, "tunables": "DEPTH = 1", "toolbox/columns": COLUMNS}
    for name, text in (files | {"toolbox/__init__": "", "toolbox/symbols": "N_SYMBOLS = 2"}).items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    forget()


def dgse(*arguments, status=0):
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def accuracy(method, **options):
    return float(
        sweep_ensembles(["iris"], [method], cv=2, progress=False, **options).accuracy.mean(skipna=False)
    )


@pytest.mark.parametrize("packing", ["--seed=0", pytest.param("--batch=2", marks=pytest.mark.slow)])
def test_workers_that_cannot_import_it_give_the_scores_of_a_local_run(cluster, packing):
    methods = "mine:Splits(n_estimators=5),mine:Tree,mine:steps,ovo(decoding=tests.outsiders:least_support)"
    command = [
        "sweep",
        "wine",
        f"--methods={methods}",
        "--learner=nb",
        "--scoring=kappa=mine:kappa",
        "--folds=2",
    ]
    dgse(*command, packing, f"--scheduler={cluster.scheduler.address}", "--out=there")
    dgse(*command, "--workers=0", "--out=here")
    there, here = (load_results(out).drop_vars("fit_seconds") for out in ("there", "here"))
    xr.testing.assert_equal(there, here)
    assert not any(cluster.run(lambda: "mine" in sys.modules).values())
    with pytest.raises(ModuleNotFoundError):
        cluster.run(__import__, "mine")

    mine = sys.modules["mine"]
    objects = [
        mine.Splits(GaussianNB(), 5),
        mine.Tree(),
        SubclassEnsembleClassifier(GaussianNB(), coding=mine.steps),
        SubclassEnsembleClassifier(GaussianNB(), coding="ovo", decoding=outsiders.least_support),
    ]
    direct = sweep_ensembles(["wine"], objects, scoring={"kappa": mine.kappa}, cv=2, random_state=0)
    np.testing.assert_array_equal(direct.kappa, there.kappa)


def test_the_dgse_script_finds_a_file_beside_the_user_and_fits_it_on_workers(processes, cluster):
    script = Path(sys.executable).with_name("dgse")
    options = ["--method=mine:Splits(n_estimators=3)", "--learner=mine:Tree", "--model=there.dgse"]
    process = processes.run(script, "fit", "iris", *options, f"--scheduler={cluster.scheduler.address}")
    assert process.wait() == 0, process.output()
    dgse("fit", "iris", *options[:2], "--model=here.dgse", "--workers=0")
    rows = np.random.default_rng(0).uniform(1, 6, (20, 4))
    there, here = (load_model(name, trust=True) for name in ("there.dgse", "here.dgse"))
    np.testing.assert_array_equal(there.predict_proba(rows), here.predict_proba(rows))
    assert type(there.pipeline[-1]) is sys.modules["mine"].Splits


@pytest.mark.slow
def test_choose_takes_it_too(cluster):
    choice = choose_model(
        "iris", methods=["mine:Splits(learner=nb)"], folds=2, client=cluster, progress=False
    )
    assert type(choice.model.pipeline[-1]) is sys.modules["mine"].Splits


@pytest.mark.parametrize("name", ["mine", "test"])  # Python has a `test` of its own
def test_an_edit_is_not_served_from_the_workers_or_the_store(client, name):
    Path(f"{name}.py").write_text(MINE)
    assert accuracy(f"{name}:Tree", client=client, out="out") < 0.7
    Path("tunables.py").write_text("DEPTH = 4")
    assert accuracy(f"{name}:Tree", client=client, out="out") > 0.9


@pytest.mark.slow
def test_runs_that_share_workers_keep_their_own_versions(cluster, processes):
    """The second client is another process, with another tunables.py."""
    for name in "mine.py", "toolbox":
        Path("other").mkdir(exist_ok=True)
        Path("other", name).symlink_to(Path(name).resolve())
    Path("other/tunables.py").write_text("DEPTH = 4")
    processes.folder = Path("other").resolve()
    options = ["--methods=mine:Tree", "--folds=2", "--repeats=10", f"--scheduler={cluster.scheduler.address}"]
    with ThreadPoolExecutor(1) as pool:
        other = processes.python("-m", "dgse", "sweep", "iris", *options)
        ended = pool.submit(other.wait)
        while not ended.done():
            assert accuracy("mine:Tree", client=cluster) < 0.7
    assert ended.result() == 0, other.output()
    assert load_results("other/dgse-results").accuracy.min() > 0.8


def test_a_model_says_where_its_missing_module_should_be():
    dgse("fit", "iris", "--method=mine:Tree", "--model=tree.dgse", "--workers=0")
    Path("mine.py").unlink()
    forget()
    with pytest.raises(ValueError, match=r"No module named 'mine'.*PYTHONPATH"):
        load_model("tree.dgse", trust=True)


def test_a_package_that_the_workers_lack_is_named_before_any_work(cluster):
    Path("site-packages").mkdir()
    Path("site-packages/gadget.py").write_text("")
    sys.path.append(str(Path("site-packages").resolve()))
    Path("toolbox/symbols.py").write_text("import gadget\nN_SYMBOLS = 2")
    with pytest.raises(ClusterError, match=r"worker at .* lacks 'gadget'") as error:
        sweep_ensembles(["iris"], ["nb", "mine:Splits"], client=cluster)
    assert (error.value.results.status == "pending").all()

    Path("toolbox/symbols.py").write_text("N_SYMBOLS = 2\ndef plot():\n    import gadget")
    with pytest.warns(UserWarning, match=r"toolbox\.symbols imports 'gadget', which a worker lacks"):
        assert accuracy("mine:Tree", client=cluster) > 0.6


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--methods=gadget:Tree", "there is no module 'gadget'"),
        ("--methods=mine.py:Tree", "without a folder or '.py'"),
        ("--methods=needy:Tree", "needs 'gadget', which is not installed"),
        ("--methods=mine:Forest", "mine.py defines no 'Forest'"),
        ("--methods=mine:LOCK", "neither a scikit-learn classifier nor a code"),
        ("--methods=mine:Splits(n_estimator=3)", "Did you mean 'n_estimators'?"),
        ("--methods=sklearn.ensemble:VotingClassifier", "missing 1 required"),
        ("--methods=sklearn.svm:SVR", "classifier"),
        ("--methods=ovo(decoding=mine:steps(a=1))", "takes no parameters"),
        ("--scoring=mine:two_arguments", "Wrap a metric in make_scorer"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(option, message):
    Path("needy.py").write_text("import gadget")
    assert message in dgse("sweep", "iris", option, "--workers=0", status=2).stderr


def test_parameters_reach_a_librarys_classifier():
    made = make_method("lightgbm:LGBMClassifier(num_leaves=7, max_bin=31, class_weight={0:2, 1:1})")
    assert (
        made.get_params() == LGBMClassifier(num_leaves=7, max_bin=31, class_weight={0: 2, 1: 1}).get_params()
    )
    search = make_method("lightgbm:LGBMClassifier(max_bin=tune(15, 31), objective='a:b')")
    assert isinstance(search, GridSearchCV)
    assert (search.param_grid, search.estimator.objective) == ({"max_bin": [15, 31]}, "a:b")
    bagged = make_method("sklearn.ensemble:BaggingClassifier(estimator=mine:Tree(criterion=entropy))")
    assert (type(bagged.estimator), bagged.estimator.criterion) == (load_object("mine:Tree"), "entropy")
    assert make_method("mine:MATRIX(learner=nb)").coding == [[1, 1], [2, 1], [2, 2]]
