"""The conditions that every task runs under: the client's versions and settings, and one thread."""

import pickle
import uuid
import weakref
from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import cloudpickle
import numba
import sklearn

from dgse.engine.errors import ClusterError, TaskFailed, describe_error
from dgse.support.redaction import secrets_of
from dgse.support.threads import one_thread, stop_if_abandoned
from dgse.support.versions import critical_versions

P = ParamSpec("P")
R = TypeVar("R")

_packed_here: "weakref.WeakValueDictionary[str, Packed]" = weakref.WeakValueDictionary()


class Packed:
    """Pickled apart from the data, so that each task unpacks a copy of its own."""

    def __init__(self, value: Any, name: str) -> None:
        try:
            self._pickled = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(f"{name} cannot be pickled for the workers: {error}") from None
        self._value, self._token = value, uuid.uuid4().hex
        _packed_here[self._token] = self

    def unpack(self) -> Any:
        # Where a notebook's class was pickled, unpickling would replace its methods with frozen copies.
        original = _packed_here.get(self._token)
        return pickle.loads(self._pickled) if original is None else deepcopy(original._value)

    def __getstate__(self) -> dict[str, Any]:
        return {"_pickled": self._pickled, "_token": self._token}


class TaskContext:
    """The first argument of every task. `objects` are those of the user's that the tasks will use."""

    def __init__(self, *objects: Any) -> None:
        self.versions, self.settings = critical_versions(), sklearn.get_config()
        self.objects, self.secrets = objects, secrets_of(*objects)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"objects": ()}


def task(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function under its first argument, a `TaskContext`. Its errors become `TaskFailed`."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        stop_if_abandoned()
        context: Any = args[0]
        # A worker that joins mid-sweep can be given a task before the client has looked at it.
        if context.versions != critical_versions():
            raise ClusterError(f"A worker has {critical_versions()}, but the client has {context.versions}.")
        numba_threads = numba.get_num_threads()
        try:
            numba.set_num_threads(1)
            with one_thread(), sklearn.config_context(**context.settings):
                return function(*args, **kwargs)
        except (Exception, SystemExit) as error:
            raise TaskFailed(describe_error(error, {"secrets": context.secrets})) from error
        finally:
            numba.set_num_threads(numba_threads)

    return guarded
