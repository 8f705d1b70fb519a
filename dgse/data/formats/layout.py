"""Find the table in a file's first rows: where it starts, and whether it has a header."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dgse.data.formats import orange
from dgse.data.formats.base import Request
from dgse.data.formats.limits import check_size
from dgse.data.values.column import folded
from dgse.data.values.kinds import is_amount_or_date
from dgse.data.values.numerals import is_number, is_word, plain
from dgse.support.messages import listed, option

Row = list[str]
_MAX_ROWS_ABOVE = 50
_TARGET_NAMES = {"class", "label", "target", "y"}


@dataclass(frozen=True)
class TextLayout:
    """Where a table lies among a file's rows."""

    start: int  # The table's first row, header or not, among the rows given.
    has_header: bool
    columns: range  # Leaves out empty columns on either side.
    names: list[str]
    unnamed: frozenset[int]
    lacks_first_name: bool = False  # R's write.table gives its row names no heading.
    default_target: int = -1
    declarations: list[Row] = field(default_factory=list)  # Orange's types, then its roles.

    @property
    def n_header_rows(self) -> int:
        return self.has_header + len(self.declarations)

    def described(self, *notes: str) -> dict[str, Any]:
        """The arguments of an OpenTable, but for its cells."""
        types, roles = ([*(row[self.columns.start :] for row in self.declarations), [], []])[:2]
        targets = orange.with_role(roles, "class", "c")
        return {
            "names": self.names,
            "unnamed": self.unnamed,
            "has_header": self.has_header,
            "notes": (*notes, *self.notes),
            "default_target": targets[-1] if targets else self.default_target,
            "declared_text": frozenset(orange.text_columns(types)),
            "declared_ignored": frozenset(orange.with_role(roles, *orange.NOT_FEATURES)),
        }

    @property
    def notes(self) -> tuple[str, ...]:
        noun = "row" if self.start == 1 else "rows"
        skipped = (f"skipped {self.start} {noun} above the table",) if self.start else ()
        if self.declarations:
            return (*skipped, "Orange's types and roles")
        return skipped if self.has_header else (*skipped, "no header")


def head_rows(width: int) -> int:
    """How many rows to judge the layout by."""
    return min(1000, max(60, 50_000 // (width + 1)))


def judged_rows(width: int) -> int:
    """How many of those to judge each column by."""
    return max(5, 100_000 // (width + 1))


def usual_width(rows: list[Row]) -> int:
    """The most common number of cells, the larger on a tie."""
    return max((count, width) for width, count in Counter(map(len, rows)).items())[1]


def find_layout(rows: list[Row], request: Request) -> TextLayout:
    """Lay out `rows`: the first rows that are not blank, with their cells stripped."""
    if not rows:
        raise ValueError("the file has no rows.")
    check_size(len(rows), max(map(len, rows)))
    judged = _with_plain_numbers(rows)
    n_declarations = 0 if request.header is False else orange.count_declarations(rows)
    start = 0 if n_declarations or request.skip_rows is not None else _first_table_row(judged, request)
    rows = rows[start:]
    lacks_first_name = not n_declarations and request.header is not False and _lacks_first_name(rows)
    if lacks_first_name:
        rows = [["", *rows[0]], *rows[1:]]
    has_header = request.header
    if has_header is None:
        has_header = bool(n_declarations) or lacks_first_name or _has_header(judged[start:], rows[0], request)
    first = rows[0]
    used = [i for i in range(len(first)) if any(i < len(row) and row[i] for row in rows)]
    columns = range(used[0], used[-1] + 1)
    if not has_header and request.headerless_widths and len(first) <= max(request.headerless_widths):
        columns = range(len(first))
    unnamed = frozenset(i - columns.start for i in columns if not (has_header and first[i]))
    names = [f"x{i}" if i in unnamed else first[column] for i, column in enumerate(columns)]
    starts_with_class = lacks_first_name and 2 * len({row[0] for row in rows}) < len(rows)
    target = 0 if starts_with_class and _ends_in_fractions(rows[1:]) else -1
    declarations = rows[1 : 1 + n_declarations]
    return TextLayout(start, has_header, columns, names, unnamed, lacks_first_name, target, declarations)


def _with_plain_numbers(rows: list[Row]) -> list[Row]:
    """Put a number for each value in a column of amounts or dates, which tell a header from data as well."""
    width = usual_width(rows)
    last = [row for row in rows[-min(10, judged_rows(width)) :] if len(row) == width]
    columns = {
        i
        for i, cells in enumerate(zip(*last, strict=True))
        if 2 * sum(map(is_amount_or_date, cells)) > sum(map(bool, cells))
    }
    return [
        [f"{number}.5" if i in columns and is_amount_or_date(cell) else cell for i, cell in enumerate(row)]
        if columns and len(row) >= width
        else row
        for number, row in enumerate(rows)
    ]


def _lacks_first_name(rows: list[Row]) -> bool:
    """Whether every row has one cell more than the header, and starts with a name of its own or a class."""
    header, body = rows[0], [row for row in rows[1:] if row != rows[0]]
    if not body or not all(map(is_word, header)) or any(len(row) != len(header) + 1 for row in body):
        return False
    names = [row[0] for row in body]
    are_names = all(name and not (is_number(name) and "." in name) for name in names) or names[0].isdecimal()
    if not (are_names and any(row[-1] for row in body)):
        return False
    # The column without a name could as well be the last, unless that one cannot be the class.
    ends_in_numbers = all(map(is_word, names)) and not any(is_word(row[-1]) for row in body)
    return len(set(names)) == len(names) or ends_in_numbers or _ends_in_fractions(body)


def _ends_in_fractions(body: list[Row]) -> bool:
    return 2 * sum(is_number(row[-1]) and not row[-1].lstrip("+-").isdecimal() for row in body) > len(body)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _numeric_columns(rows: list[Row]) -> list[int]:
    width = usual_width(rows) if rows else 0
    columns = zip(*(row for row in rows[-min(100, judged_rows(width)) :] if len(row) == width), strict=True)
    return [i for i, cells in enumerate(columns) if _are_mostly_numbers(cells)]


def _are_mostly_numbers(cells: tuple[str, ...]) -> bool:
    others = [cell for cell in cells if not is_number(cell)]
    return len(cells) - len(others) > sum(map(is_word, others))


def _names_known(row: Row, request: Request) -> bool:
    known = request.known_words
    return bool(known) and 2 * len(known.intersection(map(folded, row))) > len(known)


def _first_table_row(rows: list[Row], request: Request) -> int:
    """Skip titles and export details, but nothing that could be a row of data."""
    width = usual_width(rows)
    if width > 2 and _lacks_first_name(rows):
        return 0
    numeric = _numeric_columns([row for row in rows if 2 * _filled(row) > width][1:])
    headers = []
    for position, row in enumerate(rows[:_MAX_ROWS_ABOVE]):
        cells = [row[i] for i in numeric if i < len(row)]
        if len(row) >= width and 2 * sum(map(is_number, cells)) > len(numeric):
            break
        if 2 * sum(map(is_word, cells)) > len(numeric) or _names_known(row, request):
            headers.append(position)
    if headers and request.header is not False:
        # Of a header with group names above it or units below, the names are the fullest row.
        return max(headers, key=lambda i: (len(rows[i]) >= width, _filled(rows[i]), -i))
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start:], width, request):
        start += 1
    return start


def _is_title(rows: list[Row], width: int, request: Request) -> bool:
    row = rows[0]
    if row[0].startswith("sep=") or (row[0].startswith("#") and len(row) != width):
        return True
    if width == 1 or _filled(row) > 1 or not any(map(is_word, row)):
        return False
    # Padded to the table's width, a title could be a row with gaps, unless a header follows.
    return len(row) == 1 or (request.header is not False and _judge_header(rows[1:]) is True)


def _has_header(rows: list[Row], first: Row, request: Request) -> bool:
    if _names_known(first, request) or (len(request.known_names) > 1 and request.known_names <= set(first)):
        return True
    verdict = _judge_header(rows)
    if len(first) in request.headerless_widths and (verdict is None or not _numeric_columns(rows[1:])):
        return False
    if verdict is None and len(first) < usual_width(rows):
        return False  # Either way the row is ragged, which is the more useful complaint.
    if verdict is None:
        raise ValueError(
            f"cannot tell whether the first row ({listed(first, 5)}) names the columns. "
            f"Say which with {option('header', True)} or {option('header', False)}; "
            f"if the table starts lower, use {option('skip_rows', 'N')}."
        )
    return verdict


def _judge_header(rows: list[Row]) -> bool | None:
    """Compare the first row with the rest: True for a header, False for data, None if unclear."""
    first = rows[0]
    body = [row for row in rows[1:] if row != first]
    if not body:
        return not any(map(is_number, first))
    if len(first) > 2 and first == ["", *map(str, range(len(first) - 1))]:
        return True  # How pandas saves an array, with its row index.
    numeric = {i for i in _numeric_columns(body) if i < len(first)}
    n_words = sum(is_word(first[i]) for i in numeric)
    numbers = [first[i] for i in sorted(numeric) if is_number(first[i])]
    n_recurring = n_novel = 0
    for i in set(range(len(first))) - numeric:
        values = [row[i] for row in body if i < len(row)]
        if first[i] and first[i] in values:
            n_recurring += 1
        elif first[i].lower() in _TARGET_NAMES or (is_word(first[i]) and 3 * len(set(values)) <= len(values)):
            n_novel += 1
    if not numbers:
        # Above text alone, a padded line of export details differs from a header only in its blanks.
        if not numeric and not n_recurring and _filled(first[1:]) < _filled(body[0][1:]):
            return None
        if n_words or not n_recurring:
            return True
        return False if n_recurring > n_novel else None
    if not n_words and (n_recurring > n_novel or not n_novel):
        counts_columns = first == [str(i) for i in range(len(first))] and len(first) > 2
        return None if counts_columns else False
    if not n_recurring and (_is_series(numbers) or n_words > len(numbers)):
        return True
    return None


def _is_series(numbers: list[str]) -> bool:
    """Whether numbers run as column positions, years or wavelengths do."""
    steps = np.diff(
        [float(plain(cell, ".") or plain(cell, ",") or "nan") for cell in numbers if "n" not in cell]
    )
    if not ((steps > 0).all() or (steps < 0).all()):
        return False
    return numbers == ["0", "1"] or len(steps) >= 9 or (len(steps) >= 2 and np.allclose(steps, steps[0]))
