"""Turn parts into JSON and arrays, and back. Reading builds nothing but the parts of this package.

A JSON object has one key, which says what it stands for: a part's class, "array", "labels", "dict", "tuple"
or "float". The arrays of one dtype are stored end to end, in the order in which the JSON names them, because
an ensemble has thousands of small ones.
"""

import math
import pkgutil
from collections import defaultdict
from dataclasses import fields
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from dgse import runtime
from dgse.runtime.part import Part, require

DTYPES = ("bool", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))


class NotDataError(TypeError):
    """Something can be stored only by pickling it."""


def flatten(value: object) -> tuple[Any, dict[str, np.ndarray]]:
    """Give JSON's values, and a flat array for each dtype."""
    arrays: dict[str, list[np.ndarray]] = defaultdict(list)

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": plain(list(value))}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: plain(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
            arrays[value.dtype.name].append(value.ravel())
            return {"array": [value.dtype.name, *value.shape]}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OU" and value.ndim == 1:
            return {"labels": [value.dtype.kind, plain(value.tolist())]}
        kind: Any = type(value)
        if _parts().get(name := kind.__name__) is kind:
            return {name: {field: plain(getattr(value, field)) for field in _field_types(kind)}}
        raise NotDataError(name)

    return plain(value), {dtype: np.concatenate(own, dtype=dtype) for dtype, own in arrays.items()}


def rebuild(content: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Undo `flatten`. Each field must have its declared type, but the caller must still `check` the parts."""
    used = dict.fromkeys(arrays, 0)
    for dtype, array in arrays.items():
        require(array.ndim == 1 and array.dtype.name == dtype, f"its {dtype} array has another shape or type")

    def take(dtype: str, *shape: int) -> np.ndarray:
        require(dtype in arrays, f"it lacks an array of {dtype}")
        require(all(type(n) is int and n >= 0 for n in shape), "an array's shape is impossible")
        start, used[dtype] = used[dtype], used[dtype] + math.prod(shape)
        require(used[dtype] <= len(arrays[dtype]), f"its {dtype} array is too short")
        return arrays[dtype][start : used[dtype]].reshape(shape).astype(dtype, copy=False)

    def built(value: Any) -> Any:
        match value:
            case list():
                return [built(item) for item in value]
            case {"array": [str(), *_] as description}:
                return take(*description)
            case {"labels": ["O" | "U" as kind, list() as labels]}:
                return np.array(built(labels), dtype=kind)
            case {"dict": dict() as items}:
                return {key: built(item) for key, item in items.items()}
            case {"tuple": list() as items}:
                return tuple(built(items))
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case dict():
                name = next(iter(value), "")
                require(name in _parts() and len(value) == 1, f"it names an unknown part, {name[:60]!r}")
                return construct(_parts()[name], {key: built(item) for key, item in value[name].items()})
        return value

    value = built(content)
    for dtype, array in arrays.items():
        require(used[dtype] == len(array), f"its {dtype} array is too long")
    return value


def construct(kind: Any, values: dict[str, Any]) -> Any:
    """An instance of a dataclass, if every value has the type that its field declares."""
    types = _field_types(kind)
    for name, value in values.items():
        require(name in types, f"{kind.__name__} has an unknown field, {name[:60]!r}")
        require(_conforms(value, types[name]), f"{kind.__name__}.{name} is of the wrong type")
    return kind(**values)


def _conforms(value: object, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, choice) for choice in arguments)
    if origin is Literal:
        return value in arguments
    if origin is dict:
        return isinstance(value, dict) and all(_conforms(item, arguments[1]) for item in value.values())
    if origin is not None:  # a list, a sequence or a tuple
        choices = [choice for choice in arguments if choice is not ...]
        return isinstance(value, list | tuple) and all(
            any(_conforms(item, choice) for choice in choices) for item in value
        )
    return hint is Any or isinstance(value, int | float if hint is float else hint)


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


@cache
def _parts() -> dict[str, Any]:
    """Every part of this package, by name. The compiled kernels hold none, and are slow to import."""
    names = [found.name for found in pkgutil.iter_modules(runtime.__path__) if not found.ispkg]
    modules = [import_module(f"dgse.runtime.{name}") for name in names if not name.endswith("kernels")]
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Part) and value.__module__ == module.__name__
    }
