"""The last stage on a large table: a task for each region, which between them see every row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dgse.ensembles.auto.members import NO_PAIRS
from dgse.ensembles.auto.plan import AutoPlan, FitResult, Weighting
from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.inputs import TrainingSet
from dgse.learners.experts.pool import fit_pool
from dgse.learners.experts.regions import ROWS_FOR_ROUTERS, Regions
from dgse.learners.experts.rows import LabelledRows
from dgse.runtime.arrays import row_runs
from dgse.runtime.regions import RegionMember
from dgse.support.threads import one_thread

# If weighting the regions would cost them more of the rows, their trials on a sample stand in for them.
MOST_HELD_OUT = 0.025


def rows_to_hold_out(split: InnerSplit, training: TrainingSet) -> np.ndarray:
    """The rows that weight the regions, with the rest of their groups; none if that cannot be afforded."""
    parts, none = split.held_out_parts, np.zeros(0, np.intp)
    # A group's rows beyond a sample cannot be named by position.
    if len(parts) != 1 or (training.groups is not None and training.n_whole_rows is not None):
        return none
    rows = split.validation_rows if training.groups is None else np.flatnonzero(split.parts == parts[0])
    return rows if len(rows) <= MOST_HELD_OUT * (training.n_whole_rows or split.shape.n_rows) else none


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
        held_out, eligible = rows_to_hold_out(split, training), split.targets >= 0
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
            with one_thread():
                own = fitted.scores(split.features(training, split.validation_rows, "raw"))
                scores = np.array([weighting.beside_regions, own], np.float32)
                (others, weight), intercepts = fit_pool(
                    scores, split.validation_targets, split.validation_weights
                )
            weights = {other: float(others) * earlier for other, earlier in weighting.weights.items()}
            weighting = weighting._replace(
                weights=weights | {name: float(weight)}, intercepts=intercepts + np.log(split.class_weights)
            )
        return self.assemble(weighting, NO_PAIRS, [])
