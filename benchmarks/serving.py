"""What a saved subclass_auto model costs to ask: one row, one command, and many rows.

    python benchmarks/serving.py TABLE

TABLE is a CSV file with the label in the column "class". The peer is LGBMClassifier with its defaults.
Times are CPU times on one thread. Exits 1 if a target is missed.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from dgse.data import Table
from dgse.model import fit_model, load_model

TRAINING_ROWS = 6000
PEER = """
import pickle, pandas as pd
peer, types = pickle.load(open("peer.pickle", "rb"))
rows = pd.read_csv("one.csv").astype(types)
pd.DataFrame(peer.predict_proba(rows), columns=peer.classes_).to_csv("peer.csv", index=False)
"""
# A child's peak memory starts at its parent's, so a small process starts the one to be measured.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


def python(folder, *arguments):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True)
    if run.returncode:
        sys.exit(run.stderr.decode())
    return [float(word) for word in run.stdout.split()]


def seconds_and_megabytes(folder, *arguments):
    return python(folder, "-c", MEASURED, sys.executable, *arguments)


def predicting(name):
    return "-m", "dgse", "predict", "m.dgse", name, "--out", f"out{Path(name).suffix}"


def milliseconds(ask):
    return 1e3 * np.median(timeit.repeat(ask, timer=time.process_time, number=10, repeat=21)) / 10


def compare(what, ours, peer):
    print_row(what, f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}")
    return ours / peer


def measure(frame, folder, n_rows):
    X, y = frame.drop(columns="class"), frame["class"]
    X[:1].to_csv(folder / "one.csv", index=False)
    fit_model(Table("table", X, y), "subclass_auto").save(folder / "m.dgse")
    typed = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    peer = LGBMClassifier(n_jobs=1, verbose=-1).fit(typed, y)
    (folder / "peer.pickle").write_bytes(pickle.dumps((peer, typed.dtypes.to_dict())))

    print_header("One row", "dgse", "LightGBM", "Ratio")
    # Asked in a new process, as a server would be: one that has trained holds the compiled kernels.
    ours = python(folder, str(Path(__file__).resolve()), "--ask", "m.dgse", "one.csv")[0]
    first = typed[:1]
    targets = {"one row": compare("A call, ms", ours, milliseconds(lambda: peer.predict_proba(first))) <= 1}
    commands = (
        min(seconds_and_megabytes(folder, *arguments)[0] for _ in range(3))
        for arguments in (predicting("one.csv"), ("-c", PEER))
    )
    targets["start-up"] = compare("A command, s", *commands) <= 0.5

    print_header("Peak memory, MB", f"{n_rows:,} rows", f"{10 * n_rows:,} rows", "Added")
    for suffix, write in (".csv", pd.DataFrame.to_csv), (".parquet", pd.DataFrame.to_parquet):
        peaks = []
        for stem, count in ("few", n_rows), ("many", 10 * n_rows):
            write(X.sample(count, replace=True, random_state=0), folder / f"{stem}{suffix}", index=False)
            peaks.append(seconds_and_megabytes(folder, *predicting(stem + suffix))[1])
        print_row(suffix, *(f"{value:.0f}" for value in (*peaks, peaks[1] - peaks[0])))
        targets[f"memory for {suffix}"] = peaks[1] - peaks[0] < 50
    finish(targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--rows", type=int, default=50_000, help="in the smaller of the two files")
    parser.add_argument("--ask", metavar="MODEL", help="only time this model on the first row of TABLE")
    arguments = parser.parse_args()
    frame = pd.read_csv(arguments.table)
    if arguments.ask:
        model, row = load_model(arguments.ask), frame.to_dict("records")[0]
        print(milliseconds(lambda: model.predict_proba(row)))
        return
    with tempfile.TemporaryDirectory() as folder:
        frame = frame.sample(min(len(frame), TRAINING_ROWS), random_state=0)
        measure(frame, Path(folder), arguments.rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
