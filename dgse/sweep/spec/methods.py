"""From what users pass as methods to seeded estimators, and the form in which each gets the data.

A sweep, a fit and a choice all make their methods here.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from dgse.data.columns import numbered_repeats
from dgse.data.encoding import TableEncoder
from dgse.data.ref import TableRef
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.learner import check_classifier, parameters_named, seeded_where_unset
from dgse.ensembles.named import (
    DEFAULT_METHODS,
    METHOD_NAMES,
    make_method,
    names_own_code,
    takes_base_learner,
)
from dgse.ensembles.weighting import for_classes, methods_to_weight
from dgse.learners.copies import estimators_in, for_one_thread, fresh_copy
from dgse.learners.pipelines import last_step
from dgse.learners.text import TextJoiner, with_ngrams
from dgse.learners.tuning import parse_request, tuned_for
from dgse.selection.named import DEFAULT_SELECTORS, make_selector
from dgse.selection.parameters import with_count
from dgse.selection.search import scoring_for
from dgse.support.messages import as_tuple, listed, option
from dgse.support.modules import is_reference
from dgse.support.redaction import redact, redacted_repr

ENCODERS = (
    ColumnTransformer,
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    TableEncoder,
    TargetEncoder,
)
# The features untouched, as dgse typed them, or encoded as floats with or without their names,
# or with the n-grams of their text columns.
Form = Literal["raw", "typed", "frame", "array", "text"]


@dataclass(frozen=True)
class Method:
    name: str
    classifier: Any
    seed: int
    built_in: bool = False  # made from names alone, so it has no use for a DataFrame's labels
    recipe: str | None = None  # the text that it was made from, if that says all
    class_weight: Any = None
    selector: Any = None  # None keeps all features
    auto_scoring: str = "accuracy"  # by which k="auto" compares

    def form(self, table: TableRef, *, selects: bool) -> Form:
        """It does not depend on the rows, so a fold gets the form that the whole table would."""
        if table.text and _takes_ngrams(self.classifier):
            return "text"
        # For a k to mean the same to all selectors, they must see the same features.
        if not (self.built_in or selects):
            if any(map(_reads_raw_columns, _parts(self.classifier))):
                return "raw"
            if not table.has_text and _handles_missing(_steps(self.classifier)):
                return "typed"
        return "frame" if table.is_frame and not self.built_in else "array"

    def for_table(self, table: TableRef, other_labels: Iterable[Any] = ()) -> Self:
        classifier = _without_columns(self, table) if table.left_out else self.classifier
        classifier = with_ngrams(classifier) if table.text else classifier
        weights = for_classes(self.class_weight, table.classes, other_labels)
        return replace(self, classifier=classifier, class_weight=weights)

    def for_one_thread(self) -> Self:
        selector = None if self.selector is None else for_one_thread(self.selector)
        return replace(self, classifier=for_one_thread(self.classifier), selector=selector)

    def selecting(self, selector: Any, metric: str | None = None, name: str | None = None) -> Self:
        """The same classifier behind a selector, which is an object or a name."""
        is_named = isinstance(selector, str)
        if is_named:
            selector = make_selector(selector, self.seed)
        if selector is not None:
            if isinstance(selector, type) or not hasattr(selector, "get_params"):
                raise ValueError(
                    f"{name or 'selector'} must be an instance of a scikit-learn feature selector, "
                    f"got {selector!r}."
                )
            selector = seeded_where_unset(with_count(selector, 1), self.seed)
        return replace(
            self,
            name=name or self.name,
            built_in=self.built_in and is_named,
            selector=selector,
            auto_scoring=scoring_for(metric, self.class_weight),
        )


def make_methods(
    methods: Any, seed: int, *, estimator: Any = None, class_weight: Any = None, scorer: Any = None
) -> list[Method]:
    """`estimator` is the base learner of those given by name, and `scorer` is what they tune by."""
    entries, made, ignoring = named_entries(DEFAULT_METHODS if methods is None else methods), [], []
    for name, entry in entries.items():
        is_named = isinstance(entry, str)
        classifier = tuned_for(make_method(entry, estimator), scorer) if is_named else entry
        check_classifier(classifier, name)
        if not (has_learner := is_named and takes_base_learner(entry)):
            ignoring.append(name)
        parts = [entry, estimator] if has_learner and estimator is not None else [entry]
        built_in = all(isinstance(part, str) and not names_own_code(part) for part in parts)
        recipe = redact(entry) if built_in and len(parts) == 1 else None
        made.append(Method(name, seeded_where_unset(classifier, seed), seed, built_in, recipe))
    if estimator is not None and ignoring:
        warnings.warn(f"--learner (estimator= in Python) is ignored by {', '.join(ignoring)}.", stacklevel=2)
    weighted = methods_to_weight({method.name: method.classifier for method in made}, class_weight)
    return [replace(m, class_weight=class_weight) if m.name in weighted else m for m in made]


def make_selections(
    selectors: Any, classifier: Any, seed: int, *, class_weight: Any, scorer: Any, metric: str | None
) -> list[Method]:
    classifier = "nb" if classifier is None else classifier
    name = parse_request(classifier).name if isinstance(classifier, str) else None
    if name is not None and name not in METHOD_NAMES and not is_reference(name):
        raise ValueError(f"Unknown classifier {name!r}. Choose from {', '.join(METHOD_NAMES)}.")
    (method,) = make_methods({"classifier": classifier}, seed, class_weight=class_weight, scorer=scorer)
    entries = named_entries(DEFAULT_SELECTORS if selectors is None else selectors)
    return [method.selecting(entry, metric, name) for name, entry in entries.items()]


def named_entries(methods: Any) -> dict[str, Any]:
    """Text goes by its label, and an estimator that has no name by its class."""
    if isinstance(methods, Mapping):
        names, entries = [str(name) for name in methods], list(methods.values())
    else:
        entries = list(methods) if isinstance(methods, list | tuple | np.ndarray) else [methods]
        classes = iter(
            numbered_repeats([type(last_step(e)).__name__ for e in entries if not isinstance(e, str)])
        )
        names = [
            redact(parse_request(str(e)).label) if isinstance(e, str) else next(classes) for e in entries
        ]
    check_names("method", names)
    return dict(zip(names, entries, strict=True))


def check_names(role: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"Give at least one {role}.")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} {role}s are called {name!r}; each needs a name of its own.")


def check_seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise ValueError(
            f"random_state must be None or an integer from 0 to 2**32 - 1, got {random_state!r}."
        )
    return int(random_state)


def one_line(*steps: Any) -> str:
    # A function's address differs from run to run, and says nothing.
    texts = (" ".join(redacted_repr(step).split()) for step in steps if step is not None)
    return " then ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:1000] for text in texts)


def _takes_ngrams(classifier: Any) -> bool:
    parts = estimators_in(with_ngrams(classifier))
    return isinstance(classifier, SubclassAutoClassifier) or any(type(part) is TextJoiner for part in parts)


def _steps(estimator: Any) -> Iterator[Any]:
    """What the data passes through, in order, looking inside Pipelines and wrapped Pipelines."""
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif isinstance(getattr(estimator, "estimator", None), Pipeline):
        yield from _steps(estimator.estimator)
    elif hasattr(estimator, "fit"):
        yield estimator


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all those inside it, but for an ensemble's experts, which get floats."""
    yield estimator
    if not isinstance(estimator, SubclassAutoClassifier):
        yield from (part for part in estimator.get_params().values() if _is_estimator(part))


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _without_columns(method: Method, table: TableRef) -> Any:
    """A copy of the classifier whose ColumnTransformers do not ask for what the audit took out."""
    classifier = fresh_copy(method.classifier)
    for step in (part for part in _parts(classifier) if isinstance(part, ColumnTransformer)):
        transformers = []
        for name, transformer, columns in step.transformers:
            names = (
                [] if callable(columns) else [columns] if isinstance(columns, slice) else as_tuple(columns)
            )
            if not all(isinstance(column, str) for column in names):
                raise ValueError(
                    f"{method.name} picks its columns by position, but the audit took "
                    f"{listed(table.left_out)} out of {table.name}. Give {option('drop', table.left_out[0])} "
                    f"and count without it, or {option('keep', table.left_out[0])}."
                )
            kept = [column for column in names if column not in table.left_out]
            transformers.append((name, transformer, columns if len(kept) == len(names) else kept))
        step.transformers = transformers
    return classifier


def _reads_raw_columns(step: Any) -> bool:
    is_users = type(step).__module__.partition(".")[0] not in ("sklearn", "dgse")
    names_text = any(value is not None for value in parameters_named(step, "cat_features").values())
    return isinstance(step, ENCODERS) or (is_users and hasattr(step, "transform")) or names_text


def _handles_missing(steps: Iterable[Any]) -> bool:
    for step in steps:
        if isinstance(step, SimpleImputer | KNNImputer):
            return True
        if not (hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.allow_nan):
            return False
    return True
