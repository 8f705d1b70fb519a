"""Say in plain words what a sweep shows, and what it does not."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgse.report.statistics.comparison import Comparison, outcomes_for
from dgse.report.statistics.scores import DECIMALS, is_feature_sweep
from dgse.report.statistics.significance import ALPHA, datasets_needed
from dgse.report.words.phrases import counted, listing, p_text, printable

ALL_FEATURES = "all"
USUAL_FOLDS = 10
NO_WINNER = "there is no clear winner."


@dataclass(frozen=True)
class Verdict:
    """The answer, the sentences behind it, and what limits it."""

    gaps: list[str]
    headline: str
    reasons: list[str]
    by_dataset: dict[str, str]
    needs_datasets: bool
    cautions: list[str]

    def paragraphs(self) -> list[str]:
        shown = self.by_dataset.items() if self.needs_datasets else []
        findings = [f"- {printable(name)}: {finding}" for name, finding in shown]
        return [*self.gaps, " ".join([self.headline, *self.reasons]), *findings, *self.cautions]


def reach_verdict(comparison: Comparison) -> Verdict:
    findings = {name: _on_dataset(comparison, name) for name in comparison.means.index}
    by_dataset = {name: " ".join(sentences) for name, sentences in findings.items()}
    is_conclusive = len(comparison.block) >= datasets_needed(comparison.block.shape[1])
    if comparison.means.isna().all(axis=None):
        sentences = [f"No verdict: no method has its {comparison.metric.title} for every fold of a dataset."]
    elif len(findings) == 1:
        [(name, finding)] = findings.items()
        sentences = [f"On {printable(name)}, {finding[0]}", *finding[1:]]
        if len(comparison.methods) > 1:
            sentences.append("One dataset is too few to say which method is better in general.")
    elif comparison.block.shape[1] == 1:
        sentences = ["No comparison: no dataset has full results for two methods."]
    else:
        sentences = _across_datasets(comparison) if is_conclusive else _too_few_datasets(comparison)
        sentences += _left_out(comparison)
    needs_datasets = len(findings) > 1 and not is_conclusive and comparison.means.notna().any(axis=None)
    cautions = _identical_methods(comparison) + _optimism(comparison)
    if not is_conclusive and any(finding[0] == NO_WINNER for finding in findings.values()):
        cautions += _few_folds(comparison)
    return Verdict(_gaps(comparison), sentences[0], sentences[1:], by_dataset, needs_datasets, cautions)


def best_methods(means: pd.Series, sign: int) -> list[str]:
    """Name the methods that share the best mean; none if all means are missing."""
    return list(means.index[sign * means == (sign * means).max()])


def _methods(names: list[str]) -> str:
    """List methods, quoting the one whose name would read as a word of the sentence."""
    return listing(f'"{name}"' if name == ALL_FEATURES else name for name in names)


def _standing(outcomes: dict[str, str]) -> str:
    """Complete the sentence 'It is ...'."""
    phrases = {
        "win": "significantly better than",
        "loss": "significantly worse than",
        "tie": "not significantly different from",
    }
    rivals = {kind: [rival for rival in outcomes if outcomes[rival] == kind] for kind in phrases}
    return ", and ".join(f"{phrases[kind]} {_methods(rivals[kind])}" for kind in phrases if rivals[kind])


def _has(names: list[str]) -> str:
    return f"{_methods(names)} {'has' if len(names) == 1 else 'share'}"


def _on_dataset(comparison: Comparison, dataset: str) -> list[str]:
    """Describe one dataset. The first sentence starts in lower case."""
    metric, means = comparison.metric, comparison.means.loc[dataset]
    best = best_methods(means, metric.sign)
    if not best:
        return [f"no method has its {metric.title} for every fold."]
    over_k = " over k" if len(comparison.by_row.rows) > len(comparison.means) else ""
    score = f"mean {metric.title}{over_k}"
    value = metric.with_unit(means[best[0]])
    outcomes = outcomes_for(best[0], comparison.dataset_tests[dataset])
    tested = [outcome for outcome in outcomes.values() if outcome != "untested"]
    lead = f"{_has(best)} the best {score} ({value})"
    if means.count() == 1:
        sentences = [f"{_methods(best)} has a {score} of {value}, and no rival to compare it with."]
    elif not tested:
        sentences = [f"{lead}, but one fold is too few to test the difference."]
    elif len(best) == means.count():
        sentences = [f"{_methods(best)} tie, with a {score} of {value}."]
    elif set(tested) == {"win"}:
        rivals = "every other method" if len(tested) == len(outcomes) else "every method with full results"
        sentences = [f"{lead} and is significantly better than {rivals}."]
    elif set(tested) == {"tie"}:
        sentences = [NO_WINNER, f"{lead}, but no method is significantly worse."]
    else:
        subject = "It" if len(best) == 1 else _methods(best[:1])
        sentences = [NO_WINNER, f"{lead}.", f"{subject} is {_standing(outcomes)}."]
    if is_feature_sweep(comparison.results):
        sentences += _pam_standing(comparison, comparison.dataset_tests[dataset], best[0])
        sentences += _best_k(comparison, dataset)
    return sentences


def _pam_standing(comparison: Comparison, tests: pd.DataFrame, leader: str) -> list[str]:
    """Set PAM against its rivals, unless it leads and that has been said."""
    variants = sorted(name for name in comparison.methods if str(name).lower().split("_")[0] == "pam")
    if not variants or variants[0] == leader or not is_feature_sweep(comparison.results):
        return []
    standing = _standing(outcomes_for(variants[0], tests))
    return [f"{printable(variants[0])} is {standing}."] if standing else []


def _best_k(comparison: Comparison, dataset: str) -> list[str]:
    metric, scores = comparison.metric, comparison.by_row
    means = scores.frame(scores.means).loc[dataset]
    selections = means.drop(columns=ALL_FEATURES, errors="ignore").sort_index().stack().dropna()
    if selections.empty:
        return []
    k, method = (metric.sign * selections).idxmax()
    sentence = (
        f"The best selection is {printable(method)} at k = {k} ({metric.with_unit(selections[k, method])})"
    )
    if ALL_FEATURES in means and not np.isnan(everything := means.loc[k, ALL_FEATURES]):
        sentence += f", against {metric.with_unit(everything)} with all features"
    return [sentence + "."]


def _rank_lead(comparison: Comparison) -> tuple[list[str], str]:
    ranks = comparison.friedman.mean_ranks
    best = best_methods(ranks, -1)
    return best, f"the best mean rank ({ranks.iloc[0]:.2f} among {len(ranks)} methods)"


def _too_few_datasets(comparison: Comparison) -> list[str]:
    n_datasets, n_methods = comparison.block.shape
    best, lead = _rank_lead(comparison)
    return [
        f"No overall winner: too few datasets ({n_datasets}) to say which method is better in general.",
        f"Comparing {n_methods} methods takes at least {datasets_needed(n_methods)} datasets.",
        f"So far {_has(best)} {lead}.",
    ]


def _across_datasets(comparison: Comparison) -> list[str]:
    best, lead = _rank_lead(comparison)
    outcomes = outcomes_for(best[0], comparison.wilcoxon)
    across = f"across {counted(len(comparison.block), 'dataset')}"
    if set(outcomes.values()) == {"win"}:
        rivals = "every other method" + ("" if len(outcomes) + 1 == len(comparison.methods) else " compared")
        sentences = [
            f"{_methods(best[:1])} wins on {comparison.metric.title} {across}.",
            f"It has {lead} and is significantly better than {rivals}.",
        ]
    else:
        subject = "It" if len(best) == 1 else _methods(best[:1])
        sentences = [
            f"No clear winner {across}.",
            f"{_has(best)} {lead}.",
            f"{subject} is {_standing(outcomes)}.",
        ]
    p_value = comparison.friedman.p_value
    found = (
        "that the methods' ranks differ" if p_value < ALPHA else "no difference between the methods' ranks"
    )
    friedman = f"Friedman's test finds {found} (p {'' if p_value < 0.001 else '= '}{p_text(p_value)})."
    return [*sentences, *_pam_standing(comparison, comparison.wilcoxon, best[0]), friedman]


def _left_out(comparison: Comparison) -> list[str]:
    datasets = comparison.means.index.difference(comparison.block.index, sort=False)
    methods = comparison.means.columns.difference(comparison.block.columns, sort=False)
    parts = [
        f"the {kind}{'s' * (len(names) > 1)} {listing(names)}"
        for kind, names in [("dataset", datasets), ("method", methods)]
        if len(names)
    ]
    return [f"For lack of full results, this leaves out {', and '.join(parts)}."] if parts else []


def _gaps(comparison: Comparison) -> list[str]:
    scores, gaps = comparison.by_row, []
    counts = Counter(scores.status[scores.applies].tolist())
    problems = [
        f"{counts[status]:,} {words}"
        for status, words in [("failed", "failed"), ("pending", "still pending")]
        if counts[status]
    ]
    if problems:
        gaps.append(
            f"Incomplete: of {counted(counts.total(), 'fold result')}, {' and '.join(problems)}. "
            "A method gets no mean, rank or test on a dataset until all its folds there are done."
        )
    unscored = ((scores.status == "done") & np.isnan(scores.values)).any(axis=(0, 2))
    if unscored.any():
        methods = listing(np.array(scores.methods)[unscored])
        gaps.append(f"Some finished folds of {methods} have no {scores.metric.title} (shown as n/a).")
    unused = comparison.means.index[~comparison.by_dataset.applies.any(axis=(1, 2))]
    if len(unused) and is_feature_sweep(comparison.results):
        gaps.append(f"Skipped {listing(unused)}: every k is above the number of features.")
    return gaps


def _identical_methods(comparison: Comparison) -> list[str]:
    scores = comparison.by_row
    groups: dict[bytes, list[str]] = {}
    for position, method in enumerate(scores.methods):
        values = scores.values[:, position][scores.applies[:, position]]
        if len(values) and not np.isnan(values).any():
            groups.setdefault(values.round(DECIMALS).tobytes(), []).append(method)
    return [
        f"{_methods(names)} tie: they score the same on every fold." for names in groups.values() if names[1:]
    ]


def _few_folds(comparison: Comparison) -> list[str]:
    n_folds = int(comparison.by_row.applies.sum(-1).max())
    if n_folds >= USUAL_FOLDS:
        return []
    return [
        f"With {n_folds} folds only large gaps are significant. More folds or repeats can show smaller ones."
    ]


def _optimism(comparison: Comparison) -> list[str]:
    if len(comparison.by_row.rows) == len(comparison.means) or comparison.means.isna().all(axis=None):
        return []
    return [
        "The best k is picked on the folds that score it, so its score is optimistic: "
        "confirm it on new data. Methods are therefore compared on their average over k."
    ]
