"""Look in a table, before training, for what would make its scores mislead, and act on it."""

from typing import Any

import numpy as np
import pandas as pd

from dgse.data.audit.duplicates import (
    find_duplicates,
    find_near_duplicates,
    find_repeated_measurements,
    find_repeated_texts,
    group_duplicates,
    repeat_training_rows,
)
from dgse.data.audit.features import Features, merge_groups, plain_texts
from dgse.data.audit.ids import leave_out_counters, leave_out_ids
from dgse.data.audit.leaks import judge_single_columns
from dgse.data.audit.missing_codes import blank_missing_codes
from dgse.data.audit.state import Audit
from dgse.data.audit.subjects import ask_about_subjects, group_subjects, subjects_of
from dgse.data.audit.time_order import order_in_time
from dgse.data.checks import check_target_is_categorical, check_values, imbalance_findings, label_findings
from dgse.data.findings import Finding
from dgse.data.labels import likely_gaps
from dgse.data.table import Table
from dgse.data.values.column import as_text

__all__ = ["Finding", "audit", "plain_texts", "seen_rows", "subjects_of"]


def audit(
    table: Table,
    *,
    group_copies: bool | None = None,
    shuffle: bool = False,
    features: Any = None,
    act: bool = True,
) -> Table:
    """Check a table, and act on whatever would make its scores mislead.

    Sweeps, `fit_model` and `choose_model` call this. A table that has been audited is returned as it is.

    Parameters
    ----------
    table : Table
        The table. Its `keep`, and ``groups=False``, overrule the audit.
    group_copies : bool, default=None
        Whether equal rows stay in one fold. By default, duplicates and near duplicates do if they
        recur beyond chance.
    shuffle : bool, default=False
        Do not look for an order in time.
    features : sparse matrix, default=None
        The features, if ``table.X`` only stands in for them. Of its findings, only duplicates are acted on.
    act : bool, default=True
        If False, the findings only tell, as a published protocol requires. The catalog's groups are removed.

    Returns
    -------
    Table
        Without its ids, with codes for missing values blanked, and with the `groups` that folds must
        respect, its `order_by` and its `findings`.

    Raises
    ------
    ValueError
        If the table cannot be classified, or only the user can know what a column is.

    Examples
    --------
    >>> from dgse.data import Table, load_dataset
    >>> from dgse.data.audit import audit
    >>> iris = load_dataset("iris")
    >>> audited = audit(Table("numbered", iris.X.assign(id=range(150)), iris.y))
    >>> audited.X.shape, [(found.kind, found.columns, found.action) for found in audited.findings]
    ((150, 4), [('id', ('id',), 'left out')])
    """
    if table.is_audited:
        return table
    if not act or not table.may_group:
        table = _without_catalog_groups(table)
    try:
        findings = [*table.findings, *_check(table)]
        state = Audit(table, features, acts=act)
        _run_steps(state, group_copies, shuffle)
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None
    findings += [*state.findings, *imbalance_findings(table)]
    if not act:
        state = Audit(table.updated(dropped=None), features, acts=False)
    if group_copies:
        state.groups = merge_groups(state.features.number_rows(), state.groups)
    return state.result().updated(findings=tuple(findings), dropped=None, is_audited=True)


@np.errstate(over="ignore")
def seen_rows(train: Table, test: Table) -> np.ndarray:
    """Mark the rows of `test` that are duplicates of rows of `train`, ids aside, and not by chance."""
    features = train.X
    if not train.is_audited:
        find_duplicates(state := Audit(train.updated(dropped=None), None, acts=False))
        leave_out_ids(state)
        features = state.result().X
    names = features.columns.map(str)
    tested = test.X if test.X.columns.map(str).equals(names) else test.X.rename(columns=str)[names]
    X = pd.concat([part.set_axis(names, axis=1) for part in (features, tested)], ignore_index=True)
    targets = pd.factorize(np.concatenate([as_text(pd.Series(part.y)) for part in (train, test)]))[0]
    return repeat_training_rows(Features.of_table(X, text=train.text), targets, len(train.y))


@np.errstate(invalid="ignore", over="ignore")  # A dropped column may hold infinities, and any huge numbers.
def _run_steps(state: Audit, group_copies: bool | None, shuffle: bool) -> None:
    blank_missing_codes(state)
    find_duplicates(state)
    if not state.is_sparse:
        # Each may leave out a column that hid duplicates.
        for step in leave_out_ids, group_subjects:
            if step(state):
                find_duplicates(state)
        find_repeated_measurements(state)
        find_repeated_texts(state)
        ask_about_subjects(state)
        if leave_out_counters(state):
            find_duplicates(state)
        find_near_duplicates(state)
    if not group_copies:
        group_duplicates(state, is_allowed=group_copies is None)
    if not state.is_sparse and not shuffle:
        order_in_time(state)
    judge_single_columns(state)


def _check(table: Table) -> list[Finding]:
    check_values(table, lambda row: f"row {row} (counted from 0)")
    if table.source is not None:  # read_table has judged its labels, knowing the user's options.
        return []
    check_target_is_categorical(table)
    return label_findings(table, likely_gaps(table.classes))


def _without_catalog_groups(table: Table) -> Table:
    others = tuple(found for found in table.findings if (found.kind, found.action) != ("catalog", "grouped"))
    if len(others) == len(table.findings):
        return table
    message = "This run does not keep each subject's rows in one fold, so it scores known subjects."
    return table.updated(groups=None, findings=(*others, Finding("catalog", (), None, message)))
