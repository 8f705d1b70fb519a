"""Tables of scores: as numbers, and as the text that the terminal, the page and the exports show."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.comparison import Comparison, outcomes_for
from dgse.report.statistics.scores import (
    Scores,
    cells,
    is_feature_sweep,
    mean_where,
    overall_status,
    variable,
)
from dgse.report.words.phrases import counted, sentence_case
from dgse.report.words.verdict import best_methods

if TYPE_CHECKING:
    import xarray as xr


def _fold_mean(comparison: Comparison, name: str) -> np.ndarray:
    scores = comparison.by_row
    values = np.where(scores.status == "done", cells(comparison.results, name), np.nan)
    return mean_where(values, scores.applies)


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
    }
    rows = scores.rows.repeat(len(scores.methods)).to_frame(index=False)
    index = pd.MultiIndex.from_frame(rows.assign(method_name=scores.methods * len(scores.rows)))
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)


def _shown(scores: Scores, texts: np.ndarray) -> pd.DataFrame:
    """Lay out texts by row and method, without the rows where k is above the number of features."""
    return scores.frame(texts)[scores.applies.any(axis=(1, 2))]


def score_texts(comparison: Comparison) -> pd.DataFrame:
    """'mean ± deviation', or why there is none."""
    scores, metric = comparison.by_row, comparison.metric
    means, deviations, overall = scores.means, scores.deviations, overall_status(scores.status)
    texts = np.empty(means.shape, dtype=object)
    for cell, status in np.ndenumerate(overall):
        if status in ("failed", "pending"):
            folds = scores.status[cell]
            texts[cell] = f"{status} {(folds == status).sum()}/{(folds != 'skipped').sum()}"
        elif np.isnan(means[cell]):
            texts[cell] = "n/a"
        else:
            spread = "" if np.isnan(deviations[cell]) else f" ± {metric.deviation(deviations[cell])}"
            texts[cell] = metric.number(means[cell]) + spread
    return _shown(scores, texts)


def score_marks(comparison: Comparison) -> pd.DataFrame:
    """'best' for the best mean of a row, 'worse' if significantly worse than that, else ''."""
    scores = comparison.by_row
    marks = []
    for (_, means), tests in zip(scores.frame(scores.means).iterrows(), comparison.row_tests, strict=True):
        best = best_methods(means, scores.metric.sign) if means.count() > 1 else []
        outcomes = outcomes_for(best[0], tests) if best else {}
        marks.append(
            [
                "best" if name in best else "worse" if outcomes.get(name) == "win" else ""
                for name in means.index
            ]
        )
    return _shown(scores, np.array(marks, dtype=object))


def overall_texts(comparison: Comparison) -> dict[str, list[str]]:
    """The lines under the table of scores. An average is missing if any dataset's mean is."""
    used = comparison.means[comparison.by_dataset.applies.any(axis=(1, 2))]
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


def score_caption(comparison: Comparison) -> str:
    n_folds = comparison.by_row.applies.sum(-1)
    most = int(n_folds.max())
    heading = sentence_case(comparison.metric.heading)
    if most < 2:
        return heading + " on one fold" * most
    up_to = "up to " if (n_folds[n_folds > 0] < most).any() else ""
    return f"{heading}, mean ± standard deviation over {up_to}{counted(most, 'fold')}"


def failures(results: xr.Dataset, scores: Scores) -> pd.DataFrame:
    """Count the failed folds of each dataset, method and message."""
    rows, methods, _ = failed = np.nonzero(scores.status == "failed")
    table = pd.DataFrame(
        {
            "dataset": scores.rows.get_level_values("dataset")[rows],
            "method_name": np.array(scores.methods, dtype=object)[methods],
            "error": cells(results, "error")[failed],
        }
    )
    return table.groupby(list(table.columns), sort=False).size().reset_index(name="folds")


def stability_texts(comparison: Comparison) -> pd.DataFrame | None:
    """How far the folds of a feature sweep agree on what to select."""
    if not is_feature_sweep(comparison.results):
        return None
    scores = comparison.by_row
    overlap = variable(comparison.results, "stability", "dataset", "k", "method_name").values
    overlap = np.where(
        overall_status(scores.status) == "done", overlap.reshape(-1, len(scores.methods)), np.nan
    )
    return _shown(scores, overlap).map(lambda value: "n/a" if np.isnan(value) else f"{value:.2f}")
