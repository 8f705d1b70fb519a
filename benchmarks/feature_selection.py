"""Compare the feature selectors' accuracy, time them against mrmr-selection, and try k="auto".

    python benchmarks/feature_selection.py --data-dir DATA_DIR [PART ...]

The parts are bayes, svm, speed, auto, noise and wide; by default all. DATA_DIR, or a folder in it, holds
NAME.csv.gz for mfeat, har, isolet, leaves and semeion. "speed" needs dgse's "benchmark" extra, and the
accuracies its "clarans" extra. Times are CPU time on one thread. Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row, time_python
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from dgse import ColumnSelector
from dgse.data import read_table
from dgse.model import load_model
from dgse.selection.counts import with_count
from dgse.selection.named import SELECTOR_NAMES, make_selector
from dgse.sweep import sweep_features

TABLES = ("mfeat", "har", "isolet", "leaves", "semeion")
CLUSTERINGS = ("hierarchical", "clarans", "dbscan")
METHODS = [
    *("all", "random", "anova", "mrmr", "pam", *CLUSTERINGS, "pam_relevance", "pam_discriminant"),
    *(f"{name}(representative=discriminant)" for name in CLUSTERINGS),
]


@cache
def load(folder, name):
    path = next(folder.rglob(f"{name}.csv.gz"), None)
    return read_table(path) if path else sys.exit(f"There is no {name}.csv.gz in {folder}.")


def timed(function, *arguments, **options):
    started = time.process_time()
    value = function(*arguments, **options)
    return time.process_time() - started, value


def compare(folder, k, classifier, cv):
    """Print and return the percent right by method and table, averaged over folds and k."""
    tables = {name: load(folder, name) for name in TABLES}
    results = sweep_features(tables, k, METHODS, classifier=classifier, cv=cv, progress=False)
    scores = 100 * results["accuracy"].mean(["k", "fold"], skipna=False).to_pandas().T
    scores["Mean"] = scores.mean(axis=1, skipna=False)
    print_header(f"{classifier}, k = {k}, {cv} folds", *scores.columns)
    for method, row in scores.iterrows():
        print_row(f"`{method}`", *(f"{score:.1f}" for score in row))
    return scores


def bayes(folder):
    scores = compare(folder, 50, "nb", 10).loc["pam_discriminant"]
    return {"96.5% on mfeat": scores["mfeat"] >= 96.5, "87.5% on har": scores["har"] >= 87.5}


def svm(folder):
    means = compare(folder, [20, 50], "svm", 3)["Mean"]
    return {"a lead of 3 points over mRMR": means["pam_discriminant"] - means["mrmr"] >= 3}


def speed(folder):
    from mrmr import mrmr_classif

    targets = {}
    print_header("k = 50", "mrmr-selection", "`mrmr`", "Same picks, in order", "`pam_discriminant`")
    for name in TABLES:
        table = load(folder, name)
        X, y = table.X, pd.Series(table.y)
        theirs, picks = timed(mrmr_classif, X, y, 50, n_jobs=1, show_progress=False)
        cells = []
        for method in ("mrmr", "pam_discriminant"):
            selector = with_count(make_selector(method), 50)
            ours = min(timed(selector.fit, X, y)[0] for _ in range(3))
            cells.append(f"{ours:.3f} s ({theirs / ours:.0f}x)")
            targets[f"5 times for {method} on {name}"] = theirs / ours >= 5
            if method == "mrmr":
                n_same = (X.columns[selector.order_] == picks).sum()
                cells.append(f"{n_same} of 50")
                targets[f"the package's picks on {name}"] = n_same == 50
        print_row(name, f"{theirs:.1f} s", *cells)
    return targets


def auto(folder):
    """Train by the command line on half of mfeat, and predict the rest from the kept columns alone."""
    table, targets = load(folder, "mfeat"), {}
    rows = table.X.copy().assign(digit=table.y)
    print_header("Half of mfeat, seed", "Columns kept", "Right on the other half")
    for seed in range(5):
        train, test = train_test_split(rows, test_size=0.5, stratify=table.y, random_state=seed)
        with tempfile.TemporaryDirectory() as work:
            train.to_csv(f"{work}/train.csv", index=False)
            options = ["--k", "auto", "--selector", "pam_discriminant", "--model", f"{work}/model.dgse"]
            time_python("-m", "dgse", "fit", f"{work}/train.csv", *options)
            model = load_model(f"{work}/model.dgse")
            test[model.required_features].to_csv(f"{work}/test.csv", index=False)
            right = (model.predict(f"{work}/test.csv") == test["digit"]).mean()
        print_row(seed, len(model.required_features), f"{right:.1%}")
        targets[f"96.5% from 100 columns, seed {seed}"] = (
            len(model.required_features) <= 100 and right >= 0.965
        )
    return targets


def noise(_):
    """Many features and few rows, where a selection that saw the test rows would score far above chance."""
    rng, n_rows = np.random.default_rng(0), 300
    X, y = rng.normal(size=(n_rows, 600)), rng.permutation(np.arange(n_rows) % 3)
    results = sweep_features({"noise": (X, y)}, [20, "auto"], SELECTOR_NAMES, cv=3, progress=False)
    scores = results["accuracy"].mean("fold", skipna=False).squeeze("dataset").to_pandas()
    print_header("Noise, 3 classes", "k = 20", "auto")
    for method, row in scores.iterrows():
        print_row(f"`{method}`", *(f"{score:.1%}" for score in row))
    standard_error = np.sqrt(2 / 9 / n_rows)
    return {"chance on noise": (abs(scores - 1 / 3) < 3 * standard_error).all(axis=None)}


def wide(_):
    """Of 20,000 features that share 30 hidden factors, the first 20 also follow the classes."""
    rng, y = np.random.default_rng(0), np.arange(200) % 4
    X = rng.normal(size=(200, 30)) @ rng.normal(size=(30, 20_000)) / 6 + rng.normal(size=(200, 20_000))
    X[:, :20] += 1.5 * rng.normal(size=(4, 20))[y]
    targets = {}
    print_header("200 rows, 20,000 features", "k", "Time", "Kept", "Of which informative")
    for method, k in [("mrmr", 20), ("pam", 20), ("pam_discriminant", 20), ("pam_discriminant", "auto")]:
        seconds, selector = timed(ColumnSelector(make_selector(method), k).fit, X, y)
        print_row(f"`{method}`", k, f"{seconds:.1f} s", selector.k_, selector.get_support()[:20].sum())
        targets[f"{k} of 20,000 features by {method}"] = k in ("auto", selector.k_)
    return targets


def main():
    parts = {part.__name__: part for part in (bayes, svm, speed, auto, noise, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("parts", nargs="*", metavar="PART")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    targets = {}
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            targets |= parts[name](arguments.data_dir)
    finish(targets)


if __name__ == "__main__":
    main()
