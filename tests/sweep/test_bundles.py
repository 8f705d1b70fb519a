"""Short cells share a submission, but neither their results nor their failures."""

import numpy as np
import pytest
from distributed import get_task_stream

from dgse.sweep import sweep_ensembles
from tests.clusters import PATIENCE
from tests.spies import OddRowsSpy

N_FOLDS, ODD_FOLD = 80, 30


def splits():
    for fold in range(N_FOLDS):
        yield np.split(np.random.default_rng(fold).permutation(150), [101 if fold == ODD_FOLD else 100])


def sweep(iris, trick, **options):
    return sweep_ensembles(iris, {"spy": OddRowsSpy(trick=trick)}, cv=list(splits()), **options)


def assert_only_the_odd_fold_failed(grid, iris, reason):
    assert np.flatnonzero(grid.status != "done").tolist() == [ODD_FOLD]
    assert reason in grid.error[0, 0, ODD_FOLD].item()
    one_by_one = sweep(iris, None, batch=1)
    assert grid.log_loss.drop_isel(fold=ODD_FOLD).equals(one_by_one.log_loss.drop_isel(fold=ODD_FOLD))


def test_a_cell_that_raises_spares_its_bundle(iris, cluster):
    with get_task_stream(cluster) as stream, pytest.warns(UserWarning, match="1 of 80 cells failed"):
        grid = sweep(iris, "raise", client=cluster)
    assert any(task["key"].startswith("dgse_run_cells") for task in stream.data)
    assert_only_the_odd_fold_failed(grid, iris, "this learner is broken")


@pytest.mark.slow
def test_a_cell_that_kills_its_worker_spares_its_bundle(iris, processes):
    address = processes.scheduler(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0").address
    processes.worker(address, nanny=True)
    with pytest.warns(UserWarning, match="1 of 80 cells failed"):
        grid = sweep(iris, "die", client=address, wait=PATIENCE)
    assert_only_the_odd_fold_failed(grid, iris, "worker that ran it died")
