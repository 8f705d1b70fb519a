"""A choice's and an evaluation's tables, as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dgse.report.choice.words import metric_named
from dgse.report.words.phrases import printable
from dgse.scores.metrics import METRICS, Metric

if TYPE_CHECKING:
    from dgse.model import Choice, Evaluation


def method_texts(choice: Choice) -> pd.DataFrame:
    metric = metric_named(choice.metric)
    rows = [
        (
            metric.rounded(row.score),
            _span(metric, row.low, row.high),
            "recommended" if row.is_recommended else _signed(metric, row.difference),
            "" if row.is_recommended else _span(metric, row.difference_low, row.difference_high),
        )
        for row in choice.methods.itertuples()
    ]
    headings = [metric.heading, "95% interval", "Difference", "95% interval"]
    return pd.DataFrame(rows, choice.methods.index, headings)


def score_texts(evaluation: Evaluation) -> pd.DataFrame:
    rows = {}
    for row in evaluation.scores.itertuples():
        metric = metric_named(row.Index)
        texts = _number(metric, row.score), _span(metric, row.low, row.high), _number(metric, row.baseline)
        rows[metric.heading] = (*texts, "yes" if row.beats_baseline else "no")
    return pd.DataFrame(list(rows.values()), list(rows), ["Score", "95% interval", "Baseline", "Beats it"])


def class_texts(evaluation: Evaluation) -> pd.DataFrame:
    share, classes = METRICS["accuracy"], evaluation.by_class
    rows = [
        (
            f"{row.rows:,}",
            _number(share, row.precision),
            _span(share, row.precision_low, row.precision_high),
            _number(share, row.recall),
            _span(share, row.recall_low, row.recall_high),
        )
        for row in classes.itertuples()
    ]
    headings = ["Rows", "Precision (%)", "95% interval", "Recall (%)", "95% interval"]
    return pd.DataFrame(rows, classes.index.map(printable), headings)


def importance_texts(choice: Choice) -> pd.DataFrame:
    metric = metric_named(choice.metric)
    rows = [
        (metric.rounded(row.loss), _span(metric, row.low, row.high)) for row in choice.importance.itertuples()
    ]
    return pd.DataFrame(
        rows, choice.importance.index, ["Loss" + " (points)" * metric.is_percent, "95% interval"]
    )


def _number(metric: Metric, value: float) -> str:
    return "-" if pd.isna(value) else metric.rounded(value)


def _span(metric: Metric, low: float, high: float) -> str:
    return "" if pd.isna(low) else f"{metric.rounded(low)} to {metric.rounded(high)}"


def _signed(metric: Metric, value: float) -> str:
    text = metric.rounded(value)
    return f"+{text}" if float(text) > 0 else text
