"""Whether conformal sets cover, and answers are right, as often as asked, on rows that choose never saw.

    python benchmarks/decisions.py ARENA_DIR

ARENA_DIR is as for arena.py. A third of each table is set aside at random, and choose gets the rest. Exits 1
if a target is missed.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import finish, print_header, print_row
from scipy import stats

from dgse.model import choose_model

MAX_ROWS = 9000
COVERAGE, COVERAGE_TARGET = 0.9, (0.88, 0.93)
PRECISIONS = (0.8, 0.9, 0.95, 0.99)
# A shortfall that chance would give this often, in any of the tables, is sampling error.
ALPHA = 0.05


def measure(path, **options):
    """The sets' coverage and mean size; and by precision, the rows answered and those right."""
    frame = pd.read_csv(path, dtype={"class": str}).sample(frac=1, random_state=0)[:MAX_ROWS]
    new, known = frame[: len(frame) // 3], frame[len(frame) // 3 :]
    choice = choose_model(known, "class", progress=False, **options)
    truth, rows, answers = new["class"].to_numpy(), new.drop(columns="class"), {}
    sets = choice.model.predict_set(rows, coverage=COVERAGE)
    for precision in PRECISIONS:
        if precision <= choice.model.calibration.promised.max():
            given = choice.model.predict(rows, precision=precision)
            answers[precision] = int(pd.notna(given).sum()), int((given == truth).sum())
    coverage = np.mean([label in own for label, own in zip(truth, sets, strict=True)])
    return choice.method, len(new), coverage, np.mean([len(own) for own in sets]), answers


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("arena", type=Path)
    parser.add_argument("--tables", help="names, with commas (default: all)")
    parser.add_argument("--methods", help="names, with commas (default: choose's shortlist)")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    paths = {path.name.removesuffix(".csv.gz"): path for path in sorted(given.arena.glob("*.csv.gz"))}
    methods, coverages, p_values = given.methods and given.methods.split(","), [], []
    asked = (f"Asked {precision:.0%}: right (answered)" for precision in PRECISIONS)
    print_header("Table", "Method", "New rows", "Sets cover", "Set size", *asked)
    for name in given.tables.split(",") if given.tables else paths:
        method, n_rows, coverage, size, answers = measure(paths[name], methods=methods, workers=given.workers)
        coverages.append(coverage)
        cells = dict.fromkeys(PRECISIONS, "refused")
        for precision, (n_answered, n_right) in answers.items():
            cells[precision] = f"{n_right / max(1, n_answered):.1%} ({n_answered / n_rows:.0%})"
            p_values.append(stats.binom.cdf(n_right, n_answered, precision))
        print_row(name, method, n_rows, f"{coverage:.1%}", f"{size:.2f}", *cells.values())
    print(f"\nMean coverage: {np.mean(coverages):.1%}, from {min(coverages):.1%} to {max(coverages):.1%}")
    finish(
        {
            "90% sets cover 88 to 93%": COVERAGE_TARGET[0] <= np.mean(coverages) <= COVERAGE_TARGET[1],
            "answers reach the precision asked": all(p > ALPHA / len(p_values) for p in p_values),
        }
    )


if __name__ == "__main__":
    main()
