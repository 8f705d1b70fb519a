"""Write predictions as CSV that a spreadsheet will not evaluate."""

from os import PathLike

import pandas as pd
from pandas.api.types import is_float_dtype

from dgse.support.files import replacing
from dgse.support.spreadsheets import inert


def write_predictions(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table of ids, labels and probabilities in one step."""
    written = table.rename(columns=inert)
    for name, column in written.items():
        if not is_float_dtype(column.dtype):
            written[name] = column.map(inert, na_action="ignore")
    with replacing(path) as draft:
        written.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")
