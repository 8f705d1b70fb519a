"""A sweep's tables with a column for each method, and a row for each dataset or each dataset and k."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from dgse.report.blocks import TableBlock, TableCell
from dgse.report.statistics.comparison import Comparison, Entry, best_methods, outcomes_for
from dgse.report.statistics.grid import is_feature_sweep, read_by_row
from dgse.report.statistics.scores import Scores, mean_where, metric_names, overall_status, read_scores
from dgse.support.messages import counted

PROBABILITY_SCORES = {"log_loss": "log loss", "calibration_error": "calibration error (%)"}


def fold_mean(comparison: Comparison, name: str) -> np.ndarray:
    """By row and method: the mean of n_members or fit_seconds."""
    scores = comparison.by_row
    values = np.where(scores.status == "done", read_by_row(comparison.results, name, "fold"), np.nan)
    # Only the whole ensemble was counted and timed.
    at_size = (
        np.where(np.isnan(scores.means), np.nan, comparison.size or 0) if name == "n_members" else np.nan
    )
    return np.where(comparison.is_at_own_size, mean_where(values, scores.applies), at_size)


def other_scores(comparison: Comparison) -> list[Scores]:
    """Each of the grid's scores but the one that is reported."""
    results = comparison.results
    return [read_scores(results, name) for name in metric_names(results) if name != comparison.metric.name]


def main_table(comparison: Comparison, others: list[Scores]) -> Iterator[TableBlock]:
    """The scores, above their averages and each method's other averages. There is none without rows."""
    footer, applies = averages(comparison), comparison.by_row.applies.any(axis=2)
    for scores in others:
        means = mean_where(scores.overall, applies.any(axis=1, keepdims=True), 0)
        if scores.metric.name in PROBABILITY_SCORES and not np.isnan(means).all():
            footer[PROBABILITY_SCORES[scores.metric.name]] = _texts(means, scores.metric.number)
    for title, (values, as_text) in _costs(comparison).items():
        footer[title] = _texts(mean_where(values, applies, 0), as_text)
    if applies.any():
        yield score_table(comparison, footer)


def score_table(comparison: Comparison, footer: dict[str, list[str]]) -> TableBlock:
    scores, metric = comparison.by_row, comparison.metric
    overall, deviations = scores.frame(scores.overall), scores.deviations
    statuses = overall_status(scores.status)
    cells = np.empty(overall.shape, dtype=object)
    for row, ((_, line), tests) in enumerate(zip(overall.iterrows(), comparison.row_tests, strict=True)):
        best = best_methods(line, metric.sign) if line.count() > 1 else []
        outcomes = outcomes_for(best[0], tests) if best else {}
        for column, (method, score) in enumerate(line.items()):
            place = row, column
            status, folds, deviation = statuses[place], scores.status[place], deviations[place]
            if status in ("failed", "pending"):
                cell = TableCell(status, f"{(folds == status).sum()}/{(folds != 'skipped').sum()}", "missing")
            elif np.isnan(score):
                cell = TableCell("not run" if status == "skipped" else "n/a", mark="missing")
            else:
                cell = TableCell(
                    metric.number(score),
                    "" if np.isnan(deviation) else f"± {metric.rounded(deviation)}",
                    "best" if method in best else "worse" if outcomes.get(method) == "win" else "",
                )
            cells[place] = cell
    note = "" if scores.pooled is None else "A pooled score is that of all out-of-fold predictions together."
    worse_by = f"{comparison.test_name}, Holm, 5%" if len(comparison.methods) > 1 else ""
    return _by_method(comparison, cells, _caption(comparison), note, footer, worse_by)


def averages(comparison: Comparison) -> dict[str, list[str]]:
    """Over datasets. An average is missing if any dataset's score is."""
    used = comparison.overall[comparison.by_dataset.applies.any(axis=(1, 2))]
    if len(used) < 2:
        return {}
    lines = {"average": _texts(used.mean(skipna=False), comparison.metric.number)}
    if len(ranks := comparison.friedman.mean_ranks) > 1:
        lines["mean rank"] = _texts(ranks.reindex(comparison.methods), "{:.2f}".format)
    return lines


def cost_tables(comparison: Comparison) -> Iterator[TableBlock]:
    if not comparison.by_row.applies.any():
        return
    for title, (values, as_text) in _costs(comparison).items():
        cells = [_texts(row, as_text) for row in values]
        yield _by_method(comparison, cells, f"{title.capitalize()}, mean over folds")


def stability_table(comparison: Comparison) -> Iterator[TableBlock]:
    if is_feature_sweep(comparison.results) and comparison.by_row.applies.any():
        is_done = overall_status(comparison.by_row.status) == "done"
        overlaps = np.where(is_done, read_by_row(comparison.results, "stability"), np.nan)
        note = "Mean overlap (Jaccard) between the columns that two folds select: 1 if they always agree."
        cells = [_texts(row, "{:.2f}".format) for row in overlaps]
        yield _by_method(comparison, cells, "Overlap of the folds' selections", note)


def score_columns(others: list[Scores], entries: list[Entry]) -> dict[str, list[str]]:
    """By heading: each score that any of these methods has."""
    columns = {}
    for scores in others:
        values = np.array([scores.overall[entry.place] for entry in entries])
        if not np.isnan(values).all():
            heading = scores.metric.heading + (", mean over folds" if scores.pooled is None else "")
            columns[heading] = _texts(values, scores.metric.rounded)
    return columns


def _costs(comparison: Comparison) -> dict[str, tuple[np.ndarray, Callable[[float], str]]]:
    costs: dict[str, tuple[np.ndarray, Callable[[float], str]]] = {}
    if not is_feature_sweep(comparison.results):
        costs["members"] = fold_mean(comparison, "n_members"), lambda mean: f"{mean:.1f}".removesuffix(".0")
    costs["fit seconds"] = (
        fold_mean(comparison, "fit_seconds"),
        lambda mean: f"{mean:.{3 if mean < 1 else 1}f}",
    )
    return costs


def _texts(values: np.ndarray | pd.Series, as_text: Callable[[float], str]) -> list[str]:
    return ["n/a" if np.isnan(value) else as_text(value) for value in values]


def _by_method(
    comparison: Comparison,
    cells: np.ndarray | list[list[str]],
    title: str,
    note: str = "",
    footer: dict[str, list[str]] | None = None,
    worse_by: str = "",
) -> TableBlock:
    """Lay out cells by row and method, without the rows where k is above the number of features."""
    keys, applies = comparison.by_row.rows.to_frame().astype(str), comparison.by_row.applies.any(axis=(1, 2))
    rows = [[*keys.iloc[row], *cells[row]] for row in np.flatnonzero(applies)]
    lines = [[name, *[""] * (keys.shape[1] - 1), *texts] for name, texts in (footer or {}).items()]
    headings = [*keys.columns, *comparison.methods]
    return TableBlock(headings, rows, title, note, lines, n_names=keys.shape[1], worse_by=worse_by)


def _caption(comparison: Comparison) -> str:
    n_folds = comparison.by_row.applies.sum(-1)
    most = int(n_folds.max())
    heading = comparison.metric.heading + (f" at ensemble size {comparison.size}" if comparison.size else "")
    if most < 2:
        return f"{heading} on one fold" if most else heading
    up_to = "up to " if (n_folds[n_folds > 0] < most).any() else ""
    centre = "mean" if comparison.by_row.pooled is None else "pooled"
    return f"{heading}, {centre} ± standard deviation over {up_to}{counted(most, 'fold')}"
