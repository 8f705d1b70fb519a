"""Encode text with too many values for indicators, by the share of each class among the rows with a value."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.runtime.encoding import Factorized, TargetEncoding, tokens_of
from dgse.support.folds import assign_folds

# A value or word of fewer rows is not learnt, since the model would then disclose one row's value and class.
LEAST_ROWS = 2
_FOLDS = 5
_PRIOR_ROWS = 2.0  # Shrinks a value's shares towards the table's, as if by this many more rows.
_MAX_CLASSES = 32


@dataclass(frozen=True)
class Targets:
    """The labels as one multiclass problem or, for many classes, as the two digits of each class's number."""

    codes: np.ndarray
    digits: list[np.ndarray]
    names: list[str]

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        codes, classes = pd.factorize(y, sort=True)
        if len(classes) <= _MAX_CLASSES:
            return cls(codes, [codes], [str(label) for label in classes])
        base = int(np.ceil(np.sqrt(len(classes))))
        digits = list(np.divmod(codes, base))
        return cls(codes, digits, [f"class set {i}" for i in range(sum(digit.max() + 1 for digit in digits))])

    def folds(self, groups: np.ndarray | None) -> np.ndarray:
        is_grouped = groups is not None and len(pd.unique(groups)) > 1
        return assign_folds(self.codes, groups if is_grouped else None, _FOLDS, 0)


def fit_target_encodings(column: Factorized, targets: Targets) -> list[TargetEncoding]:
    """An encoding by whole values and, if many have several words, one by words; each if any token recurs."""
    sample = column.values[:2000]
    has_words = sum(len(tokens_of(value, True)) > 1 for value in sample) > 0.2 * len(sample)
    encodings = []
    for by_words in (False, True) if has_words else (False,):
        counts: Counter[str] = Counter()
        for value, count in zip(column.values, np.bincount(column.codes).tolist(), strict=True):
            for token in tokens_of(value, by_words):
                counts[token] += count
        # Sorted, or the order of the words would spell out the first rows.
        if tokens := sorted(token for token, count in counts.items() if count >= LEAST_ROWS):
            empty = TargetEncoding(by_words, targets.names, tokens, np.empty(0))
            excess = _learn(*_occurrences(empty, column), targets, np.arange(len(column.codes)))
            encodings.append(replace(empty, excess=excess))
    return encodings


def cross_fit(
    encoding: TargetEncoding, column: Factorized, targets: Targets, folds: np.ndarray
) -> np.ndarray:
    """Encode each training row by the labels of the other folds."""
    occurrences, lengths = _occurrences(encoding, column)
    encoded = np.zeros((len(folds), len(encoding.class_names)))
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        excess = _learn(occurrences, lengths, targets, train)
        encoded[test] = occurrences[test] @ excess / np.maximum(lengths[test], 1)[:, None]
    return encoded


def _occurrences(encoding: TargetEncoding, column: Factorized) -> tuple[sparse.csr_array, np.ndarray]:
    """Which learnt tokens each row has, and how many tokens it has in all."""
    owners, tokens, lengths = encoding.tokenize(column.values)
    shape = (len(column.values), len(encoding.tokens))
    matrix = sparse.csr_array((np.ones(len(owners)), (owners, tokens)), shape=shape)
    return matrix[column.codes], lengths[column.codes]


def _learn(
    occurrences: sparse.csr_array, lengths: np.ndarray, targets: Targets, rows: np.ndarray
) -> np.ndarray:
    """Each token's smoothed class shares among `rows`, as in scikit-learn's TargetEncoder, less the prior."""
    found, blocks = occurrences[rows].tocoo(), []
    for digit in targets.digits:
        n_tokens, n_classes, labels = found.shape[1], digit.max() + 1, digit[rows]
        prior = np.bincount(labels, lengths[rows], n_classes) / max(lengths[rows].sum(), 1)
        cells = found.col.astype(np.intp) * n_classes + labels[found.row]
        counts = np.bincount(cells, minlength=n_tokens * n_classes).reshape(n_tokens, n_classes)
        totals = counts.sum(axis=1, keepdims=True)
        blocks.append((counts - totals * prior) / (totals + _PRIOR_ROWS))
    return np.hstack(blocks)
