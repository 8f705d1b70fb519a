"""Phrases that messages share."""

from collections.abc import Iterable
from typing import Any


def option(name: str, value: object) -> str:
    """Spell a `read_table` option for both the command line and Python."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{flag} ({name}={value})"
    typed = value if str(value).replace("-", "").replace("_", "").isalnum() else repr(value)
    return f"--{flag} {typed} ({name}={value!r})"


def as_tuple(values: Any) -> tuple[Any, ...]:
    """Accept one value, or None, for an option that allows several."""
    if values is None:
        return ()
    return tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Quote the first few values and count the rest."""
    shown = [repr(str(value)[:60]) for value in values]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit} more" if len(shown) > limit else "")
