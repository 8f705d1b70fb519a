"""Load pickled steps wherever their classes now live.

A pickle names each class by its module. dgse's own are looked up by name alone, so code is free to move. In
return, a class or function that a model can hold keeps its name, which no other in `PACKAGES` may have.
"""

import io
import pickle
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

PACKAGES = ("dgse.codes", "dgse.learners", "dgse.ensembles", "dgse.selection", "dgse.data")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "dgse":
            module = _home_of(name.partition(".")[0]) or module
        return super().find_class(module, name)


def unpickle(pickled: bytes) -> Any:
    return _Unpickler(io.BytesIO(pickled)).load()


def modules_defining(name: str) -> Iterator[str]:
    for module in _modules():
        if getattr(vars(module).get(name), "__module__", None) == module.__name__:
            yield module.__name__


@cache
def _home_of(name: str) -> str | None:
    return next(modules_defining(name), None)


def _modules() -> Iterator[ModuleType]:
    for package in map(import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            yield import_module(found.name)
