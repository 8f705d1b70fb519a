"""Write a sweep's tables as files."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.comparison import PAIR, Comparison
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.tables import formats
from dgse.report.tables import scores as tables
from dgse.report.tables.features import enough_features, kept_features
from dgse.report.tables.searches import chosen_params
from dgse.report.words.phrases import ALL_FEATURES
from dgse.support.files import replacing

if TYPE_CHECKING:
    import xarray as xr

LATEX_MARKS = {"best": r"\textbf{%s}", "worse": r"%s\rlap{$^{\downarrow}$}", "": "%s"}
LATEX_LEGEND = "Bold is the best of its row; an arrow is significantly worse ({test}, Holm, 5%)."


def export_tables(
    results: xr.Dataset,
    directory: str | os.PathLike[str],
    format: str,
    *,
    metric: str = "accuracy",
    booktabs: bool = False,
) -> list[Path]:
    """Write the scores and every test, one table a file.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.
    directory : str or path-like
        Created if need be. Each file's name starts with the metric.
    format : {"csv", "markdown", "latex"}
    metric : str, default="accuracy"
        Any score of the grid.
    booktabs : bool, default=False
        Draw LaTeX's rules with the booktabs package.

    Returns
    -------
    list of pathlib.Path

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> with TemporaryDirectory() as folder:
    ...     export_tables(results, folder, "latex")[0].name
    'accuracy_summary.tex'
    """
    formats.check_format(format)
    comparison = Comparison(results, metric)
    named = {
        "summary": _summary_table(comparison),
        "scores": tables.numeric_scores(comparison),
        "t_tests": comparison.t_tests,
        "win_tie_loss": comparison.records,
        "wilcoxon": comparison.wilcoxon.set_index(PAIR),
        "ranks": comparison.friedman.mean_ranks,
    }
    if is_feature_sweep(results):
        named["kept_features"] = kept_features(results)
        if ALL_FEATURES in comparison.methods:
            named["enough_features"] = enough_features(results, metric=metric)
    if len(chosen := chosen_params(results)):
        named["chosen_params"] = chosen
    texts = {name: formats.format_table(table, format, booktabs=booktabs) for name, table in named.items()}
    if format == "latex":
        texts["summary"] = _latex_summary(comparison, named["summary"], booktabs)
    # A user's name for a score may hold what a file's name cannot.
    prefix = re.sub(r"[^\w@+-]", "_", metric)
    paths = [Path(directory, f"{prefix}_{name}.{formats.SUFFIXES[format]}") for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        with replacing(path) as draft:
            draft.write_bytes(text.encode())
    return paths


def _summary_table(comparison: Comparison) -> pd.DataFrame:
    texts, footer = tables.score_texts(comparison), tables.overall_texts(comparison)
    keys = [(title, "") if texts.index.nlevels > 1 else title for title in footer]
    index = pd.Index([*texts.index, *keys])
    index = index.set_names(texts.index.names) if len(index) else texts.index
    return pd.DataFrame([*texts.to_numpy().tolist(), *footer.values()], index, texts.columns)


def _latex_summary(comparison: Comparison, summary: pd.DataFrame, booktabs: bool) -> str:
    flat, marks = formats.flattened(summary), tables.score_marks(comparison)
    cells, n_keys = formats.escaped(flat, formats.latex_text), summary.index.nlevels
    for line in cells[1:]:
        line[n_keys:] = [text.replace("-", "$-$") for text in line[n_keys:]]
    for (row, column), mark in np.ndenumerate(marks.to_numpy()):
        cells[1 + row][n_keys + column] = LATEX_MARKS[mark] % cells[1 + row][n_keys + column]
    table = formats.tabular(flat, cells, booktabs=booktabs, n_footer_rows=len(summary) - len(marks))
    return (
        f"% {tables.score_caption(comparison)}.\n% {LATEX_LEGEND.format(test=comparison.test_name)}\n{table}"
    )
