"""Say which method is best on one dataset, and by how much."""

from __future__ import annotations

import numpy as np

from dgse.report.statistics.comparison import Comparison, best_methods, interval_for, outcomes_for
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.words.features import enough_sentences
from dgse.report.words.phrases import ALL_FEATURES, method_listing, printable
from dgse.report.words.standing import has, leads, pam_standing, standing

NO_WINNER = "there is no clear winner."
MOST_RIVALS = 6


def score_name(comparison: Comparison) -> str:
    """Such as 'accuracy', 'mean kappa over k' or 'log loss at ensemble size 5'."""
    is_mean = comparison.by_row.pooled is None or comparison.averages_over_k
    at_size = f" at ensemble size {comparison.size}" if comparison.size else ""
    return "mean " * is_mean + comparison.metric.title + " over k" * comparison.averages_over_k + at_size


def describe_dataset(comparison: Comparison, dataset: str) -> list[str]:
    """The first sentence starts in lower case."""
    best = best_methods(comparison.overall.loc[dataset], comparison.metric.sign)
    if not best:
        return [f"no method has its {comparison.metric.title} for every fold."]
    sentences = _leader(comparison, dataset, best) + _margins(comparison, dataset, best[0])
    if is_feature_sweep(comparison.results):
        sentences += pam_standing(comparison, comparison.dataset_tests[dataset], best[0])
    return sentences


def describe_selection(comparison: Comparison, dataset: str) -> list[str]:
    """Which k is best and which is enough. An ensemble sweep has no such sentences."""
    if not is_feature_sweep(comparison.results):
        return []
    enough = enough_sentences(comparison.results, dataset, comparison.metric.name)
    return _best_selection(comparison, dataset) + enough


def _leader(comparison: Comparison, dataset: str, best: list[str]) -> list[str]:
    scores, name = comparison.overall.loc[dataset], score_name(comparison)
    value = comparison.metric.with_unit(scores[best[0]])
    outcomes = outcomes_for(best[0], comparison.dataset_tests[dataset])
    tested = [outcome for outcome in outcomes.values() if outcome != "untested"]
    lead = f"{has(best)} the best {name} ({value})"
    if scores.count() == 1:
        return [f"the {name} of {method_listing(best)} is {value}, with no rival to compare it with."]
    if not tested:
        n_folds = comparison.by_row.applies[comparison.rows_of(dataset)].sum(-1).max()
        reason = "one fold is too few" if n_folds < 2 else "its rivals share too few folds with it"
        return [f"{lead}, but {reason} to test the difference."]
    if len(best) == scores.count():
        return [f"{method_listing(best)} tie on {name}, at {value}."]
    if set(tested) == {"win"}:
        rivals = "every other method" + " that could be tested" * (len(tested) < len(outcomes))
        return [f"{lead} and is significantly better than {rivals}."]
    if set(tested) == {"tie"}:
        return [NO_WINNER, f"{lead}, but no method is significantly worse."]
    subject = "It" if len(best) == 1 else method_listing(best[:1])
    return [NO_WINNER, f"{lead}.", f"{subject} is {standing(outcomes)}."]


def _margins(comparison: Comparison, dataset: str, leader: str) -> list[str]:
    metric, tests = comparison.metric, comparison.dataset_tests[dataset]
    scores = metric.sign * comparison.overall.loc[dataset]
    margins = (scores[leader] - scores.drop(leader)).dropna()
    limit = MOST_RIVALS if len(comparison.overall) == 1 else 1
    if found := leads(comparison, tests, leader, margins[margins > 0], limit):
        return [f"{method_listing([leader])} leads {found}."]
    ends = np.abs([interval_for(leader, rival, tests, metric.sign) for rival in margins.index])
    if np.isnan(ends).all():
        return []
    return [f"The true difference could be as much as {metric.gap(np.nanmax(ends))} (95% interval)."]


def _best_selection(comparison: Comparison, dataset: str) -> list[str]:
    metric, scores = comparison.metric, comparison.by_row.overall
    best = next((entry for entry in comparison.best_entries(dataset) if entry.method != ALL_FEATURES), None)
    if best is None:
        return []
    score = metric.with_unit(scores[best.place])
    sentence = f"The best selection is {printable(best.method)} at k = {best.k} ({score})"
    everything = comparison.overall.loc[dataset].get(ALL_FEATURES, np.nan)
    if not np.isnan(everything):
        sentence += f", against {metric.with_unit(everything)} with all features"
    return [sentence + "."]
