"""Digests of data and estimators that are the same in every process.

Pickles and Dask's tokens are not: they depend on object identity, and on where a class was defined.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from cloudpickle import list_registry_pickle_by_value
from scipy import sparse

from dgse.support.modules import library_version

IGNORED_CLASS_ENTRIES = {"__doc__", "__firstlineno__", "__module__", "__slotnames__", "_abc_impl"}


class Import(NamedTuple):
    """Something of the user's that a worker finds by importing a module."""

    module: str
    name: str


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for part in _parts(values, (), {}):
        if not isinstance(part, Import):
            data = memoryview(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
            digest.update(data.nbytes.to_bytes(8, "little"))
            digest.update(data)
    return digest.hexdigest()


def imports_of(*values: Any) -> dict[Import, str]:
    """The fingerprint of everything that a worker would have to import from the user's modules."""
    found = {}
    for wanted in {part for part in _parts(values, (), {}) if isinstance(part, Import)}:
        names = vars(sys.modules[wanted.module])
        # pytest rewrites the asserts of a test module, whose code then differs from a worker's.
        is_comparable = all(map(str.isidentifier, names)) and wanted.module != "__main__"
        if is_comparable and wanted.module not in list_registry_pickle_by_value():
            found[wanted] = fingerprint(names[wanted.name])
    return found


def _parts(value: Any, ancestors: tuple[int, ...], seen: dict[Any, int]) -> Iterator[Any]:
    if isinstance(value, Import):
        yield value
        return
    yield type(value).__name__
    if value is None or isinstance(value, bool | int | float | complex | str | bytes | np.generic | np.dtype):
        yield repr(value)
    elif id(value) in ancestors:
        yield f"cycle {ancestors.index(id(value))}"
    elif (is_code := isinstance(value, type | FunctionType | ModuleType)) and value in seen:
        yield f"definition {seen[value]}"
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    else:
        if is_code:
            seen[value] = len(seen)
        for child in _children(value):
            yield from _parts(child, (*ancestors, id(value)), seen)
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
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        return _module(value, set())
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return _definition(value)
    if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):  # cached or compiled
        return [type(value), *_import_of(value), value.__wrapped__]
    if hasattr(value, "get_params") and hasattr(value, "__dict__"):
        return [type(value), vars(value)]
    return _state(value)


def _definition(value: Any) -> list[Any]:
    """Library code goes by its name and version; the user's own code by what it says."""
    # A decorator's wrapper takes the name of what it wraps, but keeps the globals of its own module.
    module = getattr(value, "__globals__", {}).get("__name__") or value.__module__ or "builtins"
    version = library_version(module.partition(".")[0])
    known = [module, value.__qualname__, version, *_import_of(value)]
    if version is None and isinstance(value, type):
        body = {key: entry for key, entry in vars(value).items() if key not in IGNORED_CLASS_ENTRIES}
        return [*known, value.__bases__, body]
    if not isinstance(value, FunctionType):
        return known
    used = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
    if version is None:
        codes = list(_codes(value.__code__))
        names = {name for code in codes for name in code.co_names}
        is_importable = getattr(sys.modules.get(module), "__dict__", None) is value.__globals__
        for name in sorted(names & value.__globals__.keys()):
            is_data = not (callable(item := value.__globals__[name]) or isinstance(item, ModuleType))
            used += [Import(module, name), item] if is_data and is_importable else [item]
        used += [module for code in codes for module in _imported_by(code, value.__globals__)]
        used = [_module(item, names) if isinstance(item, ModuleType) else item for item in used]
        used += [value.__code__, value.__defaults__, value.__kwdefaults__]
    return [*known, used]


def _module(module: ModuleType, names: set[str]) -> list[Any]:
    """A user's module goes by those of its contents that are named, or by all if none is."""
    if (version := library_version(module.__name__.partition(".")[0])) is not None:
        return [module.__name__, version]
    contents = {name: item for name, item in vars(module).items() if not name.startswith("__")}
    found: list[Any] = [module.__name__]
    for name in sorted(names & contents.keys() or contents):
        if not isinstance(contents[name], ModuleType):
            found += [name, contents[name]]
            if sys.modules.get(module.__name__) is module:
                found.append(Import(module.__name__, name))
        else:
            found.append(_module(contents[name], names - {name}) if name in names else contents[name])
    return found


def _import_of(value: Any) -> list[Import]:
    module, name = str(getattr(value, "__module__", "")), getattr(value, "__qualname__", "")
    is_importable = getattr(sys.modules.get(module), name, None) is value
    return [Import(module, name)] if is_importable and library_version(module.split(".")[0]) is None else []


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _imported_by(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The user's modules that a function imports in its body, and the versions of such libraries."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                version = None if level.argval else library_version(step.argval.partition(".")[0])
                arguments = step.argval, namespace, None, members.argval or (), level.argval
                yield __import__(*arguments) if version is None else version


def _state(value: Any) -> list[Any]:
    """Any other object is what it would be pickled as."""
    try:
        recipe = value.__reduce_ex__(4)
    except TypeError:  # a lock or a descriptor: no state that a result could depend on
        return [type(value)]
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
