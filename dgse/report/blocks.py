"""What a report is made of. text.py and page.py render these blocks, and escape whatever they hold."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dgse.report.words.phrases import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GAP = 2  # characters between columns
NARROWEST_WRAP, NARROWEST_HEADING = 24, 12


@dataclass(frozen=True)
class Paragraph:
    """Prose, with a `headline` before it and a list of `items` after it."""

    text: str
    style: Literal["plain", "note", "answer", "warning", "command"] = "plain"
    headline: str = ""
    items: Sequence[str] = ()
    n_printed: int | None = None  # of the items; the page has them all


class Bar(NamedTuple):
    """A value in its interval, and a line to hold it against, as shares of their column's scale."""

    value: float
    low: float
    high: float
    reference: float


@dataclass(frozen=True)
class TableCell:
    text: str
    detail: str = ""  # a deviation or an interval
    mark: Literal["", "best", "worse", "missing"] = ""
    colour: str = ""
    bar: Bar | None = None


@dataclass(frozen=True)
class TableBlock:
    """Rows under headings. The first `n_names` columns say what a row is, and `prose` columns hold words."""

    headings: Sequence[str]
    rows: Sequence[Sequence[TableCell | str]]
    title: str = ""
    note: str = ""
    footer: Sequence[Sequence[TableCell | str]] = ()
    n_names: int = 1
    prose: Sequence[str] = ()
    is_matrix: bool = False
    worse_by: str = ""  # the test behind the mark "worse"
    figure: Figure | None = None  # the same as a drawing, for export

    def columns(self) -> list[TableColumn]:
        lines = [*self.rows, *self.footer]
        return [
            TableColumn(
                printable(heading),
                [_as_cell(line[place]) for line in lines],
                place < self.n_names or heading in self.prose,
            )
            for place, heading in enumerate(self.headings)
        ]


@dataclass(frozen=True)
class Figure:
    """A matplotlib drawing on axes of `size` inches. `key` gives the style of each method in it."""

    title: str
    note: str
    draw: Callable[[Axes], object]
    size: tuple[float, float]
    key: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Curve:
    """One share against another, which a page draws without the second that matplotlib takes to load.

    `points` has the columns x, y, low and high. A calibration curve `has_diagonal`.
    """

    title: str
    note: str
    points: pd.DataFrame
    x_label: str
    y_label: str
    has_diagonal: bool = False

    @cached_property
    def floor(self) -> int:
        """The percentage at which the vertical axis starts."""
        return 0 if self.has_diagonal else min(90, 10 * int(10 * self.points[["y", "low"]].min(axis=None)))


@dataclass(frozen=True)
class Section:
    """The terminal prints only the `summary`, so `details` that are a generator cost it nothing."""

    title: str
    summary: Iterable[Block] = ()
    details: Iterable[Block] = ()
    is_closed: bool = False
    dataset: str = ""  # if it is about one, which then names its exported figures


Block = Paragraph | TableBlock | Figure | Curve | Section


@dataclass(frozen=True)
class Report:
    title: str
    blocks: Iterable[Block]


@dataclass(frozen=True)
class TableColumn:
    heading: str
    cells: list[TableCell]
    is_text: bool

    @cached_property
    def text_width(self) -> int:
        return max((text_width(cell.text) for cell in self.cells), default=0)

    @cached_property
    def detail_width(self) -> int:
        return max((1 + text_width(cell.detail) for cell in self.cells if cell.detail), default=0)

    @cached_property
    def is_marked(self) -> bool:
        return any(cell.mark in ("best", "worse") for cell in self.cells)

    @cached_property
    def has_bars(self) -> bool:
        return any(cell.bar for cell in self.cells)

    @cached_property
    def width(self) -> int:
        return max(1, text_width(self.heading), self.text_width + self.detail_width) + self.is_marked

    @cached_property
    def least_width(self) -> int:
        """Names and headings can wrap, but no number is parted from its interval."""
        if self.is_text:
            return NARROWEST_WRAP
        longest_word = min(NARROWEST_WRAP, max(map(text_width, self.heading.split(" "))))
        return max(longest_word, self.text_width + self.detail_width) + self.is_marked


def _as_cell(cell: TableCell | str) -> TableCell:
    return (
        replace(cell, text=printable(cell.text))
        if isinstance(cell, TableCell)
        else TableCell(printable(cell))
    )


def text_width(text: str) -> int:
    """Count terminal columns: two for a wide character, none for an accent."""
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if unicodedata.category(char) not in ("Mn", "Me", "Cf")
    )


def fit_columns(table: TableBlock, width: int) -> list[list[tuple[TableColumn, int]]]:
    """Lay a table out in `width` characters, as parts that each list their columns with a width.

    Long names and headings wrap. If that is not enough, the table continues below, with its rows named again.
    """
    columns = table.columns()
    widths, floors = np.array([(column.width, column.least_width) for column in columns]).T
    for cap in range(min(width, widths.max()), NARROWEST_HEADING - 1, -1):
        widths = widths.clip(max=np.maximum(cap, floors))
        if (widths + GAP).sum() - GAP <= width:
            break
    sized = list(zip(columns, widths.tolist(), strict=True))
    parts = [sized[: table.n_names + 1]]
    for column, own in sized[table.n_names + 1 :]:
        if sum(each + GAP for _, each in parts[-1]) + own > width:
            parts.append(sized[: table.n_names])
        parts[-1].append((column, own))
    return parts


def bars(values: ArrayLike, lows: ArrayLike, highs: ArrayLike, *, reference: float = np.nan) -> list[Bar]:
    """Put values and their intervals on one scale, which spans them all and the `reference`."""
    numbers = np.column_stack(np.broadcast_arrays(values, lows, highs, reference)).astype(float)
    numbers[~np.isfinite(numbers)] = np.nan
    least, most = (extreme.reduce(numbers, axis=None, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return [Bar(*line) for line in ((numbers - least) / (most - least or 1)).tolist()]
