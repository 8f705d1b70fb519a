"""The features of a column of dates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from dgse.data.values.dates import TIME, as_naive_utc

_PARTS = {"weekday": "day_of_week", "month": "month", "hour": "hour"}  # our names, and pandas' own
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class DateFeatures:
    """Days from the training median, then the parts of a date that vary in training."""

    origin: np.datetime64  # Near the dates, so that learners in single precision still tell seconds apart.
    parts: tuple[str, ...]
    fill_values: tuple[float, ...]

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        dates = pd.Series(np.sort(as_naive_utc(column.dropna())))
        if dates.empty:
            return cls(np.datetime64(0, "us"), (), ())
        every = {part: getattr(dates.dt, attribute) for part, attribute in _PARTS.items()}
        varying = {part: values for part, values in every.items() if values.nunique() > 1}
        medians = tuple(float(values.median()) for values in varying.values())
        return cls(dates.to_numpy(dtype=TIME)[len(dates) // 2], tuple(varying), medians)

    def transform(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind != "M" and column.notna().any():
            raise ValueError(
                f"Column {column.name!r} held dates in training, but now has dtype {column.dtype}."
            )
        dates = as_naive_utc(column)
        parts = [getattr(pd.DatetimeIndex(dates), _PARTS[part]).to_numpy(float) for part in self.parts]
        features = np.column_stack([(dates - self.origin) / _DAY, *parts])
        return np.where(np.isnan(features), [0.0, *self.fill_values], features)
