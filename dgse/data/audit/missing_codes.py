"""Numbers such as -999 that stand for a missing value."""

from collections import defaultdict

import numpy as np
import pandas as pd

from dgse.data.audit.features import Feature, Features
from dgse.data.audit.state import Audit
from dgse.data.values.column import spell
from dgse.support.messages import counted, listed, option

_NINES = [float("9" * digits + tail) for digits in range(2, 11) for tail in ("", ".9", ".99", ".999")]
_LIMITS = [32767.0, 32768.0, 65535.0, 2.0**31 - 1, 2.0**31, 2.0**32 - 1, 1e20, 1e30, 1e36]
_LARGE = [sign * size for size in (*_NINES, 888.0, 8888.0, 998.0, 9998.0, *_LIMITS) for sign in (1, -1)]
_LARGE += [float(np.float32(code)) for code in _LARGE]
_SMALL = [-1.0, -9.0]
_CODES = frozenset(_LARGE + _SMALL)
_MANY = 5
_FAR = 3  # times the spread of the other values


def blank_missing_codes(audit: Audit) -> None:
    found: defaultdict[float, dict[str, int]] = defaultdict(dict)
    blanked = {}
    for column in audit.judged():
        for code, count in (codes := _codes_in(column)).items():
            found[code][column.name] = count
        if codes and not audit.is_sparse:
            audit.missing_codes[column.name] = tuple(codes)
            values = np.where(np.isin(column.at(), list(codes)), np.nan, column.at())
            blanked[column] = Feature(pd.Series(values, name=column.series.name))
    if blanked:
        audit.features = Features.of((blanked.get(one, one) for one in audit.features), len(audit.targets))
    for code, counts in found.items():
        n_cells, first = sum(counts.values()), next(iter(counts))
        holds = f"Column {first!r} holds" if len(counts) == 1 else f"Columns {listed(counts, 5)} hold"
        audit.note(
            "missing code",
            tuple(counts),
            f"{holds} {spell(code)} in {counted(n_cells, 'cell')}, set apart from the other values",
            None if audit.is_sparse else "blanked",
            f"it counts as missing there. To use it as a number, give {option('keep', first)}.",
        )


def _codes_in(column: Feature) -> dict[float, int]:
    """The codes in a column that stand apart from its other values, and how often each occurs."""
    if column.kind != "number":
        return {}
    values = column.at()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low in _SMALL and high not in _CODES and ((low < values) & (values < 0) & (values != -1)).any():
        return {}  # It is the end of a scale, as in every column of many a table.
    if not {low, high} & _CODES:
        return _unusual_code(values, low, high)
    counts = pd.Series(values).value_counts(sort=False)
    is_large, found = counts.index.isin(_LARGE), {}
    for code, count in counts[is_large | counts.index.isin(_SMALL)].items():
        others = counts[~is_large & (counts.index != code)]
        if len(others) and _stands_apart(code, count, others):
            found[float(code)] = int(count)
    return found


def _unusual_code(values: np.ndarray, low: float, high: float) -> dict[float, int]:
    """Any negative number that recurs far below a measurement, such as -777 or a well log's -999.25."""
    if not low <= -100 or (count := np.count_nonzero(values == low)) < _MANY:
        return {}
    others = np.unique(values[values > low])
    is_far = len(others) >= 2 * _MANY and others[0] - low > _FAR * (high - others[0])
    return {float(low): int(count)} if is_far else {}


def _stands_apart(code: float, count: int, others: pd.Series) -> bool:
    low, high = others.index.min(), others.index.max()
    gap, spread = max(low - code, code - high), high - low
    is_only_negative = code < 0 <= low
    if code == -1:  # It is also the end of many a scale, such as -1, 0, 1.
        is_heaped = gap > 1 or count > 2 * others[low]
        return is_only_negative and count >= _MANY and len(others) >= 2 * _MANY and is_heaped
    if code == -9:
        return is_only_negative and count > 1 and len(others) > 1
    if is_only_negative:
        return True
    if (
        code > 0
        and len(others) > 1
        and np.mean([spell(value).endswith("9") for value in others.index]) > 0.75
    ):
        return False  # Prices end in nines.
    if gap <= _MANY * spread / len(others):  # a few of the column's own steps
        return False
    if abs(code) < 100:  # A count can reach 99, once, by chance.
        return count > 1 and gap > spread > 0
    return gap > (spread / 4 if count >= _MANY else spread)
