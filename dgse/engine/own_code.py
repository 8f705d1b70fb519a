"""Send the user's own modules to the workers, for one run only.

A worker imports the client's files in place of any copy of its own, and only while it runs that run's tasks.
Dask pickles and unpickles between tasks, so a value that refers to such a module travels `Sealed`.
"""

import io
import os
import pickle
import sys
import threading
import uuid
import weakref
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from dask.sizeof import sizeof

from dgse.engine.errors import ClusterError
from dgse.support.fingerprints import Import, fingerprint, imports_of
from dgse.support.modules import SENT, Needs, Source, needs_of

_LOAD_ID = uuid.uuid4().hex


@dataclass(repr=False)
class OwnCode:
    """The files that a run needs, and what the client has made of them."""

    run: str
    origin: tuple[str, int] = field(default_factory=lambda: (_LOAD_ID, os.getpid()))
    sources: dict[str, Source] = field(default_factory=dict)
    fingerprints: dict[Import, str] = field(default_factory=dict)
    values: bytes = pickle.dumps({})  # of the global variables in use, which may have been set since import
    importer: "_Importer | None" = field(default=None, compare=False)  # on a worker, which this keeps alive

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"importer": None}

    def extended(self, modules: set[str], objects: Sequence[Any]) -> tuple["OwnCode", Needs]:
        """With these modules too, and those that a task's `objects` use. A file is read once in a run."""
        found = imports_of(*objects)
        by_value = cloudpickle.list_registry_pickle_by_value()
        needs = needs_of((modules | {wanted.module for wanted in found}) - by_value, known=self.sources)
        sources, fingerprints = self.sources | needs.sources, self.fingerprints | found
        values = {}
        for wanted in fingerprints:
            with suppress(Exception):  # A lock, say. The worker's own will do.
                if wanted.module in sources and not callable(value := _value_of(wanted)):
                    cloudpickle.dumps(value)
                    values[wanted] = value
        pickled = cloudpickle.dumps(values) if found else self.values
        return OwnCode(self.run, self.origin, sources, fingerprints, pickled), needs


class Sealed:
    """A value as bytes, which only a task with the right modules turns back into objects."""

    def __init__(self, value: Any, importer: object = None) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._pickled = cloudpickle.dumps(value, 5, buffer_callback=buffers.append)
        self._arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]  # no copies
        self._opened: tuple[Any, object] | None = value, importer

    def open(self, importer: object = None) -> Any:
        if self._opened is None:  # The importer is kept, since the value's classes are those of its modules.
            self._opened = pickle.loads(self._pickled, buffers=self._arrays), importer
        return self._opened[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": None}

    def __sizeof__(self) -> int:
        return 2 * len(self._pickled) + sizeof(self._arrays)


def modules_in(value: Any) -> set[str]:
    """The modules that a pickle of the value would name."""
    scanner = _Scanner()
    with suppress(pickle.PicklingError, TypeError):  # If it is ever sent, Dask will say so.
        scanner.dump(value)
    return scanner.modules


def sealed_if_needed(value: Any, own: Container[str], importer: object = None) -> Any:
    return Sealed(value, importer) if any(name in own for name in modules_in(value)) else value


def run_with(code: OwnCode, *call: Any) -> Any:
    """The task that calls a function, with the user's modules in place."""
    if code.origin == (_LOAD_ID, os.getpid()):
        return _called(call, code, None)
    with _imported(code) as importer:
        return _called(call, code, importer)


def _called(call: Sequence[Any], code: OwnCode, importer: object) -> Any:
    function, *args = (part.open(importer) if isinstance(part, Sealed) else part for part in call)
    return sealed_if_needed(function(*args), code.sources, importer)


def _value_of(wanted: Import) -> Any:
    return getattr(import_module(wanted.module), wanted.name, None)


class _Scanner(cloudpickle.Pickler):
    def __init__(self) -> None:
        super().__init__(io.BytesIO(), 5)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | pd.DataFrame | pd.Series | pd.Index):
            return tuple, ()
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value) and isinstance(module := getattr(value, "__module__", None), str):
            self.modules.add(module)
        return super().reducer_override(value)


class _Importer:
    """One run's modules on one worker. It is a finder and a loader, as `sys.meta_path` wants."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.n_tasks = 0
        self._modules: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._packages: set[str] = set()  # whose modules in `sys.modules` are this run's
        self._checked: set[tuple[Import, str]] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        origin, folders, _ = self.sources[name]
        spec = ModuleSpec(name, self, origin=origin, loader_state=SENT)  # type: ignore[arg-type]
        spec.submodule_search_locations = folders
        # If the worker has a copy elsewhere, the data files that the module reads are beside that one.
        others = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        if origin and not os.path.exists(origin) and (own := next(filter(None, others), None)) and own.origin:
            spec.origin = own.origin
            spec.submodule_search_locations = folders and list(own.submodule_search_locations or folders)
        spec.has_location = origin is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, _, text = self.sources[module.__name__]
        exec(compile(text, path or module.__name__, "exec", dont_inherit=True), vars(module))

    def install(self, sources: dict[str, Source]) -> None:
        self.sources |= sources
        if new := {name.partition(".")[0] for name in self.sources} - self._packages:
            self._displaced |= _take_modules(new)
            if not self._packages:
                sys.modules.update(self._modules)
                sys.meta_path.insert(0, self)
            self._packages |= new

    def remove(self) -> None:
        if self._packages:
            sys.meta_path.remove(self)
            self._modules = _take_modules(self._packages)
            sys.modules.update(self._displaced)
            self._displaced, self._packages = {}, set()

    def check(self, code: OwnCode) -> None:
        """Results are stored under what the client has in memory, which a file need not match."""
        if not (new := code.fingerprints.items() - self._checked):
            return
        for wanted, value in pickle.loads(code.values).items():
            expected = code.fingerprints[wanted]
            if (wanted, expected) in new and fingerprint(_value_of(wanted)) != expected:
                setattr(sys.modules[wanted.module], wanted.name, value)
        for wanted, expected in sorted(new):
            if fingerprint(_value_of(wanted)) != expected:
                advice = (
                    "They run its file. If you edited that after importing it, or have changed a class or "
                    "function in it since, reload it, or restart Python."
                    if wanted.module in self.sources
                    else "Its package has compiled parts, so install the same one there and restart them."
                )
                raise ClusterError(
                    f"{'.'.join(wanted)}, or something that it uses, is not the same in this process as on "
                    f"the workers, so their results would be of other code. {advice}"
                )
        self._checked |= new


_importers: "weakref.WeakValueDictionary[str, _Importer]" = weakref.WeakValueDictionary()
_turn = threading.Condition()


@contextmanager
def _imported(code: OwnCode) -> Iterator[_Importer]:
    """Runs take turns, since two may each have a module of one name."""
    with _turn:
        importer = code.importer = _importers.setdefault(code.run, _Importer())
        _turn.wait_for(lambda: not any(o.n_tasks for o in list(_importers.values()) if o is not importer))
        importer.n_tasks += 1
    try:
        with _turn:
            importer.install(code.sources)
            importer.check(code)
        yield importer
    finally:
        with _turn:
            importer.n_tasks -= 1
            if not importer.n_tasks:
                importer.remove()
                _turn.notify_all()


def _take_modules(packages: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}
