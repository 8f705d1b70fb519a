"""Say how many columns to keep, and which. The verdict, table and file read one Recommendation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.features import AUTO, Selections, SelectorAtK, read_kept, read_selections
from dgse.report.statistics.grid import at, is_feature_sweep
from dgse.report.words.phrases import ALL_FEATURES, listing
from dgse.scores.significance import DECIMALS
from dgse.support.messages import counted

MOST_COLUMNS_IN_PROSE = 50


@dataclass(frozen=True)
class Recommendation:
    """`kept` has every column that any fold kept, most often kept first. The first `count` are advised."""

    selection: SelectorAtK
    kept: pd.DataFrame
    count: int
    headline: str
    reasons: list[str]

    @property
    def columns(self) -> list[str]:
        return self.kept["feature"].head(self.count).tolist()

    @property
    def naming(self) -> str:
        which = "kept most often" if len(self.kept) > self.count else "kept in every fold"
        columns = counted(self.count, "column")
        return f"The {columns} that {self.selection.method} {which}: {named(self.columns)}."


def named(columns: Sequence[str]) -> str:
    """All the names or where to find them, since part of the list is of no use."""
    if len(columns) > MOST_COLUMNS_IN_PROSE:
        return "see the report, or kept-columns.csv"
    return listing(columns, MOST_COLUMNS_IN_PROSE)


def recommend(comparison: Comparison, dataset: str) -> Recommendation | None:
    """The fewest columns that are enough, or else the best. None unless a selection has a score."""
    if not is_feature_sweep(comparison.results):
        return None
    selections = read_selections(comparison.results, dataset, comparison.metric.name)
    if not (ranked := selections.by_merit()):
        return None
    pick, n_columns = ranked[0], selections.n_features
    kept = read_kept(at(comparison.results, dataset=dataset, method_name=pick.method, k=pick.k))
    if kept.empty:
        return None
    count = round(kept["folds"].sum() / kept["n_folds"].iloc[0])
    metric, of_all = comparison.metric, selections.score_of_all
    some = f"{count:,} of the {counted(n_columns, 'column')} of {dataset}"
    scored = f"{pick.method} at k = {pick.k} scores {metric.with_unit(pick.score)} {metric.title}"
    goal = f"within {metric.gap(selections.tolerance)} of all columns ({metric.with_unit(of_all)})"
    if count >= n_columns:
        headline = f"No selection that was tried leaves out a column of {dataset}."
        reasons = [f"{scored}. Try a k below {n_columns:,}."]
    elif math.isnan(of_all):
        headline, reasons = f"The best selection keeps {some}.", [f"{scored}."]
        if ALL_FEATURES not in comparison.methods:
            reasons.append('To learn whether that is enough, add the method "all".')
    elif round(metric.sign * (of_all - pick.score) - selections.tolerance, DECIMALS - 2) > 0:
        headline = f"Keep more than {some}."
        reasons = [f"At best, {scored}, which is not {goal}."]
        if max(each.most for each in selections.scored if each.fewest < n_columns) > pick.most:
            headline = f"Keep all {counted(n_columns, 'column')} of {dataset}."
    else:
        is_better = metric.sign * (pick.score - of_all) > selections.tolerance
        against = f"against {metric.with_unit(of_all)} with all columns" if is_better else goal
        headline, reasons = f"Keep {some}.", [f"{scored}, {against}.", *_why_so_many(selections, pick)]
    return Recommendation(pick, kept, count, headline, reasons + _others(comparison, selections, pick))


def _why_so_many(selections: Selections, pick: SelectorAtK) -> list[str]:
    if pick.k == AUTO:
        return []
    if any(each.most < pick.most and each.method != "random" for each in selections.reducing):
        return ["No smaller k that was tried is enough."]
    return ["No smaller k was tried, so fewer may be enough too."] if pick.most > 1 else []


def _others(comparison: Comparison, selections: Selections, pick: SelectorAtK) -> list[str]:
    metric, found = comparison.metric, []
    if others := [each for each in selections.enough if each.method not in (pick.method, "random")]:
        found.append(f"Of the other methods, {listing(f'{each.method} needs {each.k}' for each in others)}.")
    if drawn := [each for each in selections.enough if each.method == "random" and each != pick]:
        found.append(f"A random draw of {counted(drawn[0].most, 'column')} was enough.")
    if (best := selections.best([pick, *selections.reducing])) != pick and best.method != "random":
        found.append(
            f"The best score is that of {best.method} at k = {best.k} ({metric.with_unit(best.score)})."
        )
    if automatic := [each for each in selections.scored if each.k == AUTO]:
        best = selections.best(automatic)
        fewest = f"{best.fewest:,} to " if best.fewest < best.most else ""
        found.append(
            f'With k="auto", chosen from the training rows alone, {best.method} keeps '
            f"{fewest}{counted(best.most, 'column')} and scores {metric.with_unit(best.score)}."
        )
    return found
