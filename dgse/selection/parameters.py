"""Check a selector's parameters and input, and set any selector's number of features."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_array

AUTO = "auto"  # in place of a number: as few as are enough
COUNT_PARAMETERS = ("k", "n_features_to_select", "max_features")
ACCEPTED_INPUT: dict[str, Any] = {"accept_sparse": ("csc", "csr"), "dtype": (np.float64, np.float32)}


def finite_values(selector: Any, X: Any) -> Any:
    """`X` as a float array or sparse matrix. An error names the first column that is not finite."""
    values = check_array(X, input_name="X", estimator=selector, ensure_all_finite=False, **ACCEPTED_INPUT)
    finite = np.isfinite(values.data if sparse.issparse(values) else values)
    if not finite.all():
        names = getattr(X, "columns", range(values.shape[1]))
        columns = values.tocoo().col[~finite] if sparse.issparse(values) else np.nonzero(~finite)[1]
        raise ValueError(
            f"X holds NaN or infinity in {len(np.unique(columns))} of its {len(names)} columns, first in "
            f"column {str(names[columns.min()])!r}. {type(selector).__name__} needs finite numbers: "
            "impute or drop those values."
        )
    return values


def check_count(k: Any, n_features: int) -> int:
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= n_features:
        raise ValueError(f"k must be a whole number from 1 to n_features = {n_features}, got {k!r}.")
    return int(k)


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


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
