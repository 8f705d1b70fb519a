"""A sweep from start to end: work it out, compute what its store lacks, and gather the grid."""

import sys
import warnings
from collections import Counter, defaultdict
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dgse.engine.connection import Connection
from dgse.engine.errors import ClusterError
from dgse.support.files import local_path
from dgse.support.messages import listed
from dgse.support.progress import ProgressDisplay
from dgse.sweep.errors import SweepInterrupted
from dgse.sweep.scheduling.jobs import ask_a_worker
from dgse.sweep.scheduling.packing import CellQueue
from dgse.sweep.spec.counting import count_fits
from dgse.sweep.spec.datasets import Dataset, DatasetRequest
from dgse.sweep.spec.sweep import Sweep
from dgse.sweep.store.database import Manifest, Store, open_for_writing
from dgse.sweep.store.grid import build_grid
from dgse.sweep.store.netcdf import RESULTS_NAME, check_replaceable, write_netcdf

FAILURES_LISTED = 10


def run_sweep(kind: str, options: dict[str, Any]) -> xr.Dataset:
    """`options` are the arguments of `sweep_ensembles` or `sweep_features`."""
    if (batch := options["batch"]) is not None and not (isinstance(batch, Integral) and int(batch) >= 1):
        raise ValueError(f"batch must be None or an integer of at least 1, got {batch!r}.")
    folder = None if options["out"] is None else local_path(options["out"], "The results folder")
    with Connection(options["client"], options["workers"], options["wait"]) as connection:
        load = partial(_load, connection, options["progress"])
        sweep = Sweep(kind, options, load, on_a_cluster=connection.given is not None)
        if options["dry_run"]:
            return _dry_run(sweep)
        if folder is not None:
            check_replaceable(folder / RESULTS_NAME)
        with open_for_writing(folder) as store:
            manifest = sweep.manifest()
            if not store.manifests(1):
                store.save_manifest(manifest)
            try:
                _compute_missing(sweep, manifest, store, connection, options)
            except (KeyboardInterrupt, ClusterError) as error:
                if store.manifests(1) != [manifest]:
                    raise  # it never began, and the folder still shows the sweep that it held
                raise _stopped(error, _publish(store, manifest, folder), folder, connection.is_open) from None
            grid = _publish(store, manifest, folder)
    _warn_of_failures(grid)
    return grid


def _load(connection: Connection, says: bool, request: DatasetRequest) -> Dataset:
    if getattr(request.source, "is_for_workers", False):
        dataset = ask_a_worker(connection.backend, DatasetRequest.load_without_features, request)
    else:
        dataset = request.load()
    if says and dataset.description:
        print(dataset.description, file=sys.stderr)
    return dataset


def _compute_missing(
    sweep: Sweep, manifest: Manifest, store: Store, connection: Connection, options: Any
) -> None:
    cells, scores = sweep.distinct_cells(), [score.key for score in sweep.scores]
    missing = [cell for cell in cells if not isinstance(store.lookup(cell.fingerprint, scores), dict)]
    queue = CellQueue(sweep, missing, options["batch"])
    backend = connection.backend if missing else None
    # Only now, so that a mistyped address does not displace an earlier sweep's results.
    _warn_of_displacing(store.manifests(1)[0], manifest, options["out"])
    store.save_manifest(manifest)
    if backend is not None:
        with ProgressDisplay(
            "cell", len(cells), len(cells) - len(missing), shown=options["progress"]
        ) as display:
            for ended in queue.run(backend):
                if ended:
                    store.save_cells({cell.fingerprint: result for cell, result in ended})
                display.update(0, len(ended), sweep.datasets[ended[0][0].dataset].name if ended else None)


def _publish(store: Store, manifest: Manifest, folder: Path | None) -> xr.Dataset:
    grid = build_grid(store, manifest)
    if folder is not None:
        write_netcdf(grid, folder / RESULTS_NAME, store)
    return grid


def _dry_run(sweep: Sweep) -> xr.Dataset:
    folds, fits = defaultdict(list), np.zeros((len(sweep.datasets), len(sweep.methods)), dtype=int)
    for cell in sweep.distinct_cells():
        folds[cell.dataset, cell.method].append(cell.fold)
    for (dataset, method), own in folds.items():
        fits[dataset, method] = count_fits(sweep.methods[method], sweep.datasets[dataset], own, sweep.sizes)
    with open_for_writing(None) as store:
        return build_grid(store, sweep.manifest()).assign(n_fits=(("dataset", "method_name"), fits))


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


def _warn_of_displacing(earlier: Manifest, manifest: Manifest, out: Any) -> None:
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
