"""Turn text, dates and missing values into numbers, inside each training fold."""

from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from dgse.data.columns import numbered_repeats
from dgse.data.frames import as_array, as_column, as_frame, as_named_frame, is_text
from dgse.data.labels import plain_labels
from dgse.data.target_encoding import LEAST_ROWS, Targets, cross_fit, fit_target_encodings
from dgse.data.text_encoding import SCORE_FOLDS, fit_text
from dgse.data.values.column import spell
from dgse.data.values.dates import as_naive_utc
from dgse.data.values.text import is_prose
from dgse.runtime.embedding import TextEncoder
from dgse.runtime.encoding import (
    DATE_PARTS,
    BlankEncoding,
    CategoryEncoding,
    ColumnEncoding,
    DateEncoding,
    Encoding,
    Factorized,
    NumberEncoding,
    ScoredText,
    TextEncoding,
    as_numbers,
    date_part,
)
from dgse.runtime.text import Features
from dgse.support.messages import as_tuple, listed

MAX_CATEGORIES = 100
# The share of the rows whose value occurs once estimates how often a new row will bring an unseen one.
_OPEN = 0.05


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
    """Turn a table with categories, text, dates and missing values into numbers.

    A numeric column stays in its place, unscaled. A date becomes days, and its weekday, month and hour
    where they vary. In both, a missing value takes the training median, and an indicator follows if
    training had any. A categorical column is replaced, in its place, by one indicator per category.
    A missing value counts as a category, and a category that was not learnt sets no indicator.

    A column of free text becomes up to 64 scores: a ridge regression of the classes on TF-IDF of its word
    and character n-grams or, without labels, their principal components. A cell is cut at 10,000 characters.

    Nothing is learnt that only one row has: such a median is averaged with the values beside it. Columns are
    taken by their dtypes: to type text that spells numbers or dates, use `Table`.

    Parameters
    ----------
    max_categories : int, default=100
        The most indicators for one column. Given labels, a column with more categories is target encoded:
        by the share of each class among the rows with its value. It keeps indicators only for values that
        fill 1% of the rows. Without labels it keeps the most frequent.
    text : list of str, default=None
        The names of the columns of free text. By default, those that `Table` would take for it.
    text_encoder, ngrams : object
        Internal: a pretrained encoder, and whether to pass the n-grams on to a method that takes them.

    Attributes
    ----------
    categories_ : list of length n_features_in_
        A categorical column's categories as strings, with ``""`` for a missing value. None for any other.
    fill_values_ : numpy.ndarray of shape (n_features_in_,)
        What fills the missing values of each numeric column.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : numpy.ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from dgse.data import TableEncoder
    >>> pets = pd.DataFrame({"fur": ["red", "grey", "red", "grey"], "kg": [4.0, 6.0, None, 5.0]})
    >>> encoder = TableEncoder().fit(pets)
    >>> encoder.get_feature_names_out().tolist()
    ['fur=grey', 'fur=red', 'kg', 'kg:missing']
    >>> encoder.transform(pd.DataFrame({"fur": ["Red", "blue"], "kg": [None, 7.0]}))
    array([[0., 1., 5., 1.],
           [0., 0., 7., 0.]])
    """

    _encoding: Encoding

    def __init__(
        self,
        *,
        max_categories: int = MAX_CATEGORIES,
        text: Sequence[str] | None = None,
        text_encoder: TextEncoder | None = None,
        ngrams: bool = False,
    ) -> None:
        self.max_categories = max_categories
        self.text = text
        self.text_encoder = text_encoder
        self.ngrams = ngrams

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the medians and categories of `X`, a DataFrame or array, and from `y` its target encodings.

        Rows of one of the `groups` are held out together.
        """
        self._fit(self._validated(X, reset=True), y, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Features:
        """Fit, and encode the training rows.

        Unlike ``fit(X, y).transform(X)``, this takes each row's target encodings and text scores from other
        rows, and from other `groups`, so that no row's features give its own label away.
        """
        columns, scored, targets = self._fit(self._validated(X, reset=True), y, groups)
        encoded = self._encoding.transform(columns, scored)
        if targets is None:
            return encoded
        folds, positions = targets.folds(groups), self.input_positions()
        for position, (part, column) in enumerate(zip(self._encoding.columns, columns, strict=True)):
            if isinstance(part, CategoryEncoding) and part.target_encodings:
                codes, values = Factorized.of(column)
                learnt = Factorized(codes, part.respell(values))
                blocks = [cross_fit(encoding, learnt, targets, folds) for encoding in part.target_encodings]
                own = np.flatnonzero(positions == position)[len(part.categories) :]
                np.asarray(encoded)[:, own] = np.hstack(blocks)
        return encoded

    def transform(self, X: Any) -> Features:
        """Encode `X`, which has the columns seen in `fit`, as a float array without missing values."""
        encoding = self.to_runtime()
        return encoding.transform(runtime_columns(self._validated(X, reset=False), encoding))

    def to_runtime(self) -> Encoding:
        """Give what was learnt, in the form that a model file stores."""
        check_is_fitted(self, "_encoding")
        return self._encoding

    @classmethod
    def from_runtime(cls, encoding: Encoding, *, has_names: bool = True) -> Self:
        """Make the fitted encoder that `to_runtime` came from."""
        encoder = cls(ngrams=encoding.gives_ngrams)
        encoder._encoding, encoder.n_features_in_ = encoding, len(encoding.columns)
        if has_names:
            encoder.feature_names_in_ = np.array(encoding.names, dtype=object)
        return encoder

    @property
    def categories_(self) -> list[list[str] | None]:
        parts = self.to_runtime().columns
        return [part.categories if isinstance(part, CategoryEncoding) else None for part in parts]

    @property
    def fill_values_(self) -> np.ndarray:
        parts = self.to_runtime().columns
        return np.array([part.fill if isinstance(part, NumberEncoding) else 0.0 for part in parts])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Give names such as ``column=category``, ``column:missing`` and ``column:share of label``."""
        parts, fitted = self.to_runtime().columns, getattr(self, "feature_names_in_", None)
        if input_features is None:
            input_features = [f"x{i}" for i in range(self.n_features_in_)] if fitted is None else fitted
        elif fitted is not None and list(input_features) != list(fitted):
            raise ValueError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        pairs = zip(input_features, parts, strict=True)
        names = [f"{name}{suffix}" for name, part in pairs for suffix in part.suffixes]
        return np.array(numbered_repeats(names), dtype=object)

    def input_positions(self) -> np.ndarray:
        """For each output column, the position of the input column that it comes from."""
        return self.to_runtime().input_positions()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _validated(self, X: Any, *, reset: bool) -> pd.DataFrame:
        frame = as_named_frame(X)
        X = check_array(as_array(X), dtype=None, ensure_all_finite=False) if frame is None else frame
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_frame(X)

    def _fit(
        self, frame: pd.DataFrame, y: Any, groups: Any
    ) -> tuple[list[np.ndarray | Factorized], dict[int, ScoredText], Targets | None]:
        """Give the columns as the encoding takes them, the texts' scores, and any labels to cross-fit on."""
        if not isinstance(self.max_categories, Integral) or self.max_categories < 1:
            raise ValueError(f"max_categories must be a positive integer, not {self.max_categories!r}.")
        check_consistent_length(frame, groups)
        targets = cache(lambda: _targets(frame, y))  # Most tables never need their labels.
        names, declared = [str(name) for name in frame.columns], [str(name) for name in as_tuple(self.text)]
        if absent := [name for name in declared if name not in names]:
            raise ValueError(f"There is no column {listed(absent)} for text.")
        columns: list[np.ndarray | Factorized] = []
        parts: list[ColumnEncoding] = []
        scored = {}
        for position, (name, (_, series)) in enumerate(zip(names, frame.items(), strict=True)):
            columns.append(
                column := _factorize(series) if name in declared or is_text(series) else _plain(series)
            )
            if not isinstance(column, Factorized):
                is_date = column.dtype.kind == "M"
                parts.append(_fit_dates(column) if is_date else _fit_numbers(as_numbers(column, name), name))
            elif name in declared or (self.text is None and is_prose(series)):
                labels = targets()
                folded = None if labels is None else (labels.codes, labels.folds(groups, SCORE_FOLDS))
                part, scored[position] = fit_text(column, folded, self.text_encoder, is_alone=len(names) == 1)
                parts.append(part)
            else:
                parts.append(_fit_categories(column, self.max_categories, targets))
        self._encoding = Encoding(names, parts, self.ngrams)
        is_used = any(isinstance(part, CategoryEncoding) and part.target_encodings for part in parts)
        return columns, scored, targets() if is_used else None


def runtime_columns(frame: pd.DataFrame, encoding: Encoding) -> list[np.ndarray | Factorized]:
    """A frame's columns in the forms that `encoding` takes most quickly."""
    return [
        _factorize(column) if isinstance(part, CategoryEncoding | TextEncoding) else _plain(column)
        for part, (_, column) in zip(encoding.columns, frame.items(), strict=True)
    ]


def _fit_numbers(numbers: np.ndarray, name: str) -> ColumnEncoding:
    if np.isinf(numbers).any():
        raise ValueError(f"Column {name!r} holds an infinite value.")
    filled = numbers[~np.isnan(numbers)]
    if len(filled) < LEAST_ROWS:
        return BlankEncoding()
    return NumberEncoding(_middle(filled), len(filled) < len(numbers))


def _middle(values: np.ndarray) -> float:
    """The median; or, if that is one row's own value, its mean with the values on either side."""
    median = np.median(values)
    if np.count_nonzero(values == median) != 1:
        return float(median)
    below = values.max(where=values < median, initial=values.min())
    above = values.min(where=values > median, initial=values.max())
    return float(median + ((below / 3 - median / 3) + (above / 3 - median / 3)))


def _fit_dates(dates: np.ndarray) -> ColumnEncoding:
    times = dates[~np.isnat(dates)].view(np.int64)
    if len(times) < LEAST_ROWS:
        return BlankEncoding()
    every = {part: date_part(times, part) for part in DATE_PARTS}
    medians = {part: float(np.median(values)) for part, values in every.items() if np.ptp(values)}
    origin = int(_middle(times))
    return DateEncoding(origin, list(medians), list(medians.values()), len(times) < len(dates))


def _fit_categories(column: Factorized, most: int, targets: Callable[[], Targets | None]) -> CategoryEncoding:
    counts = dict(zip(column.values, np.bincount(column.codes).tolist(), strict=True))
    labels = targets() if len(counts) > most else None
    encodings = [] if labels is None else fit_target_encodings(column, labels)
    least = max(LEAST_ROWS, len(column.codes) / 100 if encodings else 0)
    # A missing value comes first: it discloses nothing, and always gets its indicator.
    frequent = sorted((value != "", -n, value) for value, n in counts.items() if n >= least or not value)
    kept = sorted(value for *_, value in frequent[:most])
    # Every column yields an output, so that a table of names alone still has features.
    categories = kept if kept or encodings else [""]
    n_single = sum(count == 1 for count in counts.values())
    return CategoryEncoding(categories, encodings, len(counts) > most or n_single > _OPEN * len(column.codes))


def _targets(frame: pd.DataFrame, y: Any) -> Targets | None:
    """The classes, unless there are no labels or they are a measurement."""
    if y is None or (labels := as_column(y)).ndim != 1:
        return None
    check_consistent_length(frame, labels)
    is_measured = labels.dtype.kind == "f" and type_of_target(labels) == "continuous"
    return None if is_measured else Targets.of(plain_labels(labels))


def _factorize(column: pd.Series) -> Factorized:
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    cells = zip(uniques.tolist(), pd.isna(uniques).tolist(), strict=True)
    spelled = ["" if is_missing else spell(value) for value, is_missing in cells]
    if len(set(spelled)) == len(spelled):
        return Factorized(codes, spelled)
    merged, values = pd.factorize(np.array(spelled, dtype=object))  # such as 1 and "1"
    return Factorized(merged[codes], values.tolist())


def _plain(column: pd.Series) -> np.ndarray:
    """A column as an array of one of NumPy's own dtypes."""
    dtype = column.dtype
    if dtype.kind == "M":
        return as_naive_utc(column)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return column.to_numpy()
    if dtype.kind == "m":
        column = column.dt.total_seconds()
    if is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return column.to_numpy(dtype=object, na_value=None)
