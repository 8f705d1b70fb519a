"""Dates along which the class lasts, so that shuffled folds test a row beside its neighbours in time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from dgse.data.audit.features import Feature, Features, number_values, sample_rows, sizes
from dgse.data.audit.names import mentions_time, names_a_birth, names_a_moment, names_a_period, names_a_row
from dgse.data.audit.state import Audit
from dgse.data.values.dates import as_naive_utc
from dgse.runtime.encoding import DATE_PARTS, date_part
from dgse.support.messages import option

_LEAST_ROWS = 40
_LEAST_PERIODS = 4
# Neighbours in time must agree in class by this many standard errors before any model is trained.
_LEAST_Z = 4
_FAR_HIGHER = 0.1
_MOST_ROWS = 2000
_MOST_COLUMNS = 20
_LONG_RUN = 5  # rows
_UNIX_TIMES = 1e9, 2.2e9  # seconds, from 2001 to 2039


class OrderScores(NamedTuple):
    shuffled: float
    forward: float


def order_in_time(audit: Audit) -> None:
    """A dropped date counts too, since the other features may drift with it."""
    columns = *audit.judged(), *audit.dropped
    times = sorted((one for one in columns if may_order_rows(one, audit)), key=is_time, reverse=True)
    for column in *_joined_date(columns), *times:
        scores = _flattered_scores(column, audit.features, audit.targets, audit.rows, audit.groups)
        if scores is None:
            continue
        fact = (
            f"The class lasts along {column.name!r}: a quick model scores {scores.shuffled:.0%} on shuffled "
            f"rows, but {scores.forward:.0%} on later ones"
        )
        overrule = f"If new rows will lie among these dates, give {option('shuffle', True)}."
        if n_blank := int(column.series.isna().sum()):
            remedy = f"To test in order of time, fill in or remove the rows that lack it ({n_blank:,})."
            audit.stop("time", (column.name,), fact, f"{remedy} {overrule}")
        elif list(audit.features) == [column]:
            audit.stop("time", (column.name,), fact, f"The table has no other feature. {overrule}")
        else:
            audit.order_by = column
            outcome = f"each period is scored by a model of earlier rows. {overrule}"
            if column in columns:
                outcome = f"it is no feature, and {outcome}"
            audit.note("time", (column.name,), fact, "ordered", outcome)
        return


def may_order_rows(column: Feature, audit: Audit) -> bool:
    return is_time(column) or (mentions_time(column.name) and _has_many_runs(column, audit))


def is_time(column: Feature) -> bool:
    """Whether a column says when its rows came about. A date of birth is rather a measurement of age."""
    if column.kind != "number":
        return column.kind == "date" and not names_a_birth(column.name)
    if names_a_period(column.name):  # Unsorted, it may as well be a duration or a season.
        return column.series.is_monotonic_increasing or column.series.is_monotonic_decreasing
    if names_a_moment(column.name):
        return not names_a_birth(column.name)
    return _spells_moments(column) and not (names_a_birth(column.name) or names_a_row(column.name))


def _joined_date(columns: tuple[Feature, ...]) -> list[Feature]:
    """The date that columns called year, month and perhaps day make together, if there are such."""
    by_name = {column.name.lower(): column for column in columns if column.kind == "number"}
    if "year" not in by_name or "month" not in by_name:
        return []
    parts = [by_name[name] for name in ("year", "month", "day") if name in by_name]
    values = sum(part.at() / 100**place for place, part in enumerate(parts))
    return [Feature(pd.Series(values, name="/".join(part.name for part in parts)))]


def _spells_moments(column: Feature) -> bool:
    """Whether all values are dates such as 20240131, or Unix times in seconds or milliseconds."""
    if not (column.at(slice(_LONG_RUN)) >= 19000101).any():  # Most columns end here.
        return False
    values = column.at()[~np.isnan(column.at())]
    low, high = values.min(), values.max()
    if 19000101 <= low <= high <= 21001231:
        month, day = np.divmod(values % 10_000, 100)
        return bool(((month >= 1) & (month <= 12) & np.isin(day, range(1, 32))).all())
    return any(_UNIX_TIMES[0] * unit <= low <= high <= _UNIX_TIMES[1] * unit for unit in (1, 1000))


def _has_many_runs(column: Feature, audit: Audit) -> bool:
    """Whether each class comes and goes along a number. Along a duration or a season, it has one range."""
    if column.kind != "number":
        return False
    rows = sample_rows(column.filled(audit.rows), len(audit.rows))
    targets = audit.targets[rows[np.argsort(column.at(rows), kind="stable")]]
    lasts = sizes(np.diff(targets, prepend=-1).astype(bool).cumsum()) >= _LONG_RUN
    # The largest class may have long runs by chance.
    is_other = targets != np.bincount(audit.targets).argmax()
    n_changes = np.count_nonzero(np.diff(targets[lasts]))
    return n_changes > 2 * (audit.targets.max() + 2) and lasts[is_other].mean() > 0.5


def _flattered_scores(
    column: Feature, features: Features, targets: np.ndarray, rows: np.ndarray, groups: np.ndarray | None
) -> OrderScores | None:
    """A cheap model's scores, if it does far better on shuffled folds than forward along `column`."""
    # Shuffled, so that the rows of one moment are not left in the order of their classes.
    rows = sample_rows(column.filled(rows), len(rows))
    rows = rows[np.argsort(column.at(rows), kind="stable")]
    if len(rows) < _LEAST_ROWS or not _lasts(targets[rows], None if groups is None else groups[rows]):
        return None
    parts = [rows]
    if len(rows) > _MOST_ROWS:  # A sample shows slow changes of class, and a stretch shows quick ones.
        start = (len(rows) - _MOST_ROWS) // 2
        parts = [
            rows[np.sort(sample_rows(np.arange(len(rows)), _MOST_ROWS))],
            rows[start : start + _MOST_ROWS],
        ]
    for part in parts:
        times = number_values(column.at(part))
        if times.max() + 1 >= _LEAST_PERIODS:
            X = _matrix(features, column, part, targets[part])
            if scores := _compare(
                X, targets[part], times, np.arange(len(part)) if groups is None else groups[part]
            ):
                return scores
    return None


def _lasts(targets: np.ndarray, groups: np.ndarray | None) -> bool:
    agrees = targets[1:] == targets[:-1]
    if groups is not None:
        agrees = agrees[groups[1:] != groups[:-1]]
    shares = np.bincount(targets) / len(targets)
    chance = (shares**2).sum()
    variance = chance + chance**2 - 2 * (shares**3).sum()  # as in the runs test
    return agrees.sum() - chance * len(agrees) > _LEAST_Z * np.sqrt(max(variance, 0) * len(agrees)) > 0


def _matrix(features: Features, time: Feature, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The features that differ most between the classes, and the time and its parts if it is a feature."""
    table = pd.DataFrame(np.column_stack([column.at(rows) for column in features]))
    ranks = table.rank(pct=True).fillna(0)
    spread = ranks.groupby(targets).transform("mean").var().to_numpy()
    is_own = np.array([column is time for column in features])
    columns = [ranks.to_numpy()[:, np.argsort(-(spread + is_own))[:_MOST_COLUMNS]]]
    if is_own.any() and time.kind == "date":
        moments = as_naive_utc(time.series.iloc[rows]).view(np.int64)
        columns += [date_part(moments, part) for part in DATE_PARTS]
    return np.column_stack(columns)


def _compare(X: np.ndarray, y: np.ndarray, times: np.ndarray, groups: np.ndarray) -> OrderScores | None:
    """Test each of the last two quarters on the rows before it: in the order of time, and at random."""
    groups = number_values(groups)
    scores = []
    for order in np.random.default_rng(0).permutation(groups.max() + 1)[groups], times:
        quarters = 4 * np.searchsorted(np.sort(order), order) // len(y)
        is_right, is_tested = np.zeros(len(y), bool), np.zeros(len(y), bool)
        for quarter in 2, 3:
            test = quarters == quarter
            earlier = quarters < quarter
            apart = earlier & ~np.isin(groups, groups[test])
            train = apart if 2 * apart.sum() > earlier.sum() else earlier  # Groups may span all the periods.
            if train.any() and test.any():
                tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
                is_right[test] = tree.fit(X[train], y[train]).predict(X[test]) == y[test]
                is_tested |= test
        if is_tested.sum() < len(y) / 4:  # Nearly all rows share one moment or one group.
            return None
        right, weights = is_right[is_tested], 1 / np.maximum(sizes(y[is_tested]), _LEAST_ROWS / 4)
        scores.append((right.mean(), np.average(right, weights=weights)))
    # By accuracy, or else by balanced accuracy, which notices a rare class that comes in bursts.
    pairs = (OrderScores(*pair) for pair in zip(*scores, strict=True))
    return next((pair for pair in pairs if pair.shuffled - pair.forward > _FAR_HIGHER), None)
