"""Time whole PAM fits against scikit-learn-extra from BUILD and the kmedoids package's FasterPAM.

    python benchmarks/pam_solvers.py --data-dir DATA_DIR

Needs Python 3.11, for scikit-learn-extra, and dgse's "benchmark" extra. Times are CPU time on one
thread, from the table to the medoids. Exits 1 if a target is missed.
"""

import time
from functools import partial
from typing import NamedTuple

import kmedoids
import numpy as np
from common import data_dir_argument, finish, print_header, print_row
from sklearn.metrics import euclidean_distances
from sklearn_extra.cluster import KMedoids
from threadpoolctl import threadpool_limits

from dgse import PAMSelector
from dgse.data import load_dataset
from dgse.selection.base import measure_features
from dgse.selection.solvers import find_medoids

SPEEDUP_TARGETS = {"auto": 8, "compiled": 50}
MAX_EXCESS_DEVIATION = 0.005


class Run(NamedTuple):
    seconds: float
    value: object


def best_of(repeats, function, *arguments):
    runs = []
    for _ in range(repeats):
        start = time.process_time()
        value = function(*arguments)
        runs.append(Run(time.process_time() - start, value))
    return min(runs, key=lambda run: run.seconds)


def peer_distances(X):
    return euclidean_distances(((X - X.mean(axis=0)) / X.std(axis=0)).T)


def fit_textbook(X, k):
    return KMedoids(k, metric="precomputed", method="pam", init="build").fit(peer_distances(X)).inertia_


def solve_kmedoids(distances, k):
    return kmedoids.fasterpam(distances, k, random_state=0, n_cpu=1).loss


def fit_kmedoids(X, k):
    return solve_kmedoids(peer_distances(X), k)


def fit_dgse(X, k, solver):
    return PAMSelector(k, solver=solver).fit(X).inertia_


def wide_table(n_features, n_rows=200, n_factors=30):
    """Features that mix a few hidden factors with noise, as in gene expression data."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(n_rows, n_factors)) @ rng.normal(size=(n_factors, n_features))
    return signal + np.sqrt(n_factors) / 2 * rng.normal(size=signal.shape)


def compare_with_textbook(X):
    """Print the speed-ups over scikit-learn-extra from BUILD, and return whether each target is met."""
    targets = {}
    print_header("k", "scikit-learn-extra from BUILD", "dgse, default", "dgse, compiled", "Total deviation")
    for k in (100, 200, 300):
        textbook = best_of(1, fit_textbook, X, k)
        cells = []
        for solver, target in SPEEDUP_TARGETS.items():
            ours = best_of(5, fit_dgse, X, k, solver)
            speedup, excess = textbook.seconds / ours.seconds, ours.value / textbook.value - 1
            cells.append(f"{ours.seconds:.3f} s ({speedup:.0f}x)")
            targets[f"{target} times for {solver} at k={k}"] = speedup >= target
            targets[f"the total deviation of {solver} at k={k}"] = excess <= MAX_EXCESS_DEVIATION
        print_row(k, f"{textbook.seconds:.2f} s", *cells, f"{excess:+.3%}")
    return targets


def compare_with_kmedoids(cases):
    """Print whole fits, and the search alone with both given dgse's distance matrix."""
    print_header(
        "Features", "k", "kmedoids, fit", "dgse, fit", "kmedoids, search", "dgse, search", "Total deviation"
    )
    solve = partial(find_medoids, solver="compiled", init="fasterpam", random_state=None)
    for X, k, repeats in cases:
        fits = best_of(repeats, fit_kmedoids, X, k), best_of(repeats, fit_dgse, X, k, "compiled")
        distances = measure_features(PAMSelector(), X).distances
        searches = best_of(repeats, solve_kmedoids, distances, k), best_of(repeats, solve, distances, k)
        cells = []
        for theirs, ours in (fits, searches):
            cells += [
                f"{theirs.seconds:.4f} s",
                f"{ours.seconds:.4f} s ({theirs.seconds / ours.seconds:.1f}x)",
            ]
        print_row(f"{X.shape[1]:,}", k, *cells, f"{fits[1].value / fits[0].value - 1:+.3%}")


def main():
    mfeat = load_dataset("mfeat", data_dir=data_dir_argument(__doc__)).X.to_numpy(dtype=float)
    wide = wide_table(10_000)
    with threadpool_limits(1):
        for X in (mfeat, wide[:, :4001]):  # compile for both precisions
            fit_dgse(X, 2, "auto")
        targets = compare_with_textbook(mfeat)
        compare_with_kmedoids([*((mfeat, k, 5) for k in (100, 200, 300)), (wide, 100, 1)])
    finish(targets)


if __name__ == "__main__":
    main()
