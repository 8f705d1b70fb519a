"""What makes a code matrix valid, balanced and small enough to build."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

MAX_CLASSES = 1_000
MAX_MEMBERS = 100_000
MAX_ENTRIES = 25_000_000


def check_class_count(n_classes: int) -> None:
    if not isinstance(n_classes, Integral) or not 2 <= n_classes <= MAX_CLASSES:
        raise ValueError(f"A code needs from 2 to {MAX_CLASSES:,} classes, got {n_classes!r}.")


def check_code_size(n_classes: int, n_columns: int) -> None:
    """Refuse a code that is too large, before any of it is built."""
    limit = min(MAX_MEMBERS, MAX_ENTRIES // n_classes)
    if n_columns > limit:
        raise ValueError(
            f"This code is too large: {n_columns:,} columns for {n_classes} classes, where the limit is "
            f"{limit:,}. Use fewer members, coding='equidistant' with larger blocks such as "
            f"block_sizes=({max(2, n_classes // 5)},), or a short code: coding='random' or 'distance'."
        )


def check_code(code: ArrayLike, n_classes: int | None = None) -> np.ndarray:
    """Return a code matrix as an integer array, or say why it is not valid.

    Every column must hold two distinct non-zero symbols, and every pair of classes must differ, both
    non-zero, in some column.

    Parameters
    ----------
    code : array-like of shape (n_classes, n_members)
        The matrix to check.
    n_classes : int, optional
        The number of rows it must have.

    Returns
    -------
    ndarray of shape (n_classes, n_members)

    Examples
    --------
    >>> check_code([[1, 0], [2, 1], [0, 2]])
    Traceback (most recent call last):
    ValueError: No column of the code tells rows 0 and 2 apart: each pair of classes needs a column that gives them different non-zero symbols.
    """  # noqa: E501
    matrix = _as_integer_matrix(code)
    if n_classes is not None and len(matrix) != n_classes:
        raise ValueError(
            f"The code has {len(matrix)} rows but there are {n_classes} classes: it needs one row per "
            "class, in sorted order of the labels, and one column per member."
        )
    for index, column in enumerate(matrix.T):
        if len(set(column[column != 0].tolist())) < 2:
            raise ValueError(
                f"Column {index} of the code has nothing to learn: it needs at least 2 distinct non-zero "
                "symbols."
            )
    shortest_valid_prefix(matrix)
    return matrix


def shortest_valid_prefix(code: ArrayLike) -> int:
    """Count the leading columns needed to tell every pair of classes apart.

    Parameters
    ----------
    code : array-like of shape (n_classes, n_members)

    Returns
    -------
    int
        The smallest ``n_estimators`` that an ensemble with this code can have.

    Examples
    --------
    >>> from dgse.codes import equidistant_code
    >>> shortest_valid_prefix(equidistant_code(4))
    6
    """
    matrix = _as_integer_matrix(code)
    shortest = 1
    for row in range(len(matrix) - 1):
        columns = np.flatnonzero(matrix[row])
        later = matrix[row + 1 :, columns]
        differs = (later != 0) & (later != matrix[row, columns])
        confused = np.flatnonzero(~differs.any(axis=1))
        if confused.size:
            raise ValueError(
                f"No column of the code tells rows {row} and {row + 1 + confused[0]} apart: each pair of "
                "classes needs a column that gives them different non-zero symbols."
            )
        shortest = max(shortest, int(columns[differs.argmax(axis=1).max()]) + 1)
    return shortest


def code_imbalance(code: ArrayLike) -> int:
    """Measure how far a code is from equidistant.

    Parameters
    ----------
    code : array-like of shape (n_classes, n_members)

    Returns
    -------
    int
        The most columns that any pair of classes shares, less the fewest. 0 means balanced.

    Examples
    --------
    >>> from dgse.codes import equidistant_code
    >>> code_imbalance(equidistant_code(10))
    0
    """
    takes_part = (_as_integer_matrix(code) != 0).astype(np.float32)
    shared = (takes_part @ takes_part.T)[np.triu_indices(len(takes_part), k=1)]
    return int(shared.max() - shared.min())


def _as_integer_matrix(code: ArrayLike) -> np.ndarray:
    try:
        matrix = np.asarray(code)
    except ValueError:
        raise ValueError("The rows of a code matrix must all have the same length.") from None
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise ValueError(f"A code must be a 2-D matrix of classes by members, got shape {matrix.shape}.")
    check_class_count(len(matrix))
    check_code_size(*matrix.shape)
    if matrix.dtype.kind in "iu":
        return matrix
    if matrix.dtype.kind != "f" or not (np.isfinite(matrix) & (matrix == np.round(matrix))).all():
        raise ValueError("A code matrix must hold integers: 0 leaves a class out, others name meta-classes.")
    return matrix.astype(np.int64)
