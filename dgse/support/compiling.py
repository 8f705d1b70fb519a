"""The one way in which dgse asks numba for a function that Python calls."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_kernel(signatures: Any = None, **options: Any) -> Callable[[Callable], Callable]:
    """Like `numba.njit`, with the GIL released and the machine code kept on disk."""

    def decorate(function: Callable) -> Callable:
        try:
            return njit(signatures, nogil=True, cache=True, **options)(function)
        except (RuntimeError, OSError):  # No cache directory is writable, or the disk is full.
            return njit(signatures, nogil=True, **options)(function)

    return decorate
