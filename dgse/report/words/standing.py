"""Say how one method stands against its rivals, on one dataset or across many."""

from __future__ import annotations

import math

import pandas as pd

from dgse.report.statistics.comparison import Comparison, interval_for, outcomes_for
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.words.phrases import listing, method_listing, printable

OUTCOMES = {
    "win": "significantly better than",
    "loss": "significantly worse than",
    "tie": "not significantly different from",
}


def standing(outcomes: dict[str, str]) -> str:
    """Complete the sentence 'It is ...'."""
    rivals = {kind: [rival for rival in outcomes if outcomes[rival] == kind] for kind in OUTCOMES}
    return ", and ".join(
        f"{OUTCOMES[kind]} {method_listing(rivals[kind])}" for kind in OUTCOMES if rivals[kind]
    )


def has(names: list[str]) -> str:
    return f"{method_listing(names)} {'has' if len(names) == 1 else 'share'}"


def pam_standing(comparison: Comparison, tests: pd.DataFrame, leader: str) -> list[str]:
    """Set PAM against its rivals, unless it leads and that has been said."""
    variants = sorted(name for name in comparison.methods if str(name).lower().split("_")[0] == "pam")
    if not variants or variants[0] == leader or not is_feature_sweep(comparison.results):
        return []
    found = standing(outcomes_for(variants[0], tests))
    return [f"{printable(variants[0])} is {found}."] if found else []


def leads(comparison: Comparison, tests: pd.DataFrame, leader: str, margins: pd.Series, limit: int) -> str:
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
        if len(parts) == limit:
            break
    return listing(parts, limit)
