import csv
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from dgse.report import export_figures, export_tables, format_table, plot_scores, score_table, summary
from tests.report.grids import make_grid, noisy, with_score, with_status


def one_name(name):
    return pd.DataFrame({name: [-0.5]}, pd.Index([name], name="method_name"))


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@SUM(A1)"])
def test_csv_holds_no_formula_and_keeps_numbers(name):
    rows = list(csv.reader(io.StringIO(format_table(one_name(name), "csv"))))
    assert rows == [["method_name", f"'{name}"], [f"'{name}", "-0.5"]]


def test_csv_keeps_every_digit_and_awkward_names():
    table = score_table(make_grid(noisy([[0.8, 0.9, 0.7]]), methods=['a,"b"', "two\nlines", "a\r=b"]))
    text = io.StringIO(format_table(table, "csv"))
    pd.testing.assert_frame_equal(pd.read_csv(text, index_col=[0, 1]), table, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("subclass_mi", "subclass_mi"),
        ("_a_ *b* `c` $d$", r"\_a\_ \*b\* \`c\` \$d\$"),
        ("a|b\\", "a\\|b\\\\"),
        ("<b>&amp;", "&lt;b&gt;&amp;amp;"),
        ("![a](http://b) www.c.org", r"!\[a\](http\://b) www\.c.org"),
        ("a\nb", r"a\\nb"),
    ],
)
def test_markdown(name, escaped):
    assert (
        format_table(one_name(name), "markdown")
        == f"| method_name | {escaped} |\n|:---|---:|\n| {escaped} | -0.5 |\n"
    )


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("a_b & 5% #1 $x$", r"a\_b \& 5\% \#1 \$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]*", "{[}1{]}{*}"),
        ("^^5c~", r"\textasciicircum{}\textasciicircum{}5c\textasciitilde{}"),
        ("a--b < c", r"a-{}-b \textless{} c"),
        ('"λ≥Δ" Αθήνα', r"\texttt{\char34}$\lambda$$\geq$$\Delta$\texttt{\char34} Αθήνα"),
    ],
)
def test_latex(name, escaped):
    assert f"\\hline\n{escaped} & $-$0.5 \\\\\n" in format_table(one_name(name), "latex")


def test_the_summary_file_is_the_printed_table(tmp_path):
    grid = make_grid([[[[0.7, 0.9]], [[0.5, 0.5]]], [[[0.6, 0.6]], [[0.5, 0.5]]]], k=[5])
    assert export_tables(grid, tmp_path / "new", "markdown")[0].read_text("utf-8").splitlines() == [
        "| dataset | k | m0 | m1 |",
        "|:---|---:|---:|---:|",
        "| d0 | 5 | 80.00 ± 14.1 | 50.00 ± 0.0 |",
        "| d1 | 5 | 60.00 ± 0.0 | 50.00 ± 0.0 |",
        "| average |  | 70.00 | 50.00 |",
        "| mean rank |  | 1.00 | 2.00 |",
    ]


@pytest.mark.parametrize("format", ["csv", "markdown", "latex"])
@pytest.mark.parametrize(
    "grid",
    [
        make_grid([[[0.8]]]),
        with_status(make_grid(np.ones((2, 2, 2))), "pending"),
        with_status(make_grid(np.ones((1, 2, 1, 2)), k=[5]), "skipped"),
    ],
)
def test_every_table_is_written_even_if_empty(tmp_path, grid, format):
    paths = export_tables(grid, tmp_path, format)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert ["method" in path.read_text("utf-8").lower() for path in paths] == [False] + [True] * (
        5 + ("k" in grid.dims)
    )


@pytest.mark.parametrize(
    ("booktabs", "rules"),
    [(False, [r"\hline"] * 4), (True, [r"\toprule", r"\midrule", r"\midrule", r"\bottomrule"])],
)
def test_the_latex_summary_marks_the_best_and_the_significantly_worse(tmp_path, booktabs, rules):
    scores = [[[0.9, 0.91, 0.92], [0.5, 0.52, 0.51]], [[0.6, 0.7, 0.8], [0.8, 0.6, 0.73]]]
    grid = make_grid(scores, datasets=[r"\bf a-b", "5%s"])
    lines = export_tables(grid, tmp_path, "latex", booktabs=booktabs)[0].read_text("utf-8").splitlines()
    assert (
        r"\textbackslash{}bf a-b & \textbf{91.00 $\pm$ 1.0} & 51.00 $\pm$ 1.0\rlap{$^{\downarrow}$} \\"
        in lines
    )
    assert r"5\%s & 70.00 $\pm$ 10.0 & \textbf{71.00 $\pm$ 10.1} \\" in lines
    assert [line for line in lines if line.endswith(("line", "rule"))] == rules


def test_a_scores_name_is_no_path(tmp_path):
    grid = with_score(make_grid(noisy([[0.8, 0.9]])), "../cost/row", -2.0)
    paths = export_tables(grid, tmp_path, "latex", metric="../cost/row")
    assert {path.parent for path in paths} == {tmp_path}
    assert "$-$2.000" in paths[0].read_text("utf-8")


def test_chosen_parameters_are_counted_shown_and_exported(tmp_path):
    grid = make_grid(noisy([[0.8, 0.9]], n_folds=3))
    grid["chosen_params"] = grid["error"].copy(data=[[[""] * 3, ['{"C": 1}', '{"C": 10}', '{"C": 10}']]])
    assert "On d0, m1 chose C=10 in 2 of 3 folds." in summary(grid)
    exported = pd.read_csv(export_tables(grid, tmp_path, "csv")[-1])
    assert exported.to_numpy().tolist() == [["d0", "m1", '{"C": 10}', 2, 3], ["d0", "m1", '{"C": 1}', 1, 3]]


def test_latex_has_headings_in_words_and_one_unit(tmp_path):
    paths = export_tables(make_grid([[[0.8, 0.9], [0.5, 0.7]]]), tmp_path, "latex")
    scores, tests = (path.read_text("utf-8") for path in paths[1:3])
    assert r"Dataset & Method & Mean (\%) & SD (\%)" in scores
    assert "d0 & m0 & 85.00 & 7.07" in scores
    assert "d0 & m0 & m1 & 25.00 & $-$" in tests
    assert r"\_" not in scores + tests


def test_figures_are_exported_as_svg_and_as_pdf_with_truetype_fonts(tmp_path):
    paths = export_figures(make_grid(noisy([[0.8, 0.9]]), datasets=["../a b"]), tmp_path)
    assert sorted(paths) == sorted(tmp_path.iterdir())
    assert "accuracy_a_b_confusion_matrix.pdf" in [path.name for path in paths]
    assert "m1</text>" in (tmp_path / "accuracy_a_b_accuracy_against_ensemble_size.svg").read_text("utf-8")
    for pdf in tmp_path.glob("*.pdf"):
        assert b"/FontFile2" in pdf.read_bytes()
        assert b"/Type3" not in pdf.read_bytes()


def test_latex_writes_a_small_number_with_a_power_of_ten():
    assert r"$-$2.5$\times10^{-7}$ \\" in format_table(pd.DataFrame({"p": [-2.5e-7]}), "latex")


@pytest.mark.parametrize(("folds", "ends"), [([0.9, 1, 1], (0, 1)), ([-0.1, 0, 0], (-1, 0))])
def test_the_interval_of_a_users_score_stays_in_its_range(folds, ends):
    grid = with_score(make_grid([[[0.5] * 3]]), "own", folds)
    ax = plot_scores(grid, metric="own", ax=Figure().subplots())
    low, high = ax.collections[0].get_segments()[0][:, 0]
    assert ends[0] < low < min(folds)
    assert high == ends[1]


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="Unknown format 'xlsx'"):
        format_table(one_name("a"), "xlsx")
