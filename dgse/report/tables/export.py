"""Tables as CSV, Markdown and LaTeX, in which users' names stay text."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dgse.report.statistics.comparison import PAIR, Comparison
from dgse.report.tables import scores as tables
from dgse.report.words.phrases import printable
from dgse.support.files import replacing
from dgse.support.spreadsheets import inert

if TYPE_CHECKING:
    import xarray as xr

SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}
# An underscore inside a word is no emphasis. A colon or www. would start links.
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
HTML_SYNTAX = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
LATEX_SYNTAX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    # A line break reads a following [ or * as its own argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)


def format_table(table: pd.DataFrame | pd.Series, format: str) -> str:
    r"""Return a table, with its index, as CSV, Markdown or LaTeX.

    Parameters
    ----------
    table : pandas.DataFrame or pandas.Series
        Such as :func:`score_table` returns.
    format : {"csv", "markdown", "latex"}
        CSV keeps every digit, and the others four significant ones. The LaTeX needs no package.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd
    >>> print(format_table(pd.DataFrame({"method": ["R&D"], "mean": [2 / 3]}), "latex"), end="")
    \begin{tabular}{lr}
    \hline
    method & mean \\
    \hline
    R\&D & 0.6667 \\
    \hline
    \end{tabular}
    """
    _check_format(format)
    flat = pd.DataFrame(table)
    is_numbered = isinstance(flat.index, pd.RangeIndex) and flat.index.name is None
    flat = flat.reset_index(drop=is_numbered, allow_duplicates=True)
    flat.columns = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in flat.columns
    ]
    if format == "csv":
        return _csv(flat)
    is_right = [column.map(_is_figure).all() for _, column in flat.astype(object).items()]
    if format == "markdown":
        heading, *rows = (f"| {' | '.join(row)} |" for row in _escaped(flat, _markdown_text))
        lines = [heading, "|" + "".join("---:|" if right else ":---|" for right in is_right), *rows]
    else:
        heading, *rows = (" & ".join(row) + r" \\" for row in _escaped(flat, _latex_text))
        begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in is_right) + "}"
        lines = [begin, r"\hline", heading, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _check_format(format: str) -> None:
    if format not in SUFFIXES:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(SUFFIXES)}.")


def _is_figure(value: object) -> bool:
    """Tell what is set flush right: numbers, and what stands in for them in the summary."""
    return not isinstance(value, str) or bool(re.fullmatch(r"[\d. ±]*|n/a|(failed|pending) \d+/\d+", value))


def _csv(flat: pd.DataFrame) -> str:
    safe = flat.map(lambda value: inert(value) if isinstance(value, str) else value)
    # With this line ending, a carriage return inside a name is quoted too.
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\r\n")


def _escaped(flat: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    def text(value: object) -> str:
        if pd.isna(value):
            return "n/a"
        if isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        return escape(printable(value))

    return [list(map(text, row)) for row in [flat.columns, *flat.itertuples(index=False)]]


def _markdown_text(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).translate(HTML_SYNTAX)


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(LATEX_SYNTAX))


def export_tables(
    results: xr.Dataset, directory: str | os.PathLike[str], format: str, *, metric: str = "accuracy"
) -> list[Path]:
    """Write the scores and every test, one table a file.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    directory : str or path-like
        Created if need be. Each file's name starts with the metric.
    format : {"csv", "markdown", "latex"}
    metric : {"accuracy", "balanced_accuracy", "f1_macro", "log_loss"}, default="accuracy"

    Returns
    -------
    list of pathlib.Path

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dgse.sweep import sweep_ensembles
    >>> wine = {"wine": load_wine(return_X_y=True)}
    >>> results = sweep_ensembles(wine, ["single", "subclass_distance"], estimator=GaussianNB(), cv=3)
    >>> with TemporaryDirectory() as folder:
    ...     export_tables(results, folder, "latex")[0].name
    'accuracy_summary.tex'
    """
    _check_format(format)
    comparison = Comparison(results, metric)
    named = {
        "summary": _summary_table(comparison),
        "scores": tables.numeric_scores(comparison),
        "t_tests": comparison.t_tests,
        "win_tie_loss": comparison.records,
        "wilcoxon": comparison.wilcoxon.set_index(PAIR),
        "ranks": comparison.friedman.mean_ranks,
    }
    paths = [Path(directory, f"{metric}_{name}.{SUFFIXES[format]}") for name in named]
    for path, table in zip(paths, named.values(), strict=True):
        with replacing(path) as draft:
            draft.write_bytes(format_table(table, format).encode())
    return paths


def _summary_table(comparison: Comparison) -> pd.DataFrame:
    texts, footer = tables.score_texts(comparison), tables.overall_texts(comparison)
    keys = [(title, "") if texts.index.nlevels > 1 else title for title in footer]
    index = pd.Index([*texts.index, *keys])
    index = index.set_names(texts.index.names) if len(index) else texts.index
    return pd.DataFrame([*texts.to_numpy().tolist(), *footer.values()], index, texts.columns)
