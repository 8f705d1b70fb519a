"""Draw the report's plots as SVG data addresses, without pyplot or a display."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots import classes as class_plots
from dgse.report.plots import comparisons as comparison_plots
from dgse.report.plots import curves as curve_plots
from dgse.report.statistics.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Text is left to the browser, which has fonts for every script. The salt makes the output repeatable.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "dgse", "font.size": 9}


def _picture(draw: Callable[[Axes], object], width: float, height: float, margins: dict | None = None) -> str:
    """Draw on new axes. Without margins the picture is fitted round its labels, which takes longer."""
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height))
        draw(figure.subplots(gridspec_kw=margins))
        figure.savefig(svg, format="svg", bbox_inches=None if margins else "tight", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


class Pictures:
    """The pictures of one comparison. A method returns None if there is nothing to show."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

    def _spans_datasets(self) -> bool:
        return min(self.comparison.block.shape) > 1

    def ranks(self) -> str | None:
        if not self._spans_datasets():
            return None
        height = comparison_plots.ranks_height(self.comparison)
        return _picture(lambda ax: comparison_plots.draw_ranks(ax, self.comparison), 7, height + 0.2)

    def gain(self) -> tuple[str, str] | None:
        """The method whose gain is shown, and the picture."""
        if not self._spans_datasets():
            return None
        method, width = (
            comparison_plots.gain_subject(self.comparison),
            comparison_plots.gain_width(self.comparison),
        )
        return method, _picture(
            lambda ax: comparison_plots.draw_gain(ax, self.comparison, method), width + 2, 3.2
        )

    def curves(self, dataset: str) -> str | None:
        metric = self.comparison.metric
        curves = curve_plots.read_curves(self.comparison.results, dataset, metric)
        if curves.notna().any(axis="columns").sum() < 2:
            return None
        width, height = (6.5, 3.4) if len(self.comparison.means) == 1 else (3.6, 2.6)
        margins = {"left": 0.65 / width, "right": 0.97, "bottom": 0.48 / height, "top": 0.97}
        return _picture(lambda ax: curve_plots.draw_curves(ax, curves, metric), width, height, margins)

    def confusion(self, counts: pd.DataFrame) -> str:
        return _picture(lambda ax: class_plots.draw_confusion(ax, counts), 7, 7)

    def code_matrix(self, code: pd.DataFrame) -> str:
        return _picture(lambda ax: class_plots.draw_code_matrix(ax, code), 10, 6)

    def dendrogram(self, linkage: np.ndarray, leaves: list[str]) -> str:
        height = class_plots.tree_height(len(leaves))
        return _picture(lambda ax: class_plots.draw_dendrogram(ax, linkage, leaves), 4, height)
