import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_fscore_support

from dgse import report
from dgse.scores.confusion import confused_pairs
from tests.report.grids import grid_of_predictions, make_grid, noisy

pytestmark = pytest.mark.filterwarnings("error")

CLASSES = ["low", "mid", "high"]
Y = np.repeat(CLASSES, [50, 30, 20])
PREDICTED = np.repeat(["low", "mid", "low", "mid", "mid"], [47, 3, 5, 25, 20])
GRID = grid_of_predictions(Y, {"m": PREDICTED})


@pytest.fixture
def ax():
    return Figure().subplots()


def row_names(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


def test_precision_and_recall_equal_scikit_learns_in_the_declared_order(ax):
    report.plot_class_scores(GRID, ax=ax)
    precision, recall, *_ = precision_recall_fscore_support(
        Y, PREDICTED, labels=CLASSES, average=None, zero_division=np.nan
    )
    drawn = {line.get_label(): line.get_xdata() for line in ax.lines}
    np.testing.assert_allclose([drawn["Precision"], drawn["Recall"]], [100 * precision, 100 * recall])
    assert row_names(ax) == CLASSES
    assert [text.get_text() for text in ax.texts] == ["never predicted"]


def test_of_many_classes_the_weakest_are_shown_and_the_matrix_names_all(ax):
    grid = make_grid(noisy([[0.8]]), classes=[f"c{number}" for number in range(99)])
    grid["confusion"][0, 0, 70, 70] = 2
    report.plot_class_scores(grid, ax=ax)
    assert (row_names(ax)[0], len(row_names(ax))) == ("c70", 25)
    assert "weakest 25 of 99" in ax.get_xlabel()
    assert len(row_names(report.plot_confusion(grid, ax=Figure().subplots()))) == 99


def test_confused_pairs_count_both_directions(ax):
    report.plot_confused_pairs(GRID, ax=ax)
    assert row_names(ax) == ["A: high\nB: mid", "A: mid\nB: low"]
    assert [bar.get_width() for bar in ax.patches] == [20, 5, 0, 3]


def test_no_mistakes_no_pairs(ax):
    assert confused_pairs(pd.DataFrame(np.eye(3, dtype=int)), 10).empty
    assert (
        report.plot_confused_pairs(grid_of_predictions(Y, {"m": Y}), ax=ax).texts[0].get_text()
        == "No mistakes"
    )


def test_the_reliability_diagram_equals_scikit_learns(ax):
    confidence, is_right = np.random.default_rng(0).uniform(0.4, 1, len(Y)), PREDICTED == Y
    sums = [np.bincount((10 * confidence).astype(int), each, 10) for each in (None, confidence, is_right)]
    fields = {"calibration_field": ["rows", "confidence", "correct"]}
    bins = xr.DataArray(sums, fields, ["calibration_field", "confidence_bin"])
    report.plot_calibration(GRID.assign(calibration=bins), ax=ax)
    right, stated = calibration_curve(is_right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), 100 * np.transpose([stated, right]))
    with pytest.raises(ValueError, match="gives no probabilities"):
        report.plot_calibration(GRID.assign(calibration=0 * bins))


def test_scores_are_drawn_best_first_with_the_baseline(ax):
    report.plot_scores(grid_of_predictions(Y, {"fair": PREDICTED, "perfect": Y}), ax=ax)
    assert row_names(ax) == ["perfect", "fair"]
    assert [text.get_text() for text in ax.texts] == ["100.00", "72.00"]
    assert ax.lines[0].get_xdata()[0] == 50


@pytest.mark.parametrize(
    ("where", "note"),
    [({"fold": [0]}, "(all the sweep's folds)"), ({"ensemble_size": 1}, "(at its full size)")],
)
def test_a_title_says_when_the_counts_are_not_the_slices(ax, where, note):
    assert report.plot_confusion(GRID.sel(where), ax=ax).get_title().endswith(note)
