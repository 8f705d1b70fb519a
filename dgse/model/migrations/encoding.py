"""The encoder of old files."""

from typing import Any

import numpy as np

from dgse.data.encoding import TableEncoder
from dgse.model.migrations.old import Migration, Old, with_state
from dgse.runtime.encoding import (
    CategoryEncoding,
    ColumnEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
    TargetEncoding,
)


def _table_encoder(old: Any) -> TableEncoder:
    if not hasattr(old, "categories_"):
        return with_state(TableEncoder, old)
    positions = range(old.n_features_in_)
    names = [str(name) for name in getattr(old, "feature_names_in_", (f"x{i}" for i in positions))]
    encoding = Encoding(names, [_column(old, position) for position in positions])
    encoder = TableEncoder.from_runtime(encoding, has_names=hasattr(old, "feature_names_in_"))
    return encoder.set_params(max_categories=old.max_categories)


def _column(old: Any, position: int) -> ColumnEncoding:
    """No column had an indicator of missing values. Format 1 had neither dates nor target encodings."""
    if dates := getattr(old, "_dates", {}).get(position):
        origin = int(dates.origin.astype("M8[us]").astype(np.int64))
        return DateEncoding(origin, list(dates.parts), list(dates.fill_values), marks_missing=False)
    if (categories := old.categories_[position]) is None:
        return NumberEncoding(float(old.fill_values_[position]), marks_missing=False)
    encodings = [
        TargetEncoding(shares.by_words, shares.class_names, shares.tokens, shares.excess)
        for shares in getattr(old, "_shares", {}).get(position, ())
    ]
    return CategoryEncoding(categories, encodings, is_open=bool(encodings))


MIGRATIONS: dict[str, Migration] = {"TableEncoder": _table_encoder, "DateFeatures": Old, "ClassShares": Old}
