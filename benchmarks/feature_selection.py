"""Compare the feature selectors' accuracy, and time them against the package mrmr-selection.

    python benchmarks/feature_selection.py --data-dir DATA_DIR [accuracy] [speed]

DATA_DIR, or a folder in it, holds NAME.csv.gz for mfeat, har, isolet, leaves and semeion. It needs dgse's
"benchmark" and "clarans" extras. Times are CPU time on one thread. Exits 1 if a target is missed.
"""

import os
import sys
import time
from functools import cache
from pathlib import Path

import pandas as pd
from common import data_parser, print_frame, print_header, print_row, run_parts
from threadpoolctl import threadpool_limits

from dgse import MRMRSelector, PAMSelector
from dgse.data import read_table
from dgse.sweep import sweep_features

TABLES = ("mfeat", "har", "isolet", "leaves", "semeion")
METHODS = ["all", "pam_discriminant", "pam", "clarans", "dbscan", "mrmr", "hierarchical", "random", "anova"]
K = 50


@cache
def load(data_dir, name):
    folder = Path(data_dir or os.environ.get("DGSE_DATA_DIR", "."))
    path = next(folder.rglob(f"{name}.csv.gz"), None)
    return read_table(path) if path else sys.exit(f"There is no {name}.csv.gz in {folder}.")


def timed(function, *arguments, **options):
    started = time.process_time()
    value = function(*arguments, **options)
    return time.process_time() - started, value


def accuracy(arguments):
    tables, means = {name: load(arguments.data_dir, name) for name in TABLES}, {}
    for heading, classifier in ("Naive Bayes", "nb"), ("SVM", "svm"):
        results = sweep_features(tables, [20, K], METHODS, classifier=classifier, cv=3, progress=False)
        means[heading] = 100 * results["accuracy"].mean(["dataset", "k", "fold"], skipna=False).to_pandas()
    scores = pd.DataFrame(means)
    print_frame("Mean accuracy, %", scores.rename("`{}`".format), ".1f")
    lead = scores.loc["pam_discriminant"] - scores.loc["mrmr"]
    return {"a lead of 3 points over mRMR": lead.min() >= 3}


def speed(arguments):
    from mrmr import mrmr_classif

    table = load(arguments.data_dir, "mfeat")
    X, y = table.X, pd.Series(table.y)
    theirs, picks = timed(mrmr_classif, X, y, K, n_jobs=1, show_progress=False)
    selectors = {"mrmr": MRMRSelector(K), "pam_discriminant": PAMSelector(K, representative="discriminant")}
    ours = {name: min(timed(selector.fit, X, y)[0] for _ in range(3)) for name, selector in selectors.items()}
    n_same = (X.columns[selectors["mrmr"].order_] == picks).sum()
    print_header("mrmr-selection, s", *(f"`{name}`, s" for name in ours), "Same picks, in order")
    print_row(f"{theirs:.1f}", *map("{:.3f}".format, ours.values()), f"{n_same} of {K}")
    return {"5 times its speed": theirs >= 5 * max(ours.values()), "the package's picks": n_same == K}


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(data_parser(__doc__), accuracy, speed)
