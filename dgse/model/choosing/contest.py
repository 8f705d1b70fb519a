"""Cross-validate the candidates, and apply the rule to their stored predictions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dgse.data.values.column import spell
from dgse.model.choosing.rule import NEAR_WITH_FEWER_COLUMNS, Pick, pick
from dgse.model.choosing.shortlist import BASELINE, Candidate
from dgse.model.choosing.workshop import SELECTOR, Workshop
from dgse.scores.bootstrap import Bootstrap, Interval, margin, spread
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import Metric
from dgse.sweep import load_predictions, sweep_ensembles, sweep_features

SELECTION_FOLDER = "selection"


class Contest:
    """`options` are the sweeps' arguments that say how to split and what to show."""

    def __init__(self, shop: Workshop, metric: Metric, folder: Path, options: dict[str, Any]) -> None:
        self._shop, self._metric, self._folder = shop, metric, folder
        # A sweep's AUC is NaN, with a warning, in a fold that lacks a class. The choice does not use it.
        named = None if metric.name.startswith("roc_auc") else metric.name
        self._options: dict[str, Any] = {
            **options,
            **shop.cluster,
            "metric": named,
            "random_state": shop.seed,
        }
        self._answers: dict[Candidate, HeldOut] = {}
        self.folds: list[np.ndarray] = []
        self.notes: list[str] = []

    def compare_methods(self, candidates: list[Candidate]) -> xr.Dataset:
        methods = [c.method if c.method == c.recipe else f"{c.method}={c.recipe}" for c in candidates]
        grid = sweep_ensembles([self._shop.training_rows()], methods, out=self._folder, **self._options)
        self._baseline = candidates[0]
        for candidate in candidates[1:]:
            self._read(candidate, grid.sel(method_name=candidate.method), self._folder, candidate.method)
        if not self._answers:
            raise ValueError(f"No method could be trained on this table. {self.notes[0]}")
        self._bootstrap = Bootstrap(self._shop.survey.units[self._rows], self._shop.seed)
        self._pick = pick(list(self._answers.values()), self._bootstrap, self._metric)
        self._leader = list(self._answers)[self._pick.position]
        return grid

    def compare_selections(self, ks: list[int], *, must_select: bool) -> None:
        """Try the leading method on fewer columns, in the same folds."""
        folder, full, self._answers = self._folder / SELECTION_FOLDER, self._answers, {}
        rows, recipe = [self._shop.training_rows()], self._leader.recipe
        grid = sweep_features(rows, ks, [SELECTOR], classifier=recipe, out=folder, **self._options)
        for k in ks:
            self._read(replace(self._leader, k=k), grid.sel(k=k), folder, SELECTOR)
        if must_select and not self._answers:
            raise ValueError(self.notes[-1])
        n_selections, self._answers = len(self._answers), self._answers | full
        self._pick = pick(
            list(self._answers.values()),
            self._bootstrap,
            self._metric,
            own_allowances=[np.inf if must_select else NEAR_WITH_FEWER_COLUMNS] * n_selections,
            least_optimism=self._pick.optimism,
        )
        self._leader = list(self._answers)[self._pick.position]

    @property
    def has_signal(self) -> bool:
        return self._pick.has_signal

    def outcome(self) -> "Outcome":
        found, metric, bootstrap = self._pick, self._metric, self._bootstrap
        names = [candidate.name for candidate in self._answers]
        guesses = self._answers[self._leader].baseline()
        answers = self._answers[self._leader] if self.has_signal else guesses
        draws = bootstrap.drawn(metric.score, answers)
        own, rows = bootstrap.whole(metric.score, answers), []
        for other in (guesses, *self._answers.values()):
            score, others = bootstrap.whole(metric.score, other), bootstrap.drawn(metric.score, other)
            gap, reach = score - own, margin(spread(others - draws), bootstrap.n_units)
            rows.append((*bootstrap.interval(metric, other, score, others), gap, gap - reach, gap + reach))
        columns = ["score", "low", "high", "difference", "difference_low", "difference_high"]
        table = pd.DataFrame(rows, pd.Index([BASELINE, *names], name="method"), columns)
        winner = self._leader if self.has_signal else self._baseline
        table["is_recommended"] = table.index == winner.name
        estimate = found.estimate if self.has_signal else Interval(*rows[0][:3])
        table = table.sort_values("score", ascending=metric.sign < 0, kind="stable")
        return Outcome(winner, estimate, found, table, answers, bootstrap)

    def _read(self, candidate: Candidate, cells: xr.Dataset, folder: Path, method: str) -> None:
        if errors := [error for error in cells["error"].values.ravel() if error]:
            self.notes.append(f"{candidate.name} failed, and was left out: {errors[0]}")
            return
        survey = self._shop.survey
        stored = load_predictions(folder, survey.name, method, k=candidate.k, probabilities=True)
        answers = HeldOut.of_folds(stored, [str(label) for label in survey.classes])
        self._answers[candidate] = replace(answers, classes=[spell(label) for label in survey.classes])
        self._rows = stored["row"].to_numpy()
        self.folds = [rows.to_numpy() for _, rows in stored.groupby("fold")["row"]]


@dataclass(frozen=True)
class Outcome:
    winner: Candidate
    estimate: Interval
    pick: Pick
    methods: pd.DataFrame
    answers: HeldOut
    bootstrap: Bootstrap
