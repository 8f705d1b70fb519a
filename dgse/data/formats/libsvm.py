"""LIBSVM's ``label index:value ...`` lines, through scikit-learn."""

import io
import re
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, open_text

_LINE = re.compile(r"(?:[^\s:,;]+\s+)?(?:(?:\d+|qid):[^\s:,;]+(?:\s+|$))+(?:#.*)?")
_MAX_FEATURES, _MAX_VALUES = 100_000, 500_000_000


def is_libsvm(head: list[str]) -> bool:
    """Whether a file's first lines, without comments, are LIBSVM's."""
    # A row of zeros is its label alone, which is evidence of nothing.
    telling = [line for line in head if re.search(r"[\s:,;]", line)]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in telling) > len(telling)


def open_libsvm(path: Path, request: Request) -> OpenTable:
    """Read the whole file into a column ``label`` and a column ``x<index>`` for each index."""
    labels, rows, row_lines = [], [], []
    with open_text(path, request.encoding) as stream:
        for number, line in islice(enumerate(stream, 1), request.skip_rows, None):
            if tokens := line.partition("#")[0].split():
                # scikit-learn would turn the label into a float, and +1 into 1.0.
                labels.append("" if ":" in tokens[0] else tokens.pop(0))
                rows.append(" ".join(["0", *tokens]))
                row_lines.append(number)
    matrix = _parse(rows, row_lines)
    n_rows, n_columns = matrix.shape
    if n_columns > _MAX_FEATURES + 1 or n_rows * n_columns > _MAX_VALUES:
        raise ValueError(
            f"{n_rows} rows with indices up to {n_columns - 1} are too many: dgse holds tables densely, "
            f"and reads LIBSVM files of up to {_MAX_FEATURES:,} features and {_MAX_VALUES:,} values."
        )
    first_index = 0 if (matrix.indices == 0).any() else 1
    frame = pd.DataFrame(matrix[:, first_index:].toarray(), copy=False)
    frame.columns += 1
    frame.insert(0, 0, labels)
    return OpenTable(
        names=["label", *(f"x{index}" for index in range(first_index, n_columns))],
        load=lambda _: Cells(frame, lambda row: f"line {row_lines[row]}"),
        default_target=0,
        omits_zeros=True,
        notes=("LIBSVM",),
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
