"""Say what guessing would score, and which classes the methods never predict."""

from __future__ import annotations

import numpy as np

from dgse.report.statistics.baseline import Baseline, never_predicted
from dgse.report.statistics.comparison import Comparison
from dgse.report.words.phrases import listing, method_listing, printable

MOST_GROUPS = 3


def _guess(baseline: Baseline, named: str = "") -> str:
    if baseline.metric.is_log_loss:
        return "always guessing the classes' shares"
    return f"always guessing the largest class{named}"


def _score(baselines: list[Baseline]) -> str:
    metric, (score, to_beat) = (
        baselines[0].metric,
        np.mean([(each.score, each.to_beat) for each in baselines], 0),
    )
    which_folds = " on the whole sweep's folds" * baselines[0].is_of_other_folds
    at_random = f", and guessing at random {metric.with_unit(to_beat)}" if to_beat > score else ""
    return f"{metric.with_unit(score)} {metric.title}{which_folds}{at_random}"


def describe_baseline(baseline: Baseline) -> str:
    """If no method beats it, this leads the verdict on its dataset, and so starts in lower case."""
    guess = _guess(baseline, f" ({printable(baseline.largest_class)})")
    score = _score([baseline])
    if baseline.is_beaten:
        return f"The baseline, {guess}, scores {score}."
    by_chance = " by more than chance could" * baseline.is_exceeded
    return f"no method beats the baseline{by_chance}: {guess} scores {score}."


def describe_baselines(baselines: dict[str, Baseline]) -> list[str]:
    """For a verdict that does not go through its datasets one by one."""
    if not baselines:
        return []
    first = next(iter(baselines.values()))
    unbeaten = [name for name, baseline in baselines.items() if not baseline.is_beaten]
    return [
        f"The baseline, {_guess(first)}, averages {_score(list(baselines.values()))}.",
        f"No method beats it by more than chance could on {listing(unbeaten)}."
        if unbeaten
        else "It is beaten on every dataset.",
    ]


def _classes(names: list[str] | tuple[str, ...]) -> str:
    return f"the class{'es' * (len(names) > 1)} {listing(names)}"


def describe_missed_classes(comparison: Comparison, dataset: str) -> list[str]:
    """Name the classes that are never predicted, starting with those that the best method misses."""
    entries = comparison.best_entries(dataset)
    groups: dict[tuple[str, ...], list[str]] = {}
    for entry in entries:
        if missed := never_predicted(comparison, entry):
            groups.setdefault(tuple(missed), []).append(entry.method)
    sentences = [
        f"No method ever predicts {_classes(missed)}."
        if len(methods) == len(entries) > 1
        else f"{method_listing(methods)} never predict{'s' * (len(methods) == 1)} {_classes(missed)}."
        for missed, methods in list(groups.items())[:MOST_GROUPS]
    ]
    if others := [method for methods in list(groups.values())[MOST_GROUPS:] for method in methods]:
        sentences.append(f"Some class is also never predicted by {method_listing(others)}.")
    return sentences


def describe_classes_missed_by_best(comparison: Comparison) -> list[str]:
    """For a verdict that does not go through its datasets one by one."""
    return [
        f"On {printable(dataset)} the best method, {method_listing([best.method])}, "
        f"never predicts {_classes(missed)}."
        for dataset in comparison.overall.index
        for best in comparison.best_entries(dataset)[:1]
        if (missed := never_predicted(comparison, best))
    ]
