"""Get row weights and groups to the parts of an estimator that use them."""

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


def call_with_metadata(
    estimator: Any, method: str, X: Any, y: Any, sample_weight: Any = None, groups: np.ndarray | None = None
) -> Any:
    """Call `fit` or `fit_transform`. Groups go where they are wanted; weights must reach the classifier."""
    given = {"sample_weight": sample_weight, "groups": groups}
    given = {name: value for name, value in given.items() if value is not None}
    if not given:
        return getattr(estimator, method)(X, y)
    if get_config()["enable_metadata_routing"]:
        requested = _requested(estimator, method, list(given))
        if sample_weight is None or "sample_weight" in requested:
            return getattr(estimator, method)(X, y, **{name: given[name] for name in requested})
    keywords = {} if groups is None else dict.fromkeys(_group_keywords(estimator), groups)
    if sample_weight is not None:
        if (keyword := weight_keyword(estimator)) is None:
            raise ValueError(
                f"{type(_last_step(estimator)).__name__}.fit takes no sample_weight, so neither "
                "sample_weight nor class_weight can be applied to it."
            )
        keywords[keyword] = sample_weight
    with config_context(enable_metadata_routing=False):
        return getattr(estimator, method)(X, y, **keywords)


def weight_keyword(estimator: Any) -> str | None:
    """The `fit` keyword that carries row weights to the classifier, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := weight_keyword(last)) and f"{name}__{keyword}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return weight_keyword(estimator.estimator) if is_search else None


def _group_keywords(estimator: Any) -> list[str]:
    if isinstance(estimator, Pipeline):
        return [f"{name}__{keyword}" for name, step in estimator.steps for keyword in _group_keywords(step)]
    if hasattr(splitter := getattr(estimator, "cv", None), "split"):
        # A splitter of the user's own may want groups without saying so.
        wants = not hasattr(splitter, "get_metadata_routing") or _requested(splitter, "split", ["groups"])
        takes = hasattr(estimator, "refit") or has_fit_parameter(estimator, "groups")
        return ["groups"] if wants and takes else []
    return ["groups"] if has_fit_parameter(estimator, "groups") and not hasattr(estimator, "cv") else []


def _requested(consumer: Any, method: str, names: list[str]) -> set[str]:
    try:
        return get_routing_for_object(consumer).consumes(method, names)
    except NotImplementedError:  # it does not support routing, so it asks for nothing
        return set()


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator
