"""Text as TF-IDF of word and character n-grams, and the features of a table that has some."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from dgse.runtime.arrays import require_array
from dgse.runtime.part import Part, require

# What a saved model's n-grams mean rests on these, so they belong to the file's format.
MAX_CHARACTERS = 10_000
_NGRAM_LENGTHS = range(2, 6)
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Japanese kana, Thai, Lao, Tibetan, Burmese and Khmer, which have no spaces between their words either.
UNSPACED = "\u3041-\u30ff\uff66-\uff9f\u0e01-\u0fbc\u1000-\u109f\u1780-\u17d3"
# Spaces and punctuation are listed, because \w lacks the marks with which many scripts write their vowels.
NO_LETTERS = (
    r"\s\x00-/:-@\[-`{-\xbf\u060c\u061b\u061f\u06d4\u0964\u0965"
    r"\u2000-\u206f\u3000-\u3004\u3008-\u3020\u30fb"
)
# A Chinese character counts as a word, so pairs of words are most of what a segmenter would find.
_WORD = re.compile(f"[{HAN}]|[^{HAN}{NO_LETTERS}]+")
_TOKEN = re.compile(rf"[{HAN}]|[^{HAN}\s]+")

_CHARACTERS_AT_ONCE = 2**18


def words_of(text: str) -> list[str]:
    """The words of a text in any script, without case, spacing or punctuation."""
    return _WORD.findall(_fold(text))


def word_ngrams(text: str) -> list[str]:
    words = words_of(text)
    return [*words, *map(" ".join, pairwise(words))]


def spaced_tokens(text: str) -> list[str]:
    """What stands between spaces, with its punctuation."""
    return _TOKEN.findall(_fold(text))


def character_ngrams(token: str) -> list[str]:
    padded = f" {token} "
    return [padded[start : start + n] for n in _NGRAM_LENGTHS for start in range(len(padded) - n + 1)]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_CHARACTERS])[:MAX_CHARACTERS].casefold()


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Some `rows` of a CSR matrix, which may repeat. It spares a prediction the import of SciPy."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    width: int
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    @property
    def size(self) -> int:
        """The number of values that are not zero."""
        return int(np.diff(self.indptr)[self.rows].sum())

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(self, rows=self.rows[rows])

    def __mul__(self, factor: float) -> Self:
        return replace(self, data=self.data * factor)

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(self.rows, return_inverse=True)
        products = np.empty((len(distinct), weights.shape[1]))
        runs = map(slice, self.indptr[distinct].tolist(), self.indptr[distinct + 1].tolist())
        for place, run in enumerate(runs):
            products[place] = self.data[run] @ weights.take(self.indices[run], axis=0)
        return products[places]


@dataclass(frozen=True, eq=False)
class Blocks:
    """Dense and sparse matrices side by side, as one that is never put together."""

    blocks: list[np.ndarray | SparseRows]

    def __len__(self) -> int:
        return self.blocks[0].shape[0] if self.blocks else 0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), sum(block.shape[1] for block in self.blocks)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)([block[rows] for block in self.blocks])

    def __mul__(self, factor: float) -> Self:
        return type(self)([block * factor for block in self.blocks])

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        ends = np.cumsum([0, *(block.shape[1] for block in self.blocks)])
        require(ends[-1] == len(weights), "The classifier was trained on other text columns than these.")
        parts = (block @ weights[slice(*run)] for block, run in zip(self.blocks, pairwise(ends), strict=True))
        return np.sum(list(parts), axis=0)


@dataclass(frozen=True, eq=False)
class Ngrams(Part):
    """Sublinear TF-IDF, in which a text's words and its characters each make up half of a unit vector."""

    words: list[str]  # and pairs of words
    characters: list[str]
    idf: np.ndarray  # of the words, and then of the characters
    span: int  # Character n-grams come from this much of a text's start.

    def check(self, n_inputs: int) -> int:
        require_array(self.idf, "the n-grams' weights", (len(self.words) + len(self.characters),))
        require((self.idf > 0).all() and self.span > 0, "an n-gram's weight or span is not positive")
        return len(self.idf)

    def vectorize(self, texts: Sequence[str]) -> SparseRows:
        runs = np.cumsum([min(len(text), MAX_CHARACTERS) for text in texts]) // _CHARACTERS_AT_ONCE
        ends = [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(texts)]
        parts = [self._vectorize(texts[start:stop]) for start, stop in pairwise(ends)]
        data, indices, lengths = map(np.concatenate, zip(*parts, strict=True))
        return SparseRows(data, indices, np.append(0, lengths.cumsum()), len(self.idf), np.arange(len(texts)))

    def _vectorize(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        word_owners, words = _look_up(map(word_ngrams, texts), self._places[0])
        # Most tokens recur, so each is cut into n-grams only once.
        parted = [spaced_tokens(text[: self.span]) for text in texts]
        places = {token: place for place, token in enumerate(dict.fromkeys(chain.from_iterable(parted)))}
        token_owners, tokens = _look_up(parted, places)
        sources, pieces = _look_up(map(character_ngrams, places), self._places[1])
        sizes = np.bincount(sources, minlength=len(places))[tokens]
        shifts = sources.searchsorted(tokens) - (sizes.cumsum() - sizes)
        characters = pieces[np.arange(sizes.sum()) + shifts.repeat(sizes)]

        owners, width = np.append(word_owners, token_owners.repeat(sizes)), max(1, len(self.idf))
        cells, counts = np.unique(owners * width + np.append(words, characters), return_counts=True)
        owners, indices = np.divmod(cells, width)
        values, halves = (1 + np.log(counts)) * self.idf[indices], 2 * owners + (indices >= len(self.words))
        values /= np.sqrt(2 * np.bincount(halves, values**2))[halves]
        return values.astype(np.float32), indices.astype(np.int32), np.bincount(owners, minlength=len(texts))

    @cached_property
    def _places(self) -> tuple[dict[str, int], dict[str, int]]:
        words = {word: place for place, word in enumerate(self.words)}
        return words, {piece: place for place, piece in enumerate(self.characters, start=len(self.words))}


def _look_up(lists: Iterable[list[str]], places: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """For each item that has a place: the position of its list, and that place."""
    found = [list(map(places.get, items, repeat(-1))) for items in lists]
    flat = np.fromiter(chain.from_iterable(found), np.intp)
    owners = np.arange(len(found)).repeat(np.fromiter(map(len, found), np.intp))
    return owners[flat >= 0], flat[flat >= 0]


class TextColumn(NamedTuple):
    features: np.ndarray  # which of the dense ones are its own
    wide: Blocks  # the n-grams, and then any embeddings


@dataclass(frozen=True, eq=False)
class TextFeatures:
    """Dense features, which is all that NumPy sees, with the n-grams and embeddings of the text columns.

    Taking rows takes them from all. Taking features keeps the text columns that some of them came from.
    """

    dense: np.ndarray
    texts: list[TextColumn]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.dense.shape

    def __len__(self) -> int:
        return len(self.dense)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.dense.astype(dtype or self.dense.dtype, copy=bool(copy))

    def copy(self) -> Self:
        return replace(self, dense=self.dense.copy())

    def __getitem__(self, key: Any) -> "TextFeatures":
        rows, features = key if isinstance(key, tuple) else (key, ...)
        kept = np.arange(self.shape[1])[features]
        texts = [
            TextColumn(own, wide[rows])
            for before, wide in self.texts
            if len(own := np.flatnonzero(np.isin(kept, before)))
        ]
        return TextFeatures(self.dense[rows][:, features], texts)


Features: TypeAlias = np.ndarray | TextFeatures
WIDE_FORMS = ("ngrams", "embeddings")


def wide_form(X: object, *forms: str) -> Blocks:
    """These of the `WIDE_FORMS`, of each text column that has them."""
    texts = X.texts if isinstance(X, TextFeatures) else []
    named = (pair for text in texts for pair in zip(WIDE_FORMS, text.wide.blocks, strict=False))
    return Blocks([block for form, block in named if form in forms])
