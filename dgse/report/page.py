"""The self-contained HTML report."""

from __future__ import annotations

import json
import os
from importlib import resources
from typing import TYPE_CHECKING, Any

import pandas as pd

from dgse.report.plots.canvas import MARKERS, method_style
from dgse.report.plots.classes import SYMBOL_COLOURS, symbol_colours
from dgse.report.plots.pictures import Pictures
from dgse.report.statistics import classes
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.scores import is_feature_sweep, variable
from dgse.report.tables import scores as tables
from dgse.report.words.phrases import counted, p_text, printable, sentence_case
from dgse.report.words.verdict import best_methods, reach_verdict
from dgse.support.files import replacing

if TYPE_CHECKING:
    import xarray as xr

# Past these, the page would take long to write and to open.
MOST_DATASETS_IN_DETAIL = 30
MOST_CLASSES_AS_TABLE = 30
MOST_FAILURES = 200


def write_report(results: xr.Dataset, path: str | os.PathLike[str], *, metric: str = "accuracy") -> None:
    """Write the verdict, tables and plots as one HTML file that needs no network and no JavaScript.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it. It may be incomplete.
    path : str or path-like
        Replaced in one step, so a failure leaves an earlier report intact.
    metric : {"accuracy", "balanced_accuracy", "f1_macro", "log_loss"}, default="accuracy"

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from dgse.sweep import sweep_ensembles
    >>> wine = {"wine": load_wine(return_X_y=True)}
    >>> results = sweep_ensembles(wine, ["single", "subclass_distance"], estimator=GaussianNB(), cv=3)
    >>> with TemporaryDirectory() as folder:
    ...     write_report(results, f"{folder}/report.html")
    """
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(text=printable, p=p_text, counted=counted, sentence_case=sentence_case)
    template = environment.from_string(
        resources.files(__package__).joinpath("templates/sweep.html.j2").read_text("utf-8")
    )
    page = template.render(_contents(Comparison(results, metric)))
    with replacing(path) as draft:
        draft.write_bytes(page.encode())


def _contents(comparison: Comparison) -> dict[str, Any]:
    results, pictures = comparison.results, Pictures(comparison)
    detailed = comparison.means.index[:MOST_DATASETS_IN_DETAIL]
    styles = [method_style(position) for position in range(len(comparison.methods))]
    return {
        "comparison": comparison,
        "metric": comparison.metric,
        "is_feature_sweep": is_feature_sweep(results),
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
        "symbol_colours": SYMBOL_COLOURS,
        "ranks_picture": pictures.ranks(),
        "gain": pictures.gain(),
        "curves": {name: picture for name in detailed if (picture := pictures.curves(name))},
        "datasets": [_dataset(comparison, pictures, name) for name in detailed],
        "specification": json.loads(results.attrs.get("specification", "{}")),
        "versions": json.loads(results.attrs.get("versions", "{}")),
    }


def _dataset(comparison: Comparison, pictures: Pictures, name: str) -> dict[str, Any]:
    results = comparison.results
    sizes = {
        size: int(variable(results, size, "dataset").sel(dataset=name))
        for size in ("n_rows", "n_features", "n_classes")
    }
    return {
        "name": name,
        **sizes,
        "tests": comparison.dataset_tests[name],
        "confusion": _confusion(comparison, pictures, name),
        **_code_and_tree(comparison, pictures, name),
    }


def _confusion(comparison: Comparison, pictures: Pictures, dataset: str) -> dict[str, Any] | None:
    """The confusion matrix of the best method, at its best k."""
    means = comparison.by_row.frame(comparison.by_row.means).loc[dataset]
    best = best_methods(means.stack() if isinstance(means, pd.DataFrame) else means, comparison.metric.sign)
    if not best:
        return None
    k, method = best[0] if isinstance(best[0], tuple) else (None, best[0])
    counts = classes.confusion_counts(comparison.results, dataset, method, k)
    picture = pictures.confusion(counts) if len(counts) > MOST_CLASSES_AS_TABLE else None
    return {
        "method": method,
        "k": k,
        "counts": counts,
        "shares": classes.row_shares(counts),
        "picture": picture,
    }


def _code_and_tree(comparison: Comparison, pictures: Pictures, dataset: str) -> dict[str, Any]:
    """The code of the best subclass ensemble, and the tree of the best hierarchical one."""
    found: dict[str, Any] = {"code": None, "tree": None}
    if is_feature_sweep(comparison.results):
        return found
    means = comparison.means.loc[dataset]
    for method in means.sort_values(ascending=comparison.metric.sign < 0, kind="stable").index:
        code = classes.code_matrix(comparison.results, dataset, method)
        if code.empty:
            continue
        if found["code"] is None:
            picture = pictures.code_matrix(code) if len(code) > MOST_CLASSES_AS_TABLE else None
            found["code"] = {
                "method": method,
                "symbols": code,
                "colours": symbol_colours(code),
                "picture": picture,
            }
        linkage, leaves = classes.class_tree(comparison.results, dataset, method)
        if len(linkage):
            found["tree"] = {"method": method, "picture": pictures.dendrogram(linkage, leaves)}
            break
    return found
