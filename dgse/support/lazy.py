"""Imports that wait until they are needed."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` that finds each name in its submodule of `package`."""

    def __getattr__(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return __getattr__


def import_lightgbm() -> ModuleType:
    """LightGBM's wheels need the system's OpenMP library, which slim images and macOS lack."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        if not re.search(r"libg?omp|vcomp", str(error), re.IGNORECASE):
            raise
        raise ImportError(
            "LightGBM needs the OpenMP library, which this machine lacks. Install it: `apt-get install "
            "libgomp1` on Debian or Ubuntu, `dnf install libgomp` on Red Hat, `brew install libomp` on macOS."
        ) from error
