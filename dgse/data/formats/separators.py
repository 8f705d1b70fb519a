"""Split lines into cells, and find the separator that does so best."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dgse.data.formats.layout import Row, usual_width
from dgse.data.formats.limits import MAX_LINE_BYTES
from dgse.data.values.kinds import is_amount_or_date
from dgse.data.values.numerals import is_number

SPACES = " "  # Stands for any run of spaces and tabs.
# A cell of free text may pass the csv module's default of 128 kB. The limit is the whole process's.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


class _Fit(NamedTuple):
    """How well a separator fits: the share of rows of the usual width, and of text in whole values."""

    regular: float
    numbers: float
    values: float  # Numbers, amounts and dates.


def split_lines(lines: Iterable[str], sep: str, *, strict: bool = False) -> Iterator[Row]:
    if sep == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    for cells in csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict):
        yield [cell.strip() for cell in cells]


def find_separator(lines: list[str]) -> str:
    """Choose the separator that gives rows of one width and leaves the most numbers whole."""
    fits: dict[str, _Fit] = {}
    n_judged = min(10, 1 + 100_000 // max(map(len, lines), default=1))
    for sep in ("\t", ";", ",", "|", SPACES):
        try:
            rows = [row for row in split_lines(lines, sep) if row]
        except csv.Error:
            continue
        if rows and (width := usual_width(rows)) > 1:
            cells, length = (
                [cell for row in rows[-n_judged:] for cell in row],
                sum(map(len, lines[-n_judged:])),
            )
            numbers = sum(map(len, filter(is_number, cells))) / length
            others = sum(map(len, filter(is_amount_or_date, cells))) / length
            fits[sep] = _Fit(sum(len(row) == width for row in rows) / len(rows), numbers, numbers + others)
    spaces = fits.pop(SPACES, None)
    best = max(fits, key=lambda sep: fits[sep].regular + fits[sep].values, default=None)
    if best is None:
        return "," if spaces is None else SPACES
    # Spaces also occur inside values, so they must be much the better reading.
    fit = fits[best]
    is_as_good = spaces and spaces.regular >= fit.regular and spaces.values > fit.values
    return SPACES if spaces and is_as_good and spaces.numbers > max(0.3, 2 * fit.numbers) else best
