"""Methods by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.learner import check_learner
from dgse.ensembles.plus import SubclassPlusClassifier
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.ensembles.subspace import RandomSubspaceClassifier
from dgse.learners.copies import fresh_copy
from dgse.learners.named import LEARNERS, make_learner
from dgse.learners.tuning import configured, parse_request

ON_A_LEARNER: dict[str, Callable[[Any], Any]] = {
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
}
STANDALONE: dict[str, Callable[[], Any]] = {
    "subclass_auto": SubclassAutoClassifier,
    "subclass_plus": SubclassPlusClassifier,
    "random_forest": RandomForestClassifier,
    "extra_trees": ExtraTreesClassifier,
    **LEARNERS,
    "largest_class": DummyClassifier,
}
METHOD_NAMES = (*ON_A_LEARNER, *STANDALONE)
DEFAULT_METHODS = METHOD_NAMES[:7]


def make_method(text: str, estimator: Any = None) -> Any:
    """Build a method from its name and any parameters, over a base learner given as a classifier or text."""
    request = parse_request(text)
    if request.name not in METHOD_NAMES:
        raise ValueError(f"Unknown method {request.name!r}. Choose from {', '.join(METHOD_NAMES)}.")
    if request.name in ON_A_LEARNER:
        settings = dict(request.settings)
        estimator, request = settings.pop("learner", estimator), replace(request, settings=settings)
    if isinstance(estimator, str):
        estimator = make_learner(estimator)
    if estimator is not None:
        check_learner(estimator)
        estimator = fresh_copy(estimator)
    elif request.settings or request.choices:
        estimator = make_learner("mlp")  # so that its parameters can be named
    if request.name in STANDALONE:
        return configured(STANDALONE[request.name](), request)
    return configured(ON_A_LEARNER[request.name](estimator), request)


def takes_base_learner(text: str) -> bool:
    request = parse_request(text)
    return request.name in ON_A_LEARNER and "learner" not in request.settings
