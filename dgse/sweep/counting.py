"""Count a sweep's fits without running it."""

from collections import Counter
from functools import cache

import numpy as np

from dgse.ensembles.base import plan_members, prepare_training, splits_into_members
from dgse.sweep.specification import Sweep
from dgse.sweep.tasks import split_pipeline


def count_fits(sweep: Sweep) -> Counter[tuple[str, str]]:
    """Classifier fits by dataset and method. Boosting counts in full, though it may stop early."""

    @cache
    def classes_trained_on(dataset: int, fold: int) -> tuple[int, ...]:
        data = sweep.datasets[dataset]
        return tuple(np.unique(data.targets[data.splits[fold].train()]))

    @cache
    def fits_per_cell(dataset: int, method: int, classes: tuple[int, ...]) -> int:
        ensemble = split_pipeline(sweep.methods[method].classifier)[1]
        if not splits_into_members(ensemble):
            return 1
        # How long a plan is depends on the classes, never on the rows.
        data = sweep.datasets[dataset]
        labels = np.repeat(data.classes[list(classes)], 2)
        plan = plan_members(
            ensemble, prepare_training(ensemble, np.zeros((len(labels), data.X.shape[1])), labels)
        )
        return max([plan.size, *(size for size in sweep.sizes or () if size >= plan.shortest)])

    fits: Counter[tuple[str, str]] = Counter()
    for cell in sweep.distinct_cells():
        names = sweep.datasets[cell.dataset].name, sweep.methods[cell.method].name
        fits[names] += fits_per_cell(cell.dataset, cell.method, classes_trained_on(cell.dataset, cell.fold))
    return fits
