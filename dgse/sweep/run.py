"""Run a sweep: compute the cells that its store lacks, and gather the grid."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from math import inf
from pathlib import Path
from time import monotonic

import numpy as np
import xarray as xr

from dgse.engine.errors import ClusterError
from dgse.support.messages import listed
from dgse.support.progress import ProgressDisplay
from dgse.sweep.errors import SweepInterrupted
from dgse.sweep.folder import ResultsFolder, open_folder
from dgse.sweep.scheduling.packing import CellQueue
from dgse.sweep.spec.counting import count_fits
from dgse.sweep.spec.sharing import share_members
from dgse.sweep.spec.sweep import Cell, Sweep
from dgse.sweep.store.database import Manifest, Store, open_for_writing
from dgse.sweep.store.grid import build_grid
from dgse.sweep.store.netcdf import RESULTS_NAME
from dgse.sweep.store.pooling import pool_scorers

FAILURES_LISTED = 10


def run_sweep(sweep: Sweep, out: Path | None, batch: int | None, *, force: bool) -> xr.Dataset:
    with open_folder(out, force=force) as folder:
        store, manifest = folder.store, sweep.manifest

        def take_over() -> None:
            _warn_of_displacing(store.manifests(1)[0], manifest, out)
            store.save_manifest(manifest)

        if not store.manifests(1):
            store.save_manifest(manifest)
        try:
            compute_cells(sweep, store, batch=batch, on_start=take_over)
        except (KeyboardInterrupt, ClusterError) as error:
            had_begun = sweep.session.connection.is_open
            sweep.session.connection.close()  # tasks on threads would slow what follows
            if store.manifests(1) != [manifest]:
                raise  # it never began, and the folder still shows the sweep that it held
            grid = _publish(build_grid(store, manifest), folder)
            raise _stopped(error, grid, out, had_begun) from None
        grid = _publish(finished_grid(sweep, store), folder)
    _warn_of_failures(grid)
    return grid


def missing_cells(sweep: Sweep, store: Store) -> list[Cell]:
    scores = [score.key for score in sweep.scores]
    return [c for c in sweep.distinct_cells() if not isinstance(store.lookup(c.fingerprint, scores), dict)]


def compute_cells(
    sweep: Sweep,
    store: Store,
    *,
    batch: int | None = None,
    deadline: float = inf,
    on_start: Callable[[], None] = lambda: None,
) -> list[Cell]:
    """Compute and store the cells that are missing or had failed. Return those that the deadline cut off."""
    session, missing = sweep.session, missing_cells(sweep, store)
    queue, backend = CellQueue(sweep, missing, batch), session.backend if missing else None
    on_start()  # only now, so that a mistyped address does not displace an earlier sweep's results
    if backend is None:
        return []
    pending, n_cells = set(missing), len(sweep.distinct_cells())
    with ProgressDisplay("cell", n_cells, n_cells - len(missing), shown=session.progress) as display:
        for ended in queue.run(backend):
            if ended:
                store.save_cells({cell.fingerprint: result for cell, result in ended})
                pending.difference_update(cell for cell, _ in ended)
            display.update(0, len(ended), sweep.datasets[ended[0][0].dataset].table.name if ended else None)
            if pending and monotonic() > deadline:
                session.restart()
                break
    return list(pending)


def finished_grid(sweep: Sweep, store: Store) -> xr.Dataset:
    pool_scorers(store, sweep.manifest, sweep.scores, [data.classes for data in sweep.datasets])
    return build_grid(store, sweep.manifest)


def count_without_training(sweep: Sweep) -> xr.Dataset:
    folds, fits = defaultdict(list), np.zeros((len(sweep.datasets), len(sweep.methods)), dtype=int)
    for cell in share_members(sweep, sweep.distinct_cells()):
        folds[cell.dataset, cell.method].append(cell.fold)
    for (dataset, method), own in folds.items():
        fits[dataset, method] = count_fits(sweep.methods[method], sweep.datasets[dataset], own, sweep.sizes)
    with open_for_writing(None) as store:
        return build_grid(store, sweep.manifest).assign(n_fits=(("dataset", "method_name"), fits))


def _publish(grid: xr.Dataset, folder: ResultsFolder) -> xr.Dataset:
    folder.publish(grid, keep_model=folder.holds_a_choice)
    return grid


def _stopped(error: BaseException, grid: xr.Dataset, folder: Path | None, had_begun: bool) -> BaseException:
    advice = f"Finished cells are kept in {folder}: run the same sweep again to resume."
    if folder is None:
        advice = "Finished cells are in this error's `results`; a sweep with out= can be resumed."
    stopped: ClusterError | SweepInterrupted
    if isinstance(error, ClusterError):
        stopped = ClusterError(f"{str(error).rstrip('.')}. {advice}" if had_begun else str(error))
    else:
        stopped = SweepInterrupted(f"Interrupted. {advice}")
    stopped.results = grid
    return stopped


def _warn_of_displacing(earlier: Manifest, manifest: Manifest, out: Path | None) -> None:
    if {cell[-1] for cell in earlier["cells"]} - {cell[-1] for cell in manifest["cells"]}:
        methods, datasets = (listed(earlier["specification"][key], 3) for key in ("methods", "datasets"))
        warnings.warn(
            f"{out} held an earlier sweep, of {methods} on {datasets}. This one replaces its report and "
            f"{RESULTS_NAME}, but `dgse report --merged` and load_results(merged=True) still show it.",
            stacklevel=5,
        )


def _warn_of_failures(grid: xr.Dataset) -> None:
    for name, variable in grid.data_vars.items():
        if "error" in variable.attrs:
            warnings.warn(f"{name} is NaN where its scorer failed: {variable.attrs['error']}", stacklevel=4)
    errors = grid["error"].to_series()
    if (failed := errors[errors != ""]).empty:
        return
    # Members that fail in the same way, in whichever fold, are one line.
    causes = Counter(
        (place[0], place[1], error.partition(" (in member")[0]) for place, error in failed.items()
    )
    lines = [f"{len(failed)} of {int((grid['status'] != 'skipped').sum())} cells failed and are NaN:"]
    for (dataset, method, error), count in list(causes.items())[:FAILURES_LISTED]:
        lines.append(f"  {dataset}, {method}, {count} of its cells: {error}")
    if len(causes) > FAILURES_LISTED:
        lines.append("  ... the grid's `error` variable has them all.")
    warnings.warn("\n".join(lines), stacklevel=4)
