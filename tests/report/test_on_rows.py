import numpy as np
import pytest
import xarray as xr
from scipy import stats

from dgse import report
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.intervals import score_intervals
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS
from dgse.sweep import load_predictions, load_results, sweep_ensembles, sweep_features
from dgse.sweep.store.database import open_for_reading

GENERATOR = np.random.default_rng(0)
Y = np.arange(500) % 3
X = GENERATOR.normal(Y[:, None], 1.5, (500, 3))
SPLIT = [(np.arange(200), np.arange(200, 500))]
QUIETLY = {"workers": 0, "progress": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("split")
    sweep_ensembles({"t": (X, Y)}, ["nb", "tree"], cv=SPLIT, out=out, **QUIETLY)
    return out


def only_test(grid, metric="accuracy"):
    return report.corrected_t_tests(grid, metric=metric).iloc[0]


def test_accuracy_agrees_with_mcnemars_test(folder):
    nb, tree = (
        load_predictions(folder, "t", name)["predicted"].astype(int) == Y[200:] for name in ("nb", "tree")
    )
    grid = load_results(folder / "results.nc")
    assert only_test(grid).t == pytest.approx((sum(nb) - sum(tree)) / np.sqrt(sum(nb != tree)), rel=0.1)
    assert only_test(grid).outcome == "win"
    assert Comparison(grid, "accuracy").test_name == "paired bootstrap"


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    out, scoring = tmp_path_factory.mktemp("grouped"), ["roc_auc_ovr", "quadratic_kappa"]
    table = {"t": (X, Y, np.arange(500) // 4)}
    sweep_ensembles(table, ["nb", "knn"], scoring=scoring, cv=3, repeats=2, out=out, **QUIETLY)
    return out


@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "log_loss", "roc_auc_ovr", "quadratic_kappa"])
def test_the_grid_alone_gives_the_intervals_of_choose(grouped, name):
    with open_for_reading(grouped) as store:
        nb, knn = (store.held_out(store.manifests(1)[0], 0, method) for method in range(2))
    bootstrap, grid = Bootstrap(nb.units), load_results(grouped / "results.nc")
    assert bootstrap.n_units == 125
    found, expected = only_test(grid, name), bootstrap.compare(METRICS[name], nb, knn)
    assert (found.pooled_difference, found.low, found.high) == pytest.approx(expected[:3], abs=1e-4)
    interval = score_intervals(Comparison(grid, name), "t").loc["nb"]
    assert tuple(interval) == pytest.approx(bootstrap.estimate(METRICS[name], nb), abs=1e-4)


def test_the_interval_does_not_swing_with_the_seed():
    grids = (
        sweep_ensembles({"t": (X, Y)}, ["nb", "tree"], cv=3, random_state=n, **QUIETLY) for n in range(4)
    )
    widths = [test.high - test.low for test in map(only_test, grids)]
    assert max(widths) < 1.3 * min(widths)


def test_equal_methods_are_told_apart_about_one_time_in_twenty():
    generator, groups, p_values = np.random.default_rng(0), np.arange(240) // 6, []
    bootstrap, zeros = Bootstrap(groups), np.zeros(240, dtype=int)
    for _ in range(300):
        wrong = generator.random((2, 240)) < generator.beta(1, 2, (2, 40))[:, groups]
        pair = [HeldOut(["a", "b"], np.arange(240), zeros, each.astype(int), np.empty(0)) for each in wrong]
        p_values.append(bootstrap.compare(METRICS["accuracy"], *pair).p_value)
    assert 0.02 <= np.mean(np.less(p_values, 0.05)) <= 0.08


def test_a_difference_of_shares_stays_within_a_hundred_points():
    rows, zeros = np.arange(20), np.zeros(20, dtype=int)
    pair = [HeldOut(["a", "b"], rows, zeros, (rows // 10 == n).astype(int), np.empty(0)) for n in range(2)]
    assert Bootstrap(rows // 10).compare(METRICS["accuracy"], *pair)[:3] == (0, -1, 1)


def test_a_lead_on_a_few_rows_has_an_interval_that_reaches_zero():
    rows, zeros = np.arange(1000), np.zeros(1000, dtype=int)
    pair = [HeldOut(["a", "b"], rows, zeros, (rows < n).astype(int), np.empty(0)) for n in (0, 5)]
    found = Bootstrap(rows).compare(METRICS["accuracy"], *pair)
    assert found.p_value == stats.binomtest(5, 5).pvalue
    assert found.low <= 0


def test_log_loss_agrees_with_a_paired_t_test(folder):
    grid = load_results(folder)
    expected, found = stats.ttest_rel(*grid.row_loss.values[0]), only_test(grid, "log_loss")
    assert found.t == pytest.approx(expected.statistic, rel=0.1)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), rel=0.05)


def test_copies_within_a_group_are_no_more_evidence(folder):
    rows = np.r_[:200, np.arange(200, 500).repeat(5)]
    split = [(np.arange(200), np.arange(200, len(rows)))]
    copied = sweep_ensembles({"t": (X[rows], Y[rows], rows)}, ["nb", "tree"], cv=split, **QUIETLY)
    grids = load_results(folder), copied
    np.testing.assert_allclose(*([only_test(grid).low, only_test(grid).high] for grid in grids), atol=0.005)
    np.testing.assert_allclose(
        *(score_intervals(Comparison(grid, "accuracy"), "t") for grid in grids), atol=0.005
    )


def test_a_slice_that_is_not_these_predictions_is_untested():
    grid = sweep_ensembles({"t": (X, Y)}, ["bagging", "rsm"], estimator="tree", cv=SPLIT, **QUIETLY)
    assert only_test(grid).outcome != "untested"
    assert only_test(grid.sel(ensemble_size=2)).outcome == "untested"


def test_selectors_and_joined_grids_are_compared_too(folder, tmp_path):
    grid = sweep_features({"t": (X, Y)}, [1, 2], ["anova", "all"], cv=SPLIT, **QUIETLY)
    assert only_test(grid).outcome == only_test(grid.sel(k=1)).outcome == "loss"
    report.write_report(grid, tmp_path / "report.html")
    folded = sweep_ensembles({"u": (X, Y)}, ["nb", "tree"], cv=3, **QUIETLY)
    grids = [each.drop_vars("repeat") for each in (load_results(folder), folded)]
    joined = xr.concat(grids, "dataset", join="outer", data_vars="all")
    assert only_test(joined).p_value == only_test(load_results(folder)).p_value
