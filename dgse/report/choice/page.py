"""The page of `dgse choose`."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.model.choosing.shortlist import BASELINE
from dgse.report import panels
from dgse.report.choice import tables, words
from dgse.report.plots import canvas
from dgse.report.plots.intervals import draw_intervals
from dgse.report.plots.pictures import PANEL_WIDTH, picture
from dgse.report.rendering import write_page
from dgse.scores.metrics import Metric

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from dgse.model import Choice, Evaluation

COLUMNS_DRAWN = 12


def write_choice(choice: Choice, path: str | os.PathLike[str]) -> None:
    """Write the report of ``dgse choose``: one HTML file that needs no network and runs no script.

    Parameters
    ----------
    choice : Choice
        From `dgse.model.choose_model`.
    path : str or path-like
        An existing file is replaced, once the new one is complete.

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> write_choice(choose_model("wine", out="wine"), "wine/report.html")  # doctest: +SKIP
    """
    evaluation, metric = choice.evaluation, words.metric_named(choice.metric)
    counts, bins = evaluation.confusion, evaluation.calibration.to_numpy(dtype=float)
    specification = json.loads(choice.results.attrs["specification"])
    contents = {
        "choice": choice,
        "metric": metric,
        "words": words,
        "methods_picture": _methods_picture(choice, metric),
        "importance_picture": _importance_picture(choice, metric),
        "predictions": panels.prediction_panels(counts, bins, _independent_rows(evaluation)),
        "confusion": panels.confusion_panel(counts),
        "pairs": _pairs(choice),
        "method_texts": tables.method_texts(choice),
        "score_texts": tables.score_texts(evaluation),
        "class_texts": tables.class_texts(evaluation),
        "importance_texts": tables.importance_texts(choice),
        "versions": json.loads(choice.results.attrs["versions"]),
        "specification": {"recommended": choice.procedure.recipe, **specification},
    }
    write_page("choice.html.j2", path, contents)


def _independent_rows(evaluation: Evaluation) -> int:
    """How many independent rows the accuracy's interval is worth, for the calibration's intervals."""
    if evaluation.n_groups is None:
        return evaluation.n_rows
    share, low, high = evaluation.scores.loc["accuracy", ["score", "low", "high"]]
    worth = share * (1 - share) * (2 * 1.96 / (high - low)) ** 2
    return int(np.clip(worth, evaluation.n_groups, evaluation.n_rows))


def _methods_picture(choice: Choice, metric: Metric) -> str:
    table, name = choice.methods, words.recommended_name(choice)
    baseline = choice.procedure.baseline
    if choice.method != BASELINE:  # its line stands for it, and is left off a scale that it would squash
        table = table.drop(BASELINE)
    return picture(
        lambda ax: draw_intervals(ax, table, metric, baseline=baseline, highlight=name),
        PANEL_WIDTH,
        canvas.rows_height(len(table)),
    )


def _importance_picture(choice: Choice, metric: Metric) -> str | None:
    table = choice.importance.head(COLUMNS_DRAWN)
    if table.empty or not table["high"].any():
        return None
    return picture(
        lambda ax: _draw_importance(ax, table, metric), PANEL_WIDTH, canvas.rows_height(len(table))
    )


def _draw_importance(ax: Axes, table: pd.DataFrame, metric: Metric) -> None:
    places, scaled = np.arange(len(table)), metric.scale * table
    ax.barh(places, scaled["loss"], 0.65, color=np.where(table["low"] > 0, "#56a0d3", "#c5cbd3").tolist())
    ax.hlines(places, scaled["low"], scaled["high"], color="#1c2430", linewidth=1)
    ax.axvline(0, color="#1c2430", linewidth=0.8)
    canvas.name_rows(ax, [canvas.label(name) for name in table.index])
    ax.set_xlabel(f"Worsening of {metric.title}" + " (points)" * metric.is_percent)


def _pairs(choice: Choice) -> list[dict[str, Any]]:
    return [
        {"first": first, "second": second, "columns": lines.to_dict("records")}
        for (first, second), lines in choice.pair_columns.groupby(["first", "second"], sort=False)
    ]
