"""The first paper's experiment on one worker and on two, and the share of CPU time not spent in tasks."""

import tempfile
import time
import warnings

from common import PAPER_DATASETS, data_dir_argument, finish, print_header, print_row, warm_cluster

from dgse.data import load_dataset
from dgse.sweep import run_preset

MIN_SPEEDUP = 1.7
MAX_OVERHEAD = 0.10


def cpu_seconds(client):
    """Of the client, the scheduler and the workers together; and of the workers' task threads alone."""
    workers = client.run(time.process_time)
    tasks = [client.submit(time.thread_time, workers=[name], pure=False).result() for name in workers]
    return time.process_time() + sum(workers.values()), sum(tasks)


def measure(tables, n_workers):
    with warm_cluster(n_workers) as client, tempfile.TemporaryDirectory() as out:
        before, started = cpu_seconds(client), time.perf_counter()
        results = run_preset("subclass-paper", datasets=tables, client=client, out=out, progress=False)
        seconds, after = time.perf_counter() - started, cpu_seconds(client)
    assert (results.status == "done").all()
    return seconds, after[0] - before[0], 1 - (after[1] - before[1]) / (after[0] - before[0])


def main():
    data_dir = data_dir_argument(__doc__)
    tables = [load_dataset(name, data_dir=data_dir) for name in PAPER_DATASETS]
    warnings.filterwarnings("ignore", ".*fewer rows than")
    print_header("Workers", "Seconds", "Speed-up", "CPU seconds", "CPU outside tasks")
    runs = []
    for n_workers in (1, 2):
        runs.append(measure(tables, n_workers))
        seconds, cpu, overhead = runs[-1]
        print_row(n_workers, f"{seconds:.0f}", f"{runs[0][0] / seconds:.2f}", f"{cpu:.0f}", f"{overhead:.1%}")
    finish(
        {
            f"a speed-up of {MIN_SPEEDUP}": runs[0][0] / runs[1][0] >= MIN_SPEEDUP,
            f"overhead under {MAX_OVERHEAD:.0%}": max(run[2] for run in runs) < MAX_OVERHEAD,
        }
    )


if __name__ == "__main__":
    main()
