"""Run the tasks that say which columns matter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dgse.model.choosing.columns import MOST_SHUFFLED, likeliest_columns, shuffled_losses, telling_columns
from dgse.model.choosing.shortlist import BASELINE, Candidate
from dgse.model.choosing.workshop import Workshop
from dgse.model.model import Model
from dgse.scores.bootstrap import margin
from dgse.scores.confusion import confused_pairs

# Without test rows, the method is trained again on some folds: until this many rows are held out.
ENOUGH_HELD_OUT = 150
MOST_FOLDS = 5
MOST_TRAINING_ROWS = 3000
COLUMNS_PER_TASK = 5
MOST_PAIRS = 6
PAIR_COLUMNS = ["first", "second", "column", "separation", "in_first", "in_second", "is_clear"]


@dataclass(frozen=True)
class Trial:
    """A model, and rows that it was not trained on."""

    model: Model
    rows: Any


def fold_trials(
    shop: Workshop, candidate: Candidate, model: Model, folds: list[np.ndarray]
) -> Iterator[Trial]:
    # A fold's own selection might lack a column that the model needs, which would then seem not to matter.
    columns = None if candidate.k is None else model.required_features
    targets, n_held_out = shop.survey.targets, 0
    for test in folds[:MOST_FOLDS]:
        train = np.delete(np.arange(len(targets)), test)
        if len(train) > MOST_TRAINING_ROWS:
            shuffled = np.random.default_rng(shop.seed).permutation(train)
            one_of_each = shuffled[np.unique(targets[shuffled], return_index=True)[1]]
            train = np.union1d(shuffled[:MOST_TRAINING_ROWS], one_of_each)
        yield Trial(
            shop.fit(replace(candidate, k=None), shop.training_rows(train, columns)), shop.training_rows(test)
        )
        if (n_held_out := n_held_out + len(test)) >= ENOUGH_HELD_OUT:
            return


def explain(
    shop: Workshop, model: Model, trials: Iterable[Trial], metric: str, confusion: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The importances, the pairs' columns, and a note if they failed, which must not cost the choice."""
    notes = []
    if model.method != BASELINE:
        try:
            return _importance(shop, model, trials, metric), _pair_columns(shop, model, confusion), []
        except ValueError as error:
            notes.append(f"The columns that matter could not be found: {error}")
    return (
        pd.DataFrame(columns=["loss", "low", "high"], dtype=float),
        pd.DataFrame(columns=PAIR_COLUMNS),
        notes,
    )


def _importance(shop: Workshop, model: Model, trials: Iterable[Trial], metric: str) -> pd.DataFrame:
    """By column, the greatest first: what shuffling it costs the score, and the 95% interval of that."""
    names = model.required_features
    if len(names) > MOST_SHUFFLED:
        (names,) = shop.map(likeliest_columns, (model, shop.training_rows()), [shop.seed])
    batches = [names[start : start + COLUMNS_PER_TASK] for start in range(0, len(names), COLUMNS_PER_TASK)]
    parts = pd.concat(
        part
        for trial in trials
        for part in shop.map(shuffled_losses, (trial.model, trial.rows, metric, shop.seed), batches)
    ).set_index("column")
    totals = parts[["rows", "units"]].groupby("column", sort=False).sum()
    weights = parts["rows"] / totals["rows"].iloc[0]
    loss = (weights * parts["loss"]).groupby("column", sort=False).sum()
    error = ((weights * parts["error"]) ** 2).groupby("column", sort=False).sum() ** 0.5
    reach = error * margin(1, totals["units"].iloc[0])
    table = pd.DataFrame({"loss": loss, "low": loss - reach, "high": loss + reach})
    return table.sort_values("loss", ascending=False, kind="stable")


def _pair_columns(shop: Workshop, model: Model, confusion: pd.DataFrame) -> pd.DataFrame:
    """Each most confused pair is a two-class problem of its own, as a subclass ensemble's members are."""
    pairs = list(
        confused_pairs(confusion, MOST_PAIRS)[["first", "second"]].itertuples(index=False, name=None)
    )
    found = shop.map(telling_columns, (shop.training_rows(), model.required_features), pairs)
    return pd.DataFrame([line for lines in found for line in lines], columns=PAIR_COLUMNS)
