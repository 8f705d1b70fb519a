"""Encode categories that are too many for indicators, by the share of each class among their rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dgse.runtime.encoding import Factorized, TargetEncoding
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

    def folds(self, groups: ArrayLike | None, n_folds: int = _FOLDS) -> np.ndarray:
        is_grouped = groups is not None and len(pd.unique(np.asarray(groups))) > 1
        return assign_folds(self.codes, groups if is_grouped else None, n_folds, 0)


def fit_target_encodings(column: Factorized, targets: Targets) -> list[TargetEncoding]:
    """One encoding, or none if no value recurs."""
    counts = zip(column.values, np.bincount(column.codes).tolist(), strict=True)
    # Sorted, or their order would spell out the first rows.
    if not (tokens := sorted(value for value, count in counts if count >= LEAST_ROWS)):
        return []
    places = pd.Index(tokens).get_indexer(column.values)[column.codes]
    excess = _learn(places, len(tokens), targets, np.ones(len(places), dtype=bool))
    return [TargetEncoding(False, targets.names, tokens, excess[:-1])]


def cross_fit(
    encoding: TargetEncoding, column: Factorized, targets: Targets, folds: np.ndarray
) -> np.ndarray:
    """Encode each training row by the labels of the other folds."""
    places = encoding.places(column.values)[column.codes]
    encoded = np.zeros((len(folds), len(encoding.class_names)))
    for fold in np.unique(folds):
        excess = _learn(places, len(encoding.tokens), targets, folds != fold)
        encoded[folds == fold] = excess[places[folds == fold]]
    return encoded


def _learn(places: np.ndarray, n_tokens: int, targets: Targets, rows: np.ndarray) -> np.ndarray:
    """Each token's smoothed class shares among `rows`, as in scikit-learn's TargetEncoder, less the prior.

    Zeros follow, for the rows whose place is -1.
    """
    known, blocks = rows & (places >= 0), []
    for digit in targets.digits:
        n_classes = digit.max() + 1
        prior = np.bincount(digit[rows], minlength=n_classes) / max(rows.sum(), 1)
        counts = np.bincount(places[known] * n_classes + digit[known], minlength=(n_tokens + 1) * n_classes)
        totals = counts.reshape(-1, n_classes).sum(axis=1, keepdims=True)
        blocks.append((counts.reshape(-1, n_classes) - totals * prior) / (totals + _PRIOR_ROWS))
    return np.hstack(blocks)
