"""Class labels: in a type that every learner takes, and in the order to show."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dgse.data.values.column import spell, tidy
from dgse.data.values.numerals import by_meaning, is_gap, meaning
from dgse.support.messages import listed, option

_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "boolean"}
_RESPELLED = re.compile(r"\+?(-?\d+)(?:[.,]00?)?|true|false", re.IGNORECASE)


def plain_labels(values: Any) -> np.ndarray:
    """Keep strings, booleans and whole numbers. Spell other labels, such as intervals and 0.5, as strings."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuU":
        return np.asarray(values)
    codes, uniques = pd.factorize(pd.Series(values))
    labels = uniques.tolist()
    are_whole = infer_dtype(labels) in _NUMBER_TYPES and all(label % 1 == 0 for label in labels)
    if are_whole and (codes >= 0).all():
        return (
            np.asarray(values)
            if isinstance(values.dtype, np.dtype) and values.dtype.kind == "f"
            else np.array(labels)[codes]
        )
    if are_whole:
        return np.array([*labels, None], dtype=object)[codes]
    spelled = [spell(label) for label in labels]
    # Labels that look the same are one class, as they are in a file.
    shortest = {tidy(label): label for label in sorted(spelled, key=len, reverse=True)}
    return np.array([*(shortest[tidy(label)] for label in spelled), None], dtype=object)[codes]


def with_one_spelling(labels: np.ndarray, *, any_case: bool = False) -> tuple[np.ndarray, list[str]]:
    """Merge labels or groups that programs write differently: 1, 1.0 and +1, or TRUE and True. Also say so.

    `any_case` also merges the words that people type differently, such as oak, Oak, OAK and "oak.".
    01 and 1 stay apart, as do 1.1 and 1.10 or hid and hId, since codes and versions differ in just that way.
    """
    if labels.dtype.kind not in "OU":
        return labels, []
    codes, uniques = pd.factorize(labels)
    counts = dict(zip(uniques.tolist(), np.bincount(codes + 1)[1:].tolist(), strict=True))
    spellings: dict[str, list[str]] = {}
    for label in counts:
        if isinstance(label, str) and (found := _RESPELLED.fullmatch(label)):
            spellings.setdefault(found[1] or label.lower(), []).append(label)
        elif isinstance(label, str) and any_case:
            spellings.setdefault(word_of(label), []).append(label)
    alike = [
        sorted(found, key=lambda label: (len(label), -counts[label], label))
        for found in spellings.values()
        if len(found) > 1 and all(_RESPELLED.fullmatch(label) or _is_word(label) for label in found)
    ]
    if not alike:
        return labels, []
    kept = {label: found[0] for found in alike for label in found}
    merged = np.array([*(kept.get(label, label) for label in counts), None], dtype=object)[codes]
    others = ", and so on" if alike[1:] else ""
    return merged, [f"read {listed(alike[0][1:])} as {alike[0][0]!r}{others}"]


def word_of(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(". ")


def as_classes(labels: np.ndarray, classes: Collection[str]) -> np.ndarray:
    """Give each label the spelling of the only one of a model's classes that it can be."""
    codes, uniques = pd.factorize(labels)
    known, by_value = set(classes), by_meaning(classes)
    counts = Counter(map(word_of, classes))
    by_word = {word: label for label in classes if counts[word := word_of(label)] == 1 and _is_word(label)}

    def spelled(label: str) -> str:
        word = by_word.get(word_of(label), label) if _is_word(label) else label
        return label if label in known else by_value.get(meaning(label), word)

    return np.array([*map(spelled, uniques), None], dtype=object)[codes]


def _is_word(label: str) -> bool:
    """Whether a label's case is a matter of style. In Aa, CO or AaBb it has a meaning."""
    is_long = sum(map(str.isalpha, label)) > 2 or word_of(label) == "no"
    return is_long and label in (label.lower(), label.upper(), label.capitalize(), label.title())


def declared_order(values: Any) -> tuple[str, ...]:
    """The categories of an ordered categorical, as text."""
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
    return tuple(map(spell, values.dtype.categories)) if is_ordered else ()


def ordered_classes(y: np.ndarray, declared: Iterable[str] = ()) -> np.ndarray:
    """The distinct labels in their declared order; else numbers by value, then text."""
    classes = pd.unique(y[~pd.isna(y)]).astype(y.dtype)
    ranks = {tidy(label): rank for rank, label in enumerate(declared)}

    def key(position: int) -> tuple[int, bool, Decimal | int, str]:
        label = spell(classes[position])
        value = meaning(label)
        rank = ranks.get(tidy(label), len(ranks))
        return (rank, True, 0, label) if isinstance(value, str) else (rank, False, value, label)

    return classes[sorted(range(len(classes)), key=key)]


def blank_rows(values: np.ndarray) -> np.ndarray:
    """Mark the rows that have no value."""
    codes, uniques = pd.factorize(values)
    return np.array([*(isinstance(value, str) and not value.strip() for value in uniques), True])[codes]


def likely_gaps(classes: Collection[Any]) -> list[str]:
    """The labels that hardly name a class: a question mark, or NA and its like among numbers."""
    words = [label for label in classes if isinstance(label, str) and isinstance(meaning(label), str)]
    are_gaps = all(is_gap(word) and word.lower() not in ("none", "-") for word in words)
    return words if are_gaps and len(classes) - len(words) > 1 else [word for word in words if word == "?"]


def doubts_about_labels(y: np.ndarray, gaps: list[str]) -> Iterator[str]:
    counts = pd.Series(y, dtype=object).value_counts() if y.dtype.kind in "OU" else {}
    spellings: dict[Decimal | str, list[str]] = {}
    for label, _ in counts.items():
        value = meaning(tidy(label))
        spellings.setdefault(value if isinstance(value, Decimal) else word_of(label), []).append(label)
    for value, alike in spellings.items():
        # Case can tell classes apart, as with a and A. A slip is rare beside the usual spelling.
        is_number = isinstance(value, Decimal)
        if len(alike) > 1 and (is_number or 4 * counts[alike[-1]] <= counts[alike[0]]):
            likeness = "the same number" if is_number else "nearly the same"
            yield (
                f"the labels {listed(sorted(alike))} are {likeness}, but count as different classes. "
                "If they are one class, spell them alike."
            )
            break
    if gaps:
        yield (
            f"the label {listed(gaps)} counts as a class, but looks like a missing label. "
            f"Leave its rows out with {option('skip_unlabelled', True)}."
        )
