"""Set an estimator's parameters from text such as ``logistic(C=tune(0.1, 1, 10))``."""

import ast
import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, GridSearchCV

from dgse.learners.copies import estimators_in, fresh_copy
from dgse.support.folds import assign_folds
from dgse.support.modules import REFERENCE, is_reference, load_object

INNER_FOLDS = 3
MAX_TEXT_LENGTH = 10_000
_CONSTANTS = {"true": True, "false": False, "none": None}
# Text in quotes, which stays as it is; or a value spelt MODULE:NAME, which Python's parser would refuse.
_QUOTED_OR_REFERENCE = re.compile(rf"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?<![\w.]){REFERENCE.pattern}""")
# Stands for its colon, and makes a name of it.
_COLON = "._colon_."


class Reference(str):
    """``MODULE:NAME`` as a parameter's value, with any parameters of its own."""


@dataclass(frozen=True)
class EstimatorSpec:
    """A name, with the parameters to set and those to tune."""

    name: str
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[Any]] = field(default_factory=dict)


def parse_request(text: str) -> EstimatorSpec:
    """Read ``name``, ``name(key=value, key=tune(value, value))`` or either after ``label=``.

    A value spelt ``MODULE:NAME``, without quotes, stands for that object.
    """
    head, bracket, arguments = text.strip().partition("(")
    label, _, name = (part.strip() for part in head.rpartition("="))
    request = EstimatorSpec(name, label or text.strip())
    if not bracket:
        return request
    try:
        arguments = _QUOTED_OR_REFERENCE.sub(_as_python, arguments[:MAX_TEXT_LENGTH])
        call = ast.parse(f"f({arguments}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise SyntaxError
        for keyword in call.keywords:
            key, value = keyword.arg, keyword.value
            if key is None or key in request.settings or key in request.choices:
                raise SyntaxError
            if isinstance(value, ast.Call) and ast.unparse(value.func) == "tune" and value.args:
                request.choices[key] = [_literal(choice) for choice in value.args]
            else:
                request.settings[key] = _literal(value)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(
            f"Cannot read {text[:200]!r}. Write each parameter once, as in {name}(key=value), or give values "
            f"to choose from, as in {name}(key=tune(0.1, 1, 10))."
        ) from None
    return request


def configured(estimator: Any, request: EstimatorSpec) -> Any:
    """The estimator with the request's settings, inside a search if there is anything to tune."""
    if not request.settings and not request.choices:
        return estimator
    for key, value in request.settings.items():
        estimator.set_params(**{_full_name(estimator, key, request): _loaded(value)})
    if not request.choices:
        return estimator
    grid = {
        _full_name(estimator, key, request): list(map(_loaded, values))
        for key, values in request.choices.items()
    }
    return GridSearchCV(estimator, grid, cv=InnerFolds(), error_score="raise")


def own_object(request: EstimatorSpec) -> Any:
    """What ``MODULE:NAME`` names, with the request's settings. An estimator's class gives an instance."""
    found = load_object(request.name)
    if not hasattr(found, "get_params"):
        if request.settings or request.choices:
            raise ValueError(f"{request.name} is not an estimator, so it takes no parameters.")
        return found
    return configured(*instance_of(found, request))


def instance_of(found: Any, request: EstimatorSpec) -> tuple[Any, EstimatorSpec]:
    """A new estimator from a class or an instance, and the request with the settings that it still lacks."""
    if not isinstance(found, type):
        return fresh_copy(found), request
    parameters = signature(found).parameters
    # LightGBM and XGBoost take more than their `get_params` lists, and CatBoost lists only those given.
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    asked = request.settings | {key: values[0] for key, values in request.choices.items()}
    given = {k: _loaded(v) for k, v in asked.items() if k in parameters or (takes_any and "__" not in k)}
    try:
        estimator = found(**given)
    except TypeError as error:
        raise ValueError(f"Cannot make {request.name}: {error}") from None
    return estimator, replace(request, settings={k: v for k, v in request.settings.items() if k not in given})


def tuned_for(estimator: Any, scorer: Any) -> Any:
    """Have the searches that `configured` made choose by this scorer; by accuracy if it is None."""
    for part in estimators_in(estimator):
        if isinstance(part, GridSearchCV) and isinstance(part.cv, InnerFolds):
            part.set_params(scoring=scorer)
    return estimator


class InnerFolds(BaseCrossValidator):
    """Shuffled stratified folds of a training set, which keep its groups together if it has any."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        folds = assign_folds(y, groups, INNER_FOLDS, seed=0)
        if folds.max() < INNER_FOLDS - 1:
            units = "rows" if groups is None else "groups"
            raise ValueError(
                f"Tuning needs at least {INNER_FOLDS} {units} to train on, to hold each out in turn."
            )
        return ((np.flatnonzero(folds != i), np.flatnonzero(folds == i)) for i in range(INNER_FOLDS))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return INNER_FOLDS


def _as_python(match: re.Match[str]) -> str:
    is_key = match.string.rfind("{", 0, match.start()) > match.string.rfind("}", 0, match.start())
    return match[0] if match[1] or is_key else match[0].replace(":", _COLON)


def _loaded(value: Any) -> Any:
    return own_object(parse_request(value)) if isinstance(value, Reference) else value


def _literal(node: ast.expr) -> Any:
    """A Python literal; a bare word is text, which spares quoting it in a shell."""
    if isinstance(node, ast.Name):
        return _CONSTANTS.get(node.id, node.id)
    text = ast.unparse(node).replace(_COLON, ":")
    if isinstance(node, ast.Attribute | ast.Call) and is_reference(text.partition("(")[0]):
        return Reference(text)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return text  # a learner with parameters of its own
    return ast.literal_eval(node)


def _full_name(estimator: Any, key: str, request: EstimatorSpec) -> str:
    """The outermost parameter that is called `key`, so that `alpha` finds `estimator__alpha`."""
    known = list(estimator.get_params())
    matches = [name for name in known if name == key or name.endswith(f"__{key}")]
    if not matches:
        names = sorted({name.rpartition("__")[2] for name in known})
        close = difflib.get_close_matches(key, names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(names)}."
        raise ValueError(f"{request.name} has no parameter {key!r}. {hint}")
    return min(matches, key=lambda name: name.count("__"))
