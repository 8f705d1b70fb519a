"""Imputation and one-hot encoding, to be fitted inside each training fold."""

from collections import Counter
from datetime import datetime
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype, is_object_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

MAX_CATEGORIES = 100
_NUMERIC_CONTENTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_text(column: pd.Series) -> bool:
    """Whether a column holds categories, as opposed to numbers."""
    if is_object_dtype(column.dtype):
        return infer_dtype(column.dropna()) not in _NUMERIC_CONTENTS
    return not is_numeric_dtype(column.dtype)


def has_text(X: Any) -> bool:
    """Whether a DataFrame, array or sparse matrix has a column of categories."""
    return not sparse.issparse(X) and any(is_text(column) for _, column in _as_frame(X).items())


def has_missing(X: Any) -> bool:
    """Whether a DataFrame, array or sparse matrix has a missing value."""
    if sparse.issparse(X):
        return bool(np.isnan(X.tocsr().data).any())
    return bool(_as_frame(X).isna().to_numpy().any())


def spell(value: Any) -> str:
    """Write a cell as text. A whole number loses the ``.0`` that a gap in its column gave it."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table with text and missing values into numbers.

    A numeric column stays in its place, unscaled; its gaps take the training median (0 if it had no
    value). A text or categorical column is replaced, in its place, by one indicator per category.
    A gap counts as a category, and a category that training did not keep sets no indicator.

    Parameters
    ----------
    max_categories : int, default=100
        The most indicators for one column. A column with more categories keeps the most frequent
        ones, and none that occurs only once.

    Attributes
    ----------
    categories_ : list of length n_features_in_
        For a text column, its categories as strings, with ``""`` for a gap. None for a numeric one.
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

    def __init__(self, *, max_categories: int = MAX_CATEGORIES) -> None:
        self.max_categories = max_categories

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the medians and categories of `X`, a DataFrame or array; `y` is ignored."""
        if not isinstance(self.max_categories, Integral) or self.max_categories < 1:
            raise ValueError(f"max_categories must be a positive integer, not {self.max_categories!r}.")
        frame = self._validated(X, reset=True)
        self.categories_: list[list[str] | None] = []
        self.fill_values_: np.ndarray = np.zeros(frame.shape[1])
        for position, (_, column) in enumerate(frame.items()):
            if is_text(column):
                self.categories_.append(self._frequent_categories(column))
                continue
            self.categories_.append(None)
            values = _numbers(column)
            if not np.isnan(values).all():
                self.fill_values_[position] = np.nanmedian(values)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Encode `X`, which has the columns seen in `fit`, as a float array without gaps."""
        check_is_fitted(self)
        frame = self._validated(X, reset=False)
        widths = [1 if kept is None else len(kept) for kept in self.categories_]
        encoded = np.zeros((len(frame), sum(widths)))
        start = 0
        for position, (_, column) in enumerate(frame.items()):
            kept = self.categories_[position]
            if kept is None:
                values = _numbers(column)
                encoded[:, start] = np.where(np.isnan(values), self.fill_values_[position], values)
            else:
                codes, spellings = _factorize(column)
                offsets = pd.Index(kept).get_indexer(spellings)[codes]
                rows = np.flatnonzero(offsets >= 0)
                encoded[rows, start + offsets[rows]] = 1.0
            start += widths[position]
        return encoded

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output columns: ``column`` for numbers, ``column=category`` for indicators."""
        check_is_fitted(self)
        fitted = getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{i}" for i in range(self.n_features_in_)] if fitted is None else fitted
        elif fitted is not None and list(input_features) != list(fitted):
            raise ValueError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        names: list[str] = []
        for name, kept in zip(input_features, self.categories_, strict=True):
            names += [name] if kept is None else [f"{name}={category}" for category in kept]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _validated(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if sparse.issparse(X):
            X = X.toarray()
        elif not isinstance(X, pd.DataFrame):
            X = check_array(as_array(X), dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return _as_frame(X)

    def _frequent_categories(self, column: pd.Series) -> list[str]:
        codes, spellings = _factorize(column)
        counts: Counter[str] = Counter()
        for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
            counts[spelling] += count
        if len(counts) <= self.max_categories:
            return sorted(counts)
        repeated = sorted((-count, spelling) for spelling, count in counts.items() if count > 1)
        # Every column yields an output, so that a table of names alone still has features.
        return sorted(spelling for _, spelling in repeated[: self.max_categories]) or [""]


def as_array(X: Any) -> np.ndarray:
    """Make an array of anything array-like, keeping the type of each value."""
    array = np.asarray(X)
    # NumPy turns the numbers of a mixed list into strings.
    return np.array(X, dtype=object) if isinstance(X, list | tuple) and array.dtype.kind == "U" else array


def _as_frame(X: Any) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_array(X), copy=False)


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    gaps = pd.isna(uniques)
    return codes, ["" if gap else spell(value) for value, gap in zip(uniques, gaps, strict=True)]


def _numbers(column: pd.Series) -> np.ndarray:
    try:
        values = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} held numbers in training, but not now: {error}.") from None
    if np.isinf(values).any():
        raise ValueError(f"Column {column.name!r} holds an infinite value.")
    return values
