"""Name a file's columns, and find the ones that the user means."""

from collections import Counter
from difflib import get_close_matches
from numbers import Integral

from dgse.data.formats.base import OpenTable
from dgse.data.values.column import tidy
from dgse.support.messages import listed, option


def column_names(opened: OpenTable) -> list[str]:
    """Tidy a file's column names, and make them unique."""
    return numbered_repeats([tidy(name.removeprefix("\ufeff")) for name in opened.names])


def numbered_repeats(names: list[str]) -> list[str]:
    """Number the repeats among names: ``a``, ``a.1``, ``a.2``."""
    names = names.copy()
    taken = set(names)
    repeats: Counter[str] = Counter()
    for position, name in enumerate(names):
        if name in repeats:
            while (numbered := f"{name}.{repeats[name]}") in taken:
                repeats[name] += 1
            names[position] = numbered
            taken.add(numbered)
        else:
            repeats[name] = 1
    return names


def find_column(column: str | int, opened: OpenTable, names: list[str], role: str) -> int:
    """Give a column's position. A string of digits is a name if there is one, else a position."""
    if isinstance(column, str) and (name := tidy(column)) in names:
        if (count := sum(tidy(other) == name for other in opened.names)) > 1:
            raise ValueError(
                f"{count} columns are called {name!r}. Give the one for {role} by its 0-based position."
            )
        return names.index(name)
    # pandas' name for a column without a heading, which a user may know it by.
    if isinstance(column, str) and column in (unnamed := {f"Unnamed: {i}": i for i in opened.unnamed}):
        return unnamed[column]
    if isinstance(column, Integral) or str(column).removeprefix("-").isdecimal():
        if not -len(names) <= int(column) < len(names):
            raise ValueError(
                f"there is no column {column} for {role}: positions run from 0 to {len(names) - 1}."
            )
        return int(column) % len(names)
    folded = {name.lower(): name for name in names}
    close = get_close_matches(str(column).lower(), folded, n=1)
    guess = f" Did you mean {folded[close[0]]!r}?" if close and opened.has_header else ""
    headerless = (
        "" if opened.has_header else f" No header was found; {option('header', True)} says there is one."
    )
    raise ValueError(
        f"there is no column {column!r} for {role}.{guess} The columns are {listed(names, 20)}.{headerless}"
    )
