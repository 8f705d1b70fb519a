"""Excel workbooks, through openpyxl."""

import re
import warnings
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice, pairwise
from typing import Any, TypeAlias

import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request, require_extra
from dgse.data.formats.layout import find_layout, head_rows
from dgse.data.formats.limits import check_expansion, check_size
from dgse.data.formats.sheet_markup import SheetMarkup, is_strict
from dgse.data.locations import Location
from dgse.data.values.column import spell
from dgse.data.values.numerals import is_number
from dgse.support.messages import listed, option

_ESCAPE = re.compile("_x(00[01][0-9A-F])_")
_MAX_EMPTY_COLUMNS = 256
_MAX_EMPTY_CELLS = 50_000_000
_MAX_ROWS = 1_048_576  # Excel's own.


Rows: TypeAlias = dict[int, dict[int, Any]]  # The values, by row and column number.


def open_workbook(location: Location, request: Request) -> OpenTable:
    """Read the sheet that holds the table, with the values that its formulas last gave."""
    with _workbook(location, data_only=True) as (book, archive):
        sheet = _choose_sheet(book.worksheets, request.sheet)
        notes = (f"sheet {sheet.title!r}",) if len(book.worksheets) > 1 else ()
        markup = SheetMarkup.read(archive, sheet.title)
        rows: Rows = {}
        valueless: set[tuple[int, int]] = set()
        for number, cells in islice(enumerate(_rows(sheet), 1), request.skip_rows, None):
            valueless.update((number, cell.column) for cell in cells if _is_valueless(cell))
            if values := {cell.column: value for cell in cells if (value := _value(cell)) is not None}:
                rows[number] = values
    if markup.has_formulas and (valueless or markup.awaits_computing):
        with _workbook(location, data_only=False) as (book, _):
            formulas = _formulas(book[sheet.title], request.skip_rows)
        _refuse_uncomputed(formulas, rows, valueless, awaits_computing=markup.awaits_computing)
    columns = _columns_in_use(rows)
    width = len(columns)
    check_size(len(rows), width)
    grid = [list(map(values.get, columns)) for values in rows.values()]
    head = grid[: head_rows(width)]
    layout = find_layout([[_text(value) for value in values] for values in head], request)
    first_data = layout.start + layout.n_header_rows
    row_numbers = list(rows)[first_data:]
    _fill_merged(grid[first_data:], row_numbers, columns, markup.merged)
    frame = pd.DataFrame(grid[first_data:], columns=range(width), dtype=object)
    beside = frame.drop(columns=layout.columns).notna().any(axis=1).to_numpy()
    if beside.any():
        raise ValueError(
            f"row {row_numbers[beside.argmax()]} has a value beside the table, in a column without a name."
        )
    frame = frame[list(layout.columns)].set_axis(range(len(layout.columns)), axis=1)
    filled = Cells(frame, lambda row: f"row {row_numbers[row]}")
    start = list(rows)[first_data - 1] + 1 if first_data else row_numbers[0]

    def stream(_: set[int], n_rows: int) -> Iterator[Cells]:
        every = frame.set_axis(row_numbers).reindex(range(start, max(rows) + 1)).reset_index(drop=True)
        return Cells(every, lambda row: f"row {start + row}").split(n_rows)

    return OpenTable(load=lambda _: filled, stream=stream, **layout.described(*notes))


def _fill_merged(
    grid: list[list[Any]], row_numbers: list[int], columns: range, merged: Iterable[tuple[str, int, int]]
) -> None:
    """A cell that is merged downwards shows its value in each row, but only the first stores it."""
    from openpyxl.utils import column_index_from_string

    for letters, top, end in merged:
        first, column = bisect_left(row_numbers, top), column_index_from_string(letters)
        if column in columns and row_numbers[first : first + 1] == [top]:
            for values in grid[first : bisect_right(row_numbers, end)]:
                values[column - columns.start] = grid[first][column - columns.start]


def _columns_in_use(rows: Rows) -> range:
    """Refuse a stray cell far from the rest, before every row is padded out to it."""
    from openpyxl.utils import get_column_letter

    counts = Counter(column for values in rows.values() for column in values)
    used = sorted(counts)
    for left, right in pairwise(used):
        if right - left - 1 > _MAX_EMPTY_COLUMNS:
            stray = min(right, left, key=counts.__getitem__)
            row = next(number for number, values in rows.items() if stray in values)
            raise ValueError(
                f"cell {get_column_letter(stray)}{row} has a value far beside the table, past the limit of "
                f"{_MAX_EMPTY_COLUMNS} empty columns. Delete it."
            )
    return range(used[0], used[-1] + 1) if used else range(0)


@contextmanager
def _workbook(location: Location, *, data_only: bool) -> Iterator[tuple[Any, zipfile.ZipFile]]:
    require_extra("openpyxl", "xlsx", "reading xlsx")
    import openpyxl

    with location.open() as stream, warnings.catch_warnings():
        # Its warnings are about styles and extensions, which do not bear on the values.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            archive = zipfile.ZipFile(stream)
            members = archive.infolist()
            check_expansion(sum(m.file_size for m in members), sum(m.compress_size for m in members))
            if is_strict(archive):
                raise ValueError(
                    "this is a Strict Open XML (OOXML) workbook, which dgse does not read. "
                    'Save it as a plain "Excel Workbook", or as CSV.'
                )
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=data_only)) as book:
                yield book, archive
        except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
            raise ValueError(
                f"the file is damaged, has a password, is an old .xls or is no workbook ({error})."
            ) from None


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Yield the cells that the file mentions in each row."""
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # Some programs record too small a range.
    n_empty = 0
    for number, padded in enumerate(sheet.iter_rows(), 1):
        cells = [cell for cell in padded if cell is not EMPTY_CELL]
        n_empty += len(padded) - len(cells)
        if n_empty > _MAX_EMPTY_CELLS or number > _MAX_ROWS:
            raise ValueError(
                f"sheet {sheet.title!r} passes the limit of {_MAX_EMPTY_CELLS:,} empty cells or "
                f"{_MAX_ROWS:,} rows at row {number}. Delete the stray or formatted cells far from the table."
            )
        yield cells


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        # Excel stores a carriage return as _x000D_.
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value).strip() or None
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value if value is None or isinstance(value, int | float) else spell(value)


def _text(value: Any) -> str:
    return "" if value is None else spell(value)


def _is_valueless(cell: Any) -> bool:
    """A formula that gave "" has no value either, but is typed as text."""
    return cell.value is None and cell.data_type == "n"


def _formulas(sheet: Any, skip_rows: int | None) -> dict[int, list[int]]:
    """For each column, the rows that hold a formula."""
    formulas: dict[int, list[int]] = {}
    for cells in islice(_rows(sheet), skip_rows, None):
        for cell in cells:
            if cell.data_type == "f":
                formulas.setdefault(cell.column, []).append(cell.row)
    return formulas


def _refuse_uncomputed(
    formulas: dict[int, list[int]], rows: Rows, valueless: set[tuple[int, int]], *, awaits_computing: bool
) -> None:
    """openpyxl saves a formula without a value. XlsxWriter saves 0 or "", and asks for it to be computed."""
    from openpyxl.utils import get_column_letter

    for column, numbers in formulas.items():
        uncomputed = [number for number in numbers if (number, column) in valueless]
        if awaits_computing and not any(rows.get(number, {}).get(column) for number in numbers):
            uncomputed = numbers
        if uncomputed:
            raise ValueError(
                f"cell {get_column_letter(column)}{uncomputed[0]} holds a formula that was never computed. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )


def _choose_sheet(sheets: list[Any], wanted: str | int | None) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        if wanted in titles:
            return sheets[titles.index(wanted)]
        if str(wanted).isdecimal() and int(wanted) < len(sheets):
            return sheets[int(wanted)]
        raise ValueError(f"there is no sheet {wanted!r}. The sheets are {listed(titles)}.")
    ranks = [_table_likeness(sheet) for sheet in sheets]
    best = [sheet for sheet, rank in zip(sheets, ranks, strict=True) if rank == max(ranks)]
    if len(best) > 1 and max(ranks) > 0:
        raise ValueError(
            f"the sheets {listed(sheet.title for sheet in best)} could each be the table. "
            f"Choose one with {option('sheet', best[0].title)}."
        )
    return best[0]


def _table_likeness(sheet: Any) -> int:
    """0 for a hidden or empty sheet, 1 for notes, 2 for a short list of words, 3 for a table."""
    if sheet.sheet_state != "visible":
        return 0
    rows = [[text for cell in cells if (text := _text(_value(cell)))] for cells in islice(_rows(sheet), 100)]
    wide = [row for row in rows if len(row) > 1]
    if len(wide) < 2:
        return int(any(rows))
    return 3 if len(wide) >= 10 or 2 * sum(any(map(is_number, row)) for row in wide) >= len(wide) else 2
