"""Rows that repeat, and so can be tested after they were trained on."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy import special

from dgse.data.audit.features import (
    Feature,
    Features,
    alone_unless,
    first_rows,
    merge_groups,
    number_pairs,
    number_values,
    sample_rows,
    sizes,
)
from dgse.data.audit.likeness import class_agreement
from dgse.data.audit.near_duplicates import near_duplicates
from dgse.data.audit.state import LEAST_SUBJECTS, Audit
from dgse.data.audit.time_order import is_time
from dgse.support.messages import option

_UNLIKELY = 0.002
_LEAST_Z = 4
# When this share of the rows have twins beyond chance, all twins count, though each alone could be chance.
_WHOLESALE = 0.25
# Fewer duplicates than this cannot move a score by more than a point, so the folds stay as they are.
_LEAST_ROWS = 3
_LEAST_SHARE = 0.01
# Values that each occur more often than this are categories, which new rows will have too.
MOST_REPEATS = 8
_LOOKUP_ROWS, _LOOKUP_KEYS = 2000, 20
_LEAST_TEXTS = 30
_LONG_TEXT = 20  # bytes
_MOST_COPIES_OF_A_TEXT = 24
_LEAST_AGREEMENT = 0.6
_CHAINING = 3
_LEAST_MEASUREMENTS, _MOST_MEASUREMENTS = 3, 32
_LEAST_SHARE_REMEASURED = 0.1


def find_duplicates(audit: Audit) -> None:
    """Add the duplicates among the features that are left to those that were found before."""
    sets = audit.features.number_rows()
    if _are_many(sizes(sets) > 1):
        audit.add_duplicates(_records(audit.features, sets, audit.targets))


def find_repeated_measurements(audit: Audit) -> None:
    """Add the rows that differ only in a date or a category, as a record that was exported twice does."""
    columns = _without_clocks(audit.features)
    fine = list(islice((one for one in columns if _is_fine(one, audit.sample)), _MOST_MEASUREMENTS))
    if _LEAST_MEASUREMENTS <= len(fine) < audit.features.n_columns:
        measurements = Features.of(fine, len(audit.targets))
        sets = measurements.number_rows()
        if _parted(sets, merge_groups(audit.records, audit.groups)).mean() >= _LEAST_SHARE_REMEASURED:
            audit.add_duplicates(_records(measurements, sets, audit.targets), "in their measurements")


def find_repeated_texts(audit: Audit) -> None:
    """Add the rows that repeat a text with its class, whatever their other columns hold."""
    for column in *audit.features, *audit.dropped:
        if not column.is_text or (sets := _repeated_texts(column, audit.targets)) is None:
            continue
        # Texts that recur by chance cut across other duplicates and groups, and would chain a whole class.
        units = merge_groups(audit.records, audit.groups)
        if sizes(merge_groups(sets, units)).mean() <= _CHAINING * max(
            sizes(sets).mean(), sizes(units).mean()
        ):
            audit.add_duplicates(sets, f"in the text of {column.name!r}")


def _repeated_texts(column: Feature, targets: np.ndarray) -> np.ndarray | None:
    values = column.at()
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    # New rows will have the same templates, which recur unevenly, and stock phrases such as "No description".
    if not len(counts) or (np.median(counts) > MOST_REPEATS and counts.var() > counts.mean() / 2):
        return None
    is_stock = sizes(number_values(values)) > _MOST_COPIES_OF_A_TEXT
    sets = alone_unless(~np.isnan(values) & ~is_stock, values)
    return sets if class_agreement(sets, targets).kappa >= _LEAST_AGREEMENT else None


def find_near_duplicates(audit: Audit) -> None:
    # New rows will share the subjects that the user keeps, or leaves ungrouped.
    told = {name for found in audit.findings if found.kind == "subjects" for name in found.columns}
    columns = [one for one in audit.features if one.name in told or one.name in audit.table.keep]
    columns += [] if audit.table.may_group else audit.dropped
    numberings = (number_values(one.at()) for one in columns)
    subjects = [values for values in numberings if values.max() + 1 >= LEAST_SUBJECTS]
    subjects += [] if audit.groups is None else [audit.groups]
    sets = near_duplicates(_without_clocks(audit.features), audit.targets, audit.rows, subjects)
    if sets is not None:
        audit.add_duplicates(sets, "but for small differences")


def _without_clocks(features: Features) -> list[Feature]:
    """A time or a counter sets a row apart from its copies."""
    return [one for one in features if not is_time(one) and not one.counts_rows]


def _records(features: Features, sets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return alone_unless(recur_beyond_chance(features, sets, targets), sets)


def _parted(sets: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Mark the rows whose set lies in more than one unit."""
    return sizes(number_pairs(sets, units)) < sizes(sets)


def _is_fine(column: Feature, sample: np.ndarray) -> bool:
    """Whether a column is a measurement of so many values that separate cases seldom share one."""
    most = min(MOST_REPEATS, len(sample) / 10)
    return column.kind == "number" and sizes(number_values(column.at(sample))).mean() <= most


def group_duplicates(audit: Audit, *, is_allowed: bool) -> None:
    units = np.arange(len(audit.records)) if audit.groups is None else audit.groups
    if not _are_many(parted := _parted(audit.records, units)):
        return
    fact = f"{parted.sum():,} of {len(parted):,} rows ({parted.mean():.0%}) are duplicates of another row"
    fact = " ".join([fact, " or ".join(audit.alike_in)]).rstrip()
    overrule = f"If they are separate cases, give {option('group_copies', False)}."
    if not is_allowed:
        audit.note("duplicates", (), fact)
    elif audit.join(audit.records):
        audit.note("duplicates", (), fact, "grouped", f"each set of them stays in one fold. {overrule}")
    else:
        remedy = f"If they are repeated records, remove them. {overrule}"
        audit.stop("duplicates", (), f"{fact}, and they link most of the groups", remedy)


def recur_beyond_chance(features: Features, sets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Mark the rows that are one record repeated. `sets` gives equal rows one number.

    A table with few possible rows repeats them by chance, as new data will. That flatters no score.
    """
    records, none = number_pairs(sets, targets), np.zeros(len(sets), bool)
    twins, n_equal = sizes(records) - 1, sizes(sets) - 1
    # Duplicates of a record share its label, whereas rows that are equal by chance often do not.
    if 2 * np.count_nonzero(twins < n_equal) >= np.count_nonzero(n_equal):
        return none
    expected = _expected_twins(features, records, targets)
    if np.mean(twins > 0) - np.mean(1 - np.exp(-expected)) > _WHOLESALE:
        unlikely = twins > 0
    else:
        # gammainc is the chance that a Poisson count reaches its first argument.
        unlikely = (
            (twins > 0) & (expected < 1) & (special.gammainc(np.maximum(twins, 1), expected) < _UNLIKELY)
        )
        # Among a million rows, a few that are each unlikely are to be expected.
        if unlikely.sum() <= 3 * expected[expected < _UNLIKELY].sum():
            return none
        # Where so many rows are duplicates, a twin that chance gives less often is more likely one too.
        unlikely |= (twins > 0) & (expected < unlikely.mean() / 2)
    return (np.bincount(sets, unlikely) > 0)[sets]


def repeat_training_rows(features: Features, targets: np.ndarray, n_train: int) -> np.ndarray:
    """Of the rows that follow the training rows, mark the duplicates of those."""

    def match(sets: np.ndarray) -> np.ndarray:
        return np.isin(sets[n_train:], sets[:n_train])

    is_seen = match(sets := features.number_rows())
    if is_seen.any() and not _match_beyond_chance(number_pairs(sets, targets), n_train):
        is_seen &= recur_beyond_chance(features, sets, targets)[n_train:]
    fewer = min(np.split(np.arange(len(targets)), [n_train]), key=len)
    near = near_duplicates(_without_clocks(features), targets, fewer)
    for partial in near, *(_repeated_texts(one, targets) for one in features if one.is_text):
        if partial is not None and _are_many(found := match(partial)):
            is_seen |= found
    return is_seen


def _match_beyond_chance(records: np.ndarray, n_train: int) -> bool:
    """Whether the test rows, which follow the training rows, match those far more often than new rows would.

    By Good and Turing, new rows match a row that occurs once about as often as training rows occur twice.
    """
    counts = np.bincount(records[:n_train], minlength=records.max() + 1)[records]
    is_match = np.r_[counts[:n_train] == 2, counts[n_train:] == 1]
    expected, found, share = is_match[:n_train].mean(), is_match[n_train:].mean(), is_match.mean()
    error = np.sqrt(share * (1 - share) * (2 / n_train + 1 / (len(records) - n_train)))
    return bool(found - expected > max(_LEAST_Z * error, expected / 2))


def _are_many(marked: np.ndarray) -> bool:
    return marked.sum() >= max(_LEAST_ROWS, _LEAST_SHARE * len(marked))


def _expected_twins(features: Features, records: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """How many twins each row would have, were the rows of its class drawn independently.

    A cell's chance is its value's frequency in the class. Columns may depend on each other, as a town and
    its county do, so it is raised to that among the other distinct rows that agree in the columns before.
    """
    firsts = first_rows(records)  # `records` counts up, so record i first occurs in row firsts[i].
    counts, classes = np.bincount(records), targets[firsts]
    class_sizes = np.bincount(targets)[classes]
    log_chance = features.log_chance_of_skipped_cells()[firsts]
    for column in features:
        log_chance += np.log(_UNLIKELY**2) * _is_written_out(column, firsts, len(records))
    log_possible_rows, contexts, n_in_context = -log_chance.min(), classes, sizes(classes)
    for values in _without_lookups(_variables(features, firsts), len(firsts)):
        pairs = number_pairs(values, classes)
        chance = np.bincount(pairs, counts)[pairs] / class_sizes
        if n_in_context.max() > 1:
            contexts = number_pairs(contexts, values)
            n_agreeing = sizes(contexts)
            chance, n_in_context = np.maximum(chance, (n_agreeing - 1 + chance) / n_in_context), n_agreeing
        log_chance += np.log(chance)
        log_possible_rows += np.log(values.max() + 1)
        if log_chance.max() < np.log(_UNLIKELY / len(records) ** 2):
            break  # Further columns could only make every twin less likely still.
    if log_possible_rows <= np.log(len(records)):
        return np.full(len(records), np.inf)
    return (class_sizes * np.exp(log_chance))[records]


def _is_written_out(column: Feature, rows: np.ndarray, n_rows: int) -> np.ndarray | bool:
    """Mark the long texts of a column of many. Nobody writes one twice by chance, however often it occurs."""
    if column.kind not in ("category", "text"):
        return False
    if len(pd.unique(column.at())) < max(_LEAST_TEXTS, n_rows / MOST_REPEATS):
        return False
    starts = (text[:_LONG_TEXT] if isinstance(text, str) else "" for text in column.series.iloc[rows])
    return np.array([len(start.encode(errors="replace")) >= _LONG_TEXT for start in starts])


def _variables(features: Features, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Each column's values, numbered. Adjacent indicators that exclude each other are one variable."""
    category = np.zeros(len(rows), dtype=np.intp)
    for position, column in enumerate(features, start=1):
        values = column.at(rows)
        is_set = values == 1
        is_indicator = (is_set | (values == 0)).all()
        if category.any() and not (is_indicator and not category[is_set].any()):
            yield number_values(category)
            category[:] = 0
        if is_indicator:
            category[is_set] = position
        else:
            yield number_values(values)
    yield number_values(category)


def _without_lookups(variables: Iterator[np.ndarray], n_rows: int) -> Iterator[np.ndarray]:
    """Skip each variable that an earlier one, whose values recur, fixes: as a product does its price."""
    sample = sample_rows(np.arange(n_rows), _LOOKUP_ROWS)
    keys: list[np.ndarray] = []
    for values in variables:
        sampled = number_values(values[sample])
        if not any(number_pairs(key, sampled).max() == key.max() for key in keys):
            yield values
            if len(keys) < _LOOKUP_KEYS and 2 * sampled.max() < len(sample):
                keys.append(sampled)
