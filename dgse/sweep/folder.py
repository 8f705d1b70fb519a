"""A results folder: one writer at a time, and files that always belong to the same run."""

import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from dgse.support.files import finish_replacing, replacing_together, unused_name
from dgse.sweep.store.database import Manifest, Store, open_for_writing
from dgse.sweep.store.netcdf import RESULTS_NAME, check_replaceable, write_netcdf

MODEL_NAME, CHOICE_NAME, REPORT_NAME = "model.dgse", "choice.json", "report.html"
KEPT_COLUMNS_NAME, KEPT_HEADINGS = "kept-columns.csv", ["column", "dataset", "method_name", "k"]
# Every release has ended its pages' titles so.
REPORT_SIGNATURE = " · dgse</title>".encode()


def is_report(path: Path) -> bool:
    """Whether some release of dgse wrote this page."""
    with path.open("rb") as file:
        return REPORT_SIGNATURE in file.read(8192)


def is_choice(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(14) == b'{"dgse_choice"'


def is_list_of_columns(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).rstrip() == ",".join(KEPT_HEADINGS).encode()


@dataclass(frozen=True)
class ResultsFolder:
    path: Path | None  # None keeps nothing
    store: Store

    @property
    def holds_a_choice(self) -> bool:
        return (
            self.path is not None
            and (self.path / CHOICE_NAME).is_file()
            and is_choice(self.path / CHOICE_NAME)
        )

    def publish(
        self,
        grid: xr.Dataset,
        manifests: Sequence[Manifest] = (),
        *,
        keep_model: bool,
        write_more: Callable[[Path], object] | None = None,
    ) -> None:
        """Replace the grid and, in the same step, all that was made from the last one.

        The last of `manifests` becomes the store's latest sweep. With `keep_model`, the folder's model and
        its report stay, under other names.
        """
        if (folder := self.path) is None:
            return
        results, model, report = (folder / name for name in (RESULTS_NAME, MODEL_NAME, REPORT_NAME))
        checks = {REPORT_NAME: is_report, CHOICE_NAME: is_choice, KEPT_COLUMNS_NAME: is_list_of_columns}
        stale = [
            name for name, is_ours in checks.items() if (folder / name).is_file() and is_ours(folder / name)
        ]
        kept = [results] if results.exists() and not self.store.has_written(results.read_bytes()) else []
        if keep_model and model.exists():
            kept += [model, report] if REPORT_NAME in stale else [model]
        may_list_columns = write_more is not None or grid.attrs["kind"] == "features"
        if may_list_columns and (folder / KEPT_COLUMNS_NAME).is_file() and KEPT_COLUMNS_NAME not in stale:
            kept.append(folder / KEPT_COLUMNS_NAME)
        names = {file.name: unused_name(file).name for file in kept}
        with replacing_together(folder, remove=[*stale, *names]) as drafts:
            for name, new_name in names.items():
                shutil.copy2(folder / name, drafts / new_name)
            write_netcdf(grid, drafts / RESULTS_NAME, self.store)
            if write_more is not None:
                write_more(drafts)
        for manifest in manifests:
            self.store.save_manifest(manifest)
        if names:
            moves = ", ".join(f"{name} is now {new_name}" for name, new_name in names.items())
            warnings.warn(f"{folder} held files that this run does not replace: {moves}.", stacklevel=2)


@contextmanager
def open_folder(path: Path | None, *, force: bool = False) -> Iterator[ResultsFolder]:
    if path is not None:
        finish_replacing(path)
        if not force:
            check_replaceable(path / RESULTS_NAME)
    with open_for_writing(path) as store:
        yield ResultsFolder(path, store)
