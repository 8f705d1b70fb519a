"""Single features that give the label away."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln
from sklearn.tree import DecisionTreeClassifier

from dgse.data.audit.features import Column, Features, number_pairs, number_values, varies_within
from dgse.support.messages import listed, option

# The errors that a leak may make, as a share of those made by always guessing the largest class. An honest
# measurement can come close to the label (iris's petal width makes 6%), whereas a code seldom does.
_CODE_ERRORS = 0.15
_MEASUREMENT_ERRORS = 0.04
_ODDS_AGAINST_CHANCE = 100
_MOST_ROWS_SORTED = 10_000
_MOST_DESCRIBED = 3


class _Labels(NamedTuple):
    """The classes of some rows, against which rules on one feature are judged."""

    targets: np.ndarray
    n_classes: int
    guessing_errors: int
    log_orderings: float

    @classmethod
    def of(cls, targets: np.ndarray) -> "_Labels":
        counts = np.bincount(targets)
        log_orderings = gammaln(len(targets) + 1) - gammaln(counts + 1).sum()
        return cls(targets, int(np.count_nonzero(counts)), len(targets) - counts.max(), log_orderings)

    def rule_out_chance(self, errors: int, log_rules: float, n_columns: int) -> bool:
        """Whether shuffled labels would seldom fit any such rule, on any column, with so few errors."""
        n_rows = len(self.targets)
        log_places = gammaln(n_rows + 1) - gammaln(errors + 1) - gammaln(n_rows - errors + 1)
        log_fitting = log_rules + log_places + errors * math.log(max(self.n_classes - 1, 1))
        return self.log_orderings - log_fitting > math.log(_ODDS_AGAINST_CHANCE * n_columns)


def describe_leaks(features: Features, targets: np.ndarray, origins: np.ndarray) -> Iterator[str]:
    """`origins` numbers the rows so that those that are no evidence about each other share a number."""
    # Shuffled, so that rows with equal values are not left in the order of their classes.
    sample = np.random.default_rng(0).permutation(len(targets))[:_MOST_ROWS_SORTED]
    labels, sampled = _Labels.of(targets), _Labels.of(targets[sample])
    leaks = []
    for column in features:
        accuracy = _accuracy_by_value(column, labels, origins, features.n_columns)
        if not accuracy and column.kind != "text":
            accuracy = _accuracy_by_range(column, sample, sampled, features.n_columns)
        if accuracy:
            leaks.append((accuracy, column.name))
    leaks.sort(key=lambda leak: -leak[0])
    guessing = 1 - labels.guessing_errors / len(targets)
    for accuracy, name in leaks[:_MOST_DESCRIBED]:
        yield (
            f"Column {name!r} alone gives the label of {accuracy:.1%} of the rows, where the largest class "
            f"holds {guessing:.1%}. If it was made from the label, or is not known when predicting, leave it "
            f"out with {option('drop', name)}."
        )
    if others := leaks[_MOST_DESCRIBED:]:
        yield (
            f"The label of {others[-1][0]:.1%} of the rows or more is also given by each of "
            f"{listed(name for _, name in others)}. Leave out any leak with {option('drop', 'COLUMN')}."
        )


def _accuracy_by_value(column: Column, labels: _Labels, origins: np.ndarray, n_columns: int) -> float:
    """The accuracy of giving each value its commonest class, or 0 if that shows no leak."""
    values = number_values(column.values)
    n_values = int(np.count_nonzero(np.bincount(values)))
    is_code = column.kind == "text" or n_values <= 2 * labels.n_classes
    allowed = (_CODE_ERRORS if is_code else _MEASUREMENT_ERRORS) * labels.guessing_errors
    if 2 * n_values - len(values) > allowed:  # At least so many values occur once.
        return 0.0
    pairs = number_pairs(values, labels.targets)
    if pairs.max() + 1 - n_values > allowed:  # Each further class of a value is an error.
        return 0.0
    # A value that only one record has, such as an id, foretells nothing.
    votes = np.bincount(pairs)[pairs] * varies_within(pairs, origins)
    right = np.zeros(values.max() + 1, dtype=votes.dtype)
    np.maximum.at(right, values, votes)
    errors = len(values) - int(right.sum())
    log_rules = np.count_nonzero(right) * math.log(labels.n_classes)
    is_leak = errors <= allowed and labels.rule_out_chance(errors, log_rules, n_columns)
    return 1 - errors / len(values) if is_leak else 0.0


def _accuracy_by_range(column: Column, sample: np.ndarray, labels: _Labels, n_columns: int) -> float:
    """The accuracy of cutting the column into about one range for each class, or 0 if that shows no leak."""
    values = column.values[sample]
    n_ranges = labels.n_classes + 1  # A class may lie at both ends, or also hold the gaps.
    allowed = _MEASUREMENT_ERRORS * labels.guessing_errors
    # In sorted order, the class changes once for each cut and at most twice for each error.
    changes = np.count_nonzero(np.diff(labels.targets[np.argsort(values)]))
    if changes >= n_ranges + 2 * allowed or _counts_rows(column):
        return 0.0
    # Ranks, because the tree rounds to float32.
    ranks = np.unique(values, return_inverse=True)[1].reshape(-1, 1)
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=n_ranges, random_state=0)
    errors = int(np.count_nonzero(tree.fit(ranks, labels.targets).predict(ranks) != labels.targets))
    log_rules = tree.get_n_leaves() * math.log(labels.n_classes)
    is_leak = errors <= allowed and labels.rule_out_chance(errors, log_rules, n_columns)
    return 1 - errors / len(values) if is_leak else 0.0


def _counts_rows(column: Column) -> bool:
    """Whether a column is a running number, of which reading the table has already warned."""
    values = column.values
    if column.kind != "number" or (values % 1 != 0).any() or number_values(values).max() < len(values):
        return False
    steps = np.diff(values)
    return bool(np.ptp(values) < 1.5 * len(values) or (steps > 0).all() or (steps < 0).all())
