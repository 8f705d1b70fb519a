"""The summary that a sweep prints."""

from __future__ import annotations

import shutil
import textwrap
import unicodedata
from typing import TYPE_CHECKING

from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.tables import scores as tables
from dgse.report.tables.recommended import FEATURES_IN_VIEW, recommended_features
from dgse.report.tables.searches import chosen_params, setting_text
from dgse.report.words.phrases import counted, printable
from dgse.report.words.verdict import reach_verdict

if TYPE_CHECKING:
    import xarray as xr

MARKS = {"best": "*", "worse": "<", "": " "}
LEGEND = {"best": "* best in its row", "worse": "< significantly worse ({test}, Holm, 5%)"}
WIDTH_WITHOUT_TERMINAL = 132
PROSE_WIDTH = 100
FAILURES_SHOWN = 3
SEARCHES_SHOWN = 8
MOST_DATASETS_WITH_FEATURES = 3
GAP = "  "


def summary(results: xr.Dataset, *, metric: str = "accuracy") -> str:
    """Return the table of scores and the verdict, as plain text.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it. It may be incomplete.
    metric : str, default="accuracy"
        Any score of the grid.

    Returns
    -------
    str
        A table too wide for the terminal is continued below itself.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> print(summary(results))  # doctest: +ELLIPSIS
    Accuracy (%), pooled ± standard deviation over 3 folds
    ...
    """
    comparison = Comparison(results, metric)
    width = shutil.get_terminal_size((WIDTH_WITHOUT_TERMINAL, 0)).columns
    paragraphs = [_wrap(text, width) for text in reach_verdict(comparison).paragraphs()]
    prose = "\n\n".join(paragraphs).replace("\n\n- ", "\n- ")
    parts = [
        *_score_table(comparison, width),
        *_features(comparison, width),
        _searches(comparison, width),
        _failures(comparison, width),
        prose,
    ]
    return "\n\n".join(part for part in parts if part)


def _wrap(text: str, width: int) -> str:
    indent = "  " if text.startswith("- ") else ""
    return textwrap.fill(
        text,
        min(width, PROSE_WIDTH),
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _score_table(comparison: Comparison, width: int) -> list[str]:
    texts, marks = tables.score_texts(comparison), tables.score_marks(comparison)
    if texts.empty:
        return []
    footer = (
        tables.overall_texts(comparison)
        | tables.probability_texts(comparison)
        | tables.average_cost_texts(comparison)
    )
    keys = texts.index.to_frame().map(printable)
    stubs = [_column("dataset", list(keys["dataset"]), list(footer), left=True)]
    if "k" in keys:
        stubs.append(_column("k", list(keys["k"]), [""] * len(footer)))
    columns = [
        _column(
            printable(method) + " ",
            [text + MARKS[mark] for text, mark in zip(texts[method], marks[method], strict=True)],
            [line[position] + " " for line in footer.values()],
        )
        for position, method in enumerate(comparison.methods)
    ]
    blocks = [[*stubs, columns[0]]]
    for column in columns[1:]:
        if sum(_width(each[0] + GAP) for each in blocks[-1]) + _width(column[0]) > width:
            blocks.append([*stubs])
        blocks[-1].append(column)
    printed = ["\n".join(GAP.join(line).rstrip() for line in zip(*block, strict=True)) for block in blocks]
    legend = "   ".join(
        text.format(test=comparison.test_name)
        for mark, text in LEGEND.items()
        if (marks == mark).any(axis=None)
    )
    return [tables.score_caption(comparison), *printed, legend]


def _column(heading: str, body: list[str], footer: list[str], *, left: bool = False) -> list[str]:
    width = max(map(_width, [heading, *body, *footer]))
    lines = [heading, "-" * width, *body, "-" * width, *footer]
    padding = [" " * (width - _width(line)) for line in lines]
    return [line + pad if left else pad + line for line, pad in zip(lines, padding, strict=True)]


def _width(text: str) -> int:
    """Count terminal columns: two for a wide character, none for an accent."""
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char)
    )


def _features(comparison: Comparison, width: int) -> list[str]:
    datasets = comparison.overall.index
    if len(datasets) > MOST_DATASETS_WITH_FEATURES and is_feature_sweep(comparison.results):
        return ["The report names the features that were kept on each dataset."]
    blocks = []
    for caption, texts in filter(None, (recommended_features(comparison, name) for name in datasets)):
        shown = texts.head(FEATURES_IN_VIEW).reset_index()
        columns = [_column(heading, list(body), [], left=True)[:-1] for heading, body in shown.items()]
        lines = [_shorten(GAP.join(line).rstrip(), width) for line in zip(*columns, strict=True)]
        if len(texts) > len(shown):
            lines.append(f"The report lists {len(texts) - len(shown):,} more.")
        blocks += [caption, "\n".join(lines)]
    return blocks


def _shorten(line: str, width: int) -> str:
    is_rule = not line.strip("- ")
    return line[:width] if is_rule or len(line) <= width else line[: width - 3] + "..."


def _searches(comparison: Comparison, width: int) -> str:
    """The commonest choice of each search, at the method's best k."""
    chosen = chosen_params(comparison.results)
    commonest = {
        (row.dataset, row.method_name, getattr(row, "k", None)): row for row in chosen[::-1].itertuples()
    }
    lines = [
        printable(
            f"On {dataset}, {entry.name} chose {setting_text(row.chosen_params)} "
            f"in {row.folds} of {counted(row.n_folds, 'fold')}."
        )
        for dataset in chosen["dataset"].unique()
        for entry in comparison.best_entries(dataset)
        if (row := commonest.get((dataset, entry.method, entry.k)))
    ]
    if len(lines) > SEARCHES_SHOWN:
        lines[SEARCHES_SHOWN:] = ["The report lists what the other searches chose."]
    return "\n".join(_wrap(line, width) for line in lines)


def _failures(comparison: Comparison, width: int) -> str:
    failed = tables.failures(comparison.results, comparison.by_row)
    lines = [
        f"{printable(method)} failed on {counted(folds, 'fold')} of {printable(dataset)}: "
        + printable(" ".join(error.split()))[:300]
        for dataset, method, error, folds in failed.head(FAILURES_SHOWN).itertuples(index=False)
    ]
    if len(failed) > FAILURES_SHOWN:
        lines.append(f"The report lists {counted(len(failed) - FAILURES_SHOWN, 'more failure')}.")
    return "\n".join(_wrap(line, width) for line in lines)
