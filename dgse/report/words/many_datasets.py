"""Say which method is better in general, or why the datasets cannot tell."""

from __future__ import annotations

import pandas as pd

from dgse.report.statistics.comparison import Comparison, best_methods, outcomes_for
from dgse.report.words.one_dataset import MOST_RIVALS
from dgse.report.words.phrases import counted, listing, method_listing, p_text
from dgse.report.words.standing import has, leads, pam_standing, standing
from dgse.scores.significance import ALPHA, datasets_needed, signed_rank_interval


def has_enough_datasets(comparison: Comparison) -> bool:
    n_datasets, n_methods = comparison.block.shape
    return n_methods > 1 and n_datasets >= datasets_needed(n_methods)


def describe_datasets(comparison: Comparison) -> list[str]:
    if comparison.block.shape[1] == 1:
        return ["No comparison: no dataset has full results for two methods."]
    ranks = comparison.friedman.mean_ranks
    best = best_methods(ranks, -1)
    lead = f"the best mean rank ({ranks.iloc[0]:.2f} among {len(ranks)} methods)"
    describe = _conclusion if has_enough_datasets(comparison) else _too_few_datasets
    return describe(comparison, best, lead) + _left_out(comparison)


def _too_few_datasets(comparison: Comparison, best: list[str], lead: str) -> list[str]:
    n_datasets, n_methods = comparison.block.shape
    return [
        f"No overall winner: too few datasets ({n_datasets}) to say which method is better in general.",
        f"Comparing {n_methods} methods takes at least {datasets_needed(n_methods)} datasets.",
        f"So far {has(best)} {lead}.",
    ]


def _conclusion(comparison: Comparison, best: list[str], lead: str) -> list[str]:
    outcomes = outcomes_for(best[0], comparison.wilcoxon)
    across = f"across {counted(len(comparison.block), 'dataset')}"
    if set(outcomes.values()) == {"win"}:
        rivals = "every other method" + ("" if len(outcomes) + 1 == len(comparison.methods) else " compared")
        sentences = [
            f"{method_listing(best[:1])} wins on {comparison.metric.title} {across}.",
            f"It has {lead} and is significantly better than {rivals}.",
        ]
    else:
        subject = "It" if len(best) == 1 else method_listing(best[:1])
        sentences = [
            f"No clear winner {across}.",
            f"{has(best)} {lead}.",
            f"{subject} is {standing(outcomes)}.",
        ]
    return [
        *sentences,
        _typical_margins(comparison, best[0]),
        *pam_standing(comparison, comparison.wilcoxon, best[0]),
        _friedman(comparison.friedman.p_value),
    ]


def _typical_margins(comparison: Comparison, leader: str) -> str:
    scores = comparison.metric.sign * comparison.block
    margins = {
        rival: signed_rank_interval((scores[leader] - scores[rival]).to_numpy())[0]
        for rival in scores.columns.drop(leader)
    }
    found = leads(comparison, comparison.wilcoxon, leader, pd.Series(margins), MOST_RIVALS)
    return f"On a typical dataset it leads {found}."


def _friedman(p_value: float) -> str:
    found = (
        "that the methods' ranks differ" if p_value < ALPHA else "no difference between the methods' ranks"
    )
    return f"Friedman's test finds {found} (p {'' if p_value < 0.001 else '= '}{p_text(p_value)})."


def _left_out(comparison: Comparison) -> list[str]:
    datasets = comparison.overall.index.difference(comparison.block.index, sort=False)
    methods = comparison.overall.columns.difference(comparison.block.columns, sort=False)
    parts = [
        f"the {kind}{'s' * (len(names) > 1)} {listing(names)}"
        for kind, names in [("dataset", datasets), ("method", methods)]
        if len(names)
    ]
    return [f"For lack of full results, this leaves out {', and '.join(parts)}."] if parts else []
