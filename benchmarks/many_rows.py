"""Time and peak memory of a sweep at 100,000 and at 1,000,000 rows. Memory is read as on Linux."""

import resource
import tempfile
import time

from common import finish, print_header, print_row, warm_cluster
from sklearn.datasets import make_classification

from dgse.sweep import sweep_ensembles


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def measure(n_rows):
    data = make_classification(n_rows, 20, n_informative=10, n_classes=4, random_state=0)
    with warm_cluster(2) as client, tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        results = sweep_ensembles(
            {"d": data}, ["subclass_equidistant"], cv=3, client=client, out=out, progress=False
        )
        seconds = time.perf_counter() - started
        assert (results.status == "done").all()
        return seconds, peak_megabytes(), max(client.run(worker_peak_megabytes).values())


def worker_peak_megabytes():
    # Unlike getrusage, this does not count what the parent held when it started the process.
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e3


def main():
    print_header("Rows", "Seconds", "Peak MB, client and scheduler", "Peak MB, a worker")
    runs = []
    for n_rows in (100_000, 1_000_000):
        runs.append(measure(n_rows))
        print_row(f"{n_rows:,}", *(f"{value:,.0f}" for value in runs[-1]))
    ratios = [large / small for small, large in zip(*runs, strict=True)]
    print_row("Ratio", *(f"{ratio:.1f}" for ratio in ratios))
    finish({"growth no faster than the rows": max(ratios) <= 10})


if __name__ == "__main__":
    main()
