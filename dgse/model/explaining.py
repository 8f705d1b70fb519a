"""Which of a row's columns and words speak for its answer: sampled Shapley values, against typical values."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from dgse.data.new_rows import TypedBatch
from dgse.model.words import find_words, preference
from dgse.runtime.arrays import row_runs
from dgse.runtime.text import MAX_CHARACTERS

# Each order of the players costs as many predictions as there are players, and is also taken in reverse.
_PREDICTIONS_A_ROW, _PREDICTIONS_WITH_TEXT, _FEWEST_ORDERS, _MOST_ORDERS = 1000, 250, 5, 50
# The words of a text that are weighed one by one. Its others come and go together.
MOST_WORDS = 12
# A long text without spaces has more runs of characters than can be tried. The shortest are.
_MOST_CANDIDATES = 3000
# A tree's probabilities of 0 and 1 must give finite odds.
_LEAST_PROBABILITY = 1e-6
_NEGLIGIBLE = 1e-9


class _Text(NamedTuple):
    """A cell cut into pieces, each owned by one of its `words` or, numbered after those, by the rest."""

    words: list[str]
    pieces: list[tuple[str, int]]

    def keeping(self, is_kept: np.ndarray) -> str:
        return "".join(piece if is_kept[owner] else " " for piece, owner in self.pieces).strip()


class Explainer:
    """Explains the rows of a batch. The players are its columns, but that a text gives one for each word.

    The orders and typical values depend only on the number of players, and so not on a row's batch.
    """

    def __init__(
        self,
        probabilities: Callable[[TypedBatch], np.ndarray],
        batch: TypedBatch,
        profile: dict[str, Any] | None,
    ) -> None:
        self._probabilities, self._batch = probabilities, batch
        self._profiles = {} if profile is None else profile["columns"]
        places = {name: place for place, name in enumerate(batch.schema.features)}
        self._plain = {name: places[name] for name in batch.schema.needed if name not in batch.schema.text}
        self._texts = {name: places[name] for name in batch.schema.needed if name in batch.schema.text}
        self._design = cache(self._draw)

    def reasons(self, row: int, answer: int, rival: int, top: int) -> dict[str, float]:
        """The columns and words that add most to the log odds of the class `answer` against `rival`."""
        texts = {name: self._cut(row, place, [answer, rival]) for name, place in self._texts.items()}
        players: list[str | None] = list(self._plain)
        for name, text in texts.items():
            players += [*(f"{name}: {word}" for word in text.words), None]
        turns, typical = self._design(len(players))
        n_orders, n_steps = len(turns), len(players) + 1
        all_orders, all_steps = np.divmod(np.arange(n_orders * n_steps), n_steps)
        found = np.empty(n_orders * n_steps)
        for run in row_runs(len(found), len(typical), 2**21):
            is_own = turns[all_orders[run]] < all_steps[run, None]
            mixed, first = [values[all_orders[run]] for values in typical], len(self._plain)
            for player, place in enumerate(self._plain.values()):
                mixed[place][is_own[:, player]] = self._batch.columns[place][row]
            for name, text in texts.items():
                kept = is_own[:, first : (first := first + len(text.words) + 1)]
                mixed[self._texts[name]] = np.array([text.keeping(own) for own in kept], dtype=object)
            found[run] = self._log_odds(mixed, [answer, rival], _LEAST_PROBABILITY)
        weights = np.take_along_axis(np.diff(found.reshape(n_orders, n_steps)), turns, axis=1).mean(axis=0)
        ranked = ((players[i], float(weights[i])) for i in np.argsort(-weights, kind="stable"))
        return dict([(name, weight) for name, weight in ranked if name and weight > _NEGLIGIBLE][:top])

    def _log_odds(self, columns: list[np.ndarray], pair: list[int], least: float) -> np.ndarray:
        chances = self._probabilities(replace(self._batch, columns=columns))[:, pair]
        return np.log(np.maximum(chances, least, dtype=float)) @ [1, -1]

    def _draw(self, n_players: int) -> tuple[np.ndarray, list[np.ndarray]]:
        """When each player takes the row's own value in each order, and each column's value until then."""
        generator = np.random.default_rng(0)
        budget = _PREDICTIONS_WITH_TEXT if self._texts else _PREDICTIONS_A_ROW
        n_orders = int(np.clip(budget // (2 * n_players), _FEWEST_ORDERS, _MOST_ORDERS))
        turns = np.array([generator.permutation(n_players) for _ in range(n_orders)])
        typical = [
            np.tile(
                generator.permutation(_typical_values(self._profiles.get(name), column.dtype, n_orders)), 2
            )
            for name, column in zip(self._batch.schema.features, self._batch.columns, strict=True)
        ]
        return np.concatenate([turns, n_players - 1 - turns]), typical

    def _cut(self, row: int, place: int, pair: list[int]) -> _Text:
        """Take the words that alone most favour the answer, as far as they do not overlap."""
        text = (self._batch.columns[place][row] or "")[:MAX_CHARACTERS]
        places, words = find_words(text), list[str]()
        candidates = sorted(places, key=len)[:_MOST_CANDIDATES]
        columns = [column[[row]].repeat(len(candidates) + 1) for column in self._batch.columns]
        columns[place] = np.array(["", *candidates], dtype=object)
        alone = self._log_odds(columns, pair, least=1e-300)  # Words must differ even in a sure answer.
        scores = (alone[1:] - alone[0]) * [preference(word) for word in candidates]
        owners = np.full(len(text), -1)
        for word in (candidates[best] for best in np.argsort(-scores, kind="stable")):
            if len(words) < MOST_WORDS and (free := [at for at in places[word] if (owners[at] < 0).all()]):
                for at in free:
                    owners[at] = len(words)
                words.append(word)
        owners[owners < 0] = len(words)
        runs = groupby(zip(text, owners.tolist(), strict=True), key=lambda pair: pair[1])
        return _Text(words, [("".join(char for char, _ in run), owner) for owner, run in runs])


def _typical_values(profile: dict[str, Any] | None, dtype: np.dtype, count: int) -> np.ndarray:
    """Values in about their training proportions. A missing value stands for any that the profile lacks."""
    missing = np.full(count, {"O": None, "M": "NaT"}.get(dtype.kind, np.nan), dtype=dtype)
    if profile is None or not (profile.get("cuts") or profile.get("categories")):
        return missing
    blank, *shares = profile["shares"]
    if "cuts" in profile:
        values = np.array(profile["cuts"], dtype=float)
        values = values.astype(np.int64).astype("M8[s]") if dtype.kind == "M" else values
        shares = [(1 - blank) / len(values)] * len(values)
    else:
        values, shares = np.array(profile["categories"], dtype=object), shares[:-1]
    bounds = np.cumsum([blank, *shares])
    chosen = bounds.searchsorted((np.arange(count) + 0.5) / count * bounds[-1])
    return np.concatenate([missing[:1], values.astype(dtype)])[chosen]
