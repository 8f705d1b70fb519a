"""Encode text with too many values for indicators, by the share of each class among the rows with a value."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import TargetEncoder

_FOLDS = 5
_PRIOR_ROWS = 2.0  # Shrinks a value's shares towards the table's, as if by this many more rows.
_MAX_CLASSES = 32
_MAX_WORDS = 30


@dataclass(frozen=True)
class Targets:
    """The labels as one multiclass problem or, for many classes, as the two digits of each class's number."""

    digits: list[np.ndarray]
    names: list[str]

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        codes, classes = pd.factorize(y, sort=True)
        if len(classes) <= _MAX_CLASSES:
            return cls([codes], [str(label) for label in classes])
        base = int(np.ceil(np.sqrt(len(classes))))
        digits = list(np.divmod(codes, base))
        return cls(digits, [f"class set {i}" for i in range(sum(digit.max() + 1 for digit in digits))])


@dataclass
class ClassShares:
    """What scikit-learn's TargetEncoder learnt, as plain arrays that any version of it can load."""

    by_words: bool  # A value then gets the mean over its words, so that a new "red chair" has an answer.
    class_names: list[str]
    tokens: list[str]
    excess: np.ndarray  # Tokens by classes: each share less the whole table's, so that an unseen token is 0.

    @classmethod
    def fit(cls, codes: np.ndarray, values: list[str], targets: Targets, *, by_words: bool) -> "ClassShares":
        tokens = list(dict.fromkeys(token for value in values for token in _tokens(value, by_words)))
        shares = cls(by_words, targets.names, tokens, np.empty(0))
        shares.excess = _learn(shares._weights(values)[codes], targets.digits, slice(None))
        return shares

    def transform(self, codes: np.ndarray, values: list[str]) -> np.ndarray:
        return (self._weights(values) @ self.excess)[codes]

    def cross_fit(self, codes: np.ndarray, values: list[str], targets: Targets, groups: Any) -> np.ndarray:
        """Encode each training row by the labels of other rows, and of other groups."""
        weights = self._weights(values)[codes]
        n_groups = 0 if groups is None else len(pd.unique(np.asarray(groups)))
        if n_groups > 1:
            splits = GroupKFold(min(_FOLDS, n_groups)).split(
                codes, groups=pd.factorize(np.asarray(groups))[0]
            )
        else:
            splits = KFold(min(_FOLDS, len(codes)), shuffle=True, random_state=0).split(codes)
        encoded = np.zeros((len(codes), len(self.class_names)))
        for train, test in splits:
            encoded[test] = weights[test] @ _learn(weights, targets.digits, train)
        return encoded

    def _weights(self, values: list[str]) -> Any:
        """A matrix of values by tokens, whose rows add up to 1 over the known and the unknown tokens."""
        parted = [_tokens(value, self.by_words) for value in values]
        lengths = np.array([len(tokens) for tokens in parted], dtype=int)
        columns = pd.Index(self.tokens, dtype=object).get_indexer(
            [token for tokens in parted for token in tokens]
        )
        rows = np.repeat(np.arange(len(values)), lengths)[columns >= 0]
        return sparse.csr_array(
            (1 / lengths[rows], (rows, columns[columns >= 0])), shape=(len(values), len(self.tokens))
        )


def has_words(values: list[str]) -> bool:
    """Whether many values are made of several words, as names, addresses and British postcodes are."""
    sample = values[:2000]
    return sum(len(_tokens(value, True)) > 1 for value in sample) > 0.2 * len(sample)


def _tokens(value: str, by_words: bool) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\W_]+", value.casefold())))[:_MAX_WORDS] if by_words else [value]


def _learn(weights: Any, digits: list[np.ndarray], rows: Any) -> np.ndarray:
    pairs = weights[rows].tocoo()
    blocks = []
    for digit in digits:
        block = np.zeros((weights.shape[1], digit.max() + 1))
        labels = digit[rows][pairs.row]
        if len(present := np.unique(labels)) > 1:
            encoder = TargetEncoder(
                target_type="multiclass" if len(present) > 2 else "binary", smooth=_PRIOR_ROWS
            )
            encoder.fit(pairs.col[:, None], labels)
            excess = np.column_stack(encoder.encodings_) - encoder.target_mean_
            block[np.ix_(encoder.categories_[0], present)] = excess if len(present) > 2 else excess * [-1, 1]
        blocks.append(block)
    return np.hstack(blocks)
