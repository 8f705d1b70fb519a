"""How often the interval of `choose_model` covers the saved model's true accuracy, on simulated tables.

    python benchmarks/choosing_coverage.py --tables 200

A table has 40 to 150 rows of 2 to 4 unequal classes, each a mixture of two Gaussians. Every other table
has groups of near copies, and every tenth is pure noise. The truth is the accuracy on 5,000 new rows. Exits 1
if the interval covers it in under 93% of the tables, or if the mean error of any kind is over 2 points.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from common import finish, print_header, print_row

from dgse.data import Table
from dgse.model import choose_model

N_FEATURES, GROUP_SIZE, N_NEW_ROWS = 5, 3, 5000
LEAST_COVERAGE, MOST_ERROR = 0.93, 0.02


def simulate(seed, folds):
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
    choice, new = choose_model(table, folds=folds, workers=0, progress=False), draw(N_NEW_ROWS, 1)
    (score, low, high), truth = choice.estimate, np.mean(choice.model.predict(new.X) == new.y)
    return {
        "kind": "Noise" if is_noise else "Groups" if has_groups else "Independent rows",
        "covers": low <= truth <= high,
        "error": score - truth,
        "width": high - low,
        "beats_baseline": choice.beats_baseline,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--folds", type=int, help="by default as choose_model sizes them")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    found = []
    for seed in range(arguments.tables):
        found.append(simulate(seed, arguments.folds))
        if len(found) % 20 == 0:
            print(f"Covered {sum(run['covers'] for run in found)} of {len(found)}.", flush=True)
    runs = pd.DataFrame(found)
    print_header(
        "",
        "Tables",
        "Covered, %",
        "Mean error, points",
        "Mean width, points",
        "Beat the baseline, %",
        "Error's s.e.",
    )
    for name, part in [*runs.groupby("kind"), ("**All**", runs)]:
        figures = [*part.drop(columns="kind").mean(), part["error"].sem()]
        print_row(name, len(part), *(f"{100 * figure:.1f}" for figure in figures))
    finish(
        {
            f"a coverage of {LEAST_COVERAGE:.0%}": runs["covers"].mean() >= LEAST_COVERAGE,
            "a mean error within 2 points": runs.groupby("kind")["error"].mean().abs().max() <= MOST_ERROR,
        }
    )


if __name__ == "__main__":
    main()
