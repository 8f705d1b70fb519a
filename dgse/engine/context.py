"""The conditions that every task runs under: the client's code and settings, and one thread."""

import os
import pickle
import sys
import uuid
import weakref
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

import cloudpickle
import numba
import sklearn

from dgse.engine.errors import ClusterError, TaskFailed, describe_error
from dgse.support.fingerprints import Import, fingerprint_here, imports_of
from dgse.support.redaction import secrets_of
from dgse.support.threads import one_thread, stop_if_abandoned
from dgse.support.versions import critical_versions

P = ParamSpec("P")
R = TypeVar("R")

_LOAD_ID = uuid.uuid4().hex
_packed_here: "weakref.WeakValueDictionary[str, Packed]" = weakref.WeakValueDictionary()
# A learner may keep a counter or a cache in its module. That is no edit, so its state when first met counts.
_first_met: dict[Import, tuple[Any, str]] = {}


class Packed:
    """Pickled apart from the data, so that a learner a worker cannot import fails only its own cells."""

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
    """The first argument of every task. It says what the client has, given the user's `objects`."""

    def __init__(self, *objects: Any) -> None:
        self.versions, self.settings = critical_versions(), sklearn.get_config()
        self.imports, self.origin = imports_of(*objects), (_LOAD_ID, os.getpid())
        self.secrets = secrets_of(*objects)

    @cached_property
    def objection(self) -> str | None:
        """Why this process must not run the client's tasks."""
        # A worker that joins mid-sweep can be given a task before the client has looked at it.
        if self.versions != critical_versions():
            return f"A worker has {critical_versions()}, but the client has {self.versions}."
        packages = {wanted.module.partition(".")[0] for wanted in self.imports}
        for wanted, expected in () if self.origin == (_LOAD_ID, os.getpid()) else self.imports.items():
            try:
                found = fingerprint_here(wanted, packages)
            except ImportError:
                continue  # the cells that need it will fail, and say so
            load = sys.modules[wanted.module].__spec__  # a reload makes a new one
            if wanted not in _first_met or _first_met[wanted][0] is not load:
                _first_met[wanted] = load, found
            if expected not in (found, _first_met[wanted][1]):
                return (
                    f"A worker's copy of {'.'.join(wanted)}, or of something that it uses, differs from this "
                    "process's, so its results would be of other code. If you edited the module, restart the "
                    "workers or send it with client.upload_file(), and reload it here. To send this "
                    f"process's copy with every sweep: cloudpickle.register_pickle_by_value({wanted.module})."
                )
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "objection"}


def task(function: Callable[P, R]) -> Callable[P, R]:
    """Run a function under its first argument, a `TaskContext`. Its errors become `TaskFailed`."""

    @wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        stop_if_abandoned()
        context: Any = args[0]
        if context.objection:
            raise ClusterError(context.objection)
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
