"""Test models on a large table: counts and means over all its rows, and a sample of them for the rest."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from dgse.data.formats.base import Cells
from dgse.data.labelled import LabelledReader
from dgse.data.labels import ordered_classes
from dgse.data.sampling import MOST_LABELS, data_rows
from dgse.data.table import Table
from dgse.model.drift import DriftMonitor
from dgse.model.model import Model
from dgse.model.seen import TrainingRecord
from dgse.model.tested import (
    alike,
    all_classes,
    check_same_truth,
    held_out_of,
    nothing_to_score,
)
from dgse.scores.evaluation import Evaluation
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric
from dgse.support.messages import option

if TYPE_CHECKING:
    from dgse.engine.partitions import PartitionRunner

SAMPLE_ROWS, SAMPLE_CELLS = 500_000, 10_000_000  # The cells are probabilities.


@dataclass(frozen=True)
class Totals:
    """One model's results on some rows. Those of partitions add up."""

    confusion: np.ndarray
    calibration: pd.DataFrame
    sums: dict[str, float]  # of each metric that is a mean over the rows

    @classmethod
    def of(cls, held_out: HeldOut, metrics: list[Metric]) -> Self:
        sums = {each.name: each.of(held_out) * len(held_out.rows) for each in metrics if each.is_row_mean}
        return cls(held_out.confusion().to_numpy(), held_out.calibration(), sums)

    def __add__(self, other: Self) -> "Totals":
        sums = {name: value + other.sums[name] for name, value in self.sums.items()}
        return Totals(self.confusion + other.confusion, self.calibration + other.calibration, sums)

    def score(self, metric: Metric) -> float | None:
        """None for a score that ranks or bins the rows."""
        if metric.name in self.sums:
            return self.sums[metric.name] / self.confusion.sum()
        if metric.reads != "labels":
            return None
        truth, predicted = np.nonzero(self.confusion)
        cells = HeldOut([""] * len(self.confusion), np.arange(len(truth)), truth, predicted, np.empty(0))

        def add(bins: np.ndarray, n_bins: int, values: np.ndarray | int = 1) -> np.ndarray:
            return np.bincount(bins, values * self.confusion[truth, predicted], n_bins)[None]

        with np.errstate(invalid="ignore", divide="ignore"):
            return float(metric.score(cells, add)[0])


@dataclass(frozen=True)
class PartitionTest:
    """What a first pass has shown of the table, and what the tasks of the second need."""

    models: list[Model]
    readers: list[LabelledReader]
    classes: list[str]
    starts: np.ndarray  # The labelled rows before each partition.
    shares_seen: list[float]  # for each model

    @classmethod
    def begin(cls, runner: "PartitionRunner", models: list[Model], readers: list[LabelledReader]) -> Self:
        n_rows, labels, n_matches = zip(*runner.map(_survey, models, readers), strict=True)
        starts, found = np.cumsum([0, *n_rows]), _few(set[str]().union(*labels))
        if not starts[-1]:
            raise ValueError("The table has no rows.")
        shares = [
            TrainingRecord.of(model).share_seen(int(n), int(starts[-1]))
            for model, n in zip(models, np.sum(n_matches, axis=0), strict=True)
        ]
        classes = all_classes(models, ordered_classes(np.array(list(found), dtype=object)))
        return cls(models, readers, classes, starts, shares)

    def run(
        self, runner: "PartitionRunner", costs: list[np.ndarray | None], metrics: list[Metric]
    ) -> "Scored":
        n_sampled = min(SAMPLE_ROWS, SAMPLE_CELLS // len(self.classes))
        scored = Scored([], [], DriftMonitor.of(self.models[0]))
        shared = self, costs, metrics, n_sampled / self.starts[-1]
        runner.each(_score, *shared, receive=scored.absorb, singly=False)
        if not scored.totals:
            raise nothing_to_score(
                len(self.models), int(self.starts[-1]), for_groups=not any(self.shares_seen)
            )
        if not any(len(samples[0].rows) for samples in scored.samples):
            raise ValueError("Too few of these rows were not in training. Give those rows alone.")
        return scored


@dataclass
class Scored:
    totals: list[Totals]  # by model
    samples: list[list[HeldOut]]  # by partition and model
    monitor: DriftMonitor | None

    def absorb(self, other: Self | None) -> None:
        if other is None:
            return
        self.totals = list(map(Totals.__add__, self.totals, other.totals)) or other.totals
        self.samples += other.samples
        if self.monitor and other.monitor:
            self.monitor.absorb(other.monitor)

    def sample(self, model: int) -> HeldOut:
        parts = [samples[model] for samples in self.samples]
        groups = [part.groups for part in parts if part.groups is not None]
        return replace(
            HeldOut.joined(parts),
            folds=None,
            groups=pd.factorize(np.concatenate(groups))[0] if groups else None,
        )

    def completing(self, found: Evaluation, metrics: list[Metric]) -> Evaluation:
        """Put the figures of all the rows for the sample's. The sample's intervals only ever widen."""
        new, sizes = self.totals[0], self.totals[0].confusion.sum(axis=1)
        if sizes.sum() == found.n_rows:
            return found
        scores, by_class = found.scores.copy(), found.by_class.assign(rows=sizes)
        against = None if found.against is None else found.against.copy()
        for metric in metrics:
            if (score := new.score(metric)) is None:
                continue
            scores.loc[metric.name, "score"] = score
            if metric.has_baseline:
                scores.loc[metric.name, "baseline"] = metric.baselines(sizes)[1]
            if against is not None and (old := self.totals[1].score(metric)) is not None:
                against.loc[metric.name, ["old", "difference"]] = old, score - old
        with np.errstate(invalid="ignore"):
            by_class["precision"] = new.confusion.diagonal() / new.confusion.sum(axis=0)
            by_class["recall"] = new.confusion.diagonal() / sizes
        for name in "precision", "recall":
            by_class = _holding(by_class, name, f"{name}_")
        return replace(
            found,
            scores=_holding(scores, "score"),
            against=None if against is None else _holding(against, "difference"),
            by_class=by_class,
            confusion=pd.DataFrame(new.confusion, found.confusion.index, found.confusion.columns),
            calibration=new.calibration,
            n_rows=int(sizes.sum()),
            n_sampled=found.n_rows,
        )


def _holding(table: pd.DataFrame, value: str, prefix: str = "") -> pd.DataFrame:
    low, high = f"{prefix}low", f"{prefix}high"
    return table.assign(
        **{low: np.minimum(table[low], table[value]), high: np.maximum(table[high], table[value])}
    )


def _tables(cells: Cells, readers: list[LabelledReader]) -> list[Table]:
    return alike([reader.partition(data_rows(cells)) for reader in readers])


def _few(labels: set[str]) -> set[str]:
    if len(labels) > MOST_LABELS:
        raise ValueError(
            f"The target has over {MOST_LABELS:,} different values. Name the class column with "
            f"{option('target', 'COLUMN')}."
        )
    return labels


def _survey(
    cells: Cells, _: int, models: list[Model], readers: list[LabelledReader]
) -> tuple[int, set[str], list[int]]:
    tables = _tables(cells, readers)
    n_matches = [
        TrainingRecord.of(model).n_matching(model._reader.as_learnt(table.X))
        for model, table in zip(models, tables, strict=True)
    ]
    return len(tables[0].y), _few(set(pd.unique(tables[0].y))), n_matches


def _score(
    cells: Cells,
    index: int,
    test: PartitionTest,
    costs: list[np.ndarray | None],
    metrics: list[Metric],
    share: float,
) -> Scored | None:
    """`share` of the rows are sampled, by their positions in the table."""
    tables = _tables(cells, test.readers)
    positions = np.arange(*test.starts[index : index + 2])
    if len(positions) != len(tables[0].y):
        raise ValueError("The table changed while it was in use.")
    features = [model._reader.as_learnt(table.X) for model, table in zip(test.models, tables, strict=True)]
    is_new = np.ones(len(positions), dtype=bool)
    for model, table, X, share_seen in zip(test.models, tables, features, test.shares_seen, strict=True):
        record = TrainingRecord.of(model)
        is_new &= ~(record.seen(X, share_seen, _draws(~positions)) | record.of_known_groups(table))
    if not is_new.any():
        return None
    results = []
    for model, table, X, own_costs in zip(test.models, tables, features, costs, strict=True):
        held_out = held_out_of(model, X[is_new], table.take(is_new), test.classes)
        results.append(held_out if own_costs is None else held_out.with_costs(own_costs))
        check_same_truth(results[0], results[-1])
    if monitor := DriftMonitor.of(test.models[0]):
        monitor.add(features[0][is_new])
    groups = None if tables[0].groups is None else pd.util.hash_array(tables[0].groups[is_new])
    is_sampled = _draws(positions[is_new]) < share
    samples = [replace(each, rows=positions[is_new], groups=groups).take(is_sampled) for each in results]
    return Scored([Totals.of(each, metrics) for each in results], [samples], monitor)


def _draws(positions: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each, as if at random."""
    return pd.util.hash_array(positions) / 2.0**64
