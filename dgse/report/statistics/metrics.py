"""The scores that a grid holds."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dgse.report.statistics.grid import require, selected_size
from dgse.report.words.phrases import printable
from dgse.scores.metrics import METRICS, Metric
from dgse.sweep.store.layout import BUILT_IN_SCORES, score_names, standard_metric

if TYPE_CHECKING:
    import xarray as xr


def metric_names(results: xr.Dataset) -> list[str]:
    require(results, "status")
    names = score_names(results)
    return [name for name in names if f"{name}_by_size" in results] if selected_size(results) else names


def find_metric(results: xr.Dataset, name: str) -> Metric:
    if name not in (names := metric_names(results)):
        advice = (
            "To report a variable of your own, set its attribute greater_is_better to 1 or 0."
            if name in results.data_vars
            else "A sweep adds other scores with --scoring (scoring=)."
        )
        raise ValueError(f"Unknown metric {name!r}. These results have: {', '.join(names)}. {advice}")
    if name in BUILT_IN_SCORES:
        return METRICS[name]
    attributes, values = results[name].attrs, results[name].values
    is_percent = bool(attributes.get("percent", False))
    # A score on a tiny scale must not be printed as zeros.
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    metric = standard_metric(results, name) or Metric(name, name, limits=(-math.inf, math.inf))
    return replace(
        metric,
        name=name,
        title=metric.title if name == metric.formula else printable(name),
        sign=1 if attributes["greater_is_better"] else -1,
        limits=(0, 1) if is_percent and not metric.is_computable else metric.limits,
        reads=metric.reads if metric.is_computable else "probabilities",
        unit=attributes.get("unit", metric.unit if metric.is_computable or is_percent else largest),
        is_percent=is_percent,
        decimals=2 if is_percent else max(3, 2 - math.floor(math.log10(largest))),
    )
