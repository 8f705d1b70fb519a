"""What each parameter search chose in the training folds."""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.grid import labels, read_by_row, row_index

if TYPE_CHECKING:
    import xarray as xr


def chosen_params(results: xr.Dataset) -> pd.DataFrame:
    """Count the folds in which a search, such as ``GridSearchCV``, chose each setting.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it.

    Returns
    -------
    pandas.DataFrame
        A row for each ``dataset``, ``k`` (feature sweeps), ``method_name`` and ``chosen_params`` (JSON text).
        ``folds`` of the method's ``n_folds`` chose it; the commonest comes first. Empty without searches.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> chosen_params(sweep_ensembles("iris", ["single"], cv=3, progress=False)).columns.tolist()
    ['dataset', 'method_name', 'chosen_params', 'folds', 'n_folds']
    """
    rows, methods, found = row_index(results).to_frame(index=False), labels(results, "method_name"), []
    if "chosen_params" in results:
        texts = read_by_row(results, "chosen_params", "fold")
        for row, method in np.argwhere((texts != "").any(-1)):
            counts = Counter(filter(None, texts[row, method]))
            found += [
                (*rows.iloc[row], methods[method], *each, counts.total()) for each in counts.most_common()
            ]
    return pd.DataFrame(found, columns=[*rows.columns, "method_name", "chosen_params", "folds", "n_folds"])


def setting_text(chosen: str) -> str:
    """Turn '{"C": 10, "kernel": "rbf"}' into 'C=10, kernel=rbf'."""
    return ", ".join(f"{name}={value}" for name, value in json.loads(chosen).items())
