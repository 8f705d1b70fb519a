"""Prediction time of the default subclass ensemble against OneVsOneClassifier over scikit-learn's MLP."""

import timeit
import warnings
from functools import partial

import numpy as np
from common import data_dir_argument, finish, print_header, print_row
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from dgse import SubclassEnsembleClassifier
from dgse.data import load_dataset


def milliseconds(model, X):
    return 1e3 * np.median(
        timeit.repeat(partial(model.predict, X), number=1, repeat=51 if len(X) == 1 else 3)
    )


def main():
    data_dir = data_dir_argument(__doc__)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_header("Dataset", "Members (peer's)", "Rows", "scikit-learn, ms", "dgse, ms", "Ratio")
    ratios = []
    for name in ("cmc", "glass", "ecoli", "vowel", "mfeat-pix"):
        table = load_dataset(name, data_dir=data_dir)
        X = MinMaxScaler((-1, 1)).fit_transform(table.X.to_numpy())
        mlp = MLPClassifier((10,), activation="tanh", solver="lbfgs", alpha=0.1, max_iter=100, random_state=0)
        peer, ours = OneVsOneClassifier(mlp).fit(X, table.y), SubclassEnsembleClassifier().fit(X, table.y)
        for n_rows in (1, 100_000):
            rows = X[np.arange(n_rows) % len(X)]
            peer_ms, ours_ms = milliseconds(peer, rows), milliseconds(ours, rows)
            ratios.append(peer_ms / ours_ms)
            members = f"{len(ours.estimators_)} ({len(peer.estimators_)})"
            print_row(name, members, f"{n_rows:,}", f"{peer_ms:.1f}", f"{ours_ms:.1f}", f"{ratios[-1]:.1f}")
    finish({"no slower than one-vs-one": min(ratios) >= 1})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
