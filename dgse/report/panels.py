"""Gather what the macros of templates/panels.html.j2 show of one method."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.report.plots import pictures
from dgse.report.plots.codes import SYMBOL_COLOURS, symbol_colours
from dgse.report.statistics import classes

if TYPE_CHECKING:
    import xarray as xr

# Past this, a matrix is drawn as a picture, which is lighter than a table and fits on a screen.
MOST_CLASSES_AS_TABLE = 30


def confusion_panel(counts: pd.DataFrame) -> dict[str, Any]:
    """`counts` has a row for each true class and a column for each predicted one, in the same order."""
    picture = pictures.confusion_picture(counts) if len(counts) > MOST_CLASSES_AS_TABLE else None
    return {"counts": counts, "shares": classes.row_shares(counts), "picture": picture}


def prediction_panels(counts: pd.DataFrame, bins: np.ndarray | None, n_rows: int) -> dict[str, str | None]:
    """Precision and recall, the most confused pairs, and calibration if there are `bins`."""
    return {
        "class_scores": pictures.class_scores_picture(counts),
        "pairs": pictures.confused_pairs_picture(counts),
        "calibration": None if bins is None else pictures.calibration_picture(bins, n_rows),
    }


def code_panel(entry: xr.Dataset) -> dict[str, Any] | None:
    """None if the method, to which `entry` is sliced, has no code."""
    if "code_matrix" not in entry or (code := classes.code_matrix(entry)).empty:
        return None
    return {
        "symbols": code,
        "colours": symbol_colours(code),
        "palette": SYMBOL_COLOURS,
        "picture": pictures.code_picture(code) if len(code) > MOST_CLASSES_AS_TABLE else None,
    }


def tree_panel(entry: xr.Dataset) -> dict[str, Any] | None:
    """None unless the method has a hierarchical code."""
    if "class_linkage" not in entry:
        return None
    linkage, leaves = classes.class_tree(entry)
    return {"picture": pictures.tree_picture(linkage, leaves)} if len(linkage) else None
