"""The scores that a grid holds: their names, direction and units."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dgse.report.statistics.grid import require, selected_size
from dgse.report.words.phrases import printable, sentence_case

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Metric:
    """How a score is named, ordered and shown."""

    name: str
    title: str
    greater_is_better: bool = True
    is_percent: bool = True
    decimals: int = 2
    # The standard name of what is computed; empty for a user's own scorer, whatever it is called.
    formula: str = ""

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1

    @property
    def scale(self) -> int:
        return 100 if self.is_percent else 1

    @property
    def capitalised(self) -> str:
        return sentence_case(self.title) if self.name in BUILT_IN else self.title

    @property
    def heading(self) -> str:
        if self.is_percent and self.greater_is_better:
            return f"{self.capitalised} (%)"
        direction = "higher" if self.greater_is_better else "lower"
        return f"{self.capitalised} ({'%, ' * self.is_percent}{direction} is better)"

    def number(self, value: float) -> str:
        return f"{self.scale * value:z.{self.decimals}f}"

    def with_unit(self, value: float) -> str:
        return self.number(value) + "%" * self.is_percent

    def rounded(self, value: float) -> str:
        """A deviation, a difference or the end of an interval, which need fewer digits."""
        return f"{self.scale * value:z.{self.decimals - self.is_percent}f}"

    def gap(self, value: float) -> str:
        return self.rounded(value) + " points" * self.is_percent


BUILT_IN = {
    name: Metric(name, title, greater_is_better, is_percent, 2 if is_percent else 3, formula=name)
    for name, title, greater_is_better, is_percent in [
        ("accuracy", "accuracy", True, True),
        ("balanced_accuracy", "balanced accuracy", True, True),
        ("f1_macro", "macro F1", True, True),
        ("log_loss", "log loss", False, False),
        ("calibration_error", "calibration error", False, True),
    ]
}


def metric_names(results: xr.Dataset) -> list[str]:
    require(results, "status")
    names = [
        str(name)
        for name, values in results.data_vars.items()
        if name in BUILT_IN or ("greater_is_better" in values.attrs and not str(name).endswith("_by_size"))
    ]
    return [name for name in names if f"{name}_by_size" in results] if selected_size(results) else names


def find_metric(results: xr.Dataset, name: str) -> Metric:
    if name not in (names := metric_names(results)):
        advice = (
            "To report a variable of your own, set its attribute greater_is_better to 1 or 0."
            if name in results.data_vars
            else "A sweep adds other scores with --scoring (scoring=)."
        )
        raise ValueError(f"Unknown metric {name!r}. These results have: {', '.join(names)}. {advice}")
    if name in BUILT_IN:
        return BUILT_IN[name]
    attributes, values = results[name].attrs, results[name].values
    is_percent = bool(attributes.get("percent", False))
    # A score on a tiny scale must not be printed as zeros.
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    return Metric(
        name,
        printable(name),
        bool(attributes["greater_is_better"]),
        is_percent,
        decimals=2 if is_percent else max(3, 2 - math.floor(math.log10(largest))),
        formula=attributes.get("scorer", ""),
    )
