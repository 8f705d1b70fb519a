"""The blocks that a sweep's, a choice's and an evaluation's reports have in common."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from dgse.report.blocks import Bar, Block, Figure, Paragraph, Section, TableBlock, TableCell, bars, text_width
from dgse.report.plots import canvas, classes, comparisons
from dgse.report.statistics.classes import row_shares
from dgse.scores.confusion import confused_pairs
from dgse.scores.metrics import METRICS, Metric

# Past this, a matrix is drawn as a picture, which is lighter than a table and fits on a screen.
MOST_CLASSES_AS_TABLE = 30
MOST_CLASSES_IN_VIEW = 12
MATRIX_WIDTH = 72  # in characters, for the names of the predicted classes


def estimate(
    metric: Metric, value: float, low: float = math.nan, high: float = math.nan, bar: Bar | None = None
) -> TableCell:
    """A score or a difference, with its interval if it has one."""
    if math.isnan(value):
        return TableCell("n/a")
    interval = "" if math.isnan(low + high) else f"({metric.rounded(low)} to {metric.rounded(high)})"
    return TableCell(metric.rounded(value), interval, bar=bar)


def estimates(metric: Metric, table: pd.DataFrame, *, reference: float = math.nan) -> list[TableCell]:
    """A cell with a bar for each row of a table whose columns are a value, its low and its high."""
    numbers = table.to_numpy(dtype=float)
    scaled = bars(*numbers.T, reference=reference)
    return [
        estimate(metric, value, low, high, bar)
        for (value, low, high), bar in zip(numbers, scaled, strict=True)
    ]


def methods_table(
    intervals: pd.DataFrame,
    metric: Metric,
    baseline: float | None,
    more: Mapping[str, Sequence[TableCell | str]],
    title: str,
    note: str,
) -> TableBlock:
    """Each method's score, low and high against the baseline, and then the columns of `more`."""
    reference = math.nan
    if baseline is not None and comparisons.is_on_scale(baseline, intervals):
        reference, note = baseline, f"{note} The dashed line is the baseline, {metric.with_unit(baseline)}."
    columns = [intervals.index, estimates(metric, intervals, reference=reference), *more.values()]
    draw = partial(comparisons.draw_intervals, intervals=intervals, metric=metric, baseline=baseline)
    figure = Figure("Scores", note, draw, (3.2, canvas.rows_height(len(intervals))))
    return TableBlock(
        ["Method", metric.heading, *more], list(zip(*columns, strict=True)), title, note, figure=figure
    )


def folded(title: str, *blocks: Block) -> Section:
    return Section(title, details=blocks, is_closed=True)


def in_points(heading: str, metric: Metric) -> str:
    return f"{heading} (points)" if metric.is_percent else heading


def class_table(by_class: pd.DataFrame) -> TableBlock:
    """`by_class` has rows, precision and recall, and may have their intervals, as an Evaluation's does."""
    sides = []
    for side in ("precision", "recall"):
        numbers = by_class.reindex(columns=[side, f"{side}_low", f"{side}_high"]).to_numpy(dtype=float)
        sides.append(
            [
                estimate(METRICS["accuracy"], share, low, high, Bar(share, low, high, 1))
                for share, low, high in numbers
            ]
        )
    rows = zip(map(str, by_class.index), map("{:,}".format, by_class["rows"]), *sides, strict=True)
    note = (
        "Precision is the share of a class's predictions that were right, and recall the share of its rows "
        "that were found."
    )
    return TableBlock(["Class", "Rows", "Precision (%)", "Recall (%)"], list(rows), "Each class", note)


def class_blocks(by_class: pd.DataFrame) -> list[Block]:
    """Of many classes, only the weakest are in view."""
    if len(by_class) <= MOST_CLASSES_IN_VIEW:
        return [class_table(by_class)]
    weakest = class_table(classes.weakest(by_class, MOST_CLASSES_IN_VIEW))
    return [
        replace(weakest, title=f"The {len(weakest.rows)} classes with the lowest F1"),
        folded(f"All {len(by_class):,} classes", class_table(by_class)),
    ]


def mistake_blocks(counts: pd.DataFrame, bins: np.ndarray | None, n_rows: int) -> Iterator[Block]:
    """Confusion and calibration. `n_rows` is how many independent rows the counts are worth."""
    matrix = confusion_matrix(counts)
    if len(counts) <= MOST_CLASSES_IN_VIEW:
        yield matrix
    else:
        yield folded("Every true and predicted class", matrix)
    if len(counts) > 2 and not (pairs := confused_pairs(counts, classes.MOST_PAIRS)).empty:
        scaled = bars(pairs["mistakes"], 0, pairs["mistakes"])
        rows: list[list[TableCell | str]] = [
            [
                *(str(pair.first), str(pair.second)),
                *(f"{pair.first_as_second:,}", f"{pair.second_as_first:,}"),
                TableCell(f"{pair.mistakes:,}", bar=bar),
            ]
            for pair, bar in zip(pairs.itertuples(), scaled, strict=True)
        ]
        headings = ["Class A", "Class B", "A taken for B", "B taken for A", "Both"]
        yield TableBlock(headings, rows, "Most confused pairs", n_names=2)
    if bins is not None and bins.any():
        yield classes.calibration_curve(bins, n_rows)


def confusion_matrix(counts: pd.DataFrame) -> TableBlock | Figure:
    """`counts` has a row for each true class and a column for each predicted one, in the same order."""
    title = "Confusion matrix"
    note = (
        "Rows are true classes, columns predicted. Mistakes are orange; darker is a larger share of the row."
    )
    side = canvas.class_axis_length(len(counts))
    figure = Figure(title, note, partial(classes.draw_confusion, counts=counts), (side, side))
    if len(counts) > MOST_CLASSES_AS_TABLE:
        return figure
    names = headings = list(map(str, counts.index))
    if sum(map(text_width, names)) > MATRIX_WIDTH and max(map(text_width, names)) > 4:
        # Numbers, since names that are turned or cut short are hard to read and to tell apart.
        headings = [f"#{number}" for number in range(1, len(names) + 1)]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    rows: list[list[TableCell | str]] = [[name] for name in names]
    for (row, column), share in np.ndenumerate(row_shares(counts)):
        right, wrong = f"60 150 215 / {0.1 + 0.6 * share:.2f}", f"235 120 30 / {0.12 + 0.75 * share**0.5:.2f}"
        colour = f"rgb({right if row == column else wrong})"
        rows[row].append(TableCell(str(counts.iat[row, column]), colour=colour) if share else "")
    return TableBlock(["Class", *headings], rows, title, note, is_matrix=True, figure=figure)


def how_it_was_run(attributes: Mapping[str, str]) -> Section:
    """From the attributes of a grid."""
    versions, settings = (json.loads(attributes.get(name, "{}")) for name in ("versions", "specification"))
    details = [
        Paragraph(", ".join(f"{library} {version}" for library, version in versions.items()), "note"),
        Paragraph("", "note", items=[f"{name}: {value}" for name, value in settings.items()]),
    ]
    return folded("How this was run", *details)
