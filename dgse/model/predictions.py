"""Lay out predictions, and write them as CSV that a spreadsheet will not evaluate."""

from os import PathLike

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from dgse.support.files import replacing
from dgse.support.spreadsheets import inert


def tabulate(
    labels: np.ndarray, probabilities: np.ndarray, classes: np.ndarray, top: int | None
) -> dict[str, np.ndarray]:
    """The predictions, then each class's probability, or else the `top` likeliest classes with theirs."""
    columns = {"prediction": labels}
    if top is None:
        return columns | {f"probability_{label}": probabilities[:, i] for i, label in enumerate(classes)}
    # Among equally likely classes, the predicted one comes first.
    is_other = pd.Index(classes).get_indexer(labels)[:, None] != np.arange(len(classes))
    ranked = np.lexsort((is_other, -probabilities))[:, :top]
    for rank, positions in enumerate(ranked.T, 1):
        columns[f"class_{rank}"] = classes[positions]
        columns[f"class_{rank}_probability"] = probabilities[np.arange(len(labels)), positions]
    return columns


def write_predictions(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a table of ids, labels and probabilities in one step."""
    written = table.rename(columns=inert)
    for name, column in written.items():
        if not is_float_dtype(column.dtype):
            written[name] = column.map(inert, na_action="ignore")
    with replacing(path) as draft:
        written.to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")
