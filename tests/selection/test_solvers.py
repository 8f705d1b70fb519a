import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dgse import PAMSelector
from dgse.selection import solvers

KMedoids = solvers.import_kmedoids()[0]
needs_sklearn_extra = pytest.mark.skipif(KMedoids is None, reason="scikit-learn-extra does not import here")
pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@st.composite
def problems(draw):
    """A table with no constant column, often with ties, copies or wild scales, and options for it."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(3, 8)), draw(st.integers(2, 16))
    X = rng.integers(0, 3, shape).astype(float) if draw(st.booleans()) else rng.normal(size=shape)
    X[0, np.ptp(X, axis=0) == 0] += 1
    if draw(st.booleans()):
        X *= 10.0 ** rng.choice([-12, 0, 0, 0, 12], shape[1])
    if draw(st.booleans()):
        X = X[:, rng.integers(0, shape[1], shape[1])]
    return X, {
        "k": draw(st.integers(1, shape[1])),
        "metric": draw(st.sampled_from(["euclidean", "manhattan", "correlation"])),
        "standardize": draw(st.booleans()),
        "init": draw(st.sampled_from(solvers.INITS)),
        "random_state": 0,
    }


def plain_distances(X, metric, standardize):
    """Distances by the textbook formulas, and the rounding error that those leave."""
    if metric == "correlation":
        return 1 - np.abs(np.corrcoef(X.T)), 1e-13
    columns = ((X - X.mean(axis=0)) / X.std(axis=0) if standardize else X).T
    return cdist(columns, columns, metric.replace("manhattan", "cityblock")), 1e-13 * standardize


@pytest.mark.parametrize("solver", ["compiled", pytest.param("sklearn-extra", marks=needs_sklearn_extra)])
@settings(max_examples=120)
@given(problems())
def test_no_single_swap_improves_the_result(solver, problem):
    X, options = problem
    selector = PAMSelector(solver=solver, **options).fit(X)
    distances, noise = plain_distances(X, options["metric"], options["standardize"])
    medoids = set(selector.medoid_indices_)
    total = distances[list(medoids)].min(axis=0).sum()

    assert len(medoids) == selector.get_support().sum() == options["k"]
    assert selector.inertia_ == pytest.approx(total, rel=1e-8, abs=noise)
    to_own_medoid = distances[selector.medoid_indices_[selector.labels_], range(X.shape[1])]
    assert to_own_medoid.sum() == pytest.approx(total, rel=1e-8, abs=noise)
    for leaving in medoids:
        for entering in set(range(X.shape[1])) - medoids:
            swapped = distances[list(medoids - {leaving} | {entering})].min(axis=0).sum()
            assert swapped >= total * (1 - 1e-8) - noise


@needs_sklearn_extra
@settings(max_examples=120)
@given(problems())
def test_the_solvers_select_the_same_features(problem):
    X, options = problem
    compiled, extra = (PAMSelector(solver=name, **options).fit(X) for name in ("compiled", "sklearn-extra"))
    assert (compiled.solver_, extra.solver_) == ("compiled", "sklearn-extra")
    assert compiled.medoid_indices_.tolist() == extra.medoid_indices_.tolist()


@needs_sklearn_extra
@pytest.mark.parametrize("standardize", [True, False])
def test_the_solvers_agree_on_mfeat_with_its_duplicate_columns(shared_data, standardize):
    X = np.loadtxt(shared_data / "mfeat.csv.gz", delimiter=",", skiprows=1)[:, :-1]
    compiled, extra = (
        PAMSelector(50, standardize=standardize, solver=name).fit(X) for name in ("compiled", "sklearn-extra")
    )
    assert compiled.medoid_indices_.tolist() == extra.medoid_indices_.tolist()


@needs_sklearn_extra
@pytest.mark.parametrize("init", ["build", "random"])
@pytest.mark.parametrize("k", [2, 7, 30])
def test_textbook_starts_reproduce_kmedoids_run_on_its_own(init, k):
    X = np.random.default_rng(k).integers(0, 1000, size=(6, 90))
    theirs = KMedoids(k, metric="manhattan", method="pam", init=init, random_state=3).fit(X.T)
    ours = PAMSelector(k, metric="manhattan", standardize=False, solver="compiled", init=init, random_state=3)
    assert ours.fit(X).medoid_indices_.tolist() == sorted(theirs.medoid_indices_)
    assert ours.inertia_ == theirs.inertia_


@needs_sklearn_extra
def test_the_default_is_one_call_of_kmedoids_that_finds_nothing_to_swap(monkeypatch):
    models, fit = [], KMedoids.fit
    monkeypatch.setattr(KMedoids, "fit", lambda self, X: models.append(self) or fit(self, X))
    X = np.random.default_rng(0).normal(size=(10, 60))
    assert PAMSelector(20).fit(np.hstack([X, X[:, :30]])).solver_ == "sklearn-extra"
    assert [(model.method, model.n_iter_) for model in models] == [("pam", 0)]


def test_auto_compiles_for_wide_data():
    assert solvers.choose_solver("auto", 2000) == ("sklearn-extra" if KMedoids else "compiled")
    assert solvers.choose_solver("auto", 2001) == "compiled"


def test_without_sklearn_extra_auto_compiles_and_asking_for_it_explains(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn_extra.cluster", None)
    monkeypatch.setattr(solvers, "import_kmedoids", solvers.import_kmedoids.__wrapped__)
    assert PAMSelector(2).fit(np.eye(4)).solver_ == "compiled"
    with pytest.raises(ValueError, match=r"cannot be imported.*Python 3\.11.*solver='compiled'"):
        PAMSelector(2, solver="sklearn-extra").fit(np.eye(4))


def test_only_a_random_start_depends_on_the_seed():
    X = np.random.default_rng(0).normal(size=(10, 80))

    def selections(init, seeds):
        fits = (PAMSelector(15, init=init, solver="compiled", random_state=seed).fit(X) for seed in seeds)
        return {tuple(fit.medoid_indices_) for fit in fits}

    assert len(selections("fasterpam", [None, None, 1, 2])) == 1
    assert len(selections("random", [1, 1])) == 1
    assert len(selections("random", range(4))) > 1
