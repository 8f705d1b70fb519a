import numpy as np
import pytest
import xarray as xr
from scipy import stats

from dgse import report
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.intervals import score_intervals
from dgse.sweep import load_predictions, load_results, sweep_ensembles, sweep_features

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


def test_accuracy_gets_mcnemars_test(folder):
    nb, tree = (
        load_predictions(folder, "t", name)["predicted"].astype(int) == Y[200:] for name in ("nb", "tree")
    )
    grid = load_results(folder / "results.nc")
    assert only_test(grid).p_value == pytest.approx(stats.binomtest(sum(nb > tree), sum(nb != tree)).pvalue)
    text = " ".join(report.summary(grid).split())
    assert "significantly better than every other method" in text
    assert "(row-by-row test, Holm, 5%)" in text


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
