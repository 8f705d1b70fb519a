"""A table as the rest of dgse knows it: its labels and findings here, and its features wherever they are."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isqrt
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from dgse.data.encoding import TableEncoder, has_missing, has_text
from dgse.data.findings import Finding
from dgse.data.holdout import Holdout, Pair
from dgse.data.table import Table
from dgse.data.text_encoding import MOST_SCORES
from dgse.runtime.embedding import Embeddings, TextEncoder
from dgse.support.fingerprints import fingerprint
from dgse.support.messages import option

if TYPE_CHECKING:
    from dgse.data.whole import WholeTable

ROWS_TO_ENCODE = 2000
LEAST_BLOCKS_OF_TIME, USUAL_BLOCKS_OF_TIME = 5, 20


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """The rows themselves."""

    table: Table
    # The caller's own features, where the table could not hold them as they were.
    given: Any = None
    is_array: bool = False

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.given)

    @property
    def X(self) -> Any:
        """The typed features, in the kind of container that they came in."""
        return self.given if self.is_sparse else self.table.X.to_numpy() if self.is_array else self.table.X

    @property
    def raw(self) -> Any:
        """The features for a method that types them itself."""
        return self.X if self.given is None else self.given

    def audited_as(self, table: Table) -> Self:
        """What the audit left out or blanked must not come back through the caller's own features."""
        given = self.given
        if given is not None and not self.is_sparse:
            acted_on = {name for found in table.findings if found.action for name in found.columns}
            if isinstance(given, pd.DataFrame) and len(given) == len(table.y):
                given = given.loc[:, given.columns.isin(table.X.columns)].copy()
                for name in given.columns[given.columns.map(str).isin(acted_on)]:
                    given[name] = table.X[name].to_numpy()
            elif acted_on or given.shape != table.X.shape:
                given = None
        return replace(self, table=table, given=given)

    def take(self, rows: np.ndarray | None, columns: list[str] | None) -> Self:
        if rows is None and columns is None:
            return self
        table = self.table if rows is None else self.table.take(rows)
        return replace(self, table=table if columns is None else table.select(columns), given=None)


@dataclass(frozen=True, eq=False, repr=False)
class TableRef:
    """A table that has been read and audited. Whoever plans the work needs none of its features.

    They are in `contents` if this process holds them. Otherwise `handle` stands for them, and only the
    engine's `Session`, which made it, can reach them.
    """

    name: str
    description: str
    fingerprint: str
    columns: list[str]
    left_out: list[str]  # columns that were given as features, and that the audit took out
    n_encoded: int  # about how many numbers the columns are encoded as
    is_frame: bool
    has_text: bool  # or categories or dates
    text: tuple[str, ...]  # the columns of free text
    has_missing: bool
    classes: np.ndarray  # in the order to show
    targets: np.ndarray  # positions in `classes`
    groups: np.ndarray | None  # counted from 0
    findings: tuple[Finding, ...]
    holdout: Holdout | None
    aside: pd.Series | None  # the column by which `holdout` splits
    contents: Contents | None
    handle: Any = None
    whole: "WholeTable | None" = None  # If these rows are only a sample of a large table.
    # Which part of the table that was opened this is.
    rows: np.ndarray | None = None
    kept_columns: list[str] | None = None
    embeddings: Embeddings | None = None  # of its texts, if a text encoder was asked for

    @classmethod
    def of(cls, contents: Contents, name: str, description: str, holdout: Holdout | None) -> Self:
        table, X = contents.table, contents.X
        classes, is_text = table.classes, has_text(X)
        targets = pd.Index(classes).get_indexer(table.y).astype(np.int32)
        groups = None if table.groups is None else pd.factorize(table.groups)[0]
        aside = None if holdout is None or table.aside is None else table.aside.iloc[:, 0]
        acted_on = {column for found in table.findings if found.action for column in found.columns}
        return cls(
            name=name,
            description=description,
            fingerprint=fingerprint(X, contents.given, list(classes), targets, groups, aside, *table.text),
            columns=_feature_names(X),
            left_out=sorted(acted_on.intersection(table.input_columns).difference(_feature_names(X))),
            n_encoded=_encoded_width(table) if is_text else X.shape[1],
            is_frame=isinstance(X, pd.DataFrame),
            has_text=is_text,
            text=table.text,
            has_missing=has_missing(X),
            classes=classes,
            targets=targets,
            groups=groups,
            findings=table.findings,
            holdout=holdout,
            aside=aside,
            contents=contents,
        )

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def n_all_rows(self) -> int:
        """About how many rows there are to train on, with those that a sample stands for."""
        return (
            self.n_rows
            if self.whole is None
            else max(self.n_rows, round(self.whole.share_left * self.whole.n_rows))
        )

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    @property
    def units(self) -> np.ndarray | None:
        """Rows that are no independent evidence share a number: those of a group, or those close in time."""
        if self.holdout is None or self.holdout.order_by is None or self.aside is None:
            return self.groups
        if self.n_groups is not None and self.n_groups < self.n_rows / 2:
            return self.groups
        ranks = self.aside.rank(method="first").to_numpy(dtype=int) - 1
        # Where a class lasts, the rows hold no more evidence than there are runs of one class.
        n_runs = 1 + np.count_nonzero(np.diff(self.targets[np.argsort(ranks)]))
        n_blocks = min(max(USUAL_BLOCKS_OF_TIME, isqrt(self.n_rows)), max(LEAST_BLOCKS_OF_TIME, n_runs))
        return ranks * n_blocks // self.n_rows

    @property
    def text_encoder(self) -> TextEncoder | None:
        return None if self.embeddings is None else self.embeddings.encoder

    @property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.targets)

    @property
    def held(self) -> Contents:
        """For a function that runs where the table is."""
        assert self.contents is not None
        return self.contents

    def given_pairs(self, n_folds: int) -> list[Pair]:
        """The training and test rows that `holdout` dictates. `n_folds` matters only in time."""
        assert self.holdout is not None
        assert self.aside is not None
        pairs = self.holdout.pairs(self.aside, self.groups, n_folds)
        if self.holdout.order_by is None:
            return pairs
        # The first periods may hold a single class, from which nothing can be learnt.
        if not (pairs := [(train, test) for train, test in pairs if len(np.unique(self.targets[train])) > 1]):
            raise ValueError(
                f"in the order of {self.holdout.order_by!r}, the earlier rows are all of one class, so "
                "later ones cannot be tested. If new rows will lie among these, give "
                f"{option('shuffle', True)} in place of any --order-by."
            )
        return pairs

    def take(self, rows: np.ndarray | None = None, columns: list[str] | None = None) -> Self:
        """The table of the rows at these positions, and of the columns with these names."""
        chosen = np.arange(self.n_rows) if rows is None else rows
        present, targets = np.unique(self.targets[chosen], return_inverse=True)
        return replace(
            self,
            fingerprint=fingerprint(self.fingerprint, rows, columns),
            columns=[name for name in self.columns if columns is None or name in columns],
            text=tuple(name for name in self.text if columns is None or name in columns),
            classes=self.classes[present],
            targets=targets.astype(np.int32),
            groups=None if self.groups is None else pd.factorize(self.groups[chosen])[0],
            aside=None if self.aside is None else self.aside.iloc[chosen],
            contents=self.contents and self.contents.take(rows, columns),
            rows=rows if self.rows is None else self.rows[chosen],
            kept_columns=self.kept_columns if columns is None else columns,
            embeddings=self.embeddings if rows is None else self.embeddings and self.embeddings.take(rows),
        )

    def sample(self, n_rows: int, seed: int) -> Self:
        """At most about so many rows, with none beyond them."""
        table = self if n_rows >= self.n_rows else self.take(sample_rows(self.targets, n_rows, seed))
        return (
            table
            if self.whole is None
            else replace(table, whole=None, fingerprint=fingerprint(table.fingerprint))
        )

    def holding(self, whole: Contents) -> Self:
        """The same table with its features, cut from those that its handle stands for."""
        return replace(self, contents=whole.take(self.rows, self.kept_columns), handle=None)

    def warn(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            warnings.warn(f"{self.name}: {finding.message}", stacklevel=2)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"handle": None}

    def __sizeof__(self) -> int:
        vectors = 0 if self.embeddings is None else self.embeddings.vectors.nbytes
        return vectors + (0 if self.contents is None else size_of(self.contents.X))


def sample_rows(targets: np.ndarray, n_rows: int, seed: int) -> np.ndarray:
    """A random sample, and two rows of any class that it would lack. A larger one holds the smaller."""
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    is_early = pd.Series(targets[shuffled]).groupby(targets[shuffled]).cumcount().to_numpy() < 2
    return np.sort(shuffled[is_early | (np.arange(len(targets)) < n_rows)])


def _feature_names(X: Any) -> list[str]:
    if isinstance(X, pd.DataFrame):
        return [str(name) for name in X.columns]
    return [f"x{position}" for position in range(X.shape[1])]


def size_of(X: Any) -> int:
    """Bytes, roughly: Dask weighs them when it decides what to move."""
    return 12 * X.nnz if sparse.issparse(X) else 8 * int(np.size(X))


def _encoded_width(table: Table) -> int:
    sample = table.take(slice(None, None, 1 + len(table.y) // ROWS_TO_ENCODE))
    n_scores = len(table.text) * min(len(table.classes) - 1, MOST_SCORES)
    others = sample.X.loc[:, ~sample.X.columns.map(str).isin(table.text)]
    return n_scores + (
        len(TableEncoder(text=()).fit(others, sample.y).input_positions()) if others.size else 0
    )
