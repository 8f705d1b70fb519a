"""Client memory up to 100,000 member fits; a simulated large cluster; and the scheduler's ceiling."""

import resource
import sys
import time

import numpy as np
from common import finish, print_header, print_row, warm_cluster
from sklearn.base import BaseEstimator, ClassifierMixin

from dgse import BaggingEnsembleClassifier, SubclassEnsembleClassifier
from dgse.sweep import sweep_ensembles

FOLDS = 10
MAX_CLIENT_MB = 1000
SIMULATED_WORKERS = 4
# Threads, seconds per member, members, batch, and whether the cores can keep up with that many members.
SIMULATIONS = (
    (64, 0.05, 50_000, None, True),
    (256, 0.25, 100_000, None, True),
    (256, 0.05, 100_000, None, False),
    (64, 0.05, 3_000, 1, False),
)
MIN_EFFICIENCY = 0.8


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
    X, y = np.random.default_rng(0).normal(size=(150, 4)), np.arange(150) % 3
    started = time.perf_counter()
    results = sweep_ensembles(
        {"d": (X, y)}, {"m": method}, cv=FOLDS, client=client, progress=False, **options
    )
    assert (results.status == "done").all()
    return time.perf_counter() - started


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    print_header("Member fits", "Seconds", "Peak MB, client and scheduler", "Ratio to the first")
    with warm_cluster(2) as client:
        peaks = []
        for n_fits in (1_000, 10_000, 100_000):
            seconds = timed_sweep(BaggingEnsembleClassifier(n_estimators=n_fits // FOLDS), client)
            peaks.append(peak_megabytes())
            print_row(f"{n_fits:,}", f"{seconds:.0f}", f"{peaks[-1]:.0f}", f"{peaks[-1] / peaks[0]:.2f}")

    print_header("Threads", "Member, ms", "Packing", "Members", "Seconds", "Members per second", "Efficiency")
    efficiencies = []
    for n_threads, member_seconds, n_members, batch, counts in SIMULATIONS:
        method = SubclassEnsembleClassifier(Sleeper(member_seconds), n_estimators=n_members // FOLDS)
        with warm_cluster(SIMULATED_WORKERS, n_threads // SIMULATED_WORKERS) as client:
            seconds = timed_sweep(method, client, sizes=[n_members // FOLDS], batch=batch)
        efficiency = n_members * member_seconds / n_threads / seconds
        efficiencies += [efficiency] * counts
        setting = n_threads, f"{1000 * member_seconds:g}", "none" if batch else "by timing", f"{n_members:,}"
        print_row(*setting, f"{seconds:.0f}", f"{n_members / seconds:.0f}", f"{efficiency:.0%}")
    finish(
        {
            f"client memory under {MAX_CLIENT_MB} MB": peaks[-1] < MAX_CLIENT_MB,
            f"{MIN_EFFICIENCY:.0%} efficiency": min(efficiencies) >= MIN_EFFICIENCY,
        }
    )


if __name__ == "__main__":
    main()
