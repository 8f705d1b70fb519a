"""Set the model that `dgse choose` saves beside every single method, on rows that none of them saw.

    python benchmarks/choosing.py ARENA/*.csv.gz --out runs/choosing
    python benchmarks/choosing.py ARENA/{letter,isolet,diamonds}.csv.gz --time-all-rows

Each table is cut to 9,000 rows, and a third of those are held out. Exits 1 if the chosen models' mean
accuracy is more than 0.3 points under the best single method's, or if a run takes over 3 minutes.
"""

import argparse
import json
import resource
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from common import finish, print_header, print_row, time_python

from dgse.model import evaluate_model, load_model
from dgse.sweep import load_results, sweep_ensembles

MOST_ROWS = 9000
MOST_BEHIND, MOST_SECONDS = 0.3, 180
RIVALS = [
    "logistic",
    "random_forest",
    "extra_trees",
    "subclass_equidistant",
    "subclass_plus",
    "subclass_auto",
]


def shuffled_rows(path):
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    return rows.sample(min(len(rows), MOST_ROWS), random_state=0)


def choose(rows, folder, workers):
    """Run the whole command. Give its wall seconds, and its CPU seconds if it ran on threads."""
    rows.to_csv(folder / "train.csv", index=False)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, _ = time_python(
        "-m", "dgse", "choose", folder / "train.csv", "--out", folder / "choice", "--workers", str(workers)
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, None if workers else after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(path, folder, workers):
    rows, test = shuffled_rows(path), folder / "test.csv"
    rows[: len(rows) // 3].to_csv(test, index=False)
    seconds, cpu_seconds = choose(rows[len(rows) // 3 :], folder, workers)
    model, specification = (
        load_model(folder / "choice/model.dgse"),
        load_results(folder / "choice").specification,
    )
    grid = sweep_ensembles([folder / "train.csv"], RIVALS, test=test, workers=workers, progress=False)
    return {
        "method": model.method,
        "folds": "{cv} x {repeats}".format(**json.loads(specification)),
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "chosen": 100 * evaluate_model(model, test).scores.loc["accuracy", "score"],
        **(100 * grid.accuracy.squeeze(drop=True).to_series()).to_dict(),
    }


def compare(tables, out, workers):
    print_header("Table", "Recommended", "Folds", "Seconds", "CPU seconds", "Chosen", *RIVALS)
    found = []
    for path in tables:
        folder = out / path.name.partition(".")[0]
        folder.mkdir(parents=True, exist_ok=True)
        if not (kept := folder / "measured.json").exists():
            kept.write_text(json.dumps(measure(path, folder, workers)))
        found.append(row := json.loads(kept.read_text()))
        times = (f"{row[name]:.0f}" if row[name] else "-" for name in ("seconds", "cpu_seconds"))
        scores = (f"{row[name]:.2f}" for name in ("chosen", *RIVALS))
        print_row(folder.name, row["method"], row["folds"], *times, *scores)
    means = pd.DataFrame(found)[["chosen", *RIVALS]].mean(skipna=False)
    print_row("**Mean**", *[""] * 4, *(f"{mean:.2f}" for mean in means))
    return {
        f"within {MOST_BEHIND} points of the best method": means[RIVALS].max() - means["chosen"]
        <= MOST_BEHIND,
        f"at most {MOST_SECONDS} s a table": max(row["seconds"] for row in found) <= MOST_SECONDS,
    }


def time_all_rows(tables, workers):
    print_header("Table", "Rows", "Seconds", "CPU seconds")
    targets = {}
    for path in tables:
        with tempfile.TemporaryDirectory() as folder:
            seconds, cpu_seconds = choose(rows := shuffled_rows(path), Path(folder), workers)
        print_row(path.name, len(rows), f"{seconds:.0f}", f"{cpu_seconds:.0f}" if cpu_seconds else "-")
        targets[f"{path.name} in {MOST_SECONDS} s"] = seconds <= MOST_SECONDS
    return targets


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path, help="CSV files with the label last")
    parser.add_argument(
        "--out", type=Path, help="keep each table's result here, so that a stopped run resumes"
    )
    parser.add_argument(
        "--time-all-rows", action="store_true", help="only time the command, holding none out"
    )
    parser.add_argument("--workers", type=int, default=2, help="0 uses threads, and counts CPU seconds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.time_all_rows:
            finish(time_all_rows(arguments.tables, arguments.workers))
        else:
            finish(compare(arguments.tables, arguments.out or Path(folder), arguments.workers))


if __name__ == "__main__":
    main()
