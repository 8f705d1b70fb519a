"""Datasets from OpenML, fetched and cached by scikit-learn."""

import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPException
from json import JSONDecodeError
from ssl import SSLCertVerificationError, SSLError
from urllib.error import HTTPError, URLError

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from dgse.data.table import Table
from dgse.support.memory import require_memory

_TIMEOUT_SECONDS = 10
_MFEAT_VIEWS = ("fac", "fou", "kar", "mor", "pix", "zer")
_VOWEL_TRAINING_ROWS = 528


def fetch_table(data_id: int, name: str) -> Table:
    """An OpenML dataset as it is, with its default target as the class."""
    with _failing_promptly():
        try:
            dataset = fetch_openml(data_id=data_id, as_frame=True)
            frame, targets = dataset.frame, dataset.target_names
        except ValueError as error:
            if "Sparse ARFF" not in str(error):
                raise
            frame, targets = _fetch_sparse(data_id)
    if len(targets) != 1:
        raise ValueError(
            f"OpenML dataset {data_id} declares {len(targets)} target columns, and dgse needs exactly one. "
            "Download its ARFF file, give the file's path and name the target."
        )
    y = frame.pop(targets[0])
    if y.isna().any():
        raise ValueError(f"OpenML dataset {data_id} has no class label in {y.isna().sum()} of its rows.")
    if pd.api.types.is_float_dtype(y):
        if (y % 1 != 0).any():
            raise ValueError(f"The target of OpenML dataset {data_id} is a measurement, not a class label.")
        y = y.astype(np.int64)
    order = y.cat.categories if isinstance(y.dtype, pd.CategoricalDtype) else ()
    return Table(name, frame, y.astype(str).to_numpy(dtype=object), target=targets[0], class_order=order)


def _fetch_sparse(data_id: int) -> tuple[pd.DataFrame, list[str]]:
    # Sparse rows omit their first class, and scikit-learn leaves those targets uninitialised.
    # Fetched as one more feature, the column is read correctly.
    dataset = fetch_openml(data_id=data_id, target_column=None, as_frame=False)
    n_rows, n_columns = dataset.data.shape
    require_memory(16 * n_rows * n_columns, f"OpenML dataset {data_id}, made dense,", "Use a smaller one.")
    frame = pd.DataFrame(dataset.data.toarray(), columns=dataset.feature_names)
    for column, values in dataset.categories.items():
        frame[column] = pd.Categorical.from_codes(frame[column].fillna(-1).astype(int), values)
    declared = dataset.details.get("default_target_attribute", "").split(",")
    return frame, [column for column in declared if column in frame]


def fetch_paper_table(data_ids: tuple[int, ...], name: str) -> Table:
    """One of the papers' datasets, in the shape the paper uses."""
    parts = [fetch_table(data_id, name) for data_id in data_ids]
    X, y, groups = parts[0].X, parts[0].y, None
    if name == "mfeat":
        X = _join_views(parts)
    elif name == "abalone":
        sex = X.columns[0]
        X = X.assign(**{sex: X[sex].astype(str).replace({"M": "1", "F": "2", "I": "3"})})
    elif name == "derm":
        complete = X.notna().all(axis=1).to_numpy()
        X, y = X[complete], y[complete]
    elif name in ("vowel", "vowel-990"):
        rows = slice(_VOWEL_TRAINING_ROWS if name == "vowel" else None)
        speakers = [column for column in X if "speaker" in column.lower()]
        groups = X[speakers[0]].to_numpy(object)[rows] if speakers else None
        X, y = X.select_dtypes("number")[rows], y[rows]  # the speaker and their sex are not features
    # The papers take nominal codes as numbers.
    return Table(name, X.astype(np.float64).reset_index(drop=True), y, groups, target=parts[0].target)


def _join_views(views: list[Table]) -> pd.DataFrame:
    classes = [pd.factorize(view.y)[0] for view in views]  # the views may spell their labels differently
    if not all(np.array_equal(classes[0], other) for other in classes):
        raise ValueError(
            "OpenML's six mfeat tables disagree on the rows' labels, so they cannot be joined. "
            "Supply mfeat.csv in a data folder instead."
        )
    renamed = [
        view.X.set_axis([f"{prefix}_{number + 1}" for number in range(view.X.shape[1])], axis=1)
        for prefix, view in zip(_MFEAT_VIEWS, views, strict=True)
    ]
    return pd.concat(renamed, axis=1)


@contextmanager
def _failing_promptly() -> Iterator[None]:
    """fetch_openml takes no timeout, so a firewall that drops packets would stall it for minutes."""
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(previous or _TIMEOUT_SECONDS)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A network error occurred|Invalid cache")  # one per attempt
            yield
    except Exception as error:
        if _broke_off(error):
            raise ConnectionError(f"the download broke off: {error!r}") from error
        if _may_pass(error):
            raise ConnectionError(str(error)) from error
        raise
    finally:
        socket.setdefaulttimeout(previous)


def _broke_off(error: Exception) -> bool:
    """A short answer may come to light only when it is unpacked, parsed or compared with its checksum."""
    return isinstance(error, HTTPException | EOFError | JSONDecodeError) or "md5 checksum" in str(error)


def _may_pass(error: Exception) -> bool:
    """Whether the same request may work later. Batch systems retry only those."""
    if isinstance(error, HTTPError):
        return error.code >= 500 or error.code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    if isinstance(error, URLError):
        return not isinstance(error.reason, SSLCertVerificationError)
    return isinstance(error, ConnectionError | TimeoutError | SSLError)
