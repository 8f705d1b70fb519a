"""From what users pass as `methods` to seeded estimators."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from dgse.data import TableEncoder
from dgse.ensembles.learner import check_classifier, seeded_where_unset
from dgse.ensembles.named import DEFAULT_METHODS, METHOD_NAMES, make_method
from dgse.learners.named import LEARNER_NAMES, make_learner
from dgse.selection import PAMSelector
from dgse.sweep.datasets import SplitData, check_names

COUNT_PARAMETERS = ("k", "n_features_to_select", "max_features")
READS_RAW_COLUMNS = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TableEncoder,
    TargetEncoder,
)


@dataclass(frozen=True)
class Method:
    name: str
    classifier: Any
    selector: Any = None  # in a feature sweep, where None keeps all features
    built_in: bool = False  # made from names alone, so it has no use for a DataFrame's labels


def anova_scores(X: Any, y: np.ndarray) -> np.ndarray:
    """`f_classif`, without its warning about constant features, which score lowest."""
    spread = X.max(axis=0) - X.min(axis=0)
    varies = (spread.toarray() if sparse.issparse(spread) else spread).ravel() > 0
    scores = np.full(X.shape[1], -np.inf)
    if varies.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[varies] = f_classif(X[:, varies], y)[0]
    return scores


def random_scores(X: Any, y: np.ndarray, seed: int) -> np.ndarray:
    """A fresh draw for each training set, so that a baseline is not one lucky or unlucky subset."""
    training_set = zlib.crc32(np.asarray(X.sum(axis=1), dtype=np.float32).tobytes())
    return np.random.default_rng([seed, training_set]).random(X.shape[1])


SELECTORS: dict[str, Callable[[int], Any]] = {
    "pam": lambda _: PAMSelector(),
    "pam_relevance": lambda _: PAMSelector(representative="relevance"),
    "anova": lambda _: SelectKBest(anova_scores),
    "random": lambda seed: SelectKBest(partial(random_scores, seed=seed)),
    "all": lambda _: None,
    "pam_raw": lambda _: PAMSelector(standardize=False),
    "pam_correlation": lambda _: PAMSelector(metric="correlation"),
}
DEFAULT_SELECTORS = tuple(SELECTORS)[:5]


def ensemble_methods(methods: Any, estimator: Any, seed: int) -> list[Method]:
    result = []
    for name, entry in _named(DEFAULT_METHODS if methods is None else methods):
        classifier = make_method(entry, estimator) if isinstance(entry, str) else entry
        built_in = isinstance(entry, str) and isinstance(estimator, str | None)
        result.append(Method(name, _classifier(name, classifier, seed), built_in=built_in))
    return result


def feature_methods(methods: Any, classifier: Any, seed: int) -> list[Method]:
    built_in = isinstance(classifier, str | None)
    if built_in:
        name = classifier or "nb"
        if name not in LEARNER_NAMES + METHOD_NAMES:
            choices = ", ".join(dict.fromkeys(LEARNER_NAMES + METHOD_NAMES))
            raise ValueError(f"Unknown classifier {name!r}. Choose from {choices}.")
        classifier = make_learner(name) if name in LEARNER_NAMES else make_method(name)
    classifier = _classifier("classifier", classifier, seed)
    return [
        Method(name, classifier, _selector(name, entry, seed), built_in and isinstance(entry, str))
        for name, entry in _named(DEFAULT_SELECTORS if methods is None else methods)
    ]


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


def needs_encoding(method: Method, data: SplitData, *, selects: bool) -> bool:
    """Whether the method gets the data as encoded floats, and not as the user gave it."""
    if not data.has_text and not data.has_missing:
        # Only for speed: scikit-learn takes far longer to check a wide DataFrame than an array.
        return method.built_in and isinstance(data.X, pd.DataFrame)
    if selects:
        return True  # k counts encoded columns, so all methods must see the same ones
    steps = list(_steps(method.classifier))
    if any(isinstance(step, READS_RAW_COLUMNS) or _is_users_transformer(step) for step in steps):
        return False
    if data.has_text:
        return True
    for step in steps:
        if isinstance(step, SimpleImputer | KNNImputer):
            return False
        if not get_tags(step).input_tags.allow_nan:
            return True
    return False


def _steps(estimator: Any) -> Iterator[Any]:
    """What the data passes through, in order, looking inside Pipelines and wrapped Pipelines."""
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif isinstance(getattr(estimator, "estimator", None), Pipeline):
        yield from _steps(estimator.estimator)
    elif hasattr(estimator, "fit"):
        yield estimator


def _is_users_transformer(step: Any) -> bool:
    return hasattr(step, "transform") and type(step).__module__.partition(".")[0] not in ("sklearn", "dgse")


def _named(methods: Any) -> list[tuple[str, Any]]:
    if isinstance(methods, Mapping):
        entries = [(str(name), entry) for name, entry in methods.items()]
    else:
        names = list(methods) if isinstance(methods, list | tuple | np.ndarray) else [methods]
        if not all(isinstance(name, str) for name in names):
            raise ValueError("methods must be a list of names, or a dict of name to estimator.")
        entries = [(str(name), name) for name in names]
    check_names("method", [name for name, _ in entries])
    return entries


def _classifier(name: str, estimator: Any, seed: int) -> Any:
    check_classifier(estimator, name)
    return seeded_where_unset(estimator, seed)


def _selector(name: str, entry: Any, seed: int) -> Any:
    if isinstance(entry, str):
        if entry not in SELECTORS:
            raise ValueError(f"Unknown feature method {entry!r}. Choose from {', '.join(SELECTORS)}.")
        entry = SELECTORS[entry](seed)
    if entry is None:
        return None
    if isinstance(entry, type) or not hasattr(entry, "get_params"):
        raise ValueError(f"{name} must be an instance of a scikit-learn feature selector, got {entry!r}.")
    return seeded_where_unset(with_count(entry, 1), seed)
