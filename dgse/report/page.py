"""Render a report as one HTML file that needs no network and runs no script."""

import base64
import io
import math
import os
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

from dgse.report.blocks import (
    GAP,
    NARROWEST_WRAP,
    Figure,
    Report,
    TableBlock,
    TableColumn,
    fit_columns,
    text_width,
)
from dgse.report.plots.canvas import FILE_STYLE, MARKERS, draw_figure, method_style
from dgse.report.words.phrases import printable
from dgse.support.files import replacing

PAGE_WIDTH = 128  # in characters of a table; paper takes as many, in smaller type
BAR_WIDTH = 16
NARROWEST_NAME = 10
PIXELS_PER_CHARACTER = 8.2
PHONE, *SCREENS = 340, 480, 640, 800, 960, 1150
LEAST_LEGIBLE_SCALE = 0.65


class Layout(NamedTuple):
    """A table in parts that fit the page, and the widths of screen under which it needs another form."""

    parts: list[list[TableColumn]]
    printed_characters: int
    tight_under: int
    stacked_under: int


class Picture(NamedTuple):
    address: str
    least_pixels: int
    scrolled_under: int


def write_page(report: Report, path: str | os.PathLike[str]) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dgse.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=printable, kind=lambda block: type(block).__name__)
    environment.tests.update(known=lambda number: not math.isnan(number))
    page = environment.get_template("page.html.j2").render(
        report=report,
        screens=SCREENS,
        narrowest_name=NARROWEST_NAME,
        layout_of=_layout,
        picture=_picture,
        style=method_style,
        markers=MARKERS,
    )
    with replacing(path) as draft:
        draft.write_bytes(page.encode())


def _screen(pixels: float) -> int:
    """The width of screen under which so many pixels do not fit, or 0 if they fit a phone."""
    return 0 if pixels <= PHONE else next((each for each in SCREENS if each >= pixels + 40), SCREENS[-1])


def _layout(table: TableBlock) -> Layout:
    parts = fit_columns(table, PAGE_WIDTH)

    def widest(width_of: Callable[[TableColumn, int], float]) -> int:
        return round(max(sum(width_of(*each) for each in part) for part in parts))

    def full(column: TableColumn, width: int) -> int:
        return width + GAP + (BAR_WIDTH if column.has_bars else 0)

    return Layout(
        [[column for column, _ in part] for part in parts],
        widest(lambda column, width: full(column, min(width, NARROWEST_WRAP))),
        _screen(PIXELS_PER_CHARACTER * widest(full)),
        _screen(PIXELS_PER_CHARACTER * widest(lambda column, _: _tight_width(column) + 1)),
    )


def _tight_width(column: TableColumn) -> float:
    """With the heading wrapped, each detail in small type under its number, and no bars."""
    if column.is_text:
        return min(column.width, NARROWEST_NAME)
    longest_word = max(map(text_width, re.split("[ _]", column.heading)))
    return max(column.text_width + 2 * column.is_marked, 0.72 * column.detail_width, longest_word)


def _picture(figure: Figure) -> Picture:
    from matplotlib import style

    svg = io.BytesIO()
    with style.context(["default", FILE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        drawing = draw_figure(figure)
        box = drawing.get_tightbbox().padded(0.08)
        drawing.savefig(svg, format="svg", bbox_inches=box, metadata={"Date": None})
    least = round(LEAST_LEGIBLE_SCALE * 96 * box.width)
    address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return Picture(address, least, _screen(least))
