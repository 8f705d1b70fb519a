"""Single features that give the label away."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln
from sklearn.tree import DecisionTreeClassifier

from dgse.data.audit.features import Feature, first_rows, number_pairs, number_values, sizes
from dgse.data.audit.state import LEAST_SUBJECTS, Audit
from dgse.data.findings import Finding
from dgse.support.messages import listed, option

# A rule's errors, as a share of those made by always guessing the largest class. An honest measurement can
# come close to the label (iris's petal width makes 6%), whereas a code seldom does.
_CODE_ERRORS = 0.15
_MEASUREMENT_ERRORS = 0.04
_LABEL_ERRORS = 0.06  # The label under another name may have a few slips,
_FINER_LABEL_ERRORS = 0.01  # but with more than two values for each class, hardly any.
_ODDS_AGAINST_CHANCE = 100
_MOST_DESCRIBED = 3
_LEAST_ROWS_OF_A_CLASS = 5


class Rule(NamedTuple):
    """How well one column alone gives the class."""

    accuracy: float
    n_cases: int  # values or ranges
    is_the_label: bool  # It has few values, each of one class.
    rows: str = "the rows"  # that `accuracy` is of


def judge_single_columns(audit: Audit) -> None:
    """Stop at the label under another name, and tell of any other column that gives the class alone."""
    found = ((one.name, _find_rule(one, audit)) for one in audit.judged() if one is not audit.order_by)
    rules = {name: rule for name, rule in found if rule}
    ranked = sorted(rules, key=lambda name: (not rules[name].is_the_label, -rules[name].accuracy))
    labels = [name for name in ranked if rules[name].is_the_label]
    # A table's only feature hides behind no other, and nothing would be left without it.
    if labels and not audit.is_sparse and audit.features.n_columns > 1:
        name = labels[0]
        remedy = (
            f"If it is not known when predicting, give {option('drop', name)}. If it is, give "
            f"{option('keep', name)}."
        )
        if rules[name].n_cases > audit.targets.max() + 1:
            remedy += f" If it names a few subjects, give {option('groups', name)}."
        audit.stop(
            "leak",
            tuple(labels),
            f"Column {name!r} seems to be the label under another name: its few values give the class of "
            f"{_share(rules[name].accuracy)} of {rules[name].rows}"
            + (f" (as do {listed(labels[1:])})" if labels[1:] else ""),
            remedy,
        )
        ranked = ranked[len(labels) :]
    elif not audit.is_sparse and (indicators := _indicators_of_classes(audit)):
        audit.stop(
            "leak",
            tuple(indicators),
            f"Columns {listed(indicators)} seem to be the label under other names: each marks one class",
            f"If they are not known when predicting, give {option('drop', indicators[0])}, and so for the "
            f"others. If they are, give {option('keep', indicators[0])}.",
        )
    guessing = np.bincount(audit.targets).max() / len(audit.targets)
    for name in ranked[:_MOST_DESCRIBED]:
        message = (
            f"Column {name!r} alone gives the class of {_share(rules[name].accuracy)} of {rules[name].rows}, "
            f"where the largest class holds {guessing:.1%}. It is used. If it is not known when predicting, "
            f"give {option('drop', name)}."
        )
        audit.findings.append(Finding("separates", (name,), None, message))
    if rest := ranked[_MOST_DESCRIBED:]:
        least = rules[rest[-1]].accuracy
        message = f"The class of {_share(least)} of the rows or more is also given by each of {listed(rest)}."
        audit.findings.append(Finding("separates", tuple(rest), None, message))


def _share(accuracy: float) -> str:
    return f"{accuracy if accuracy == 1 else min(accuracy, 0.999):.1%}"


def _indicators_of_classes(audit: Audit) -> list[str]:
    """The label, one-hot. An honest trait may mark one class, as feathers do birds, but not one each."""
    targets, found = audit.targets[audit.sample], {}
    n_classes = audit.targets.max() + 1
    if not 2 < n_classes < audit.features.n_columns or len(targets) < _LEAST_ROWS_OF_A_CLASS * n_classes:
        return []
    for column in audit.judged():
        values = column.at(audit.sample)
        if (is_set := values == 1).any() and (is_set | (values == 0)).all():
            marked = targets[is_set.argmax()]
            if np.array_equal(is_set, targets == marked):
                found[marked] = column.name
    return list(found.values()) if len(found) == n_classes else []


def _find_rule(column: Feature, audit: Audit) -> Rule | None:
    sample, groups, n_columns = audit.sample, audit.groups, audit.features.n_columns
    numbers, targets = column.at(sample), audit.targets[sample]
    values = number_values(numbers)
    rule = _by_value(values, targets, column.kind == "category", n_columns)
    is_filled = ~np.isnan(numbers)
    if not (rule and rule.is_the_label) and 0.5 <= is_filled.mean() < 1:
        # A copy of the label that is not always filled in.
        own = _by_value(
            number_values(numbers[is_filled]), targets[is_filled], column.kind == "category", n_columns
        )
        if own and own.is_the_label and np.isin(targets, targets[is_filled]).all():
            rule = own._replace(rows="the rows that have one")
    if rule and groups is not None:
        # Between the rows of one group, any trait of the group seems to foretell the label.
        once = first_rows(number_pairs(number_pairs(values, targets), groups[sample]))
        is_shown = _by_value(values[once], targets[once], column.kind == "category", n_columns, lenient=True)
        rule = rule if is_shown else None
    return rule or (None if column.kind == "category" else _by_range(numbers, targets, n_columns))


def _by_value(
    values: np.ndarray, targets: np.ndarray, is_category: bool, n_columns: int, *, lenient: bool = False
) -> Rule | None:
    """Give each value its commonest class. A `lenient` rule need only be better than chance."""
    n_values, n_classes, guessing = values.max() + 1, targets.max() + 1, _guessing_errors(targets)
    is_few = n_values <= 2 * n_classes
    allowed = guessing * (1 if lenient else _CODE_ERRORS if is_category or is_few else _MEASUREMENT_ERRORS)
    if not guessing or 2 * n_values - len(values) > allowed:  # At least so many values occur once.
        return None
    votes, right = sizes(number_pairs(values, targets)), np.zeros(n_values, dtype=np.intp)
    # A value that only one row has foretells nothing.
    np.maximum.at(right, values, np.where(votes > 1, votes, 0))
    errors = len(values) - int(right.sum())
    if errors > allowed or not _rules_out_chance(targets, errors, np.count_nonzero(right), n_columns):
        return None
    is_finer = n_values < LEAST_SUBJECTS and errors <= (_FINER_LABEL_ERRORS * guessing if is_category else 0)
    return Rule(
        1 - errors / len(values), n_values, is_finer or (is_few and errors <= _LABEL_ERRORS * guessing)
    )


def _by_range(values: np.ndarray, targets: np.ndarray, n_columns: int) -> Rule | None:
    """Cut the column into about one range for each class."""
    n_ranges = targets.max() + 2  # A class may lie at both ends, or also hold the missing values.
    allowed = _MEASUREMENT_ERRORS * _guessing_errors(targets)
    # In sorted order, the class changes once for each cut and at most twice for each error.
    if np.count_nonzero(np.diff(targets[np.argsort(values)])) >= n_ranges + 2 * allowed:
        return None
    # Ranks, because the tree rounds to float32.
    ranks = np.unique(values, return_inverse=True)[1].reshape(-1, 1)
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=n_ranges, random_state=0)
    errors = int(np.count_nonzero(tree.fit(ranks, targets).predict(ranks) != targets))
    is_good = errors <= allowed and _rules_out_chance(targets, errors, tree.get_n_leaves(), n_columns)
    return Rule(1 - errors / len(values), n_ranges, False) if is_good else None


def _guessing_errors(targets: np.ndarray) -> int:
    return len(targets) - np.bincount(targets).max()


def _rules_out_chance(targets: np.ndarray, errors: int, n_cases: int, n_columns: int) -> bool:
    """Whether shuffled labels would seldom fit any rule of so many cases, on any column, as well."""
    counts, n_rows = np.bincount(targets), len(targets)
    n_classes = np.count_nonzero(counts)
    log_orderings = gammaln(n_rows + 1) - gammaln(counts + 1).sum()
    log_places = gammaln(n_rows + 1) - gammaln(errors + 1) - gammaln(n_rows - errors + 1)
    log_fitting = n_cases * math.log(n_classes) + log_places + errors * math.log(max(n_classes - 1, 1))
    return log_orderings - log_fitting > math.log(_ODDS_AGAINST_CHANCE * n_columns)
