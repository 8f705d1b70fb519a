"""Keep text in a CSV file from being evaluated by a spreadsheet."""

import re

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|[+-]+")


def inert(value: object) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = str(value)
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text


def harmless(value: object) -> str:
    """For text that a program is likelier to read: ``+ve`` stays as it is, since it can call nothing."""
    text = str(value)
    return inert(text) if re.search(r"^\s*=|[(|!]", text) else text
