"""Folds inside the training rows."""

from typing import Any

import numpy as np
import pandas as pd


def deal_folds(codes: np.ndarray, groups: Any, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    """Each row's fold. Rows, or whole groups, are dealt out in turn, class by class.

    scikit-learn's stratified splitters warn of, or refuse, classes with fewer rows than folds.
    """
    units = np.arange(len(codes)) if groups is None else pd.factorize(groups, use_na_sentinel=False)[0]
    n_units = units.max() + 1
    rows = random.permutation(len(codes))
    _, sample = np.unique(units[rows], return_index=True)  # a group goes by the class of a random row
    order = np.lexsort((random.permutation(n_units), codes[rows[sample]]))
    fold_of_unit = np.empty(n_units, np.int64)
    fold_of_unit[order] = np.arange(n_units) % n_folds
    return fold_of_unit[units]
