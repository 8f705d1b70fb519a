"""Draw the report's plots as SVG data addresses, without pyplot or a display."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.plots import canvas
from dgse.report.plots import classes as class_plots
from dgse.report.plots import codes as code_plots
from dgse.report.plots import comparisons as comparison_plots
from dgse.report.plots import curves as curve_plots
from dgse.report.plots.calibration import draw_calibration
from dgse.report.plots.features import clusters_height, draw_clusters
from dgse.report.plots.intervals import baseline_of, draw_intervals
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.features import Clusters, read_clusters
from dgse.report.statistics.grid import is_feature_sweep
from dgse.report.statistics.intervals import score_intervals
from dgse.scores.confusion import confused_pairs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Text is left to the browser, which has fonts for every script. The salt makes the output repeatable.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "dgse", "font.size": 9}
# With its labels, a plot this many inches wide fits twice on the page, and stays legible on a phone.
PANEL_WIDTH = 3.2
WHOLE_FIGURE = {"left": 0, "right": 1, "bottom": 0, "top": 1}


def picture(draw: Callable[[Axes], object], width: float, height: float, margins: dict | None = None) -> str:
    """Draw on axes of this size in inches, with labels around them or, faster, in fixed `margins` inside."""
    from matplotlib import style
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height))
        draw(figure.subplots(gridspec_kw=margins or WHOLE_FIGURE))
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
        return picture(lambda ax: comparison_plots.draw_ranks(ax, self.comparison), 5.4, 0.8 * height)

    def gain(self) -> tuple[str, str] | None:
        """The method whose gain is shown, and the picture."""
        if not self._spans_datasets():
            return None
        method, width = (
            comparison_plots.gain_subject(self.comparison),
            comparison_plots.gain_width(self.comparison),
        )
        return method, picture(
            lambda ax: comparison_plots.draw_gain(ax, self.comparison, method), 0.8 * width + 1.5, 2.5
        )

    def curves(self, dataset: str) -> str | None:
        metric = self.comparison.metric
        if f"{metric.name}_by_size" not in self.comparison.results and not is_feature_sweep(
            self.comparison.results
        ):
            return None
        curves = curve_plots.read_curves(self.comparison.results, dataset, metric)
        if curves.count().max() < 2:
            return None
        width, height = (6.5, 3.4) if len(self.comparison.overall) == 1 else (3.6, 2.6)
        margins = {"left": 0.65 / width, "right": 0.97, "bottom": 0.48 / height, "top": 0.97}
        return picture(lambda ax: curve_plots.draw_curves(ax, curves, metric), width, height, margins)

    def clusters(self, dataset: str) -> tuple[Clusters, str] | None:
        """The clusters of features that are shown, and the picture."""
        found = read_clusters(self.comparison.results, dataset, metric=self.comparison.metric.name)
        if found is None:
            return None
        return found, picture(lambda ax: draw_clusters(ax, found), PANEL_WIDTH, clusters_height(found) - 0.9)

    def intervals(self, dataset: str) -> str | None:
        table, metric = score_intervals(self.comparison, dataset), self.comparison.metric
        if table.empty:
            return None
        baseline, height = baseline_of(self.comparison, dataset), canvas.rows_height(len(table))
        return picture(lambda ax: draw_intervals(ax, table, metric, baseline=baseline), PANEL_WIDTH, height)


def class_scores_picture(counts: pd.DataFrame) -> str:
    height = class_plots.class_scores_height(counts)
    return picture(lambda ax: class_plots.draw_class_scores(ax, counts), PANEL_WIDTH, height)


def confused_pairs_picture(counts: pd.DataFrame) -> str | None:
    """None if there are no mistakes, or only two classes to confuse."""
    pairs = confused_pairs(counts, class_plots.MOST_PAIRS)
    if pairs.empty or len(counts) < 3:
        return None
    return picture(
        lambda ax: class_plots.draw_confused_pairs(ax, pairs), PANEL_WIDTH, class_plots.pairs_height(pairs)
    )


def calibration_picture(bins: np.ndarray, n_rows: int | None = None) -> str:
    return picture(lambda ax: draw_calibration(ax, bins, n_rows), PANEL_WIDTH + 0.4, 2.8)


def confusion_picture(counts: pd.DataFrame) -> str:
    side = canvas.class_axis_length(len(counts))
    return picture(lambda ax: class_plots.draw_confusion(ax, counts), side, side)


def code_picture(code: pd.DataFrame) -> str:
    return picture(lambda ax: code_plots.draw_code_matrix(ax, code), *code_plots.code_size(code))


def tree_picture(linkage: np.ndarray, leaves: list[str]) -> str:
    height = code_plots.tree_height(len(leaves))
    return picture(lambda ax: code_plots.draw_dendrogram(ax, linkage, leaves), PANEL_WIDTH, height)
