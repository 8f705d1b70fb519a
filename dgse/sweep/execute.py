"""Run what a sweep's store lacks, and gather the grid."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import xarray as xr
from tqdm.auto import tqdm

from dgse.sweep.bundles import bundled
from dgse.sweep.connection import Execution, open_backend
from dgse.sweep.errors import ClusterError, SweepInterrupted
from dgse.sweep.grid import build_grid
from dgse.sweep.jobs import cell_jobs
from dgse.sweep.results import RESULTS_NAME, read_netcdf, write_netcdf
from dgse.sweep.runner import run_jobs
from dgse.sweep.specification import Sweep
from dgse.sweep.store import STORE_NAME, Store, open_for_writing

# A bar that is redrawn in place can change often; in a log, each redraw stays.
SCREEN_REFRESH_SECONDS = 0.2
LOG_REFRESH_SECONDS = 15
FAILURES_LISTED = 10


def execute(sweep: Sweep, execution: Execution, out: str | os.PathLike[str] | None) -> xr.Dataset:
    folder = None if out is None else Path(out)
    if folder is not None and (folder / RESULTS_NAME).exists() and not (folder / STORE_NAME).exists():
        read_netcdf(folder / RESULTS_NAME)  # refuses to replace what it does not understand
    manifest = sweep.manifest()
    with open_for_writing(folder) as store:
        if store.manifest() is None:
            store.save_manifest(manifest)
        try:
            _compute_missing(sweep, execution, store, manifest)
        except (KeyboardInterrupt, ClusterError) as error:
            if store.manifest() != manifest:
                raise  # it never began, and the folder still shows the sweep that it held
            raise _stopped(error, _publish(store, folder), folder) from None
        return _publish(store, folder)


def _stopped(error: BaseException, grid: xr.Dataset, folder: Path | None) -> BaseException:
    advice = f"Finished cells are kept in {folder}: run the same sweep again to resume."
    if folder is None:
        advice = "Finished cells are in this error's `results`; a sweep with out= can be resumed."
    stopped: ClusterError | SweepInterrupted
    if isinstance(error, ClusterError):
        stopped = ClusterError(f"{str(error).rstrip('.')}. {advice}")
    else:
        stopped = SweepInterrupted(f"Interrupted. {advice}")
    stopped.results = grid
    return stopped


def describe_failures(grid: xr.Dataset) -> str | None:
    errors = grid["error"].to_series()
    failed = errors[errors != ""]
    if failed.empty:
        return None
    # Members that fail in the same way, in whichever fold, are one line.
    causes = Counter(
        (place[0], place[1], error.partition(" (in member")[0]) for place, error in failed.items()
    )
    lines = [f"{len(failed)} of {int((grid['status'] != 'skipped').sum())} cells failed and are NaN:"]
    for (dataset, method, error), count in list(causes.items())[:FAILURES_LISTED]:
        lines.append(f"  {dataset}, {method}, {count} of its cells: {error}")
    if len(causes) > FAILURES_LISTED:
        lines.append("  ... the grid's `error` variable has them all.")
    return "\n".join(lines)


def _compute_missing(sweep: Sweep, execution: Execution, store: Store, manifest: dict[str, Any]) -> None:
    cells = sweep.distinct_cells()
    missing = [cell for cell in cells if not isinstance(store.lookup(cell.fingerprint), dict)]
    if not missing:
        store.save_manifest(manifest)
        return
    jobs = cell_jobs(sweep, missing, execution.batch)
    on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
    with open_backend(execution) as backend:
        # Only now, so that a mistyped address does not displace an earlier sweep's results.
        store.save_manifest(manifest)
        with tqdm(
            total=len(cells),
            initial=len(cells) - len(missing),
            unit="cell",
            disable=not execution.progress,
            mininterval=SCREEN_REFRESH_SECONDS if on_screen else LOG_REFRESH_SECONDS,
            maxinterval=LOG_REFRESH_SECONDS,
            miniters=1,
        ) as progress:
            for ended in run_jobs(bundled(jobs, len(missing), backend), backend):
                store.save_cells({job.cell.fingerprint: result for job, result in ended})
                progress.set_description(sweep.datasets[ended[0][0].cell.dataset].name, refresh=False)
                progress.update(len(ended))


def _publish(store: Store, folder: Path | None) -> xr.Dataset:
    grid = build_grid(store)
    if folder is not None:
        write_netcdf(grid, folder / RESULTS_NAME)
    return grid
