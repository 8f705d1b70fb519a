"""The one way in which dgse asks numba for a function that Python calls."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import extending, njit

_IMPORT = re.compile(r"^(?:from (\.*)([\w.]*) )?import (\([^)]*|.*)", re.MULTILINE)


def cached_kernel(signatures: Sequence[Any] = (), **options: Any) -> Callable[[Callable], Callable]:
    """Like `numba.njit`, with the GIL released and the machine code kept on disk wherever there is room."""

    def decorate(function: Callable) -> Callable:
        # numba watches only the file that defines a function, but names the cache after the function.
        digest = _source_digest(Path(function.__code__.co_filename), function.__module__)
        function.__qualname__ = f"{function.__name__}_{digest}"
        try:
            kernel = njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:  # No cache directory is writable.
            kernel = njit(nogil=True, **options)(function)
        if extending.is_jitted(kernel):
            kernel.compile = partial(_compile_even_if_unsaved, kernel.compile)  # type: ignore[method-assign]
            for signature in signatures:
                kernel.compile(signature)
            kernel.disable_compile(bool(signatures))
        return kernel

    return decorate


def _compile_even_if_unsaved(compile_and_save: Callable[[Any], Any], signature: Any) -> Any:
    try:
        return compile_and_save(signature)
    except OSError:  # The disk is full. The machine code is in memory by then, where this call finds it.
        return compile_and_save(signature)


@cache
def _source_digest(file: Path, module: str) -> str:
    """Of a module and all that it imports from its own package, since helpers and constants are inlined."""
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    found, unread = {file}, [file]
    while unread:
        new = set(_imported_files(unread.pop(), root, module.partition(".")[0])) - found
        found |= new
        unread += new
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(found))).hexdigest()[:12]


def _imported_files(file: Path, root: Path, package: str) -> Iterator[Path]:
    for dots, origin, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        base = file.parents[len(dots) - 1] if dots else root
        for name in ("", *re.findall(r"\w[\w.]*", names)):
            path = base.joinpath(*origin.split("."), *name.split("."))
            if path.is_relative_to(root / package):
                yield from filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py"))
