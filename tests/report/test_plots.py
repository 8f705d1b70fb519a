import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import dendrogram, linkage

from dgse import report
from dgse.report.plots.canvas import short_labels
from dgse.report.plots.codes import draw_dendrogram
from dgse.report.plots.comparisons import tied_runs
from dgse.report.statistics.comparison import Comparison
from tests.report.grids import make_grid, noisy, with_status


@pytest.fixture
def ax():
    return Figure().subplots()


def legend_lines(ax):
    """Map each legend entry to the line of data that has its marker."""
    legend, by_marker = ax.get_legend(), {line.get_marker(): line for line in ax.lines}
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): by_marker[handle.get_marker()] for text, handle in entries}


def tick_texts(axis):
    return [tick.get_text() for tick in axis.get_ticklabels()]


def test_size_curves_show_means_and_never_a_partial_one(ax):
    grid = with_status(make_grid([[[0.4, 0.6], [0.7, 0.9], [0.9, 0.9]]]), "failed", method_name=2, fold=0)
    grid["accuracy_by_size"][0, 0, 1:] = np.nan
    lines = legend_lines(report.plot_size_curves(grid, ax=ax))
    np.testing.assert_allclose(lines["m1"].get_xydata(), [[1, 64], [2, 76], [3, 80]])
    np.testing.assert_allclose(lines["m0"].get_xydata(), [[1, 40]])
    assert lines["m0"].get_linestyle() == ":"
    assert len(lines["m2 (no result)"].get_xdata()) == 0


def test_a_method_with_none_of_the_sizes_is_shown_at_its_own(ax):
    grid = make_grid([[[0.4, 0.6], [0.7, 0.9]]])
    grid["accuracy_by_size"][0, 1] = np.nan
    grid["n_members"][0, 1] = [54, 56]
    np.testing.assert_allclose(
        legend_lines(report.plot_size_curves(grid, ax=ax))["m1"].get_xydata(), [[55, 80]]
    )


def test_k_curves_have_the_all_features_line(ax):
    grid = make_grid([[[[0.7], [0.6], [0]], [[0.9], [0.9], [0]]]], methods=["pam", "all"], k=[10, 5, 99])
    lines = legend_lines(report.plot_k_curves(with_status(grid, "skipped", k=2), ax=ax))
    np.testing.assert_allclose(lines["pam"].get_xydata(), [[5, 60], [10, 70]])
    assert (lines["all"].get_linestyle(), list(lines["all"].get_ydata())) == (":", [90, 90])


@pytest.mark.parametrize(("metric", "gains"), [("accuracy", [-20, 10]), ("log_loss", [-0.2, 0.1])])
def test_gain_runs_from_most_classes_to_fewest(ax, metric, gains):
    grid = make_grid([[[0.8], [0.9]], [[0.7], [0.5]]], methods=["rsm", "subclass_equidistant"])
    grid["n_classes"][:] = [2, 3]
    lines = legend_lines(report.plot_gain(grid, metric=metric, ax=ax))
    assert tick_texts(ax.xaxis) == ["d1 (3)", "d0 (2)"]
    np.testing.assert_allclose(lines["rsm"].get_ydata(), gains)


def test_critical_difference_bars_join_only_ties(ax):
    grid = make_grid(noisy([[0.9, 0.8, 0.81, 0.5], [0.9, 0.81, 0.8, 0.5]] * 5, deviation=0.001))
    assert tied_runs(Comparison(grid, "accuracy")) == [(1, 2)]
    assert tied_runs(Comparison(grid.isel(dataset=[0, 1]), "accuracy")) == [(0, 3)]
    texts = [text.get_text() for text in report.plot_critical_difference(grid, ax=ax).texts]
    assert texts == ["m0 (1.00)", "m1 (2.50)", "m2 (2.50)", "m3 (4.00)"]


def test_a_bar_crosses_only_its_own_methods_when_ranks_are_equal(ax):
    # m0 and m1 share a rank, but only m0 is always ahead of m2.
    means = [[0.8, 0.9, 0.7]] * 8 + [[0.9, 0.1, 0.8]] * 4
    report.plot_critical_difference(make_grid(np.array(means)[..., None]), ax=ax)
    lanes = [line.get_xdata()[1] for line in ax.lines[:3]]
    crossed = [[bar.get_xdata()[0] < lane < bar.get_xdata()[1] for lane in lanes] for bar in ax.lines[3:]]
    assert ax.lines[0].get_xdata()[0] == ax.lines[1].get_xdata()[0]
    assert crossed == [[True, True, False], [False, True, True]]


def test_confusion_drops_padding_and_owns_up_to_missing_folds(ax):
    grid = with_status(make_grid(noisy([[0.8]]), classes=["x", "y", ""]), "pending", fold=0)
    grid["n_classes"][:] = 2
    report.plot_confusion(grid, ax=ax)
    np.testing.assert_allclose(ax.images[0].get_array(), [[20 / 21, 1 / 21], [0, 1]])
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "20",
        (1, 0): "1",
        (1, 1): "20",
    }
    assert ax.get_title() == "m0 on d0 (9 of 10 folds)"


def test_code_matrix_gives_a_symbol_one_colour_and_zero_white(ax):
    image = report.plot_code_matrix(make_grid(noisy([[0.8, 0.8]])), method="m1", ax=ax).images[0].get_array()
    assert image.shape[:2] == (3, 2)
    assert (image[0, 1] == 1).all()
    assert (image[1, 0] == image[2, 0]).all()
    assert (image[0, 0] != image[1, 0]).any()


def test_dendrogram_leaves_skip_a_class_missing_from_the_fold(ax):
    grid = make_grid(noisy([[0.8, 0.8]]), classes=list("abcd"))
    grid["code_matrix"][0, 1, 0] = 0
    grid["class_linkage"][0, 1] = [[0, 2, 1, 2], [1, 3, 2, 3], [np.nan] * 4]
    assert tick_texts(report.plot_dendrogram(grid, method="m1", ax=ax).yaxis) == ["c", "b", "d"]


def test_the_dendrogram_is_scipys_but_also_draws_a_chain_of_a_thousand(ax):
    tree = linkage(np.random.default_rng(0).normal(size=(8, 2)), "average")
    draw_dendrogram(ax, tree, list("abcdefgh"))
    expected = dendrogram(tree, no_plot=True)
    corners = np.stack([expected["dcoord"], (np.array(expected["icoord"]) - 5) / 10], axis=-1)
    np.testing.assert_allclose(
        sorted(line.get_xydata().tolist() for line in ax.lines), sorted(corners.tolist())
    )
    draw_dendrogram(ax, linkage(np.arange(1000)[:, None] ** 2.0), list(range(1000)))
    assert len(ax.lines) == 7 + 999


@pytest.mark.parametrize("seed", range(20))
def test_names_that_differ_have_labels_that_differ(seed):
    words = np.random.default_rng(seed).choice(["north", "south"], (12, 10), p=[0.9, 0.1])
    names = sorted({"_".join(line) for line in words})
    assert len(set(short_labels(names))) == len(names)


def test_a_shortened_name_keeps_what_tells_it_apart():
    names = [f"Customer complaint about {what} (escalated to a manager)" for what in ("billing", "delivery")]
    assert short_labels(names) == ["Customer compl…t about billing …", "Customer compl…t about delivery…"]


NAMES = [r"$\oops$", "_first", r"a\$b$"]


@pytest.mark.parametrize(
    ("plot", "arguments", "expected"),
    [
        (report.plot_size_curves, NAMES[:1], NAMES),
        (report.plot_gain, NAMES[2:], NAMES),
        (report.plot_critical_difference, [], NAMES),
        (report.plot_confusion, NAMES[:2], NAMES),
        (report.plot_code_matrix, NAMES[:2], NAMES),
        (report.plot_dendrogram, NAMES[:2], NAMES),
        (report.plot_scores, NAMES[:1], NAMES),
        (report.plot_class_scores, NAMES[:2], NAMES),
        (report.plot_confused_pairs, NAMES[:2], NAMES),
    ],
)
def test_names_are_drawn_as_typed(ax, plot, arguments, expected):
    plot(
        make_grid(noisy(np.full((3, 3), 0.8)), datasets=NAMES, methods=NAMES, classes=NAMES),
        *arguments,
        ax=ax,
    )
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    drawn = " ".join(text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text"))
    assert all(name in drawn for name in expected)


@pytest.mark.parametrize(
    ("plot", "arguments", "message"),
    [
        (report.plot_size_curves, [], "Pass dataset=: these results have d0 and d1"),
        (report.plot_size_curves, ["iris"], "There is no dataset 'iris'"),
        (report.plot_k_curves, ["d0"], "has no k"),
        (report.plot_gain, ["svm"], "There is no method 'svm'"),
        (report.plot_code_matrix, ["d0", "m0"], "not a subclass ensemble"),
        (report.plot_dendrogram, ["d0", "m0"], "not hierarchical"),
        (report.plot_confusion, ["d1", "m0"], "no finished fold"),
    ],
)
def test_what_cannot_be_plotted_is_explained(plot, arguments, message):
    with pytest.raises(ValueError, match=message):
        plot(with_status(make_grid(noisy(np.full((2, 2), 0.8))), "pending", dataset=1), *arguments)
