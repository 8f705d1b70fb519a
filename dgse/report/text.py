"""Render a report as text that fits the terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from dgse.report.blocks import (
    GAP,
    Block,
    Paragraph,
    Section,
    TableBlock,
    TableCell,
    TableColumn,
    fit_columns,
    text_width,
)
from dgse.report.words.phrases import printable

WIDTH_WITHOUT_TERMINAL = 132
PROSE_WIDTH = 100
MARKS = {"best": "*", "worse": "<"}


def render_text(blocks: Iterable[Block]) -> str:
    width = shutil.get_terminal_size((WIDTH_WITHOUT_TERMINAL, 0)).columns
    return "\n\n".join("\n".join(lines) for lines in _chunks(blocks, width) if lines)


def _chunks(blocks: Iterable[Block], width: int) -> Iterator[list[str]]:
    for block in blocks:
        if isinstance(block, Section):
            yield from _chunks(block.summary, width)
        elif isinstance(block, Paragraph):
            yield _paragraph(block, min(width, PROSE_WIDTH))
        elif isinstance(block, TableBlock):
            yield from _table(block, width)


def _wrap(text: str, width: int, *, in_words: bool = True) -> list[str]:
    """Wrap by terminal columns. Prose is kept `in_words`, so that a path or an option can be copied."""
    if text_width(text) <= width:
        return [text] if text else []
    # textwrap counts characters, so each wide one gets a filler, which `printable` text never holds.
    padded = re.sub(r"[^\x00-\x7f]", lambda char: "\0" * (text_width(char[0]) - 1) + char[0], text)
    lines = textwrap.wrap(padded, width, break_long_words=not in_words, break_on_hyphens=False)
    if not in_words and any(text_width(line.replace("\0", "")) > width for line in lines) and width > 2:
        return _wrap(text, width - 1, in_words=False)  # a filler was parted from its character
    return [line.replace("\0", "") for line in lines]


def _paragraph(paragraph: Paragraph, width: int) -> list[str]:
    if paragraph.style == "command":
        return [printable(paragraph.text)]
    lines = [*_wrap(printable(paragraph.headline), width), *_wrap(printable(paragraph.text), width)]
    for item in paragraph.items[: paragraph.n_printed]:
        for number, line in enumerate(_wrap(printable(item), width - 2)):
            lines.append(f"  {line}" if number else f"- {line}")
    if paragraph.n_printed is not None and len(paragraph.items) > paragraph.n_printed:
        lines.append(f"The report lists {len(paragraph.items) - paragraph.n_printed:,} more.")
    return lines


def _table(table: TableBlock, width: int) -> Iterator[list[str]]:
    yield _wrap(printable(table.title), width)
    parts = fit_columns(table, width)
    for part in parts:
        rule = [["-" * own] for _, own in part]
        rows = list(zip(*(_column(column, own) for column, own in part), strict=True))
        heading, body, footer = rows[0], rows[1 : 1 + len(table.rows)], rows[1 + len(table.rows) :]
        yield [
            (" " * GAP).join(text or " " * own for text, (_, own) in zip(line, part, strict=True)).rstrip()
            for row in [heading, rule, *body, *([rule, *footer] if footer else [])]
            for line in zip_longest(*row)
        ]
    marks = {cell.mark for part in parts for column, _ in part for cell in column.cells}
    legend = {"best": "* best in its row", "worse": f"< significantly worse ({table.worse_by})"}
    yield [text for mark, text in legend.items() if mark in marks]


def _column(column: TableColumn, width: int) -> list[list[str]]:
    """The lines of the heading and of each cell, all of this width."""
    room, detail_width = width - column.is_marked, column.detail_width

    def lines(text: str, mark: str = "") -> list[str]:
        padded = []
        for line in _wrap(text, room, in_words=False):
            padding = " " * (room - text_width(line))
            padded.append(line + padding if column.is_text else padding + line)
        return [line + MARKS.get(mark, " ") if column.is_marked else line for line in padded]

    def text(cell: TableCell) -> str:
        return cell.text + cell.detail.rjust(detail_width) if cell.detail else cell.text

    return [lines(column.heading), *(lines(text(cell), cell.mark) for cell in column.cells)]
