"""A size curve as a whole process on 2 cores: a sweep against GridSearchCV over scikit-learn's MLP.

Both sides cross-validate bagging on 10 folds at sizes 5, 10, ... 50, and then at 50 alone.
"""

import os
import tempfile

from common import data_parser, finish, print_header, print_row, time_python

from dgse.sweep import load_results

JOBS = {"Sizes 5 to 50": range(5, 51, 5), "Size 50 alone": [50]}
PEER = """
import sys
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from dgse.data import load_dataset

sizes, *names = sys.argv[1:]
mlp = MLPClassifier((10,), activation="tanh", solver="lbfgs", alpha=0.1, max_iter=100)
pipeline = make_pipeline(MinMaxScaler((-1, 1)), BaggingClassifier(mlp, random_state=0))
grid = {"baggingclassifier__n_estimators": [int(size) for size in sizes.split(",")]}
folds = StratifiedKFold(10, shuffle=True, random_state=0)
for table in map(load_dataset, names):
    search = GridSearchCV(pipeline, grid, cv=folds, n_jobs=2, refit=False).fit(table.X.to_numpy(), table.y)
    print(search.cv_results_["mean_test_score"][-1])
"""


def run_dgse(sizes, datasets):
    with tempfile.TemporaryDirectory() as out:
        options = ["--methods", "bagging", "--sizes", sizes, "--no-group-copies", "--out", out]
        seconds, _ = time_python("-m", "dgse", "sweep", *datasets, *options)
        return seconds, float(load_results(out).accuracy_by_size[:, :, -1].mean())


def run_peer(sizes, datasets):
    seconds, output = time_python("-c", PEER, sizes, *datasets)
    return seconds, sum(map(float, output.split())) / len(datasets)


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--datasets", nargs="+", default=["abalone", "cmc", "derm", "glass"])
    arguments = parser.parse_args()
    if arguments.data_dir:
        os.environ["DGSE_DATA_DIR"] = arguments.data_dir
    run_dgse("1", ["iris"])  # compiles
    print_header("Job", "scikit-learn, s", "dgse, s", "Ratio", "Accuracy at 50, scikit-learn", "dgse")
    ratios = []
    for job, sizes in JOBS.items():
        ours, peer = (run(",".join(map(str, sizes)), arguments.datasets) for run in (run_dgse, run_peer))
        ratios.append(peer[0] / ours[0])
        print_row(
            job, f"{peer[0]:.0f}", f"{ours[0]:.1f}", f"{ratios[-1]:.1f}", f"{peer[1]:.2%}", f"{ours[1]:.2%}"
        )
    finish({"30 times on the curve": ratios[0] >= 30})


if __name__ == "__main__":
    main()
