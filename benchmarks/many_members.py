"""The client's memory up to 100,000 member fits, and a large cluster simulated by members that sleep."""

import argparse
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from common import print_header, print_row, run_parts, warm_cluster
from distributed import Client
from sklearn.base import BaseEstimator, ClassifierMixin

from dgse import BaggingEnsembleClassifier, SubclassEnsembleClassifier
from dgse.sweep import sweep_ensembles

FOLDS = 10
MAX_CLIENT_MB = 1000
SIMULATED_WORKERS = 4
# Threads, seconds per member, members, and the least efficiency.
SIMULATIONS = ((256, 0.05, 100_000, 0.6), (64, 0.05, 30_000, 0.8), (256, 0.25, 50_000, 0.8))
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


def cpu_without_dask(member_seconds, n_threads, n_members=25):
    """CPU seconds per member of plain fits, on as many threads as one worker has."""
    ensembles = [
        SubclassEnsembleClassifier(Sleeper(member_seconds), n_estimators=n_members) for _ in range(n_threads)
    ]
    started = time.process_time()
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(lambda ensemble: ensemble.fit(X, Y).predict(X[:15]), ensembles))
    return (time.process_time() - started) / (n_threads * n_members)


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
    print("\nThe last four columns are CPU ms per member.")
    setting = "Threads", "Member, ms", "Members", "Seconds", "Efficiency", "Cores busy"
    print_header(*setting, "Client", "Scheduler", "Workers", "Without Dask")
    targets = {}
    for n_threads, member_seconds, n_members, least in SIMULATIONS[: arguments.rows]:
        size, per_worker = int(arguments.scale * n_members) // FOLDS, n_threads // SIMULATED_WORKERS
        method, n_members = (
            SubclassEnsembleClassifier(Sleeper(member_seconds), n_estimators=size),
            size * FOLDS,
        )
        with warm_cluster(SIMULATED_WORKERS, per_worker) as first:
            # By its address, so that this client does not share the scheduler's thread.
            with Client(first.scheduler.address, security=first.security, set_as_default=False) as client:
                before = cpu_seconds(client)
                seconds = timed_sweep(method, client, sizes=[size])
                cpu = cpu_seconds(client) - before
        efficiency = n_members * member_seconds / n_threads / seconds
        each = [*cpu / n_members, cpu_without_dask(member_seconds, per_worker)]
        print_row(
            *(n_threads, f"{1000 * member_seconds:g}", f"{n_members:,}", f"{seconds:.0f}"),
            *(f"{efficiency:.0%}", f"{cpu.sum() / seconds:.2f}", *(f"{1000 * part:.2f}" for part in each)),
        )
        targets[f"{least:.0%} efficiency at {n_threads} threads of {member_seconds} s"] = efficiency >= least
    return targets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="run only this many of the simulations")
    parser.add_argument("--scale", type=float, default=1, help="multiply their numbers of members")
    run_parts(parser, memory, simulated)
