"""Methods by name: dgse's own, and the user's as ``MODULE:NAME``."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.base import BaseEnsemble
from dgse.ensembles.learner import check_learner
from dgse.ensembles.plus import SubclassPlusClassifier
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.ensembles.subspace import RandomSubspaceClassifier
from dgse.learners.copies import fresh_copy
from dgse.learners.named import LEARNERS, make_learner
from dgse.learners.tuning import EstimatorSpec, Reference, configured, instance_of, own_object, parse_request
from dgse.support.modules import is_reference, load_object, takes_arguments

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
    "sparse_ecoc": partial(SubclassEnsembleClassifier, coding="sparse_random"),
    "decoc": partial(SubclassEnsembleClassifier, coding="decoc"),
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
    request = _request_for(text)
    if (build := _on_a_learner(request.name)) is not None:
        settings = dict(request.settings)
        estimator, request = settings.pop("learner", estimator), replace(request, settings=settings)
    if isinstance(estimator, str):
        named = parse_request(estimator)
        estimator = own_object(named) if is_reference(named.name) else make_learner(estimator)
    if estimator is not None:
        check_learner(estimator)
        estimator = fresh_copy(estimator)
    if is_reference(request.name):
        if build is None:
            return own_object(request)
        ensemble, request = instance_of(build, request)
        if estimator is not None or (ensemble.estimator is None and (request.settings or request.choices)):
            ensemble.set_params(estimator=make_learner("mlp") if estimator is None else estimator)
        return configured(ensemble, request)
    if estimator is None and (request.settings or request.choices):
        estimator = make_learner("mlp")  # so that its parameters can be named
    return configured(STANDALONE[request.name]() if build is None else build(estimator), request)


def takes_base_learner(text: str) -> bool:
    request = _request_for(text)
    return _on_a_learner(request.name) is not None and "learner" not in request.settings


def names_own_code(text: str) -> bool:
    """Whether code of the user's will see the features. A decoding does not."""
    request = parse_request(text)
    values = [value for key, value in request.settings.items() if key != "decoding"]
    values += [value for choices in request.choices.values() for value in choices]
    return is_reference(request.name) or any(isinstance(value, Reference) for value in values)


def _request_for(text: str) -> EstimatorSpec:
    """``MODULE:NAME`` of a function or a matrix is short for ``ecoc(coding=MODULE:NAME)``."""
    request = parse_request(text)
    if request.name in METHOD_NAMES:
        return request
    if not is_reference(request.name):
        raise ValueError(
            f"Unknown method {request.name!r}. Choose from {', '.join(METHOD_NAMES)}, or name your own as "
            "MODULE:NAME."
        )
    found = load_object(request.name)
    if hasattr(found, "get_params"):
        return request
    if isinstance(found, np.ndarray | list) or takes_arguments(found, 3):
        return replace(request, name="ecoc", settings={"coding": Reference(request.name), **request.settings})
    raise ValueError(
        f"{request.name} is neither a scikit-learn classifier nor a code, which is a matrix or a function of "
        "(X, y, random_state)."
    )


def _on_a_learner(name: str) -> Any:
    """What builds the method on a base learner, or None if it takes none."""
    if not is_reference(name):
        return ON_A_LEARNER.get(name)
    found = load_object(name)
    kind = found if isinstance(found, type) else type(found)
    return found if issubclass(kind, BaseEnsemble) and "estimator" in signature(kind).parameters else None
