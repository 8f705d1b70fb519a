"""Write predictions as CSV that a spreadsheet will not evaluate."""

import re
from os import PathLike

import pandas as pd
from pandas.api.types import is_float_dtype

from dgse.data.files import replacing

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|[+-]+")


def write_predictions(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table of ids, labels and probabilities in one step."""
    written = table.rename(columns=inert)
    for name, column in written.items():
        if not is_float_dtype(column.dtype):
            written[name] = column.map(inert, na_action="ignore")
    with replacing(path) as draft:
        written.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")


def inert(value: object) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = str(value)
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text
