"""Tell free text from the other things that strings hold: categories, names, ids, codes and addresses."""

import re
from collections import Counter
from collections.abc import Container
from itertools import chain

import numpy as np
import pandas as pd

from dgse.runtime.text import HAN, UNSPACED, words_of

_CELLS_READ, _CHARACTERS_READ = 500, 300
_IDEOGRAPH, _UNSPACED = re.compile(f"[{HAN}]"), re.compile(f"[{UNSPACED}]")
_ADDRESS = re.compile(r"[^@]+@[^@]+\.\w+\W?$|\W?(\w+://|www\.)|[A-Za-z]:\\|~?/[^/]+/")
# A code that is written in groups: hexadecimal, an account's number, or a licence key.
_GROUPED_CODE = re.compile(
    r"(?i:([0-9a-f]{2,8} +){3,}[0-9a-f]{0,8})|([A-Z0-9]{4} ){3,}[A-Z0-9]{1,4}|([A-Z0-9]{5} ){3,}[A-Z0-9]{5}"
)
_PHRASE_SHARE = 0.4
_NAME_WORDS, _SENTENCE_WORDS = 2.8, 5  # on average
# Values that recur are categories if there are no more than this: of sentences, and of shorter names.
_FEW_SENTENCES, _FEW_NAMES = 20, 100
_NEW_VALUE_SHARE = 0.2
_FEW_PREFIXES = 5
_SHARED_WORD_SHARE = 0.1
_NAMES_HEADING = re.compile(
    r"(full|first|last|sur|user|customer|client|patient|person|student|employee|contact|subject|participant"
    r"|author|owner|member|player|passenger|speaker)_?name|customer|client|patient|person|user|participant"
)


def text_columns(
    X: pd.DataFrame, declared: Container[str], categorical: Container[object]
) -> tuple[str, ...]:
    """The names of the typed columns that hold free text."""
    return tuple(
        str(name)
        for position, (name, dtype) in enumerate(X.dtypes.items())
        if str(name) in declared
        or (dtype.kind in "OU" and name not in categorical and is_prose(X.iloc[:, position]))
    )


def is_prose(column: pd.Series) -> bool:
    """Whether a column of strings holds phrases, so varied that a new row must be known by its words."""
    counts = column.value_counts(sort=False)
    counts = counts[counts > 0]
    if len(counts) <= min(_FEW_SENTENCES, counts.sum() / 2):
        return False
    read = np.random.default_rng(0).choice(len(counts), min(len(counts), _CELLS_READ), replace=False)
    cells = [str(cell)[:_CHARACTERS_READ] for cell in counts.index[read]]
    phrases = [words for cell in cells if (words := _phrase(cell))]
    if len(phrases) < max(2, _PHRASE_SHARE * len(cells)):
        return False
    length, n_wordings = np.mean([len(words) for words in phrases]), len(set(phrases))
    if length >= _SENTENCE_WORDS:
        return n_wordings > 1
    recur = (counts == 1).sum() <= _NEW_VALUE_SHARE * counts.sum()
    are_names = length < _NAME_WORDS and np.mean([cell.istitle() for cell in cells]) > 0.8
    heading = "".join(words_of(str(column.name)))
    if (recur and (are_names or len(counts) <= _FEW_NAMES)) or _NAMES_HEADING.fullmatch(heading):
        return False
    if n_wordings <= (_FEW_PREFIXES if length < 2 else 1):  # "Order 1017" is an id.
        return False
    uses = Counter(chain.from_iterable(map(set, phrases)))
    return sum(count for count in uses.values() if count > 1) >= _SHARED_WORD_SHARE * uses.total()


def _phrase(cell: str) -> tuple[str, ...]:
    """A cell's words without its numbers, codes and addresses; none unless it has several parts."""
    tokens = [token for token in re.split(r"[\s,;|]+", cell) if token]
    plain = [token for token in tokens if not _ADDRESS.match(token)]
    if len(plain) < len(tokens) and len(plain) < 4:  # such as a name with its address
        return ()
    if _GROUPED_CODE.fullmatch(cell):
        return ()
    rest = " ".join(plain)
    ideographs, letters = "".join(_IDEOGRAPH.findall(rest)), "".join(_UNSPACED.findall(rest))
    # Cut to about the length of words, so that they can be counted.
    unspaced = [*re.findall("..", ideographs), *re.findall("...", letters)]
    spaced = [
        words[0]
        for token in plain
        if not (re.search(r"\d|_", token) or _IDEOGRAPH.search(token) or _UNSPACED.search(token))
        and (words := words_of(token))
        and len(token) > (3 if token.isupper() else 1)
    ]
    return (*spaced, *unspaced) if len(unspaced) > 1 or len(tokens) > 1 else ()
