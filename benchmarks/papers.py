"""The tables of docs/papers.md: both presets as whole commands, repeated rows, and har by held-out subject.

The last needs har-subjects.csv.gz in the data folder: a `subject` for each row of har.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_dir_argument, print_header, print_row, time_python, warm_cluster
from sklearn.model_selection import StratifiedKFold

from dgse import report
from dgse.data import load_dataset
from dgse.data.audit import audit
from dgse.sweep import compare_with_paper, load_results, sweep_ensembles, sweep_features
from dgse.sweep.presets import PRESETS


def run_command(preset, data_dir, *options):
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "dgse.sweep", "--preset", preset, "--data-dir", data_dir]
        seconds, _ = time_python(*command, *options, "--out", out)
        print(f"\n{' '.join([preset, *options])} took {seconds:.0f} s.")
        return load_results(out)


def print_table(corner, ours, paper=None):
    """Accuracies in percent, with the paper's in brackets where it has one."""
    printed = (pd.DataFrame() if paper is None else paper).reindex_like(ours)
    print_header(corner, *(f"`{method}`" for method in ours))
    for label, row in ours.iterrows():
        brackets = printed.loc[label].map(" ({:.2f})".format, na_action="ignore").fillna("")
        print_row(label, *(row.map("{:.2f}".format) + brackets))


def mean_accuracy(results):
    return 100 * results.accuracy.mean("fold", skipna=False).to_pandas()


def print_subclass_paper(results):
    ours, paper = mean_accuracy(results), compare_with_paper(results)["paper"].unstack()
    ours.loc["**Mean**"], paper.loc["**Mean**"] = ours.mean(), paper.mean()
    print_table("Dataset", ours, paper)
    for finding in report.verdict, report.wilcoxon_tests, report.win_tie_loss, report.friedman_test:
        print(f"\n{finding(results)}")


def print_size_curves(results):
    """Means over datasets. A code cannot be shorter than its pairs, so many classes need many members."""
    curves = 100 * results.accuracy_by_size.sel(ensemble_size=[1, 5, 15, 25, 50]).mean("fold", skipna=False)
    three_classes = curves.isel(dataset=results.n_classes.values == 3)
    for corner, part in ("All datasets, members", curves), ("Three classes, members", three_classes):
        print_table(corner, part.mean("dataset", skipna=False).to_pandas().drop("single").T)


def print_pam_paper(results):
    paper = compare_with_paper(results)["paper"]
    for dataset in results.dataset.values:
        ours = mean_accuracy(results.sel(dataset=dataset))
        print_table(f"{dataset}, k", ours.T, paper[dataset].unstack().T)


def print_repeated_rows(data_dir):
    """Score the same test rows with and without their copies among the training rows."""
    methods = PRESETS["subclass-paper"].methods
    print_header("Dataset", "Rows", "Tested with a copy in training", *(f"`{name}`" for name in methods))
    for name in PRESETS["subclass-paper"].datasets + PRESETS["pam-paper"].datasets:
        table = load_dataset(name, data_dir=data_dir)
        sets = audit(table, group_copies=True, act=False).groups
        folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(table.X, table.y))
        n_parted = sum(np.isin(sets[test], sets[train]).sum() for train, test in folds)
        if n_parted == 0:
            continue
        worth = ["-"] * len(methods)
        if name in PRESETS["subclass-paper"].datasets:
            purged = [(train[~np.isin(sets[train], sets[test])], test) for train, test in folds]
            with_copies, without = (
                mean_accuracy(sweep_ensembles([table], methods, cv=cv, progress=False)).iloc[0]
                for cv in (folds, purged)
            )
            worth = (with_copies - without).map("{:+.2f}".format)
        print_row(name, f"{len(sets):,}", n_parted, *worth)


def print_har_by_subject(data_dir):
    har = load_dataset("har", data_dir=data_dir)
    subjects = pd.read_csv(Path(data_dir, "har-subjects.csv.gz"))["subject"]
    with warm_cluster(2) as client:
        results = sweep_features(
            {"har": (har.X, har.y, subjects)}, [50, 100, 200], PRESETS["pam-paper"].methods, client=client
        )
    print_table("har by subject, k", mean_accuracy(results.sel(dataset="har")).T)


def main():
    data_dir = data_dir_argument(__doc__) or os.environ["DGSE_DATA_DIR"]
    with pd.option_context("display.width", None, "display.max_columns", None):
        print_subclass_paper(run_command("subclass-paper", data_dir))
    print_size_curves(run_command("subclass-paper", data_dir, "--sizes", "1-50"))
    print_pam_paper(run_command("pam-paper", data_dir))
    print_har_by_subject(data_dir)
    print_repeated_rows(data_dir)


if __name__ == "__main__":
    main()
