"""Which input columns the model leans on, and which tell its most confused classes apart."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier

from dgse.data import Table
from dgse.data.encoding import is_text
from dgse.data.values.column import spell
from dgse.model.evaluating import answers_of
from dgse.model.model import Model
from dgse.scores.bootstrap import Bootstrap, spread
from dgse.scores.metrics import METRICS

MOST_SHUFFLED = 40
MOST_ROWS = 1500
# Few rows are shuffled several times, since which row gets which value is then much of the result.
ROWS_TO_PREDICT = 600
N_DRAWS = 200
COLUMNS_PER_PAIR = 3
MOST_CATEGORIES = 20
MOST_PAIR_ROWS = 5000


def likeliest_columns(model: Model, table: Table, seed: int) -> list[str]:
    """Of a wide table's columns, those that a quick forest uses most."""
    table = _some_rows(table, 2 * MOST_ROWS, seed)
    encoder = model.pipeline["encode"]
    forest = ExtraTreesClassifier(min_samples_leaf=2, random_state=seed)
    forest.fit(encoder.transform(table.X.set_axis(model.features, axis=1)), table.y)
    totals = np.bincount(encoder.input_positions(), forest.feature_importances_, len(model.features))
    return pd.Series(totals, model.features)[model.required_features].nlargest(MOST_SHUFFLED).index.tolist()


def shuffled_losses(
    model: Model, table: Table, metric_name: str, seed: int, names: list[str]
) -> pd.DataFrame:
    """What shuffling each column costs the score on these held-out rows, with its standard error."""
    metric, table = METRICS[metric_name], _some_rows(table, MOST_ROWS, seed)
    n_rows, n_shuffles = len(table.y), -(-ROWS_TO_PREDICT // len(table.y))
    rows = np.tile(np.arange(n_rows), n_shuffles)
    stacked = table.take(rows)
    features = model._features_of(table.X.rename(columns=str), {}).iloc[rows].reset_index(drop=True)
    bootstrap = Bootstrap(rows if table.groups is None else stacked.groups, seed, N_DRAWS)
    generator = np.random.default_rng(seed)
    order = np.concatenate([generator.permutation(n_rows) for _ in range(n_shuffles)])

    def scores(X: pd.DataFrame) -> np.ndarray:
        held_out = replace(answers_of(model, X, stacked), rows=rows)
        whole, drawn = bootstrap.whole(metric.score, held_out), bootstrap.drawn(metric.score, held_out)
        return metric.sign * np.r_[whole, drawn]

    intact, found = scores(features), []
    for name in names:
        shuffled = features.copy()
        shuffled[name] = features[name].iloc[order].reset_index(drop=True)
        losses = intact - scores(shuffled)
        # A loss that rests on a few rows could as well have been one row less.
        error = max(spread(losses[1:]), min(abs(losses[0]), 1 / n_rows))
        found.append((name, losses[0], error, n_rows, bootstrap.n_units))
    return pd.DataFrame(found, columns=["column", "loss", "error", "rows", "units"])


def telling_columns(table: Table, names: list[str], pair: tuple[str, str]) -> list[tuple[Any, ...]]:
    """The columns that by themselves best separate the rows of two classes.

    Only those that do so by more than chance, unless there are none.
    """
    positions = {spell(label): position for position, label in enumerate(table.classes)}
    targets = pd.Index(table.classes).get_indexer(table.y)
    rows = [np.flatnonzero(targets == positions.get(label)) for label in pair]
    rows = [own[:: 1 + len(own) // MOST_PAIR_ROWS] for own in rows]
    X = table.X.rename(columns=str).iloc[np.concatenate(rows)]
    is_first = np.arange(len(X)) < len(rows[0])
    units = np.arange(len(X)) if table.groups is None else pd.factorize(table.groups[np.concatenate(rows)])[0]
    found = []
    for name in names:
        for values, sign_of in _signs(X[name]):
            if (separation := _separation(values, is_first, units)) is not None:
                found.append((name, *separation, values, sign_of))
    threshold = -special.ndtri(0.025 / max(1, len(found)))
    is_any_clear = any(z > threshold for _, _, z, *_ in found)
    best: dict[str, tuple[Any, ...]] = {}
    for name, area, z, values, sign_of in sorted(found, key=lambda entry: -entry[1]):
        if (z > threshold or not is_any_clear) and name not in best and len(best) < COLUMNS_PER_PAIR:
            typical = (_typical(values[side], sign_of) for side in (is_first, ~is_first))
            best[name] = (*pair, name, area, *typical, is_any_clear)
    return list(best.values())


def _some_rows(table: Table, most: int, seed: int) -> Table:
    if len(table.y) <= most:
        return table
    return table.take(np.sort(np.random.default_rng(seed).choice(len(table.y), most, replace=False)))


def _signs(column: pd.Series) -> list[tuple[pd.Series, str | None]]:
    """What may differ between classes: the value, or whether it is a certain category or blank."""
    blanks: list[tuple[pd.Series, str | None]] = [(column.isna(), "blank")] if column.hasnans else []
    if not is_text(column):
        return [(column, None), *blanks]
    common = column.value_counts().head(MOST_CATEGORIES)
    return [(column.isin([value]), f"“{spell(value)[:40]}”") for value in common.index[common > 0]] + blanks


def _separation(values: pd.Series, is_first: np.ndarray, units: np.ndarray) -> tuple[float, float] | None:
    """The area under the ROC curve, in which a blank ties with all, and Mann and Whitney's z."""
    ranks = values.rank().to_numpy(dtype=float)
    centred = np.nan_to_num(ranks - (values.count() + 1) / 2)
    n_first, n_second = is_first.sum(), (~is_first).sum()
    if not (centred.any() and n_first and n_second):
        return None
    # Summed by group, since a group's rows are not independent evidence.
    evidence = np.bincount(units, centred * (is_first - is_first.mean()))
    area = 0.5 + abs(centred[is_first].sum()) / (n_first * n_second)
    return area, abs(evidence.sum()) / max(1e-12, np.sqrt((evidence**2).sum()))


def _typical(values: pd.Series, sign_of: str | None) -> str:
    if sign_of is not None:
        return f"{values.mean():.0%} {sign_of}"
    if not values.count():
        return "blank"
    if values.dtype.kind in "mM":
        return str(values.median())[:10]
    low, high = (
        f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        for value in values.astype(float).quantile([0.25, 0.75])
    )
    return low if low == high else f"{low} to {high}"
