import re
import subprocess
import sys

import numpy as np
import pytest

from dgse.report import score_table, summary, verdict
from dgse.report.blocks import TableBlock, TableCell, text_width
from dgse.report.text import render_text
from tests.report.grids import make_grid, noisy, with_status

pytestmark = pytest.mark.filterwarnings("error")


def line_of(text, start):
    return " ".join(
        next(
            line for line in text.splitlines() if line.startswith(f"{start} ") and "among" not in line
        ).split()
    )


def test_the_table_gives_percent_deviation_marks_and_cost():
    text = summary(make_grid([[[0.9, 0.91, 0.92], [0.5, 0.52, 0.51]], [[0.6, 0.7, 0.8], [0.8, 0.6, 0.73]]]))
    assert line_of(text, "d0") == "d0 91.00 ± 1.0* 51.00 ± 1.0<"
    assert line_of(text, "d1") == "d1 70.00 ± 10.0 71.00 ± 10.1*"
    assert line_of(text, "average") == "average 80.50 61.00"
    assert line_of(text, "mean rank") == "mean rank 1.50 1.50"
    assert line_of(text, "members") == "members 3 3"
    assert line_of(text, "fit seconds") == "fit seconds 0.250 0.250"


def test_the_lowest_log_loss_is_best():
    text = summary(make_grid([[[0.9, 0.91, 0.92], [0.5, 0.52, 0.51]]]), metric="log_loss")
    assert line_of(text, "d0") == "d0 0.090 ± 0.010* 0.490 ± 0.010<"
    assert "m0 has the best log loss (0.090)" in text


def test_a_wide_table_continues_below(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    methods = [f"a_long_method_name_{number}" for number in range(7)]
    text = summary(make_grid(noisy(np.full((14, 7), 0.8)), methods=methods))
    assert max(map(len, text.splitlines())) <= 80
    assert text.count(" ± ") == 14 * 7 + 1


@pytest.mark.parametrize("stem", ["a_very_long_name_" * 6, "とても長い名前" * 8])
def test_long_names_wrap_in_their_cells_and_are_never_cut(monkeypatch, stem):
    monkeypatch.setenv("COLUMNS", "80")
    names = [f"{stem}{ending}" for ending in "XYZ"]
    table = TableBlock(
        ["name", *names], [[name, "1.00", "2.00", TableCell("3.00", "± 0.1", "best")] for name in names]
    )
    text = render_text([table])
    assert max(map(text_width, text.splitlines())) <= 80
    assert "".join(re.sub(r"\s.*", "", line) for line in text.splitlines()).count("".join(names)) == 2
    assert text.count("3.00 ± 0.1*") == 3


def test_names_cannot_steer_the_terminal_and_wide_ones_line_up():
    text = summary(make_grid(noisy([[0.8], [0.8]]), datasets=["数据", "abcd"], methods=["a\x1b[2J\nb"]))
    assert "\x1b" not in text
    assert r"a\x1b[2J\nb" in text
    wide, narrow = (line for line in text.splitlines() if line.startswith(("数据", "abcd")))
    assert wide.index("±") + 2 == narrow.index("±")


def test_missing_folds_are_shown_and_explained():
    grid = with_status(make_grid(noisy([[0.8, 0.9]] * 2)), "failed", "Oops", dataset=0, method_name=1, fold=3)
    text = summary(with_status(grid, "pending", dataset=1, method_name=1, fold=[0, 1]))
    assert line_of(text, "d0").endswith("failed 1/10")
    assert line_of(text, "d1").endswith("pending 2/10")
    assert line_of(text, "average").endswith("n/a")
    assert "m1 failed on 1 fold of d0: Oops" in text
    assert "of 40 fold results, 1 failed and 2 still pending" in text
    assert "No comparison" in text


@pytest.mark.parametrize(
    ("means", "n_folds", "expected"),
    [
        ([[0.9, 0.8, 0.7]] * 8, 5, "m0 wins on accuracy across 8 datasets"),
        ([[0.9, 0.8, 0.7]] * 6, 5, "No overall winner: too few datasets (6)"),
        (
            [[0.9, 0.89, 0.7]] * 5 + [[0.8, 0.9, 0.7]] * 4,
            5,
            "better than m2, and not significantly different from m1",
        ),
        ([[0.9, 0.7]], 5, "is significantly better than every other method. m0 leads m1 by"),
        ([[0.8, 0.8]], 5, "no clear winner"),
        ([[0.8, 0.81]], 3, "With 3 folds only large gaps are significant"),
        ([[0.9, 0.7]], 1, "one fold is too few"),
        ([[0.9]], 5, "no rival"),
        ([[0.9]] * 2, 5, "No comparison"),
    ],
)
def test_the_verdict_claims_only_what_is_shown(means, n_folds, expected):
    text = verdict(make_grid(noisy(means, n_folds)))
    assert expected in text
    assert ("wins" in text) == ("wins" in expected)


@pytest.mark.parametrize("n_datasets", [1, 3, 12])
def test_identical_methods_are_said_to_tie(n_datasets):
    text = verdict(make_grid(noisy([[0.9, 0.5]] * n_datasets)[:, [0, 0, 1]]))
    assert "m0 and m1 tie: they score the same on every fold" in text
    assert "wins" not in text
    assert "every other" not in text


def test_a_win_over_the_survivors_names_who_is_missing():
    text = verdict(with_status(make_grid(noisy([[0.9, 0.8, 0.99]] * 8)), "failed", method_name=2))
    assert "every other method compared" in text
    assert "leaves out the method m2" in text


@pytest.mark.parametrize("status", ["pending", "failed"])
def test_no_results_no_verdict(status):
    assert "No verdict" in summary(with_status(make_grid(noisy([[0.8, 0.9]] * 2)), status))


def test_a_score_that_a_method_lacks_is_reported():
    grid = make_grid(noisy([[0.8, 0.9]]))
    grid["log_loss"][:, 1, 0] = np.nan
    assert "Some finished folds of m1 have no log loss" in verdict(grid, metric="log_loss")


def test_feature_verdict_places_pam_and_warns_of_the_best_k():
    means = np.array([[[0.7, 0.8], [0.75, 0.95], [0.5, 0.6], [0.9, 0.9]]])
    grid = make_grid(noisy(means, deviation=1e-5), methods=["pam", "anova", "random", "all"], k=[5, 10])
    text = verdict(grid)
    assert 'pam is significantly better than random, and significantly worse than anova and "all"' in text
    assert "anova at k = 10 scores 95.00% accuracy, against 90.00% with all columns" in text
    assert "optimistic" in text
    assert line_of(summary(grid), "d0").startswith("d0 5 70.00")


def test_a_dataset_narrower_than_every_k_is_named():
    grid = with_status(make_grid(noisy(np.full((2, 2, 2), 0.8)), k=[5, 10]), "skipped", dataset=1)
    assert "Skipped d1: every k is above the number of features" in summary(grid)


@pytest.mark.parametrize("dim", ["dataset", "method_name", "k", "fold"])
def test_a_scalar_slice_reads_like_a_slice_of_one(dim):
    grid = make_grid(noisy(np.full((2, 2, 2), 0.8)), k=[5, 10])
    assert summary(grid.isel({dim: 1})) == summary(grid.isel({dim: [1]}))


def test_bad_input_is_named():
    grid = make_grid(noisy([[0.8]]))
    with pytest.raises(ValueError, match="Unknown metric 'auc'"):
        summary(grid, metric="auc")
    with pytest.raises(ValueError, match="Pass the Dataset of a sweep"):
        score_table(grid["accuracy"])
    with pytest.raises(ValueError, match="drop=True"):
        summary(grid.isel(dataset=0, drop=True))
    with pytest.raises(ValueError, match="empty"):
        summary(grid.isel(dataset=[]))


def test_summary_needs_no_matplotlib_and_the_page_no_pyplot(tmp_path, pytestconfig):
    script = """
import sys
from dgse.report import summary, write_report
from tests.report.grids import make_grid, noisy
grid = make_grid(noisy([[0.8, 0.9]] * 2))
summary(grid)
assert "matplotlib" not in sys.modules
write_report(grid, sys.argv[1])
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "report.html"], cwd=pytestconfig.rootpath, check=True
    )
