"""Turn text, dates and gaps into numbers, inside each training fold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from numbers import Integral
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_object_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from dgse.data.columns import numbered_repeats
from dgse.data.date_features import DateFeatures
from dgse.data.frames import as_array, as_column, as_frame, as_named_frame
from dgse.data.labels import plain_labels
from dgse.data.shares import ClassShares, Targets, has_words
from dgse.data.values.column import spell

MAX_CATEGORIES = 100
_NUMERIC_CONTENTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_text(column: pd.Series) -> bool:
    """Whether a column holds categories, as opposed to numbers, dates or durations."""
    if is_object_dtype(column.dtype):
        return infer_dtype(column.dropna()) not in _NUMERIC_CONTENTS
    return not is_numeric_dtype(column.dtype) and column.dtype.kind not in "mM"


def has_text(X: Any) -> bool:
    """Whether a DataFrame, array or sparse matrix has a column of categories, dates or durations."""
    if sparse.issparse(X):
        return False
    frame = as_frame(X)
    others = [i for i, dtype in enumerate(frame.dtypes) if not is_numeric_dtype(dtype)]
    return any(column.dtype.kind in "mM" or is_text(column) for _, column in frame.iloc[:, others].items())


def has_missing(X: Any) -> bool:
    """Whether a DataFrame, array or sparse matrix has a missing value."""
    if sparse.issparse(X):
        return bool(np.isnan(X.tocsr().data).any())
    return bool(as_frame(X).isna().to_numpy().any())


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table with text, dates and missing values into numbers.

    A numeric column stays in its place, unscaled; its gaps take the training median (0 if it had no
    value). A date becomes days, and its weekday, month and hour where they vary. A text or categorical
    column is replaced, in its place, by one indicator per category. A gap counts as a category, and a
    category that training did not keep sets no indicator. Columns are taken by their dtypes: to type text
    that spells numbers or dates, use `Table`.

    Parameters
    ----------
    max_categories : int, default=100
        The most indicators for one column. Given labels, a column with more categories is encoded by the
        share of each class among the rows with its value, and with its words, and keeps indicators only
        for values that fill 1% of the rows. Without labels it keeps the most frequent that occur twice.

    Attributes
    ----------
    categories_ : list of length n_features_in_
        For a text column, its categories as strings, with ``""`` for a gap. None for any other.
    fill_values_ : numpy.ndarray of shape (n_features_in_,)
        What fills the gaps of each numeric column.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from dgse.data import TableEncoder
    >>> encoder = TableEncoder().fit(pd.DataFrame({"fur": ["red", "grey"], "kg": [4.0, 6.0]}))
    >>> encoder.get_feature_names_out().tolist()
    ['fur=grey', 'fur=red', 'kg']
    >>> encoder.transform(pd.DataFrame({"fur": ["red", "blue"], "kg": [None, 7.0]}))
    array([[0., 1., 5.],
           [0., 0., 7.]])
    """

    # What an encoder that was saved by the first release lacks.
    _dates: Mapping[int, DateFeatures] = MappingProxyType({})
    _shares: Mapping[int, list[ClassShares]] = MappingProxyType({})

    def __init__(self, *, max_categories: int = MAX_CATEGORIES) -> None:
        self.max_categories = max_categories

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the medians and categories of `X`, a DataFrame or array, and from `y` its class shares.

        `groups` matters only to `fit_transform`.
        """
        self._fit(self._validated(X, reset=True), y)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Fit, and encode the training rows.

        Unlike ``fit(X, y).transform(X)``, this takes each row's class shares from other rows, and from other
        `groups`, so that no row's features give its own label away.
        """
        frame = self._validated(X, reset=True)
        check_consistent_length(frame, groups)
        return self._encode(frame, self._fit(frame, y), groups)

    def transform(self, X: Any) -> np.ndarray:
        """Encode `X`, which has the columns seen in `fit`, as a float array without gaps."""
        check_is_fitted(self)
        return self._encode(self._validated(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Give names: ``column``, ``column=category``, ``column:weekday``, ``column:share of label``."""
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{i}" for i in range(self.n_features_in_)] if fitted is None else fitted
        elif fitted is not None and list(input_features) != list(fitted):
            raise ValueError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        names = [f"{name}{suffix}" for i, name in enumerate(input_features) for suffix in self._suffixes(i)]
        return np.array(numbered_repeats(names), dtype=object)

    def input_positions(self) -> np.ndarray:
        """For each output column, the position of the input column that it comes from."""
        check_is_fitted(self)
        widths = [len(self._suffixes(position)) for position in range(self.n_features_in_)]
        return np.repeat(np.arange(self.n_features_in_), widths)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _validated(self, X: Any, *, reset: bool) -> pd.DataFrame:
        frame = as_named_frame(X)
        X = check_array(as_array(X), dtype=None, ensure_all_finite=False) if frame is None else frame
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_frame(X)

    def _fit(self, frame: pd.DataFrame, y: Any) -> Targets | None:
        if not isinstance(self.max_categories, Integral) or self.max_categories < 1:
            raise ValueError(f"max_categories must be a positive integer, not {self.max_categories!r}.")
        self.categories_: list[list[str] | None] = [None] * frame.shape[1]
        self.fill_values_: np.ndarray = np.zeros(frame.shape[1])
        dates, shares, targets = {}, {}, None
        for position, (_, column) in enumerate(frame.items()):
            if column.dtype.kind == "M":
                dates[position] = DateFeatures.fit(column)
            elif is_text(column):
                codes, values = _factorize(column)
                if len(values) > self.max_categories and (targets := targets or _targets(frame, y)):
                    ways = [False, True] if has_words(values) else [False]
                    shares[position] = [ClassShares.fit(codes, values, targets, by_words=way) for way in ways]
                self.categories_[position] = self._frequent(codes, values, has_shares=position in shares)
            elif not np.isnan(numbers := _numbers(column)).all():
                self.fill_values_[position] = np.nanmedian(numbers)
        self._dates, self._shares = dates, shares
        return targets

    def _frequent(self, codes: np.ndarray, values: list[str], *, has_shares: bool) -> list[str]:
        counts: Counter[str] = Counter()
        for value, count in zip(values, np.bincount(codes).tolist(), strict=True):
            counts[value] += count
        if len(counts) <= self.max_categories:
            return sorted(counts)
        least = max(2, len(codes) / 100 if has_shares else 0)
        frequent = sorted((-count, value) for value, count in counts.items() if count >= least)
        kept = sorted(value for _, value in frequent[: self.max_categories])
        # Every column yields an output, so that a table of names alone still has features.
        return kept if kept or has_shares else [""]

    def _suffixes(self, position: int) -> list[str]:
        if position in self._dates:
            return ["", *(f":{part}" for part in self._dates[position].parts)]
        if (kept := self.categories_[position]) is None:
            return [""]
        return [f"={category}" for category in kept] + [
            f":{'words ' * shares.by_words}share of {label}"
            for shares in self._shares.get(position, ())
            for label in shares.class_names
        ]

    def _encode(self, frame: pd.DataFrame, targets: Targets | None = None, groups: Any = None) -> np.ndarray:
        encoded = np.zeros((len(frame), len(self.input_positions())))
        start = 0
        for position, (_, column) in enumerate(frame.items()):
            for block in self._blocks(position, column, targets, groups):
                encoded[:, start : start + block.shape[1]] = block
                start += block.shape[1]
        return encoded

    def _blocks(
        self, position: int, column: pd.Series, targets: Targets | None, groups: Any
    ) -> Iterator[np.ndarray]:
        if position in self._dates:
            yield self._dates[position].transform(column)
        elif (kept := self.categories_[position]) is None:
            numbers = _numbers(column)
            yield np.where(np.isnan(numbers), self.fill_values_[position], numbers)[:, None]
        else:
            codes, values = _factorize(column)
            yield pd.Index(kept, dtype=object).get_indexer(values)[codes][:, None] == np.arange(len(kept))
            for shares in self._shares.get(position, ()):
                yield (
                    shares.cross_fit(codes, values, targets, groups)
                    if targets
                    else shares.transform(codes, values)
                )


def learnt_values(encoder: TableEncoder, position: int) -> tuple[list[str], bool]:
    """The values of a text column that an encoder has learnt, and whether it also goes by their words."""
    if shares := encoder._shares.get(position):
        return shares[0].tokens, shares[-1].by_words
    return encoder.categories_[position] or [], False


def _targets(frame: pd.DataFrame, y: Any) -> Targets | None:
    """The classes, unless there are no labels or they are a measurement."""
    if y is None or (labels := as_column(y)).ndim != 1:
        return None
    check_consistent_length(frame, labels)
    is_measured = labels.dtype.kind == "f" and type_of_target(labels) == "continuous"
    return None if is_measured else Targets.of(plain_labels(labels))


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    gaps = pd.isna(uniques)
    return codes, ["" if gap else spell(value) for value, gap in zip(uniques, gaps, strict=True)]


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        raise ValueError(f"Column {column.name!r} held numbers in training, but now holds dates.")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    try:
        values = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} held numbers in training, but not now: {error}.") from None
    if np.isinf(values).any():
        raise ValueError(f"Column {column.name!r} holds an infinite value.")
    return values
