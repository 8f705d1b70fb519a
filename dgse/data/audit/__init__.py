"""Look in a table, before training, for what would make its scores mislead."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.audit.copies import Copies, describe_copies, merge_groups
from dgse.data.audit.features import Features
from dgse.data.audit.imbalance import describe_imbalance
from dgse.data.audit.leaks import describe_leaks
from dgse.data.audit.sentinels import describe_sentinels
from dgse.data.table import Table

__all__ = ["Finding", "audit_table", "copy_groups"]


@dataclass(frozen=True)
class Finding:
    """One problem. `kind` is "copies", "leak", "sentinel" or "imbalance"; `message` ends with the remedy."""

    kind: str
    message: str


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
