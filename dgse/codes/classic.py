"""The two-class codes that the subclass ensemble generalises."""

from math import ceil, log2

import numpy as np

from dgse.codes.subsets import equidistant_code
from dgse.codes.validation import check_class_count

SPARSE_CANDIDATES = 10_000
# Comparing codewords is quadratic in the classes, so from about 50 on there are fewer candidates.
MOST_COMPARED_ENTRIES = 2 * 10**9
ENTRIES_AT_ONCE = 2**20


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


def sparse_random_code(n_classes: int, random_state: int | None = None) -> np.ndarray:
    """Draw Allwein, Schapire and Singer's sparse random code.

    An entry is 0 with probability 1/2, and either symbol with probability 1/4. Of 10,000 such codes (fewer
    above about 50 classes), the one is kept whose two nearest codewords are farthest apart, by the Hamming
    distance in which a 0 counts one half.

    Parameters
    ----------
    n_classes : int
    random_state : int, optional

    Returns
    -------
    ndarray of shape (n_classes, n_members)
        ``15 * log2(n_classes)`` columns, each with both symbols. With few classes, columns repeat.

    Examples
    --------
    >>> sparse_random_code(10, random_state=0).shape
    (10, 50)
    """
    check_class_count(n_classes)
    generator, length = np.random.default_rng(random_state), ceil(15 * log2(n_classes))
    wanted = min(SPARSE_CANDIDATES, MOST_COMPARED_ENTRIES // (int(n_classes) ** 2 * length))
    first, second = np.triu_indices(n_classes, k=1)
    best, least_overlap = np.empty(0), np.inf
    while wanted > 0:
        draws = generator.integers(2, size=(2, ENTRIES_AT_ONCE // n_classes, n_classes), dtype=np.int8)
        columns = draws[0] - draws[1]
        columns = columns[(columns > 0).any(axis=1) & (columns < 0).any(axis=1)].astype(np.float32)
        codes = columns[: min(wanted, len(columns) // length) * length].reshape(-1, length, n_classes)
        # The distance of two codewords is (length - their product) / 2.
        products, shared = ((c.transpose(0, 2, 1) @ c)[:, first, second] for c in (codes, np.abs(codes)))
        is_valid = (products < shared).all(axis=1)
        overlaps = np.where(is_valid, products.max(axis=1), np.inf)
        if overlaps.min() < least_overlap:
            best, least_overlap = codes[overlaps.argmin()], overlaps.min()
        wanted -= is_valid.sum()
    return best.T.astype(np.int32) % 3
