"""The user's own modules: telling them from libraries, reading their files, and loading ``MODULE:NAME``."""

import ast
import os
import re
import sys
import sysconfig
import warnings
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, reduce
from importlib import import_module, invalidate_caches, metadata, util
from importlib.machinery import ModuleSpec
from inspect import signature
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

REFERENCE = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")
# The code version covers dgse and scikit-learn; the others hold data, not behaviour.
KNOWN_PACKAGES = {"dgse", "sklearn", "numpy", "scipy", "pandas"}
# The `loader_state` of a module that a worker was sent.
SENT = "sent by dgse"
# In place of an importer's name, for an import under `if` or `try`, whose failure the module may expect.
_MAYBE = "?"


class Source(NamedTuple):
    path: str | None  # None for a package without an __init__.py
    folders: list[str] | None  # None unless it is a package
    text: bytes


@dataclass
class Needs:
    """What another process must have in order to run some code."""

    sources: dict[str, Source] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)
    # Imported only by a function, which may never be called; each with the module that has it.
    later: dict[str, str] = field(default_factory=dict)


# The files behind each module that `load_object` has imported, as they then were.
_loaded_by_name: dict[str, dict[str, Source]] = {}


def is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(REFERENCE.fullmatch(value))


def load_object(reference: str) -> Any:
    """What ``MODULE:NAME`` names, as the module's files are at this moment."""
    name, _, attributes = reference.partition(":")
    search_working_folder()
    invalidate_caches()
    try:
        _forget_if_edited(name)
        module = import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise ImportError(
                f"Cannot load {reference}: there is no module {error.name!r}. Install its package, or put "
                f"its file in {os.getcwd()} or on PYTHONPATH. Give its name without a folder or '.py'."
            ) from None
        raise ImportError(f"{reference} needs {error.name!r}, which is not installed.") from None
    except (Exception, SystemExit) as error:
        raise ValueError(f"Cannot load {reference}: {name} raised {type(error).__name__}: {error}") from error
    for package, importer in needs_of([name]).later.items():
        if _spec_of(package) is None:
            warnings.warn(f"{importer} imports {package!r}, which is not installed here.", stacklevel=2)
    try:
        return reduce(getattr, attributes.split("."), module)
    except AttributeError:
        where = getattr(module, "__file__", None) or name
        raise ValueError(f"Cannot load {reference}: {where} defines no {attributes!r}.") from None


def takes_arguments(function: Any, count: int) -> bool:
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # A compiled function may not say.
        pass
    return not isinstance(function, type)


def search_working_folder() -> None:
    """As ``python -m`` does. A folder may hold anyone's code, so only once the user has asked to run some."""
    if not sys.flags.safe_path and not {"", os.getcwd()} & set(sys.path):
        sys.path.insert(0, os.getcwd())


def library_version(package: str) -> str | None:
    """None for code that is not in an installed library: a notebook's, a script's, an editable install's."""
    if _is_always_there(package):
        return ""
    return _installed_version(package) if _is_installed(package) else None


def needs_of(modules: Iterable[str], known: Container[str] = ()) -> Needs:
    """The user's files among these modules and all that they import, and the libraries that those use."""
    needs, unsendable = Needs(), set[str]()
    waiting = [(name, "") for name in modules]  # each with the module that may import it later, or ""
    while waiting:
        name, importer = waiting.pop()
        package = name.partition(".")[0]
        if name in known or name in needs.sources or package == "__main__" or _is_always_there(package):
            continue
        if (spec := _spec_of(package)) is None or _is_installed(package):
            if importer not in ("", _MAYBE):
                needs.later[package] = importer
            elif not importer and spec and spec.name == package:  # not a notebook, nor an extension's alias
                needs.packages.add(package)
        elif (spec := _spec_of(name)) is not None:
            if (source := _read(spec)) is None:
                unsendable.add(package)
            else:
                needs.sources[name] = source
                waiting += [(name.rpartition(".")[0] or name, ""), *_imported_by(name, source)]
    # A package with compiled parts counts as a library.
    needs.sources = {name: s for name, s in needs.sources.items() if name.partition(".")[0] not in unsendable}
    needs.packages |= unsendable
    return needs


def _read(spec: ModuleSpec) -> Source | None:
    folders = None if spec.submodule_search_locations is None else list(spec.submodule_search_locations)
    if not spec.has_location:
        return Source(None, folders, b"") if folders is not None else None
    path = Path(str(spec.origin))
    is_source = path.suffix == ".py" and path.is_file()
    return Source(spec.origin, folders, path.read_bytes()) if is_source else None


def _imported_by(name: str, source: Source) -> Iterator[tuple[str, str]]:
    """Each module with its importer, as `needs_of` wants them."""
    try:
        tree = ast.parse(source.text)
    except SyntaxError:  # Importing it will say so.
        return
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    importers = {step: name for function in functions for step in function.body}
    importers |= dict.fromkeys(tree.body, "" if name in sys.modules else name)
    package = name.rpartition(".")[0] if source.folders is None else name
    for node in ast.walk(tree):
        importer = importers.get(node, _MAYBE) if isinstance(node, ast.stmt) else _MAYBE
        if isinstance(node, ast.Import):
            yield from ((alias.name, importer) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                origin = util.resolve_name("." * node.level + (node.module or ""), package)
                yield origin, importer
                yield from ((f"{origin}.{alias.name}", _MAYBE) for alias in node.names)
    contents = vars(sys.modules[name]).values() if name in sys.modules else ()
    yield from ((item.__name__, _MAYBE) for item in list(contents) if isinstance(item, ModuleType))


def _forget_if_edited(name: str) -> None:
    """Python imports a module only once, and would go on with the old code."""
    now = needs_of([name]).sources
    for earlier, then in list(_loaded_by_name.items()):
        if any(now.get(each, source) != source for each, source in then.items()):
            for each, source in (_loaded_by_name.pop(earlier) | now).items():
                sys.modules.pop(each, None)
                with suppress(OSError):  # Cached bytecode misses a second edit within one second.
                    os.remove(util.cache_from_source(source.path or each))
    _loaded_by_name[name] = now


def _spec_of(name: str) -> ModuleSpec | None:
    """Unlike `find_spec`, it does not import a module in order to learn that it is no package."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not name or (parent and getattr(_spec_of(parent), "submodule_search_locations", None) is None):
        return None
    try:
        return util.find_spec(name)
    except ImportError:
        return None


def _is_always_there(package: str) -> bool:
    if package not in sys.stdlib_module_names:
        return package in KNOWN_PACKAGES
    # A user's test.py or code.py is no part of Python, whatever its name.
    spec, pythons = _spec_of(package), (sysconfig.get_path("stdlib"), os.path.join(sys.base_prefix, "DLLs"))
    return spec is None or not spec.has_location or str(spec.origin).startswith(pythons)


def _is_installed(package: str) -> bool:
    if (spec := _spec_of(package)) is None or spec.loader_state == SENT:
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())]
    return bool(re.search("(site|dist)-packages", str(places)))


@cache
def _installed_version(package: str) -> str | None:
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ()))) or None
