"""Write and read a results folder."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import H5NetCDFStore

from dgse.support.files import replacing
from dgse.sweep.errors import StoreError
from dgse.sweep.grid import FORMAT_VERSION, build_grid
from dgse.sweep.store import STORE_NAME, check_format, disk_error, open_for_reading

RESULTS_NAME = "results.nc"


def load_results(out: str | os.PathLike[str]) -> xr.Dataset:
    """Open the results of a sweep that is finished, stopped or still running.

    Parameters
    ----------
    out : str or path
        The sweep's folder, or a ``results.nc`` file by itself.

    Returns
    -------
    xarray.Dataset
        The grid of the latest sweep run into that folder. Cells not yet computed are NaN, with
        ``status`` "pending".

    Raises
    ------
    StoreError
        If there are no results there, or they are damaged or from a newer dgse.

    Examples
    --------
    >>> import tempfile
    >>> from dgse.sweep import sweep_ensembles
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = sweep_ensembles(["iris"], ["single"], cv=3, out=out, progress=False)
    ...     load_results(out).accuracy.shape
    (1, 1, 3)
    """
    path = Path(out)
    if (path / STORE_NAME).exists():
        with open_for_reading(path) as store:
            return build_grid(store)
    if (path / RESULTS_NAME).exists():
        return read_netcdf(path / RESULTS_NAME)
    if path.is_file():
        return read_netcdf(path)
    raise StoreError(f"There are no sweep results in {path}: found neither {STORE_NAME} nor {RESULTS_NAME}.")


def load_predictions(
    out: str | os.PathLike[str], dataset: str, method: str, *, k: int | None = None
) -> pd.DataFrame:
    """Read one method's out-of-fold predictions from a sweep's store.

    Parameters
    ----------
    out : str or path
        The sweep's folder.
    dataset, method : str
        Their names in the grid.
    k : int, optional
        The number of features; needed for a feature sweep.

    Returns
    -------
    pandas.DataFrame
        A line per test row of each finished fold: ``fold``, ``row`` (its position in the dataset) and
        ``predicted`` (the label, as text).

    Examples
    --------
    >>> import tempfile
    >>> from dgse.sweep import sweep_ensembles
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = sweep_ensembles(["iris"], ["single"], cv=3, out=out, progress=False)
    ...     load_predictions(out, "iris", "single").shape
    (150, 3)
    """
    with open_for_reading(Path(out)) as store:
        manifest = store.manifest() or {}
        specification = manifest["specification"]
        choices = [specification["datasets"], list(specification["methods"]), specification.get("k", [None])]
        for role, value, known in zip(("dataset", "method", "k"), (dataset, method, k), choices, strict=True):
            if value not in known:
                raise ValueError(f"The sweep has no {role} {value!r}. Choose from {known}.")
        wanted = [choices[0].index(dataset), choices[1].index(method), k]
        lines = [np.empty((3, 0), dtype=int)]
        for *place, fold, fingerprint in manifest["cells"]:
            if place == wanted and (found := store.predictions(fingerprint)) is not None:
                lines.append(np.vstack([np.full(found.shape[1], fold), found]))
    folds, rows, predicted = np.hstack(lines)
    labels = np.array(manifest["datasets"][wanted[0]]["classes"], dtype=object)
    return pd.DataFrame({"fold": folds, "row": rows, "predicted": labels[predicted]})


def read_netcdf(path: Path) -> xr.Dataset:
    try:
        grid = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise StoreError(f"{path} is damaged, or is not a netCDF file of results: {error}") from None
    if "format_version" not in grid.attrs or "kind" not in grid.attrs:
        raise StoreError(f"{path} is a netCDF file, but not the results of a dgse sweep.")
    check_format(int(grid.attrs["format_version"]), FORMAT_VERSION, path)
    # With the file's encodings kept, saving again would cut longer names to the old width.
    return grid.drop_encoding()


def write_netcdf(grid: xr.Dataset, path: Path) -> None:
    # Made in memory first: HDF5 does not survive a full disk, and a failed write empties its target.
    content = io.BytesIO()
    # `to_netcdf` would ask the notebook's scheduler for a lock, and that scheduler may be lost.
    with H5NetCDFStore.open(content, mode="w", lock=False) as store:
        grid.dump_to_store(store)
    try:
        with replacing(path) as draft:
            draft.write_bytes(content.getvalue())
    except OSError as error:
        raise disk_error(path, error) from None
