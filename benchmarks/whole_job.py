"""Size curves as whole processes on 2 cores: a sweep against GridSearchCV over scikit-learn's MLP."""

import os
import tempfile

from common import data_dir_argument, finish, print_header, print_row, time_python

DATASETS = ["abalone", "cmc", "derm", "glass"]
CURVE, ONE_SIZE = "5-50:5", "50"
MIN_SPEEDUP = 30

# scikit-learn has no subclass ensemble, so there it searches over dgse's, with scikit-learn's MLP inside.
PEER = """
import sys, time
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from dgse import SubclassEnsembleClassifier
from dgse.data import load_dataset

method, sizes, *names = sys.argv[1:]
mlp = MLPClassifier((10,), activation="tanh", solver="lbfgs", alpha=0.1, max_iter=100)
ensemble = (BaggingClassifier if method == "bagging" else SubclassEnsembleClassifier)(mlp, random_state=0)
pipeline = make_pipeline(MinMaxScaler((-1, 1)), ensemble)
grid = {pipeline.steps[-1][0] + "__n_estimators": [int(size) for size in sizes.split(",")]}
folds = StratifiedKFold(10, shuffle=True, random_state=0)
for table in map(load_dataset, names):
    search = GridSearchCV(pipeline, grid, cv=folds, n_jobs=2, refit=False).fit(table.X.to_numpy(), table.y)
    print(search.cv_results_["mean_test_score"][-1])
"""


def run_dgse(*arguments):
    from dgse.sweep import load_results

    with tempfile.TemporaryDirectory() as out:
        seconds, _ = time_python("-m", "dgse.sweep", *arguments, "--out", out)
        return seconds, float(load_results(out).accuracy_by_size[:, :, -1].mean())


def run_peer(method, sizes):
    listed = ",".join(map(str, range(5, 51, 5))) if sizes == CURVE else sizes
    seconds, output = time_python("-c", PEER, method, listed, *DATASETS)
    return seconds, sum(map(float, output.split())) / len(DATASETS)


def main():
    if data_dir := data_dir_argument(__doc__):
        os.environ["DGSE_DATA_DIR"] = data_dir
    run_dgse()  # compiles
    print_header("Job", "scikit-learn, s", "dgse, s", "Ratio", "Accuracy at 50, scikit-learn", "dgse")
    targets = {}
    for method in ("bagging", "subclass_equidistant"):
        for sizes in (CURVE, ONE_SIZE):
            ours = run_dgse(*DATASETS, "--methods", method, "--sizes", sizes)
            peer = run_peer(method, sizes)
            ratio = peer[0] / ours[0]
            job = f"{method}, {'sizes 5 to 50' if sizes == CURVE else 'size 50 alone'}"
            print_row(
                job, f"{peer[0]:.0f}", f"{ours[0]:.1f}", f"{ratio:.1f}", f"{peer[1]:.2%}", f"{ours[1]:.2%}"
            )
            if sizes == CURVE:
                targets[f"{MIN_SPEEDUP} times on {method}"] = ratio >= MIN_SPEEDUP
    finish(targets)


if __name__ == "__main__":
    main()
