"""`dgse choose`: its cost beside a script, its pick beside always taking subclass_auto, and its time limits.

    python benchmarks/choosing.py cost
    python benchmarks/choosing.py picks TABLES/*.csv.gz
    python benchmarks/choosing.py limits TRAIN.csv TEST.csv --limits 30 120 600

`cost` is the CPU time of the whole command on digits, over that of a script that cross-validates LightGBM.
`picks` cuts each table to 9,000 rows and holds a third out. Each exits 1 if it misses its target.
"""

import argparse
import resource
import tempfile
import warnings
from pathlib import Path
from statistics import median
from time import process_time

import pandas as pd
from common import finish, print_header, print_row, time_python

from dgse.model import choose_model, fit_model, load_choice

MOST_ROWS = 9000
MOST_COST, MOST_BEHIND, MOST_OVERRUN = 3, 0.2, 1.25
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


def accuracy(model, test):
    rows = model.read(test)
    return 100 * (model.predict(rows.X) == rows.y).mean()


def cost(_, folder):
    command = ["-m", "dgse", "choose", "digits", "--workers", "0", "--out"]
    runs = [(cpu_seconds(*command, folder / str(run)), cpu_seconds("-c", SCRIPT)) for run in range(3)]
    ours, theirs = (median(times) for times in zip(*runs, strict=True))
    print_header("dgse choose digits, CPU s", "The script, CPU s", "Ratio")
    print_row(f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}")
    return {f"at most {MOST_COST} times the script's CPU": ours <= MOST_COST * theirs}


def picks(arguments, folder):
    print_header("Table", "Recommended", "CPU seconds", "Its accuracy", "subclass_auto's")
    train, test, found = folder / "train.csv", folder / "test.csv", []
    for path in arguments.tables:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        rows = rows.sample(min(len(rows), MOST_ROWS), random_state=0)
        rows[: len(rows) // 3].to_csv(test, index=False)
        rows[len(rows) // 3 :].to_csv(train, index=False)
        began = process_time()
        choice = choose_model(train, workers=0, progress=False)
        seconds = process_time() - began
        found.append([accuracy(model, test) for model in (choice.model, fit_model(train, "subclass_auto"))])
        print_row(
            path.name.partition(".")[0], choice.method, f"{seconds:.0f}", *map("{:.2f}".format, found[-1])
        )
    chosen, always = pd.DataFrame(found).mean()
    print_row("**Mean**", "", "", f"{chosen:.2f}", f"{always:.2f}")
    return {f"within {MOST_BEHIND} points of subclass_auto": always - chosen <= MOST_BEHIND}


def limits(arguments, folder):
    print_header("Limit, s", "Seconds", "Recommended", "Estimate", "Accuracy on new rows")
    targets = {}
    for limit in arguments.limits:
        out = folder / str(limit)
        seconds, _ = time_python(
            "-m", "dgse", "choose", arguments.train, "--time-limit", str(limit), "--out", out
        )
        choice = load_choice(out)
        estimate = "{:.1f} ({:.1f} to {:.1f})".format(*(100 * end for end in choice.estimate))
        print_row(
            limit, f"{seconds:.0f}", choice.method, estimate, f"{accuracy(choice.model, arguments.test):.1f}"
        )
        targets[f"ends within {MOST_OVERRUN} times {limit} s"] = seconds <= MOST_OVERRUN * limit
    return targets


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("cost")
    commands.add_parser("picks").add_argument("tables", nargs="+", type=Path, help="CSV files, label last")
    timed = commands.add_parser("limits")
    timed.add_argument("train")
    timed.add_argument("test")
    timed.add_argument("--limits", nargs="+", type=int, default=[30, 120, 600], help="seconds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        finish({"cost": cost, "picks": picks, "limits": limits}[arguments.command](arguments, Path(folder)))


if __name__ == "__main__":
    main()
