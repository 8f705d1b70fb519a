"""Digests of data and estimators that are the same in every process.

Pickles and Dask's tokens are not: they depend on object identity, and on where a class was defined.
"""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# The code version covers dgse and scikit-learn; the others hold data, not behaviour.
KNOWN_PACKAGES = {"dgse", "sklearn", "numpy", "scipy", "pandas", *sys.stdlib_module_names}
# What scikit-learn's `clone` carries over besides the parameters, and the bookkeeping of class bodies.
CLONED_SETTINGS = ("_sklearn_output_config",)
IGNORED_CLASS_ENTRIES = {"__doc__", "__firstlineno__", "__module__", "__slotnames__", "_abc_impl"}


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for part in _parts(values, ()):
        data = memoryview(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
        digest.update(data.nbytes.to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()


def _parts(value: Any, ancestors: tuple[int, ...]) -> Iterator[Any]:
    yield type(value).__name__
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | np.dtype):
        yield repr(value)
    elif id(value) in ancestors:
        yield f"cycle {ancestors.index(id(value))}"
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    else:
        for child in _children(value):
            yield from _parts(child, (*ancestors, id(value)))
        yield "end"


def _children(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, Mapping):
        return sorted(value.items(), key=lambda item: fingerprint(item[0]))
    if isinstance(value, np.ndarray):
        return [value.shape, repr(value.ravel().tolist())]
    if isinstance(value, pd.DataFrame):
        return list(value.items())
    if isinstance(value, pd.Series):
        categories = list(value.cat.categories) if isinstance(value.dtype, pd.CategoricalDtype) else None
        return [str(value.dtype), categories, value.to_numpy()]
    if sparse.issparse(value):
        rows = value.tocsr()
        return [rows.shape, rows.indptr, rows.indices, rows.data]
    if isinstance(value, type | FunctionType | BuiltinFunctionType | ModuleType | CodeType):
        return _definition(value)
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(value, "get_params") and not any(name.endswith("_") for name in vars(value)):
        settings = [getattr(value, name, None) for name in CLONED_SETTINGS]
        return [type(value), value.get_params(deep=False), settings]
    return _state(value)


def _definition(value: Any) -> list[Any]:
    """Library code goes by its name and version; the user's own code by what it says."""
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "builtins"
    name = [module, getattr(value, "__qualname__", "")]
    version = _library_version(module.partition(".")[0])
    if version is None and isinstance(value, type):
        body = {key: entry for key, entry in vars(value).items() if key not in IGNORED_CLASS_ENTRIES}
        return [name, value.__bases__, body]
    if isinstance(value, FunctionType):
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        if version is not None:
            return [name, version, closure]
        used = {key: value.__globals__[key] for key in _names(value.__code__) if key in value.__globals__}
        return [name, value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
    return [name, version]


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


@cache
def _library_version(package: str) -> str | None:
    """None for code that is not in an installed library: a notebook's, a script's, an editable install's."""
    if package in KNOWN_PACKAGES:
        return ""
    if "-packages" not in (getattr(sys.modules.get(package), "__file__", None) or ""):
        return None
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))


def _state(value: Any) -> list[Any]:
    """Any other object is what it would be pickled as."""
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:  # a lock or a descriptor: no state that a result could depend on
        return [type(value)]
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
