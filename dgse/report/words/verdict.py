"""Say in plain words what a sweep shows, and what it does not."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

from dgse.report.statistics.baseline import Baseline, find_baseline
from dgse.report.statistics.comparison import Comparison
from dgse.report.words import baseline as baseline_words
from dgse.report.words import cautions
from dgse.report.words.audit import audit_findings
from dgse.report.words.many_datasets import describe_datasets, has_enough_datasets
from dgse.report.words.one_dataset import NO_WINNER, describe_dataset, describe_selection
from dgse.report.words.phrases import printable, sentence_case


@dataclass(frozen=True)
class Verdict:
    """The answer, the sentences behind it, and what limits it."""

    gaps: list[str]
    audit: dict[str, list[str]]
    headline: str
    reasons: list[str]
    by_dataset: dict[str, str]
    # With too few datasets for a general answer, the verdict goes through them one by one.
    lists_datasets: bool
    cautions: list[str]

    def paragraphs(self) -> list[str]:
        shown = self.by_dataset.items() if self.lists_datasets else []
        findings = [f"- {printable(name)}: {finding}" for name, finding in shown]
        audit = [
            line
            for name, messages in self.audit.items()
            for line in [f"The audit of {printable(name)} found:", *(f"- {message}" for message in messages)]
        ]
        return [*self.gaps, *audit, " ".join([self.headline, *self.reasons]), *findings, *self.cautions]


def reach_verdict(comparison: Comparison) -> Verdict:
    baselines, is_general = _baselines(comparison), has_enough_datasets(comparison)
    findings = {name: _finding(comparison, name, baselines.get(name)) for name in comparison.overall.index}
    has_scores = comparison.overall.notna().any(axis=None)
    further: list[list[str]] = []
    if not has_scores:
        sentences = [f"No verdict: no method has its {comparison.metric.title} for every fold of a dataset."]
    elif len(findings) == 1:
        [(name, (finding, *further))] = findings.items()
        sentences = [f"On {printable(name)}, {finding[0]}", *finding[1:]]
        if len(comparison.methods) > 1:
            sentences.append("One dataset is too few to say which method is better in general.")
    else:
        sentences = describe_datasets(comparison)
    if is_general:
        missed = baseline_words.describe_classes_missed_by_best(comparison)
        further = [baseline_words.describe_baselines(baselines) + missed]
    limits = [" ".join(paragraph) for paragraph in further if paragraph]
    limits += cautions.identical_methods(comparison) + cautions.optimistic_k(comparison)
    limits += cautions.single_split(comparison)
    limits += cautions.uncorrected_intervals(comparison, across_datasets=is_general)
    if not is_general and any(finding[0] == NO_WINNER for finding, *_ in findings.values()):
        limits += cautions.few_folds(comparison)
    return Verdict(
        gaps=cautions.gaps(comparison),
        audit=audit_findings(comparison.results),
        headline=sentences[0],
        reasons=sentences[1:],
        by_dataset={name: " ".join(chain(*parts)) for name, parts in findings.items()},
        lists_datasets=len(findings) > 1 and has_scores and not is_general,
        cautions=limits,
    )


def _baselines(comparison: Comparison) -> dict[str, Baseline]:
    """What guessing would get from a user's scorer is unknown, so accuracy then stands in for it."""
    judged = comparison if comparison.metric.has_baseline else Comparison(comparison.results, "accuracy")
    return {name: found for name in judged.overall.index if (found := find_baseline(judged, name))}


def _finding(comparison: Comparison, dataset: str, baseline: Baseline | None) -> list[list[str]]:
    """Three paragraphs, as sentences: which method is best, which selection, and whether any is good."""
    best = describe_dataset(comparison, dataset)
    checks = baseline_words.describe_missed_classes(comparison, dataset)
    if baseline and baseline.is_beaten:
        checks.insert(0, baseline_words.describe_baseline(baseline))
    elif baseline:
        # Only dgse's own words get a capital; a sentence may also start with a method's name.
        first = sentence_case(best[0]) if best[0].startswith(("there ", "the ", "no ")) else best[0]
        best[:1] = [baseline_words.describe_baseline(baseline), first]
    return [best, describe_selection(comparison, dataset), checks]
