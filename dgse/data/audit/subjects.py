"""Columns that name subjects: their values recur, and the rows of one value are no independent cases."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd

from dgse.data.audit.features import (
    Feature,
    alone_if_missing,
    first_rows,
    number_pairs,
    number_values,
    sample_rows,
    sizes,
)
from dgse.data.audit.ids import is_id
from dgse.data.audit.likeness import class_agreement, feature_likeness
from dgse.data.audit.names import is_numbered, names_a_person, names_a_subject
from dgse.data.audit.state import LEAST_SUBJECTS, Audit
from dgse.data.audit.time_order import is_time
from dgse.data.findings import Finding
from dgse.data.values.column import as_text
from dgse.support.messages import option

_LEAST_NAMED_SUBJECTS = 5
# The least shares of the rows whose values recur.
_RECURRING_NAMES = 0.2
_RECURRING_NUMBERS = 0.8
# Agreements in class. A useful category can come close to the first. The others are enough only where the
# rows of one value are also alike in their features.
_PURE = 0.9
_NEARLY_PURE = 0.8
_TELLING = 0.4
_UNLIKELY = 1e-3
_TEXTS_READ = 200
_PART = re.compile(r"\d+|[^\W\d_]+")
_MOST_PARTS = 4
_MOST_WORDS_OF_A_NAME = 3


@dataclass(frozen=True)
class PartFinding(Finding):
    """Of subjects that some of an id's words and numbers name."""

    start: int
    stop: int


def subjects_of(finding: Finding | None, cells: pd.Series) -> pd.Series:
    """The subject that each of a column's cells names, given what the audit found of that column."""
    return _parts(cells, slice(finding.start, finding.stop)) if isinstance(finding, PartFinding) else cells


def _parts(cells: pd.Series, place: slice) -> pd.Series:
    parts = ["_".join(_PART.findall(text or "")[place]) or None for text in as_text(cells)]
    return pd.Series(parts, cells.index, object, cells.name)


def group_subjects(audit: Audit) -> bool:
    """Group the rows by the subjects that are named so, or dropped. Say whether a feature was left out."""
    features, dropped = _candidates(audit.judged()), _candidates(audit.dropped)
    # The coarsest first, so that users rather than their sessions name the groups.
    named = sorted((one for one in dropped + features if names_a_subject(one.name)), key=_count_values)
    left_out = [column for column in named if _acts_as_subject(column, audit, None)]
    for column in left_out:
        _group_by(column, audit, is_feature=column in features, is_needed=True)
    if audit.table.groups is None:
        people = [column for column in named if column not in left_out and _names_people(column, audit)]
        left_out += [column for column in people if _group_by(column, audit, is_feature=column in features)]
    for column in dropped:
        if column not in named and _acts_as_subject(column, audit, audit.groups):
            _group_by(column, audit)
    for column in (*dropped, *_given_groups(audit)):
        if column.kind == "category" and is_id(column, audit):
            _group_by_a_part(column, audit)
    if left_out := [column for column in left_out if column in features]:
        audit.leave_out(left_out)
    return bool(left_out)


def _candidates(columns: Iterable[Feature]) -> list[Feature]:
    return [column for column in columns if column.kind not in ("duration", "text") and not is_time(column)]


def _group_by(
    column: Feature, audit: Audit, *, is_feature: bool = False, is_needed: bool = False, part: str = ""
) -> bool:
    """Keep the rows of each value together, and say whether that was done.

    Where it `is_needed`, the scores would be false without it, so the column is no feature in any case.
    """
    name, values, groups = column.name, alone_if_missing(column.at()), audit.groups
    fact = f"Column {name!r} names subjects{part} ({_recurring(column)})"
    overrule = option("keep", name) if is_feature else option("groups", False)
    is_nested = groups is not None and number_pairs(groups, values).max() == values.max()
    if is_nested or not audit.table.may_group:
        if is_feature and is_needed:
            audit.note("subjects", (name,), fact, "left out", f"it is left out. To use it, give {overrule}.")
        return False
    if not audit.join(values):
        if is_needed:
            remedy = (
                f"Give {option('groups', name)}, and leave out or keep the other column; or give {overrule}."
            )
            audit.stop("subjects", (name,), f"{fact}, but they cut across the other groups", remedy)
        return False
    if audit.group_labels is None:
        labels = as_text(column.series)
        blank = np.flatnonzero(pd.isna(labels))
        labels[blank] = [f"(row {row})" for row in blank]
        audit.group_labels, audit.groups_column = labels, None if part or len(blank) else name
    outcome = f"each one's rows stay in one fold. To undo that, give {overrule}."
    audit.note(
        "subjects", (name,), fact, "grouped", f"it is no feature, and {outcome}" if is_feature else outcome
    )
    return True


def _group_by_a_part(column: Feature, audit: Audit) -> None:
    """An id such as ``309_1`` names a subject, and then its measurement."""
    sample = column.filled(audit.sample)
    texts = column.series.iloc[sample].astype(str).tolist()
    found = list(_PART.finditer(example := min(texts[:_TEXTS_READ])))
    if not 1 < len(found) <= 2 * _MOST_PARTS:
        return
    split, ends = [_PART.findall(text) for text in texts], range(1, min(len(found), _MOST_PARTS + 1))
    for place in (*(slice(0, end) for end in ends), *(slice(end, end + 1) for end in ends)):
        values = np.array(["_".join(parts[place]) for parts in split], dtype=object)
        if class_agreement(values, audit.targets[sample]).kappa < _TELLING:
            continue
        part = Feature(_parts(column.series, place))
        if _acts_as_subject(part, audit, audit.groups):
            shown = example[found[place][0].start() : found[place][-1].end()]
            if _group_by(part, audit, part=f", such as {shown!r} in {example!r}"):
                fields = vars(audit.findings.pop())
                audit.findings.append(PartFinding(**fields, start=place.start, stop=place.stop))
            return


def ask_about_subjects(audit: Audit) -> None:
    """Stop at a feature that acts as subjects, since only the user knows whether new rows will share them."""
    suspects = [one for one in _candidates(audit.judged()) if _acts_as_subject(one, audit, audit.groups)]
    if not suspects:
        return
    # A subject's traits recur with it. Its own column is a code, and has the most values.
    column = max(suspects, key=lambda one: (not (one.at() % 1 > 0).any(), _count_values(one)))
    name = column.name
    fact = f"Column {name!r} seems to name subjects: it has {_recurring(column)}, mostly with one class each"
    if not audit.table.may_group:
        audit.note("subjects", (name,), fact)
        return
    remedy = (
        f"To score new subjects, give {option('groups', name)}. If new rows will have these same values, "
        f"give {option('keep', name)}. If it was made from the label, give {option('drop', name)} and "
        f"{option('groups', False)}."
    )
    audit.stop("subjects", (name,), fact, remedy)


def _names_people(column: Feature, audit: Audit) -> bool:
    """Whether the name and the values say that a column names people or animals, whatever their classes."""
    if not names_a_person(column.name):
        return False
    rows = column.filled(audit.rows)
    n_values = len(pd.unique(values := column.at(rows)))
    least = 3 if is_numbered(column.name) else _LEAST_NAMED_SUBJECTS
    if not least <= n_values < len(rows) or (values % 1).any():
        return False
    if n_values <= audit.targets.max() + 1 and class_agreement(values, audit.targets[rows]).kappa >= _PURE:
        return False  # They are the classes.
    if is_numbered(column.name):
        return True
    if column.kind == "number":  # It may be a measurement, such as a processor's time for the user.
        likeness = feature_likeness(column, rows, audit)
        return likeness.is_alike or not likeness.is_smooth
    # A subject may be a topic, and an animal a species.
    is_coded = np.mean([bool(re.search(r"\d", text)) for text in _texts(column, rows)]) > 0.9
    return (is_coded and not _holds_sentences(column, rows)) or feature_likeness(column, rows, audit).is_alike


def _acts_as_subject(column: Feature, audit: Audit, groups: np.ndarray | None) -> bool:
    """Whether many values recur, mostly with one class each. Rows of one of `groups` are no evidence."""
    rows, is_named = column.filled(audit.sample), names_a_subject(column.name)
    values = column.at(rows)
    if column.kind == "number" and not is_named and len(rows):
        # Most measurements end here. Of values that each occur twice, a sample would hold this many twins.
        least = _RECURRING_NUMBERS * len(audit.sample) / len(audit.rows)
        if np.mean(sizes(number_values(values)) > 1) < 0.7 * least:
            return False
    if class_agreement(values, audit.targets[rows]).kappa < _TELLING / 2:
        return False
    rows = column.filled(audit.rows)
    if groups is not None:
        cases = number_pairs(number_values(column.at(rows)), audit.targets[rows])
        rows = rows[first_rows(number_pairs(cases, groups[rows]))]
    values, targets = column.at(rows), audit.targets[rows]
    counts, n_classes = np.bincount(number_values(values)), audit.targets.max() + 1
    least = max(_LEAST_NAMED_SUBJECTS, n_classes + 1) if is_named else max(LEAST_SUBJECTS, 2 * n_classes + 1)
    if len(counts) < least or counts.max() > len(rows) / 2:
        return False
    recurring = counts[counts > 1].sum() / len(rows)
    kappa, p_value = class_agreement(values, targets)
    if kappa < _TELLING or p_value * audit.features.n_columns > _UNLIKELY:
        return False
    is_whole = not (values % 1).any()
    if column.kind == "category" or (is_named and is_whole):
        if (not is_named and recurring < _RECURRING_NAMES) or _holds_sentences(column, rows):
            return False
        return kappa >= _PURE or feature_likeness(column, rows, audit).is_alike
    # Numbers are measurements until shown otherwise.
    is_code = is_whole and _is_scattered(values, targets)
    is_numbering = is_code and np.ptp(values) < 1.5 * len(counts)
    if recurring < _RECURRING_NUMBERS or (kappa < _NEARLY_PURE and not is_numbering):
        return False
    if is_code and kappa >= _NEARLY_PURE:
        return kappa >= _PURE or feature_likeness(column, rows, audit).is_alike
    likeness = feature_likeness(column, rows, audit)
    return likeness.is_alike and not likeness.is_smooth


def _is_scattered(values: np.ndarray, targets: np.ndarray) -> bool:
    """Whether the class changes all along the sorted values. A measurement keeps one over a range."""
    counts = pd.DataFrame({"value": values, "class": targets}).value_counts().reset_index()
    classes = counts.drop_duplicates("value").sort_values("value")["class"].to_numpy()
    at_random = len(classes) - sizes(classes).mean()
    return np.count_nonzero(np.diff(classes)) > max(at_random / 2, 2 * len(set(classes)))


def _holds_sentences(column: Feature, rows: np.ndarray) -> bool:
    """A few stock sentences are categories, but no subject is called by one."""
    return median(len(text.split()) for text in _texts(column, rows)) > _MOST_WORDS_OF_A_NAME


def _texts(column: Feature, rows: np.ndarray) -> list[str]:
    return column.series.iloc[sample_rows(rows, _TEXTS_READ)].astype(str).tolist()


def _given_groups(audit: Audit) -> Iterator[Feature]:
    source, groups = audit.table.source, audit.table.groups
    if groups is not None:
        yield Feature(pd.Series(groups, name=source.groups if source and source.groups else "groups"))


def _count_values(column: Feature) -> int:
    return column.series.nunique()


def _recurring(column: Feature) -> str:
    return f"{_count_values(column):,} values in {column.series.count():,} rows"
