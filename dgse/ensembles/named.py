"""Methods by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.learner import check_learner
from dgse.ensembles.plus import SubclassPlusClassifier
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.ensembles.subspace import RandomSubspaceClassifier
from dgse.learners.named import make_learner

# Each takes the base learner; the last four bring their own.
METHODS: dict[str, Callable[[Any], Any]] = {
    "single": lambda learner: make_learner("mlp") if learner is None else learner,
    "bagging": BaggingEnsembleClassifier,
    "rsm": RandomSubspaceClassifier,
    "adaboost": AdaBoostM1Classifier,
    "subclass_equidistant": SubclassEnsembleClassifier,
    "subclass_distance": partial(SubclassEnsembleClassifier, coding="distance"),
    "subclass_mi": partial(SubclassEnsembleClassifier, coding="mutual_information"),
    "ovo": partial(SubclassEnsembleClassifier, coding="ovo"),
    "ova": partial(SubclassEnsembleClassifier, coding="ova"),
    "ecoc": partial(SubclassEnsembleClassifier, coding="random"),
    "subclass_plus": lambda _: SubclassPlusClassifier(),
    "random_forest": lambda _: RandomForestClassifier(),
    "extra_trees": lambda _: ExtraTreesClassifier(),
    "svm": lambda _: make_learner("svm"),
}
METHOD_NAMES = tuple(METHODS)
DEFAULT_METHODS = METHOD_NAMES[:7]


def make_method(name: str, estimator: Any = None) -> Any:
    """Build a method over a base learner, itself given as a classifier or by name."""
    if name not in METHODS:
        raise ValueError(f"Unknown method {name!r}. Choose from {', '.join(METHODS)}.")
    if isinstance(estimator, str):
        estimator = make_learner(estimator)
    if estimator is not None:
        check_learner(estimator)
        estimator = clone(estimator)
    return METHODS[name](estimator)
