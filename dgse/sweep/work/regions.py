"""Members by region, from a table that no process holds: what is done before and after the shuffle."""

from time import perf_counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells
from dgse.data.whole import WholeTable
from dgse.engine.context import TaskContext, task
from dgse.ensembles.auto.regions import RegionPlan
from dgse.learners.experts.regions import Regions
from dgse.sweep.work.members import Batch, Trained
from dgse.sweep.work.starting import Encoded, Started

# A task after the shuffle gets about this many input values, or else one member's.
VALUES_IN_A_BUCKET = 4_000_000


class RegionStage(NamedTuple):
    """What it takes to train a stage's members without its plan, which holds all the other experts."""

    regions: Regions
    encoded: Encoded
    classes: np.ndarray
    held_out_rows: np.ndarray  # among the training rows of the sample
    buckets: np.ndarray  # of each member, ascending

    @property
    def n_buckets(self) -> int:
        return int(self.buckets[-1]) + 1


class Piece(NamedTuple):
    """One partition's rows for the members of one bucket."""

    members: np.ndarray
    positions: np.ndarray
    targets: np.ndarray
    inputs: np.ndarray


def region_stage(workload: TaskContext, started: Started) -> RegionStage:
    plan, training = started.plan, started.training(workload)
    assert isinstance(plan, RegionPlan)
    assert started.encoded
    assert training.n_whole_rows
    sampled = np.bincount(plan.routes[plan.routes >= 0], minlength=plan.size)
    n_rows = sampled * plan.regions.kept_share * training.n_whole_rows / training.n_rows
    n_values = n_rows * plan.regions.inputs(np.zeros((1, training.n_features))).size
    buckets = np.unique((n_values.cumsum() - n_values) // VALUES_IN_A_BUCKET, return_inverse=True)[1]
    return RegionStage(plan.regions, started.encoded, training.classes, plan.held_out_rows, buckets)


def route_partition(
    cells: Cells, index: int, context: TaskContext, stage: RegionStage, whole: WholeTable
) -> dict[int, Piece]:
    return _route_partition(context, stage, *whole.training_rows(cells, index))


@task
def _route_partition(
    _: TaskContext, stage: RegionStage, X: pd.DataFrame, y: np.ndarray, positions: np.ndarray
) -> dict[int, Piece]:
    if not len(y):
        return {}
    inputs, targets = stage.regions.inputs(stage.encoded.apply(X)), pd.Index(stage.classes).get_indexer(y)
    routes = stage.regions.locate(inputs)
    # By the row's position, so that the same rows are kept however the table is partitioned.
    draws = pd.util.hash_array((positions[:, None] * len(stage.regions) + routes).ravel()) / 2.0**64
    is_kept = (draws.reshape(routes.shape) < stage.regions.kept_share[routes]) & (targets >= 0)[:, None]
    rows, members = np.nonzero(is_kept)[0], routes[is_kept].astype(np.int32)
    by_bucket = pd.Series(rows).groupby(stage.buckets[members]).indices
    return {
        int(bucket): Piece(members[own], positions[rows[own]], targets[rows[own]], inputs[rows[own]])
        for bucket, own in by_bucket.items()
    }


def train_bucket(
    bucket: int, pieces: list[Piece], context: TaskContext, stage: RegionStage, _: WholeTable
) -> Batch:
    return _train_bucket(context, stage, bucket, pieces)


@task
def _train_bucket(_: TaskContext, stage: RegionStage, bucket: int, pieces: list[Piece]) -> Batch:
    none = np.zeros(0, np.intp)
    nothing = Piece(none, none, none, np.zeros((0, 1), np.float32))
    members, positions, targets, inputs = map(np.concatenate, zip(*pieces or [nothing], strict=True))
    pieces.clear()
    trained = []
    for member in np.flatnonzero(stage.buckets == bucket).tolist():
        began, rows = perf_counter(), np.flatnonzero(members == member)
        rows = rows[np.argsort(positions[rows])]
        fitted = stage.regions.fit_rows(member, inputs[rows], targets[rows])
        trained.append(Trained(fitted, seconds := perf_counter() - began, seconds))
    return Batch(trained)
