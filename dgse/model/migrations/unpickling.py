"""Read the pickled steps of an old model, through the names that are listed or, with trust, through any."""

import io
import pickle
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.model.migrations import encoding, estimators, experts, scikit_learn
from dgse.model.migrations.old import Migration, Old, stand_in
from dgse.model.pipelines import export_pipeline
from dgse.runtime.chain import FittedPipeline
from dgse.runtime.storage import NotDataError, flatten, rebuild

# Nothing of these is needed to predict, so they are read as `Old`, and never called.
IGNORED_MODULES = ("numpy.ma.", "numpy.random.", "sklearn._loss.", "_loss.", "sklearn.metrics.")
IGNORED_NAMES = ("functools.partial", "numpy.ndarray")
_MULTIARRAY = ("numpy.core.multiarray", "numpy._core.multiarray")


def migrate(pickled: bytes, format_number: int) -> tuple[FittedPipeline | None, list[str]]:
    """The steps as parts, which must still be checked; or else the names for which they need trust."""
    reader = _Listed(pickled, format_number)
    if unlisted := [name for name in _names_in(pickled) if reader.get(*name) is None]:
        return None, _by_interest(unlisted)
    try:
        fitted = export_pipeline(Pipeline(reader.load()))
        return rebuild(*flatten(fitted)), []  # as from a new file, so that each field's type is checked
    except NotDataError as error:
        return None, [str(error)]


def foreign_names(pickled: bytes) -> list[str]:
    """The classes and functions in a pickle that are neither dgse's nor NumPy's."""
    return _by_interest([name for name in _names_in(pickled) if not name[0].startswith(("dgse.", "numpy"))])


def unpickle_trusted(pickled: bytes, format_number: int) -> Any:
    return _Trusting(pickled, format_number).load()


def _by_interest(names: list[tuple[str, str]]) -> list[str]:
    """The user's own first, and last what only serves to pickle them."""
    ranks = {"__main__": -1, "sklearn": 1, "dgse": 2, "abc": 3, "builtins": 3, "cloudpickle": 4}
    return [".".join(name) for name in sorted(names, key=lambda name: ranks.get(name[0].split(".")[0], 0))]


def _names_in(pickled: bytes) -> list[tuple[str, str]]:
    """The module and name of each class or function in a pickle, as far as it can be read without them."""
    names: dict[tuple[str, str], None] = {}

    class Inert(Old):
        def __call__(self, *arguments: Any) -> Any:
            return Inert()

        __setitem__ = append = add = __call__

    def define_class(_: object, name: str, *others: object) -> type:
        names["__main__", str(name)] = None
        return Inert

    class Scanner(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            names[module, name] = None
            # cloudpickle stores the code of a class that was defined in a script or a notebook.
            return define_class if name == "_make_skeleton_class" else Inert

    with suppress(Exception):  # Whatever was found is still worth naming. Loading checks each name again.
        Scanner(io.BytesIO(pickled)).load()
    return list(names)


class _Trusting(pickle.Unpickler):
    def __init__(self, pickled: bytes, format_number: int) -> None:
        super().__init__(io.BytesIO(pickled))
        # dgse's classes go by name alone, since they have moved between modules.
        self._own: Mapping[str, Migration] = {
            **encoding.MIGRATIONS,
            **experts.MIGRATIONS,
            **estimators.MIGRATIONS,
            **(estimators.FROM_FORMAT_1 if format_number == 1 else {}),
        }

    def find_class(self, module: str, name: str) -> Any:
        migration = self._own.get(name) if module.startswith("dgse.") else None
        if migration is None or name in estimators.FUNCTIONS:
            return super().find_class(module, name)
        # A user's class may derive from today's.
        return migration if isinstance(migration, type) else stand_in(migration)


class _Listed(_Trusting):
    def find_class(self, module: str, name: str) -> Any:
        if (found := self.get(module, name)) is None:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
        return found

    def get(self, module: str, name: str) -> Any:
        """A pickle can call what it is given, and set its attributes, so it gets no class of an estimator."""
        if f"{module}.".startswith(IGNORED_MODULES) or f"{module}.{name}" in IGNORED_NAMES:
            return Old
        if (module, name) == ("numpy", "dtype"):
            return np.dtype
        if module in _MULTIARRAY:
            return {
                "_reconstruct": lambda *_: np.empty(0),
                "scalar": lambda dtype, content: np.frombuffer(content, dtype)[0] if content else np.str_(),
            }.get(name)
        listed = {"dgse": self._own, "sklearn": scikit_learn.MIGRATIONS}.get(module.partition(".")[0], {})
        return stand_in(listed[name]) if name in listed else None
