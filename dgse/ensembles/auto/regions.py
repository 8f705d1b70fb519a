"""The last stage on a large table: a task for each region, which between them see every row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dgse.ensembles.auto.members import NO_PAIRS
from dgse.ensembles.auto.plan import AutoPlan, FitResult, Weighting
from dgse.ensembles.auto.split import FEWEST_PARTS, InnerSplit
from dgse.ensembles.inputs import TrainingSet
from dgse.learners.experts.pool import fit_pool
from dgse.learners.experts.regions import ROWS_FOR_ROUTERS, RegionExpert, Regions
from dgse.learners.experts.rows import LabelledRows
from dgse.runtime.arrays import row_runs
from dgse.runtime.regions import RegionMember
from dgse.support.threads import one_thread

# The share of the rows that regions may go without, so that held-out rows can weight them.
MOST_HELD_OUT = 0.025
_FEWEST_GROUPS, _FEWEST_ROWS = 50, 500


def rows_to_hold_out(expert: RegionExpert, split: InnerSplit, training: TrainingSet) -> np.ndarray:
    """Some validation rows, with the rest of their groups, on which to weight the regions.

    There are none if the regions' trials see nearly every row, or if too few groups can be spared. The
    trials' weights then stand.
    """
    none, n_rows = np.zeros(0, np.intp), split.shape.n_rows
    if not expert.is_beyond_sample and expert.n_rows <= expert.max_rows:
        return none
    if training.groups is None:
        groups, limit = np.arange(training.n_rows), MOST_HELD_OUT * (training.n_whole_rows or n_rows)
    else:  # a group may have as large a share of the whole table as of a sample
        groups, limit = pd.factorize(training.groups, use_na_sentinel=False)[0], MOST_HELD_OUT * n_rows
    candidates = np.random.default_rng(0).permutation(np.unique(groups[split.validation_rows]))
    chosen = candidates[np.bincount(groups)[candidates].cumsum() <= min(limit, n_rows / FEWEST_PARTS)]
    is_held_out = np.isin(groups, chosen)
    is_enough = len(chosen) >= _FEWEST_GROUPS and is_held_out[split.validation_rows].sum() >= _FEWEST_ROWS
    return np.flatnonzero(is_held_out) if is_enough else none


def uniform_sample(
    split: InnerSplit, training: TrainingSet, eligible: np.ndarray, generator: np.random.Generator
) -> LabelledRows:
    """Rows to grow routers on. Unlike an expert's sample, it shows how large each region is."""
    rows = np.flatnonzero(eligible)
    rows = np.sort(generator.choice(rows, min(len(rows), ROWS_FOR_ROUTERS), replace=False))
    return LabelledRows(split.features(training, rows, "raw"), split.targets[rows], np.ones(len(rows)))


def route_all(regions: Regions, split: InnerSplit, training: TrainingSet) -> np.ndarray:
    """Of shape (n_layers, n_rows); -1 for a row that takes no part."""
    routes = np.full((len(regions.routers.roots), training.n_rows), -1, np.int16)
    rows = np.flatnonzero(split.targets >= 0)
    for run in row_runs(len(rows), training.n_features, 2**20):
        routes[:, rows[run]] = regions.route(split.features(training, rows[run], "raw")).T
    return routes


def fit_region(
    regions: Regions, index: int, rows: np.ndarray, split: InnerSplit, training: TrainingSet
) -> RegionMember:
    """Train a member on the share that it keeps of these rows."""
    rows = rows[np.random.default_rng([regions.seed, index, 1]).random(len(rows)) < regions.kept_share[index]]
    weights = None if training.sample_weight is None else training.sample_weight[rows]
    inputs = regions.inputs(split.features(training, rows, "raw"))
    return regions.fit_rows(index, inputs, training.targets[rows], weights)


@dataclass(frozen=True, kw_only=True)
class RegionPlan(AutoPlan):
    """Each task trains one region's member.

    Where the training set is only a sample, the caller does that in place of the tasks: it brings each
    region's rows together, but for `held_out_rows`, and gives them to `regions.fit_rows`.
    """

    weighting: Weighting
    regions: Regions
    held_out_rows: np.ndarray  # positions in the training set
    routes: np.ndarray  # of the training set's other rows

    @classmethod
    def after(cls, plan: AutoPlan, weighting: Weighting, training: TrainingSet) -> Self:
        split, (_, expert), generator = plan.split, plan.panel.regions(), plan.generator(plan.size + 1)
        held_out, eligible = rows_to_hold_out(expert, split, training), split.targets >= 0
        eligible[held_out] = False
        n_rows = training.n_whole_rows or split.shape.n_rows
        regions = expert.cut(
            uniform_sample(split, training, eligible, generator), n_rows, split.learnt, generator
        )
        routes = route_all(regions, split, training)
        routes[:, held_out] = -1
        return cls(
            **plan.inherited(),
            size=len(regions),
            weighting=weighting,
            regions=regions,
            held_out_rows=held_out,
            routes=routes,
        )

    def run_task(self, index: int, training: TrainingSet, generator: np.random.Generator) -> RegionMember:
        rows = np.flatnonzero(self.routes == index) % training.n_rows
        return fit_region(self.regions, index, rows, self.split, training)

    def finish(self, parts: list[Any], training: TrainingSet) -> FitResult:
        split, (name, _), fitted = self.split, self.panel.regions(), self.regions.assemble(parts)
        weighting = self.weighting._replace(kept=self.weighting.kept | {name: fitted})
        if len(self.held_out_rows):
            is_unseen = np.isin(split.validation_rows, self.held_out_rows)
            assert weighting.beside_regions is not None
            with one_thread():
                own = fitted.scores(split.features(training, split.validation_rows[is_unseen], "raw"))
                (others, weight), intercepts = fit_pool(
                    np.array([weighting.beside_regions[is_unseen], own], np.float32),
                    split.validation_targets[is_unseen],
                    split.validation_weights[is_unseen],
                )
            weights = {other: float(others) * earlier for other, earlier in weighting.weights.items()}
            weighting = weighting._replace(
                weights=weights | {name: float(weight)}, intercepts=intercepts + np.log(split.class_weights)
            )
        return self.assemble(weighting, NO_PAIRS, [])
