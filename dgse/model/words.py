"""The words of a text as a reader would name them, for explanations and reports."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dgse.runtime.text import HAN, MAX_CHARACTERS, NO_LETTERS, UNSPACED, words_of

# No spaces part the words of these scripts, so any short run of their characters may be one.
_RUN = f"[{HAN}{UNSPACED}]+"
_IDEOGRAPH = re.compile(f"[{HAN}]")
# Words are found in the text as it was written, which may have punctuation of full width.
_LETTERS = f"[^{HAN}{UNSPACED}{NO_LETTERS}\uff01-\uff0f\uff1a-\uff20\uff61-\uff65]+"
# What has an apostrophe, hyphen, point or joiner inside stays whole, as in "can't" and "top-up".
_WORD = re.compile(f"({_RUN})|{_LETTERS}(?:['\u2019\u200c\u200d._-]{_LETTERS})*")
_LONGEST_RUN = 6
# Of runs that do about equally well, the longer is more likely a whole word. A pair must beat its words.
_BONUS_A_CHARACTER, _FACTOR_OF_A_PAIR = 0.02, 0.95

# No report may quote what one or two people wrote.
LEAST_SOURCES = 3
# A phrase adds nothing to a better one that it overlaps, if that has this share of its rows.
_SAME_ROWS = 0.8


def find_words(text: str) -> dict[str, list[slice]]:
    """Each word, in lower case, with the places at which it stands."""
    found = defaultdict(list)
    for match in _WORD.finditer(text[:MAX_CHARACTERS]):
        start, end = match.span()
        if match[1] is None:
            found[match[0].lower()].append(slice(start, end))
            continue
        for first in range(start, end):
            shortest = 1 if _IDEOGRAPH.match(text, first) else 2
            for last in range(first + shortest, min(first + _LONGEST_RUN, end) + 1):
                found[text[first:last]].append(slice(first, last))
    return found


def preference(word: str) -> float:
    """A factor for its score, among words that overlap."""
    if (match := _WORD.fullmatch(word)) is None:
        return _FACTOR_OF_A_PAIR
    return 1 + _BONUS_A_CHARACTER * len(word) if match[1] else 1.0


class TellingWords(NamedTuple):
    has_word: dict[str, np.ndarray]  # for each row; the first class's words, best first, then the other's
    n_tried: int


def telling_words(texts: Sequence[str], is_first: np.ndarray, sources: np.ndarray, most: int) -> TellingWords:
    """For each of two classes, up to `most` words or pairs of words that are commoner in its rows.

    Rows with the same number in `sources`, or with the same text, count as one source.
    """
    phrases = [_phrases(text) for text in texts]
    counts = [Counter[str](), Counter[str]()]
    for own, side in zip(phrases, is_first.tolist(), strict=True):
        counts[side].update(own)
    totals = counts[0] + counts[1]
    words = sorted(word for word, count in totals.items() if LEAST_SOURCES <= count < len(texts))
    both, first = (np.array([count[word] for word in words]) for count in (totals, counts[1]))
    # The correlation between having the word and being of the first class, but for a constant factor.
    scores = (first - both * is_first.mean()) / np.sqrt(both * (len(texts) - both))
    scores *= [preference(word) for word in words]
    chosen: dict[int, np.ndarray] = {}
    for sign in (1, -1):
        own_side: dict[int, np.ndarray] = {}
        for place in np.argsort(-sign * scores, kind="stable")[: 50 * most].tolist():
            if len(own_side) == most or sign * scores[place] <= 0:
                break
            has = np.array([words[place] in own for own in phrases])
            n_sources = min(
                len(set(sources[has])), len({"".join(words_of(texts[row])) for row in has.nonzero()[0]})
            )
            repeats = (
                rows[has].mean() >= _SAME_ROWS and _overlap(words[place], words[better])
                for better, rows in own_side.items()
            )
            if n_sources >= LEAST_SOURCES and not any(repeats):
                own_side[place] = has
        chosen |= own_side
    return TellingWords({words[place]: has for place, has in chosen.items()}, len(words))


def _phrases(text: str) -> set[str]:
    spaced = (match for match in _WORD.finditer(text) if match[1] is None)
    pairs = (pair for pair in pairwise(spaced) if text[pair[0].end() : pair[1].start()].isspace())
    return {*find_words(text), *(f"{one[0]} {other[0]}".lower() for one, other in pairs)}


def _overlap(one: str, other: str) -> bool:
    return not set(find_words(one)).isdisjoint(find_words(other))
