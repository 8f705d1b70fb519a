"""A dataset crosses to each worker once, however often Dask's memory manager would look for spare copies."""

import os
from collections import Counter

import dask
import pandas as pd
import pytest
from distributed import Client

from dgse.engine.local import local_cluster
from dgse.sweep import sweep_ensembles
from tests.clusters import PATIENCE
from tests.spies import Traveller, records


def arrivals_by_worker(iris, scheduler, log):
    X, y = iris["iris"]
    frame = pd.DataFrame(X)
    frame.attrs["mark"] = Traveller(log)
    with Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        sweep_ensembles({"iris": (frame, y)}, ["subclass_equidistant", "ovo"], cv=5, client=client, batch=1)
        arrivals = Counter(entry["pid"] for entry in records(log))
        return [arrivals[pid] for pid in client.run(os.getpid).values()]


@pytest.mark.slow
def test_on_the_command_lines_own_cluster(iris, tmp_path):
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.interval": "1ms"}),
        local_cluster(2) as cluster,
    ):
        assert arrivals_by_worker(iris, cluster, tmp_path / "arrivals") == [1, 1]


@pytest.mark.slow
def test_on_a_scheduler_started_as_the_docs_say(iris, processes, tmp_path):
    address = processes.scheduler(
        DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__INTERVAL="1ms",
        DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START="False",
    ).address
    for _ in range(2):
        processes.worker(address)
    assert arrivals_by_worker(iris, address, tmp_path / "arrivals") == [1, 1]
