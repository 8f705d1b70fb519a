"""Compare subclass_plus with its peers: accuracy, log loss and fit time on the paper's 14 datasets.

    python benchmarks/accuracy.py --data-dir DATA_DIR --out runs/accuracy

The scores are those of stratified 10-fold cross-validation, repeated for each fold seed. Exits 1 unless
subclass_plus beats ExtraTreesClassifier() by the target margin. This one is slow: see
docs/subclass-plus.md.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from common import PAPER_DATASETS, finish, print_header, print_row, warm_cluster
from sklearn.datasets import load_iris
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from dgse.data import TableEncoder, load_dataset, read_table
from dgse.data.audit import audit
from dgse.ensembles.named import make_method
from dgse.sweep import sweep_ensembles

UNSEEN = ("breast_cancer", "digits", "iris")
PLUS, TREES = "subclass_plus", "extra_trees"
METHODS = (PLUS, TREES, "random_forest", "svm")
TARGET_MARGIN = 0.3


def folds_of(table, seed, keep_copies):
    """Ten folds. Unless copies are kept, a training fold loses the rows that repeat one of its test rows."""
    folds = list(StratifiedKFold(10, shuffle=True, random_state=seed).split(table.X, table.y))
    sets = audit(table, group_copies=True, act=False).groups
    return (
        folds if keep_copies else [(train[~np.isin(sets[train], sets[test])], test) for train, test in folds]
    )


def cross_validate(tables, methods, seeds, client, out, keep_copies):
    """Each method's mean scores, for each dataset and fold seed."""

    def mean_scores(table, seed):
        folder = out and out / f"{table.name}-{seed}-{'with' if keep_copies else 'without'}-copies"
        folds = folds_of(table, seed, keep_copies)
        grid = sweep_ensembles([table], methods, cv=folds, random_state=seed, client=client, out=folder)
        return grid[["accuracy", "log_loss"]].mean("fold", skipna=False).sel(method_name=methods)

    return xr.concat(
        [xr.concat([mean_scores(table, seed) for table in tables], "dataset") for seed in seeds], "seed"
    )


def print_worth_of_copies(tables, methods, seeds, client, out):
    """The points of accuracy that each method owes to test rows whose copy it was trained on."""
    for table in tables:
        if len(set(audit(table, group_copies=True, act=False).groups)) < len(table.y):
            kept, dropped = (
                cross_validate([table], methods, seeds, client, out, keep) for keep in (True, False)
            )
            print_values(table.name, 100 * (kept - dropped).accuracy.mean(["seed", "dataset"]).values, "+.2f")


def fit_seconds(method, tables):
    """CPU time to fit one training fold of every table, on one thread."""
    make_method(method).fit(*load_iris(return_X_y=True))  # compiles
    seconds = 0.0
    for table in tables:
        X, y = np.asarray(TableEncoder().fit_transform(table.X)), np.asarray(table.y)
        rows, _ = next(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))
        started = time.process_time()
        make_method(method).fit(X[rows], y[rows])
        seconds += time.process_time() - started
    return seconds


def print_values(label, values, style):
    print_row(label, *("-" if pd.isna(value) else format(value, style) for value in values))


def print_scores(scores, seeds):
    accuracy = 100 * scores.accuracy
    for dataset in accuracy.dataset.values:
        print_values(dataset, accuracy.sel(dataset=dataset).mean("seed", skipna=False).values, ".2f")
    by_seed = accuracy.mean("dataset", skipna=False)
    print_values("**Mean accuracy, %**", by_seed.mean("seed", skipna=False).values, ".2f")
    for seed, values in zip(seeds, by_seed.values, strict=True):
        print_values(f"Mean for fold seed {seed}", values, ".2f")
    print_values("**Mean log loss**", scores.log_loss.mean(["seed", "dataset"], skipna=False).values, ".3f")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data-dir", help="folder of the datasets (default: DGSE_DATA_DIR)")
    parser.add_argument("--out", type=Path, help="keep results here, so that a stopped run resumes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="fold seeds")
    parser.add_argument("--methods", nargs="+", default=METHODS, help=f"{PLUS} and {TREES} are always run")
    parser.add_argument(
        "--unseen",
        nargs="*",
        metavar="FILE",
        help="use scikit-learn's small datasets and these files instead, and train on no copy of a test row",
    )
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--only",
        choices=["scores", "time", "copies"],
        help="print one part of the table, or what copies are worth",
    )
    arguments = parser.parse_args()
    if arguments.unseen is None:
        tables = [load_dataset(name, data_dir=arguments.data_dir) for name in PAPER_DATASETS]
        target = TARGET_MARGIN
    else:
        tables = [*map(load_dataset, UNSEEN), *map(read_table, arguments.unseen)]
        target = 0
    methods = list(dict.fromkeys([PLUS, TREES, *arguments.methods]))

    print_header("", *(f"`{method}`" for method in methods))
    if arguments.only == "copies":
        with warm_cluster(arguments.workers) as client:
            print_worth_of_copies(tables, methods, arguments.seeds, client, arguments.out)
        return
    margin = None
    if arguments.only != "time":
        with warm_cluster(arguments.workers) as client:
            keep_copies = arguments.unseen is None  # as the paper does
            scores = cross_validate(tables, methods, arguments.seeds, client, arguments.out, keep_copies)
        print_scores(scores, arguments.seeds)
        mean = 100 * scores.accuracy.mean(["seed", "dataset"], skipna=False)
        margin = float(mean.sel(method_name=PLUS) - mean.sel(method_name=TREES))
    if arguments.only != "scores":
        seconds = np.array([fit_seconds(method, tables) for method in methods])
        print_values(f"**Fit time, `{TREES}` = 1**", seconds / seconds[methods.index(TREES)], ".1f")
    if margin is not None:
        print(f"\n{PLUS} leads {TREES} by {margin:.2f} points.")
        finish({f"a lead of {target} points": margin >= target})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
