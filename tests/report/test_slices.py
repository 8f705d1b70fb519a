"""Grids that were sliced, joined, or stored by the first release."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from dgse import report
from tests.report.grids import make_grid, noisy, with_score

FORMAT_1 = Path(__file__).parents[1] / "sweep" / "format_1"
GRID = make_grid(noisy([[0.8, 0.9, 0.7], [0.6, 0.5, 0.7]]))


def concat(grids, dim):
    return xr.concat(grids, dim, data_vars="all", coords="minimal", compat="override", join="outer")


@pytest.mark.parametrize("size", [1, [1]])
def test_a_slice_at_one_size_is_scored_at_that_size(size):
    grid = GRID.sel(ensemble_size=size)
    table = report.score_table(grid)
    np.testing.assert_allclose(table["mean"], 0.8 * report.score_table(GRID)["mean"])
    assert set(table["n_members"]) == {1}
    assert table["fit_seconds"].isna().all()
    assert "Accuracy (%) at ensemble size 1" in report.summary(grid)
    np.testing.assert_allclose(
        report.corrected_t_tests(grid)["difference"], 0.8 * report.corrected_t_tests(GRID)["difference"]
    )


def test_a_method_without_the_size_has_no_score_there():
    grid = GRID.copy(deep=True)
    grid["accuracy_by_size"][:, 0, 1] = np.nan
    assert "m0 have no accuracy at ensemble size 2" in report.verdict(grid.sel(ensemble_size=2))


def test_a_slice_at_several_sizes_says_which_is_reported():
    assert "at each method's own size" in report.verdict(GRID.sel(ensemble_size=[1, 2]))
    assert "own size" not in report.verdict(GRID)


@pytest.mark.parametrize("dim", ["dataset", "method_name"])
def test_a_grid_cut_and_joined_again_reports_the_same(dim):
    parts = [GRID.isel({dim: [0]}), GRID.isel({dim: slice(1, None)})]
    assert report.summary(concat(parts, dim)) == report.summary(GRID)


def test_a_join_with_gaps_reports_what_there_is(tmp_path):
    other = make_grid(noisy([[0.5, 0.6]], n_folds=3), datasets=["new"], methods=["m0", "extra"])
    grid = concat([GRID, with_score(other, "kappa", 0.5)], "dataset")
    assert report.score_table(grid).loc[("new", "extra"), "n_folds"] == 3
    assert report.score_table(grid).loc[("d0", "extra"), "status"] == "skipped"
    assert report.score_table(grid, metric="kappa")["mean"].count() == 2
    report.write_report(grid, tmp_path / "report.html")
    assert "nan" not in (tmp_path / "report.html").read_text("utf-8").replace(">", " ").split()


def test_sweeps_with_methods_of_their_own_are_compared_where_they_can_be():
    other = make_grid(noisy([[0.5]] * 3), datasets=list("xyz"), methods=["alone"])
    grid = concat([GRID, other], "dataset")
    assert report.friedman_test(grid).datasets == ("d0", "d1")
    assert report.summary(grid).count("not run") == 2 + 3 * 3


def test_methods_run_on_other_folds_are_not_paired():
    grid = GRID.assign(split_id=xr.full_like(GRID["status"], "same"))
    grid["split_id"][0, 1] = "other"
    outcomes = report.corrected_t_tests(grid)["outcome"]
    assert outcomes["d0"].tolist() == ["untested", "win", "untested"]
    assert "On d0 the methods were not all run on the same folds" in report.verdict(grid)


def test_a_name_that_a_join_repeats_is_refused():
    with pytest.raises(ValueError, match="the dataset d0 and d1 more than once"):
        report.summary(concat([GRID, GRID], "dataset"))


def test_an_automatic_k_is_a_row_but_no_point_of_the_curve():
    grid = make_grid(noisy([[[0.7, 0.8, 0.9]]]), k=[5, 10, 0])
    grid = grid.assign_coords(k=np.array([5, 10, "auto"], dtype=object))
    assert report.score_table(grid).index.get_level_values("k").tolist() == [5, 10, "auto"]
    assert report.plot_k_curves(grid, ax=Figure().subplots()).lines[0].get_xdata().tolist() == [5, 10]


@pytest.mark.parametrize("kind", ["ensembles", "features"])
def test_grids_of_the_first_release_report(tmp_path, kind):
    grid = xr.load_dataset(FORMAT_1 / kind / "results.nc")
    cell = grid.isel(dataset=0, method_name=0, k=0, missing_dims="ignore")
    pooled = f"{100 * np.trace(cell['confusion']) / cell['confusion'].values.sum():.2f}"
    report.write_report(grid, tmp_path / "report.html")
    assert pooled in (tmp_path / "report.html").read_text("utf-8")
    assert pooled in report.export_tables(grid, tmp_path, "csv")[0].read_text("utf-8")
