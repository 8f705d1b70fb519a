"""The client's memory up to 100,000 member fits, and a large cluster simulated by members that sleep."""

import argparse
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from common import print_header, print_row, run_parts, warm_cluster
from distributed import Client
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from dgse import BaggingEnsembleClassifier, SubclassEnsembleClassifier
from dgse.sweep import sweep_ensembles

FOLDS = 10
MAX_CLIENT_MB = 1000
SIMULATED_WORKERS = 4
PLAIN_MEMBERS = 50  # for each thread
# Threads, seconds per member, members, and the least efficiency.
SIMULATIONS = ((256, 0.05, 100_000, 0.6), (64, 0.05, 50_000, 0.8), (256, 0.25, 100_000, 0.8))
X, Y = np.random.default_rng(0).normal(size=(150, 4)), np.arange(150) % 3


class Sleeper(ClassifierMixin, BaseEstimator):
    """Holds a worker thread as training would, without needing a core."""

    def __init__(self, seconds=0.05):
        self.seconds = seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


def timed_sweep(method, client, **options):
    started = time.perf_counter()
    results = sweep_ensembles(
        {"d": (X, Y)}, {"m": method}, cv=FOLDS, client=client, progress=False, **options
    )
    assert (results.status == "done").all()
    return time.perf_counter() - started


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def cpu_seconds(client):
    """Of the client, the scheduler and the workers. The scheduler is a thread of this process."""
    scheduler = client.run_on_scheduler(time.thread_time)
    return np.array([time.process_time() - scheduler, scheduler, sum(client.run(time.process_time).values())])


def plain_fits(member_seconds, n_threads):
    """Keep this process's threads busy with the same members, which here neither vote nor are sent."""
    ensemble = SubclassEnsembleClassifier(Sleeper(member_seconds), n_estimators=PLAIN_MEMBERS)
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(lambda _: clone(ensemble).fit(X, Y), range(n_threads)))


def measured(client, work, n_members, ideal_seconds):
    """The efficiency, the cores that were busy, and each party's CPU ms per member."""
    before, started = cpu_seconds(client), time.perf_counter()
    work()
    seconds, cpu = time.perf_counter() - started, cpu_seconds(client) - before
    return ideal_seconds / seconds, cpu.sum() / seconds, *(1000 * cpu / n_members)


def simulate(n_threads, member_seconds, size):
    """With Dask, and then on plain threads in the same processes."""
    method, per_worker = (
        SubclassEnsembleClassifier(Sleeper(member_seconds), n_estimators=size),
        n_threads // SIMULATED_WORKERS,
    )
    with (
        warm_cluster(SIMULATED_WORKERS, per_worker) as first,
        # By its address, so that this client does not share the scheduler's thread.
        Client(first.scheduler.address, security=first.security, set_as_default=False) as client,
    ):

        def on_threads():
            submit = partial(client.submit, plain_fits, member_seconds, per_worker, pure=False)
            client.gather([submit(workers=[name]) for name in client.nthreads()])

        sweep = partial(timed_sweep, method, client, sizes=[size])
        for work, n_members in (sweep, size * FOLDS), (on_threads, PLAIN_MEMBERS * n_threads):
            yield n_members, measured(client, work, n_members, n_members * member_seconds / n_threads)


def memory(_):
    print_header("Member fits", "Seconds", "Peak MB, client and scheduler", "Ratio to the first")
    with warm_cluster(2) as client:
        peaks = []
        for n_fits in (1_000, 10_000, 100_000):
            seconds = timed_sweep(BaggingEnsembleClassifier(n_estimators=n_fits // FOLDS), client)
            peaks.append(peak_megabytes())
            print_row(f"{n_fits:,}", f"{seconds:.0f}", f"{peaks[-1]:.0f}", f"{peaks[-1] / peaks[0]:.2f}")
    return {f"client memory under {MAX_CLIENT_MB} MB": peaks[-1] < MAX_CLIENT_MB}


def simulated(arguments):
    print("\nThe last three columns are CPU ms per member.")
    setting = "Threads", "Member, ms", "Run by", "Members"
    print_header(*setting, "Efficiency", "Cores busy", "Client", "Scheduler", "Workers")
    targets = {}
    for n_threads, seconds, n_members, least in SIMULATIONS[: arguments.rows]:
        runs = list(simulate(n_threads, seconds, int(arguments.scale * n_members) // FOLDS))
        for name, (count, (efficiency, *cpu)) in zip(["Dask", "plain threads"], runs, strict=True):
            figures = f"{efficiency:.0%}", *(f"{part:.2f}" for part in cpu)
            print_row(n_threads, f"{1000 * seconds:g}", name, f"{count:,}", *figures)
        targets[f"{least:.0%} efficiency at {n_threads} threads of {seconds} s"] = runs[0][1][0] >= least
    return targets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="run only this many of the simulations")
    parser.add_argument("--scale", type=float, default=1, help="multiply their numbers of members")
    run_parts(parser, memory, simulated)
