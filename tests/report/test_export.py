import csv
import io

import numpy as np
import pandas as pd
import pytest

from dgse.report import export_tables, format_table, score_table
from tests.report.grids import make_grid, noisy, with_status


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
    ],
)
def test_latex(name, escaped):
    assert f"\\hline\n{escaped} & -0.5 \\\\\n" in format_table(one_name(name), "latex")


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
    assert ["method" in path.read_text("utf-8") for path in paths] == [False] + [True] * 5


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="Unknown format 'xlsx'"):
        format_table(one_name("a"), "xlsx")
