"""How a table's values were written, so that later rows can be read the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Conventions:
    """The dicts are keyed by column."""

    missing: tuple[str, ...] = ()
    decimal_comma: bool = False
    groups_thousands: bool = False  # Whether some number was written like 1,234,567.
    units: dict[str, str] = field(default_factory=dict)  # Durations are in "s" or "day".
    date_order: dict[str, str] = field(default_factory=dict)  # "dmy", "mdy" or "ymd".
    utc_offsets: dict[str, Sequence[int]] = field(default_factory=dict)  # In minutes. Empty if unstated.
    missing_codes: dict[str, Sequence[float]] = field(default_factory=dict)  # Such as -999.
    notes: tuple[str, ...] = ()  # What was inferred, for the user to check.
    doubts: tuple[str, ...] = ()  # What could have been meant otherwise.

    def adding(self, other: "Conventions", notes: Iterable[str] = ()) -> "Conventions":
        """Add what a second typing of the same table found."""
        return Conventions(
            missing=_joined(self.missing, other.missing),
            decimal_comma=self.decimal_comma or other.decimal_comma,
            groups_thousands=self.groups_thousands or other.groups_thousands,
            units=self.units | other.units,
            date_order=self.date_order | other.date_order,
            utc_offsets=other.utc_offsets | self.utc_offsets,  # The first typing turned them to UTC.
            missing_codes=self.missing_codes | other.missing_codes,
            notes=_joined(self.notes, notes, other.notes),
            doubts=_joined(self.doubts, other.doubts),
        )


def _joined(*parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for part in parts for text in part))
