"""Say how many features are enough."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from dgse.report.statistics.features import AUTO, Selection, Selections, read_selections
from dgse.report.statistics.grid import is_feature_sweep, labels
from dgse.report.statistics.metrics import Metric, find_metric
from dgse.report.words.phrases import ALL_FEATURES, counted, listing, printable

if TYPE_CHECKING:
    import xarray as xr


def enough_sentences(results: xr.Dataset, dataset: Any, metric: str) -> list[str]:
    """For the verdict on one dataset. An ensemble sweep has none."""
    if not is_feature_sweep(results):
        return []
    selections, found = read_selections(results, dataset, metric), find_metric(results, metric)
    sentences = []
    if selections.reducing and not math.isnan(selections.score_of_all):
        sentences += _describe_enough(selections, found)
    elif selections.reducing and ALL_FEATURES not in labels(results, "method_name"):
        sentences.append('To learn how many features are enough, add the method "all".')
    if automatic := [each for each in selections.scored if each.k == AUTO]:
        best = selections.best(automatic)
        kept = f"{best.fewest:,} to " * (best.fewest < best.most) + counted(best.most, "feature")
        sentences.append(
            f'With k="auto", chosen from the training rows alone, {printable(best.method)} '
            f"{'does best: it ' * (len(automatic) > 1)}keeps {kept} and scores {found.with_unit(best.score)}."
        )
    return sentences


def _describe_enough(selections: Selections, metric: Metric) -> list[str]:
    goal = (
        f"within {metric.gap(selections.tolerance)} of all {counted(selections.n_features, 'feature')} "
        f"({metric.with_unit(selections.score_of_all)})"
    )
    if not selections.enough:
        nearest = selections.best(selections.reducing)
        return [f"No k that was tried is {goal}; the nearest is {_scored(nearest, metric)}."]
    smallest, *others = selections.enough
    sentences = [f"The smallest k that is enough, {goal}, is {_scored(smallest, metric)}."]
    if others:
        sentences.append(
            f"Of the other methods, {listing((f'{each.method} needs {each.k}' for each in others), 5)}."
        )
    return sentences


def _scored(selection: Selection, metric: Metric) -> str:
    return f"k = {selection.k} with {printable(selection.method)} ({metric.with_unit(selection.score)})"
