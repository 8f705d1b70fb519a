"""Copy an estimator, and look at or set up those inside it."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from sklearn.base import clone

THREAD_PARAMETERS = ("n_jobs", "nthread", "num_threads", "thread_count")


def fresh_copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies its list parameters, which `clone` takes for a fault
        return deepcopy(estimator)


def library_of(estimator: Any) -> set[str]:
    """The packages that an estimator's class and its bases come from."""
    return {base.__module__.partition(".")[0] for base in type(estimator).__mro__}


def estimators_in(value: Any) -> Iterator[Any]:
    """The estimator and all those in its parameters, such as steps and a search's candidates."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from estimators_in(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        yield from estimators_in(value.get_params(deep=False))


def quiet_copy(estimator: Any) -> Any:
    """A copy whose boosters print nothing unless they were told to. They would print a line for each tree."""
    estimator = fresh_copy(estimator)
    for part in estimators_in(estimator):
        given, libraries = part.get_params(deep=False).keys(), library_of(part)
        if "lightgbm" in libraries and not given & {"verbose", "verbosity"}:
            part.set_params(verbose=-1)
        if "catboost" in libraries and not given & {"verbose", "silent", "logging_level"}:
            part.set_params(verbose=False)
    return estimator


def for_one_thread(estimator: Any) -> Any:
    """A copy that shares a machine with other tasks: boosters would otherwise take every core."""
    estimator = quiet_copy(estimator)
    for part in estimators_in(estimator):
        given = part.get_params(deep=False)
        settings: dict[str, Any] = {name: 1 for name in THREAD_PARAMETERS if given.get(name) is not None}
        if library_of(part) & {"lightgbm", "xgboost"}:
            settings["n_jobs"] = 1
        if "catboost" in library_of(part):
            # Tasks that run at once would share its log folder.
            settings |= {"thread_count": 1, "allow_writing_files": given.get("allow_writing_files", False)}
        if settings:
            part.set_params(**settings)
    return estimator
