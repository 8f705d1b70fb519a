"""The two-class codes that the subclass ensemble generalises."""

from math import ceil, log2

import numpy as np

from dgse.codes.subsets import equidistant_code
from dgse.codes.validation import check_class_count


def one_vs_one_code(n_classes: int) -> np.ndarray:
    """Build the code with one column per pair of classes, in round-robin order.

    Parameters
    ----------
    n_classes : int

    Returns
    -------
    ndarray of shape (n_classes, n_classes * (n_classes - 1) / 2)

    Examples
    --------
    >>> one_vs_one_code(3).tolist()
    [[0, 1, 1], [1, 0, 2], [2, 2, 0]]
    """
    return equidistant_code(n_classes, block_sizes=(2,))


def one_vs_all_code(n_classes: int) -> np.ndarray:
    """Build the code whose columns each set one class (symbol 1) against the rest (symbol 2).

    Parameters
    ----------
    n_classes : int

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        Two classes need only one column.

    Examples
    --------
    >>> one_vs_all_code(3).tolist()
    [[1, 2, 2], [2, 1, 2], [2, 2, 1]]
    """
    check_class_count(n_classes)
    return 2 - np.eye(n_classes, 1 if n_classes == 2 else n_classes, dtype=np.int32)


def random_code(n_classes: int, random_state: int | None = None) -> np.ndarray:
    """Draw a dense error-correcting output code: distinct random splits of all classes in two.

    Parameters
    ----------
    n_classes : int
    random_state : int, optional

    Returns
    -------
    ndarray of shape (n_classes, n_members)
        ``10 * log2(n_classes)`` columns, or every possible split if there are fewer.

    Examples
    --------
    >>> random_code(10, random_state=0).shape
    (10, 34)
    """
    check_class_count(n_classes)
    length = min(ceil(10 * log2(n_classes)), 2 ** (int(n_classes) - 1) - 1)
    generator = np.random.default_rng(random_state)
    while True:
        splits: dict[bytes, np.ndarray] = {}
        while len(splits) < length:
            side = generator.random(n_classes) < 0.5
            side ^= side[0]  # a split and its mirror image are the same problem
            if side.any():
                splits[side.tobytes()] = side
        code = 1 + np.column_stack(list(splits.values())).astype(np.int32)
        if len(np.unique(code, axis=0)) == n_classes:
            return code
