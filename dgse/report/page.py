"""The self-contained HTML report."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dgse.report import panels
from dgse.report.plots.canvas import MARKERS, method_style
from dgse.report.plots.entries import coverage_note
from dgse.report.plots.pictures import Pictures
from dgse.report.rendering import write_page
from dgse.report.statistics import classes, grid
from dgse.report.statistics.comparison import Comparison, Entry
from dgse.report.tables import scores as tables
from dgse.report.tables.recommended import FEATURES_IN_VIEW, recommended_features
from dgse.report.tables.searches import chosen_params, setting_text
from dgse.report.words.cautions import unpooled_curves
from dgse.report.words.verdict import reach_verdict

if TYPE_CHECKING:
    import xarray as xr

# Past these, the page would take long to write and to open.
MOST_DATASETS_IN_DETAIL = 30
MOST_DATASETS_IN_PICTURES = 5
MOST_FAILURES = 200


def write_report(results: xr.Dataset, path: str | os.PathLike[str], *, metric: str = "accuracy") -> None:
    """Write the verdict, tables and plots as one HTML file that needs no network and no JavaScript.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it. It may be incomplete.
    path : str or path-like
        Replaced in one step, so a failure leaves an earlier report intact.
    metric : str, default="accuracy"
        Any score of the grid.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> with TemporaryDirectory() as folder:
    ...     write_report(results, f"{folder}/report.html")
    """
    write_page("sweep.html.j2", path, _contents(Comparison(results, metric)))


def _contents(comparison: Comparison) -> dict[str, Any]:
    results, pictures = comparison.results, Pictures(comparison)
    detailed = comparison.overall.index[:MOST_DATASETS_IN_DETAIL]
    chosen = chosen_params(results)
    styles = [method_style(position) for position in range(len(comparison.methods))]
    return {
        "comparison": comparison,
        "metric": comparison.metric,
        "is_feature_sweep": grid.is_feature_sweep(results),
        "verdict": reach_verdict(comparison),
        "caption": tables.score_caption(comparison),
        "scores": tables.score_texts(comparison),
        "marks": tables.score_marks(comparison),
        "overall": tables.overall_texts(comparison),
        "costs": tables.cost_texts(comparison),
        "stability": tables.stability_texts(comparison),
        "records": comparison.records.to_dict("index"),
        "failures": tables.failures(results, comparison.by_row),
        "most_failures": MOST_FAILURES,
        "legend": {
            method: (style["color"], MARKERS[style["marker"]])
            for method, style in zip(comparison.methods, styles, strict=True)
        },
        "every_score": tables.every_score_texts(comparison),
        "searches": chosen.assign(setting=chosen["chosen_params"].map(setting_text)),
        "features_in_view": FEATURES_IN_VIEW,
        "most_in_pictures": MOST_DATASETS_IN_PICTURES,
        "ranks_picture": pictures.ranks(),
        "gain": pictures.gain(),
        "curves": {name: picture for name in detailed if (picture := pictures.curves(name))},
        "curve_caution": None if grid.is_feature_sweep(results) else unpooled_curves(comparison),
        "datasets": [_dataset(comparison, pictures, name) for name in detailed],
        "specification": grid.specification(results),
        "versions": json.loads(results.attrs.get("versions", "{}")),
    }


def _dataset(comparison: Comparison, pictures: Pictures, name: str) -> dict[str, Any]:
    one_dataset, entries = grid.at(comparison.results, dataset=name), comparison.best_entries(name)
    sizes = {size: int(grid.read(one_dataset, size)) for size in ("n_rows", "n_features", "n_classes")}
    in_pictures = len(comparison.overall) <= MOST_DATASETS_IN_PICTURES
    has_confusion = bool(entries) and comparison.class_totals.actual[entries[0].place].any()
    return {
        "name": name,
        **sizes,
        "tests": comparison.dataset_tests[name],
        "intervals": pictures.intervals(name) if in_pictures else None,
        "features": recommended_features(comparison, name),
        "clusters": pictures.clusters(name),
        "best": _predictions(comparison, entries[0], sizes["n_rows"], in_pictures) if has_confusion else None,
        "code": _of_best_method(panels.code_panel, comparison, entries),
        "tree": _of_best_method(panels.tree_panel, comparison, entries),
    }


def _predictions(comparison: Comparison, best: Entry, n_rows: int, in_pictures: bool) -> dict[str, Any]:
    entry = best.slice(comparison.results)
    counts, bins = classes.confusion_counts(entry), classes.calibration_bins(entry)
    return {
        "name": best.method + (f" at k = {best.k}" if best.k else "") + coverage_note(entry),
        "is_repeated": counts.to_numpy().sum() > n_rows,
        "confusion": panels.confusion_panel(counts),
        "panels": panels.prediction_panels(counts, bins, n_rows) if in_pictures else None,
    }


def _of_best_method(
    make_panel: Callable[[xr.Dataset], dict[str, Any] | None], comparison: Comparison, entries: list[Entry]
) -> dict[str, Any] | None:
    """The panel of the best method that has one."""
    for entry in entries:
        if panel := make_panel(entry.slice(comparison.results)):
            return panel | {"method": entry.method}
    return None
