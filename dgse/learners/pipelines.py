"""Reach the classifier at the end of a Pipeline, and the transformers in front of it."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from sklearn.pipeline import Pipeline


def pipelines_in(estimator: Any) -> Iterator[Pipeline]:
    """The estimator if it is a Pipeline, then its last step if that is one, and so on."""
    while type(estimator) is Pipeline:  # a subclass may do more in `fit`, such as resample
        yield estimator
        estimator = estimator[-1]


def last_step(estimator: Any) -> Any:
    pipelines = list(pipelines_in(estimator))
    return pipelines[-1][-1] if pipelines else estimator


def with_last_step(estimator: Any, classifier: Any) -> Any:
    """A shallow copy that ends in `classifier`."""
    for pipeline in reversed(list(pipelines_in(estimator))):
        steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], classifier)]
        classifier = copy(pipeline).set_params(steps=steps)
    return classifier
