"""How a table's values were written, so that later rows can be read the same way."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Conventions:
    missing: tuple[str, ...] = ()
    decimal_comma: bool = False
    units: dict[str, str] = field(default_factory=dict)  # By column. Durations are in "s" or "day".
    date_order: dict[str, str] = field(default_factory=dict)  # By column: "dmy", "mdy" or "ymd".
    notes: tuple[str, ...] = ()  # What was inferred, for the user to check.

    def adding(self, other: "Conventions", notes: Iterable[str] = ()) -> "Conventions":
        """Add what a second typing of the same table found."""
        return Conventions(
            tuple(dict.fromkeys(self.missing + other.missing)),
            self.decimal_comma or other.decimal_comma,
            self.units | other.units,
            self.date_order | other.date_order,
            tuple(dict.fromkeys((*self.notes, *notes, *other.notes))),
        )
