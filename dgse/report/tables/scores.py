"""Tables of scores: as numbers, and as the text that the terminal, the page and the exports show."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.comparison import Comparison, best_methods, outcomes_for
from dgse.report.statistics.grid import is_feature_sweep, read_by_row
from dgse.report.statistics.metrics import metric_names
from dgse.report.statistics.scores import Scores, mean_where, overall_status, read_scores
from dgse.report.words.phrases import counted

if TYPE_CHECKING:
    import xarray as xr

PROBABILITY_SCORES = {"log_loss": "log loss", "calibration_error": "calibration error (%)"}


def _fold_mean(comparison: Comparison, name: str) -> np.ndarray:
    scores = comparison.by_row
    values = np.where(scores.status == "done", read_by_row(comparison.results, name, "fold"), np.nan)
    # Only the whole ensemble was counted and timed.
    at_size = (
        np.where(np.isnan(scores.means), np.nan, comparison.size or 0) if name == "n_members" else np.nan
    )
    return np.where(comparison.is_at_own_size, mean_where(values, scores.applies), at_size)


def numeric_scores(comparison: Comparison) -> pd.DataFrame:
    scores = comparison.by_row
    columns = {
        "mean": scores.means,
        "std": scores.deviations,
        "n_members": _fold_mean(comparison, "n_members"),
        "fit_seconds": _fold_mean(comparison, "fit_seconds"),
        "n_folds": scores.applies.sum(-1),
        "n_done": (scores.status == "done").sum(-1),
        "status": overall_status(scores.status),
        "pooled": np.full_like(scores.means, np.nan) if scores.pooled is None else scores.overall,
    }
    rows = scores.rows.repeat(len(scores.methods)).to_frame(index=False)
    index = pd.MultiIndex.from_frame(rows.assign(method_name=scores.methods * len(scores.rows)))
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _shown(scores: Scores, texts: np.ndarray) -> pd.DataFrame:
    """Lay out texts by row and method, without the rows where k is above the number of features."""
    return scores.frame(texts)[scores.applies.any(axis=(1, 2))]


def score_texts(comparison: Comparison) -> pd.DataFrame:
    """'score ± deviation', or why there is none."""
    scores, metric = comparison.by_row, comparison.metric
    overall, deviations = scores.overall, scores.deviations
    texts = np.empty(overall.shape, dtype=object)
    for cell, status in np.ndenumerate(overall_status(scores.status)):
        if status in ("failed", "pending"):
            folds = scores.status[cell]
            texts[cell] = f"{status} {(folds == status).sum()}/{(folds != 'skipped').sum()}"
        elif np.isnan(overall[cell]):
            texts[cell] = "not run" if status == "skipped" else "n/a"
        else:
            spread = "" if np.isnan(deviations[cell]) else f" ± {metric.rounded(deviations[cell])}"
            texts[cell] = metric.number(overall[cell]) + spread
    return _shown(scores, texts)


def score_marks(comparison: Comparison) -> pd.DataFrame:
    """'best' for the best score of a row, 'worse' if significantly worse than that, else ''."""
    scores = comparison.by_row
    marks = []
    for (_, row), tests in zip(scores.frame(scores.overall).iterrows(), comparison.row_tests, strict=True):
        best = best_methods(row, scores.metric.sign) if row.count() > 1 else []
        outcomes = outcomes_for(best[0], tests) if best else {}
        marks.append(
            ["best" if name in best else "worse" if outcomes.get(name) == "win" else "" for name in row.index]
        )
    return _shown(scores, np.array(marks, dtype=object))


def overall_texts(comparison: Comparison) -> dict[str, list[str]]:
    """The lines under the table of scores. An average is missing if any dataset's score is."""
    used = comparison.overall[comparison.by_dataset.applies.any(axis=(1, 2))]
    if len(used) < 2:
        return {}
    averages = used.mean(skipna=False)
    lines = {"average": ["n/a" if np.isnan(mean) else comparison.metric.number(mean) for mean in averages]}
    if len(ranks := comparison.friedman.mean_ranks) > 1:
        lines["mean rank"] = [f"{ranks[name]:.2f}" if name in ranks else "n/a" for name in comparison.methods]
    return lines


def _members_text(members: float) -> str:
    return "n/a" if np.isnan(members) else f"{members:.1f}".removesuffix(".0")


def _seconds_text(seconds: float) -> str:
    return "n/a" if np.isnan(seconds) else f"{seconds:.{3 if seconds < 1 else 1}f}"


def cost_texts(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """Member counts and fit times, each a mean over folds."""
    formats = {"members": ("n_members", _members_text), "fit seconds": ("fit_seconds", _seconds_text)}
    if is_feature_sweep(comparison.results):
        del formats["members"]
    return {
        title: _shown(comparison.by_row, _fold_mean(comparison, name)).map(as_text)
        for title, (name, as_text) in formats.items()
    }


def average_cost_texts(comparison: Comparison) -> dict[str, list[str]]:
    """Member counts and fit times, each a mean over folds and then over rows."""
    applies = comparison.by_row.applies.any(axis=2)
    members, seconds = (
        mean_where(_fold_mean(comparison, name), applies, 0) for name in ("n_members", "fit_seconds")
    )
    lines = {"members": list(map(_members_text, members)), "fit seconds": list(map(_seconds_text, seconds))}
    if is_feature_sweep(comparison.results):
        del lines["members"]
    return lines


def _number_or_gap(scores: Scores, value: float) -> str:
    return "n/a" if np.isnan(value) else scores.metric.number(value)


def probability_texts(comparison: Comparison) -> dict[str, list[str]]:
    """Log loss and calibration error, each a mean over rows, unless the table above already shows it."""
    lines = {}
    for name, title in PROBABILITY_SCORES.items():
        if name in comparison.results and name != comparison.metric.name:
            scores = read_scores(comparison.results, name)
            averages = mean_where(scores.overall, scores.applies.any(axis=(1, 2))[:, None], 0)
            if not np.isnan(averages).all():
                lines[title] = [_number_or_gap(scores, average) for average in averages]
    return lines


def every_score_texts(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """For each dataset, all the grid's scores by method, from the best method down."""
    every = [read_scores(comparison.results, name) for name in metric_names(comparison.results)]
    columns = [(scores, scores.overall) for scores in every]
    tables = {}
    for dataset in comparison.overall.index:
        entries = comparison.best_entries(dataset)
        texts = pd.DataFrame(
            [
                [_number_or_gap(scores, values[entry.place]) for scores, values in columns]
                for entry in entries
            ],
            [entry.name for entry in entries],
            [scores.metric.heading + ", mean over folds" * (scores.pooled is None) for scores in every],
        )
        tables[dataset] = texts.loc[:, (texts != "n/a").any()]
    return tables


def score_caption(comparison: Comparison) -> str:
    n_folds = comparison.by_row.applies.sum(-1)
    most = int(n_folds.max())
    heading = comparison.metric.heading + (f" at ensemble size {comparison.size}" if comparison.size else "")
    if most < 2:
        return heading + " on one fold" * most
    up_to = "up to " if (n_folds[n_folds > 0] < most).any() else ""
    centre = "mean" if comparison.by_row.pooled is None else "pooled"
    return f"{heading}, {centre} ± standard deviation over {up_to}{counted(most, 'fold')}"


def failures(results: xr.Dataset, scores: Scores) -> pd.DataFrame:
    """Count the failed folds of each dataset, method and message."""
    rows, methods, _ = failed = np.nonzero(scores.status == "failed")
    table = pd.DataFrame(
        {
            "dataset": scores.rows.get_level_values("dataset")[rows],
            "method_name": np.array(scores.methods, dtype=object)[methods],
            "error": read_by_row(results, "error", "fold")[failed],
        }
    )
    return table.groupby(list(table.columns), sort=False).size().reset_index(name="folds")


def stability_texts(comparison: Comparison) -> pd.DataFrame | None:
    """How far the folds of a feature sweep agree on what to select."""
    if not is_feature_sweep(comparison.results):
        return None
    scores = comparison.by_row
    is_done = overall_status(scores.status) == "done"
    overlap = np.where(is_done, read_by_row(comparison.results, "stability"), np.nan)
    return _shown(scores, overlap).map(lambda value: "n/a" if np.isnan(value) else f"{value:.2f}")
