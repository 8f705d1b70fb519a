"""results.nc: the grid as a file that needs no dgse to open."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5netcdf
import xarray as xr
from xarray.backends import H5NetCDFStore

from dgse.sweep.errors import StoreError
from dgse.sweep.store.database import Store, check_format, write_error
from dgse.sweep.store.layout import FORMAT_VERSION, completed, k_axis
from dgse.sweep.store.migrations import upgraded

RESULTS_NAME = "results.nc"
# A compressed variable has an index of a few kilobytes, which a smaller one does not repay.
SMALLEST_COMPRESSED = 500


def _check_header(path: Path) -> None:
    with _readable(path), h5netcdf.File(path) as file:
        version = int(file.attrs["format_version"]) if {"format_version", "kind"} <= set(file.attrs) else None
    if version is None:
        raise StoreError(f"{path} is a netCDF file, but not the results of a dgse sweep.")
    check_format(version, FORMAT_VERSION, path)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise StoreError(f"{path} is damaged, or is not a netCDF file of results: {error}") from None


def read_netcdf(path: Path) -> xr.Dataset:
    _check_header(path)
    with _readable(path):
        grid = xr.load_dataset(path, engine="h5netcdf")
    if "k" in grid.dims:
        grid = grid.assign_coords(k=k_axis(grid["k"].values.tolist()))
    return completed(upgraded(grid))


def check_replaceable(path: Path) -> None:
    try:
        if path.exists():
            _check_header(path)
    except StoreError as error:
        raise StoreError(
            f"{str(error).rstrip('.')}. It was left as it is: move it, or use another folder."
        ) from None


def write_netcdf(grid: xr.Dataset, path: Path, store: Store) -> None:
    """`path` is a draft, which the caller puts in place."""
    # Made in memory first, since HDF5 does not survive a full disk.
    buffer, zipped = io.BytesIO(), {"zlib": True, "complevel": 1}
    if "k" in grid.dims and grid["k"].dtype == object:
        grid = completed(grid.assign_coords(k=grid["k"].astype(str)))
    encoding = {
        name: values.encoding | zipped
        for name, values in grid.data_vars.items()
        if values.size > SMALLEST_COMPRESSED or name == "stand_ins"
    }
    # `to_netcdf` would ask the notebook's scheduler for a lock, and that scheduler may be lost.
    with H5NetCDFStore.open(buffer, mode="w", lock=False) as file:
        grid.dump_to_store(file, encoding=encoding)
    store.note_written(content := buffer.getvalue())
    try:
        path.write_bytes(content)
    except OSError as error:
        raise write_error(Path(path.name), error) from None
