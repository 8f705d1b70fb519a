"""Write a report's tables and figures as files."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from dgse.report import formats, frames, score_tables
from dgse.report.api import report_of
from dgse.report.blocks import Block, Curve, Figure, Section, TableBlock
from dgse.report.plots.canvas import FILE_STYLE, add_key, draw_figure
from dgse.report.statistics.comparison import PAIR, Comparison
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.words.phrases import ALL_FEATURES, p_text, sentence_case
from dgse.scores.metrics import METRICS, Metric
from dgse.support.files import replacing

if TYPE_CHECKING:
    from dgse.model import Choice

LONGEST_FILE_NAME = 60
LATEX_MARKS = {"best": r"\textbf{%s}", "worse": r"%s\rlap{$^{\downarrow}$}"}
# The columns that are in a score's unit, and the headings in LaTeX that are more than a name with spaces.
IN_SCORE_UNITS = re.compile(
    r"mean|std|pooled|score(_of_all)?|tolerance|loss|baseline|precision|recall|(\w+_)?(difference|low|high)"
)
HEADINGS = {
    "method_name": "Method",
    "std": "SD",
    "n_members": "Members",
    "n_folds": "All folds",
    "n_done": "Folds done",
    "n_datasets": "Datasets",
    "n_features": "Features",
    "fit_seconds": "Fit (s)",
    "p_value": "p",
    "p_holm": "p, Holm",
    "chosen_params": "Setting",
    "stand_ins": "Stand-ins",
    "is_recommended": "Recommended",
    "stopped_at": "Stopped at (rows)",
    "k": "k",
    "first": "Class A",
    "second": "Class B",
    "in_first": "In A",
    "in_second": "In B",
    "is_clear": "Clear",
}
AS_TEXT: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["p_value", "p_holm"], p_text),
    **dict.fromkeys(["mean_rank", "separation"], "{:.2f}".format),
    **dict.fromkeys(["is_recommended", "is_clear", "beats_baseline"], lambda holds: "yes" if holds else "no"),
    "fit_seconds": "{:.3f}".format,
    "metric": lambda name: METRICS[name].heading,
    "chosen_params": frames.setting_text,
}


def export_tables(
    results: xr.Dataset | Choice,
    directory: str | os.PathLike[str],
    format: str,
    *,
    metric: str = "accuracy",
    booktabs: bool = False,
) -> list[Path]:
    """Write the scores and every test, one table a file.

    Parameters
    ----------
    results : xarray.Dataset or Choice
        The grid of a sweep, a slice of it, or what `dgse.model.choose_model` returns.
    directory : str or path-like
        Created if need be. Each file's name starts with the metric.
    format : {"csv", "markdown", "latex"}
        LaTeX has headings in words, and scores in percent where the report has them so.
    metric : str, default="accuracy"
        Any score of the grid. A choice has its own.
    booktabs : bool, default=False
        Draw LaTeX's rules with the booktabs package.

    Returns
    -------
    list of pathlib.Path

    Notes
    -----
    A sweep has the tables summary, scores, t_tests, win_tie_loss, wilcoxon and ranks, and where they apply
    kept_features, enough_features and chosen_params. A choice has methods, every_score, classes, confusion,
    importance and pair_columns. CSV and Markdown give scores as fractions, except in the summary.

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
    texts = {}
    if isinstance(results, xr.Dataset):
        comparison = Comparison(results, metric)
        unit, tables = comparison.metric, _sweep_tables(comparison)
        summary = score_tables.score_table(comparison, score_tables.averages(comparison))
        texts["summary"] = _summary(summary, format, booktabs)
    else:
        unit, tables = METRICS[results.metric], _choice_tables(results)
    for name, table in tables.items():
        shown = _for_print(name, table, unit) if format == "latex" else table
        texts[name] = formats.format_table(shown, format, booktabs=booktabs)
    paths = [Path(directory, f"{_file_name(unit.name)}_{name}.{formats.SUFFIXES[format]}") for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        with replacing(path) as draft:
            draft.write_bytes(text.encode())
    return paths


def export_figures(
    results: xr.Dataset | Choice, directory: str | os.PathLike[str], *, metric: str = "accuracy"
) -> list[Path]:
    """Write each figure of the report as PDF, with TrueType fonts, and as SVG.

    Parameters
    ----------
    results : xarray.Dataset or Choice
        As for `export_tables`.
    directory : str or path-like
        Created if need be. Each file's name starts with the metric.
    metric : str, default="accuracy"
        Any score of the grid. A choice has its own.

    Returns
    -------
    list of pathlib.Path

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import sweep_ensembles
    >>> with TemporaryDirectory() as folder:
    ...     export_figures(sweep_ensembles("iris", ["nb"], cv=3, progress=False), folder)[0].name
    'accuracy_iris_scores.pdf'
    """
    from matplotlib import style

    prefix = _file_name(metric if isinstance(results, xr.Dataset) else results.metric)
    paths, uses = [], Counter[str]()
    with style.context(FILE_STYLE):
        for title, block in _figures(report_of(results, metric).blocks, ""):
            name = _file_name(re.sub(r"\W+", " ", title).strip().lower())
            uses[name] += 1
            stem = f"{prefix}_{name}" if uses[name] == 1 else f"{prefix}_{name}-{uses[name]}"
            drawing = draw_figure(block)
            if isinstance(block, Figure) and block.key:
                add_key(drawing.axes[0], block.key)
            for suffix, date in [("pdf", "CreationDate"), ("svg", "Date")]:
                paths.append(Path(directory, f"{stem}.{suffix}"))
                with replacing(paths[-1]) as draft:
                    drawing.savefig(draft, format=suffix, bbox_inches="tight", metadata={date: None})
    return paths


def _figures(blocks: Iterable[Block], dataset: str) -> Iterator[tuple[str, Figure | Curve]]:
    for block in blocks:
        drawn = block.figure if isinstance(block, TableBlock) else block
        if isinstance(drawn, Section):
            yield from _figures([*drawn.summary, *drawn.details], drawn.dataset or dataset)
        elif isinstance(drawn, Figure | Curve):
            yield f"{dataset} {drawn.title}", drawn


def _file_name(name: str) -> str:
    """A user's name may hold what a file's name cannot."""
    return re.sub(r"[^\w@+-]", "_", name)[:LONGEST_FILE_NAME]


def _sweep_tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    results = comparison.results
    tables = {
        "scores": frames.numeric_scores(comparison),
        "t_tests": comparison.t_tests,
        "win_tie_loss": comparison.records,
        "wilcoxon": comparison.wilcoxon.set_index(PAIR),
        "ranks": comparison.friedman.mean_ranks.to_frame(),
    }
    if is_feature_sweep(results):
        tables["kept_features"] = frames.kept_features(results)
        if ALL_FEATURES in comparison.methods:
            tables["enough_features"] = frames.enough_features(results, metric=comparison.metric.name)
    if len(chosen := frames.chosen_params(results)):
        tables["chosen_params"] = chosen
    return tables


def _choice_tables(choice: Choice) -> dict[str, pd.DataFrame]:
    return {
        "methods": choice.methods.rename_axis("method_name"),
        "every_score": choice.evaluation.scores.rename_axis("metric"),
        "classes": choice.evaluation.by_class.rename_axis("class"),
        "confusion": choice.evaluation.confusion.rename_axis("true_class"),
        "importance": choice.importance.rename_axis("column"),
        "pair_columns": choice.pair_columns.reset_index(drop=True),
    }


def _for_print(name: str, table: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """With headings in words, and every score in the unit that the report gives it."""
    if name == "confusion":  # its headings are the user's classes
        return table.rename_axis("True class")
    flat, headings = _essentials(name, formats.flattened(table)), dict(HEADINGS)
    metric = METRICS["accuracy"] if name == "classes" else metric
    units = [METRICS[each] for each in flat["metric"]] if name == "every_score" else [metric] * len(flat)
    for column in flat.columns:
        headings.setdefault(column, sentence_case(column.replace("_", " ")))
        if column in AS_TEXT:
            flat[column] = flat[column].map(AS_TEXT[column], na_action="ignore")
        elif IN_SCORE_UNITS.fullmatch(column):
            numbers = zip(units, flat[column], strict=True)
            flat[column] = [None if pd.isna(value) else unit.number(value) for unit, value in numbers]
            if metric.is_percent and name != "every_score":  # there, each row names its own unit
                headings[column] += " (%)"
    for low in [column for column in flat.columns if column.endswith("low")]:
        ends = zip(flat[low], flat.pop(low.removesuffix("low") + "high"), strict=True)
        flat[low] = [None if pd.isna(least) else f"{least} to {most}" for least, most in ends]
        headings[low] = "95% CI"
    return flat.rename(columns=headings)


def _essentials(name: str, flat: pd.DataFrame) -> pd.DataFrame:
    """A page is narrow, so a test keeps only the difference that it is about, and empty columns go."""
    if tested := {"t_tests": "pooled_difference", "wilcoxon": "typical_difference"}.get(name):
        flat["difference"] = flat[tested].astype(float).fillna(flat["difference"].astype(float))
        names = [column for column in flat.columns if column in ("dataset", *PAIR, "n_datasets")]
        return flat[[*names, "difference", "low", "high", "p_value", "p_holm", "outcome"]].copy()
    if name == "scores" and flat["status"].eq("done").all():
        return flat.drop(columns=["n_done", "status"]).rename(columns={"n_folds": "folds"})
    if name == "methods" and flat["stopped_at"].isna().all():
        return flat.drop(columns="stopped_at")
    return flat


def _summary(table: TableBlock, format: str, booktabs: bool) -> str:
    """The printed table of scores."""
    columns = table.columns()
    texts = [[f"{cell.text} {cell.detail}".strip() for cell in column.cells] for column in columns]
    flat = pd.DataFrame(zip(*texts, strict=True), columns=table.headings)
    if format != "latex":
        return formats.format_table(flat, format)
    cells = formats.latex_cells(flat)
    cells[0][0] = "Dataset"
    for line in cells[1 + len(table.rows) :]:
        line[0] = sentence_case(line[0])
    for place, column in enumerate(columns[table.n_names :], table.n_names):
        for line, cell in zip(cells[1:], column.cells, strict=True):
            line[place] = LATEX_MARKS.get(cell.mark, "%s") % line[place]
    legend = f"% Bold is the best of its row; an arrow is significantly worse ({table.worse_by}).\n"
    tabular = formats.tabular(flat, cells, booktabs=booktabs, n_footer_rows=len(table.footer))
    return f"% {table.title}.\n{legend if table.worse_by else ''}{tabular}"
