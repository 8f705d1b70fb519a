"""Cross-validation splits, made and checked before anything is trained."""

import warnings
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from dgse.data import Table
from dgse.sweep.spec.holdout import Holdout

MAX_FOLDS = 10_000
# Rows times repeats. Every one is stored with its prediction, for each method.
MAX_TEST_ROWS = 250_000_000


@dataclass(frozen=True)
class Split:
    test: np.ndarray
    n_train: int
    # None, as is usual, means every other row in order; leaving it out keeps the shipped dataset small.
    explicit_train: np.ndarray | None
    repeat: int

    def train(self) -> np.ndarray:
        if self.explicit_train is not None:
            return self.explicit_train
        return np.delete(np.arange(self.n_train + len(self.test)), self.test)


class Splitting:
    """How every dataset of a sweep is split."""

    def __init__(
        self, cv: Any, repeats: Any, seed: int, *, group_copies: bool, holdout: Holdout | None = None
    ) -> None:
        if not isinstance(repeats, Integral) or repeats < 1:
            raise ValueError(f"repeats must be an integer of at least 1, got {repeats!r}.")
        if not isinstance(cv, Integral):
            if repeats != 1:
                raise ValueError(
                    "repeats needs cv to be a number of folds; else pass a splitter that repeats."
                )
        elif int(cv) < 2:
            raise ValueError(f"Cross-validation needs at least 2 folds, got {cv}.")
        elif int(cv) * int(repeats) > MAX_FOLDS:
            raise ValueError(f"{cv} folds repeated {repeats} times is more than the limit of {MAX_FOLDS:,}.")
        self.cv = int(cv) if isinstance(cv, Integral) else check_cv(cv, classifier=True)
        self.repeats, self.seed, self.group_copies = int(repeats), seed, group_copies
        self.holdout = holdout
        if holdout is not None:
            if repeats != 1 or not isinstance(self.cv, int) or (group_copies and holdout.order_by is None):
                raise ValueError(
                    "--test, --split and --order-by fix the split, so they go with neither repeats nor a "
                    "splitter, and only --order-by goes with --group-copies."
                )
            self.cv = self.holdout = replace(holdout, n_folds=self.cv)

    def split(self, name: str, X: Any, table: Table, groups: np.ndarray | None) -> list[Split]:
        y, repeats, targets = table.y, self.repeats, pd.factorize(table.y)[0]
        cv = self.cv if self.holdout is None else check_cv(self.holdout.pairs(table, groups))
        group_codes = None if groups is None else pd.factorize(groups)[0]
        if len(y) * repeats > MAX_TEST_ROWS:
            raise ValueError(f"{repeats} repeats would test more than the limit of {MAX_TEST_ROWS:,} rows.")
        if isinstance(cv, int):
            _check_counts(name, y, group_codes, cv)
            # One generator for all repeats, as in RepeatedStratifiedKFold: the first equals a lone run's.
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            splitter = kind(cv, shuffle=True, random_state=np.random.RandomState(self.seed))
            pairs = (pair for _ in range(repeats) for pair in splitter.split(X, y, groups))
        else:
            pairs, repeats = cv.split(X, y, groups), getattr(cv, "n_repeats", 1)
        n_splits = cv * repeats if isinstance(cv, int) else cv.get_n_splits(X, y, groups)
        if not 1 <= n_splits <= MAX_FOLDS:
            raise ValueError(f"cv gives {n_splits:,} folds; it must give from 1 to {MAX_FOLDS:,}.")
        splits = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for fold, pair in enumerate(pairs):
                train, test = (_row_numbers(rows, len(y)) for rows in pair)
                # Where the data dictates the split, the audit tells of groups on both sides.
                _check_split(fold, train, test, targets, None if self.holdout else group_codes)
                is_rest = np.array_equal(train, np.delete(np.arange(len(y)), test))
                is_rest = is_rest and len(train) + len(test) == len(y)
                splits.append(Split(test, len(train), None if is_rest else train, fold * repeats // n_splits))
        return splits


def _row_numbers(rows: Any, n_rows: int) -> np.ndarray:
    try:
        return np.arange(n_rows, dtype=np.int32)[rows]
    except IndexError as error:
        raise ValueError(f"cv gives rows that the dataset does not have: {error}") from None


def _check_counts(name: str, y: np.ndarray, groups: np.ndarray | None, n_folds: int) -> None:
    counts = pd.Series(y).value_counts()
    if groups is not None and groups.max() + 1 < n_folds:
        raise ValueError(f"{groups.max() + 1} groups cannot fill {n_folds} folds. Use fewer folds.")
    if counts.max() < n_folds:
        raise ValueError(
            f"no class has as many rows as the {n_folds} folds. Use at most {counts.max()} folds."
        )
    small = counts[counts < n_folds].sort_values(kind="stable")
    if len(small):
        examples = ", ".join(f"{str(label)!r} has {count}" for label, count in small.head(5).items())
        warnings.warn(
            f"{name}: {len(small)} of {len(counts)} classes have fewer rows than the {n_folds} folds "
            f"({examples}{', ...' if len(small) > 5 else ''}), so some folds will not test them.",
            stacklevel=2,
        )


def _check_split(
    fold: int, train: np.ndarray, test: np.ndarray, targets: np.ndarray, groups: np.ndarray | None
) -> None:
    if not len(train) or not len(test):
        raise ValueError(f"fold {fold} has no {'test' if len(train) else 'training'} rows. Use fewer folds.")
    if np.isin(test, train).any():
        raise ValueError(f"fold {fold} tests on rows that it also trains on.")
    if np.ptp(targets[train]) == 0:
        raise ValueError(f"fold {fold} would train on a single class; at least two are needed.")
    if groups is not None and np.isin(groups[test], groups[train]).any():
        raise ValueError(
            f"fold {fold} has rows of one group on both sides. Give cv as a number, or use a splitter "
            "that keeps groups together, such as GroupKFold."
        )
