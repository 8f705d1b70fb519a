"""Adapt any scikit-learn classifier or Pipeline to serve as a member."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags

from dgse.ensembles.inputs import is_compiled
from dgse.learners.copies import estimators_in, fresh_copy
from dgse.learners.mlp.classifier import check_mlp_parameters
from dgse.learners.weights import weight_of_each_class


def check_classifier(estimator: Any, name: str) -> None:
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not is_estimator or not is_classifier(estimator):
        raise ValueError(f"{name} must be an instance of a scikit-learn classifier, got {estimator!r}.")
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError(f"{name} must take features, not a precomputed kernel or distances.")


def check_learner(learner: Any) -> None:
    check_classifier(learner, "estimator")
    if is_compiled(learner):
        check_mlp_parameters(learner)


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """The estimator's parameters of this name, at any depth."""
    return {key: value for key, value in estimator.get_params().items() if key.split("__")[-1] == name}


def seeded(learner: Any, seed: int) -> Any:
    return fresh_copy(learner).set_params(**dict.fromkeys(parameters_named(learner, "random_state"), seed))


class SeededCopies:
    """`seeded`, for many members. Each clone reads the class's signature, which may outlast a small fit."""

    def __init__(self, learner: Any) -> None:
        self._blank, self._seeds = fresh_copy(learner), list(parameters_named(learner, "random_state"))
        is_only_parameters = all(
            getattr(type(part), "__sklearn_clone__", None) is BaseEstimator.__sklearn_clone__
            and vars(part).keys() == part.get_params(deep=False).keys()
            for part in estimators_in(self._blank)
        )
        self._copy = deepcopy if is_only_parameters else fresh_copy

    def __call__(self, seed: int) -> Any:
        return self._copy(self._blank).set_params(**dict.fromkeys(self._seeds, seed))


def seeded_where_unset(estimator: Any, seed: int | None) -> Any:
    unset = [key for key, value in parameters_named(estimator, "random_state").items() if value is None]
    return fresh_copy(estimator).set_params(**dict.fromkeys(unset, seed))


def extract_class_weights(learner: Any, classes: np.ndarray, targets: np.ndarray) -> tuple[Any, Any]:
    """Return the learner without its `class_weight` dict, and that dict as one weight per class or None.

    The dict's keys are the user's labels, which members never see: they are trained on code symbols.
    """
    found = {k: v for k, v in parameters_named(learner, "class_weight").items() if isinstance(v, dict)}
    if not found:
        return learner, None
    weights, *others = found.values()
    if any(other != weights for other in others):
        raise ValueError(f"The estimator has different class_weight dicts ({', '.join(found)}); keep one.")
    learner = fresh_copy(learner).set_params(**dict.fromkeys(found))
    return learner, weight_of_each_class(weights, classes, targets)
