"""Say which method is best and by how much, on one dataset or across many."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from dgse.report.statistics.comparison import Comparison, best_methods, interval_for, outcomes_for
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.words.phrases import listing, method_listing, p_text, plural
from dgse.scores.significance import ALPHA, datasets_needed, signed_rank_interval
from dgse.support.messages import counted

NO_WINNER = "there is no clear winner."
MOST_RIVALS = 6
OUTCOMES = {
    "win": "significantly better than",
    "loss": "significantly worse than",
    "tie": "not significantly different from",
}


def on_one_dataset(comparison: Comparison, dataset: str) -> list[str]:
    """The first sentence starts in lower case."""
    metric, tests = comparison.metric, comparison.dataset_tests[dataset]
    best = best_methods(comparison.overall.loc[dataset], metric.sign)
    if not best:
        return [f"no method has its {metric.title} for every fold."]
    found, scores = _leader(comparison, dataset, best), metric.sign * comparison.overall.loc[dataset]
    margins = (scores[best[0]] - scores.drop(best[0])).dropna()
    limit = MOST_RIVALS if len(comparison.overall) == 1 else 1
    ends = np.abs([interval_for(best[0], rival, tests, metric.sign) for rival in margins.index])
    if leads := _leads(comparison, tests, best[0], margins[margins > 0], limit):
        found.append(f"{method_listing(best[:1])} leads {leads}.")
    elif not np.isnan(ends).all():
        found.append(f"The true difference could be as much as {metric.gap(np.nanmax(ends))} (95% interval).")
    return found + _pam_standing(comparison, tests, best[0])


def _leader(comparison: Comparison, dataset: str, best: list[str]) -> list[str]:
    scores, name = comparison.overall.loc[dataset], comparison.metric.title
    if comparison.averages_over_k:
        name = f"mean {name} over k"
    elif comparison.by_row.pooled is None:
        name = f"mean {name}"
    if comparison.size:
        name += f" at ensemble size {comparison.size}"
    value = comparison.metric.with_unit(scores[best[0]])
    outcomes = outcomes_for(best[0], comparison.dataset_tests[dataset])
    tested = [outcome for outcome in outcomes.values() if outcome != "untested"]
    lead = f"{_has(best)} the best {name} ({value})"
    if scores.count() == 1:
        return [f"the {name} of {method_listing(best)} is {value}, with no rival to compare it with."]
    if not tested:
        n_folds = comparison.by_row.applies[comparison.rows_of(dataset)].sum(-1).max()
        reason = "one fold is too few" if n_folds < 2 else "its rivals share too few folds with it"
        return [f"{lead}, but {reason} to test the difference."]
    if len(best) == scores.count():
        return [f"{method_listing(best)} tie on {name}, at {value}."]
    if set(tested) == {"win"}:
        which = " that could be tested" if len(tested) < len(outcomes) else ""
        return [f"{lead} and is significantly better than every other method{which}."]
    if set(tested) == {"tie"}:
        return [NO_WINNER, f"{lead}, but no method is significantly worse."]
    return [NO_WINNER, f"{lead}.", f"{_first(best)} is {_standing(outcomes)}."]


def has_enough_datasets(comparison: Comparison) -> bool:
    n_datasets, n_methods = comparison.block.shape
    return n_methods > 1 and n_datasets >= datasets_needed(n_methods)


def across_datasets(comparison: Comparison) -> list[str]:
    n_datasets, n_methods = comparison.block.shape
    if n_methods == 1:
        return ["No comparison: no dataset has full results for two methods."]
    ranks = comparison.friedman.mean_ranks
    best = best_methods(ranks, -1)
    lead = f"the best mean rank ({ranks.iloc[0]:.2f} among {len(ranks)} methods)"
    if has_enough_datasets(comparison):
        return _conclusion(comparison, best, lead) + _left_out(comparison)
    return [
        f"No overall winner: too few datasets ({n_datasets}) to say which method is better in general.",
        f"Comparing {n_methods} methods takes at least {datasets_needed(n_methods)} datasets.",
        f"So far {_has(best)} {lead}.",
        *_left_out(comparison),
    ]


def _conclusion(comparison: Comparison, best: list[str], lead: str) -> list[str]:
    leader, tests, p_value = best[0], comparison.wilcoxon, comparison.friedman.p_value
    outcomes, across = outcomes_for(leader, tests), f"across {counted(len(comparison.block), 'dataset')}"
    if set(outcomes.values()) == {"win"}:
        which = "" if len(outcomes) + 1 == len(comparison.methods) else " compared"
        found = [
            f"{method_listing([leader])} wins on {comparison.metric.title} {across}.",
            f"It has {lead} and is significantly better than every other method{which}.",
        ]
    else:
        found = [
            f"No clear winner {across}.",
            f"{_has(best)} {lead}.",
            f"{_first(best)} is {_standing(outcomes)}.",
        ]
    scores = comparison.metric.sign * comparison.block
    margins = {
        rival: signed_rank_interval((scores[leader] - scores[rival]).to_numpy())[0] for rival in outcomes
    }
    ranks = (
        "that the methods' ranks differ" if p_value < ALPHA else "no difference between the methods' ranks"
    )
    leads = _leads(comparison, tests, leader, pd.Series(margins), MOST_RIVALS)
    return [
        *found,
        f"On a typical dataset it leads {leads}.",
        *_pam_standing(comparison, tests, leader),
        f"Friedman's test finds {ranks} (p {'' if p_value < 0.001 else '= '}{p_text(p_value)}).",
    ]


def _left_out(comparison: Comparison) -> list[str]:
    datasets = comparison.overall.index.difference(comparison.block.index, sort=False)
    methods = comparison.overall.columns.difference(comparison.block.columns, sort=False)
    parts = [
        f"the {plural(len(names), kind)} {listing(names)}"
        for kind, names in [("dataset", datasets), ("method", methods)]
        if len(names)
    ]
    return [f"For lack of full results, this leaves out {', and '.join(parts)}."] if parts else []


def _has(names: list[str]) -> str:
    return f"{method_listing(names)} {'has' if len(names) == 1 else 'share'}"


def _first(names: list[str]) -> str:
    return "It" if len(names) == 1 else method_listing(names[:1])


def _standing(outcomes: dict[str, str]) -> str:
    """Complete the sentence 'It is ...'."""
    rivals = {kind: [rival for rival in outcomes if outcomes[rival] == kind] for kind in OUTCOMES}
    return ", and ".join(
        f"{OUTCOMES[kind]} {method_listing(rivals[kind])}" for kind in OUTCOMES if rivals[kind]
    )


def _pam_standing(comparison: Comparison, tests: pd.DataFrame, leader: str) -> list[str]:
    """Set PAM against its rivals, unless it leads and that has been said."""
    variants = sorted(name for name in comparison.methods if str(name).lower().split("_")[0] == "pam")
    if not variants or variants[0] == leader or not is_feature_sweep(comparison.results):
        return []
    found = _standing(outcomes_for(variants[0], tests))
    return [f"{variants[0]} is {found}."] if found else []


def _leads(comparison: Comparison, tests: pd.DataFrame, leader: str, margins: pd.Series, limit: int) -> str:
    """Give the leader's margin over its nearest rivals, as 'a by 1.2 points (95% interval 0.3 to 2.1)'."""
    metric = comparison.metric
    parts: list[str] = []
    for rival, margin in margins.dropna().sort_values(kind="stable").items():
        low, high = interval_for(leader, rival, tests, metric.sign)
        if not math.isnan(low):
            amount = f"{metric.rounded(margin)} (" if parts else f"{metric.gap(margin)} (95% interval "
            parts.append(
                f"{method_listing([rival])} by {amount}{metric.rounded(low)} to {metric.rounded(high)})"
            )
    return listing(parts[:limit], limit)
