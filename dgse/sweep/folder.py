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
KEPT_COLUMNS_NAME = "kept-columns.csv"
# Every release has ended its pages' titles so.
REPORT_SIGNATURE = " · dgse</title>".encode()


def is_report(path: Path) -> bool:
    """Whether some release of dgse wrote this page."""
    with path.open("rb") as file:
        return REPORT_SIGNATURE in file.read(8192)


@dataclass(frozen=True)
class ResultsFolder:
    path: Path | None  # None keeps nothing
    store: Store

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
        has_report = report.is_file() and is_report(report)
        stale = [CHOICE_NAME, *([REPORT_NAME, KEPT_COLUMNS_NAME] if has_report else [])]
        kept = [results] if results.exists() and not self.store.has_written(results.read_bytes()) else []
        if keep_model and model.exists():
            kept += [model, report] if has_report else [model]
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
