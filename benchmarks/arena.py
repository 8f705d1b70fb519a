"""Compare subclass_auto with its peers on harder tables: accuracy, log loss, CPU time and model size.

    python benchmarks/arena.py ARENA_DIR --out runs/arena

ARENA_DIR holds one NAME.csv.gz for each table, with the label in the column "class"; docs/subclass-auto.md
lists the tables. Scores are pooled over three stratified folds, and every method has its defaults and one
thread. Exits 1 if a target is missed. It takes over 12 CPU minutes, most of them the peers'.
"""

import argparse
import json
import pickle
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row
from lightgbm import LGBMClassifier
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from dgse.data import TableEncoder
from dgse.ensembles.named import make_method

AUTO, PLUS, LIGHTGBM, XGBOOST = "subclass_auto", "subclass_plus", "lightgbm", "xgboost"
METHODS = (AUTO, PLUS, "subclass_equidistant", "extra_trees", "random_forest", XGBOOST, LIGHTGBM, "logistic")
MAX_ROWS = 9000
LEAST_PROBABILITY = 1e-15


def make(method):
    if method == LIGHTGBM:
        return LGBMClassifier(n_jobs=1, verbose=-1)
    if method == XGBOOST:
        from xgboost import XGBClassifier

        return XGBClassifier(n_jobs=1, enable_categorical=True)
    if method == "logistic":
        return make_pipeline(StandardScaler(), LogisticRegression())
    return make_method(method).set_params(random_state=0)


def read(path):
    frame = pd.read_csv(path)
    if len(frame) > MAX_ROWS:
        frame = frame.sample(MAX_ROWS, random_state=0)
    y = pd.factorize(frame.pop("class"), sort=True)[0]
    return frame.set_axis([f"x{position}" for position in range(frame.shape[1])], axis=1), y


def features_for(method, frame, train, test):
    if method in (LIGHTGBM, XGBOOST):
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), "category"))
        return frame.iloc[train], frame.iloc[test]
    encoder = TableEncoder().fit(frame.iloc[train])
    return encoder.transform(frame.iloc[train]), encoder.transform(frame.iloc[test])


def measure(method, frame, y):
    make(method).fit(*load_iris(return_X_y=True)).predict_proba([[5.0, 3.0, 4.0, 1.0]])  # compiles
    probabilities, fit_seconds, predict_seconds = np.zeros((len(y), y.max() + 1)), 0.0, 0.0
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(frame, y):
        seen, unseen = features_for(method, frame, train, test)
        present, targets = np.unique(y[train], return_inverse=True)
        started = time.process_time()
        model = make(method).fit(seen, targets)
        fitted = time.process_time()
        probabilities[np.ix_(test, present)] = model.predict_proba(unseen)
        fit_seconds += fitted - started
        predict_seconds += time.process_time() - fitted
    return {
        "accuracy": 100 * np.mean(probabilities.argmax(axis=1) == y),
        "log_loss": -np.log(probabilities[np.arange(len(y)), y].clip(LEAST_PROBABILITY)).mean(),
        "fit": fit_seconds,
        "predict": predict_seconds,
        "megabytes": len(pickle.dumps(model)) / 1e6,
    }


def measure_all(paths, methods, out):
    """A frame with a row for each table, and a column for each figure and method."""
    figures = {}
    for path in paths:
        name, table = path.name.removesuffix(".csv.gz"), read(path)
        for method in methods:
            kept = out and out / f"{name}.{method}.json"
            if kept and kept.exists():
                figures[name, method] = json.loads(kept.read_text())
                continue
            figures[name, method] = measure(method, *table)
            if kept:
                kept.write_text(json.dumps(figures[name, method]))
    return pd.DataFrame(figures).T.unstack().reindex(columns=methods, level=1)


def print_figures(figures):
    print_header("", *(f"`{method}`" for method in figures.accuracy))
    rows = [
        *((name, values, ".2f") for name, values in figures.accuracy.iterrows()),
        ("**Mean accuracy, %**", figures.accuracy.mean(), ".2f"),
        ("**Mean log loss**", figures.log_loss.mean(), ".3f"),
        ("**Fit, CPU seconds**", figures.fit.sum(), ".0f"),
        ("**Predict, CPU seconds**", figures.predict.sum(), ".1f"),
        ("**Largest model, MB**", figures.megabytes.max(), ".0f"),
    ]
    for label, values, style in rows:
        print_row(label, *(format(value, style) for value in values))


def targets_of(figures):
    behind = figures.accuracy.drop(columns=AUTO).max(axis=1) - figures.accuracy[AUTO]
    log_loss, fit, predict = figures.log_loss.mean(), figures.fit.sum(), figures.predict.sum()
    return {
        "a mean accuracy of 90.2": figures.accuracy[AUTO].mean() >= 90.2,
        "no table 1.5 points behind its best peer": behind.max() <= 1.5,
        f"less log loss than {PLUS}": log_loss[AUTO] < log_loss[PLUS],
        "fitting in LightGBM's time": fit[AUTO] <= fit[LIGHTGBM],
        "predicting in 3 times LightGBM's time": predict[AUTO] <= 3 * predict[LIGHTGBM],
        "the leaves model under 45 MB": figures.megabytes[AUTO].get("leaves", 0) < 45,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, help="keep figures here, so that a stopped run resumes")
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--no-targets", action="store_true", help="for tables other than the twelve")
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.glob("*.csv.gz"))
    if not paths:
        parser.error(f"{arguments.folder} holds no .csv.gz file")
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    figures = measure_all(paths, list(arguments.methods), arguments.out)
    print_figures(figures)
    if not arguments.no_targets and {AUTO, PLUS, LIGHTGBM} <= set(arguments.methods):
        finish(targets_of(figures))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # classes of two rows, and peers that stop before they converge
    with threadpool_limits(1):
        main()
