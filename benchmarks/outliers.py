"""What the perceptron's robust scaling gains on spoilt tables, and what it adds to the time of a fit.

Exits 1 if a target is missed.
"""

import numpy as np
from common import PAPER_DATASETS, data_dir_argument, finish, print_header, print_row
from member_fits import load, splits, timed
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

from dgse import SubclassEnsembleClassifier, TanhMLPClassifier
from dgse.learners.mlp.classifier import warm_up

SCALINGS = "minmax", "robust"
SEEDS = 20
LEAST_ACCURACY, MOST_SLOWDOWN = 92, 1.1

SPOILERS = {
    "As it is": lambda X, chance: X,
    "1% of cells at -999": lambda X, chance: np.where(chance < 0.01, -999, X),
    "5% of cells at -999": lambda X, chance: np.where(chance < 0.05, -999, X),
    "1% of cells 1,000 times too large": lambda X, chance: np.where(chance < 0.01, 1000 * X, X),
    "Log-normal columns, exp(2z)": lambda X, chance: np.exp(2 * scale(X)),
}


def accuracy(spoil, scaling, seed):
    X, y = load_wine(return_X_y=True)
    X = spoil(X, np.random.default_rng(seed).random(X.shape))
    model = SubclassEnsembleClassifier(TanhMLPClassifier(scaling=scaling), random_state=seed)
    return 100 * cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=seed)).mean()


def print_accuracies():
    """Return the worst accuracy of robust scaling on each table."""
    print_header("Wine", *(f'`"{scaling}"`' for scaling in SCALINGS))
    worst = {}
    for name, spoil in SPOILERS.items():
        scores = [[accuracy(spoil, scaling, seed) for seed in range(SEEDS)] for scaling in SCALINGS]
        print_row(name, *(f"{np.mean(own):.1f} ({min(own):.1f})" for own in scores))
        worst[name] = min(scores[-1])
    return worst


def print_times(data_dir):
    """Return the ratio of the total times. Each fit counts at its best of three."""
    print_header("CPU time of a three-class fit", *(f'`"{scaling}"` (ms)' for scaling in SCALINGS), "Ratio")
    times = {}
    for name in PAPER_DATASETS:
        fits = [TanhMLPClassifier(scaling=scaling, random_state=0).fit for scaling in SCALINGS]
        runs = [
            [[timed(fit, X, y)[0] for fit in fits] for _ in range(3)]
            for X, y, _, _ in splits(*load(name, data_dir), 3, 2)
        ]
        times[name] = np.min(runs, axis=1).mean(axis=0)
    times["**Mean**"] = np.mean(list(times.values()), axis=0)
    for name, (linear, robust) in times.items():
        print_row(name, f"{linear:.2f}", f"{robust:.2f}", f"{robust / linear:.2f}")
    return robust / linear


def main():
    data_dir = data_dir_argument(__doc__)
    warm_up()
    worst = print_accuracies()
    targets = {
        f"{name}: above {LEAST_ACCURACY}%": worst[name] > LEAST_ACCURACY
        for name in ("1% of cells at -999", "Log-normal columns, exp(2z)")
    }
    finish(targets | {f"at most {MOST_SLOWDOWN} times the time": print_times(data_dir) <= MOST_SLOWDOWN})


if __name__ == "__main__":
    main()
