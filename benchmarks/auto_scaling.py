"""How subclass_auto grows with the classes and the rows, and what a second worker gains.

    python benchmarks/auto_scaling.py classes
    python benchmarks/auto_scaling.py rows
    python benchmarks/auto_scaling.py workers --table ARENA_DIR/leaves.csv.gz

The first two report CPU time. The third reports wall time, so it needs two idle cores. Each exits 1 if a
target is missed.
"""

import argparse
import pickle
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
from common import finish, print_header, print_row, warm_cluster
from sklearn.datasets import load_iris, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits

from dgse import SubclassAutoClassifier
from dgse.data import read_table
from dgse.model import fit_model

N_FEATURES, FAMILY_SIZE, ROWS_PER_CLASS, TEST_ROWS_PER_CLASS = 32, 10, 20, 10
TEST_ROWS = 10_000


def gaussian_families(n_classes):
    """Training and test rows of classes that lie close to the others of their family."""
    generator = np.random.default_rng(0)
    families = generator.normal(scale=1.5, size=(n_classes // FAMILY_SIZE, N_FEATURES))
    means = families.repeat(FAMILY_SIZE, axis=0) + generator.normal(scale=0.6, size=(n_classes, N_FEATURES))
    y = np.tile(np.arange(n_classes), ROWS_PER_CLASS + TEST_ROWS_PER_CLASS)
    X = means[y] + generator.normal(size=(len(y), N_FEATURES))
    cut = ROWS_PER_CLASS * n_classes
    return X[:cut], y[:cut], X[cut:], y[cut:]


def clustered_rows(n_rows):
    X, y = make_classification(n_rows + TEST_ROWS, 20, n_informative=10, n_classes=5, random_state=0)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def measure(X, y, test_X, test_y):
    with threadpool_limits(1):
        SubclassAutoClassifier().fit(*load_iris(return_X_y=True))  # compiles
        memory, started = psutil.Process().memory_info().rss, time.process_time()
        model = SubclassAutoClassifier(random_state=0).fit(X, y)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {
            "Members": len(model.pairs_),
            "Fit, CPU seconds": seconds,
            "Added memory, MB": (peak - memory) / 1e6,
            "Model, MB": len(pickle.dumps(model)) / 1e6,
            "Accuracy": 100 * model.score(test_X, test_y),
            "LDA's accuracy": 100 * LinearDiscriminantAnalysis().fit(X, y).score(test_X, test_y),
        }


def compare(label, make_rows, sizes):
    figures = []
    for size in sizes:
        # A process for each, since peak memory is never reset.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            figures.append(pool.submit(measure, *make_rows(size)).result())
    print_header(label, *figures[0])
    for size, row in zip(sizes, figures, strict=True):
        print_row(
            f"{size:,}",
            *(f"{value:,}" if isinstance(value, int) else f"{value:.1f}" for value in row.values()),
        )
    return figures


def classes():
    few, many = compare("Classes", gaussian_families, [100, 1000])
    return {
        "at most 15 times the time": many["Fit, CPU seconds"] <= 15 * few["Fit, CPU seconds"],
        "a model under 100 MB": many["Model, MB"] < 100,
        "within a point of LDA": all(row["Accuracy"] >= row["LDA's accuracy"] - 1 for row in (few, many)),
    }


def rows():
    few, many = compare("Rows", clustered_rows, [50_000, 500_000])
    costs = "Fit, CPU seconds", "Added memory, MB"
    return {f"at most 12 times the figure for {cost!r}": many[cost] <= 12 * few[cost] for cost in costs}


def workers(path):
    table, seconds = read_table(path), {}
    print_header("Workers", "Fit, wall seconds")
    for n_workers in 1, 2:
        with warm_cluster(n_workers) as client:
            times = []
            for _ in range(2):  # the first also loads the compiled code
                started = time.perf_counter()
                fit_model(table, "subclass_auto", client=client)
                times.append(time.perf_counter() - started)
        seconds[n_workers] = min(times)
        print_row(n_workers, f"{seconds[n_workers]:.1f}")
    print(f"\nTwo workers are {seconds[1] / seconds[2]:.2f} times as fast as one.")
    return {"1.5 times as fast on two workers": seconds[1] >= 1.5 * seconds[2]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["classes", "rows", "workers"])
    parser.add_argument("--table", help="the file that the workers fit")
    arguments = parser.parse_args()
    if arguments.part != "workers":
        finish(classes() if arguments.part == "classes" else rows())
    elif arguments.table is None:
        parser.error("workers needs --table")
    else:
        finish(workers(arguments.table))


if __name__ == "__main__":
    main()
