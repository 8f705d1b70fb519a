"""How people write numbers and gaps in a table."""

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

# In a column of numbers, in any letter case. In a text column only "" and "?" are gaps.
GAP_MARKS = ("", "?", "NA", "N/A", "#N/A", "NaN", "-nan", "NULL", "None", "<NA>", "<null>", "-", ".", "NaT")
_FOLDED_GAP_MARKS = frozenset(mark.lower() for mark in GAP_MARKS)


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    indian = r"[1-9]\d?(?:,\d\d)+,\d{3}|" if thousands == "," else ""
    whole = rf"(?:{indian}[1-9]\d{{0,2}}(?:[{thousands} '\u2019\u00a0\u202f]\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+\-\u2212]?(?:{digits}|inf|infinity)", re.ASCII | re.IGNORECASE)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("\u2212", "-", ", '\u2019\u00a0\u202f"),
    ",": str.maketrans("\u2212,", "-.", ". '\u2019\u00a0\u202f"),
}


def is_gap(cell: str) -> bool:
    """Whether a cell marks a missing number."""
    return cell.lower() in _FOLDED_GAP_MARKS


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(_GRAMMARS["."].fullmatch(cell) or _GRAMMARS[","].fullmatch(cell))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a gap."""
    return not is_number(cell) and not is_gap(cell)


def plain(cell: str, decimal: str) -> str | None:
    """Rewrite a number as Python would; None if it is no number with this decimal mark."""
    return cell.translate(_TO_PLAIN[decimal]) if _GRAMMARS[decimal].fullmatch(cell) else None


def is_ambiguous(cell: str) -> bool:
    """Whether a number's value depends on the decimal mark, as that of 1,234 does."""
    return ("," in cell or "." in cell) and all(grammar.fullmatch(cell) for grammar in _GRAMMARS.values())


def decimal_marks_shown(cells: Iterable[str]) -> dict[str, str]:
    """Map each decimal mark that some cell proves to the first such cell."""
    shown: dict[str, str] = {}
    for cell in cells:
        if "," in cell or ("." in cell and "." not in shown):
            marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)]
            if len(marks) == 1:
                shown.setdefault(marks[0], cell)
    return shown


def meaning(cell: str) -> Decimal | str:
    """What is left of a cell once a program has parsed it: equal for 01 and 1.0, TRUE and True, NA and ""."""
    if number := plain(cell, ".") or plain(cell, ","):
        with suppress(ArithmeticError):  # The exponent may be out of range.
            return Decimal(number)
    return "" if is_gap(cell) else cell.lower() if cell.lower() in ("true", "false") else cell


def by_meaning(known: Iterable[str]) -> dict[Decimal | str, str]:
    """Map each meaning to the only cell that has it."""
    spellings: dict[Decimal | str, list[str]] = {}
    for cell in known:
        spellings.setdefault(meaning(cell), []).append(cell)
    return {key: found[0] for key, found in spellings.items() if len(found) == 1}
