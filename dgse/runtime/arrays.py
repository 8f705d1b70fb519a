"""Checks of a part's arrays, and the arithmetic that several parts share."""

from collections.abc import Iterator

import numpy as np

from dgse.runtime.part import require


def require_array(array: object, name: str, shape: tuple[int | None, ...], kind: str = "f") -> None:
    """Require this shape (None is any length) and one of these dtype kinds. Floats must be finite."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kind:
        raise ValueError(f"{name} is not an array of the right type")
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    require(fits, f"{name} has the shape {array.shape}, not {shape}")
    require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")


def require_indices(array: np.ndarray, name: str, shape: tuple[int | None, ...], limit: int) -> None:
    require_array(array, name, shape, "iu")
    require(not array.size or 0 <= array.min() <= array.max() < limit, f"{name} is out of range")


def log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def row_runs(n_rows: int, width: int, n_values: int = 2**17) -> Iterator[slice]:
    """Runs of rows that hold about `n_values` at `width` a row, to bound the size of temporary arrays."""
    step = max(1, n_values // max(1, width))
    return (slice(start, start + step) for start in range(0, n_rows, step))
