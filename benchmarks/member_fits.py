"""Time TanhMLPClassifier against scikit-learn's MLPClassifier on the problems that ensemble members solve.

    python benchmarks/member_fits.py --data-dir DATA_DIR

Times are CPU time on one thread. dgse's include validation and scaling; the peer is handed data already
scaled to [-1, 1]. Exits 1 if a target is missed.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pandas as pd
from common import PAPER_DATASETS, data_dir_argument, finish, print_header, print_row
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from dgse import TanhMLPClassifier
from dgse.data import load_dataset
from dgse.learners.mlp.classifier import warm_up

SLICES, FOLDS = 5, 5
LBFGS_SPEEDUP_TARGET, ADAM_SPEEDUP_TARGET, MAX_POINTS_LOST = 10, 50, 0.3


def timed(function, *arguments):
    start = time.process_time()
    value = function(*arguments)
    return 1000 * (time.process_time() - start), value


def lbfgs_peer(seed):
    return MLPClassifier((10,), activation="tanh", solver="lbfgs", alpha=0.1, max_iter=100, random_state=seed)


def load(name, data_dir):
    table = load_dataset(name, data_dir=data_dir)
    return np.asarray(table.X, dtype=float), np.unique(table.y, return_inverse=True)[1]


def splits(X, y, n_classes, n_slices):
    """Folds of slices drawn from the classes that have a row for each fold."""
    choices = list(itertools.combinations(np.flatnonzero(np.bincount(y) >= FOLDS), n_classes))
    order = np.random.default_rng(0).permutation(len(choices))
    for number in range(n_slices):
        rows = np.flatnonzero(np.isin(y, choices[order[number % len(choices)]]))
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=number).split(rows, y[rows]):
            yield X[rows[train]], y[rows[train]], X[rows[test]], y[rows[test]]


def compare(folds, with_adam=False):
    """Mean times and held-out accuracies. Adam is slow, so it runs on the first fold only."""
    records = []
    for seed, (X, y, X_test, y_test) in enumerate(folds):
        scaler = MinMaxScaler((-1, 1)).fit(X)
        scaled = scaler.transform(X)
        ours_ms, ours = timed(TanhMLPClassifier(random_state=seed).fit, X, y)
        peer_ms, peer = timed(lbfgs_peer(seed).fit, scaled, y)
        record = {
            "ours_ms": ours_ms,
            "peer_ms": peer_ms,
            "ours_accuracy": 100 * ours.score(X_test, y_test),
            "peer_accuracy": 100 * peer.score(scaler.transform(X_test), y_test),
        }
        if with_adam and seed == 0:
            adam = MLPClassifier((10,), activation="tanh", alpha=0.1, random_state=seed)
            record |= {"adam_ms": timed(adam.fit, scaled, y)[0], "ours_beside_adam_ms": ours_ms}
        records.append(record)
    return pd.DataFrame(records).mean()


def print_fits(label, result, *more):
    times = f"{result.ours_ms:.1f}", f"{result.peer_ms:.0f}", f"{result.peer_ms / result.ours_ms:.1f}"
    print_row(label, *times, f"{result.ours_accuracy:.2f}", f"{result.peer_accuracy:.2f}", *more)


def adam_speedup(result):
    return result.adam_ms / result.ours_beside_adam_ms


def time_fits(tables):
    """Print the tables of fits, and return the mean over three-class slices."""
    columns = "dgse (ms)", "L-BFGS peer (ms)", "Ratio", "dgse accuracy", "Peer accuracy"
    print_header("Three classes of", *columns, "Ratio to Adam")
    results = []
    for name, (X, y) in tables.items():
        results.append(compare(splits(X, y, 3, SLICES), with_adam=True))
        print_fits(name, results[-1], f"{adam_speedup(results[-1]):.0f}")
    mean = pd.DataFrame(results).mean()
    print_fits("**Mean**", mean, f"{adam_speedup(mean):.0f}")

    print_header("Other problems", *columns)
    pairs = itertools.chain.from_iterable(splits(X, y, 2, 1) for X, y in tables.values())
    print_fits("Two classes of each dataset", compare(pairs))
    for name in "pendigits", "mfeat-pix":
        print_fits(f"All ten classes of {name}", compare(splits(*tables[name], 10, 1)))
    return mean


def time_predictions(tables):
    print_header("`predict_proba`, ten classes", "dgse (ms)", "Peer (ms)", "Ratio")
    for name in "pendigits", "mfeat-pix":
        X, y = tables[name]
        scaler = MinMaxScaler((-1, 1)).fit(X)
        ours, peer = TanhMLPClassifier(random_state=0).fit(X, y), lbfgs_peer(0).fit(scaler.transform(X), y)
        for n_rows, repeats in (1, 200), (100_000, 3):
            batch = X[np.arange(n_rows) % len(X)]
            scaled = scaler.transform(batch)
            ours_ms = np.median([timed(ours.predict_proba, batch)[0] for _ in range(repeats)])
            peer_ms = np.median([timed(peer.predict_proba, scaled)[0] for _ in range(repeats)])
            print_row(f"{n_rows:,} of {name}", f"{ours_ms:.2f}", f"{peer_ms:.2f}", f"{peer_ms / ours_ms:.1f}")


def time_start():
    print_header("Kernels in a new process", "Seconds")
    script = (
        "from time import process_time as now; from dgse.learners.mlp.classifier import warm_up;"
        "start = now(); warm_up(); print(now() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for label in "Compiled, the first time", "Loaded from the cache":
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds = float(subprocess.check_output([sys.executable, "-c", script], env=environment))
            print_row(label, f"{seconds:.1f}")


def main():
    data_dir = data_dir_argument(__doc__)
    tables = {name: load(name, data_dir) for name in PAPER_DATASETS}
    warnings.simplefilter("ignore", ConvergenceWarning)
    warm_up()
    with threadpool_limits(1):
        mean = time_fits(tables)
        time_predictions(tables)
    time_start()

    targets = {
        f"{LBFGS_SPEEDUP_TARGET} times L-BFGS's speed": mean.peer_ms / mean.ours_ms >= LBFGS_SPEEDUP_TARGET,
        f"{ADAM_SPEEDUP_TARGET} times Adam's speed": adam_speedup(mean) >= ADAM_SPEEDUP_TARGET,
        f"accuracy within {MAX_POINTS_LOST} points": mean.peer_accuracy - mean.ours_accuracy
        <= MAX_POINTS_LOST,
    }
    finish(targets)


if __name__ == "__main__":
    main()
