"""The kept columns, how many are enough, and the plot of clusters."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

from dgse.report import enough_features, kept_features, plot_feature_clusters, summary, verdict
from dgse.report.files import write_files
from tests.report.grids import make_grid, with_status

NAMES = ["$a$", *"bcdefghijklmnopqrst"]
K = [2, 4, 20]
SCORES = {
    "anova": [0.80, 0.895, 0.9],
    "pam": [0.896, 0.89, 0.9],
    "random": [0.899, 0.6, 0.9],
    "poor": [0.5, 0.6, 0.9],
    "all": [0.9, 0.9, 0.9],
}


@pytest.fixture
def grid():
    """Every fold keeps the first k features, but the last fold takes the last for the first."""
    grid = make_grid([[np.repeat([s], 4, axis=0).T for s in SCORES.values()]], methods=list(SCORES), k=K)
    selected = np.zeros((1, len(SCORES), len(K), 4, 20), dtype=bool)
    for position, k in enumerate(K):
        selected[:, :, position, :, :k] = True
    selected[:, :, :2, -1, 0], selected[:, :, :2, -1, -1], selected[:, -1] = False, True, True
    owners, correlations = np.full(selected[..., 0, :].shape, -1), np.zeros(selected[..., 0, :].shape)
    owners[0, 1, 0, :5], correlations[0, 1, 0, :5] = [0, 1, 1, 0, 1], [1, 1, 0.4, 0.7, 0.9]
    stand_ins = np.full(owners.shape[:3], json.dumps({"b": {"e": 0.9, "f": 0.812}}), dtype=object)
    cell = ("dataset", "method_name", "k")
    return grid.assign(
        selected=((*cell, "fold", "feature"), selected),
        feature_name=(("dataset", "feature"), np.array([NAMES], dtype=object)),
        stand_ins=(cell, stand_ins),
        feature_cluster=((*cell, "feature"), owners),
        cluster_correlation=((*cell, "feature"), correlations),
    )


@pytest.mark.filterwarnings("error")
def test_kept_features_are_counted_over_folds(grid):
    table = kept_features(grid)
    assert "all" not in table.index.unique("method_name")
    kept = table.loc["d0", "pam", 2]
    assert list(kept["folds"].items()) == [("b", 4), ("$a$", 3), ("t", 1)]
    assert kept["n_folds"].tolist() == [4, 4, 4]
    assert kept["stand_ins"].tolist() == ["e (0.90), f (0.81)", "", ""]


def test_kept_features_of_slices_joins_and_grids_without_stand_ins(grid):
    expected = kept_features(grid).loc["d0", "pam", 4]
    assert kept_features(grid.sel(method_name="pam", k=4)).loc["d0", "pam", 4].equals(expected)
    joined = xr.concat([grid.sel(k=[2]), grid.sel(k=[4], method_name=["pam"])], "k", "all", join="outer")
    assert kept_features(joined).loc["d0", "pam", 4].equals(expected)
    assert kept_features(grid.isel(fold=[0, 3])).loc["d0", "pam", 2]["folds"].tolist() == [2, 1, 1]
    assert set(kept_features(grid.drop_vars("stand_ins"))["stand_ins"]) == {""}
    assert kept_features(grid.sel(method_name=["all"])).empty


def test_the_smallest_k_within_the_tolerance_is_enough(grid):
    def enough(**options):
        return enough_features(grid, **options).loc["d0", "k"].fillna(0).to_dict()

    assert enough() == {"anova": 4, "pam": 2, "random": 2, "poor": 0}  # all 20 is no selection
    assert enough(tolerance=0.002) == {"anova": 0, "pam": 0, "random": 2, "poor": 0}
    assert enough(metric="log_loss", tolerance=0.35) == {"anova": 2, "pam": 2, "random": 2, "poor": 4}


def test_a_k_with_a_failed_fold_is_not_enough(grid):
    grid = with_status(grid.drop_vars("cluster_correlation"), "failed", method_name=1, k=0, fold=0)
    assert enough_features(grid)["k"].isna()["d0", "pam"]


def test_the_report_opens_with_how_many_columns_and_which(grid):
    assert verdict(grid).splitlines()[0] == (
        "Keep 2 of the 20 columns of d0. pam at k = 2 scores 89.60% accuracy, within 0.5 points of all "
        "columns (90.00%). No smaller k was tried, so fewer may be enough too. Of the other methods, anova "
        "needs 4. A random draw of 2 columns was enough. The 2 columns that pam kept most often: b and $a$."
    )


@pytest.mark.parametrize(
    ("where", "opening"),
    [
        ({"method_name": ["anova", "random", "all"]}, "Keep 4 of the 20 columns of d0. anova at k = 4"),
        (
            {"method_name": ["poor", "random", "all"]},
            "Keep more than 4 of the 20 columns of d0. At best, poor",
        ),
        ({"method_name": ["poor", "anova"]}, "The best selection keeps 4 of the 20 columns of d0. anova"),
        ({"k": [20]}, "No selection that was tried leaves out a column"),
        ({"method_name": ["all"]}, "On d0, the mean accuracy over k of"),
    ],
)
def test_the_advice_is_enough_or_else_best_and_never_random(grid, where, opening):
    assert verdict(grid.sel(where)).startswith(opening)


def test_the_reason_for_a_k_is_one_that_was_shown(grid):
    pair = grid.sel(method_name=["anova", "all"])
    assert "No smaller k that was tried is enough" in verdict(pair)
    assert "No smaller k was tried" in verdict(pair.sel(k=[4]))


def test_the_verdict_the_page_and_the_file_name_the_same_columns(grid, tmp_path):
    page, file = write_files(grid.sel(method_name=["anova", "random", "all"]), tmp_path)
    assert pd.read_csv(file).to_numpy().tolist() == [
        [name, "d0", "anova", 4] for name in ["b", "c", "d", "$a$"]
    ]
    assert "The 4 columns that anova kept most often: b, c, d and $a$." in page.read_text("utf-8")
    assert "The 4 columns that anova kept most often at k = 4" in page.read_text("utf-8")


def test_a_list_of_columns_is_never_cut_short(grid):
    grid["selected"][0, 1, 0] = np.arange(20) < 19
    assert "q, r and s." in " ".join(summary(grid).split())


def test_auto_is_described_by_what_it_kept(grid):
    grid = grid.assign_coords(k=np.array([2, "auto", 20], dtype=object))
    grid["selected"][0, 0, 1, 0, :7] = True
    assert "anova keeps 4 to 7 columns and scores 89.50%." in verdict(grid)
    assert len(kept_features(grid).loc["d0", "anova", "auto"]) == 8


def test_the_plot_has_a_row_for_each_cluster(grid):
    ax = plot_feature_clusters(grid, ax=Figure().subplots())
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["b (+2)", r"\$a\$ (+1)"]
    assert [line.get_xdata().tolist() for line in ax.lines if line.get_marker() == "o"] == [[0.9, 0.4], [0.7]]
    assert "15 features in no kept cluster" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grid: plot_feature_clusters(grid, method="anova"), "no clusters for 'anova'"),
        (lambda grid: plot_feature_clusters(grid.drop_vars("feature_cluster")), "no clusters"),
        (lambda grid: plot_feature_clusters(grid, k=3), "There is no k 3"),
        (lambda grid: enough_features(grid.drop_sel(method_name="all")), "no method 'all'"),
        (lambda grid: enough_features(grid, tolerance=1), "one point of accuracy is 0.01"),
        (lambda grid: enough_features(grid, tolerance=-1), "at least 0"),
        (lambda _: kept_features(make_grid([[[0.5, 0.6]]])), "select no features"),
    ],
)
def test_bad_input_names_the_cause(grid, call, message):
    with pytest.raises(ValueError, match=message):
        call(grid)
