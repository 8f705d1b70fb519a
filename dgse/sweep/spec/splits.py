"""Cross-validation splits, made and checked before anything is trained."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, check_cv

from dgse.data.audit import seen_rows
from dgse.data.findings import Finding
from dgse.data.holdout import Pair
from dgse.data.ref import TableRef
from dgse.engine.session import Session
from dgse.support.folds import assign_folds
from dgse.support.messages import option
from dgse.sweep.spec.methods import one_line

MAX_FOLDS = 10_000
# Rows times repeats. Every one is stored with its prediction, for each method.
MAX_TEST_ROWS = 250_000_000


@dataclass(frozen=True)
class Split:
    test: np.ndarray
    n_train: int
    # None, as is usual, means every other row in order; leaving it out keeps the shipped dataset small.
    explicit_train: np.ndarray | None
    repeat: int = 0

    @classmethod
    def of(cls, train: np.ndarray, test: np.ndarray, n_rows: int, repeat: int = 0) -> Self:
        is_rest = len(train) + len(test) == n_rows and np.array_equal(
            train, np.delete(np.arange(n_rows), test)
        )
        return cls(test, len(train), None if is_rest else train, repeat)

    def train(self) -> np.ndarray:
        if self.explicit_train is not None:
            return self.explicit_train
        return np.delete(np.arange(self.n_train + len(self.test)), self.test)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A table with its folds."""

    table: TableRef
    splits: list[Split]
    findings: tuple[Finding, ...] = ()  # about the folds

    @property
    def classes(self) -> np.ndarray:
        return self.table.classes

    @property
    def targets(self) -> np.ndarray:
        return self.table.targets


@dataclass(frozen=True)
class Splitting:
    """How every table of a sweep is split, unless its own `holdout` dictates that."""

    cv: Any  # a number of folds, or a splitter
    repeats: int
    seed: int
    is_stratified: bool = True

    @classmethod
    def of(cls, cv: Any, repeats: Any, seed: int, *, has_holdout: bool = False) -> Self:
        if not isinstance(repeats, Integral) or repeats < 1:
            raise ValueError(f"repeats must be an integer of at least 1, got {repeats!r}.")
        if has_holdout and (repeats != 1 or not isinstance(cv, Integral)):
            raise ValueError(
                "--test, --split and --order-by fix the split: they go with neither repeats nor a splitter."
            )
        if not isinstance(cv, Integral):
            if repeats != 1:
                raise ValueError(
                    "repeats needs cv to be a number of folds; else pass a splitter that repeats."
                )
            return cls(check_cv(cv, classifier=True), 1, seed)
        if int(cv) < 2:
            raise ValueError(f"Cross-validation needs at least 2 folds, got {cv}.")
        if int(cv) * int(repeats) > MAX_FOLDS:
            raise ValueError(f"{cv} folds repeated {repeats} times is more than the limit of {MAX_FOLDS:,}.")
        return cls(int(cv), int(repeats), seed)

    @property
    def is_users(self) -> bool:
        return not isinstance(self.cv, int)

    def describe(self, tables: list[TableRef]) -> dict[str, Any]:
        """For a grid's specification."""
        cv = one_line(self.cv) if self.is_users else self.cv
        if tables and all(table.holdout for table in tables) and (holdout := tables[0].holdout):
            cv = holdout.describe(self.cv)
        return {"cv": cv, "repeats": self.repeats, "random_state": self.seed}


def split_table(session: Session, table: TableRef, splitting: Splitting) -> Dataset:
    # A splitter, and the search for rows that are on both sides, read the features.
    return Dataset(table, *session.call(_split, table, splitting))


def _split(table: TableRef, splitting: Splitting) -> tuple[list[Split], tuple[Finding, ...]]:
    were_found = any(found.action == "grouped" and found.kind != "duplicates" for found in table.findings)
    try:
        pairs, repeats, findings = _pairs(table, splitting)
        splits, shared = [], np.zeros(table.n_groups or 0, dtype=bool)
        for fold, (train, test) in enumerate(pairs):
            _check_split(fold, train, test, table.targets)
            if table.groups is not None:
                shared[np.intersect1d(table.groups[train], table.groups[test])] = True
            if shared.any() and splitting.is_users and not were_found:
                raise ValueError(
                    f"fold {fold} has rows of one group on both sides. Give cv as a number, or use a "
                    "splitter that keeps groups together, such as GroupKFold."
                )
            splits.append(Split.of(train, test, table.n_rows))
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None
    if shared.any():
        findings.append(
            Finding.doubt(
                "subjects",
                f"the splitter that was given is used as it is, with {shared.sum():,} of {len(shared):,} "
                "groups among both the training and the test rows. Its scores are of known groups: to score "
                "new ones, put each group on one side.",
            )
        )
    if table.whole is not None:
        message = (
            f"the folds test a sample of {table.n_rows:,} rows. Each trains on all the others of the "
            f"{table.whole.n_rows:,}, but for any that would leak its test rows."
        )
        findings.append(Finding.doubt("sample", message))
    splits = [replace(split, repeat=fold * repeats // len(splits)) for fold, split in enumerate(splits)]
    return splits, tuple(findings)


def _pairs(table: TableRef, splitting: Splitting) -> tuple[Iterable[Pair], int, list[Finding]]:
    """The folds, how many times they go over the rows, and what there is to say of them."""
    cv = splitting.cv
    if table.holdout is not None:
        pairs = table.given_pairs(cv)
        if table.holdout.order_by is None:
            return _without_seen_rows(table, pairs)
        once = Finding.doubt("time", "folds in the order of time are fixed, so they are not repeated.")
        return pairs, 1, [once] if splitting.repeats > 1 else []
    if splitting.is_users:
        arguments = table.held.X, table.held.table.y, table.held.table.groups
        if not 1 <= (n_splits := cv.get_n_splits(*arguments)) <= MAX_FOLDS:
            raise ValueError(f"cv gives {n_splits:,} folds; it must give from 1 to {MAX_FOLDS:,}.")
        return _row_numbers(cv, arguments), getattr(cv, "n_repeats", 1), []
    if table.n_rows * splitting.repeats > MAX_TEST_ROWS:
        raise ValueError(f"{splitting.repeats} repeats would test over the limit of {MAX_TEST_ROWS:,} rows.")
    if any(found.action == "grouped" for found in table.findings):  # The user did not ask for these groups.
        splitting = replace(splitting, cv=max(2, min(cv, table.n_groups or cv)))
    return _shuffled(table, splitting), splitting.repeats, _check_class_sizes(table, splitting.cv)


def _shuffled(table: TableRef, splitting: Splitting) -> Iterator[Pair]:
    if table.groups is None and splitting.is_stratified:
        # scikit-learn's own folds, so that the scores equal those of `cross_val_score`.
        cv = RepeatedStratifiedKFold(
            n_splits=splitting.cv, n_repeats=splitting.repeats, random_state=splitting.seed
        )
        yield from _row_numbers(cv, (table.targets, table.targets, None))
        return
    for repeat in range(splitting.repeats):
        seed = [splitting.seed, repeat]
        folds = assign_folds(table.targets * splitting.is_stratified, table.groups, splitting.cv, seed)
        n_folds_of_class = np.bincount(np.unique(table.targets * splitting.cv + folds) // splitting.cv)
        if not splitting.is_stratified and n_folds_of_class.min() < 2:  # a class would never be learnt
            folds = assign_folds(table.targets, table.groups, splitting.cv, seed)
        for fold in range(splitting.cv):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _row_numbers(cv: Any, arguments: tuple[Any, np.ndarray, Any]) -> Iterator[Pair]:
    rows = np.arange(len(arguments[1]), dtype=np.int32)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ignored")
        try:
            yield from ((rows[train], rows[test]) for train, test in cv.split(*arguments))
        except IndexError as error:
            raise ValueError(f"cv gives rows that the dataset does not have: {error}") from None


def _without_seen_rows(table: TableRef, pairs: list[Pair]) -> tuple[list[Pair], int, list[Finding]]:
    rows, unseen, known, remedy = table.held.table, [], "training rows", ""
    for train, test in pairs:
        is_seen = seen_rows(rows.take(train), rows.take(test))
        in_known_group = table.groups is not None and np.isin(table.groups[test], table.groups[train])
        if (in_known_group & ~is_seen).any():
            known, no_groups = "training rows or belong to their groups", option("groups", False)
            remedy = f" To score new rows of known groups, give {no_groups} in place of any --groups."
        unseen.append((train, test[~(is_seen | in_known_group)]))
    n_test, n_unseen = (sum(len(test) for _, test in each) for each in (pairs, unseen))
    if not n_unseen:
        raise ValueError(f"all the test rows are also {known}, so none is left to score on.{remedy}")
    message = (
        f"Left out {n_test - n_unseen:,} of the {n_test:,} test rows, which are also {known}. "
        f"The scores are of the other {n_unseen:,}.{remedy}"
    )
    findings = [Finding("duplicates", (), "left out", message)] if n_unseen < n_test else []
    return [pair for pair in unseen if len(pair[1])], 1, findings


def _check_class_sizes(table: TableRef, n_folds: int) -> list[Finding]:
    sizes = table.class_sizes
    if table.n_groups is not None and table.n_groups < n_folds:
        raise ValueError(f"{table.n_groups} groups cannot fill {n_folds} folds. Use fewer folds.")
    if sizes.max() < n_folds:
        raise ValueError(
            f"no class has as many rows as the {n_folds} folds. Use at most {sizes.max()} folds."
        )
    small = np.argsort(sizes, kind="stable")[: (sizes < n_folds).sum()]
    examples = ", ".join(f"{str(table.classes[position])!r} has {sizes[position]}" for position in small[:5])
    doubt = (
        f"{len(small)} of {len(sizes)} classes have fewer rows than the {n_folds} folds "
        f"({examples}{', ...' if len(small) > 5 else ''}), so some folds will not test them."
    )
    return [Finding.doubt("labels", doubt)] if len(small) else []


def _check_split(fold: int, train: np.ndarray, test: np.ndarray, targets: np.ndarray) -> None:
    if not len(train) or not len(test):
        raise ValueError(f"fold {fold} has no {'test' if len(train) else 'training'} rows. Use fewer folds.")
    if np.isin(test, train).any():
        raise ValueError(f"fold {fold} tests on rows that it also trains on.")
    if np.ptp(targets[train]) == 0:
        raise ValueError(f"fold {fold} would train on a single class; at least two are needed.")
