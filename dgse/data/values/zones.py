"""Bring times to UTC where they state an offset, and never compare those with times that state none."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

from dgse.data.values.dates import as_naive_utc, resembles_date

_MINUTE = np.timedelta64(1, "m")


def holds_dates(column: pd.Series) -> bool:
    return column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)


def typed_dates(column: pd.Series, missing: Iterable[str]) -> tuple[np.ndarray, np.ndarray] | None:
    """A typed column as `read_dates` would give it. None if it must be read as text to find the `missing`."""
    if not holds_dates(column) or any(map(resembles_date, missing)):
        return None
    utc = as_naive_utc(column)
    zone = getattr(getattr(column.dtype, "pyarrow_dtype", column.dtype), "tz", None)
    if zone is None:
        return utc, np.full(len(utc), np.nan)
    local = as_naive_utc(pd.Series(utc).dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None))
    return local, (local - utc) / _MINUTE


def stated_offsets(offsets: np.ndarray) -> list[int]:
    return np.unique(offsets[~np.isnan(offsets)].astype(int)).tolist()


def to_utc(
    times: np.ndarray,
    offsets: np.ndarray,
    known: Sequence[int] | None,
    name: str,
    place: Callable[[int], str],
) -> np.ndarray:
    """Subtract each time's offset. `known` are those of the training rows, or None if nobody noted them."""
    is_local = np.isnan(offsets)
    if is_local.all() and not known:
        return times
    if known is not None and not known:
        raise ValueError(
            f"{place(int(is_local.argmin()))}, column {name!r} has a time zone or offset, but the training "
            "times had none, so their zone is unknown. Convert the times to that zone, and leave it out."
        )
    if known and len(known) > 1 and (unplaced := is_local & ~np.isnat(times)).any():
        raise ValueError(
            f"{place(int(unplaced.argmax()))}, column {name!r} has no time zone or offset, and the column's "
            "training times have several. Give each time its offset, as in 2024-01-31 14:30+01:00."
        )
    minutes = np.where(is_local, known[0] if known else 0, offsets)
    return times - np.rint(60 * minutes).astype("timedelta64[s]")


def marked_utc(times: np.ndarray) -> pd.Series:
    """Times in UTC that say so, and thus cannot be taken for local ones later."""
    return pd.Series(times).dt.tz_localize("UTC")
