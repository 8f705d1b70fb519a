"""Look in a table, before training, for what would make its scores mislead."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dgse.data import findings as values
from dgse.data.audit.copies import Copies, describe_copies, merge_groups
from dgse.data.audit.features import Features
from dgse.data.audit.imbalance import describe_imbalance
from dgse.data.audit.leaks import describe_leaks
from dgse.data.audit.sentinels import describe_sentinels
from dgse.data.checks import check_target_is_categorical, check_values
from dgse.data.labels import doubts_about_labels, likely_gaps
from dgse.data.table import Table

__all__ = ["Finding", "audit", "audit_table", "copy_groups", "seen_rows"]


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


def audit(
    table: Table,
    *,
    group_copies: bool | None = None,
    shuffle: bool = False,
    features: Any = None,
    act: bool = True,
) -> Table:
    """Check a table, and act on what would make its scores mislead. An audited table is returned as it is."""
    if table.is_audited:
        return table
    findings = list(table.findings)
    try:
        check_values(table, lambda row: f"row {row} (counted from 0)")
        if table.source is None:
            check_target_is_categorical(table)
            doubts = doubts_about_labels(table.y, likely_gaps(table.classes))
            findings += [values.Finding.doubt("labels", doubt) for doubt in doubts]
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None
    found = audit_table(table, features=features)
    if group_copies or (act and group_copies is None and any(one.kind == "copies" for one in found)):
        table = table.updated(groups=copy_groups(table, features=features))
        found = audit_table(table, features=features)
    findings += [values.Finding(one.kind, (), None, one.message) for one in found]
    return table.updated(findings=tuple(findings), dropped=None, is_audited=True)


def seen_rows(train: Table, test: Table) -> np.ndarray:
    """Mark the rows of `test` that are also rows of `train`, and not by chance."""
    X = pd.concat([train.X, test.X[train.X.columns]], ignore_index=True)
    copies = Copies.find(Features(X), pd.factorize(np.concatenate([train.y, test.y]).astype(str))[0])
    n_train = len(train.y)
    return copies.unlikely[n_train:] & np.isin(copies.sets[n_train:], copies.sets[:n_train])


def audit_table(
    table: Table, splits: Iterable[tuple[Any, Any]] | None = None, *, features: Any = None
) -> list[Finding]:
    """Audit a checked table.

    `splits` gives the training and test rows of each fold, and is read at most once. Without it, any two
    rows that are not in one group may be parted. `features`, which may be sparse, replaces ``table.X``.
    """
    columns = Features(table.X if features is None else features)
    targets = pd.factorize(table.y)[0]
    groups = None if table.groups is None else pd.factorize(table.groups)[0]
    copies = Copies.find(columns, targets)
    # Between copies, or rows of one group, every column seems to foretell the label.
    origins = merge_groups(copies.origins(), groups)
    messages = {
        "copies": describe_copies(copies, splits, groups),
        "leak": describe_leaks(columns, targets, origins),
        "sentinel": describe_sentinels(columns, from_file=table.source is not None),
        "imbalance": describe_imbalance(table.y, table.target),
    }
    return [Finding(kind, message) for kind, found in messages.items() for message in found]


def copy_groups(table: Table, *, features: Any = None) -> np.ndarray:
    """Number the rows so that those with equal features, or of one of the table's groups, share a number."""
    sets = Features(table.X if features is None else features).number_rows()
    return merge_groups(sets, None if table.groups is None else pd.factorize(table.groups)[0])
