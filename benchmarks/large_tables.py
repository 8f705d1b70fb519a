"""subclass_auto on long tables, beside LightGBM: accuracy, CPU seconds and the model's size.

    python benchmarks/large_tables.py flights poker --recipes ../shared/data
    python benchmarks/large_tables.py fashion --fashion /usr/share/datasets/fashion-mnist
    python benchmarks/large_tables.py smooth

The recipes' folder holds large.py, which makes flights and poker. Fashion-MNIST is Debian's
dataset-fashion-mnist. It exits 1 if a target is missed; those for time need poker in the same run.
"""

import argparse
import gzip
import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row
from distributed import Client
from lightgbm import LGBMClassifier
from threadpoolctl import threadpool_limits

from dgse.model import fit_model

LEAST_ACCURACY = {"flights": 97.9, "poker": 92.0, "fashion": 88.9}
MOST_TIME = 1.5  # of LightGBM's for poker


def fashion(folder):
    def read(name, header):
        return np.frombuffer(gzip.decompress((folder / f"{name}-ubyte.gz").read_bytes())[header:], np.uint8)

    for part in "train", "t10k":
        pixels = pd.DataFrame(read(f"{part}-images-idx3", 16).reshape(-1, 784)).add_prefix("pixel")
        yield pixels.assign(**{"class": read(f"{part}-labels-idx1", 8)})


def smooth(n_rows=200_000, n_classes=30):
    """Overlapping Gaussian classes, each of its own shape. Regions can add nothing here."""
    generator = np.random.default_rng(0)
    labels = generator.integers(n_classes, size=n_rows + 20_000)
    X = generator.normal(size=(len(labels), 20))
    for label in range(n_classes):
        shape = np.eye(20) + generator.normal(scale=0.1, size=(20, 20))
        X[labels == label] = X[labels == label] @ shape + generator.normal(scale=0.6, size=20)
    frame = pd.DataFrame(X).add_prefix("x").assign(**{"class": labels})
    return frame[:n_rows], frame[n_rows:]


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def measure_dgse(train, test, client):
    model, seconds = timed(fit_model, train, "subclass_auto", client=client)
    predicted, predicting = timed(model.predict, test.drop(columns="class"))
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.dgse"))
        size = path.stat().st_size
    return 100 * np.mean(predicted == test["class"].to_numpy()), seconds, predicting, size / 1e6


def measure_lightgbm(train, test):
    text = train.columns.drop("class").difference(train.select_dtypes("number").columns)
    types = {name: pd.CategoricalDtype(train[name].unique()) for name in text}
    X, new = (frame.drop(columns="class").astype(types) for frame in (train, test))
    peer = LGBMClassifier(min_child_weight=1, reg_lambda=1, n_jobs=1, verbose=-1)
    _, seconds = timed(peer.fit, X, train["class"])
    accuracy, predicting = timed(peer.score, new, test["class"])
    return 100 * accuracy, seconds, predicting, len(peer.booster_.model_to_string()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=[*LEAST_ACCURACY, "smooth"])
    parser.add_argument("--recipes", type=Path, default=Path("../shared/data"))
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--peer-on", nargs="*", help="the tables that LightGBM fits too (default: all)")
    arguments = parser.parse_args()
    makers = {"fashion": lambda: fashion(arguments.fashion), "smooth": smooth}

    own, peer = {}, {}
    print_header("Table", "Method", "Accuracy", "Fit, CPU seconds", "Predict, CPU seconds", "Model, MB")
    # One thread of this process does all the work, so that its clock counts it.
    cluster = {"processes": False, "n_workers": 1, "threads_per_worker": 1}
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with threadpool_limits(1), Client(**cluster, **loopback) as client:
        fit_model("iris", client=client)  # compiles
        for name in arguments.tables:
            train, test = (makers.get(name) or runpy.run_path(arguments.recipes / "large.py")[name])()
            own[name] = measure_dgse(train, test, client)
            print_row(name, "subclass_auto", *(f"{figure:.2f}" for figure in own[name]))
            if arguments.peer_on is None or name in arguments.peer_on:
                peer[name] = measure_lightgbm(train, test)
                print_row(name, "LightGBM", *(f"{figure:.2f}" for figure in peer[name]))

    targets = {
        f"{least}% on {name}": own[name][0] >= least for name, least in LEAST_ACCURACY.items() if name in own
    }
    if "poker" in peer:
        for name in own.keys() & {"flights", "poker"}:
            targets[f"{name} in {MOST_TIME} times LightGBM's time for poker"] = (
                own[name][1] <= MOST_TIME * peer["poker"][1]
            )
    finish(targets)


if __name__ == "__main__":
    main()
