"""Get a sweep's or a model's `class_weight` to every kind of classifier that can take it."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.base import BaseEnsemble, learner_of
from dgse.learners.adapting import fit_learner
from dgse.learners.copies import estimators_in
from dgse.learners.metadata import weight_keyword
from dgse.learners.weights import check_class_weight, weight_of_each_class
from dgse.support.messages import listed

_OWN_WEIGHTS = ("class_weight", "class_weights", "auto_class_weights")


def methods_to_weight(classifiers: Mapping[str, Any], class_weight: Any) -> set[str]:
    """The names of those that `class_weight` can be applied to. A warning names the others."""
    if class_weight is None:
        return set()
    check_class_weight(class_weight)
    reasons = {name: why for name, classifier in classifiers.items() if (why := _why_not(classifier))}
    if reasons:
        named = ", ".join(f"{name} ({why})" for name, why in reasons.items())
        warnings.warn(f"class_weight is not applied to {named}.", stacklevel=2)
    return classifiers.keys() - reasons.keys()


def for_classes(class_weight: Any, classes: np.ndarray, also_known: Any = ()) -> Any:
    """A dict with an entry for every class, so that it suits a fold that lacks one. Keys may be text."""
    if class_weight is None:
        return None
    check_class_weight(class_weight)
    if not isinstance(class_weight, Mapping):
        return class_weight
    by_text, labels = {str(label): weight for label, weight in class_weight.items()}, classes.tolist()
    known = {*labels, *also_known}
    if unknown := [key for key in class_weight if key not in known and str(key) not in map(str, known)]:
        raise ValueError(f"class_weight names {listed(unknown)}, but the classes are {listed(labels)}.")
    return {label: class_weight.get(label, by_text.get(str(label), 1)) for label in labels}


def fit_weighted(classifier: Any, X: Any, y: np.ndarray, class_weight: Any, groups: Any) -> Any:
    """Fit any classifier, with class weights as row weights."""
    weights = None
    if class_weight is not None:
        classes, targets = np.unique(y, return_inverse=True)
        weights = weight_of_each_class(class_weight, classes, targets)[targets]
    return fit_learner(classifier, X, y, sample_weight=weights, groups=groups)


def _why_not(classifier: Any) -> str | None:
    settings = [part.get_params(deep=False) for part in estimators_in(classifier)]
    if any(given.get(name) is not None for given in settings for name in _OWN_WEIGHTS):
        return "it keeps its own"
    return None if _takes_weights(classifier) else "it takes no weights"


def _takes_weights(classifier: Any) -> bool:
    if isinstance(classifier, Pipeline):
        return _takes_weights(classifier[-1])
    if hasattr(classifier, "refit") and hasattr(classifier, "estimator"):
        return _takes_weights(classifier.estimator)
    if isinstance(classifier, BaseEnsemble):
        resamples = isinstance(classifier, AdaBoostM1Classifier | BaggingEnsembleClassifier)
        return resamples or _takes_weights(learner_of(classifier))
    return weight_keyword(classifier) is not None
