"""Scores of all a method's out-of-fold predictions taken together.

A fold that lacks the rare classes leaves them out of its macro score, so the mean over folds is too high.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dgse.scores.bootstrap import N_DRAWS, Bootstrap
from dgse.scores.confusion import ClassTotals
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric
from dgse.scores.scorers import scoring_by
from dgse.sweep.store.database import Manifest, Place, Store, cells_of
from dgse.sweep.store.layout import pool_sums, standard_metric

if TYPE_CHECKING:
    import xarray as xr

    from dgse.sweep.spec.scores import Score
    from dgse.sweep.work.outcome import Summary

# A scorer is called for each resample, where a formula does them all in one product.
SCORER_DRAWS = (25, 100)
SCORER_ROWS = 2_000_000  # over all its resamples
# Stored probabilities are rounded, so a scorer of predictions repeats a fold's score only this closely.
REPLAY_TOLERANCE = 0.01


def pool_scorers(store: Store, manifest: Manifest, scores: list[Score], labels: Sequence[np.ndarray]) -> None:
    """Pool and store the scores that no sums determine, while their scorers are at hand.

    `labels` has each dataset's classes, as its learners were given them.
    """
    for score in (score for score in scores if score.metric.of_totals is None):
        for (dataset, *_), cells in _runs(manifest):
            if store.pooled(key := _key(score.key, cells)) is not None:
                continue
            summaries = [
                found for cell in cells if isinstance(found := store.lookup(cell, [score.key]), dict)
            ]
            if len(summaries) == len(cells):
                at_size = partial(store.joined, manifest["datasets"][dataset], cells)
                store.save_pooled(key, _pool(score, labels[dataset], summaries, at_size))


def _pool(
    score: Score, labels: np.ndarray, folds: list[Summary], at_size: Callable[[int | None], HeldOut | None]
) -> dict[str, Any]:
    """The score, its curve and its resamples; or nothing, if it is no score of predictions."""
    metric, n_draws, held_out = score.metric, N_DRAWS, at_size(None)
    assert held_out
    if not metric.is_computable:
        metric = replace(metric, score=scoring_by(score.scorer, labels))
        n_draws = int(np.clip(SCORER_ROWS // len(held_out.rows), *SCORER_DRAWS))
        if not _repeats(metric, held_out, [fold["scores"][score.key] for fold in folds]):
            return {}
    elif metric.reads != "probabilities":  # a report resamples it from the grid's rows
        n_draws = 0
    sizes = set.intersection(*(set(fold["sizes"]) for fold in folds))
    draws = (
        Bootstrap(held_out.units, n_draws=n_draws).drawn(metric.score, held_out) if n_draws else np.empty(0)
    )
    return {
        "score": metric.of(held_out),
        "curve": [(size, metric.of(found)) for size in sorted(sizes) if (found := at_size(size))],
        "draws": draws.tolist(),
    }


def _repeats(metric: Metric, held_out: HeldOut, by_fold: list[float]) -> bool:
    """Whether predictions alone give a scorer's values. If not, it looks at the model or the features."""
    scored = np.flatnonzero(np.isfinite(by_fold))
    again = (metric.of(held_out.take(held_out.folds == fold)) for fold in scored[:3])
    return all(
        np.isclose(value, by_fold[fold], REPLAY_TOLERANCE, 1e-12)
        for fold, value in zip(scored, again, strict=False)
    )


def add_pooled(grid: xr.Dataset, manifest: Manifest, store: Store) -> None:
    grid["pooled_score"] = pool_sums(grid)
    names, pooled = grid["score_name"].values.tolist(), grid["pooled_score"].values
    formulas = [
        metric.of_totals if metric else None for metric in (standard_metric(grid, name) for name in names)
    ]
    axis = grid["ensemble_size"].values if "ensemble_size" in grid.dims else np.empty(0)
    curves = np.full((*pooled.shape, len(axis)), np.nan)
    draws: dict[tuple[int, ...], list[float]] = {}
    for place, cells in _runs(manifest):
        if (grid["status"].values[place] == "done").sum() < len(cells):
            continue
        sizes, totals = _pooled_totals(store, cells) if len(axis) else (np.empty(0), None)
        for position, (name, formula) in enumerate(zip(names, formulas, strict=True)):
            at = (*place, position)
            if formula and totals:
                curves[at][np.searchsorted(axis, sizes)] = formula(totals)
            elif not formula and (found := store.pooled(_key(manifest["scores"][name]["key"], cells))):
                pooled[at] = found["score"]
                for size, score in found["curve"] if len(axis) else ():
                    curves[at][np.searchsorted(axis, size)] = score
                draws |= {at: found["draws"]} if found["draws"] else {}
    dims = grid["pooled_score"].dims
    if len(axis):
        grid["pooled_score_by_size"] = (*dims, "ensemble_size"), curves
    if draws:
        resampled = np.full((*pooled.shape, N_DRAWS), np.nan)
        for at, values in draws.items():
            resampled[at][: len(values)] = values
        grid["resampled_score"] = (*dims, "resample"), resampled


def _pooled_totals(store: Store, cells: tuple[str, ...]) -> tuple[np.ndarray, ClassTotals | None]:
    """At the sizes that every fold has."""
    sizes, sums = store.totals(cells[0])
    for cell in cells[1:]:
        own_sizes, own = store.totals(cell)
        sizes, here, there = np.intersect1d(sizes, own_sizes, return_indices=True)
        if not len(sizes):
            break
        sums = sums[here] + own[there]
    return sizes, ClassTotals.of_joined(sums) if len(sizes) else None


def _runs(manifest: Manifest) -> Iterator[tuple[Place, tuple[str, ...]]]:
    """Each place in the grid, with its cells by fold. In a merged grid, a place can have several runs."""
    folds = defaultdict(list)
    for place, fingerprints in sorted(cells_of(manifest), key=lambda cell: cell[0][-1]):
        folds[place[:-1]].append(fingerprints)
    return ((place, cells) for place, each in folds.items() for cells in zip(*each, strict=False))


def _key(score: str, cells: tuple[str, ...]) -> str:
    return hashlib.sha256(" ".join([score, *cells]).encode()).hexdigest()
