"""Which methods to try on a table."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from dgse.data.ref import TableRef
from dgse.ensembles.weighting import methods_to_weight
from dgse.learners.tuning import parse_request
from dgse.model.budget import BOOSTING
from dgse.scores.metrics import Metric
from dgse.sweep.spec.methods import Method, make_methods

BASELINE = "largest_class"
# From the simplest, which is the order of preference among near equals.
SHORTLIST = {
    "logistic": "logistic",
    "random_forest": "random_forest",
    "gradient_boosting": BOOSTING,
    "subclass_equidistant": "subclass_equidistant",
    "subclass_auto": "subclass_auto",
}
DESCRIPTIONS = {
    "logistic": "a linear model",
    "random_forest": "a forest of decision trees",
    "extra_trees": "a forest of randomised decision trees",
    "gradient_boosting": "boosted decision trees",
    "nb": "naive Bayes",
    "tree": "a single decision tree",
    "knn": "a vote of the nearest training rows",
    "svm": "a support vector machine",
    "mlp": "a small neural network",
    "single": "a single classifier",
    "subclass_equidistant": "small neural networks that each tell some subsets of the classes apart",
    "subclass_auto": "a blend of several kinds of model, weighted by how well each did on held-out rows",
}
# Boosting grows a tree for every class over every feature. Past this it is slow, and seldom the best.
MOST_BOOSTED = 5000
# The equidistant code has about a member for each pair of classes.
MOST_PAIRED_CLASSES = 50
IMBALANCED = 1.5
LADDER_STEPS = 8
MOST_KEPT = 512


def make_candidates(methods: Any, seed: int, scorer: Any) -> list[Method]:
    """The user's methods or else the shortlist, checked before any table is read."""
    made = make_methods(SHORTLIST if methods is None else methods, seed, scorer=scorer)
    if not (candidates := [method for method in made if method.name != BASELINE]):
        raise ValueError(f"{BASELINE} is the baseline, and is always compared. Name another method too.")
    return candidates


def suit_shortlist(methods: list[Method], table: TableRef, metric: Metric) -> tuple[list[Method], list[str]]:
    """The shortlist as it suits this table and score, and a note on any method that it loses."""
    sizes, candidates, notes = table.class_sizes, [], []
    is_balanced_too = metric.rewards_balancing and sizes.max() > IMBALANCED * sizes.min()
    for method in methods:
        is_too_wide = (
            method.recipe == BOOSTING and len(sizes) > 2 and len(sizes) * table.n_encoded > MOST_BOOSTED
        )
        if is_too_wide or (method.name == "subclass_equidistant" and len(sizes) > MOST_PAIRED_CLASSES):
            notes.append(
                f"{method.name} was not tried: with {len(sizes):,} classes and {table.n_encoded:,} "
                "features it would take far longer than the rest."
            )
            continue
        candidates.append(method)
        if is_balanced_too and _takes_weights(method):
            candidates.append(replace(method, name=f"{method.name}_balanced", class_weight="balanced"))
    return candidates, notes


def describe(method: Method) -> str:
    """What the method is, in plain words."""
    name = parse_request(method.recipe or "").name
    words = DESCRIPTIONS.get(name, "your own classifier" if method.recipe is None else "an ensemble")
    return words if method.class_weight is None else f"{words}, with every class weighted equally"


def ladder(n_columns: int) -> list[int]:
    """The numbers of columns that k="auto" tries."""
    most = min(MOST_KEPT, int(0.8 * n_columns))
    return np.unique(np.geomspace(1, most, LADDER_STEPS).round().astype(int)).tolist() if most else []


def _takes_weights(method: Method) -> bool:
    with warnings.catch_warnings(action="ignore"):
        return bool(methods_to_weight({method.name: method.classifier}, "balanced"))
