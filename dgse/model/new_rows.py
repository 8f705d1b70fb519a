"""Hold new rows against what a model's encoder learnt."""

import warnings

import numpy as np
import pandas as pd

from dgse.data.encoding import TableEncoder, learnt_values
from dgse.data.schema import Schema
from dgse.data.values.column import spell
from dgse.data.values.numerals import by_meaning, meaning
from dgse.support.messages import listed


def as_learnt(features: pd.DataFrame, encoder: TableEncoder, schema: Schema) -> pd.DataFrame:
    """Give categories their training spelling, which pandas loses when it reads 01 as 1 or None as a gap.

    Prediction copes with blank columns and new categories, but either may be a mistake, and gets a warning.
    """
    respelled, unused = {}, set(schema.unused)
    for position, name in enumerate(schema.features):
        if name in unused:
            continue
        if encoder.categories_[position] is not None:
            codes, uniques = pd.factorize(features[name], use_na_sentinel=False)
            values = ["" if pd.isna(value) else spell(value) for value in uniques]
            known, has_words = learnt_values(encoder, position)
            only = by_meaning(known)
            if (learnt := [v if v in known else only.get(meaning(v), v) for v in values]) != values:
                respelled[name], values = np.array(learnt, dtype=object)[codes], learnt
            new = sorted(set(values) - {"", *known})
            # Among thousands of values some are always new.
            is_expected = len(known) > encoder.max_categories and (has_words or len(new) < len(values))
            if new and not is_expected:
                _warn(f"Column {name!r} holds categories that the model did not learn: {listed(new, 5)}.")
        elif schema.units.get(name) == "%" and features[name].abs().median() > max(
            1, 20 * abs(encoder.fill_values_[position])
        ):
            _warn(f"Column {name!r} held percentages, and is now far larger. Write 12% or 0.12, not 12.")
    blank = [
        name
        for name in features.columns[features.isna().all()]
        if name not in unused and name not in respelled
    ]
    if blank and len(features) > 1:
        _warn(f"No row has a value for {listed(blank)}; predicting without.")
    if respelled:
        features = features.copy(deep=False)
        for name, column in respelled.items():
            features[name] = column
    return features


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
