"""`dgse choose`: its cost, how often its intervals and promises hold, and its time limits.

    python benchmarks/choosing.py cost coverage
    python benchmarks/choosing.py promises --tables ARENA_DIR/*.csv.gz
    python benchmarks/choosing.py limits --tables TRAIN.csv TEST.csv --limits 30 120

Tables are CSV files with the label last. Exits 1 if a target is missed.
"""

import argparse
import resource
import sys
import tempfile
import warnings
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from common import print_header, print_row, run_parts, time_python
from scipy import stats

from dgse.data import Table
from dgse.model import choose_model, fit_model, load_choice

MOST_ROWS = 9000
N_FEATURES, GROUP_SIZE, N_NEW_ROWS = 5, 3, 5000
ASKED = 0.9
SCRIPT = """
from lightgbm import LGBMClassifier
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
print(cross_val_score(LGBMClassifier(verbose=-1), *load_digits(return_X_y=True)).mean())
"""


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    time_python(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cost(_):
    """The whole command on digits, beside a script that cross-validates LightGBM."""
    command = ["-m", "dgse", "choose", "digits", "--workers", "0", "--out"]
    with tempfile.TemporaryDirectory() as out:
        runs = [(cpu_seconds(*command, f"{out}/{run}"), cpu_seconds("-c", SCRIPT)) for run in range(3)]
    ours, theirs = (median(times) for times in zip(*runs, strict=True))
    print_header("dgse choose digits, CPU s", "The script, CPU s", "Ratio")
    print_row(f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")
    return {"at most 3 times the script's CPU": ours <= 3 * theirs}


def simulate(seed):
    """40 to 150 rows of 2 to 4 unequal classes, each a mixture of two Gaussians."""
    generator, is_noise, has_groups = np.random.default_rng(seed), seed % 20 < 2, seed % 2 == 1
    n_classes = generator.integers(2, 5)
    shares = generator.dirichlet(np.full(n_classes, 10))
    centres = generator.normal(0, 0 if is_noise else generator.uniform(0.5, 2), (n_classes, 2, N_FEATURES))

    def draw(n_groups, size):
        y, groups = generator.choice(n_classes, n_groups, p=shares), np.arange(n_groups).repeat(size)
        X = generator.normal(centres[y, generator.integers(2, size=n_groups)])[groups]
        return Table("simulated", generator.normal(X, 0.3), y[groups], groups if size > 1 else None)

    size = GROUP_SIZE if has_groups else 1
    table = draw(generator.integers(40, 151) // size, size)
    choice, new = choose_model(table, workers=0, progress=False), draw(N_NEW_ROWS, 1)
    (score, low, high), truth = choice.estimate, np.mean(choice.model.predict(new.X) == new.y)
    return {
        "kind": "Noise" if is_noise else "Groups" if has_groups else "Independent rows",
        "covers": low <= truth <= high,
        "error": score - truth,
        "width": high - low,
    }


def coverage(arguments):
    runs = pd.DataFrame(map(simulate, range(arguments.simulated)))
    print_header("Kind", "Tables", "Covered, %", "Mean error (s.e.)", "Mean width")
    for kind, part in runs.groupby("kind"):
        covers, error, width = 100 * part[["covers", "error", "width"]].mean()
        print_row(
            kind,
            len(part),
            f"{covers:.0f}",
            f"{error:+.1f} ({100 * part['error'].sem():.1f})",
            f"{width:.0f}",
        )
    return {
        "a coverage of 93%": runs["covers"].mean() >= 0.93,
        "a mean error within 2 points": runs.groupby("kind")["error"].mean().abs().max() <= 0.02,
    }


def try_on_a_third(path):
    frame = pd.read_csv(path, dtype={"class": str}).sample(frac=1, random_state=0)[:MOST_ROWS]
    new, known = frame[: len(frame) // 3], frame[len(frame) // 3 :]
    rows, truth = new.iloc[:, :-1], new.iloc[:, -1].to_numpy()
    model = choose_model(known, workers=0, progress=False).model
    sets = model.predict_set(rows, coverage=ASKED)
    is_granted = model.calibration.promised.max() >= ASKED
    given = model.predict(rows, precision=ASKED) if is_granted else np.full(len(rows), None)
    return {
        "chosen": np.mean(model.predict(rows) == truth),
        "auto": np.mean(fit_model(known, "subclass_auto").predict(rows) == truth),
        "covered": np.mean([label in own for label, own in zip(truth, sets, strict=True)]),
        "answered": pd.notna(given).sum(),
        "right": (given == truth).sum(),
    }


def promises(arguments):
    """The pick beside subclass_auto, and sets and abstention at 90%, on rows that choose never saw."""
    if not arguments.tables:
        sys.exit("promises needs --tables.")
    found = pd.DataFrame(map(try_on_a_third, arguments.tables))
    granted = found[found["answered"] > 0]
    shares = {
        "Accuracy of the pick": found["chosen"],
        "Accuracy of `subclass_auto`": found["auto"],
        "Coverage of 90% sets": found["covered"],
        "Precision when 90% is asked": granted["right"] / granted["answered"],
    }
    print_header("Percent", "Mean", "Worst table")
    for name, values in shares.items():
        print_row(name, f"{100 * values.mean():.1f}", f"{100 * values.min():.1f}")
    chances = stats.binom.cdf(granted["right"], granted["answered"], ASKED)
    return {
        "within 0.2 points of subclass_auto": (found["auto"] - found["chosen"]).mean() <= 0.002,
        "sets that cover 88 to 93%": 0.88 <= found["covered"].mean() <= 0.93,
        "the precision asked, but for sampling error": (chances * len(granted) > 0.05).all(),
    }


def limits(arguments):
    if len(arguments.tables) != 2:
        sys.exit("limits needs --tables TRAIN TEST.")
    (train, test), targets = arguments.tables, {}
    print_header("Limit, s", "Seconds", "Recommended", "Estimate", "Accuracy on new rows")
    for limit in arguments.limits:
        with tempfile.TemporaryDirectory() as out:
            seconds, _ = time_python("-m", "dgse", "choose", train, "--time-limit", str(limit), "--out", out)
            choice = load_choice(out)
            new = choice.model.read(test)
            accuracy = choice.model.score(new.X, new.y)
        estimate = "{:.1f} ({:.1f} to {:.1f})".format(*(100 * end for end in choice.estimate))
        print_row(limit, f"{seconds:.0f}", choice.method, estimate, f"{100 * accuracy:.1f}")
        targets[f"an end within 1.25 times {limit} s"] = seconds <= 1.25 * limit
    return targets


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", nargs="+", type=Path, default=[], help="for promises and limits")
    parser.add_argument("--simulated", type=int, default=200, help="tables for coverage")
    parser.add_argument("--limits", nargs="+", type=int, default=[30, 120], help="seconds")
    warnings.simplefilter("ignore")
    run_parts(parser, cost, coverage, promises, limits)
