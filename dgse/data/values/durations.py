"""Durations and times of day, as seconds."""

import re

import pandas as pd

_CLOCK = re.compile(
    r"(-?)(\d{1,4}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE
)
_HOUR = re.compile(r"(\d\d?)\s*([ap])\.?m\.?", re.IGNORECASE)
_DAYS_AND_CLOCK = re.compile(r"(-?\d+) days?,? \+?(\d\d?:\d\d:\d\d(?:\.\d+)?)")
_PART = r"(\d+(?:\.\d+)?)\s*([a-zµ]+)[\s,]*"
_ISO = re.compile(r"P(?=.*\d)(\d+W)?(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?")
_SECONDS_IN = {
    name: seconds
    for names, seconds in {
        "yr year": 365.25 * 86_400,
        "mo month": 365.25 * 86_400 / 12,
        "w wk week": 604_800.0,
        "d day": 86_400.0,
        "h hr hour": 3600.0,
        "min minute": 60.0,
        "s sec second": 1.0,
        "ms millisecond": 1e-3,
        "us µs microsecond": 1e-6,
    }.items()
    for name in names.split()
}


def seconds_in(unit: str) -> float | None:
    """The length of a unit, if it is one of time."""
    return _SECONDS_IN.get(unit) or _SECONDS_IN.get(unit.removesuffix("s"))


def clock_seconds(cell: str) -> float | None:
    """Read 14:30, 2:30:15 PM, 2pm or 4:05.2, which is minutes and seconds."""
    if hour := _HOUR.fullmatch(cell):
        cell = f"{hour[1]}:00{hour[2]}m"
    if not (found := _CLOCK.fullmatch(cell)):
        return None
    sign, hours, minutes, seconds, fraction, half = found.groups()
    if fraction and not seconds:
        hours, minutes, seconds = "0", hours, minutes
    if half and int(hours) > 12:
        return None
    whole_hours = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    total = 3600 * whole_hours + 60 * int(minutes) + float(f"{seconds or 0}.{fraction or 0}")
    return -total if sign else total


def duration_seconds(cell: str) -> float | None:
    """Read a time on the clock, "2 days 04:00:00", "1h 30m" or ISO 8601's PT90M."""
    if (seconds := clock_seconds(cell)) is not None:
        return seconds
    if found := _DAYS_AND_CLOCK.fullmatch(cell):
        return 86_400 * int(found[1]) + (clock_seconds(found[2]) or 0)
    if _ISO.fullmatch(cell):
        return pd.to_timedelta(cell, errors="coerce").total_seconds()
    cell = re.sub("[A-Za-z]{3,}", lambda word: word[0].lower(), cell)
    if len(cell) > 60 or not re.fullmatch(f"-?(?:{_PART})+", cell):
        return None
    total = 0.0
    for number, unit in re.findall(_PART, cell):
        if (length := seconds_in("min" if unit == "m" else unit)) is None:
            return None
        total += float(number) * length
    return -total if cell[0] == "-" else total


def doubtful_clock(cells: list[str]) -> str | None:
    """Find a 45:10 beside a 1:02:03, which would be minutes if 14:30 were not hours."""
    short = next((cell for cell in cells if re.fullmatch(r"(2[4-9]|[3-5]\d):\d\d", cell)), None)
    return short if short and any(cell.count(":") == 2 for cell in cells) else None
