"""From what users pass as `methods` to seeded estimators, and the form in which each gets the data."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from dgse.data import TableEncoder
from dgse.ensembles.learner import check_classifier, parameters_named, seeded_where_unset
from dgse.ensembles.named import DEFAULT_METHODS, METHOD_NAMES, make_method, takes_base_learner
from dgse.learners.copies import for_one_thread
from dgse.learners.tuning import parse_request, tuned_for
from dgse.selection.counts import AUTO
from dgse.selection.named import COUNTING_INDICATORS, DEFAULT_SELECTORS, make_selector, with_count
from dgse.sweep.spec.datasets import Dataset

ENCODERS = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TableEncoder,
    TargetEncoder,
)
# The features untouched, as dgse typed them, or encoded as floats with or without their names.
Form = Literal["given", "typed", "frame", "array"]


@dataclass(frozen=True)
class Method:
    name: str
    classifier: Any
    selector: Any = None  # in a feature sweep, where None keeps all features
    built_in: bool = False  # made from names alone, so it has no use for a DataFrame's labels


def ensemble_methods(methods: Any, estimator: Any, seed: int, scorer: Any) -> list[Method]:
    entries = _named(DEFAULT_METHODS if methods is None else methods)
    result = []
    for name, entry in entries.items():
        classifier = tuned_for(make_method(entry, estimator), scorer) if isinstance(entry, str) else entry
        built_in = isinstance(entry, str) and (
            isinstance(estimator, str | None) or not takes_base_learner(entry)
        )
        result.append(Method(name, _classifier(name, classifier, seed), built_in=built_in))
    ignoring = [
        name for name, entry in entries.items() if not (isinstance(entry, str) and takes_base_learner(entry))
    ]
    if estimator is not None and ignoring:
        warnings.warn(f"--learner (estimator= in Python) is ignored by {', '.join(ignoring)}.", stacklevel=2)
    return result


def feature_methods(methods: Any, classifier: Any, seed: int, scorer: Any) -> list[Method]:
    if built_in := isinstance(classifier, str | None):
        if (name := parse_request(classifier or "nb").name) not in METHOD_NAMES:
            raise ValueError(f"Unknown classifier {name!r}. Choose from {', '.join(METHOD_NAMES)}.")
        classifier = tuned_for(make_method(classifier or "nb"), scorer)
    classifier = _classifier("classifier", classifier, seed)
    return [
        Method(name, classifier, _selector(name, entry, seed), built_in and isinstance(entry, str))
        for name, entry in _named(DEFAULT_SELECTORS if methods is None else methods).items()
    ]


def selects_whole_columns(asked: Any, methods: Any, ks: list[Any]) -> bool:
    """Unless asked, a sweep that version 1.0 could run counts each indicator of a text column, as it did."""
    if asked is not None:
        return bool(asked)
    entries = _named(DEFAULT_SELECTORS if methods is None else methods).values()
    return AUTO in ks or any(isinstance(entry, str) and entry not in COUNTING_INDICATORS for entry in entries)


def form_for(method: Method, data: Dataset, *, selects: bool) -> Form:
    encoded: Form = "frame" if data.is_frame and not method.built_in else "array"
    steps = list(_steps(method.classifier))
    # For a k to mean the same to all the methods of a feature sweep, they must see the same features.
    if not selects and any(map(_reads_raw_columns, steps)):
        return "given"
    if not data.has_text and not data.has_missing:
        # Only for speed: scikit-learn takes far longer to check a wide DataFrame than an array.
        return "array" if method.built_in and data.is_frame else "typed"
    if selects or data.has_text:
        return encoded
    for step in steps:
        if isinstance(step, SimpleImputer | KNNImputer):
            break
        if not get_tags(step).input_tags.allow_nan:
            return encoded
    return "typed"


def check_names(role: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"A sweep needs at least one {role}.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} {role}s are called {name!r}; each needs a name of its own.")


def _steps(estimator: Any) -> Iterator[Any]:
    """What the data passes through, in order, looking inside Pipelines and wrapped Pipelines."""
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif isinstance(getattr(estimator, "estimator", None), Pipeline):
        yield from _steps(estimator.estimator)
    elif hasattr(estimator, "fit"):
        yield estimator


def _reads_raw_columns(step: Any) -> bool:
    is_users = type(step).__module__.partition(".")[0] not in ("sklearn", "dgse")
    names_text = any(value is not None for value in parameters_named(step, "cat_features").values())
    return isinstance(step, ENCODERS) or (is_users and hasattr(step, "transform")) or names_text


def _named(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        entries = [(str(name), entry) for name, entry in methods.items()]
    else:
        texts = list(methods) if isinstance(methods, list | tuple | np.ndarray) else [methods]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("methods must be a list of names, or a dict of name to estimator.")
        entries = [(parse_request(str(text)).label, str(text)) for text in texts]
    check_names("method", [name for name, _ in entries])
    return dict(entries)


def _classifier(name: str, estimator: Any, seed: int) -> Any:
    check_classifier(estimator, name)
    return for_one_thread(seeded_where_unset(estimator, seed))


def _selector(name: str, entry: Any, seed: int) -> Any:
    selector = make_selector(entry, seed) if isinstance(entry, str) else entry
    if selector is None:
        return None
    if isinstance(selector, type) or not hasattr(selector, "get_params"):
        raise ValueError(f"{name} must be an instance of a scikit-learn feature selector, got {entry!r}.")
    return for_one_thread(seeded_where_unset(with_count(selector, 1), seed))
