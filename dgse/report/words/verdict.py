"""Say in plain words what a sweep shows, and what it does not."""

from __future__ import annotations

import json
from functools import cached_property

import numpy as np

from dgse.report.blocks import Paragraph
from dgse.report.statistics import grid
from dgse.report.statistics.baseline import Baseline, find_baseline, never_predicted
from dgse.report.statistics.comparison import Comparison
from dgse.report.words import cautions, ranking
from dgse.report.words.features import Recommendation, recommend
from dgse.report.words.phrases import listing, method_listing, plural, sentence_case, sentences

MOST_GROUPS_OF_CLASSES = 3


class Verdict:
    """The answer of a sweep, the sentences behind it, and what limits it."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.datasets = list(comparison.overall.index)
        # With too few datasets for a general answer, the verdict goes through them one by one.
        self.is_general = ranking.has_enough_datasets(comparison)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """What guessing would get from a user's scorer is unknown, so accuracy then stands in for it."""
        judged = self.comparison
        if not judged.metric.has_baseline:
            judged = Comparison(judged.results, "accuracy")
        return {name: found for name in self.datasets if (found := find_baseline(judged, name))}

    @cached_property
    def recommendations(self) -> dict[str, Recommendation]:
        """Which columns to keep. An ensemble sweep has none."""
        return {name: found for name in self.datasets if (found := recommend(self.comparison, name))}

    def paragraphs(self) -> list[Paragraph]:
        comparison = self.comparison
        limits = cautions.identical_methods(comparison) + cautions.optimistic_k(comparison)
        limits += cautions.compared_on_rows(comparison)
        limits += cautions.uncorrected_intervals(comparison, across_datasets=self.is_general)
        if not self.is_general and any(self._best(name)[0] == ranking.NO_WINNER for name in self.datasets):
            limits += cautions.few_folds(comparison)
        return [
            *(Paragraph(gap, "warning") for gap in cautions.gaps(comparison)),
            *self._answer(),
            *([Paragraph(sentences(*limits), "note")] if limits else []),
        ]

    def on_dataset(self, name: str) -> str:
        """It starts in lower case."""
        return sentences(*self._best(name), *self._checks(name))

    def _answer(self) -> list[Paragraph]:
        comparison, items, checks = self.comparison, [], []
        if comparison.overall.isna().all(axis=None):
            found = [f"No verdict: no method has its {comparison.metric.title} for every fold of a dataset."]
        elif len(self.datasets) == 1:
            [name] = self.datasets
            found, checks = self._best(name), self._checks(name)
            found[0] = f"On {name}, {found[0]}"
            if len(comparison.methods) > 1:
                found.append("One dataset is too few to say which method is better in general.")
        elif self.is_general:
            found, checks = ranking.across_datasets(comparison), self._checks_across_datasets()
        else:
            found = ranking.across_datasets(comparison)
            items = [f"{name}: {self.on_dataset(name)}" for name in self.datasets]
        is_beaten = any(each.is_beaten for each in self.baselines.values()) or not self.baselines
        methods = Paragraph(sentences(*found[1:]), "answer" if is_beaten else "warning", found[0], items)
        answer = [methods]
        # Where nothing was learnt, that comes before any advice on columns.
        if self.recommendations and is_beaten:
            answer = [self._columns(), Paragraph(sentences(*found), items=items)]
        elif self.recommendations:
            columns = self._columns()
            answer.append(Paragraph(sentences(columns.headline, columns.text), items=columns.items))
        return answer + ([Paragraph(sentences(*checks))] if checks else [])

    def _columns(self) -> Paragraph:
        if len(self.datasets) == 1:
            [only] = self.recommendations.values()
            return Paragraph(sentences(*only.reasons, only.naming), "answer", only.headline)
        items = [sentences(each.headline, *each.reasons[:1]) for each in self.recommendations.values()]
        where = "The report and kept-columns.csv name the columns."
        return Paragraph(where, "answer", "How many columns to keep", items)

    def _best(self, name: str) -> list[str]:
        """Which method is best, unless none beats the baseline, which is then said first."""
        found, baseline = ranking.on_one_dataset(self.comparison, name), self.baselines.get(name)
        if baseline is None or baseline.is_beaten:
            return found
        # Only dgse's own words get a capital; a sentence may also start with a method's name.
        first = sentence_case(found[0]) if found[0].startswith(("there ", "the ", "no ")) else found[0]
        by_chance = " by more than chance could" if baseline.is_exceeded else ""
        lost = f"no method beats the baseline{by_chance}: {_guess([baseline])} scores {_score([baseline])}."
        return [lost, first, *found[1:]]

    def _checks(self, name: str) -> list[str]:
        """What guessing would score, and which classes are never predicted."""
        found, baseline = [], self.baselines.get(name)
        if baseline and baseline.is_beaten:
            found.append(f"The baseline, {_guess([baseline])}, scores {_score([baseline])}.")
        entries = self.comparison.best_entries(name)
        by_missed: dict[tuple[str, ...], list[str]] = {}
        for entry in entries:
            if missed := never_predicted(self.comparison, entry):
                by_missed.setdefault(tuple(missed), []).append(entry.method)
        groups = list(by_missed.items())
        for classes, methods in groups[:MOST_GROUPS_OF_CLASSES]:
            if len(methods) == len(entries) > 1:
                found.append(f"No method ever predicts {_classes(classes)}.")
            else:
                verb = "predicts" if len(methods) == 1 else "predict"
                found.append(f"{method_listing(methods)} never {verb} {_classes(classes)}.")
        if others := [method for _, methods in groups[MOST_GROUPS_OF_CLASSES:] for method in methods]:
            found.append(f"Some class is also never predicted by {method_listing(others)}.")
        return found

    def _checks_across_datasets(self) -> list[str]:
        found = []
        if baselines := list(self.baselines.values()):
            unbeaten = [name for name, baseline in self.baselines.items() if not baseline.is_beaten]
            found += [
                f"The baseline, {_guess(baselines)}, averages {_score(baselines)}.",
                f"No method beats it by more than chance could on {listing(unbeaten)}."
                if unbeaten
                else "It is beaten on every dataset.",
            ]
        return found + [
            f"On {name} the best method, {method_listing([best.method])}, never predicts {_classes(missed)}."
            for name in self.datasets
            for best in self.comparison.best_entries(name)[:1]
            if (missed := never_predicted(self.comparison, best))
        ]

    def audit(self) -> list[Paragraph]:
        texts = grid.read(self.comparison.results, "audit", "dataset")
        return [
            Paragraph(f"The audit of {name} found:", "warning", items=[each["message"] for each in findings])
            for name, text in zip(self.datasets, texts, strict=True)
            if (findings := json.loads(text or "[]"))
        ]


def _guess(baselines: list[Baseline]) -> str:
    if baselines[0].metric.is_log_loss:
        return "always guessing the class frequencies"
    named = f" ({baselines[0].largest_class})" if len(baselines) == 1 else ""
    return f"always guessing the largest class{named}"


def _score(baselines: list[Baseline]) -> str:
    metric = baselines[0].metric
    score, to_beat = np.mean([(each.score, each.to_beat) for each in baselines], axis=0)
    which_folds = " on the whole sweep's folds" if baselines[0].is_of_other_folds else ""
    at_random = f", and guessing at random {metric.with_unit(to_beat)}" if to_beat > score else ""
    return f"{metric.with_unit(score)} {metric.title}{which_folds}{at_random}"


def _classes(names: list[str] | tuple[str, ...]) -> str:
    return f"the {plural(len(names), 'class')} {listing(names)}"
