"""A result is never served, or stored, as that of code which did not produce it."""

import importlib
import sys

import pytest
import sklearn
from distributed import LocalCluster
from sklearn.tree import DecisionTreeClassifier

from dgse.support.fingerprints import fingerprint
from dgse.sweep import ClusterError, load_results, sweep_ensembles

pytestmark = pytest.mark.filterwarnings("ignore:.*earlier sweep")

LEARNER = """
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
{head}

class Mine(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        {body}
        self.tree_ = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)
"""
HELPERS = """
import functools
DEPTH, SETTINGS, CALLS = {depth}, {{"depth": {depth}}}, []
def plain(): CALLS.append(1); return DEPTH
@functools.lru_cache
def cached(): return {depth}
@functools.singledispatch
def dispatched(_): return DEPTH
class Holder:
    @functools.cached_property
    def depth(self): return DEPTH
"""


@pytest.fixture
def write_helpers(tmp_path, monkeypatch):
    def write(depth):
        (tmp_path / "kit").mkdir(exist_ok=True)
        for name in "helpers.py", "kit/helpers.py":
            (tmp_path / name).write_text(HELPERS.format(depth=depth))
        forget()

    def forget():
        for name in "helpers", "kit", "kit.helpers":
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    forget()


def notebook(head, body):
    namespace = {"__name__": "a_notebook"}
    exec(LEARNER.format(head=head, body=body), namespace)
    return namespace


def is_deep(iris, learner, **options):
    return bool(sweep_ensembles(iris, {"mine": learner}, cv=2, **options).accuracy.mean(skipna=False) > 0.9)


@pytest.mark.parametrize(
    ("head", "body"),
    [
        ("import helpers", "depth = helpers.DEPTH"),
        ("import helpers", "depth = helpers.SETTINGS['depth']"),
        ("import helpers", "depth = getattr(helpers, 'DEP' + 'TH')"),
        ("import helpers", "depth = helpers.Holder().depth"),
        ("import kit.helpers", "depth = kit.helpers.DEPTH"),
        ("from helpers import cached", "depth = cached()"),
        ("from helpers import dispatched", "depth = dispatched(0)"),
        ("", "import helpers; depth = helpers.cached()"),
        ("", "from kit.helpers import DEPTH as depth"),
        ("", "from kit import helpers as other; depth = other.DEPTH"),
    ],
)
def test_an_edited_helper_is_computed_again_and_an_unedited_one_is_not(
    iris, write_helpers, tmp_path, head, body
):
    prints = []
    for depth in 1, 4, 4:
        write_helpers(depth)
        learner = notebook(head, body)["Mine"]()
        prints.append(fingerprint(learner))
        assert is_deep(iris, learner, out=tmp_path / "out") == (depth == 4)
    assert prints[1] == prints[2]


@pytest.mark.parametrize("where", ["threads", "workers in this process"])
def test_a_sweep_leaves_a_notebooks_class_as_it_was(iris, where):
    namespace = notebook("DEPTH = 1", "depth = DEPTH")
    fit = namespace["Mine"].fit
    if where == "threads":
        assert not is_deep(iris, namespace["Mine"]())
    else:
        quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
        with LocalCluster(
            n_workers=1, processes=False, protocol="tcp://", host="127.0.0.1", **quiet
        ) as cluster:
            assert not is_deep(iris, namespace["Mine"](), client=cluster)
    namespace["DEPTH"] = 4
    assert namespace["Mine"].fit is fit
    assert is_deep(iris, namespace["Mine"]())


def test_what_metadata_a_learner_asks_for_is_part_of_its_fingerprint():
    with sklearn.config_context(enable_metadata_routing=True):
        asking = [
            DecisionTreeClassifier().set_fit_request(sample_weight=wish) for wish in (True, True, False)
        ]
    assert fingerprint(asking[0]) == fingerprint(asking[1]) != fingerprint(asking[2])


def test_long_lived_workers_run_what_the_client_has(iris, write_helpers, cluster, tmp_path):
    def run():
        learner = notebook("import helpers", "depth = helpers.plain()")["Mine"]()
        return is_deep(iris, learner, client=cluster, out=tmp_path / "out")

    def import_own_copy(folder):
        sys.path.insert(0, folder)
        importlib.import_module("helpers")

    write_helpers(1)
    cluster.run(import_own_copy, str(tmp_path))
    assert not run()
    write_helpers(4)
    assert run()
    sys.modules["helpers"].DEPTH = 1  # which no file says
    sys.modules["helpers"].CALLS.append("here")
    assert not run()
    assert set(cluster.run(lambda: sys.modules.pop("helpers").DEPTH).values()) == {1}
    cluster.run(lambda folder: sys.path.remove(folder), str(tmp_path))


def test_a_file_that_was_edited_after_its_import_is_refused(iris, write_helpers, cluster, tmp_path):
    write_helpers(1)
    learner = notebook("import helpers", "depth = helpers.cached()")["Mine"]()
    (tmp_path / "helpers.py").write_text(HELPERS.format(depth=4))
    with pytest.raises(ClusterError, match=r"helpers\.cached.*reload it"):
        is_deep(iris, learner, client=cluster, out=tmp_path / "out")
    assert (load_results(tmp_path / "out").status == "pending").all()
