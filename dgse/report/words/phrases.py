"""Put names and numbers into words."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable

from dgse.scores.metrics import Metric

# The method of a feature sweep that selects nothing.
ALL_FEATURES = "all"


def printable(value: object) -> str:
    """Spell out line breaks, terminal codes and direction overrides, so a name stays one line of text."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(
        char
        if char.isprintable() or char in "\u200c\u200d" or unicodedata.category(char) == "Zs"
        else char.encode("unicode_escape").decode()
        for char in text
    )


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Join names as 'a, b and c', counting those past the limit."""
    words = [printable(name) for name in names]
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def plural(number: int, noun: str) -> str:
    if number == 1:
        return noun
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"


def sentences(*parts: str | None) -> str:
    """Join those that there are."""
    return " ".join(filter(None, parts))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def score_text(metric: Metric, value: float) -> str:
    return metric.rounded(value) + ("%" if metric.is_percent else "")


def with_interval(metric: Metric, score: float, low: float, high: float) -> str:
    return f"{score_text(metric, score)} (95% interval: {metric.rounded(low)} to {score_text(metric, high)})"


def p_text(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def method_listing(names: Iterable[object]) -> str:
    """List methods, quoting the one whose name would read as a word of the sentence."""
    return listing(f'"{name}"' if name == ALL_FEATURES else name for name in names)
