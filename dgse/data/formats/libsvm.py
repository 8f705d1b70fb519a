"""LIBSVM's ``label index:value ...`` lines, through scikit-learn."""

import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, open_text
from dgse.data.formats.limits import check_size
from dgse.data.locations import Location
from dgse.data.values.numerals import meaning

_LINE = re.compile(r"(?:[^\s:,;]+\s+)?(?:(?:\d+|qid):[^\s:,;]+(?:\s+|$))+(?:#.*)?")
_MAX_FEATURES, _MAX_VALUES = 100_000, 500_000_000
_MAX_UNUSED = 10_000


def is_libsvm(head: list[str]) -> bool:
    """Whether a file's first lines, without comments, are LIBSVM's."""
    # A row of zeros is its label alone, which is evidence of nothing.
    telling = [line for line in head if re.search(r"[\s:,;]", line)]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in telling) > len(telling)


def open_libsvm(location: Location, request: Request, n_lines: int) -> OpenTable:
    """Read the whole file into a column ``label`` and a column ``x<index>`` for each index."""
    check_size(n_lines, 10)
    labels, rows, row_lines = [], [], []
    with open_text(location, request.encoding) as stream:
        for number, line in islice(enumerate(stream, 1), request.skip_rows, None):
            if tokens := line.partition("#")[0].split():
                # scikit-learn would turn the label into a float, and +1 into 1.0.
                labels.append("" if ":" in tokens[0] else tokens.pop(0))
                rows.append(" ".join(["0", *tokens]))
                row_lines.append(number)
    matrix = _parse(rows, row_lines)
    written = range(matrix.indices.min(), matrix.indices.max() + 1) if matrix.nnz else range(0)
    if request.only_known:
        known = sorted(int(name[1:]) for name in request.known_names if re.fullmatch(r"x\d+", name))
        indices = [index for index in known if index < matrix.shape[1]]
        matrix.resize(matrix.shape[0], max(indices, default=0) + 1)
    else:
        _check_width(matrix)
        indices = list(range(0 if 0 in written else 1, matrix.shape[1]))
    check_size(matrix.shape[0], len(indices))
    frame = pd.DataFrame(matrix[:, indices].toarray(), copy=False)
    frame.columns += 1
    # Labels are numbers, so +1 and 1.0 are one class. It keeps its first spelling.
    first: dict[object, str] = {}
    spellings = {label: first.setdefault(meaning(label), label) for label in dict.fromkeys(labels)}
    frame.insert(0, 0, [spellings[label] for label in labels])
    return OpenTable(
        names=["label", *(f"x{index}" for index in indices)],
        load=lambda _: Cells(frame, lambda row: f"line {row_lines[row]}", has_types=True),
        default_target=0,
        indices=written,
        notes=("LIBSVM",),
    )


def _check_width(matrix: Any) -> None:
    n_rows, n_columns = matrix.shape
    n_used = len(np.unique(matrix.indices))
    is_hollow = n_columns - n_used > max(_MAX_UNUSED, n_used)
    if is_hollow or n_columns > _MAX_FEATURES + 1 or n_rows * n_columns > _MAX_VALUES:
        raise ValueError(
            f"indices up to {n_columns - 1:,} are too many, with {n_used:,} in use over {n_rows:,} rows. "
            f"dgse holds a file densely, with a limit of {_MAX_FEATURES:,} features, {_MAX_VALUES:,} values "
            f"and, unless most are in use, {_MAX_UNUSED:,} unused indices. Number the features from 1, or "
            "give a sweep the sparse matrix from scikit-learn's load_svmlight_file."
        )


def _parse(rows: list[str], row_lines: list[int]) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO("\n".join(rows).encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(rows) == 1:
            raise ValueError(f"line {row_lines[0]} is not in LIBSVM's index:value form ({error}).") from None
        # scikit-learn does not say where, so halve until the line is found.
        middle = len(rows) // 2
        _parse(rows[:middle], row_lines[:middle])
        _parse(rows[middle:], row_lines[middle:])
        raise
