"""Which columns the model leans on, and which columns and words tell its most confused classes apart."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier

from dgse.data.encoding import TableEncoder
from dgse.data.frames import is_text
from dgse.data.ref import TableRef, sample_rows
from dgse.data.values.column import spell
from dgse.model.choosing.comparison import MethodComparison, Round
from dgse.model.fitting import fit_method
from dgse.model.model import Model
from dgse.model.tested import answers_of
from dgse.model.words import telling_words
from dgse.runtime.text import MAX_CHARACTERS
from dgse.scores.bootstrap import Bootstrap, margin, spread
from dgse.scores.confusion import confused_pairs
from dgse.scores.metrics import Metric
from dgse.sweep.spec.methods import Method

MOST_SHUFFLED, COLUMNS_PER_TASK, MOST_ROWS = 40, 10, 1500
# Few rows are shuffled several times, since which row gets which value is then much of the result.
ROWS_TO_PREDICT = 300
N_DRAWS = 200
# Without test rows, the method is trained again on some folds: until this many rows are held out.
ENOUGH_HELD_OUT, MOST_FOLDS, MOST_TRAINING_ROWS = 150, 5, 3000
# Under a time limit: the seconds that must be left for this, beyond those of two such fits.
LEAST_SECONDS = 3
MOST_PAIRS, COLUMNS_PER_PAIR, MOST_CATEGORIES, MOST_PAIR_ROWS = 6, 3, 20, 5000
WORDS_PER_CLASS, MOST_PAIR_CHARACTERS = 4, 500_000

# A model, and rows that it was not trained on.
Trial = tuple[Model, TableRef]


class _Line(NamedTuple):
    """A line of `Choice.pair_columns`."""

    first: str
    second: str
    column: str
    separation: float
    in_first: str
    in_second: str
    is_clear: bool
    word: str | None = None


def explain(
    comparison: MethodComparison,
    model: Model,
    method: Method,
    folds: Round,
    test: TableRef | None,
    metric_of: Callable[[list[str]], Metric],
    confusion: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The importances and the pairs' columns. Neither a failure nor a lack of time may cost the choice."""
    schedule, session, table = comparison.schedule, comparison.session, folds.data.table
    needed = LEAST_SECONDS + 2 * schedule.costs.seconds(method, min(table.n_rows, MOST_TRAINING_ROWS))
    if schedule.decide("explains", lambda: schedule.limit is None or schedule.limit.left() > needed):
        trials = _fold_trials(comparison, model, method, folds) if test is None else iter([(model, test)])
        pairs = confused_pairs(confusion, MOST_PAIRS)[["first", "second"]].itertuples(index=False, name=None)
        try:
            importance = _importance(comparison, table, model, trials, metric_of)
            found = session.map(telling_columns, table, pairs, model.required_features)
            return importance, pd.DataFrame(
                [line for lines in found for line in lines], columns=_Line._fields
            )
        except ValueError as error:
            comparison.notes.append(f"The columns that matter could not be found: {error}")
    else:
        comparison.notes.append("For lack of time, the columns that matter were not looked for.")
    return pd.DataFrame(columns=["loss", "low", "high"], dtype=float), pd.DataFrame(columns=_Line._fields)


def _fold_trials(comparison: MethodComparison, model: Model, method: Method, folds: Round) -> Iterator[Trial]:
    # A fold's own selection might lack a column that the model needs, which would then seem not to matter.
    table, n_held_out = folds.data.table.take(None, model.required_features), 0
    for split in folds.data.splits[:MOST_FOLDS]:
        train = split.train()
        train = train[sample_rows(table.targets[train], MOST_TRAINING_ROWS, comparison.seed)]
        with comparison.session.quiet():
            refitted = fit_method(
                comparison.session, table.take(train), replace(method, selector=None), None
            ).model
        yield refitted, table.take(split.test)
        if (n_held_out := n_held_out + len(split.test)) >= ENOUGH_HELD_OUT:
            return


def _importance(
    comparison: MethodComparison,
    table: TableRef,
    model: Model,
    trials: Iterator[Trial],
    metric_of: Callable[[list[str]], Metric],
) -> pd.DataFrame:
    """By column, the greatest first: what shuffling it costs the score, and the 95% interval of that."""
    session, seed, names = comparison.session, comparison.seed, model.required_features
    if len(names) > MOST_SHUFFLED:
        (names,) = session.map(likeliest_columns, table.sample(MOST_ROWS, seed).take(None, names), [seed])
    batches = [names[start : start + COLUMNS_PER_TASK] for start in range(0, len(names), COLUMNS_PER_TASK)]
    parts = pd.concat(
        part
        for fitted, rows in trials
        for part in session.map(
            shuffled_losses, rows.sample(MOST_ROWS, seed), batches, fitted, metric_of, seed
        )
    ).set_index("column")
    totals = parts[["rows", "units"]].groupby("column", sort=False).sum()
    weights = parts["rows"] / totals["rows"].iloc[0]
    loss = (weights * parts["loss"]).groupby("column", sort=False).sum()
    error = ((weights * parts["error"]) ** 2).groupby("column", sort=False).sum() ** 0.5
    reach = error * margin(1, totals["units"].iloc[0])
    found = pd.DataFrame({"loss": loss, "low": loss - reach, "high": loss + reach})
    return found.sort_values("loss", ascending=False, kind="stable")


def likeliest_columns(rows: TableRef, seed: int) -> list[str]:
    """Of a wide table's columns, those that a quick forest uses most."""
    encoder = TableEncoder(text=rows.text)
    forest = ExtraTreesClassifier(50, min_samples_leaf=2, random_state=seed)
    forest.fit(encoder.fit_transform(rows.held.table.X, rows.targets, rows.groups), rows.targets)
    totals = np.bincount(encoder.input_positions(), forest.feature_importances_, len(rows.columns))
    return pd.Series(totals, rows.columns).nlargest(MOST_SHUFFLED).index.tolist()


def shuffled_losses(
    rows: TableRef, model: Model, metric_of: Callable[[list[str]], Metric], seed: int, names: list[str]
) -> pd.DataFrame:
    """What shuffling each column costs the score on these held-out rows, with its standard error."""
    n_rows, n_shuffles, generator = (
        rows.n_rows,
        -(-ROWS_TO_PREDICT // rows.n_rows),
        np.random.default_rng(seed),
    )
    repeated = np.tile(np.arange(n_rows), n_shuffles)
    order = np.concatenate([generator.permutation(n_rows) for _ in range(n_shuffles)])
    table = rows.held.table.take(repeated)
    features = table.X.set_axis(rows.columns, axis=1).reset_index(drop=True)
    bootstrap = Bootstrap(repeated if rows.units is None else rows.units[repeated], seed, N_DRAWS)

    def scores(X: pd.DataFrame) -> np.ndarray:
        answers = replace(answers_of(model, table.updated(X=X)), rows=repeated)
        metric = metric_of(answers.classes)
        return metric.sign * np.r_[metric.of(answers), bootstrap.drawn(metric.score, answers)]

    intact, found = scores(features), []
    for name in names:
        shuffled = features.copy()
        shuffled[name] = features[name].iloc[order].reset_index(drop=True)
        losses = intact - scores(shuffled)
        # A loss that rests on a few rows could as well have been one row less.
        error = max(spread(losses[1:]), min(abs(losses[0]), 1 / n_rows))
        found.append((name, losses[0], error, n_rows, bootstrap.n_units))
    return pd.DataFrame(found, columns=["column", "loss", "error", "rows", "units"])


def telling_columns(table: TableRef, names: list[str], pair: tuple[str, str]) -> list[_Line]:
    """The columns and words that by themselves best separate the rows of two classes.

    Only those that do so by more than chance, unless there are none.
    """
    positions = {spell(label): position for position, label in enumerate(table.classes)}
    X, texts = table.held.table.X.set_axis(table.columns, axis=1), table.text
    rows = [np.flatnonzero(table.targets == positions.get(label)) for label in pair]
    rows = [own[:: 1 + len(own) // MOST_PAIR_ROWS] for own in rows]
    X = X.iloc[np.concatenate(rows)]
    is_first = np.arange(len(X)) < len(rows[0])
    units = np.arange(len(X)) if table.groups is None else pd.factorize(table.groups[np.concatenate(rows)])[0]
    signs = [(name, *sign) for name in names for sign in _signs(X[name], is_prose=name in texts)]
    found = [
        (name, *separation, values, sign_of)
        for name, values, sign_of in signs
        if (separation := _separation(values, is_first, units)) is not None
    ]
    threshold = _threshold(len(found))
    lines: dict[str, _Line] = {}
    for name, area, z, values, sign_of in sorted(found, key=lambda entry: (entry[2] <= threshold, -entry[1])):
        if name not in lines and len(lines) < COLUMNS_PER_PAIR:
            first, second = _typical([values[is_first], values[~is_first]], sign_of)
            lines[name] = _Line(*pair, name, area, first, second, z > threshold)
    words = [line for name in names if name in texts for line in _word_lines(X[name], is_first, units, pair)]
    every = [*lines.values(), *words]
    return [line for line in every if line.is_clear] or every


def _word_lines(
    column: pd.Series, is_first: np.ndarray, units: np.ndarray, pair: tuple[str, str]
) -> Iterator[_Line]:
    texts = np.array([spell(cell)[:MAX_CHARACTERS] for cell in column.to_numpy(object, na_value="")], object)
    few = slice(None, None, 1 + sum(map(len, texts)) // MOST_PAIR_CHARACTERS)
    texts, is_first, units = texts[few], is_first[few], units[few]
    words, n_tried = telling_words(texts.tolist(), is_first, units, WORDS_PER_CLASS)
    for word, has_word in words.items():
        if (separation := _separation(pd.Series(has_word), is_first, units)) is not None:
            area, z = separation
            first, second = _percentages([has_word[is_first], has_word[~is_first]])
            yield _Line(*pair, str(column.name), area, first, second, z > _threshold(n_tried), word)


def _threshold(n_tried: int) -> float:
    """The z that chance exceeds once in twenty times, in the best of so many tries."""
    return float(-special.ndtri(0.025 / max(1, n_tried)))


def _signs(column: pd.Series, *, is_prose: bool) -> list[tuple[pd.Series, str | None]]:
    """What may differ between classes: the value, or whether it is a certain category or blank."""
    blanks: list[tuple[pd.Series, str | None]] = [(column.isna(), "blank")] if column.hasnans else []
    if is_prose:
        return blanks
    if not is_text(column):
        return [(column, None), *blanks]
    common = column.value_counts().head(MOST_CATEGORIES)
    return [(column.isin([value]), f"“{spell(value)}”") for value in common.index[common > 1]] + blanks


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


def _percentages(sides: list[np.ndarray] | list[pd.Series]) -> list[str]:
    return [f"{share}%" for share in _distinct([100 * side.mean() for side in sides], least_digits=2)]


def _typical(sides: list[pd.Series], sign_of: str | None) -> list[str]:
    """Each class's usual values, with as many digits as keep different values apart."""
    if sign_of is not None:
        return [f"{share} {sign_of}" for share in _percentages(sides)]
    # Values that the rows have, so that years and counts stay whole.
    quartiles = [side.dropna().sort_values() for side in sides]
    ends = [
        side.iloc[round(share * (len(side) - 1))] for side in quartiles if len(side) for share in (0.25, 0.75)
    ]
    if sides[0].dtype.kind in "mM":
        is_day_enough = sides[0].dtype.kind == "M" and len({str(end)[:10] for end in ends}) == len(set(ends))
        texts = iter([str(end)[: 10 if is_day_enough else 19] for end in ends])
    else:
        texts = iter(_distinct([float(end) for end in ends], least_digits=3))
    return [
        " to ".join(dict.fromkeys([next(texts), next(texts)])) if len(side) else "blank" for side in quartiles
    ]


def _distinct(values: list[float], least_digits: int) -> list[str]:
    for digits in range(least_digits, 18):
        texts = [
            np.format_float_positional(
                value, max(digits, len(f"{abs(value):.0f}")), fractional=False, trim="-"
            )
            for value in values
        ]
        if len(set(texts)) == len(set(values)):
            break
    return texts
