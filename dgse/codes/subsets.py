"""Codes whose columns each take a subset of the classes, one class per meta-class."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb
from numbers import Integral

import numpy as np

from dgse.codes.designs import Block, balanced_layer, layer_length
from dgse.codes.validation import check_class_count, check_code_size

# With more classes, all quadruples would outnumber the pairs.
MAX_CLASSES_WITH_QUADRUPLES = 6


def equidistant_code(n_classes: int, block_sizes: Sequence[int] | None = None) -> np.ndarray:
    """Build a code in which every pair of classes shares equally many columns.

    Parameters
    ----------
    n_classes : int
        Number of rows.
    block_sizes : sequence of int, optional
        Classes per column. Each size adds one layer of columns, in the order given; sizes above
        ``n_classes`` are passed over. The default is pairs and triples, and quadruples for up to 6
        classes. Layers of pairs and triples are exactly balanced. Larger blocks give shorter layers
        that may be only near-balanced: see `code_imbalance`.

    Returns
    -------
    ndarray of shape (n_classes, n_members)

    Examples
    --------
    >>> equidistant_code(3).tolist()
    [[0, 1, 1, 1], [1, 0, 2, 2], [2, 2, 0, 3]]
    """
    check_class_count(n_classes)
    if block_sizes is None:
        block_sizes = (2, 3, 4) if n_classes <= MAX_CLASSES_WITH_QUADRUPLES else (2, 3)
    sizes = _usable_sizes(n_classes, block_sizes)
    check_code_size(n_classes, sum(layer_length(n_classes, size) for size in sizes))
    return _from_blocks(n_classes, [block for size in sizes for block in balanced_layer(n_classes, size)])


def exhaustive_code(n_classes: int, block_sizes: Sequence[int] | None = None) -> np.ndarray:
    """Build a code with one column for every subset of the given sizes.

    Parameters
    ----------
    n_classes : int
        Number of rows.
    block_sizes : sequence of int, optional
        Classes per column; by default 2, 3 and 4. Sizes above ``n_classes`` are passed over.

    Returns
    -------
    ndarray of shape (n_classes, n_members)

    Examples
    --------
    >>> exhaustive_code(6).shape
    (6, 50)
    """
    check_class_count(n_classes)
    sizes = _usable_sizes(n_classes, (2, 3, 4) if block_sizes is None else block_sizes)
    check_code_size(n_classes, sum(comb(n_classes, size) for size in sizes))
    return _from_blocks(
        n_classes, [block for size in sizes for block in combinations(range(n_classes), size)]
    )


def _usable_sizes(n_classes: int, block_sizes: Iterable[int]) -> list[int]:
    sizes = list(block_sizes) if isinstance(block_sizes, Iterable) else []
    if not sizes or not all(isinstance(size, Integral) and size >= 2 for size in sizes):
        raise ValueError(f"block_sizes must be a sequence of integers of at least 2, got {block_sizes!r}.")
    if min(sizes) > n_classes:
        raise ValueError(
            f"block_sizes={block_sizes!r} needs at least {min(sizes)} classes, but there are {n_classes}."
        )
    return [int(size) for size in sizes if size <= n_classes]


def _from_blocks(n_classes: int, blocks: Sequence[Block]) -> np.ndarray:
    check_code_size(n_classes, len(blocks))
    code = np.zeros((n_classes, len(blocks)), dtype=np.int32)
    for column, block in enumerate(blocks):
        code[block, column] = range(1, len(block) + 1)
    return code
