"""Set any selector's number of features."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

AUTO = "auto"  # in place of a number: as few as are enough
COUNT_PARAMETERS = ("k", "n_features_to_select", "max_features")


def with_count(selector: Any, k: int) -> Any:
    """A copy of the selector that keeps k features."""
    if isinstance(selector, Pipeline):
        name, last = selector.steps[-1]
        return clone(selector).set_params(**{name: with_count(last, k)})
    parameters = selector.get_params(deep=False)
    for name in COUNT_PARAMETERS:
        if name in parameters and hasattr(selector, "get_support"):
            # SelectFromModel keeps fewer than max_features unless its threshold is out of the way.
            threshold = {"threshold": -np.inf} if parameters.get("threshold", 0) is None else {}
            return clone(selector).set_params(**{name: k}, **threshold)
    raise ValueError(
        f"{type(selector).__name__} is not a feature selector with one of the parameters "
        f"{', '.join(COUNT_PARAMETERS)}."
    )
