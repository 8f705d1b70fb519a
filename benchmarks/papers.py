"""Repeat the two papers' experiments, and print their accuracies beside the papers' own.

python benchmarks/papers.py --data-dir DATA_DIR [subclass] [pam] [sizes]
"""

import pandas as pd
from common import data_parser, print_frame, run_parts

from dgse import report
from dgse.sweep import compare_with_paper, run_preset


def preset(name, arguments, **options):
    return run_preset(name, data_dir=arguments.data_dir, workers=arguments.workers, progress=False, **options)


def subclass(arguments):
    results = preset("subclass-paper", arguments)
    scores = compare_with_paper(results)
    means = scores.groupby("method_name", sort=False)[["dgse", "paper"]].mean().rename("`{}`".format)
    print_frame("Mean accuracy, %", means.rename(columns={"paper": "Paper"}), ".2f")
    print_frame("Less the paper's", scores["difference"].unstack(), "+.2f")

    ours = scores["dgse"].unstack()
    lead = ours["subclass_equidistant"] - ours["bagging"]
    has_three_classes = results.n_classes.to_pandas() == 3
    print(f"\nLead over bagging with three classes: {lead[has_three_classes].mean():+.2f}")
    print(f"Lead over bagging with more classes: {lead[~has_three_classes].mean():+.2f}")
    for finding in report.verdict, report.wilcoxon_tests:
        print(f"\n{finding(results)}")


def sizes(arguments):
    """A code cannot be shorter than its pairs of classes, so some means are missing."""
    results = preset("subclass-paper", arguments, sizes=[5, 15, 25, 50])
    curves = 100 * results.accuracy_by_size.mean(["dataset", "fold"], skipna=False).to_pandas()
    print_frame("Members", curves.drop("single").T, ".2f")


def pam(arguments):
    results = preset("pam-paper", arguments)
    printed = compare_with_paper(results)
    ours = 100 * results.accuracy.mean("fold", skipna=False).to_series().unstack("method_name")
    ours["Paper"] = printed["paper"].xs("pam_raw", level="method_name")
    shown = ours.query("k in (50, 250)")[["Paper", "pam_raw", "pam", "random", "all"]]
    print_frame("Accuracy, %", shown.set_axis([f"{name}, k={k}" for name, k in shown.index]), ".1f")
    gaps = printed["difference"].xs("pam_raw", level="method_name")
    print(f"\nOver every k, pam_raw is {gaps.min():+.2f} to {gaps.max():+.2f} points from the paper.")


if __name__ == "__main__":
    parser = data_parser(__doc__)
    parser.add_argument("--workers", type=int, default=2, help="processes, or 0 for threads")
    with pd.option_context("display.width", None, "display.max_columns", None):
        run_parts(parser, subclass, pam, sizes)
